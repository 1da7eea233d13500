#!/usr/bin/env python3
"""Usage: read_pairs.py FILE

Prints the (item, tag) pairs of a two-column TSV or CSV file, gzipped or not, as CSV for COPY.
"""

import csv
import gzip
import os
import re
import sys
import unicodedata
import zlib
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path

SEPARATORS = "\t;,"  # The first of these on the first line separates all lines.
NO_VALUE = ("", r"\N")

Pair = tuple[str, str]


class UnreadableFile(Exception):
    """The message names the file and the cause."""


def read_pairs(path: Path) -> Iterator[Pair]:
    """Values come trimmed and in NFC. What was skipped or assumed is told on standard error."""
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with opener(path, "rt", encoding="utf-8-sig") as lines:
            pairs = without_header(without_gaps(parse(lines)))
            if not (first := next(pairs, None)):
                raise ValueError("no line has both an item and a tag")
            print(f"The first pair is item {first[0]!r} with tag {first[1]!r}.", file=sys.stderr)
            yield first
            yield from pairs
    except UnicodeDecodeError:
        raise UnreadableFile(f"{path}: not UTF-8 text. Save it as CSV UTF-8; if it is gzipped, name it *.gz") from None
    except OSError as error:
        raise UnreadableFile(f"{path}: {error.strerror or error}") from None
    except (ValueError, EOFError, zlib.error) as error:
        raise UnreadableFile(f"{path}: {error}") from None


def parse(lines: Iterable[str]) -> Iterator[Pair]:
    """Lines are parsed one by one, so that a stray quote cannot swallow those after it."""
    separator = ""
    for number, line in enumerate(lines, 1):
        if not line.strip(SEPARATORS + " \n"):
            continue
        separator = separator or next((mark for mark in SEPARATORS if mark in line), "\t")
        try:
            yield split(line, separator)
        except ValueError as error:
            raise ValueError(f"line {number}, {line.strip()[:60]!r}: {error}") from None


def split(line: str, separator: str) -> Pair:
    if "\0" in line:
        raise ValueError("found a NUL character. If the file is UTF-16, save it as UTF-8")
    try:
        fields = next(csv.reader([line.rstrip(" \n")], delimiter=separator, skipinitialspace=True, strict=True))
    except csv.Error as error:
        raise ValueError(f'bad quoting ({error}). A value takes one line, and a quote in it is written ""') from None
    fields = [unicodedata.normalize("NFC", field.strip()) for field in fields]
    if len(fields) < 2 or any(fields[2:]):
        raise ValueError(
            f"expected 2 columns (item, tag), found {len(fields)}. "
            "Remove titles and other columns, and separate all lines alike by a tab, a comma or a semicolon"
        )
    return fields[0], fields[1]


def without_header(rows: Iterator[Pair]) -> Iterator[Pair]:
    """A header has no digits, and either names the tag column or stands above numbered items."""
    head = list(islice(rows, 100))
    if not head or re.search(r"\d", "".join(head[0])):
        return chain(head, rows)
    tag_is_first, tag_is_second = (re.match(r"tag(s?$|[_ ]?(id|name))", name.lower()) for name in head[0])
    if not (tag_is_first or tag_is_second or all(re.search(r"\d", item) for item, _ in head[1:])):
        return chain(head, rows)
    print(f"Skipped the header {head[0]}.", file=sys.stderr)
    body = chain(head[1:], rows)
    return ((item, tag) for tag, item in body) if tag_is_first and not tag_is_second else body


def without_gaps(rows: Iterator[Pair]) -> Iterator[Pair]:
    skipped = 0
    for item, tag in rows:
        if item in NO_VALUE or tag in NO_VALUE:
            skipped += 1
        else:
            yield item, tag
    if skipped:
        print(f"Lines skipped for lack of an item or a tag: {skipped:,}.", file=sys.stderr)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    try:
        with os.fdopen(sys.stdout.fileno(), "w", encoding="utf-8", newline="") as output:
            csv.writer(output, lineterminator="\n").writerows(read_pairs(Path(sys.argv[1]).expanduser()))
    except UnreadableFile as error:
        sys.exit(str(error))
