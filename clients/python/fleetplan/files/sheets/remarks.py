"""Tells a person's own columns, sheets and remarks from mistakes, which would drop a limit if ignored."""

import re
from collections.abc import Collection, Iterable
from difflib import get_close_matches
from functools import cache

from fleetplan.files.reading import Reading
from fleetplan.files.sheets.headings import known_headings
from fleetplan.files.sheets.layout import RowTable, SheetLayout, Topic, normalized
from fleetplan.files.sheets.values import FLAGS
from fleetplan.files.tables.cells import ERROR, Cell, Row
from fleetplan.files.tables.header import is_figure
from fleetplan.files.tables.numbers import is_number
from fleetplan.files.tables.periods import is_period
from fleetplan.files.tables.units import is_unit, unit_in
from fleetplan.schema.fields import short_names
from fleetplan.schema.words import nearest, quoted

_TYPO_SIMILARITY = 0.8  # Two names that are at least this similar are taken for one.
_UNIT_HEADINGS = ("unit", "currency", "scale")  # Such a column says what the numbers beside it mean.


def is_prose(table: RowTable, cells: Iterable[Cell]) -> bool:
    """Whether no cell is a number, a period, a yes or no, one of the table's choices, or a unit."""
    data_tests = (is_number, is_period, ERROR.fullmatch, is_unit, lambda text: unit_in(text).scale != 1)
    return all(
        len(text := cell.text) > 1  # An x may be a tick.
        and normalized(text) not in _choices(table)
        and not any(is_data(text) for is_data in data_tests)
        for cell in cells
    )


def is_aside(table: RowTable, heading: Cell, cells: Iterable[Cell]) -> bool:
    """Whether a column that is not known holds only words, under a name that is like no field's."""
    names = [column.name for column in table.columns]
    textual = [column.name for column in table.columns if not column.is_numeric]
    similar = _typo_of(heading.text, names) or _sharing_a_word(heading.text, textual)
    return (
        not similar and _stems(heading.text).isdisjoint(_UNIT_HEADINGS) and is_prose(table, [heading, *cells])
    )


def leave_out(cell: Cell, reading: Reading) -> None:
    remedy = "To say that this is meant, start it with #."
    reading.warn_left_out(
        cell.place, f"{quoted(cell.text)} is no part of the problem, and is left out. {remedy}"
    )


def list_if_figures(name: Cell, cells: Iterable[Cell], reading: Reading) -> None:
    """Lists a sheet, column or row that is left out, if it holds figures."""
    if any(map(is_figure, cells)):
        is_sheet = name.place == name.place.whole_sheet
        reading.list_left_out(
            name.place, "the figures" if is_sheet else f"the figures of {quoted(name.text)}"
        )


def without_footnotes(table: RowTable, rows: list[Row], reading: Reading) -> list[Row]:
    """The rows without footnotes: sentences alone in their rows, below an empty row or another footnote."""
    kept: list[Row] = []
    last = 0
    for row in rows:
        cell, *others = row.values()
        if kept and cell.place.row > last + 1 and not others and _is_sentence(table, cell):
            leave_out(cell, reading)
        else:
            kept.append(row)
            last = cell.place.row
    return kept


def table_meant(layout: SheetLayout, name: str, top: list[Row], given: Collection[Topic]) -> str | None:
    """The table that a sheet of another name seems to be, by that name or by its header."""
    lacking = [known for topic, known in layout.names.items() if topic not in given]
    taken = {stem for topic in given for stem in _stems(layout.names[topic])}
    counts = {table: max(known_headings(table, row) for row in top) for table in layout.tables[1:]}
    best = max(counts, key=counts.__getitem__)
    by_header = layout.names[Topic(best)] if counts[best] > 1 else None
    return _typo_of(name, layout.names.values()) or by_header or _sharing_a_word(name, lacking, taken)


def _is_sentence(table: RowTable, cell: Cell) -> bool:
    return len(cell.text.split()) > 2 and is_prose(table, [cell])


@cache
def _choices(table: RowTable) -> set[str]:
    enums = filter(None, (column.leaf.enum_type for column in table.columns))
    return {*FLAGS, *(normalized(name) for enum in enums for name in short_names(enum))}


def _typo_of(text: str, names: Iterable[str]) -> str | None:
    by_key = {normalized(name): name for name in names}
    matches = get_close_matches(normalized(text[:100]), by_key, n=1, cutoff=_TYPO_SIMILARITY)
    return by_key[matches[0]] if matches else None


def _sharing_a_word(text: str, names: Iterable[str], common: Collection[str] = ()) -> str | None:
    """A name that shares a word with the text, other than a `common` one."""
    stems = _stems(text).difference(common)
    sharing = [name for name in names if stems & _stems(name)]
    return nearest(text, sharing) or next(iter(sharing), None)


def _stems(text: str) -> set[str]:
    return {word.removesuffix("s") for word in re.findall("[a-z]{4,}", text.lower())}
