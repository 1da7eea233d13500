import os
import sys

from bench import database, options
from bench.suites import (
    build,
    capture,
    clusters,
    cost,
    hash_filter,
    incremental,
    machine,
    managing,
    overhead,
    quality,
    readers,
    scale,
    schemas,
    shapes,
    shards,
    suggestions,
    worker,
)
from scripts.read_pairs import UnreadableFile

SUITES = {
    "build": build.run,
    "shapes": shapes.run,
    "machine": machine.run,
    "scale": scale.run,
    "managing": managing.run,
    "schemas": schemas.run,
    "shards": shards.run,
    "incremental": incremental.run,
    "worker": worker.run,
    "cost": cost.run,
    "capture": capture.run,
    "overhead": overhead.run,
    "hash": hash_filter.run,
    "readers": readers.run,
    "suggestions": suggestions.run,
    "clusters": clusters.run,
    "quality": quality.run,
}


def main() -> None:
    chosen = options.parse(SUITES)
    if "TAGSIM_THROWAWAY" not in os.environ:
        sys.exit("The benchmarks drop tables, so they need a throwaway server. Run them through make bench.")
    with database.connect() as conn:
        conn.execute("CREATE EXTENSION tagsim")
        conn.execute(f"ALTER DATABASE {conn.info.dbname} SET tagsim.max_threads = {chosen.threads}")
        version = database.value(conn, "SHOW server_version")
    print(f"PostgreSQL {version}, {os.cpu_count()} cores, {chosen.threads} threads.")
    try:
        for suite in chosen.suites:
            SUITES[suite](chosen)
    except UnreadableFile as error:
        sys.exit(str(error))


main()
