"""Finds the header of a problem's sheet, and transposes a sheet whose periods run down the rows."""

import re
from collections import defaultdict
from collections.abc import Collection
from itertools import islice, pairwise
from typing import NamedTuple

from fleetplan.files.reading import FileError
from fleetplan.files.sheets.headings import axis_words, is_marked, known_headings, owner_names, split_unit
from fleetplan.files.sheets.layout import FieldPath, RowTable, Topic, folded, normalized
from fleetplan.files.tables.cells import Cell, Row, Sheet, first
from fleetplan.files.tables.header import DEEPEST_HEADER, HeadedTable, find_table, has_figures
from fleetplan.files.tables.periods import is_period
from fleetplan.schema.words import quoted

_FOOTNOTE = re.compile(r"(notes?|sources?):", re.IGNORECASE)


class CellGrid(NamedTuple):
    """A table held whole. `titles` are the cells around it that may give its unit."""

    titles: list[Cell]
    header: Row
    body: list[Row]
    comma_separated: bool = False
    is_as_kept: bool = False  # Whether a mapping made it from a team's own sheet.


def is_remark(cells: list[Cell]) -> bool:
    """Whether a row is for people alone. One that starts with `#1` is not, since that may well be an id."""
    text = cells[0].text
    return (is_marked(text) and not text[1:2].isdigit()) or (len(cells) == 1 and bool(_FOOTNOTE.match(text)))


def grid_of(table: HeadedTable) -> CellGrid:
    header, body = table.header, table.rows()
    footnotes = [row for row in body if len(row) == 1 and first(row).text.count(" ") > 1]
    around = [row for row in table.titles + footnotes if len(row) < 3 and not is_marked(first(row).text)]
    body = [row for row in body if len(row) > 1 or not is_remark([first(row)])]
    return CellGrid(
        [cell for row in around for cell in row.values()], header, body, table.sheet.separator == ","
    )


def find_grid(sheet: Sheet, topic: Topic, ids: Collection[str]) -> CellGrid:
    """The table in a sheet that is named for it. `ids` are those of the table's rows, in lower case."""
    table, keyed = topic
    if keyed is None:
        found = find_table(
            sheet, lambda row: 4 * known_headings(table, row) + 2 * (len(row) > 1) + has_ids(table, row)
        )
    else:
        top = sheet.rows(islice(sheet.lines(), DEEPEST_HEADER))
        header = _keyed_header(table, keyed, top, ids) if top else None
        found = find_table(sheet, lambda row: row == header)
    for row in found.titles:
        is_full = min(found.header) in row and len(row.keys() & found.header.keys()) > max(
            len(found.header) / 2, 2
        )
        if is_full and has_figures(row) and not is_marked(first(row).text):
            description = "This row looks like data, but is above the header. Move it, or start it with #."
            raise FileError(description, first(row).place, "AMBIGUOUS")
    return grid_of(found)


def with_a_row_for_each_id(
    grid: CellGrid, table: RowTable, keyed: FieldPath, ids: Collection[str]
) -> CellGrid:
    """A series' or a map's sheet with a column of ids, though its ids run across, or have no heading."""
    header, body = grid.header, grid.body
    if has_ids(table, header):
        return grid
    axis = next((number for number, cell in header.items() if is_axis(keyed, cell)), None)
    left = axis or min(min(row) for row in [header, *body[:1]])
    beside = {number: cell for number, cell in header.items() if number != left}
    ids_run_down = bool(body) and _is_id(first(body[0]), ids)
    corner = header.get(left, Cell(first(header).place._replace(column=left)))
    header = {left: corner._replace(text=table.heading_of(table))} | beside
    if not ids_run_down and not (keyed.is_series and all(is_period(cell.text) for cell in beside.values())):
        header, *body = transposed([header, *body])
    return grid._replace(titles=[*grid.titles, corner], header=header, body=body)


def _keyed_header(table: RowTable, column: FieldPath, top: list[Row], ids: Collection[str]) -> Row:
    for row in top:
        if len(row) > 1 and has_ids(table, row):
            return row
    for row, below in pairwise(top):  # The corner is blank, or any word.
        beside = [cell for number, cell in row.items() if number > min(below)]
        if beside and any(_is_id(cell, ids) for cell in (first(below), *beside)):
            return row
    for row in top:
        if len(row) > 1 and has_axis(column, row):
            return row
    remedy = (
        f"Head the first column {quoted(table.heading_of(table))}, or "
        f"{quoted(axis_words(column)[0])} if the {table.name} run across."
    )
    raise FileError(f"No header was found. {remedy}", first(top[0]).place.whole_sheet, "NO_HEADER")


def _is_id(cell: Cell, ids: Collection[str]) -> bool:
    return folded(cell.text) in ids or folded(split_unit(cell.text)[0]) in ids


def is_axis(column: FieldPath, cell: Cell) -> bool:
    return re.sub("(end|start|beginn|commenc)(ing)?$", "", normalized(cell.text)) in axis_words(column)


def has_ids(table: RowTable, row: Row) -> bool:
    return any(normalized(cell.text) in owner_names(table) for cell in row.values())


def has_axis(column: FieldPath, row: Row) -> bool:
    return any(is_axis(column, cell) for cell in row.values())


def transposed(rows: list[Row]) -> list[Row]:
    """The rows with their columns for rows, so that the first column becomes the header."""
    columns: dict[int, Row] = defaultdict(dict)
    for row in rows:
        for column, cell in row.items():
            columns[column][cell.place.row] = cell
    return list(columns.values())
