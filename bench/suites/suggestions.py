"""How often suggest_tags finds a tag that was hidden from an item which the space has not seen."""

from statistics import mean

from bench import database
from bench.markdown import Table
from bench.options import Options
from bench.space import Space

HELD_OUT_ITEMS = 1000
# One draw's rate has a standard error of about 0.016.
DRAWS = 5

PREPARE = """
CREATE TABLE pairs AS SELECT DISTINCT item, tag FROM annotations;
DELETE FROM pairs WHERE tag IN (SELECT tag FROM pairs GROUP BY tag HAVING count(*) < {min_count});
CREATE TABLE items AS
SELECT item, row_number() OVER (ORDER BY md5(item::text)) - 1 AS place, array_agg(tag ORDER BY md5(item || tag)) AS tags
FROM pairs GROUP BY item HAVING count(*) > 1;
CREATE TABLE trials (item bigint, hidden text, given text[]);
DROP TABLE annotations;
CREATE TABLE annotations (LIKE pairs);
CREATE INDEX ON annotations (item);
CREATE INDEX ON annotations (tag)
"""

DRAW = """
TRUNCATE trials, annotations;
INSERT INTO trials SELECT item, tags[1], tags[2:] FROM items WHERE place / {items} = {draw};
INSERT INTO annotations SELECT * FROM pairs WHERE item NOT IN (SELECT item FROM trials);
ANALYZE
"""

MOST_USED = """
WITH most_used AS MATERIALIZED (SELECT tag, count(*) AS score FROM annotations GROUP BY tag ORDER BY 2 DESC LIMIT 500)
TABLE most_used
"""
SUGGESTED = "SELECT * FROM tagsim.suggest_tags('cosines', given)"
BY_NEIGHBOURS = "SELECT * FROM tagsim.suggest_tags('cosines', given, method => 'neighbours')"
# A simpler vote to compare with: 50 items, the best tag scaled to 1, and a tenth of the score from counts.
PLAIN_VOTE = """
SELECT tag, coalesce(vote / max(vote) OVER (), 0) + coalesce(score, 0) / 10 AS score
FROM (SELECT tag, sum(score ^ 3) AS vote FROM tagsim.similar_items_to('cosines', given, 50, 'idf') s
      JOIN annotations a ON a.item = s.item::bigint WHERE tag <> ALL (given) GROUP BY tag) votes
FULL JOIN tagsim.suggest_tags('cosines', given, 200) USING (tag)
"""
HIT_RATE = """
SELECT avg((hidden IN (SELECT tag FROM ({}) s WHERE tag <> ALL (given) ORDER BY score DESC, tag LIMIT 10))::int)
FROM trials
"""


def run(options: Options) -> None:
    table = Table(
        "Suggestions",
        f"{HELD_OUT_ITEMS:,} items are held out, and one tag is hidden from each. The share found in the top 10: the "
        f"mean and the range of {DRAWS} draws. The vocabulary is that of the whole data.",
        ["Data", *(name.ljust(19) for name in ("Most used tags", "Counts", "Neighbours", "A plain vote"))],
    )
    for data in options.data:
        with database.scratch() as conn:
            data.load(conn)
            conn.execute(PREPARE.format(min_count=data.min_count))
            # At least half of the items stay in.
            draws = min(DRAWS, database.value(conn, "SELECT count(*) FROM items") // (2 * HELD_OUT_ITEMS))
            if draws == 0:
                table.row(data, "too few items", "", "", "")
                continue
            columns = zip(*(hit_rates(conn, draw) for draw in range(draws)), strict=True)
            table.row(data, *(f"{mean(rates):.3f} ({min(rates):.2f}-{max(rates):.2f})" for rates in columns))


def hit_rates(conn: database.Connection, draw: int) -> list[float]:
    database.drop_spaces(conn)
    conn.execute(DRAW.format(items=HELD_OUT_ITEMS, draw=draw))
    Space(1).create(conn, "manual")
    return [database.value(conn, HIT_RATE.format(it)) for it in (MOST_USED, SUGGESTED, BY_NEIGHBOURS, PLAIN_VOTE)]
