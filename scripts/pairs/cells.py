"""Splits a cell into tags, and notices cells that ask for it."""

from collections import Counter

MARKS = ("><", "|", ";", ",", " ")
WATCHED_ITEMS = 2000
WATCHED_CELLS = 100_000


def split_cell(cell: str, separator: str) -> list[str]:
    if separator == " ":
        return cell.split()
    if separator in ("><", "<>"):
        return [tag.strip() for tag in cell.removeprefix("<").removesuffix(">").split("><")]
    # Lists as Python, JSON and PostgreSQL write them.
    if separator.strip() == "," and cell[:1] + cell[-1:] in ("[]", "{}"):
        return [without_quotes(tag.strip()) for tag in cell[1:-1].split(",")]
    return [tag.strip() for tag in cell.split(separator)]


def without_quotes(tag: str) -> str:
    return tag[1:-1] if tag[:1] + tag[-1:] in ("''", '""') else tag


class ListDetector:
    """Follows the first items through the whole file, since one that is sorted by tag repeats them only later."""

    def __init__(self) -> None:
        self.lines_of_item: dict[str, int] = {}
        self.cells: Counter[str] = Counter()

    def see(self, item: str, cell: str) -> None:
        lines = self.lines_of_item.get(item, 0)
        if (lines or len(self.lines_of_item) < WATCHED_ITEMS) and len(self.cells) < WATCHED_CELLS:
            self.lines_of_item[item] = lines + 1
            self.cells[cell] += 1

    def verdict(self) -> tuple[str, str] | None:
        """The separator that the cells seem to have, and a cell that shows it."""
        items_repeat = sum(lines > 1 for lines in self.lines_of_item.values()) * 10 > len(self.lines_of_item)
        for mark in MARKS:
            marked = [cell for cell in self.cells if mark in cell]
            if len(marked) * 5 < len(self.cells) or not marked:
                continue
            parts = Counter(part for cell in self.cells for part in set(split_cell(cell, mark)))
            if mark in ("><", "|"):
                lists = True
            elif items_repeat:
                # Lists combine a few tags in many ways. Phrases have about as many words as there are phrases.
                lists = len(parts) * 3 < len(self.cells) and parts.total() > 2 * len(self.cells)
            else:
                # Unsplit, hardly any item would have two tags.
                lists = mark == ";" or max(parts.values(), default=0) > 1
            if lists:
                return mark, marked[0]
        return None
