"""How often suggest_tags finds a tag that was hidden from an item which the space has not seen."""

from bench import database, datasets
from bench.markdown import Table
from bench.options import Options
from bench.space import Space

HELD_OUT_ITEMS = 1000

# The items and their hidden tags are drawn by a hash, so every run has the same ones.
HOLD_OUT = """
CREATE TABLE trials AS
WITH vocabulary AS (SELECT tag FROM annotations GROUP BY tag HAVING count(DISTINCT item) >= {min_count}),
pairs AS (SELECT DISTINCT item, tag FROM annotations JOIN vocabulary USING (tag)),
items AS (SELECT item, array_agg(tag ORDER BY md5(item || tag)) AS tags FROM pairs GROUP BY item HAVING count(*) > 1)
SELECT item, tags[1] AS hidden, tags[2:] AS given FROM items ORDER BY md5(item::text) LIMIT {items};
DELETE FROM annotations WHERE item IN (SELECT item FROM trials);
CREATE TABLE most_used AS
SELECT tag, count(DISTINCT item) AS score FROM annotations GROUP BY tag ORDER BY 2 DESC LIMIT 3000
"""

SUGGESTERS = {
    "Most used tags": "TABLE most_used",
    "suggest_tags": "SELECT * FROM tagsim.suggest_tags('cosines', given)",
}

HIT_RATE = """
SELECT avg((hidden IN (SELECT tag FROM ({}) s WHERE tag <> ALL (given) ORDER BY score DESC, tag LIMIT 10))::int)
FROM trials
"""


def run(options: Options) -> None:
    table = Table(
        "Suggestions",
        f"Up to {HELD_OUT_ITEMS:,} items are held out, and one tag is hidden from each. The share found in the top 10.",
        ["Data", *SUGGESTERS],
    )
    for data in options.data:
        with database.scratch() as conn:
            hold_out(conn, data)
            table.row(data, *(f"{database.value(conn, HIT_RATE.format(query)):.3f}" for query in SUGGESTERS.values()))


def hold_out(conn: database.Connection, data: datasets.Dataset) -> None:
    data.load(conn)
    conn.execute(HOLD_OUT.format(min_count=data.min_count, items=HELD_OUT_ITEMS))
    Space(data.min_count).create(conn, "none")
