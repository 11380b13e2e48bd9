"""Turns a sheet of any shape into records: which row each is for, and the cells of its fields."""

from collections.abc import Collection
from dataclasses import dataclass, field

from fleetplan.files.reading import CONFIG_FILE, Place, Reading, RefusedError
from fleetplan.files.sheets.grid import Cell, Grid, Row
from fleetplan.files.sheets.header import first, from_header, has_axis, is_remark
from fleetplan.files.sheets.headings import (
    UNIT,
    Heading,
    axis_words,
    find_heading,
    is_note,
    is_total,
    owner_names,
    unknown_heading,
)
from fleetplan.files.sheets.labels import is_period
from fleetplan.files.sheets.layout import ROW, Layout, Table, Topic, folded
from fleetplan.files.sheets.settings import read_settings
from fleetplan.files.sheets.values import Entry
from fleetplan.v1 import Model
from fleetplan.v1.words import quoted

_MOST_CELLS = 1_000_000  # Of one sheet, blanks included.
_AXIS, _UNIT, _NOTE = "axis", "unit", "note"

Role = Heading | Table | str  # A field, the ids of a table, one of the words above, ROW or CONFIG_FILE.


@dataclass
class Record:
    place: Place
    entries: list[Entry]
    ids: dict[Table, Cell] = field(default_factory=dict)
    label: Cell | None = None
    config: Cell | None = None


def read_records(
    layout: Layout, topic: Topic, grid: Grid, ids: Collection[str], reading: Reading
) -> list[Record]:
    """Raises RefusedError if the sheet cannot be read at all. `ids` are the table's, in lower case."""
    if topic.table.parent is None:
        return [Record(first(grid.rows[0]).place, list(read_settings(topic.table, grid, reading)))]
    header, *body = from_header(topic, grid, ids)
    if len(header) * len(body) > _MOST_CELLS:
        raise RefusedError("TOO_LARGE", first(header).place, f"The table spans over {_MOST_CELLS:,} cells.")
    roles = _roles(layout, topic, header, reading)
    records = []
    for row in body:
        with reading.skipping():
            records.append(_record(topic, header, roles, row))
    return list(filter(None, records))


def _roles(layout: Layout, topic: Topic, header: Row, reading: Reading) -> dict[int, Role]:
    table, spread = topic
    is_long = spread is not None and has_axis(spread, header)
    roles: dict[int, Role] = {}
    for number, cell in header.items():
        role = _role(layout, topic, cell, is_long)
        roles[number] = _NOTE
        if role != _NOTE and cell.fault:
            raise RefusedError("AMBIGUOUS", cell.place, cell.fault)
        if role is None:
            reading.skip(_total(cell) if is_total(cell.text) else unknown_heading(table, cell))
        elif role != _NOTE and not (isinstance(role, Heading) and role.key) and _has(roles, role):
            raise RefusedError(
                "DUPLICATE_KEY", cell.place, f"{quoted(cell.text)} repeats a column. Keep one."
            )
        else:
            roles[number] = role
    for owner in [*table.owners, table] if spread else table.owners:
        if not _has(roles, owner):
            description = f"The column {quoted(table.heading_of(owner))} is missing. Add it."
            raise RefusedError("NO_HEADER", first(header).place, description)
    return roles


def _has(roles: dict[int, Role], role: Role) -> bool:
    if isinstance(role, Heading):
        return any(isinstance(other, Heading) and other[:2] == role[:2] for other in roles.values())
    return role in roles.values()


def _role(layout: Layout, topic: Topic, cell: Cell, is_long: bool) -> Role | None:
    (table, spread), name = topic, folded(cell.text)
    if owner := owner_names(table).get(name):
        return owner if spread or owner is not table or table.key else None
    if spread and name in axis_words(spread):
        return _AXIS
    if spread and name in UNIT:
        return _UNIT
    if spread and (is_long or spread.is_series) and (name == "value" or layout.find(name) == topic):
        return Heading(spread)
    if (spread is None or is_long) and (heading := find_heading(table, cell)):
        return heading if not is_long or (heading.column.spreads and not heading.key) else None
    if is_note(cell.text):
        return _NOTE
    if spread:
        return None if is_long or is_total(cell.text) else Heading(spread, cell)
    if is_period(cell.text) and (series := layout.main_series(table)):
        return Heading(series, cell)
    if name == folded(CONFIG_FILE) and table.descriptor is Model.DESCRIPTOR:
        return CONFIG_FILE
    return ROW if name == ROW else None


def _record(topic: Topic, header: Row, roles: dict[int, Role], row: Row) -> Record | None:
    lead = first(row)
    cells = [cell for number, cell in row.items() if roles.get(number) != _NOTE]
    is_across = first(header).place.row == next(reversed(header.values())).place.row
    if not cells or (is_remark(cells) if is_across else is_note(lead.text)):
        return None
    if stray := next((cell for number, cell in row.items() if number not in roles), None):
        description = f"{quoted(stray.text)} has no heading. Give it one, such as 'notes', or delete it."
        raise RefusedError("NO_HEADER", stray.place, description)
    if is_total(cells[0].text):
        raise _total(cells[0])

    def at(number: int) -> Cell:
        if number in row:
            return row[number]
        return Cell(lead.place._replace(column=number) if is_across else lead.place._replace(row=number))

    extras = {role: at(number) for number, role in roles.items() if not isinstance(role, Heading)}
    unit = extras[_UNIT] if _UNIT in extras and not extras[_UNIT].is_blank else None
    entries = [
        Entry(role.column, at(number), role.key or extras.get(_AXIS), role.unit or unit)
        for number, role in roles.items()
        if isinstance(role, Heading)
    ]
    ids = {role: cell for role, cell in extras.items() if isinstance(role, Table)}
    return Record(cells[0].place, entries, ids, extras.get(ROW), extras.get(CONFIG_FILE))


def _total(cell: Cell) -> RefusedError:
    remedy = "Delete it, or put it in double quotes if it is a name."
    return RefusedError("AMBIGUOUS", cell.place, f"{quoted(cell.text)} looks like a total. {remedy}")
