"""What scopes, names and users cost, each beside the same data without them."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from statistics import mean, median

from bench import database, latency
from bench.check import verify
from bench.datasets import Dataset
from bench.latency import Statement
from bench.markdown import Table
from bench.measure import median_runs, timed
from bench.options import Options
from bench.space import Space

SCOPES = 10_000
HEAVY_USER_PHOTOS = 100_000
PHOTOS_A_USER = 10
TAGS_A_PHOTO = 4
# The same item always gets the same number from 0 to 1.
CHANCE = "(hashint8(item) & 1048575) / 1048576::float8"
TAG_READERS = [
    "similar_tags({space}, {tag}{scope})",
    "similar_tags({space}, {tag}, 100{scope})",
    "similarity({space}, {tag}, {tag}{scope})",
    "related_tags({space}, {tag}{scope})",
    "suggest_tags({space}, ARRAY[{tag}]{scope})",
    "neighbourhood_dot({space}, {tag}{scope})",
    "cooccurrence({space}{scope})",
    "semantic_clusters({space}{scope})",
]
ITEM_READERS = ["similar_items({space}, {item}{scope})", "search({space}, ARRAY[{tag}]{scope})"]


def run(options: Options) -> None:
    for data in options.data:
        for suite in (scopes, names, users):
            with database.scratch() as conn:
                data.load(conn)
                conn.execute("ALTER TABLE annotations RENAME TO plain")
                suite(conn, data, options)
                if options.check:
                    verify(conn)


def compare_builds(title: str, spaces: dict[str, Space], options: Options) -> None:
    """Leaves the last one in place."""
    runs = median_runs(options.runs, [partial(space.measure_build, "manual") for space in spaces.values()])
    table = Table(
        title, "The whole create_space call.", ["Build", "Seconds", "MB", "Reading, counting, scoring, writing (s)"]
    )
    for name, build in zip(spaces, runs, strict=True):
        table.row(name, f"{build.seconds:.2f}", f"{build.megabytes:.0f}", build.describe_phases())


def create_beside(conn: database.Connection, name: str, source: str, data: Dataset) -> None:
    conn.execute(
        f"""SELECT tagsim.create_space('{name}', '{source}', 'item', 'tag', min_count => {data.min_count},
                maintenance => 'manual')"""
    )


def pair(conn: database.Connection, ours: str, theirs: str) -> str:
    seconds = latency.medians([Statement(f"SELECT * FROM {sql}").prepare(conn) for sql in (ours, theirs)])
    return describe(seconds)


def describe(seconds: Sequence[float]) -> str:
    return f"{1e3 * seconds[0]:.2f} / {1e3 * seconds[1]:.2f} = {seconds[0] / seconds[1]:.1f}x"


def label(reader: str) -> str:
    return reader.partition("(")[0] + (", n = 100" if ", 100" in reader else "")


def in_turns(attempts: Sequence[Callable[[int], float]], options: Options) -> list[float]:
    """The first in a turn warms caches for the other, so each goes first in half of them. Early turns are left out."""
    seconds: list[list[list[float]]] = [[[], []], [[], []]]
    for turn in range(12 if options.quick else 64):
        for place, which in enumerate((turn % 2, 1 - turn % 2)):
            seconds[which][place].append(attempts[which](turn))
    return [mean(median(times[2:]) for times in places) for places in seconds]


def add_photo(conn: database.Connection, space: str, table: str, further: str, photos: str, turn: int) -> float:
    """Times the refresh after a new item. Each turn takes its tags from the next rows of the table `photos`."""
    rows = f"SELECT tag FROM {photos} OFFSET {TAGS_A_PHOTO * turn} LIMIT {TAGS_A_PHOTO}"
    item = database.value(conn, "SELECT nextval('new_items')")
    conn.execute(f"INSERT INTO {table} SELECT {item}, tag, {further} FROM ({rows}) tags")
    return timed(conn, f"SELECT * FROM tagsim.refresh('{space}')")


def prepare(conn: database.Connection, columns: str, indexes: Sequence[str]) -> None:
    conn.execute(f"CREATE TABLE annotations AS SELECT {columns} FROM plain; CREATE SEQUENCE new_items START 1000000000")
    for index in indexes:
        conn.execute(f"CREATE INDEX ON annotations ({index})")
    conn.execute("SET synchronous_commit = off")
    database.settle(conn)


def scopes(conn: database.Connection, data: Dataset, options: Options) -> None:
    """Scope number s has a share of the items that falls as 1 / s."""
    prepare(conn, f"item, tag, floor({SCOPES + 1} ^ ({CHANCE}))::integer AS tenant", ["item", "tenant, tag"])
    conn.execute("CREATE VIEW prefixed AS SELECT item, tenant || ':' || tag AS tag FROM annotations")
    space = Space(data.min_count)
    builds = {"The tenant as a prefix": replace(space, source="prefixed")}
    compare_builds(f"Scopes on {data}", builds | {"Scopes": replace(space, more="scope_column => 'tenant'")}, options)

    columns: dict[str, list[str]] = {}
    for tenant in (1, 30, 1000):
        conn.execute(
            f"""DROP TABLE IF EXISTS one CASCADE;
                CREATE TABLE one AS SELECT * FROM annotations WHERE tenant = {tenant};
                CREATE INDEX ON one (item); CREATE INDEX ON one (tag); ANALYZE one"""
        )
        create_beside(conn, "alone", "one", data)
        tag = database.value(conn, "SELECT quote_literal(mode() WITHIN GROUP (ORDER BY tag)) FROM one")
        item = database.value(conn, f"SELECT min(item) FROM one WHERE tag = {tag}")
        cells = [pair(conn, f"cosines WHERE (scope, tag) = ({tenant}, {tag})", f"alone WHERE tag = {tag}")]
        for reader in TAG_READERS + ITEM_READERS:
            call = partial(f"tagsim.{reader}".format, tag=tag, item=item)
            ours = call(space="'cosines'", scope=f", scope => '{tenant}'")
            cells.append(pair(conn, ours, call(space="'alone'", scope="")))
        tables = {"cosines": "annotations", "alone": "one"}
        refreshes = [partial(add_photo, conn, *both, str(tenant), "one") for both in tables.items()]
        items = database.value(conn, "SELECT count(DISTINCT item) FROM one")
        columns[f"{items:,} items"] = [*cells, describe(in_turns(refreshes, options))]
    table = Table("One scope", "In ms: among all scopes, and in a space of its own.", ["Call", *columns])
    calls = ["The cosine table", *map(label, TAG_READERS + ITEM_READERS), "refresh, one photo"]
    for row in zip(calls, *columns.values(), strict=True):
        table.row(*row)


def names(conn: database.Connection, data: Dataset, options: Options) -> None:
    conn.execute(
        """CREATE TABLE tags AS
           SELECT row_number() OVER (ORDER BY count(*) DESC, tag) AS id, tag AS name FROM plain GROUP BY tag;
           ALTER TABLE tags ADD PRIMARY KEY (id), ADD UNIQUE (name); ANALYZE tags"""
    )
    prepare(conn, "item, (SELECT id FROM tags WHERE name = tag) AS tag", ["item"])
    Space(data.min_count, more="names => 'tags', names_key => 'id', names_column => 'name'").create(conn, "manual")
    create_beside(conn, "ids", "annotations", data)
    vocabulary = database.value(conn, "SELECT min(tags) FROM tagsim.spaces")
    chosen = f"SELECT id, quote_literal(name) FROM tags WHERE id IN (1, {vocabulary // 20}, {vocabulary // 2})"
    tags = conn.execute(f"{chosen} ORDER BY id").fetchall()
    table = Table(
        f"Names on {data}", "In ms: by name, and on a space without names.", ["Call", "Popular", "Middling", "Rare"]
    )
    for reader in TAG_READERS:
        call = partial(f"tagsim.{reader}".format, scope="")
        cells = [
            pair(conn, call(space="'cosines'", tag=name), call(space="'ids'", tag=number))
            for number, name in (tags if "{tag}" in reader else tags[:1])
        ]
        table.row(label(reader), *cells, *[""] * (3 - len(cells)))


def users(conn: database.Connection, data: Dataset, options: Options) -> None:
    """User 0 has many photos. The others have ten on average, very unequally, and spread over the whole table."""
    photos = database.value(conn, "SELECT count(DISTINCT item) FROM plain")
    heavy = min(HEAVY_USER_PHOTOS / photos, 0.3)
    others = f"1 + floor({photos // PHOTOS_A_USER} * (({CHANCE} - {heavy}) / (1 - {heavy})) ^ 2)::integer"
    prepare(conn, f"item, tag, CASE WHEN {CHANCE} < {heavy} THEN 0 ELSE {others} END AS who", ["item"])
    space = Space(data.min_count)
    builds = {"Without users": space, "With users": replace(space, more="user_column => 'who'")}
    compare_builds(f"Users on {data}", builds, options)

    owned = database.value(conn, "SELECT count(DISTINCT item) FROM annotations WHERE who = 0")
    conn.execute("CREATE TABLE first_rows AS TABLE plain LIMIT 1000")
    uploaders = ("0", "-currval('new_items')")
    uploads = [partial(add_photo, conn, "cosines", "annotations", who, "first_rows") for who in uploaders]
    table = Table("One photo", "Both add the same tags.", ["From", "refresh (ms)"])
    for name, seconds in zip((f"A user with {owned:,}", "A new user"), in_turns(uploads, options), strict=True):
        table.row(name, f"{1e3 * seconds:.1f}")
