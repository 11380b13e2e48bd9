"""Turns a sheet of any shape into records: which row each is for, and the cells of its fields."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field

from fleetplan.files.reading import FILE_COLUMNS, FileError, Place, Reading
from fleetplan.files.sheets.header_row import (
    CellGrid,
    has_axis,
    has_ids,
    is_axis,
    is_remark,
    with_a_row_for_each_id,
)
from fleetplan.files.sheets.headings import (
    UNIT,
    Heading,
    find_heading,
    is_marked,
    is_note,
    is_total,
    owner_names,
    split_unit,
    unknown_heading,
)
from fleetplan.files.sheets.layout import ROW, RowTable, SheetLayout, Topic, folded, normalized
from fleetplan.files.sheets.remarks import (
    is_aside,
    is_prose,
    leave_out,
    list_if_figures,
    without_footnotes,
)
from fleetplan.files.sheets.settings import read_settings
from fleetplan.files.sheets.titles import with_title
from fleetplan.files.sheets.values import FieldCell, is_quoted, items_of
from fleetplan.files.tables.cells import Cell, Row, first
from fleetplan.files.tables.numbers import Notation, is_number
from fleetplan.files.tables.periods import is_period
from fleetplan.schema.fields import rule_of
from fleetplan.schema.words import quoted
from fleetplan.v1 import Budget

_MOST_CELLS = 1_000_000  # Of one sheet, blanks included.
_AXIS, _UNIT, _NOTE, _WINDOW, _FILE = "axis", "unit", "note", "window", "file"

# What a column holds: a field, the ids of a table, one of the five words above, or ROW.
_Role = Heading | RowTable | str


@dataclass
class Record:
    """One row of a sheet: the cells of its fields, and the cells that say which row it is for."""

    place: Place
    entries: list[FieldCell]
    ids: dict[RowTable, Cell] = field(default_factory=dict)
    label: Cell | None = None
    file: Cell | None = None


def read_records(
    layout: SheetLayout, topic: Topic, grid: CellGrid, ids: Collection[str], reading: Reading
) -> list[Record]:
    """A sheet's records, given its table's ids in lower case. Raises FileError if none can be read."""
    if topic.table.parent and not grid.is_as_kept:
        grid = grid._replace(body=without_footnotes(topic.table, [grid.header, *grid.body], reading)[1:])
    if topic.column:
        grid = with_a_row_for_each_id(grid, topic.table, topic.column, ids)
    if topic.table.parent is None:
        records = [Record(first(grid.header).place, list(read_settings(topic.table, grid, reading)))]
    else:
        records = _records(layout, topic, grid, ids, reading)
    entries = [entry._replace(is_as_kept=grid.is_as_kept) for record in records for entry in record.entries]
    titles = with_title(grid.titles, entries, is_one_quantity=bool(topic.column))
    typed = (entry for entry in entries if entry.column.is_numeric and not entry.cell.is_number)
    numbers = (item.text for entry in typed for item in items_of(entry.column, entry.cell))
    notation = Notation.of(numbers, grid.comma_separated)
    axis = " ".join(
        cell.text
        for cell in (*grid.titles, *grid.header.values())
        if topic.column and is_axis(topic.column, cell)
    )
    for record in records:
        record.entries = [
            entry._replace(
                title=titles.get(entry.column, ""), notation=notation, axis=axis, is_as_kept=grid.is_as_kept
            )
            for entry in record.entries
        ]
    return records


def _records(
    layout: SheetLayout, topic: Topic, grid: CellGrid, ids: Collection[str], reading: Reading
) -> list[Record]:
    header, body = grid.header, grid.body
    if len(header) * len(body) > _MOST_CELLS:
        raise FileError(f"The table spans over {_MOST_CELLS:,} cells.", first(header).place, "TOO_LARGE")
    if not _is_across(header):
        body = [row for row in body if not _is_transposed_note(topic.table, row, ids, reading)]
    roles = _roles(layout, topic, header, body, reading)
    records = []
    for row in body:
        with reading.skipping():
            records.append(_record(topic, header, roles, row, ids, reading))
    return list(filter(None, records))


def _is_across(header: Row) -> bool:
    """Whether the header runs across the sheet, as it does unless the sheet was transposed."""
    return first(header).place.row == next(reversed(header.values())).place.row


def _is_transposed_note(table: RowTable, row: Row, ids: Collection[str], reading: Reading) -> bool:
    """Whether a transposed column is a note. One of figures is not, even if named `clinical notes`."""
    lead, *cells = row.values()
    if folded(lead.text) in ids:
        return False
    if is_note(lead.text):
        if is_marked(lead.text) or not cells or not all(is_number(cell.text) for cell in cells):
            list_if_figures(lead, cells, reading)
            return True
        return False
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
        if role == _NOTE:
            list_if_figures(cell, below[number], reading)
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
    text, unit = (cell.text, "") if is_quoted(cell.text) else split_unit(cell.text)
    name, key = normalized(text), cell._replace(text=text)
    if not unit and (owner := owner_names(table).get(name)):
        return owner if keyed or owner is not table or table.key else None
    if keyed and is_axis(keyed, cell):
        return _AXIS
    if keyed and name in UNIT:
        return _UNIT
    if keyed and (is_long or keyed.is_series) and (name == "value" or layout.find(name) == topic):
        return Heading(keyed, unit=unit)
    if (keyed is None or is_long) and (heading := find_heading(table, cell)):
        return heading if not is_long or (heading.column.is_keyed and not heading.key) else None
    if is_note(cell.text):
        return _NOTE
    if keyed:
        is_key = keyed.is_map or is_period(text) or is_quoted(cell.text)
        return Heading(keyed, key, unit) if is_key and not is_long and not is_total(cell.text) else None
    if is_period(text) and (series := layout.main_series(table)):
        return Heading(series, key, unit)
    if name in ("period", "year", "fiscalyear", "quarter") and table.descriptor is Budget.DESCRIPTOR:
        return _WINDOW
    if table.descriptor in FILE_COLUMNS and name == normalized(FILE_COLUMNS[table.descriptor]):
        return _FILE
    return ROW if name == ROW else None


def _record(
    topic: Topic, header: Row, roles: dict[int, _Role], row: Row, known: Collection[str], reading: Reading
) -> Record | None:
    lead, is_across = first(row), _is_across(header)
    cells = [cell for number, cell in row.items() if roles.get(number) != _NOTE]
    opening = [lead] if next(iter(row)) == next(iter(header)) else []  # Even if it is in a column of notes.
    if not cells or (is_across and (is_remark(cells) or is_remark([*opening, *cells]))):
        list_if_figures(lead, cells, reading)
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
        at = header.get(number, lead).place
        blank = Cell(lead.place._replace(column=at.column) if is_across else lead.place._replace(row=at.row))
        return row.get(number, blank)

    others = {role: cell_at(number) for number, role in roles.items() if not isinstance(role, Heading)}
    units = [others[_UNIT].text] if _UNIT in others else []
    if topic.column and (named := others.get(topic.table)) and folded(named.text) not in known:
        name, unit = split_unit(named.text)
        others[topic.table], units = named._replace(text=name), [unit, *units]
    entries = [
        FieldCell(
            role.column,
            cell_at(number),
            role.key or others.get(_AXIS),
            tuple(filter(None, [role.unit, *units])),
        )
        for number, role in roles.items()
        if isinstance(role, Heading)
    ]
    if _WINDOW in others:
        entries += [
            FieldCell(end, others[_WINDOW]) for end in topic.table.columns if end.refers_to == "period"
        ]
    ids = {role: cell for role, cell in others.items() if isinstance(role, RowTable)}
    return Record(cells[0].place, entries, ids, others.get(ROW), others.get(_FILE))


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
