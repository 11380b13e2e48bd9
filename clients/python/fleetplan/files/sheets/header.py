"""Finds a sheet's header below any title, and turns a sheet whose periods run down the rows."""

import re
from collections import defaultdict
from collections.abc import Collection
from itertools import pairwise

from fleetplan.files.reading import Place, RefusedError
from fleetplan.files.sheets.grid import Cell, Row
from fleetplan.files.sheets.headings import axis_words, find_heading, owner_names
from fleetplan.files.sheets.layout import ROW, Column, Table, Topic, folded
from fleetplan.files.sheets.numbers import is_number
from fleetplan.v1.words import quoted

_DEEPEST_HEADER = 30
_SCALE = re.compile(
    r"(\bin |\()([$€£]|[A-Z]{3} )?(thousands|millions|billions|'?000s?|MW|MWh|(?<=[$€£])[kKmM])\b",
    re.IGNORECASE,
)


def first(row: Row) -> Cell:
    return next(iter(row.values()))


def from_header(topic: Topic, rows: list[Row], ids: Collection[str]) -> list[Row]:
    """The header and the rows below it, with a row for each of the table's. `ids` are in lower case."""
    table, top = topic.table, rows[:_DEEPEST_HEADER]
    if topic.column is None:
        scores = [(_known(table, row), len(row) > 1) for row in top]
        index, is_turned = scores.index(max(scores)), False
    else:
        index, is_turned = _find_matrix(table, topic.column, top, ids)
    body = rows[index:]
    check_title(rows[:index], body[0])
    if topic.column is None or any(owner_names(table).get(folded(cell.text)) for cell in body[0].values()):
        return body
    left = min(min(row) for row in body[:2])
    corner = Cell(first(body[0]).place._replace(column=left), table.heading_of(table))
    body[0] = {left: corner} | {column: cell for column, cell in body[0].items() if column != left}
    return _turned(body) if is_turned else body


def check_title(title: list[Row], header: Row) -> None:
    """Nothing that would change the plan may be passed over as a title."""
    has_units = any(re.search(r"[(\[]|^units?$", cell.text, re.IGNORECASE) for cell in header.values())
    for row in title:
        cell = first(row)
        if (
            not has_units
            and len(row) < 3
            and (scale := _SCALE.search(" ".join(c.text for c in row.values())))
        ):
            remedy = "Put the unit in the cells or their headings, and take it out of the title."
            description = f"The title gives the unit {quoted(scale[0].strip('('))}, and titles are not read."
            raise RefusedError("AMBIGUOUS", cell.place, f"{description} {remedy}")
        is_full = min(header) in row and len(row.keys() & header.keys()) > max(len(header) / 2, 2)
        if is_full and any(is_number(each.text) for each in row.values()) and cell.text[:1] != "#":
            description = "This row looks like data, but is above the header. Move it, or start it with #."
            raise RefusedError("AMBIGUOUS", cell.place, description)


def _known(table: Table, row: Row) -> int:
    names = {ROW, *owner_names(table)} - {folded(table.name)}
    return sum(folded(cell.text) in names or bool(find_heading(table, cell)) for cell in row.values())


def _find_matrix(table: Table, column: Column, top: list[Row], ids: Collection[str]) -> tuple[int, bool]:
    """Its header's index, and whether the table's ids run across it."""
    for index, row in enumerate(top):
        if len(row) > 1 and any(folded(cell.text) in owner_names(table) for cell in row.values()):
            return index, False
    for index, (row, below) in enumerate(pairwise(top)):  # The corner is blank, or any word.
        beside = [cell.text.lower() for number, cell in row.items() if number > min(below)]
        if beside and first(below).text.lower() in ids:
            return index, False
        if any(text in ids for text in beside):
            return index, True
    for index, row in enumerate(top):
        if len(row) > 1 and folded(first(row).text) in axis_words(column):
            return index, True
    place = first(top[0]).place
    raise RefusedError(
        "NO_HEADER",
        Place(place.file, place.sheet),
        f"No header was found. Head the first column {quoted(table.heading_of(table))}, or "
        f"{quoted(axis_words(column)[0])} if the {table.name} run across.",
    )


def _turned(rows: list[Row]) -> list[Row]:
    columns: dict[int, Row] = defaultdict(dict)
    for row in rows:
        for column, cell in row.items():
            columns[column][cell.place.row] = cell
    return [columns[column] for column in sorted(columns)]
