"""Reads decisions from sheets: one for each table, or the order book of a plan's workbook."""

from pathlib import Path
from typing import Any

from fleetplan.files.reading import Place, Reading, RefusedError
from fleetplan.files.sheets.grid import Cell, Row, Sheet
from fleetplan.files.sheets.layout import folded, layout_of
from fleetplan.files.sheets.numbers import Notation
from fleetplan.files.sheets.opening import Opener
from fleetplan.files.sheets.units import scale_of
from fleetplan.files.sheets.values import FLAGS, Context, text_of
from fleetplan.schema.decisions import DECISION_TABLES, DecisionTable
from fleetplan.schema.fields import fields_of, rule_of
from fleetplan.schema.scalars import read_scalar
from fleetplan.schema.words import listing, nearest, quoted, suggest
from fleetplan.v1 import Plan, Problem

_TABLES = {folded(table.name): table for table in DECISION_TABLES}
_ORDER_BOOK = "orderbook"
_ORDER = {"orderdate": "order_period", "readyin": "delivery_period", "siteoroffer": "site"}
_BUILD = {"orderdate": "start_period", "readyin": "ready_period", "siteoroffer": "site", "value": "cost"}
_RENT = {"orderdate": "start_period", "through": "last_period", "siteoroffer": "offer", "hours": "block"}
_RENT |= {"priceeach": "price_per_gpu_hour", "deposit": "prepayment", "value": "cost"}
# The order book's rows, and the fields that its columns hold. Its other rows have sheets of their own.
_ACTIONS = {
    "order": ("orders", _ORDER | {"priceeach": "unit_price", "value": "capex"}),
    "lease": ("orders", _ORDER | {"value": "lease_cost"}),
    "build": ("builds", _BUILD),
    "rent": ("rentals", _RENT),
}
_ELSEWHERE = ("contract", "addpower", "install", "defer", "cancel", "retire", "leave")
_OF_A_WHOLE_PLAN = ("periods", "scenarios", "cashflow")  # Sheets beside its summary.
# What a column `status` may say of a row.
_GOING_AHEAD = (
    *("", "planned", "proposed", "draft", "pending", "approved", "confirmed", "committed", "firm"),
    *("signed", "ordered", "placed", "open", "active"),
)
_HEADER_WITHIN = 10  # Rows


class DecisionSheets:
    def __init__(self, plan: Plan, problem: Problem, reading: Reading) -> None:
        self._plan, self._reading, self._context = plan, reading, Context(problem)
        descriptor: Any = problem.DESCRIPTOR
        self._opener = Opener(layout_of(descriptor), reading)
        self.is_whole_plan = False  # As fleetplan writes one. Its figures go stale when it is edited.
        self._ids = {
            "system": [row.id for row in problem.systems],
            "site": [row.id for row in problem.sites],
            "offer": [row.id for row in problem.cloud_offers],
            "quote": [row.id for row in problem.quotes],
        }

    def read(self, path: Path) -> None:
        sheets = self._opener.sheets(path)
        known = [sheet for sheet in sheets if folded(sheet.name) in (*_TABLES, _ORDER_BOOK)]
        if not known and len(sheets) != 1:
            remedy = f"Name each sheet for its table: {listing(list(_TABLES), most=3, joiner='or')}."
            raise RefusedError("UNKNOWN_TABLE", Place(str(path)), f"No sheet holds decisions. {remedy}")
        names = {folded(sheet.name) for sheet in sheets}
        self.is_whole_plan = "summary" in names and not names.isdisjoint(_OF_A_WHOLE_PLAN)
        for sheet in sheets:
            if sheet in known or not known:
                with self._reading.skipping():
                    self._read_sheet(sheet)
            elif "summary" not in names and not sheet.name.startswith("#"):
                hint = suggest(sheet.name, [table.name for table in DECISION_TABLES])
                self._reading.warn(
                    sheet.place, f"This sheet is no table of decisions, and is left out. {hint}"
                )

    def _read_sheet(self, sheet: Sheet) -> None:
        grid, named = sheet.load(None), _TABLES.get(folded(sheet.name))
        notation = Notation.of(
            (cell.text for row in grid.rows for cell in row.values()), grid.comma_separated
        )
        for position, header in enumerate(grid.rows[:_HEADER_WITHIN]):
            names = {folded(cell.text): column for column, cell in header.items()}
            if {"orderdate", "action"} <= names.keys():
                for row in grid.rows[position + 1 :]:
                    self._read_entry(row, names, notation)
                return
            if fitting := [
                table for table in ([named] if named else DECISION_TABLES) if _heads(table, names)
            ]:
                table = max(fitting, key=lambda each: len(names.keys() & map(folded, each.fields)))
                self._check_header(table, header)
                for row in grid.rows[position + 1 :]:
                    self._read_row(table, row, names, notation)
                return
        table = named or DECISION_TABLES[0]
        needed = listing([field for field in (*table.ids, table.start, table.quantity) if field])
        fault = "No header was found" if grid.rows else "It is empty, with not even a header"
        raise RefusedError("MISSING", sheet.place, f"{fault}. For {table.name}, name the columns {needed}.")

    def _check_header(self, table: DecisionTable, header: Row) -> None:
        """Other columns are the user's own, unless one looks like a misspelling of one that is missing."""
        descriptor: Any = fields_of(self._plan)[table.name].message_type
        given = {folded(cell.text) for cell in header.values()}
        missing = [field for field in table.fields if folded(field) not in given]
        for cell in header.values():
            if folded(cell.text) not in map(folded, descriptor.fields_by_name) and (
                meant := nearest(cell.text, missing)
            ):
                self._reading.warn(
                    cell.place, f"{quoted(cell.text)} is left out. Did you mean {quoted(meant)}?"
                )

    def _read_entry(self, row: Row, names: dict[str, int], notation: Notation) -> None:
        first = next(iter(row.values()))
        action = row.get(names["action"], first._replace(value=""))
        if folded(first.text) == "total" or folded(action.text) in _ELSEWHERE:
            return
        if folded(action.text) not in _ACTIONS:
            description = f"{quoted(action.text)} is no action. Use Order, Lease, Build or Rent."
            self._reading.fail("BAD_VALUE", "plan.orders", action.place, description)
            return
        table, fields = _ACTIONS[folded(action.text)]
        renamed = {folded(fields.get(name, name)): column for name, column in names.items()}
        self._read_row(_TABLES[table], row, renamed, notation)

    def _read_row(self, table: DecisionTable, row: Row, names: dict[str, int], notation: Notation) -> None:
        cells = {
            field: row[column] for field in table.fields if (column := names.get(folded(field), 0)) in row
        }
        first = next(iter(row.values()))
        named = [cell for field, cell in cells.items() if field != table.quantity]
        if not cells or (folded(first.text) == "total" and named in ([], [first])):
            return
        rows = getattr(self._plan, table.name)
        path, added = f"plan.{table.name}[{len(rows)}]", rows.add()
        self._reading.places[path] = first.place
        if table.quantity and table.quantity not in cells:
            self._reading.fail(
                "BAD_VALUE", f"{path}.{table.quantity}", first.place, "The row has no count. Give one."
            )
        if (status := row.get(names.get("status", 0))) and folded(status.text) not in _GOING_AHEAD:
            description = (
                f"Its status is {quoted(status.text)}, but every row is priced as going ahead. "
                "Remove the row, or clear its status."
            )
            self._reading.fail("CONTRADICTION", path, status.place, description)
        if not self.is_whole_plan:
            cells |= _figures_in(row, names, added, table)
        for field, cell in cells.items():
            self._reading.places[f"{path}.{field}"] = cell.place
            try:
                setattr(added, field, self._value(fields_of(added)[field], cell, notation))
            except ValueError as error:
                self._reading.fail("BAD_VALUE", f"{path}.{field}", cell.place, str(error))

    def _value(self, field: Any, cell: Cell, notation: Notation) -> Any:
        """Raises ValueError, with a remedy."""
        text = text_of(cell)
        if field.name.endswith("period"):
            return self._context.period(cell)
        if field.type == field.TYPE_BOOL:
            if text.lower() not in FLAGS:
                raise ValueError(f"{quoted(text)} is neither yes nor no. Write one of those.")
            return FLAGS[text.lower()]
        if field.type == field.TYPE_STRING:
            alike = [name for name in self._ids.get(field.name, ()) if name.lower() == text.lower()]
            return (
                alike[0]
                if len(alike) == 1
                else text.lower()
                if field.name == "system" and not alike
                else text
            )
        try:
            digits, unit = notation.read(text) if isinstance(cell.value, str) else (text, "")
            if unit and field.type == field.TYPE_DOUBLE:
                return float(digits) * scale_of(unit, "", rule_of(field).unit, self._context.currency)
        except ValueError as error:
            raise ValueError(f"{quoted(text)} {error}.") from None
        return read_scalar(field, text if unit else digits)


def _figures_in(row: Row, names: dict[str, int], decision: Any, table: DecisionTable) -> dict[str, Cell]:
    """The cells of the fields that follow from a decision. Pricing checks them against the problem."""
    derived = [
        name
        for name, field in fields_of(decision).items()
        if name not in table.fields and not field.is_repeated
    ]
    return {name: row[column] for name in derived if (column := names.get(folded(name), 0)) in row}


def _heads(table: DecisionTable, names: dict[str, int]) -> bool:
    """Whether a row names enough of a table's columns to be its header."""
    found = [field for field in table.fields if folded(field) in names]
    return len(found) >= 2 and bool({*table.ids, *table.extras}.intersection(found))
