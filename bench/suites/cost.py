"""What a photo costs the server under the worker: WAL, growth under an old snapshot, and readers' time.

A second's photos are committed at once, and the next follow as soon as they show. That gives the batches of the real
rate in less time. The budget for settling is marked as spent, so that no run depends on what is left of it.
"""

import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass

from bench import database, latency
from bench.check import check, verify
from bench.latency import Statement
from bench.markdown import Table
from bench.options import Options
from bench.photo_site import Site
from bench.space import Space, applied_items, refresh

REFILL_BYTES_A_SECOND = 200e6 / 86400
CHECKPOINT_SECONDS = 300
READERS = {
    "related_tags": "SELECT * FROM tagsim.related_tags('{}', $1::text)",
    "The cosine table": "SELECT * FROM {} WHERE tag = $1",
}


@dataclass(frozen=True)
class Load:
    name: str
    photos: int
    batches: int
    full_page_images: bool
    batch_seconds: float = 1


def run(options: Options) -> None:
    cycle = 20 if options.quick else CHECKPOINT_SECONDS
    loads = [
        Load("200 a second, at first", 200, cycle, False),
        Load("200 a second, later", 200, cycle // 3, False),
        Load("One every 1.5 s", 1, 4 * cycle, False, batch_seconds=1.5),
        Load("5 a second, with images", 5, cycle, True),
        Load("50 a second, with images", 50, cycle, True),
    ]
    for data in options.data:
        with database.scratch() as conn, setting(conn, "tagsim.refresh_interval", "5ms"):
            site = Site(conn, data, hold_back=2 * sum(load.photos * load.batches for load in loads))
            conn.execute("SET synchronous_commit = off")
            own = [wal_a_photo(site, load, waits=False) for load in loads]
            site.take_back_uploads()
            space = Space(data.min_count)
            space.create(conn, "worker")
            table = Table(
                f"WAL a photo on {data}",
                f"In kB, with wal_level = {database.value(conn, 'SHOW wal_level')}, and vacuum included. Loads with "
                f"full page images last from one checkpoint to the next, {cycle} s later. Later work is an estimate "
                "for folding the logs' growth, without images, and the budget's whole refill. The photos repeat after "
                f"{site.held_back:,}.",
                ["Load", "The photo's own", "tagsim", "Later work", "In all", "That, to the photo's own"],
            )
            for load, bare in zip(loads, own, strict=True):
                spend_budget(conn)
                owed = fold_bytes(conn)
                ours = wal_a_photo(site, load, waits=True) - bare
                later = max(0, fold_bytes(conn) - owed) / load.batches + REFILL_BYTES_A_SECOND * load.batch_seconds
                sizes = bare, ours, later / load.photos, ours + later / load.photos
                table.row(load.name, *(f"{size / 1e3:.2f}" for size in sizes), f"{sizes[-1] / bare:.1f}")
            report_readers(site, space, cycle)
            if options.check:
                verify(conn)
                refresh(conn)
                check(conn, space)


@contextmanager
def setting(conn: database.Connection, name: str, value: str) -> Iterator[None]:
    def change(command: str) -> None:
        conn.execute(f"ALTER SYSTEM {command}")
        conn.execute("SELECT pg_reload_conf(), pg_sleep(0.2)")

    change(f"SET {name} = '{value}'")
    try:
        yield
    finally:
        change(f"RESET {name}")


def storage(conn: database.Connection, part: str) -> str:
    name = database.value(conn, r"SELECT substring(pg_get_viewdef('cosines') FROM 'tagsim\.\w+_')")
    return f"{name}{part}"


def fold_bytes(conn: database.Connection) -> float:
    """A fold rewrites the log's weight in chunks, and deletes its rows. A rare tag's comes only after a long time."""
    each = "160 + 2.5 * length(packed)"
    return float(
        database.value(conn, f"SELECT coalesce(sum({each}), 0) FROM {storage(conn, 'counts')} WHERE up_to < 0")
    )


def spend_budget(conn: database.Connection) -> None:
    now = "(extract(epoch FROM now() - '2000-01-01 UTC') * 1e6)::bigint"
    spent = f"jsonb_build_object('spent', jsonb_build_object('bytes', 64000000, 'at', {now}))"
    conn.execute(f"UPDATE {storage(conn, 'state')} SET state = state::jsonb || {spent}")


@contextmanager
def new_items(conn: database.Connection, count: int) -> Iterator[None]:
    """Waits at the end until they show."""
    target = applied_items(conn) + count
    yield
    while applied_items(conn) < target:
        time.sleep(0.005)


def wal_a_photo(site: Site, load: Load, waits: bool) -> float:
    conn = site.conn
    with setting(conn, "full_page_writes", str(load.full_page_images)):
        conn.execute("VACUUM")
        conn.execute("CHECKPOINT")
        start = database.wal_position(conn)
        for _ in range(load.batches):
            with new_items(conn, load.photos) if waits else nullcontext():
                site.upload(load.photos)
        conn.execute("VACUUM")
        return (database.wal_position(conn) - start) / (load.photos * load.batches)


def report_readers(site: Site, space: Space, batches: int) -> None:
    conn = site.conn
    conn.execute(
        f"""SELECT tagsim.create_space('fresh', 'annotations', 'item', 'tag', min_count => {space.min_count},
                maintenance => 'none')"""
    )
    uses = f"SELECT tag FROM annotations GROUP BY tag HAVING count(DISTINCT item) >= {space.min_count}"
    ranked = [tag for (tag,) in conn.execute(f"{uses} ORDER BY count(*) DESC, tag")]
    tags = [ranked[0], ranked[len(ranked) // 20], ranked[-1]]
    table = Table(
        "Readers",
        "Their time as a multiple of that on a fresh build, for a popular, a middling and a rare tag.",
        ["When", *READERS],
    )

    def row(name: str, ratios: list[list[float]]) -> None:
        table.row(name, *(", ".join(f"{ratio:.2f}" for ratio in reader) for reader in zip(*ratios, strict=True)))

    row("The tag's log is fullest", [slowdown_at_fullest(site, tag) for tag in tags])
    # Space that a vacuum has freed would hide the growth.
    for part in ("state", "tags", "names", "stats", "counts", "items", "queue"):
        conn.execute(f"VACUUM FULL {storage(conn, part)}")
    spend_budget(conn)
    size = "SELECT total_bytes FROM tagsim.spaces WHERE space = 'cosines'::regclass"
    with database.connect() as old:
        old.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT")
        sizes = []
        for batch in range(batches):
            # Until then, pages still have the room that a build leaves in them.
            if batch in (batches // 2, batches - 1):
                sizes.append(database.value(conn, size) + fold_bytes(conn))
            with new_items(conn, 50):
                site.upload(50)
        growth = (sizes[1] - sizes[0]) / (50 * (batches - 1 - batches // 2)) + REFILL_BYTES_A_SECOND / 50
        row(f"A snapshot is {batches} s old", [slowdown(conn, tag) for tag in tags])
    print(f"\nUnder it, at 50 photos a second, the storage grew by {growth / 1e3:.1f} kB a photo, later work included.")


def slowdown(conn: database.Connection, tag: str) -> list[float]:
    def ratio(sql: str) -> float:
        ours, fresh = latency.medians(
            [Statement(sql.format(name), [tag]).prepare(conn) for name in ("cosines", "fresh")]
        )
        return ours / fresh

    return [ratio(sql) for sql in READERS.values()]


def slowdown_at_fullest(site: Site, tag: str) -> list[float]:
    """Adds photos with the tag until its log has been folded twice, and is then nine tenths as long as it got."""
    conn = site.conn
    first_key = -(2**63) + (database.value(conn, f"SELECT id FROM {storage(conn, 'tags')} WHERE tag = %s", [tag]) << 32)
    log_rows = (
        f"SELECT count(*) FROM {storage(conn, 'counts')} WHERE up_to BETWEEN {first_key} AND {first_key + 2**32 - 1}"
    )

    def add_photo() -> int:
        with new_items(conn, 1), conn.transaction():
            site.upload()
            conn.execute("INSERT INTO annotations VALUES (%s, %s)", [site.last_item, tag])
        return int(database.value(conn, log_rows))

    def rows_before_fold() -> int:
        rows, tries = 0, 0
        while (more := add_photo()) >= rows and (tries := tries + 1) < 10 * max(more, 2):
            rows = more
        return rows

    fullest = max(rows_before_fold(), rows_before_fold())
    for _ in range(10 * fullest):
        if add_photo() >= 0.9 * fullest:
            break
    return slowdown(conn, tag)
