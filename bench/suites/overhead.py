"""What tagsim costs the rest of a database: partitioned inserts, DDL, monitoring, and writers during a first build."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median

import psycopg

from bench import database, datasets
from bench.markdown import Table
from bench.measure import timed
from bench.options import Options

ROWS = 200_000
MONITORING = """SELECT space, state, pending, lag, last_error FROM tagsim.spaces
WHERE state = 'failing' OR last_error IS NOT NULL OR (maintenance = 'worker' AND lag > '5 min')"""
# A trigger for a space that does not exist returns at once.
IDLE_TRIGGER = "CREATE TRIGGER idle AFTER INSERT ON {} FOR EACH ROW EXECUTE FUNCTION tagsim.capture('s00000000', '1')"


def run(options: Options) -> None:
    inserts(options)
    temporary_tables(options)
    status(options)
    first_build(options)


def connect(name: str) -> database.Connection:
    return psycopg.connect(dbname=name, autocommit=True)


@contextmanager
def new_databases(*set_ups: list[str]) -> Iterator[list[str]]:
    names = [f"overhead{number}" for number in range(len(set_ups))]
    with database.connect() as admin:
        for name, statements in zip(names, set_ups, strict=True):
            admin.execute(f"CREATE DATABASE {name}")
            with connect(name) as conn:
                for statement in statements:
                    conn.execute(statement)
                database.settle(conn)
        yield names
        for name in names:
            admin.execute(f"DROP DATABASE {name}")


def processor_seconds(conn: database.Connection, statements: list[str]) -> float:
    def used() -> float:
        return int(Path(f"/proc/{conn.info.backend_pid}/schedstat").read_text().split()[0]) / 1e9

    before = used()
    for statement in statements:
        conn.execute(statement)
    return used() - before


def in_turns(names: list[str], statements: list[str], runs: int) -> list[list[float]]:
    """For each database, the median processor time of a new connection's first run and of its second."""

    def twice(name: str) -> tuple[float, float]:
        with connect(name) as conn:
            return processor_seconds(conn, statements), processor_seconds(conn, statements)

    rounds = [[twice(name) for name in names] for _ in range(runs)]
    return [[median(turn[place][run] for turn in rounds) for run in range(2)] for place in range(len(names))]


def partitioned(table: str, method: str, partitions: int) -> list[str]:
    step = ROWS // 4 // partitions
    bounds = {
        "HASH": [f"WITH (MODULUS {partitions}, REMAINDER {n})" for n in range(partitions)],
        "RANGE": [f"FROM ({n * step}) TO ({(n + 1) * step})" for n in range(partitions)],
    }
    parts = (f"CREATE TABLE {table}_{n} PARTITION OF {table} FOR VALUES {it}" for n, it in enumerate(bounds[method]))
    return [f"CREATE TABLE {table} (item integer, tag text) PARTITION BY {method} (item)", *parts]


def create_space(table: str) -> str:
    return f"SELECT tagsim.create_space('{table}_cosines', '{table}', 'item', 'tag', maintenance => 'manual')"


def compared(first: list[list[float]]) -> list[str]:
    """The first database's times, and each other's as multiples of those."""
    base, *others = first
    ratios = (", ".join(f"{ours / plain:.2f}x" for ours, plain in zip(other, base, strict=True)) for other in others)
    return [", ".join(f"{1000 * seconds:.0f}" for seconds in base), *ratios]


def inserts(options: Options) -> None:
    partitions = 100 if options.quick else 2000
    table = Table(
        "Inserts into many partitions",
        f"Processor time for {ROWS:,} rows, four an item, into {partitions:,} partitions without an index. "
        "Each cell has a connection's first INSERT and its second.",
        ["Partitioned by", "No trigger (ms)", "A trigger that does nothing", "A space"],
    )
    insert = f"INSERT INTO a SELECT n / 4, 't' || n % 100 FROM generate_series(0, {ROWS - 1}) n"
    for method in ["RANGE", "HASH"]:
        plain = ["CREATE EXTENSION tagsim", *partitioned("a", method, partitions)]
        with new_databases(plain, [*plain, IDLE_TRIGGER.format("a")], [*plain, create_space("a")]) as names:
            table.row(method.lower(), *compared(in_turns(names, [insert], options.runs)))


def temporary_tables(options: Options) -> None:
    table = Table(
        "DDL",
        "Processor time to create and drop a table 500 times, in a new connection and then again.",
        ["Table", "No extension (ms)", "No space", "A space"],
    )
    installed = ["CREATE EXTENSION tagsim", "CREATE TABLE a (item integer, tag text)"]
    with new_databases([], installed, [*installed, create_space("a")]) as names:
        for kind in ["TEMPORARY", ""]:
            statements = [f"CREATE {kind} TABLE scratch (n integer)", "DROP TABLE scratch"] * 500
            table.row(kind.lower() or "lasting", *compared(in_turns(names, statements, options.runs)))


def status(options: Options) -> None:
    table = Table(
        "Status",
        "Milliseconds for a query on tagsim.spaces: a connection's first, and the median of later ones.",
        ["Spaces", "The monitoring query", "One space", "All columns"],
    )
    queries = [MONITORING, "SELECT * FROM tagsim.spaces WHERE space = 'a0_cosines'::regclass", "TABLE tagsim.spaces"]
    for spaces, partitions in [(20, 0), (8, 32)] if options.quick else [(1000, 0), (400, 32)]:
        set_up = ["CREATE EXTENSION tagsim"]
        for name in (f"a{number}" for number in range(spaces)):
            plain = [f"CREATE TABLE {name} (item integer, tag text)"]
            set_up += [";".join(partitioned(name, "HASH", partitions) if partitions else plain), create_space(name)]
        cells = []
        with new_databases(set_up) as [name]:
            for query in queries:
                with connect(name) as conn:
                    first, *later = (timed(conn, query) for _ in range(8))
                cells.append(f"{1000 * first:.0f}, {1000 * median(later):.0f}")
        table.row(f"{spaces:,} of {partitions} partitions" if partitions else f"{spaces:,}", *cells)


def first_build(options: Options) -> None:
    table = Table(
        "Writers during create_space",
        "One writer commits a row every 5 ms while create_space runs with its defaults.",
        ["Data", "create_space (s)", "Longest write (ms)"],
    )
    for data in options.data:
        with database.scratch() as conn, database.connect() as writer:
            data.load(conn)
            datasets.index_like_a_site(conn)
            database.settle(conn)
            table.row(data, *build_under_writes(conn, writer))


def build_under_writes(conn: database.Connection, writer: database.Connection) -> tuple[str, str]:
    done = threading.Event()
    writes: list[float] = []

    def write() -> None:
        while not done.wait(0.005):
            writes.append(timed(writer, "INSERT INTO annotations SELECT * FROM annotations LIMIT 1"))

    thread = threading.Thread(target=write)
    thread.start()
    seconds = timed(conn, "SELECT tagsim.create_space('cosines', 'annotations', 'item', 'tag')")
    done.set()
    thread.join()
    return f"{seconds:.2f}", f"{1000 * max(writes):.0f}"
