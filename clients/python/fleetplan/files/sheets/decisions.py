"""Reads decisions from sheets: one for each table, or the order book of a plan's workbook."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from fleetplan.files.reading import FileError, Place, Reading
from fleetplan.files.sheets.header_row import grid_of
from fleetplan.files.sheets.headings import split_unit
from fleetplan.files.sheets.layout import column_of, layout_of, normalized
from fleetplan.files.sheets.opening import SheetOpener, check_shown
from fleetplan.files.sheets.remarks import list_if_figures
from fleetplan.files.sheets.titles import with_title
from fleetplan.files.sheets.values import CellReader, FieldCell, Scope, said_of, text_of
from fleetplan.files.tables.cells import Cell, Row, Sheet, first
from fleetplan.files.tables.header import find_table
from fleetplan.files.tables.numbers import Notation
from fleetplan.files.tables.periods import period_label
from fleetplan.schema.decisions import DECISION_TABLES, DecisionTable
from fleetplan.schema.fields import fields_of
from fleetplan.schema.words import listing, nearest, quoted, suggest
from fleetplan.v1 import Plan, Problem

_TABLES = {normalized(table.name): table for table in DECISION_TABLES}
_ORDER_BOOK = "orderbook"
_ORDER = {"orderdate": "order_period", "readyin": "delivery_period", "siteoroffer": "site"}
_BUILD = {"orderdate": "start_period", "readyin": "ready_period", "siteoroffer": "site", "value": "cost"}
_RENT = {"orderdate": "start_period", "through": "last_period", "siteoroffer": "offer", "hours": "block"}
_RENT |= {"priceeach": "price_per_gpu_hour", "deposit": "prepayment", "value": "cost"}
# For each action of the order book: its table, and the field that each of its columns holds.
_ACTIONS = {
    "order": ("orders", _ORDER | {"priceeach": "unit_price", "value": "capex"}),
    "lease": ("orders", _ORDER | {"value": "lease_cost"}),
    "build": ("builds", _BUILD),
    "rent": ("rentals", _RENT),
}
# These follow from other rows, or have sheets of their own.
_ACTIONS_TO_PASS_OVER = ("adopt", "contract", "addpower", "install", "defer", "cancel", "retire", "leave")
_WHOLE_PLAN_SHEETS = ("periods", "scenarios", "cashflow")  # A whole plan has one beside its summary.
# What a column `status` may say of a row.
_GOING_AHEAD = (
    *("", "planned", "proposed", "draft", "pending", "approved", "confirmed", "committed", "firm"),
    *("signed", "ordered", "placed", "open", "active"),
)


class DecisionSheets:
    def __init__(self, plan: Plan, problem: Problem, reading: Reading) -> None:
        self._plan, self._reading, self._cell_reader = plan, reading, CellReader(problem)
        self._opener = SheetOpener(layout_of(Problem.DESCRIPTOR), reading)
        self.is_whole_plan = False  # Whether fleetplan wrote it. An edit then leaves its figures stale.

    def read(self, path: Path) -> None:
        sheets = self._opener.sheets(path)
        known = [sheet for sheet in sheets if normalized(sheet.name) in (*_TABLES, _ORDER_BOOK)]
        if not known and len(sheets) != 1:
            remedy = f"Name each sheet for its table: {listing(list(_TABLES), most=3, joiner='or')}."
            raise FileError(f"No sheet holds decisions. {remedy}", Place(str(path)), "UNKNOWN_TABLE")
        names = {normalized(sheet.name) for sheet in sheets}
        self.is_whole_plan = "summary" in names and not names.isdisjoint(_WHOLE_PLAN_SHEETS)
        for sheet in sheets:
            if sheet in known or not known:
                with self._reading.skipping():
                    self._read_sheet(sheet)
            elif "summary" not in names:
                with suppress(FileError):
                    list_if_figures(Cell(sheet.place), sheet.cells(), self._reading)
                if not sheet.name.startswith("#"):
                    hint = suggest(sheet.name, [table.name for table in DECISION_TABLES])
                    description = f"This sheet is no table of decisions, and is left out. {hint}"
                    self._reading.warn_left_out(sheet.place, description)

    def _read_sheet(self, sheet: Sheet) -> None:
        check_shown(sheet)
        named = _TABLES.get(normalized(sheet.name))
        candidates = [named] if named else DECISION_TABLES
        grid = grid_of(
            find_table(sheet, lambda row: _is_order_book(row) or bool(_table_under(row, candidates)))
        )
        names = _names(grid.header)
        if _is_order_book(grid.header):
            rows = list(filter(None, (self._order_book_row(row, names) for row in grid.body)))
        elif table := _table_under(grid.header, candidates):
            self._check_header(table, grid.header, grid.body)
            rows = [(table, row, names) for row in grid.body]
        else:
            table = candidates[0]
            needed = listing([field for field in (*table.ids, table.start, table.quantity) if field])
            description = f"No header was found. For {table.name}, name the columns {needed}."
            raise FileError(description, sheet.place, "MISSING")
        entries = [self._entries(*row, grid.header) for row in rows]
        every = [entry for row in entries for entry in row.values()]
        titles = with_title([] if self.is_whole_plan else grid.titles, every, is_one_quantity=False)
        typed = (cell.text for row in grid.body for cell in row.values() if not cell.is_number)
        notation = Notation.of(typed, grid.comma_separated)
        for (table, row, columns), own in zip(rows, entries, strict=True):
            own = {
                name: each._replace(title=titles.get(each.column, ""), notation=notation)
                for name, each in own.items()
            }
            self._read_row(table, row, own, columns.get("status", 0))

    def _check_header(self, table: DecisionTable, header: Row, body: list[Row]) -> None:
        """Warns of a heading that looks like a misspelling of a missing one. Others are the user's own."""
        known = {normalized(field.name) for field in self._fields(table)}
        names = _names(header)
        missing = [field for field in table.fields if normalized(field) not in names]
        for cell, column in ((header[column], column) for name, column in names.items() if name not in known):
            if meant := nearest(cell.text, missing):
                description = f"{quoted(cell.text)} is left out. Did you mean {quoted(meant)}?"
                self._reading.warn_left_out(cell.place, description)
            if not self.is_whole_plan:
                list_if_figures(cell, (row[column] for row in body if column in row), self._reading)

    def _fields(self, table: DecisionTable) -> list[Any]:
        descriptor: Any = fields_of(self._plan)[table.name].message_type
        return list(descriptor.fields)

    def _order_book_row(
        self, row: Row, names: dict[str, int]
    ) -> tuple[DecisionTable, Row, dict[str, int]] | None:
        lead = first(row)
        action = row.get(names["action"], lead._replace(text=""))
        if normalized(lead.text) == "total" or normalized(action.text) in _ACTIONS_TO_PASS_OVER:
            return None
        if normalized(action.text) not in _ACTIONS:
            description = f"{quoted(action.text)} is no action. Use Order, Lease, Build or Rent."
            self._reading.fail("BAD_VALUE", "plan.orders", action.place, description)
            return None
        table, fields = _ACTIONS[normalized(action.text)]
        return (
            _TABLES[table],
            row,
            {normalized(fields.get(name, name)): column for name, column in names.items()},
        )

    def _entries(
        self, table: DecisionTable, row: Row, names: dict[str, int], header: Row
    ) -> dict[str, FieldCell]:
        """A row's cell for each field. Figures that follow from a decision are read too, to be checked."""
        return {
            field.name: FieldCell(column_of(field), row[column], units=split_unit(header[column].text)[1:])
            for field in self._fields(table)
            if field.name in table.fields or not (self.is_whole_plan or field.is_repeated)
            if (column := names.get(normalized(field.name), 0)) in row
        }

    def _read_row(
        self, table: DecisionTable, row: Row, entries: dict[str, FieldCell], status_column: int
    ) -> None:
        lead, stated = first(row), entries.keys() & set(table.fields)
        named = [entries[field].cell for field in stated if field != table.quantity]
        if not stated or (normalized(lead.text) == "total" and named in ([], [lead])):
            return
        rows = getattr(self._plan, table.name)
        path, added = f"plan.{table.name}[{len(rows)}]", rows.add()
        self._reading.places[path] = lead.place
        if table.quantity and table.quantity not in stated:
            description = "The row has no count. Give one."
            self._reading.fail("BAD_VALUE", f"{path}.{table.quantity}", lead.place, description)
        if (status := row.get(status_column)) and normalized(status.text) not in _GOING_AHEAD:
            fault = f"Its status is {quoted(status.text)}, but every row is priced as going ahead."
            remedy = "Remove the row, or clear its status."
            self._reading.fail("CONTRADICTION", path, status.place, f"{fault} {remedy}")
        for field, entry in entries.items():
            self._reading.places[f"{path}.{field}"] = entry.cell.place
            try:
                setattr(added, field, self._value(field, entry, getattr(added, "system", "")))
            except ValueError as error:
                self._reading.fail("BAD_VALUE", f"{path}.{field}", entry.cell.place, str(error))

    def _value(self, field: str, entry: FieldCell, system: str) -> Any:
        """A cell's value as the type of its field. Raises ValueError, with a remedy."""
        text, reader = text_of(entry.cell), self._cell_reader
        if field.endswith("period") and reader.calendar:
            with said_of(quoted(text)):
                return period_label(text, reader.horizon)
        if field in ("system", "site", "offer", "quote"):
            return reader.name(field.replace("offer", "cloud_offer"), entry.cell)
        return reader.read(entry, Scope(system=system))


def _names(header: Row) -> dict[str, int]:
    """The column under each heading, by its name without its unit."""
    return {normalized(split_unit(cell.text)[0]): column for column, cell in header.items()}


def _is_order_book(row: Row) -> bool:
    return {"orderdate", "action"} <= _names(row).keys()


def _table_under(row: Row, candidates: Sequence[DecisionTable]) -> DecisionTable | None:
    """The table that has most of a row's cells for headings, if they are enough to be its header."""
    names = _names(row)
    found = {table: [field for field in table.fields if normalized(field) in names] for table in candidates}
    fitting = [
        table for table, own in found.items() if len(own) > 1 and {*table.ids, *table.extras} & set(own)
    ]
    return max(fitting, key=lambda table: len(found[table]), default=None)
