"""Finds the table in the lines of a file: its separator, its header and what stands above them."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice

from scripts.pairs.names import ITEM, TAG, is_named

# Those of a later group are more often part of a value.
SEPARATORS = (("\t", "::", ";", ","), ("|",), (" ",))
SAMPLE_LINES = 2000
MOST_TITLES = 100

# A line's number, and the trimmed cells of the row that starts there.
Row = tuple[int, list[str]]


@dataclass(frozen=True)
class Table:
    separator: str
    quoted: bool
    width: int
    header: list[str]
    titles: list[Row]
    sample: list[Row]

    @property
    def ragged(self) -> bool:
        return sum(len(cells) < self.width or any(cells[self.width :]) for _, cells in self.sample) * 5 > len(
            self.sample
        )

    def rows(self, lines: Iterable[str]) -> Iterator[Row]:
        """The rows below the header, given all lines of the file."""
        if not self.sample:
            return iter(())
        start = self.sample[0][0]
        return parse(islice(lines, start - 1, None), self.separator, self.quoted, start=start)


def parse(lines: Iterable[str], separator: str, quoted: bool, start: int = 1, strict: bool = True) -> Iterator[Row]:
    """Leaves out empty rows."""
    if not quoted:
        for number, line in enumerate(lines, start):
            cells = [cell.strip() for cell in line.split(separator)]
            if any(cells):
                yield number, [unquote(cell) for cell in cells] if '"' in line else cells
        return
    trimmed = (line.rstrip(" \n") + "\n" for line in lines)
    reader = csv.reader(trimmed, delimiter=separator, skipinitialspace=True, strict=strict)
    number = start
    try:
        for cells in reader:
            cells = [cell.strip() for cell in cells]
            if any(cells):
                yield number, cells
            number = start + reader.line_num
    except csv.Error as error:
        raise ValueError(f'line {number}: bad quoting ({error}). Inside quotes, a quote is written ""') from None


def unquote(cell: str) -> str:
    return cell[1:-1].replace('""', '"').strip() if re.fullmatch(r'"([^"]|"")*"', cell) else cell


def is_comment(cells: list[str]) -> bool:
    """A hashtag is not a comment."""
    return cells[0].startswith(("# ", "## ", "% ")) or (len(cells) == 1 and not cells[0].strip("#%"))


def find_table(lines: Iterator[str], given_names: list[str]) -> tuple[Table, Iterator[str]]:
    """Also returns all the lines again, since the file may be a pipe."""
    head = list(islice(lines, SAMPLE_LINES))
    if any("\0" in line for line in head):
        raise ValueError("found a NUL character, so this is not text. Unpack it, or save it as CSV UTF-8")
    separator = find_separator(head)
    quoted = uses_quotes(head, separator)
    rows = list(parse(head, separator, quoted, strict=False))
    width, _ = usual_width(rows)

    place = find_header(rows, width, given_names)
    if place is None:
        start = next((n for n, (_, cells) in enumerate(rows) if len(cells) >= width and not is_comment(cells)), 0)
        header, titles, sample = [], rows[:start], rows[start:]
    else:
        header, titles, sample = rows[place][1], rows[:place], rows[place + 1 :]
        header = [header[0].lstrip("#% ") or header[0], *header[1:]]
        width = len(header)
    # Spreadsheets pad rows with empty cells.
    while width > 2 and not any(any(cells[width - 1 : width]) for cells in (header, *(row[1] for row in sample))):
        width -= 1
    return Table(separator, quoted, width, header[:width], titles, sample), chain(head, lines)


def uses_quotes(head: list[str], separator: str) -> bool:
    """Spreadsheets quote between tabs, but in a database's dump a quote is part of the value."""
    if separator != "\t":
        return len(separator) == 1
    with suppress(ValueError):
        return any(re.search("[\t\n]", cell) for _, cells in parse(head, separator, True) for cell in cells)
    return False


def usual_width(rows: list[Row]) -> tuple[int, float]:
    """The commonest number of cells above one, and the share of rows that have it."""
    widths = [len(cells) for _, cells in rows if not is_comment(cells)]
    counts = Counter(width for width in widths if width > 1)
    if counts.total() * 2 < len(widths) or not counts:
        return 1, 0
    width = min(counts, key=lambda width: (-counts[width], width))
    return width, counts[width] / len(widths)


def find_separator(head: list[str]) -> str:
    """The one that gives the most even rows. A tab wins a tie, and then the one that comes first in a line."""

    def merit(separator: str) -> tuple[float, bool, int]:
        with suppress(ValueError):
            _, share = usual_width(list(parse(head, separator, uses_quotes(head, separator), strict=False)))
            return share, separator == "\t", -sum(len(line.partition(separator)[0]) for line in head)
        return 0, False, 0

    for group in SEPARATORS:
        if merit(best := max(group, key=merit))[0]:
            return best
    return "\t"


def find_header(rows: list[Row], width: int, given_names: list[str]) -> int | None:
    """Its place in rows. Only telling names make a header of a row below one that could be data."""
    full = [(n, cells) for n, (_, cells) in enumerate(rows[:MOST_TITLES]) if len(cells) >= width]
    wanted = {name.casefold() for name in given_names}
    for place, cells in full:
        if wanted and wanted <= {cell.lstrip("#% ").casefold() for cell in cells}:
            return place
        if any(is_named(TAG, cell) for cell in cells) and any(is_named(ITEM, cell) for cell in cells):
            return place
    for place, cells in full:
        if is_comment(cells) or sum(map(bool, cells)) < min(width, 2):
            continue
        if any(is_named(TAG, cell) for cell in cells) and not any(cell.isdigit() for cell in cells):
            return place
        if re.search(r"\d", "".join(cells)):
            return None
        columns = list(zip(*(row for _, row in rows[place + 1 :] if len(row) >= width), strict=False))
        numbered = any(any(column) and all(re.search(r"\d|^$", cell) for cell in column) for column in columns)
        recurs = any(cell and cell in column for cell, column in zip(cells, columns, strict=False))
        return place if numbered and not recurs else None
    return None
