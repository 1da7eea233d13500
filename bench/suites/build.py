"""Building the table for each data set."""

from bench import database
from bench.options import Options
from bench.race import Race
from bench.space import Space


def run(options: Options) -> None:
    race = Race("Building", options, options.runs)
    for data in options.data:
        with database.scratch() as conn:
            data.load(conn)
            race.run(conn, data, Space(data.min_count, weighting=options.weighting))
