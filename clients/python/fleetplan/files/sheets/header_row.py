"""Finds a sheet's header below any title, and transposes a sheet whose periods run down the rows."""

import re
from collections import defaultdict
from collections.abc import Collection
from itertools import pairwise

from fleetplan.files.reading import FileError, Reading
from fleetplan.files.sheets.grid import Cell, CellGrid, Row, first
from fleetplan.files.sheets.headings import (
    DEEPEST_HEADER,
    UNIT,
    axis_words,
    is_marked,
    known_headings,
    owner_names,
)
from fleetplan.files.sheets.layout import FieldPath, RowTable, Topic, normalized
from fleetplan.files.sheets.remarks import without_footnotes
from fleetplan.files.sheets.units import scales_in
from fleetplan.files.tables.numbers import is_number
from fleetplan.schema.words import quoted

_FOOTNOTE = re.compile(r"(notes?|sources?):", re.IGNORECASE)
_SPLIT_NUMBER = re.compile(r"(^|,)\D?\d{1,3},\d")


def is_remark(cells: list[Cell]) -> bool:
    """Whether a row is for people alone. One that starts with `#1` is not, since that may well be an id."""
    text = cells[0].text
    return (is_marked(text) and not text[1:2].isdigit()) or (len(cells) == 1 and bool(_FOOTNOTE.match(text)))


def from_header(topic: Topic, grid: CellGrid, ids: Collection[str], reading: Reading) -> list[Row]:
    """The header and the rows below it, laid out with a row for each id. `ids` are in lower case."""
    table, keyed = topic
    top = grid.rows[:DEEPEST_HEADER]
    if keyed is None:
        scores = [(known_headings(table, row), len(row) > 1, has_ids(table, row)) for row in top]
        index, is_transposed = scores.index(max(scores)), False
    else:
        index, is_transposed = _find_keyed_header(table, keyed, top, ids)
    check_surroundings(grid, index)
    header, *body = grid.rows[index:]
    body = [row for row in body if len(row) > 1 or not is_remark([first(row)])]
    header, *body = without_footnotes(table, [header, *body], reading)
    if keyed is None or has_ids(table, header):
        return [header, *body]
    axes = (number for number, cell in header.items() if normalized(cell.text) in axis_words(keyed))
    left = next(axes, None) or min(min(row) for row in [header, *body[:1]])
    corner = Cell(first(header).place._replace(column=left), table.heading_of(table))
    _check_title(header.get(left, corner))
    header = {left: corner} | {number: cell for number, cell in header.items() if number != left}
    return _transposed([header, *body]) if is_transposed else [header, *body]


def check_surroundings(grid: CellGrid, index: int) -> None:
    """Refuses what changes a table's meaning from above its header at `index`, below it or beside it."""
    header = grid.rows[index]
    in_headings = {size for cell in header.values() for size in scales_in(cell.text.replace("_", " "))}
    has_units = any(normalized(cell.text) in UNIT for cell in header.values())
    titles = [row for row in grid.rows[:index] if len(row) < 3]
    footnotes = [row for row in grid.rows[index + 1 :] if len(row) == 1 and first(row).text.count(" ") > 1]
    for row in titles + footnotes:
        if not has_units and not is_marked(first(row).text):
            for cell in row.values():
                _check_title(cell, in_headings)
    for row in grid.rows[:index]:
        place, texts = first(row).place, [cell.text for cell in row.values()]
        is_full = min(header) in row and len(row.keys() & header.keys()) > max(len(header) / 2, 2)
        if is_full and any(map(is_number, texts)) and not is_marked(texts[0]):
            description = "This row looks like data, but is above the header. Move it, or start it with #."
            raise FileError(description, place, "AMBIGUOUS")
    if not grid.comma_separated:
        return
    for row in grid.rows[index + 1 :]:
        is_longer = grid.widths[first(row).place.row] > grid.widths[first(header).place.row]
        if is_longer and _SPLIT_NUMBER.search(",".join(cell.text for cell in row.values())):
            remedy = "If a comma splits a number, write it without one."
            raise FileError(f"The row is longer than the header. {remedy}", first(row).place, "AMBIGUOUS")


def _check_title(cell: Cell, in_headings: Collection[str] = ()) -> None:
    """Refuses a title that gives a scale, such as `$M`, unless the headings give the same one."""
    if scale := next(
        (scale for size, scale in scales_in(cell.text).items() if size not in in_headings), None
    ):
        remedy = "Put the unit in the cells, their headings or a `unit` column, and start this with #."
        description = f"This gives the unit {quoted(scale)}, but notes and titles are not read."
        raise FileError(f"{description} {remedy}", cell.place, "AMBIGUOUS")


def _find_keyed_header(
    table: RowTable, column: FieldPath, top: list[Row], ids: Collection[str]
) -> tuple[int, bool]:
    """The index of the header of a series' or a map's sheet, and whether the table's ids run across it."""
    for index, row in enumerate(top):
        if len(row) > 1 and has_ids(table, row):
            return index, False
    for index, (row, below) in enumerate(pairwise(top)):  # The corner is blank, or any word.
        beside = [cell.text.lower() for number, cell in row.items() if number > min(below)]
        if beside and first(below).text.lower() in ids:
            return index, False
        if any(text in ids for text in beside):
            return index, True
    for index, row in enumerate(top):
        if len(row) > 1 and has_axis(column, row):
            return index, True
    remedy = (
        f"Head the first column {quoted(table.heading_of(table))}, or "
        f"{quoted(axis_words(column)[0])} if the {table.name} run across."
    )
    sheet = first(top[0]).place._replace(row=0, column=0)
    raise FileError(f"No header was found. {remedy}", sheet, "NO_HEADER")


def has_ids(table: RowTable, row: Row) -> bool:
    return any(normalized(cell.text) in owner_names(table) for cell in row.values())


def has_axis(column: FieldPath, row: Row) -> bool:
    return any(normalized(cell.text) in axis_words(column) for cell in row.values())


def _transposed(rows: list[Row]) -> list[Row]:
    """The rows with their columns for rows, so that the first column becomes the header."""
    columns: dict[int, Row] = defaultdict(dict)
    for row in rows:
        for column, cell in row.items():
            columns[column][cell.place.row] = cell
    return list(columns.values())
