"""Reads what really happened, from a CSV file or a sheet: a history of demand, deliveries or spending."""

import math
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Generic, TypeVar

from fleetplan.files.reading import FileError, Place, in_file
from fleetplan.files.saving import AnyPath
from fleetplan.files.sheets.layout import normalized
from fleetplan.files.sheets.values import said_of
from fleetplan.files.tables.cells import Cell, Row, first
from fleetplan.files.tables.columns import has_no_value
from fleetplan.files.tables.header import HeadedTable, find_table, is_figure
from fleetplan.files.tables.numbers import Notation
from fleetplan.files.tables.opening import only_sheet
from fleetplan.files.tables.periods import PERIOD_WORDS, is_period, nearest_label, period_label, read_period
from fleetplan.files.tables.quantities import Wanted, read_quantity, worth_to
from fleetplan.files.tables.timeline import DaySpan, read_timeline
from fleetplan.files.tables.units import MONTH, Unit, is_unit, read_unit, unit_in
from fleetplan.report.facts.names import category_name
from fleetplan.schema.words import listing, quoted, suggest
from fleetplan.v1 import ActualSpending, Delivery, DemandRecord, InvalidInputError, LedgerCategory, Problem

Record = TypeVar("Record")

_DELIVERY_COLUMNS = {"order": "order", "id": "order", "system": "system", "site": "site", "units": "units"}
_DELIVERY_COLUMNS |= dict.fromkeys(("deliveryperiod", *PERIOD_WORDS), "delivery_period")
_SPENDING_COLUMNS = dict.fromkeys(PERIOD_WORDS, "period") | dict.fromkeys(("category", "type"), "category")
_SPENDING_COLUMNS |= dict.fromkeys(("amount", "actual", "spent", "spend"), "amount")
# By their names in the schema, and in reports.
_CATEGORIES = {
    normalized(name): value
    for key, value in LedgerCategory.items()
    for name in (key, key.removeprefix("LEDGER_CATEGORY_"), category_name(value))
    if value
}
_BRACKETS = re.compile(r"[(\[](.*?)[)\]]")
_TIME_OF_DAY = re.compile(r"[T ]\d\d?:\d\d.*")
_MOST_ERRORS = 20


class _ActualsFile(Generic[Record]):
    """A table of records. `rows` is what was read, and `places` where each was. Raises InvalidInputError."""

    field: str  # The request's field that takes the rows.
    headings: tuple[str, ...]

    def __init__(self, path: AnyPath, problem: Problem) -> None:
        self.rows: list[Record] = []
        self.places: list[Place] = []
        self.left_out: list[Cell] = []  # The headings of columns with figures that were not used.
        self._problem = problem
        self._errors: dict[str, FileError] = {}  # By their cause.
        try:
            with in_file(path):
                table = find_table(only_sheet(Path(path)), self._known_headings)
                body = [row for row in table.rows() if not first(row).text.startswith("# ")]
                texts = (cell.text for row in body for cell in row.values() if is_figure(cell))
                self._notation = Notation.of(texts, table.sheet.separator == ",")
                self._read(table, body)
                if not self.rows and not self._errors:
                    raise FileError("There are no values under the header. Add some.")
        except FileError as error:
            self._errors[""] = FileError(str(error), error.place)  # Every fault here is a BAD_FILE.
        if errors := list(self._errors.values())[:_MOST_ERRORS]:
            raise InvalidInputError(error.diagnostic(self.field) for error in errors)

    def _known_headings(self, row: Row) -> int:
        return sum(normalized(cell.text) in self.headings for cell in row.values()) if len(row) > 1 else 0

    def _read(self, table: HeadedTable, body: list[Row]) -> None:
        raise NotImplementedError

    @contextmanager
    def _record_at(self, cell: Cell) -> Iterator[None]:
        """Notes the cell's row as the place of the record that the body adds, or of its ValueError."""
        place = cell.place._replace(column=0)
        try:
            yield
            self.places.append(place)
        except ValueError as error:
            self._errors.setdefault(re.sub("^'.*?'", "", str(error)), FileError(str(error), place))

    def _number(self, cell: Cell, wanted: Wanted, *around: Unit) -> float:
        number, _ = read_quantity(cell, self._notation, wanted, *around)
        if not 0 <= number < math.inf:
            raise ValueError(f"{quoted(cell.text)} is not a number of 0 or more. Write one.")
        return number


class HistoryFile(_ActualsFile[DemandRecord]):
    field = "history"
    headings = (*PERIOD_WORDS, "workload", "demand")

    def _read(self, table: HeadedTable, body: list[Row]) -> None:
        header = dict(table.header)
        period = header.pop(_column(header, *PERIOD_WORDS) or min(header))
        whose, unit = (header.pop(_column(header, name), None) for name in ("workload", "unit"))
        columns = self._demand_columns(header, is_long=bool(whose))
        if not columns or period.text[:1].isdigit():
            remedy = "Name the columns period and demand, and workload if there are several."
            raise FileError(f"This is not the header of a history. {remedy}", period.place)
        figures = {column for row in body for column, cell in row.items() if is_figure(cell)}
        self.left_out = [cell for column, cell in header.items() if column in figures - columns.keys()]
        spans = self._spans([_under(period, row).text for row in body], period.text)
        for row in body:
            for column in sorted(columns.keys() & row.keys()):
                if (cell := row[column]).fault or cell.text.startswith("#") or not has_no_value(cell.text):
                    with self._record_at(cell):
                        name, heading_unit = columns[column]
                        units = read_unit(_under(unit, row).text), heading_unit, unit_in(table.title)
                        label, month_seconds = self._period(_under(period, row), spans)
                        name, worth = self._workload(_under(whose, row).trusted() or name)
                        wanted = Wanted("demand", worth=worth, month_seconds=month_seconds)
                        demand = self._number(cell, wanted, *units)
                        self.rows.append(DemandRecord(period=label, workload=name, demand=demand))

    def _demand_columns(self, header: Row, is_long: bool) -> dict[int, tuple[str, Unit]]:
        """The columns that hold demand, each with any workload and unit that its heading names."""
        ids = [row.id for row in self._problem.workloads]
        named = {column: _workload_and_unit(cell.text, ids) for column, cell in header.items()}
        demand = 0 if "demand" in map(normalized, ids) and not is_long else _column(header, "demand")
        if demand or is_long or len(header) == 1 == len(ids):
            columns = [demand] if demand else list(header)
            return {columns[0]: ("", named[columns[0]][1])} if len(columns) == 1 else {}
        return named

    def _workload(self, name: str) -> tuple[str, dict[str, float]]:
        """The id that a name stands for, and what each kind of thing counts as in that workload's demand."""
        found = [row for row in self._problem.workloads if not name or normalized(row.id) == normalized(name)]
        return (name and found[0].id, worth_to(found[0])) if found else (name, {})

    def _spans(self, texts: list[str], heading: str) -> dict[str, DaySpan]:
        """The days that each period stands for, if they follow one another as days, weeks or months do."""
        texts = [text for text in dict.fromkeys(texts) if is_period(text)]
        with suppress(ValueError):
            return dict(zip(texts, read_timeline(texts, self._problem.horizon, heading), strict=True))
        return {}

    def _period(self, cell: Cell, spans: dict[str, DaySpan]) -> tuple[str, float]:
        """A label or a date, which the backtest averages by period, and the length of a month there."""
        if not (text := cell.trusted()):
            raise ValueError("The row has no period. Give one.")
        with said_of(quoted(text)):
            written = read_period(_TIME_OF_DAY.sub("", text), self._problem.horizon)
            span = spans.get(text)
            if not span and len(written.days) > 1:
                raise ValueError("can be read two ways. Write it as in 2027-01-31")
        if span:
            return written.label or str(span.start), span.month_seconds
        return written.label or str(written.days[0]), MONTH


def _column(header: Row, *names: str) -> int:
    """The column whose heading starts with the first of these words that any does, or else 0."""
    words = {column: normalized(re.split(r"[ ,(\[]", cell.text)[0]) for column, cell in header.items()}
    return next((column for name in names for column, word in words.items() if word == name), 0)


def _given_twice(name: str, heading: Cell) -> FileError:
    return FileError(f"Two columns give the {name}. Remove one, or start its name with #.", heading.place)


def _under(heading: Cell | None, row: Row) -> Cell:
    return row.get(heading.place.column if heading else 0, Cell(Place()))


def _workload_and_unit(heading: str, ids: list[str]) -> tuple[str, Unit]:
    """`chat (M tokens/day)` as the workload and the unit. A workload's id is never taken for a unit."""
    known = {normalized(each) for each in ids}
    ends = [word.end() for word in re.finditer(r"[^\W_]+", heading)]
    end = max((end for end in ends if normalized(heading[:end]) in known), default=0)
    unit = unit_in(heading[end:])
    if not unit.text:  # Such as `(GPU-hours)`, which is no unit of demand and must be refused.
        unit = read_unit(next(filter(is_unit, _BRACKETS.findall(heading[end:])), ""))
    is_whole = end and (unit.text or not normalized(heading[end:]))
    return heading[:end] if is_whole else heading, unit


class DeliveriesFile(_ActualsFile[Delivery]):
    field = "deliveries"
    headings = tuple(_DELIVERY_COLUMNS)

    def _read(self, table: HeadedTable, body: list[Row]) -> None:
        fields: dict[int, str] = {}
        for column, cell in table.header.items():
            name = _DELIVERY_COLUMNS.get(normalized(cell.text))
            if name and name in fields.values():
                raise _given_twice(name, cell)
            if name:
                fields[column] = name
            elif not cell.text.startswith("#"):
                known = listing(list(Delivery.DESCRIPTOR.fields_by_name), joiner="or")
                description = f"{quoted(cell.text)} is no column. Use {known}, or start its name with #."
                raise FileError(description, cell.place)
        for row in body:
            with self._record_at(first(row)):
                delivery = Delivery()
                for column in fields.keys() & row.keys():
                    setattr(delivery, fields[column], self._value(fields[column], row[column]))
                self.rows.append(delivery)

    def _value(self, field: str, cell: Cell) -> str | int:
        if field != "units":
            text = cell.trusted()
            with said_of(quoted(text)):
                return period_label(text, self._problem.horizon) if field == "delivery_period" else text
        units = self._number(cell, Wanted("units"))
        if not units.is_integer() or units >= 2**31:
            raise ValueError(f"{quoted(cell.text)} is no count of units. Give a whole number.")
        return int(units)


class SpendingFile(_ActualsFile[ActualSpending]):
    """Payments that were made, with a row for each: its period or date, its category and its amount."""

    field = "actual_spending"
    headings = tuple(_SPENDING_COLUMNS)

    def _read(self, table: HeadedTable, body: list[Row]) -> None:
        columns: dict[str, int] = {}
        for column, cell in table.header.items():
            name = _SPENDING_COLUMNS.get(normalized(_BRACKETS.sub("", cell.text)))
            if name in columns:
                raise _given_twice(name, cell)
            if name:
                columns[name] = column
        if missing := [name for name in ("period", "category", "amount") if name not in columns]:
            raise FileError(f"No column gives the {listing(missing)}. Add it.", first(table.header).place)
        unit = unit_in(table.header[columns["amount"]].text)
        for row in body:
            if normalized(first(row).text) not in ("total", "grandtotal"):
                with self._record_at(first(row)):
                    if empty := [name for name, column in columns.items() if column not in row]:
                        raise ValueError(f"It has no {listing(empty)}. Fill that in, or remove the row.")
                    self.rows.append(self._payment({name: row[at] for name, at in columns.items()}, unit))

    def _payment(self, cells: dict[str, Cell], unit: Unit) -> ActualSpending:
        when, category = cells["period"].trusted(), cells["category"].trusted()
        if normalized(category) not in _CATEGORIES:
            names = [category_name(value).lower() for value in dict.fromkeys(_CATEGORIES.values())]
            raise ValueError(f"{quoted(category)} is no category. {suggest(category, names)}")
        wanted = Wanted("money", self._problem.currency_code or "USD")
        amount, _ = read_quantity(cells["amount"], self._notation, wanted, unit)
        with said_of(quoted(when)):
            period = nearest_label(when, self._problem.horizon)
        return ActualSpending(period=period, category=_CATEGORIES[normalized(category)], amount=amount)


def read_history(path: AnyPath, problem: Problem) -> list[DemandRecord]:
    """Reads demand from a column of periods, and one for each workload or else `workload` and `demand`."""
    return HistoryFile(path, problem).rows


def read_deliveries(path: AnyPath, problem: Problem) -> list[Delivery]:
    """Reads deliveries from a table whose columns are the fields of `Delivery`."""
    return DeliveriesFile(path, problem).rows


def read_spending(path: AnyPath, problem: Problem) -> list[ActualSpending]:
    """Reads payments from a table with a column each for their period, category and amount."""
    return SpendingFile(path, problem).rows
