"""Generated and given data, loaded as tables of (item bigint, tag text)."""

import argparse
import re
from dataclasses import dataclass
from pathlib import Path

from bench import arrow_copy, generator
from bench.database import Connection, value
from scripts.read_pairs import read_pairs

# Photos and tags.
GENERATED = {"small": (30_000, 2_000), "medium": (300_000, 10_000), "large": (3_500_000, 50_000)}

# No primary key, because real data repeats pairs.
SITE_INDEXES = "CREATE INDEX ON annotations (item); CREATE INDEX ON annotations (tag)"


@dataclass(frozen=True)
class Dataset:
    origin: str
    min_count: int

    def __str__(self) -> str:
        return f"{Path(self.origin).name.partition('.')[0]}:{self.min_count}"

    def load(self, conn: Connection) -> None:
        """Creates the table annotations."""
        if self.origin in GENERATED:
            generate(conn, "annotations", *GENERATED[self.origin])
        else:
            load_file(conn, Path(self.origin).expanduser())


def parse(text: str) -> Dataset:
    match = re.fullmatch(r"(.+):([1-9]\d*)", text)
    origin, min_count = (match[1], int(match[2])) if match else (text, 5)
    if origin not in GENERATED and not Path(origin).expanduser().is_file():
        raise argparse.ArgumentTypeError(f"{origin!r} is neither a file nor one of {', '.join(GENERATED)}")
    return Dataset(origin, min_count)


def generate(conn: Connection, table: str, photos: int, tags: int) -> None:
    conn.execute(f"CREATE TABLE {table} (item bigint, tag text)")
    for batch in generator.annotations(photos, tags):
        arrow_copy.write(conn, table, batch)


def load_file(conn: Connection, path: Path) -> None:
    """Items that are not integers are numbered."""
    conn.execute("CREATE TEMP TABLE file (item text, tag text)")
    with conn.cursor().copy("COPY file FROM STDIN") as copy:
        for pair in read_pairs(path):
            copy.write_row(pair)
    integers = value(conn, "SELECT bool_and(item ~ '^(0|[1-9][0-9]{0,17})$') FROM file")
    item = "item::bigint" if integers else "dense_rank() OVER (ORDER BY item)"
    conn.execute(f"CREATE TABLE annotations AS SELECT {item} AS item, tag FROM file; DROP TABLE file")


def index_like_a_site(conn: Connection) -> None:
    conn.execute(SITE_INDEXES)
