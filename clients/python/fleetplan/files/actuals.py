"""Reads what really happened, from a CSV file or a sheet: a history of demand, or deliveries."""

import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Generic, TypeVar

from fleetplan.files.reading import FileError, Place
from fleetplan.files.saving import AnyPath
from fleetplan.files.sheets.layout import normalized
from fleetplan.files.sheets.values import said_of, text_of
from fleetplan.files.tables.cells import Cell, Row, Sheet, first
from fleetplan.files.tables.numbers import POINT, Notation
from fleetplan.files.tables.opening import open_sheets
from fleetplan.files.tables.periods import PERIOD_WORDS, period_label
from fleetplan.schema.words import listing, quoted
from fleetplan.v1 import Delivery, DemandRecord, InvalidInputError, Problem

Record = TypeVar("Record")

_MONTH_OR_DATE = re.compile(r"[0-9]{4}-[0-9]{2}(-[0-9]{2})?(?![0-9-])")
_NO_VALUE = ("na", "n/a", "nan", "null", "-")
_DELIVERY_COLUMNS = {"order": "order", "id": "order", "system": "system", "site": "site", "units": "units"}
_DELIVERY_COLUMNS |= dict.fromkeys(("deliveryperiod", *PERIOD_WORDS), "delivery_period")
_MOST_ERRORS = 20


class _ActualsFile(Generic[Record]):
    """A table of records. `rows` is what was read, and `places` where each was. Raises InvalidInputError."""

    field: str  # The request's field that takes the rows.

    def __init__(self, path: AnyPath, problem: Problem) -> None:
        self.rows: list[Record] = []
        self.places: list[Place] = []
        self._problem = problem
        self._errors: list[FileError] = []
        try:
            sheet = _only_sheet(Path(path))
            if not (rows := sheet.rows(sheet.lines())):
                raise FileError("It is empty. Give a header, and rows under it.", Place(str(path)))
            texts = (cell.text for row in rows for cell in row.values() if not cell.is_number)
            self._notation = Notation.of(texts, sheet.separator == ",")
            header, *body = rows
            self._read({normalized(cell.text): cell for cell in header.values()}, body)
        except FileError as error:
            self._errors.append(FileError(str(error), error.place))  # Every fault here is a BAD_FILE.
        if not self.rows and not self._errors:
            description = "There are no values under the header. Add some."
            self._errors.append(FileError(description, Place(str(path))))
        if self._errors:
            raise InvalidInputError(error.diagnostic(self.field) for error in self._errors[:_MOST_ERRORS])

    def _read(self, header: dict[str, Cell], body: list[Row]) -> None:
        raise NotImplementedError

    @contextmanager
    def _record_at(self, cell: Cell) -> Iterator[None]:
        """Notes the cell's row as the place of the record that the body adds, or of its ValueError."""
        place = cell.place._replace(column=0)
        try:
            yield
            self.places.append(place)
        except ValueError as error:
            self._errors.append(FileError(str(error), place))

    def _number(self, cell: Cell) -> float:
        with said_of(quoted(text := cell.trusted())):
            digits, unit = (POINT if cell.is_number else self._notation).read(text)
        if unit or not 0 <= float(digits) < math.inf:
            raise ValueError(f"{quoted(text_of(cell))} is not a plain number of 0 or more. Write one.")
        return float(digits)

    def _label(self, cell: Cell) -> str:
        with said_of(quoted(text := text_of(cell))):
            return period_label(text, self._problem.horizon)


def _only_sheet(path: Path) -> Sheet:
    sheets = open_sheets(path)
    if len(sheets) != 1:
        raise FileError("It has several sheets. Keep one, or save it as CSV.", Place(str(path)))
    return sheets[0]


class HistoryFile(_ActualsFile[DemandRecord]):
    field = "history"

    def _read(self, header: dict[str, Cell], body: list[Row]) -> None:
        corner = next(iter(header.values()))
        period_heading = next((name for name in PERIOD_WORDS if name in header), normalized(corner.text))
        period_column = header.pop(period_heading).place.column
        workload_column = header.pop("workload").place.column if "workload" in header else 0
        ids = {normalized(row.id): row.id for row in self._problem.workloads}
        workload_of = _demand_columns(header, ids, has_workload_column=bool(workload_column))
        if not workload_of or corner.text[:1].isdigit():
            remedy = "Name the columns period and demand, and workload if there are several."
            raise FileError(f"This is not the header of a history. {remedy}", corner.place)
        for row in body:
            for column in workload_of.keys() & row.keys():
                if row[column].text.lower() in _NO_VALUE:
                    continue
                with self._record_at(row[column]):
                    if period_column not in row:
                        raise ValueError("The row has no period. Give one.")
                    name = text_of(row[workload_column]) if workload_column in row else workload_of[column]
                    workload = ids.get(normalized(name), name)
                    period, demand = self._period(row[period_column]), self._number(row[column])
                    self.rows.append(DemandRecord(period=period, workload=workload, demand=demand))

    def _period(self, cell: Cell) -> str:
        """A period's label. A month or a date is passed on as it is, to be averaged by period."""
        plain = _MONTH_OR_DATE.match(text_of(cell))
        return plain[0] if plain else self._label(cell)


def _demand_columns(
    header: dict[str, Cell], ids: dict[str, str], has_workload_column: bool
) -> dict[int, str]:
    """The columns that hold demand, each with the workload that its heading names, if any."""
    has_one_workload = len(header) == 1 and len(ids) == 1
    if has_workload_column or has_one_workload or ("demand" in header and "demand" not in ids):
        headings = [header["demand"]] if "demand" in header else list(header.values())
        return {headings[0].place.column: ""} if len(headings) == 1 else {}
    return {cell.place.column: ids.get(name, cell.text) for name, cell in header.items()}


class DeliveriesFile(_ActualsFile[Delivery]):
    field = "deliveries"

    def _read(self, header: dict[str, Cell], body: list[Row]) -> None:
        fields = {}
        for name, cell in header.items():
            if name in _DELIVERY_COLUMNS:
                fields[cell.place.column] = _DELIVERY_COLUMNS[name]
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
            return self._label(cell) if field == "delivery_period" else text_of(cell)
        units = self._number(cell)
        if not units.is_integer() or units >= 2**31:
            raise ValueError(f"{quoted(cell.text)} is no count of units. Give a whole number.")
        return int(units)


def read_history(path: AnyPath, problem: Problem) -> list[DemandRecord]:
    """Reads demand from a column of periods, and one for each workload or else `workload` and `demand`."""
    return HistoryFile(path, problem).rows


def read_deliveries(path: AnyPath, problem: Problem) -> list[Delivery]:
    """Reads deliveries from a table whose columns are the fields of `Delivery`."""
    return DeliveriesFile(path, problem).rows
