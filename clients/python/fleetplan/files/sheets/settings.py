"""The sheet of settings: a name and a value in each row."""

from collections.abc import Iterator

from fleetplan.files.reading import FileError, Reading
from fleetplan.files.sheets.header_row import CellGrid, grid_of, is_remark
from fleetplan.files.sheets.headings import UNIT, find_heading, is_note, split_unit, unknown_heading
from fleetplan.files.sheets.layout import RowTable, normalized
from fleetplan.files.sheets.remarks import is_aside, is_prose, leave_out, list_if_figures
from fleetplan.files.sheets.values import FieldCell
from fleetplan.files.tables.cells import Cell, Row, Sheet, first
from fleetplan.files.tables.header import find_table, has_figures
from fleetplan.schema.words import quoted

_NAME_HEADINGS = ("setting", "name", "field", "key", "parameter")


def settings_grid(sheet: Sheet) -> CellGrid:
    """The sheet needs a header only if it has more than names and values."""
    table = find_table(sheet, _is_header)
    if _is_header(table.header):
        return grid_of(table)
    rows = sheet.rows(sheet.lines())
    start = next((index for index, row in enumerate(rows) if len(row) > 1), 0)
    header = {min(rows[start]) + 1: first(rows[start])._replace(text="value")}
    return CellGrid([first(row) for row in rows[:start]], header, rows[start:], sheet.separator == ",")


def read_settings(table: RowTable, grid: CellGrid, reading: Reading) -> Iterator[FieldCell]:
    values = _column_headed(grid.header, ("value",))
    names = _column_headed(grid.header, _NAME_HEADINGS) or values - 1
    units = _column_headed(grid.header, UNIT)
    notes = [number for number, cell in grid.header.items() if is_note(cell.text)]
    for row in grid.body:
        cells = {number: cell for number, cell in row.items() if number not in notes}
        if not cells or is_remark(list(cells.values())):
            list_if_figures(first(row), cells.values(), reading)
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
            stated = (
                heading.unit,
                row[units].text if units in row else "",
                split_unit(grid.header[values].text)[1],
            )
            yield FieldCell(heading.column, value, heading.key, tuple(filter(None, stated)))
        elif value.is_blank:  # A name alone heads a section.
            continue
        elif is_aside(table, name, [value]):
            leave_out(name, reading)
        else:
            reading.skip(unknown_heading(table, name))


def _is_header(row: Row) -> bool:
    return bool(_column_headed(row, ("value",))) and not has_figures(row)


def _column_headed(header: Row, wanted: tuple[str, ...]) -> int:
    return next((at for at, cell in header.items() if normalized(split_unit(cell.text)[0]) in wanted), 0)
