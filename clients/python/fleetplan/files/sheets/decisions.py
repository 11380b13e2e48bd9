"""Reads decisions from sheets: one for each table, or the order book of a plan's workbook."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from fleetplan.files.reading import FileError, Place, Reading
from fleetplan.files.sheets.grid import Cell, Row, Sheet, first
from fleetplan.files.sheets.layout import layout_of, normalized
from fleetplan.files.sheets.opening import SheetOpener
from fleetplan.files.sheets.units import scale_of
from fleetplan.files.sheets.values import CellReader, digits_and_unit, read_flag, said_of, text_of
from fleetplan.files.tables.numbers import Notation
from fleetplan.schema.decisions import DECISION_TABLES, DecisionTable
from fleetplan.schema.fields import fields_of, rule_of
from fleetplan.schema.scalars import read_scalar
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
_ACTIONS_WITH_OWN_SHEETS = ("contract", "addpower", "install", "defer", "cancel", "retire", "leave")
_WHOLE_PLAN_SHEETS = ("periods", "scenarios", "cashflow")  # A whole plan has one beside its summary.
# What a column `status` may say of a row.
_GOING_AHEAD = (
    *("", "planned", "proposed", "draft", "pending", "approved", "confirmed", "committed", "firm"),
    *("signed", "ordered", "placed", "open", "active"),
)
_DEEPEST_HEADER = 10  # Rows


class DecisionSheets:
    def __init__(self, plan: Plan, problem: Problem, reading: Reading) -> None:
        self._plan, self._reading, self._cell_reader = plan, reading, CellReader(problem)
        self._opener = SheetOpener(layout_of(Problem.DESCRIPTOR), reading)
        self.is_whole_plan = False  # Whether fleetplan wrote it. An edit then leaves its figures stale.
        self._ids = {
            "system": [row.id for row in problem.systems],
            "site": [row.id for row in problem.sites],
            "offer": [row.id for row in problem.cloud_offers],
            "quote": [row.id for row in problem.quotes],
        }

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
            elif "summary" not in names and not sheet.name.startswith("#"):
                hint = suggest(sheet.name, [table.name for table in DECISION_TABLES])
                description = f"This sheet is no table of decisions, and is left out. {hint}"
                self._reading.warn(sheet.place, description)

    def _read_sheet(self, sheet: Sheet) -> None:
        grid, named = sheet.load(None), _TABLES.get(normalized(sheet.name))
        notation = grid.notation()
        for position, header in enumerate(grid.rows[:_DEEPEST_HEADER]):
            names = {normalized(cell.text): column for column, cell in header.items()}
            if {"orderdate", "action"} <= names.keys():
                for row in grid.rows[position + 1 :]:
                    self._read_order_book_row(row, names, notation)
                return
            candidates = [named] if named else DECISION_TABLES
            if fitting := [table for table in candidates if _is_header_of(table, names)]:
                table = max(fitting, key=lambda each: len(names.keys() & map(normalized, each.fields)))
                self._check_header(table, header)
                for row in grid.rows[position + 1 :]:
                    self._read_row(table, row, names, notation)
                return
        table = named or DECISION_TABLES[0]
        needed = listing([field for field in (*table.ids, table.start, table.quantity) if field])
        fault = "No header was found" if grid.rows else "It is empty, with not even a header"
        raise FileError(f"{fault}. For {table.name}, name the columns {needed}.", sheet.place, "MISSING")

    def _check_header(self, table: DecisionTable, header: Row) -> None:
        """Warns of a heading that looks like a misspelling of a missing one. Others are the user's own."""
        descriptor: Any = fields_of(self._plan)[table.name].message_type
        known = {normalized(name) for name in descriptor.fields_by_name}
        given = {normalized(cell.text) for cell in header.values()}
        missing = [field for field in table.fields if normalized(field) not in given]
        for cell in header.values():
            if normalized(cell.text) not in known and (meant := nearest(cell.text, missing)):
                description = f"{quoted(cell.text)} is left out. Did you mean {quoted(meant)}?"
                self._reading.warn(cell.place, description)

    def _read_order_book_row(self, row: Row, names: dict[str, int], notation: Notation) -> None:
        lead = first(row)
        action = row.get(names["action"], lead._replace(value=""))
        if normalized(lead.text) == "total" or normalized(action.text) in _ACTIONS_WITH_OWN_SHEETS:
            return
        if normalized(action.text) not in _ACTIONS:
            description = f"{quoted(action.text)} is no action. Use Order, Lease, Build or Rent."
            self._reading.fail("BAD_VALUE", "plan.orders", action.place, description)
            return
        table, fields = _ACTIONS[normalized(action.text)]
        renamed = {normalized(fields.get(name, name)): column for name, column in names.items()}
        self._read_row(_TABLES[table], row, renamed, notation)

    def _read_row(self, table: DecisionTable, row: Row, names: dict[str, int], notation: Notation) -> None:
        cells = _cells_of(table.fields, row, names)
        lead = first(row)
        named = [cell for field, cell in cells.items() if field != table.quantity]
        if not cells or (normalized(lead.text) == "total" and named in ([], [lead])):
            return
        rows = getattr(self._plan, table.name)
        path, added = f"plan.{table.name}[{len(rows)}]", rows.add()
        self._reading.places[path] = lead.place
        if table.quantity and table.quantity not in cells:
            description = "The row has no count. Give one."
            self._reading.fail("BAD_VALUE", f"{path}.{table.quantity}", lead.place, description)
        if (status := row.get(names.get("status", 0))) and normalized(status.text) not in _GOING_AHEAD:
            fault = f"Its status is {quoted(status.text)}, but every row is priced as going ahead."
            remedy = "Remove the row, or clear its status."
            self._reading.fail("CONTRADICTION", path, status.place, f"{fault} {remedy}")
        if not self.is_whole_plan:  # Figures that follow from the decision are read too, to be checked.
            scalars = [name for name, field in fields_of(added).items() if not field.is_repeated]
            cells |= _cells_of(scalars, row, names)
        for field, cell in cells.items():
            self._reading.places[f"{path}.{field}"] = cell.place
            try:
                setattr(added, field, self._value(fields_of(added)[field], cell, notation))
            except ValueError as error:
                self._reading.fail("BAD_VALUE", f"{path}.{field}", cell.place, str(error))

    def _value(self, field: Any, cell: Cell, notation: Notation) -> Any:
        """A cell's value as the type of its field. Raises ValueError, with a remedy."""
        text = text_of(cell)
        if field.name.endswith("period"):
            return self._cell_reader.period(cell)
        if field.type == field.TYPE_BOOL:
            return read_flag(text)
        if field.type == field.TYPE_STRING:
            ids = [name for name in self._ids.get(field.name, ()) if name.lower() == text.lower()]
            if len(ids) == 1:
                return ids[0]
            return text.lower() if field.name == "system" and not ids else text  # It may be the catalog's.
        digits, unit = digits_and_unit(cell, notation)
        if unit and field.type == field.TYPE_DOUBLE:
            with said_of(quoted(text)):
                return float(digits) * scale_of(unit, "", rule_of(field).unit, self._cell_reader.currency)
        return read_scalar(field, text if unit else digits)


def _cells_of(fields: Iterable[str], row: Row, names: dict[str, int]) -> dict[str, Cell]:
    """A row's cell for each of these fields that it fills. `names` gives each heading's column."""
    return {field: row[column] for field in fields if (column := names.get(normalized(field), 0)) in row}


def _is_header_of(table: DecisionTable, names: dict[str, int]) -> bool:
    """Whether a row names enough of a table's columns to be its header."""
    found = [field for field in table.fields if normalized(field) in names]
    return len(found) >= 2 and bool({*table.ids, *table.extras}.intersection(found))
