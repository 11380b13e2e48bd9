"""Reads what really happened, from a CSV file or a sheet: a history of demand, or deliveries."""

import math
import re
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Generic, TypeVar

from fleetplan.files.reading import Place, RefusedError
from fleetplan.files.saving import AnyPath
from fleetplan.files.sheets.grid import WORKBOOK_ENDINGS, Allowance, Cell, Row, csv_sheet
from fleetplan.files.sheets.layout import folded
from fleetplan.files.sheets.numbers import Notation
from fleetplan.files.sheets.values import Context, text_of
from fleetplan.files.sheets.workbook import workbook_sheets
from fleetplan.schema.words import listing, quoted
from fleetplan.v1 import Delivery, DemandRecord, Diagnostic, InvalidInputError, Problem

Record = TypeVar("Record")

_WHEN = ("period", "quarter", "month", "year", "date")
_MONTH_OR_DATE = re.compile(r"[0-9]{4}-[0-9]{2}(-[0-9]{2})?(?![0-9-])")
_NO_VALUE = ("na", "n/a", "nan", "null", "-")
_DELIVERY_COLUMNS = {"order": "order", "id": "order", "system": "system", "site": "site", "units": "units"}
_DELIVERY_COLUMNS |= dict.fromkeys(("deliveryperiod", *_WHEN), "delivery_period")
_MOST_ERRORS = 20


class _Table(Generic[Record]):
    """`rows` is what was read, and `places` where each stands. Raises InvalidInputError."""

    def __init__(self, path: AnyPath, problem: Problem, field: str) -> None:
        self.rows: list[Record] = []
        self.places: list[Place] = []
        self._problem, self._context = problem, Context(problem)
        self._faults: list[tuple[Place, str]] = []
        try:
            header, *rows = self._open(Path(path))
            read = self._reader({folded(cell.text): cell for cell in header.values()})
            for row in rows:
                read(row)
        except RefusedError as refused:
            self._faults.append((refused.place, str(refused)))
        if not self.rows and not self._faults:
            self._faults.append((Place(str(path)), "There are no values under the header. Add some."))
        if self._faults:
            raise InvalidInputError(
                Diagnostic(code="BAD_FILE", field=field, description=f"{place}: {description}")
                for place, description in self._faults[:_MOST_ERRORS]
            )

    def _reader(self, header: dict[str, Cell]) -> Callable[[Row], None]:
        raise NotImplementedError

    def _open(self, path: Path) -> list[Row]:
        is_book, allowance = path.suffix.lower() in WORKBOOK_ENDINGS, Allowance()
        sheets = workbook_sheets(path, allowance) if is_book else [csv_sheet(path, allowance)]
        if len(sheets) != 1:
            raise RefusedError(
                "BAD_FILE", Place(str(path)), "It has several sheets. Keep one, or save it as CSV."
            )
        if not (grid := sheets[0].load(None)).rows:
            raise RefusedError("BAD_FILE", Place(str(path)), "It is empty. Give a header, and rows under it.")
        texts = (cell.text for row in grid.rows for cell in row.values())
        self._notation = Notation.of(texts, grid.comma_separated)
        return grid.rows

    def _add(self, place: Place, make: Callable[[], Record]) -> None:
        try:
            self.rows.append(make())
            self.places.append(place)
        except ValueError as error:
            self._faults.append((place, str(error)))

    def _number(self, cell: Cell) -> float:
        text = text_of(cell)
        try:
            digits, unit = self._notation.read(text) if isinstance(cell.value, str) else (text, "")
        except ValueError as error:
            raise ValueError(f"{quoted(text)} {error}.") from None
        if unit or not 0 <= float(digits) < math.inf:
            raise ValueError(f"{quoted(text)} is not a plain number of 0 or more. Write one.")
        return float(digits)


class HistoryFile(_Table[DemandRecord]):
    def __init__(self, path: AnyPath, problem: Problem) -> None:
        super().__init__(path, problem, "history")

    def _reader(self, header: dict[str, Cell]) -> Callable[[Row], None]:
        first = next(iter(header.values()))
        when = header.pop(next((name for name in _WHEN if name in header), folded(first.text)))
        whose = header.pop("workload", None)
        ids = {folded(row.id): row.id for row in self._problem.workloads}
        if whose or (len(header) == 1 and len(ids) == 1) or ("demand" in header and "demand" not in ids):
            values = [header["demand"]] if "demand" in header else list(header.values())
            columns = {cell.place.column: "" for cell in values if len(values) == 1}
        else:
            columns = {cell.place.column: ids.get(name, cell.text) for name, cell in header.items()}
        if not columns or first.text[:1].isdigit():
            description = "Name the columns period and demand, and workload if there are several."
            raise RefusedError("MISSING", first.place, f"This is not the header of a history. {description}")

        def record(row: Row, column: int) -> DemandRecord:
            if (cell := row.get(when.place.column)) is None:
                raise ValueError("The row has no period. Give one.")
            name = (
                text_of(row[whose.place.column]) if whose and whose.place.column in row else columns[column]
            )
            # Months and dates go on as they are, to be averaged by period.
            plain = _MONTH_OR_DATE.match(text_of(cell))
            period = plain[0] if plain else self._context.period(cell)
            return DemandRecord(
                period=period, workload=ids.get(folded(name), name), demand=self._number(row[column])
            )

        def read(row: Row) -> None:
            for column in columns.keys() & row.keys():
                if row[column].text.lower() not in _NO_VALUE:
                    self._add(row[column].place._replace(column=0), partial(record, row, column))

        return read


class DeliveriesFile(_Table[Delivery]):
    def __init__(self, path: AnyPath, problem: Problem) -> None:
        super().__init__(path, problem, "deliveries")

    def _reader(self, header: dict[str, Cell]) -> Callable[[Row], None]:
        for name, cell in header.items():
            if name not in _DELIVERY_COLUMNS and not cell.text.startswith("#"):
                known = listing(list(Delivery.DESCRIPTOR.fields_by_name), joiner="or")
                description = f"{quoted(cell.text)} is no column. Use {known}, or start its name with #."
                raise RefusedError("UNKNOWN_FIELD", cell.place, description)
        fields = {
            cell.place.column: _DELIVERY_COLUMNS[name] for name, cell in header.items() if cell.text[0] != "#"
        }

        def delivery(row: Row) -> Delivery:
            made = Delivery()
            for column in fields.keys() & row.keys():
                field, cell = fields[column], row[column]
                if field != "units":
                    setattr(made, field, self._context.period(cell) if "period" in field else text_of(cell))
                elif (units := self._number(cell)).is_integer() and units < 2**31:
                    made.units = int(units)
                else:
                    raise ValueError(f"{quoted(cell.text)} is no count of units. Give a whole number.")
            return made

        return lambda row: self._add(
            next(iter(row.values())).place._replace(column=0), partial(delivery, row)
        )


def read_history(path: AnyPath, problem: Problem) -> list[DemandRecord]:
    """A column of periods, and one for each workload or else `workload` and `demand`."""
    return HistoryFile(path, problem).rows


def read_deliveries(path: AnyPath, problem: Problem) -> list[Delivery]:
    """The columns are the fields of `Delivery`."""
    return DeliveriesFile(path, problem).rows
