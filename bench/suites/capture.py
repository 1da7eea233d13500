"""What the triggers cost the source's writers."""

import re
import subprocess
from collections.abc import Callable
from statistics import median

from bench import database, datasets
from bench.markdown import Table
from bench.measure import timed
from bench.options import Options
from bench.space import Space
from bench.suites.overhead import IDLE_TRIGGER

SITE = datasets.SITE_INDEXES
KEY = "ALTER TABLE annotations ADD PRIMARY KEY (item, tag)"

ONE_PHOTO = r"""
\set tag random(1, 50000)
INSERT INTO annotations SELECT item, 'tag' || (:tag + n) FROM nextval('items') AS item, generate_series(1, 4) AS n
"""

PLPGSQL_QUEUE = """
CREATE TABLE queue (item bigint);
CREATE FUNCTION enqueue() RETURNS trigger LANGUAGE plpgsql
AS 'BEGIN INSERT INTO queue VALUES (NEW.item); RETURN NULL; END';
CREATE TRIGGER enqueue AFTER INSERT ON annotations FOR EACH ROW EXECUTE FUNCTION enqueue()
"""

TRIGGERS: dict[str, Callable[[database.Connection], object]] = {
    "None": lambda conn: None,
    "tagsim": lambda conn: Space().create(conn, "manual"),
    "One that does nothing": lambda conn: conn.execute(IDLE_TRIGGER.format("annotations")),
    "PL/pgSQL queue": lambda conn: conn.execute(PLPGSQL_QUEUE),
}


def run(options: Options) -> None:
    table = Table(
        "Capture",
        "Writes to a table with an index on each column. First, one photo with four tags a transaction "
        "(pgbench, two clients, asynchronous commit). Then many rows in one INSERT, there and into a table with only "
        "a primary key.",
        ["Trigger", "Photos a second", "Share of none", *("Bulk rows a second", "Share of none") * 2],
    )
    with database.scratch() as conn:
        datasets.generate(conn, "generated", 20_000 if options.quick else 450_000, datasets.GENERATED["large"][1])
        conn.execute("CREATE SCHEMA kept; CREATE TABLE kept.pairs AS SELECT DISTINCT * FROM generated ORDER BY item")
    # The triggers take turns, so that a slow spell of the machine hits them alike.
    rounds = [{name: measure(name, options) for name in TRIGGERS} for _ in range(options.runs)]
    for name in TRIGGERS:
        cells = []
        for load in range(3):
            cells.append(f"{median(rates[name][load] for rates in rounds):,.0f}")
            cells.append(f"{median(rates[name][load] / rates['None'][load] for rates in rounds):.0%}")
        table.row(name, *cells)


def measure(trigger: str, options: Options) -> tuple[float, ...]:
    bulk = (bulk_rate(trigger, indexes) for indexes in (SITE, KEY))
    return photos_per_second(trigger, options.capture_seconds), *bulk


def prepare(conn: database.Connection, trigger: str, indexes: str) -> None:
    conn.execute(f"CREATE TABLE annotations (item bigint, tag text); CREATE SEQUENCE items; {indexes}")
    TRIGGERS[trigger](conn)
    database.settle(conn)


def photos_per_second(trigger: str, seconds: int) -> float:
    with database.scratch() as conn:
        prepare(conn, trigger, SITE)
    command = ["pgbench", "--no-vacuum", "--client=2", "--protocol=prepared", f"--time={seconds}", "--file=-"]
    report = subprocess.check_output([*command, "options=-csynchronous_commit=off"], input=ONE_PHOTO, text=True)
    return float(re.findall(r"tps = ([\d.]+)", report)[0])


def bulk_rate(trigger: str, indexes: str) -> float:
    with database.scratch() as conn:
        prepare(conn, trigger, indexes)
        rows: int = database.value(conn, "SELECT count(*) FROM kept.pairs")
        return rows / timed(conn, "INSERT INTO annotations TABLE kept.pairs")
