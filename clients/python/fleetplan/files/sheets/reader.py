"""Reads sheets into a message: which sheet holds what, and which row each record is for."""

from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from itertools import islice
from typing import Any, NamedTuple

from google.protobuf.message import Message

from fleetplan.files.reading import FileError, Reading
from fleetplan.files.sheets.assigning import FieldAssigner
from fleetplan.files.sheets.header_row import CellGrid, find_grid
from fleetplan.files.sheets.headings import is_note
from fleetplan.files.sheets.layout import CURRENCY, RowTable, Topic, folded, layout_of
from fleetplan.files.sheets.opening import check_shown
from fleetplan.files.sheets.records import Record, read_records
from fleetplan.files.sheets.remarks import list_if_figures, table_meant
from fleetplan.files.sheets.settings import settings_grid
from fleetplan.files.sheets.values import FieldCell, text_of
from fleetplan.files.tables.cells import Cell, Sheet, first
from fleetplan.files.tables.header import DEEPEST_HEADER
from fleetplan.schema.fields import rule_of
from fleetplan.schema.words import quoted, suggest

_SUGGESTED_ERRORS = 20  # Looking for a near miss among thousands of ids is slow.


class _KnownRow(NamedTuple):
    """A row of the message, with its path, the name that sheets know it by, and the row that holds it."""

    message: Any
    path: str
    name: str = ""
    parent: "_KnownRow | None" = None

    @property
    def currency_row(self) -> Any:
        """The nearest message, from this row outwards, that has a field for a currency."""
        return (
            self.parent.currency_row if self.parent and not hasattr(self.message, CURRENCY) else self.message
        )


_ByName = dict[str, list[_KnownRow]]


class SheetReader:
    """Reads sheets into a message. It adds to what is there, so YAML and sheets can make one problem."""

    def __init__(self, root: Message, reading: Reading, assigner: FieldAssigner) -> None:
        self.layout = layout_of(root.DESCRIPTOR)
        self._root, self._reading = _KnownRow(root, reading.root), reading
        self._assigner = assigner
        self._sheets: dict[Topic, Sheet] = {}
        self.mapped: dict[Topic, list[CellGrid]] = defaultdict(list)  # Tables that a mapping has laid out.
        # The rows so far: by table and the path of their parent row, and then by name in lower case.
        self._rows: dict[tuple[RowTable, str], _ByName] = defaultdict(lambda: defaultdict(list))

    def add(self, topic: Topic, sheet: Sheet) -> None:
        if (earlier := self._sheets.setdefault(topic, sheet)) is not sheet:
            description = f"{self.layout.names[topic]} was already given in {earlier.place}. Keep one."
            self._reading.skip(FileError(description, sheet.place, "DUPLICATE_KEY"))

    def add_by_name(self, sheets: Iterable[Sheet]) -> None:
        others = []
        for sheet in sheets:
            if topic := self.layout.find(sheet.name):
                self.add(topic, sheet)
            else:
                others.append(sheet)
        for sheet in others:
            with suppress(FileError):
                list_if_figures(Cell(sheet.place), sheet.cells(), self._reading)
            with self._reading.skipping():
                if not is_note(sheet.name):
                    self._report_unknown(sheet)

    def _report_unknown(self, sheet: Sheet) -> None:
        if not (top := sheet.rows(islice(sheet.lines(), DEEPEST_HEADER))):
            return
        unknown = f"{quoted(sheet.name)} is not a known table"
        if meant := table_meant(self.layout, sheet.name, top, self._sheets):
            remedy = f"Did you mean {quoted(meant)}? To leave it out, start its name with #."
            raise FileError(f"{unknown}. {remedy}", sheet.place, "UNKNOWN_TABLE")
        remedy = "To say that this is meant, start its name with #."
        self._reading.warn_left_out(sheet.place, f"{unknown}, and is left out. {remedy}")

    def read(self) -> None:
        if self._sheets or self.mapped:
            self._index_rows(self.layout.settings, self._root)
        broken: set[RowTable] = set()  # These tables lack rows, so the sheets that refer to them are skipped.
        for topic in self.layout.topics:
            if broken.isdisjoint([*topic.table.owners, topic.table]):
                before = len(self._reading.errors)
                for source in filter(None, [self._sheets.get(topic), *self.mapped.get(topic, ())]):
                    with self._reading.skipping():
                        self._read_table(topic, source)
                if topic.column is None and len(self._reading.errors) > before:
                    broken.add(topic.table)

    def _index_rows(self, table: RowTable, row: _KnownRow) -> None:
        """Makes the rows that are already in the message known by their ids."""
        for child in table.children:
            for index, message in enumerate(child.source.value(row.message)):
                name = child.key.value(message) if child.key else str(index + 1)
                nested = _KnownRow(message, f"{row.path}.{child.source.name}[{index}]", name, row)
                self._rows[child, row.path][folded(name)].append(nested)
                self._index_rows(child, nested)

    def _read_table(self, topic: Topic, source: Sheet | CellGrid) -> None:
        table = topic.table
        ids = {name for (owner, _), names in self._rows.items() if owner is table for name in names}
        if isinstance(source, Sheet):
            check_shown(source)
            grid = find_grid(source, topic, ids) if table.parent else settings_grid(source)
        else:
            grid = source
        records = read_records(self.layout, topic, grid, ids, self._reading)
        if not table.owners:
            path = self._root.path + (f".{table.name}" if table.parent else "")
            self._reading.blanks.setdefault(path, first(grid.header).place.whole_sheet)
        # With no list of its own, a table has the rows that its first series or map names.
        may_add = not topic.column or (not ids and Topic(table) not in self._sheets)
        for record in records:
            with self._reading.skipping():
                row = self._row_of(
                    topic, record, may_add=may_add, merges=bool(topic.column) or grid.is_as_kept
                )
                for entry in record.entries:
                    self._assigner.add(row.message, row.path, row.currency_row, entry)

    def _row_of(self, topic: Topic, record: Record, *, may_add: bool, merges: bool) -> _KnownRow:
        """The row of the message that a record is for, which is added if it is not there yet."""
        table, row = topic.table, self._root
        if table.parent is None:
            return row
        for owner in table.owners:
            row = self._find(owner, row, record.ids[owner])
        id_cell = record.ids.get(table)
        is_named = id_cell and (topic.column or not id_cell.is_blank)
        if (
            id_cell
            and is_named
            and merges
            and (not may_add or self._rows[table, row.path].get(folded(_name(id_cell))))
        ):
            return self._find(table, row, id_cell)
        rows = table.source.value(row.message)
        if 0 < (most := rule_of(table.source.field).max_items) <= len(rows):
            description = f"{table.name} passes {most:,} rows here. Merge some."
            raise FileError(description, record.place, "TOO_LARGE")
        label = record.label or id_cell
        default_name = "" if table.key else str(len(rows) + 1)
        name = _name(label) if label else default_name
        added = _KnownRow(rows.add(), f"{row.path}.{table.source.name}[{len(rows) - 1}]", name, row)
        self._rows[table, row.path][folded(name)].append(added)
        self._reading.places[added.path] = record.place
        if id_cell and table.key:
            record.entries.append(FieldCell(table.key, id_cell))
        if (file := record.file) and not file.is_blank:
            self._reading.named_files.append((added.message, added.path, file.place, _name(file)))
        return added

    def _find(self, table: RowTable, parent: _KnownRow, cell: Cell) -> _KnownRow:
        name, known = _name(cell), self._rows[table, parent.path]
        alike = known.get(folded(name), [])
        rows = [row for row in alike if row.name == name] or alike
        if len(rows) == 1:
            return rows[0]
        if cell.is_blank:
            description = f"This row does not say which {table.noun} it is for. Name one, or delete the row."
        elif rows:
            description = f"{quoted(name)} names {len(rows)} rows of {table.name}. Give each its own id."
        else:
            description = f"{quoted(name)} is not in {table.name}."
            if len(self._reading.errors) < _SUGGESTED_ERRORS:
                names = [row.name for rows in known.values() for row in rows if row.name]
                description += f" {suggest(name, names)}"
        raise FileError(description, cell.place, "UNKNOWN_ID")


def _name(cell: Cell) -> str:
    try:
        return text_of(cell)
    except ValueError as error:
        raise FileError(str(error), cell.place, "AMBIGUOUS") from None
