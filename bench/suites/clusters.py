"""The readers of a whole space against a rebuild, and search against plain SQL."""

import statistics
import sys

from bench import database, datasets, latency
from bench.latency import Statement
from bench.markdown import Table
from bench.measure import timed
from bench.options import Options
from bench.space import rebuild, vocabulary_size
from bench.suites import readers

# For one word, in one spelling. The rival is spared counting: it gets the counts in a table.
PLAIN_SEARCH = """
WITH found AS MATERIALIZED (SELECT * FROM pairs WHERE item IN (SELECT item FROM pairs WHERE tag = $1)),
strengths AS MATERIALIZED (
    SELECT other_tag AS tag, sqrt((count / sqrt(b.items * a.items::float8))::real::float8)::real::float8 AS strength
    FROM counts c JOIN uses a USING (tag) JOIN uses b ON b.tag = other_tag WHERE c.tag = $1)
SELECT item, ((1 + (0.5 + coalesce(sum(strength), 0)) / greatest(count(*), 2) ^ 1.5::float8) / 2)::real AS score
FROM found LEFT JOIN strengths USING (tag) GROUP BY item ORDER BY score DESC, item LIMIT 10
"""
SEARCH = "SELECT * FROM tagsim.search('cosines', ARRAY[$1::text], variants => {})"
COUNTS = "CREATE TABLE counts (tag text, other_tag text, count bigint); CREATE INDEX ON counts (tag)"
ADD_COUNTS = "INSERT INTO counts SELECT %s, tag, shared_items FROM tagsim.related_tags('cosines', %s::text, NULL)"


WHOLE_SPACE = ("rebuild", "tags", "tag_hierarchy", "spelling_variants", "semantic_clusters", "duplicate_tags")


def run(options: Options) -> None:
    for data in options.data:
        with readers.site(data) as conn:
            report_whole_space(conn, data, options.runs)
            conn.execute(COUNTS)
            report_search(conn, data)


def report_whole_space(conn: database.Connection, data: datasets.Dataset, runs: int) -> None:
    table = Table(
        f"Variants and clusters of {data}",
        f"{vocabulary_size(conn):,} tags. Each run is in a new connection.",
        ["Function", "Time (s)", "Of a rebuild"],
    )
    seconds: dict[str, list[float]] = {name: [] for name in WHOLE_SPACE}
    for _ in range(runs):
        for name, taken in seconds.items():
            with database.connect() as new:
                call = f"SELECT count(*) FROM tagsim.{name}('cosines')"
                taken.append(rebuild(new) if name == "rebuild" else timed(new, call))
    medians = {name: statistics.median(taken) for name, taken in seconds.items()}
    for name, median in medians.items():
        table.row(name, f"{median:.3f}", f"{median / medians['rebuild']:.2f}x")


def report_search(conn: database.Connection, data: datasets.Dataset) -> None:
    table = Table(
        f"Search in {data}",
        "Plain SQL gets the tag's counts, looks for no other spellings, and gives the rows of variants => false.",
        ["Tag", "Items", "search (ms)", "First call (ms)", "Plain SQL (ms)", "Faster by"],
    )
    for kind, (tag, items) in readers.examples(conn).items():
        conn.execute(ADD_COUNTS, [tag, tag])
        conn.execute("ANALYZE counts")
        ours, rival = Statement(SEARCH.format("true"), [tag]), Statement(PLAIN_SEARCH, [tag])
        prepared = [ours.prepare(conn), rival.prepare(conn)]
        if (rows := Statement(SEARCH.format("false"), [tag]).prepare(conn).rows()) != prepared[1].rows():
            sys.exit(f"For {tag!r}, search gives {rows} and plain SQL {prepared[1].rows()}.")
        own, plain = latency.medians(prepared)
        times = (f"{1000 * seconds:.1f}" for seconds in (own, latency.first_call(ours), plain))
        table.row(f"{kind}: {tag}", f"{items:,}", *times, f"{plain / own:.1f}x")
