"""Building the table from sources and with options unlike the usual ones."""

from bench import database, datasets
from bench.options import Options
from bench.race import Race
from bench.space import Space

NUMBER = "substr(tag, 4)::integer"
PLAIN = "TABLE annotations AS TABLE generated"

# What to CREATE from the table generated, and the space on it.
SHAPES = {
    "bigint items, text tags": (PLAIN, Space()),
    "integer keys": (f"TABLE annotations AS SELECT item::integer, {NUMBER} AS tag FROM generated", Space()),
    "uuid keys": (
        "TABLE annotations AS SELECT md5(item::text)::uuid AS item, md5(tag)::uuid AS tag FROM generated",
        Space(),
    ),
    "array column": (
        "TABLE annotations AS SELECT item, array_agg(tag) AS tag FROM generated GROUP BY item ORDER BY item",
        Space(pairs="SELECT item, unnest(tag) AS tag FROM annotations"),
    ),
    "view with a join": (
        """TABLE photos AS SELECT DISTINCT item AS id, mod(item, 10) > 0 AS is_public FROM generated;
           ALTER TABLE photos ADD PRIMARY KEY (id);
           CREATE VIEW annotations AS SELECT item, tag FROM generated JOIN photos ON id = item WHERE is_public""",
        Space(),
    ),
    "random row order": ("TABLE annotations AS SELECT * FROM generated ORDER BY random()", Space()),
    "100 tags an item": (
        f"TABLE annotations AS SELECT item / 28 AS item, 'tag' || mod({NUMBER}, 2000) AS tag FROM generated",
        Space(),
    ),
    "a million rare tags": (
        f"{PLAIN} UNION ALL (SELECT item, 'rare' || row_number() OVER () FROM generated LIMIT 1000000) ORDER BY item",
        Space(),
    ),
    "200 tenants": (
        f"TABLE annotations AS SELECT item, mod(item, 200) || ':' || mod({NUMBER}, 300) AS tag FROM generated",
        Space(),
    ),
    "top_k 200": (PLAIN, Space(top_k=200)),
    "top_k NULL, from 0.7": (PLAIN, Space(top_k=None, min_similarity=0.7)),
}


def run(options: Options) -> None:
    size = "small" if options.quick else "medium"
    race = Race(f"Shapes of the {size} set, one run each", options, runs=1)
    for label, (definition, space) in SHAPES.items():
        with database.scratch() as conn:
            datasets.generate(conn, "generated", *datasets.GENERATED[size])
            conn.execute(f"CREATE {definition}")
            race.run(conn, label, space)
