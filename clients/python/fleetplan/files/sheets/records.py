"""Turns a sheet of any shape into records: which row each is for, and the cells of its fields."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field

from fleetplan.files.reading import CONFIG_FILE, FileError, Place, Reading
from fleetplan.files.sheets.grid import Cell, CellGrid, Row, first
from fleetplan.files.sheets.header_row import from_header, has_axis, has_ids, is_remark
from fleetplan.files.sheets.headings import (
    UNIT,
    Heading,
    axis_words,
    find_heading,
    is_marked,
    is_note,
    is_total,
    owner_names,
    unknown_heading,
)
from fleetplan.files.sheets.layout import ROW, RowTable, SheetLayout, Topic, normalized
from fleetplan.files.sheets.periods import is_period
from fleetplan.files.sheets.remarks import is_aside, is_prose, leave_out
from fleetplan.files.sheets.settings import read_settings
from fleetplan.files.sheets.values import FieldCell, is_quoted
from fleetplan.files.tables.numbers import is_number
from fleetplan.schema.fields import rule_of
from fleetplan.schema.words import quoted
from fleetplan.v1 import Model

_MOST_CELLS = 1_000_000  # Of one sheet, blanks included.
_AXIS, _UNIT, _NOTE = "axis", "unit", "note"

# What a column holds: a field, the ids of a table, one of the three words above, ROW or CONFIG_FILE.
_Role = Heading | RowTable | str


@dataclass
class Record:
    """One row of a sheet: the cells of its fields, and the cells that say which row it is for."""

    place: Place
    entries: list[FieldCell]
    ids: dict[RowTable, Cell] = field(default_factory=dict)
    label: Cell | None = None
    config: Cell | None = None


def read_records(
    layout: SheetLayout, topic: Topic, grid: CellGrid, ids: Collection[str], reading: Reading
) -> list[Record]:
    """A sheet's records, given its table's ids in lower case. Raises FileError if none can be read."""
    if topic.table.parent is None:
        return [Record(first(grid.rows[0]).place, list(read_settings(topic.table, grid, reading)))]
    header, *body = from_header(topic, grid, ids, reading)
    if len(header) * len(body) > _MOST_CELLS:
        raise FileError(f"The table spans over {_MOST_CELLS:,} cells.", first(header).place, "TOO_LARGE")
    if not _is_across(header):
        body = [row for row in body if not _is_transposed_note(topic.table, row, ids, reading)]
    roles = _roles(layout, topic, header, body, reading)
    records = []
    for row in body:
        with reading.skipping():
            records.append(_record(topic, header, roles, row))
    return list(filter(None, records))


def _is_across(header: Row) -> bool:
    """Whether the header runs across the sheet, as it does unless the sheet was transposed."""
    return first(header).place.row == next(reversed(header.values())).place.row


def _is_transposed_note(table: RowTable, row: Row, ids: Collection[str], reading: Reading) -> bool:
    """Whether a transposed column is a note. One of figures is not, even if named `clinical notes`."""
    lead, *cells = row.values()
    if lead.text.lower() in ids:
        return False
    if is_note(lead.text):
        return is_marked(lead.text) or not cells or not all(is_number(cell.text) for cell in cells)
    if cells and is_aside(table, lead, cells):
        leave_out(lead, reading)
        return True
    return False


def _roles(
    layout: SheetLayout, topic: Topic, header: Row, body: list[Row], reading: Reading
) -> dict[int, _Role]:
    table, keyed = topic
    is_long = keyed is not None and has_axis(keyed, header)
    roles: dict[int, _Role] = {}
    below: defaultdict[int, list[Cell]] = defaultdict(list)
    for row in body:
        for number, cell in row.items():
            below[number].append(cell)
    needs_ids = table.key is not None and rule_of(table.key.field).required
    lacks_ids = needs_ids and not has_ids(table, header)  # Any column of words may then be the ids.
    for number, cells in below.items():
        if number not in header and not lacks_ids and is_prose(table, cells):
            leave_out(cells[0], reading)
            roles[number] = _NOTE
    for number, cell in header.items():
        role = _role(layout, topic, cell, is_long)
        if role is None and not lacks_ids and is_aside(table, cell, below[number]):
            leave_out(cell, reading)
            role = _NOTE
        roles[number] = _NOTE
        if role != _NOTE and cell.fault:
            raise FileError(cell.fault, cell.place, "AMBIGUOUS")
        if role is None:
            reading.skip(_unknown(topic, cell, is_long))
        elif role != _NOTE and not (isinstance(role, Heading) and role.key) and _has(roles, role):
            raise FileError(f"{quoted(cell.text)} repeats a column. Keep one.", cell.place, "DUPLICATE_KEY")
        else:
            roles[number] = role
    for owner in [*table.owners, table] if keyed else table.owners:
        if not _has(roles, owner):
            description = f"The column {quoted(table.heading_of(owner))} is missing. Add it."
            raise FileError(description, first(header).place, "NO_HEADER")
    return roles


def _has(roles: dict[int, _Role], role: _Role) -> bool:
    if isinstance(role, Heading):
        return any(isinstance(other, Heading) and other[:2] == role[:2] for other in roles.values())
    return role in roles.values()


def _role(layout: SheetLayout, topic: Topic, cell: Cell, is_long: bool) -> _Role | None:
    """What a heading says that its column holds. A long sheet has a row for each period or key."""
    table, keyed = topic
    name = normalized(cell.text)
    if owner := owner_names(table).get(name):
        return owner if keyed or owner is not table or table.key else None
    if keyed and name in axis_words(keyed):
        return _AXIS
    if keyed and name in UNIT:
        return _UNIT
    if keyed and (is_long or keyed.is_series) and (name == "value" or layout.find(name) == topic):
        return Heading(keyed)
    if (keyed is None or is_long) and (heading := find_heading(table, cell)):
        return heading if not is_long or (heading.column.is_keyed and not heading.key) else None
    if is_note(cell.text):
        return _NOTE
    if keyed:
        is_key = keyed.is_map or is_period(cell.text) or is_quoted(cell.text)
        return Heading(keyed, cell) if is_key and not is_long and not is_total(cell.text) else None
    if is_period(cell.text) and (series := layout.main_series(table)):
        return Heading(series, cell)
    if name == normalized(CONFIG_FILE) and table.descriptor is Model.DESCRIPTOR:
        return CONFIG_FILE
    return ROW if name == ROW else None


def _record(topic: Topic, header: Row, roles: dict[int, _Role], row: Row) -> Record | None:
    lead, is_across = first(row), _is_across(header)
    cells = [cell for number, cell in row.items() if roles.get(number) != _NOTE]
    opening = [lead] if next(iter(row)) == next(iter(header)) else []  # Even if it is in a column of notes.
    if not cells or (is_across and (is_remark(cells) or is_remark([*opening, *cells]))):
        return None
    if stray := next((cell for number, cell in row.items() if number not in roles), None):
        description = f"{quoted(stray.text)} has no heading. Give it one, such as 'notes', or delete it."
        raise FileError(description, stray.place, "NO_HEADER")
    # A row that has an id of its own is no total, whatever its notes say.
    has_id = any(roles[number] is topic.table for number in row)
    for cell in cells[:1] if has_id else row.values():
        if is_total(cell.text) and (cell is cells[0] or len(cell.text.split()) < 3):
            raise _total(cell)

    def cell_at(number: int) -> Cell:
        if number in row:
            return row[number]
        return Cell(lead.place._replace(column=number) if is_across else lead.place._replace(row=number))

    others = {role: cell_at(number) for number, role in roles.items() if not isinstance(role, Heading)}
    unit = others[_UNIT] if _UNIT in others and not others[_UNIT].is_blank else None
    entries = [
        FieldCell(role.column, cell_at(number), role.key or others.get(_AXIS), role.unit or unit)
        for number, role in roles.items()
        if isinstance(role, Heading)
    ]
    ids = {role: cell for role, cell in others.items() if isinstance(role, RowTable)}
    return Record(cells[0].place, entries, ids, others.get(ROW), others.get(CONFIG_FILE))


def _unknown(topic: Topic, cell: Cell, is_long: bool) -> FileError:
    if is_total(cell.text):
        return _total(cell)
    if topic.column is None or is_long:
        return unknown_heading(topic.table, cell)
    remedy = "Write one such as 2027-Q1, Jan 2027 or 2027. To leave it out, start it with #."
    return FileError(f"{quoted(cell.text)} is not a period. {remedy}", cell.place, "BAD_VALUE")


def _total(cell: Cell) -> FileError:
    remedy = "Delete it, or put it in double quotes if it is a name."
    return FileError(f"{quoted(cell.text)} looks like a total. {remedy}", cell.place, "AMBIGUOUS")
