"""Chooses the columns of the item, the tag and the user."""

import re
from dataclasses import dataclass

from scripts.pairs.choices import Choices, split_value
from scripts.pairs.names import ITEM, TAG, TIME, USER, is_named
from scripts.pairs.table import Table


@dataclass(frozen=True)
class Columns:
    """Places from 0. Without an item column, each line is an item."""

    item: int | None
    tag: int
    user: int | None


def choose_columns(table: Table, choices: Choices) -> Columns:
    by_line = choices.item == "line"
    item = None if by_line else given(table, "ITEM", choices.item)
    tag = given(table, "TAG", choices.tag)
    user = given(table, "USERS", choices.users)
    taken = [place for place in (item, tag, user) if place is not None]
    if len(set(taken)) < len(taken):
        raise ValueError(f"ITEM, TAG and USERS must be different columns. {listing(table)}")

    free = [place for place in range(table.width) if place not in taken]
    if tag is None:
        tags = named(table, TAG, free)
        if len(tags) == 1:
            tag = tags[0]
        elif len(free) == (2 if item is None and not by_line else 1):
            tag = free[-1]
    free = [place for place in free if place != tag]
    others = named(table, USER, free) + named(table, TIME, free) + named(table, TAG, free)
    likely = [place for place in free if place not in others and (not table.header or table.header[place])]
    keys = named(table, ITEM, likely)
    if item is None and not by_line and tag is not None:
        if len(free) == 1:
            item = free[0]
        elif len(likely) == 1 or (likely and keys == likely[:1]):
            item = likely[0]
    if tag is not None and (item is not None or by_line):
        return Columns(item, tag, user)

    if len(free) < (tag is None) + (item is None and not by_line) or (table.ragged and not table.header):
        raise ValueError(f"the lines have no columns for an item and a tag. {basket_advice(table, choices)}")
    if item is None and not by_line:
        item = (keys + likely + free)[0]
    if tag is None:
        tag = next(place for place in named(table, TAG, free) + likely + free if place != item)
    command = choices.command(item="line" if item is None else label(table, item), tag=label(table, tag))
    raise ValueError(
        f"cannot tell which columns hold the item and the tag. {listing(table)}\n"
        f"Choose them by name or number, and add USERS= if a column tells who tagged. For example:{command}"
    )


def given(table: Table, variable: str, value: str) -> int | None:
    if not value:
        return None
    if re.fullmatch("[0-9]+", value) and 1 <= int(value) <= table.width:
        return int(value) - 1
    places = [place for place, name in enumerate(table.header) if name == value]
    places = places or [place for place, name in enumerate(table.header) if name.casefold() == value.casefold()]
    if len(places) != 1:
        problem = "names several columns, so give a number" if places else "is not a column"
        raise ValueError(f"{variable}={value} {problem}. {listing(table)}")
    return places[0]


def named(table: Table, kind: re.Pattern[str], places: list[int]) -> list[int]:
    return [place for place in places if table.header and is_named(kind, table.header[place])]


def label(table: Table, place: int) -> str:
    """The value that picks this column: its name, unless that would be taken for something else."""
    name = table.header[place] if table.header else ""
    usable = name not in ("", "line") and name.isprintable() and not name.isdigit() and table.header.count(name) == 1
    return name if usable else str(place + 1)


def listing(table: Table) -> str:
    lines = ["The columns are:" if table.header else "The columns have no header, and are:"]
    for place in range(table.width):
        name = f"{table.header[place]}: " if table.header else ""
        examples = ", ".join(repr(cells[place][:30]) for _, cells in table.sample[:3] if place < len(cells))
        lines.append(f"  {place + 1}  {name}{examples}")
    return "\n".join(lines)


def basket_advice(table: Table, choices: Choices) -> str:
    marks = [mark for mark in ("><", "|", ";", ",") if any(mark in cells[0] for _, cells in table.sample)]
    separator = table.separator if table.width > 1 else [*marks, " "][0]
    command = choices.command(item="line", tag="", users="", split=split_value(separator))
    return f"If each line holds the tags of one item, run:{command}"
