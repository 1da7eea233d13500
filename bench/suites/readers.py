"""Each reader against the plain SQL that a site would run instead."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from bench import database, datasets, latency
from bench.latency import Statement
from bench.markdown import Table
from bench.options import Options
from bench.space import Space

# The rivals get every help: distinct pairs, a covering index each way, and the tags' counts in a table.
TABLES = """
CREATE TABLE uses AS SELECT tag, count(DISTINCT item) AS items FROM annotations GROUP BY tag
    HAVING count(DISTINCT item) >= {min_count};
ALTER TABLE uses ADD PRIMARY KEY (tag);
CREATE TABLE pairs AS SELECT DISTINCT item, tag FROM annotations JOIN uses USING (tag) ORDER BY item;
ALTER TABLE pairs ADD PRIMARY KEY (item, tag);
CREATE INDEX ON pairs (tag, item);
CREATE TABLE plain AS SELECT * FROM cosines ORDER BY tag, rank;
CREATE INDEX ON plain (tag, rank)
"""

LOOKUP = "SELECT similar_tag, similarity, rank FROM {} WHERE tag = $1"
LOOKUP_TEN = "SELECT similar_tag, similarity FROM plain WHERE tag = $1 AND rank <= 10 ORDER BY rank"

# It ranks by shared items alone, which is less work than any other measure.
SELF_JOIN = """
SELECT b.tag, count(*) FROM pairs a JOIN pairs b ON b.item = a.item AND b.tag <> a.tag
WHERE a.tag = $1 GROUP BY b.tag ORDER BY 2 DESC, 1 LIMIT 10
"""

FACETS = """
SELECT tag, count(*)::real, count(*) FROM pairs
WHERE item IN (SELECT item FROM pairs a JOIN pairs b USING (item) WHERE (a.tag, b.tag) = ($1, $2))
    AND tag NOT IN ($1, $2)
GROUP BY tag ORDER BY 3 DESC, tag COLLATE "C" LIMIT 10
"""

SIMILAR_ITEMS = """
WITH own AS (SELECT tag FROM pairs WHERE item = $1),
shared AS (SELECT item, count(*) AS tags FROM pairs JOIN own USING (tag) WHERE item <> $1 GROUP BY item)
SELECT item, (shared.tags / sqrt((SELECT count(*) FROM own) * count(*)::float8))::real AS score
FROM shared JOIN pairs USING (item) GROUP BY item, shared.tags ORDER BY score DESC, item LIMIT 10
"""

# Of the items with a tag, one that has a middling number of tags.
ITEM_WITH = """
WITH sizes AS (SELECT item, count(*) FROM pairs WHERE item IN (SELECT item FROM pairs WHERE tag = %s) GROUP BY item)
SELECT item FROM sizes ORDER BY count, md5(item::text) OFFSET (SELECT count(*) / 2 FROM sizes) LIMIT 1
"""


@dataclass(frozen=True)
class Case:
    reader: str
    ours: Statement
    rival: Statement | None = None
    same_rows: bool = False


def run(options: Options) -> None:
    for data in options.data:
        with site(data) as conn:
            report(conn, data)


@contextmanager
def site(data: datasets.Dataset) -> Iterator[database.Connection]:
    """The data as a site keeps it, with its space and the rivals' tables."""
    with database.scratch() as conn:
        data.load(conn)
        datasets.index_like_a_site(conn)
        Space(data.min_count).create(conn, "worker")
        conn.execute(TABLES.format(min_count=data.min_count))
        database.settle(conn)
        yield conn


def report(conn: database.Connection, data: datasets.Dataset) -> None:
    tags = examples(conn)
    uses = ", ".join(f"{tag!r} is {kind} ({items:,} items)" for kind, (tag, items) in tags.items())
    table = Table(
        f"Reading {data}",
        f"Median milliseconds of a prepared statement, round trip included. {uses}. The rival is an index lookup in a "
        "plain copy of the cosine table, the self-join that counts shared items, or the same similar items in SQL.",
        [
            "Reader",
            "Tag" + 5 * " ",
            "tagsim" + 3 * " ",
            "Rival" + 4 * " ",
            "Rival / tagsim",
            "First call",
            "Rival's first",
        ],
    )
    popular = tags["popular"][0]
    rows = [(case, kind) for kind, (tag, _) in tags.items() for case in cases(conn, tag, popular)]
    readers = [case.reader for case, _ in rows]
    for case, kind in sorted(rows, key=lambda row: readers.index(row[0].reader)):
        table.row(case.reader, kind, *measure(conn, case))
    for case in (
        Case(
            "clean_tag",
            Statement("SELECT tagsim.clean_tag($1)", [" Café Crème "]),
            Statement("SELECT lower($1)", ["A"]),
        ),
        Case("cooccurrence, counted", Statement("SELECT count(*) FROM tagsim.cooccurrence('cosines')")),
        Case("cluster_hashes, counted", Statement("SELECT count(*) FROM tagsim.cluster_hashes('cosines')")),
        Case(
            "cluster_hash of 1,000",
            Statement("SELECT tagsim.cluster_hash(array_fill($1::float8, '{1000}'), 16, 0.2)", ["1"]),
        ),
    ):
        table.row(case.reader, "", *measure(conn, case))


def examples(conn: database.Connection) -> dict[str, tuple[str, int]]:
    """The most used tag, the one a tenth of the way down, and the least used that has a full list."""
    tags = conn.execute(
        "SELECT tag, items FROM uses WHERE tag IN (SELECT tag FROM plain WHERE rank = 20) ORDER BY items DESC, md5(tag)"
    ).fetchall()
    if not tags:
        sys.exit("No tag of this data has 20 similar tags, so there is nothing to time.")
    return {"popular": tags[0], "middling": tags[len(tags) // 10], "rare": tags[-1]}


def cases(conn: database.Connection, tag: str, popular: str) -> Iterator[Case]:
    def call(function: str, *arguments: object) -> Statement:
        return Statement(f"SELECT * FROM tagsim.{function}", arguments)

    self_join, item = Statement(SELF_JOIN, [tag]), database.value(conn, ITEM_WITH, [tag])
    yield Case(
        "cosine table", Statement(LOOKUP.format("cosines"), [tag]), Statement(LOOKUP.format("plain"), [tag]), True
    )
    yield Case("similar_tags", call("similar_tags('cosines', $1)", tag), Statement(LOOKUP_TEN, [tag]), True)
    yield Case("similar_tags, n = 100", call("similar_tags('cosines', $1, 100)", tag))
    yield Case("similarity to the popular", call("similarity('cosines', $1, $2)", tag, popular))
    yield Case("related_tags", call("related_tags('cosines', $1)", tag), self_join)
    yield Case("suggest_tags", call("suggest_tags('cosines', ARRAY[$1])", tag), self_join)
    yield Case(
        "similar_items", call("similar_items('cosines', $1::bigint)", item), Statement(SIMILAR_ITEMS, [item]), True
    )
    partner = database.value(conn, "SELECT tag FROM tagsim.related_tags('cosines', %s::text, 1, 'count')", [tag])
    yield Case("facet_tags", call("facet_tags('cosines', ARRAY[$1])", tag), self_join)
    both = call("facet_tags('cosines', ARRAY[$1, $2])", tag, partner)
    yield Case("facet_tags of two", both, Statement(FACETS, [tag, partner]), True)
    yield Case("suggest_tags, neighbours", call("suggest_tags('cosines', ARRAY[$1], method => 'neighbours')", tag))
    yield Case("suggest_tags, prefix", call("suggest_tags('cosines', '{}', prefix => $1)", tag[:2]))
    yield Case("resolve_tag", call("resolve_tag('cosines', $1)", tag.upper()))
    yield Case("senses", call("senses('cosines', $1)", tag))
    yield Case("neighbourhood_dot", call("neighbourhood_dot('cosines', $1)", tag))


def measure(conn: database.Connection, case: Case) -> list[str]:
    def shown(seconds: float) -> str:
        return f"{1000 * seconds:.{3 if seconds < 0.001 else 1}f}"

    ours, first = case.ours.prepare(conn), shown(latency.first_call(case.ours))
    if case.rival is None:
        return [shown(*latency.medians([ours])), "", "", first, ""]
    rival = case.rival.prepare(conn)
    if case.same_rows and ours.rows() != rival.rows():
        sys.exit(f"{case.reader} gives {ours.rows()} for {case.ours.arguments}, but plain SQL gives {rival.rows()}.")
    our_time, rival_time = latency.medians([ours, rival])
    # A slow rival has no start to speak of.
    rival_first = shown(latency.first_call(case.rival)) if rival_time < latency.TURN_SECONDS else ""
    return [shown(our_time), shown(rival_time), f"{rival_time / our_time:.2f}", first, rival_first]
