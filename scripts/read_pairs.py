"""Usage: python3 -m scripts.read_pairs FILE [ITEM TAG USERS SPLIT]

Prints the (item, tag) pairs of a file as CSV for COPY, each with its user if USERS is not empty. docs/demo.md
describes the arguments.
"""

import csv
import gzip
import io
import json
import os
import re
import sys
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from unicodedata import normalize

from scripts.pairs.cells import ListDetector, split_cell
from scripts.pairs.choices import Choices, split_value
from scripts.pairs.columns import Columns, basket_advice, choose_columns, label, named
from scripts.pairs.names import TAG, USER
from scripts.pairs.table import Table, find_table, is_comment, parse

NO_VALUE = ("", r"\N")
BASKET_HEADING = re.compile(r"(tag|item|basket)s?|", re.IGNORECASE)

# An item and a tag, then the user if one is asked for.
Pair = tuple[str, ...]


class UnreadableFile(Exception):
    """The message names the file and the cause."""


def read_pairs(path: Path, item: str = "", tag: str = "", users: str = "", split: str = "") -> Iterator[Pair]:
    """Values come trimmed and in NFC. What was skipped or assumed is told on standard error.

    A refusal can come after the last pair, so use none before the end.
    """
    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            # Tells UTF-8, -16 and -32 apart, in any text.
            text = io.TextIOWrapper(file, json.detect_encoding(file.peek(4)))
            lines = (normalize("NFC", line) for line in text)
            yield from pairs_of_lines(lines, Choices(str(path), item, tag, users, split))
    except UnicodeError:
        raise UnreadableFile(f"{path}: not UTF-8 text. Save it as CSV UTF-8; if it is gzipped, name it *.gz") from None
    except OSError as error:
        raise UnreadableFile(f"{path}: {error.strerror or error}") from None
    except (ValueError, EOFError, zlib.error) as error:
        raise UnreadableFile(f"{path}: {error}") from None


def tell(message: str) -> None:
    print(message, file=sys.stderr)


def pairs_of_lines(lines: Iterator[str], choices: Choices) -> Iterator[Pair]:
    given = ("" if choices.item == "line" else choices.item, choices.tag, choices.users)
    table, lines = find_table(lines, [name for name in given if name and not name.isdigit()])
    if not table.sample:
        raise ValueError("no line has both an item and a tag")

    skipped: Counter[str] = Counter()
    has_tag_column = table.width > 1 and not table.ragged and named(table, TAG, list(range(table.width)))
    if choices.item == "line" and not (choices.tag or choices.users or has_tag_column):
        if not choices.separator:
            raise ValueError(f"ITEM=line needs a separator in SPLIT. {basket_advice(table, choices)}")
        tell(f"Reading each line as one item, with SPLIT={choices.split}.")
        pairs = pairs_of_baskets(lines, choices.separator, skipped)
    else:
        columns = choose_columns(table, choices)
        tell_layout(table, columns, choices)
        pairs = pairs_of_table(lines, table, columns, choices, skipped)

    if not (first := next(pairs, None)):
        raise ValueError("no line has both an item and a tag")
    yield first
    yield from pairs
    for reason, count in skipped.items():
        tell(f"Lines skipped {reason}: {count:,}.")
    tell(f"The first pair is item {first[0]!r} with tag {first[1]!r}.")


def tell_layout(table: Table, columns: Columns, choices: Choices) -> None:
    if table.titles:
        first = table.separator.join(table.titles[0][1])[:60]
        tell(f"Lines skipped above the table: {len(table.titles)}, starting with {first!r}.")
    tell(f"Skipped the header {table.header}." if table.header else "Found no header.")
    item = "line" if columns.item is None else label(table, columns.item)
    users = "" if columns.user is None else f" USERS={label(table, columns.user)}"
    split = f" SPLIT={choices.split}" if choices.split else ""
    rest = [place for place in range(table.width) if place not in (columns.item, columns.tag, columns.user)]
    ignored = f", and ignoring {', '.join(label(table, place) for place in rest)}" if rest else ""
    tell(f"Reading with ITEM={item} TAG={label(table, columns.tag)}{users}{split}{ignored}.")
    if columns.user is None and len(people := named(table, USER, rest)) == 1:
        tell(f"To count people, run: {choices.command(users=label(table, people[0])).strip()}")


def pairs_of_table(
    lines: Iterable[str], table: Table, columns: Columns, choices: Choices, skipped: Counter[str]
) -> Iterator[Pair]:
    needed = 1 + max(columns.item or 0, columns.tag, columns.user or 0)
    separator = choices.separator
    detector = ListDetector()
    for number, cells in table.rows(lines):
        uneven = len(cells) != table.width and (len(cells) < needed or any(cells[table.width :]))
        if cells[0].startswith(("#", "%")) and (uneven or is_comment(cells)):
            skipped["as comments"] += 1
            continue
        if uneven:
            advice = "" if table.header else f" {basket_advice(table, choices)}"
            raise ValueError(
                f"line {number}, {table.separator.join(cells)[:60]!r}: expected {table.width} columns, found "
                f"{len(cells)}. Separate all lines alike, and quote a value that holds {table.separator!r}.{advice}"
            )
        if cells == table.header:
            skipped["as repeats of the header"] += 1
            continue
        item = str(number) if columns.item is None else cells[columns.item]
        cell = cells[columns.tag]
        user = () if columns.user is None else (cells[columns.user],)
        if item in NO_VALUE or cell in NO_VALUE:
            skipped["for lack of an item or a tag"] += 1
        elif user and user[0] in NO_VALUE:
            skipped["for lack of a user"] += 1
        elif "\n" in cell and table.separator in cell.partition("\n")[2]:
            raise ValueError(f"line {number}: bad quoting. The tag {cell[:60]!r} seems to take in the next line")
        elif separator:
            yield from ((item, tag, *user) for tag in split_cell(cell, separator) if tag)
        else:
            detector.see(item, cell)
            yield (item, cell, *user)

    if not choices.split and (verdict := detector.verdict()):
        mark, example = verdict
        raise ValueError(
            f"cells of column {label(table, columns.tag)}, such as {example[:60]!r}, seem to hold several tags.\n"
            f"To split them, run:{choices.command(split=split_value(mark))}\n"
            f"To take each cell as one tag, run:{choices.command(split='none')}"
        )


def pairs_of_baskets(lines: Iterable[str], separator: str, skipped: Counter[str]) -> Iterator[Pair]:
    at_top = True
    # Only CSV is known to quote. Other lines are read whole.
    quoted = separator in (",", ";")
    for number, cells in parse(lines, separator if quoted else "\n", quoted):
        if is_comment(cells):
            skipped["as comments"] += 1
            continue
        tags = cells if quoted else split_cell(cells[0], separator)
        if at_top and all(map(BASKET_HEADING.fullmatch, tags)):
            skipped["as a header"] += 1
        else:
            yield from ((str(number), tag) for tag in tags if tag not in NO_VALUE)
        at_top = False


if __name__ == "__main__":
    if len(sys.argv) not in (2, 6):
        sys.exit(__doc__)
    try:
        with os.fdopen(sys.stdout.fileno(), "w", encoding="utf-8", newline="") as output:
            source = Path(os.path.expanduser(sys.argv[1]))  # noqa: PTH111, as Path's raises for an unknown ~user
            csv.writer(output, lineterminator="\n").writerows(read_pairs(source, *sys.argv[2:]))
    except UnreadableFile as error:
        sys.exit(str(error))
    except BrokenPipeError:
        sys.exit(1)  # The receiver has said why it stopped.
