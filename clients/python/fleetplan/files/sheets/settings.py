"""The sheet of settings: a name and a value in each row."""

from collections.abc import Iterator

from fleetplan.files.reading import FileError, Reading
from fleetplan.files.sheets.grid import Cell, CellGrid, Row, first
from fleetplan.files.sheets.header_row import check_surroundings, is_remark
from fleetplan.files.sheets.headings import UNIT, find_heading, is_note, unknown_heading
from fleetplan.files.sheets.layout import RowTable, normalized
from fleetplan.files.sheets.remarks import is_aside, is_prose, leave_out
from fleetplan.files.sheets.values import FieldCell
from fleetplan.schema.words import quoted

_NAME_HEADINGS = ("setting", "name", "field", "key", "parameter")


def read_settings(table: RowTable, grid: CellGrid, reading: Reading) -> Iterator[FieldCell]:
    """The entry in each row. The sheet needs a header only if it has more than names and values."""
    headings, body = _header_and_body(grid)
    values = _column_headed(headings, ("value",))
    names = _column_headed(headings, _NAME_HEADINGS) or values - 1
    units = _column_headed(headings, UNIT)
    for row in body:
        cells = {number: cell for number, cell in row.items() if not is_note(headings.get(number, ""))}
        if not cells or is_remark(list(cells.values())):
            continue
        place = first(cells).place
        name, value = (row.get(number) or Cell(place._replace(column=number)) for number in (names, values))
        for stray in (cell for number, cell in cells.items() if number not in (names, values, units)):
            if is_prose(table, [stray]):
                leave_out(stray, reading)
            else:
                remedy = "Head its column 'notes', or delete it."
                description = f"{quoted(stray.text)} is beside the value. {remedy}"
                reading.skip(FileError(description, stray.place, "NO_HEADER"))
        if heading := find_heading(table, name):
            value = value if value.is_blank or value.fault else value._replace(fault=name.fault)
            yield FieldCell(heading.column, value, heading.key, heading.unit or row.get(units))
        elif value.is_blank:  # A name alone heads a section.
            continue
        elif is_aside(table, name, [value]):
            leave_out(name, reading)
        else:
            reading.skip(unknown_heading(table, name))


def _header_and_body(grid: CellGrid) -> tuple[dict[int, str], list[Row]]:
    """The heading of each column, and the rows of settings."""
    for index, row in enumerate(grid.rows):
        headings = {number: cell.text for number, cell in row.items()}
        if _column_headed(headings, ("value",)) and all(isinstance(cell.value, str) for cell in row.values()):
            check_surroundings(grid, index)
            return headings, grid.rows[index + 1 :]
    start = next((index for index, row in enumerate(grid.rows) if len(row) > 1), 0)
    return {min(grid.rows[start]) + 1: "value"}, grid.rows[start:]


def _column_headed(headings: dict[int, str], wanted: tuple[str, ...]) -> int:
    return next((number for number, heading in headings.items() if normalized(heading) in wanted), 0)
