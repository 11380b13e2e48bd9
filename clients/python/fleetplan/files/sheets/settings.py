"""The sheet of settings: a name and a value in each row."""

from collections.abc import Iterator

from fleetplan.files.reading import Reading, RefusedError
from fleetplan.files.sheets.extras import is_aside, is_prose, leave_out
from fleetplan.files.sheets.grid import Cell, Grid, Row
from fleetplan.files.sheets.header import check_frame, first, is_remark
from fleetplan.files.sheets.headings import UNIT, find_heading, is_note, unknown_heading
from fleetplan.files.sheets.layout import Table, folded
from fleetplan.files.sheets.values import Entry
from fleetplan.schema.words import quoted

_NAME = ("setting", "name", "field", "key", "parameter")


def read_settings(table: Table, grid: Grid, reading: Reading) -> Iterator[Entry]:
    """A header is needed only for columns beyond those two."""
    words, body = _split(grid)
    values = _find(words, ("value",))
    names, units = _find(words, _NAME) or values - 1, _find(words, UNIT)
    for row in body:
        cells = {number: cell for number, cell in row.items() if not is_note(words.get(number, ""))}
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
                reading.skip(RefusedError("NO_HEADER", stray.place, description))
        if heading := find_heading(table, name):
            value = value if value.is_blank or value.fault else value._replace(fault=name.fault)
            yield Entry(heading.column, value, heading.key, heading.unit or row.get(units))
        elif value.is_blank:  # A name alone heads a section.
            continue
        elif is_aside(table, name, [value]):
            leave_out(name, reading)
        else:
            reading.skip(unknown_heading(table, name))


def _split(grid: Grid) -> tuple[dict[int, str], list[Row]]:
    """The heading of each column, and the rows of settings."""
    for index, row in enumerate(grid.rows):
        words = {number: cell.text for number, cell in row.items()}
        if _find(words, ("value",)) and all(isinstance(cell.value, str) for cell in row.values()):
            check_frame(grid, index)
            return words, grid.rows[index + 1 :]
    start = next((index for index, row in enumerate(grid.rows) if len(row) > 1), 0)
    return {min(grid.rows[start]) + 1: "value"}, grid.rows[start:]


def _find(words: dict[int, str], wanted: tuple[str, ...]) -> int:
    return next((number for number, word in words.items() if folded(word) in wanted), 0)
