"""Reads a cell, or a scalar of YAML, as the type of its field."""

import calendar as months
import json
import math
import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

from google.protobuf.message import Message

from fleetplan.files.catalog_ids import GPUS_PER_UNIT
from fleetplan.files.products import built_in_id
from fleetplan.files.sheets.layout import NOUNS, FieldPath, folded, layout_of
from fleetplan.files.tables.cells import Cell
from fleetplan.files.tables.numbers import Notation
from fleetplan.files.tables.periods import LENGTHS, nearest_label, period_label, start_label
from fleetplan.files.tables.quantities import Wanted, read_quantity, worth_to
from fleetplan.files.tables.units import MONTH, Unit, read_unit
from fleetplan.schema.fields import rule_of
from fleetplan.schema.periods import MAX_PERIODS, Calendar
from fleetplan.schema.scalars import read_scalar
from fleetplan.schema.words import quoted
from fleetplan.v1 import Catalog, Horizon, Problem

START = Horizon.DESCRIPTOR.fields_by_name["start"]
FLAGS = dict.fromkeys(("true", "yes", "y", "1"), True) | dict.fromkeys(("false", "no", "n", "0"), False)
COOLING = FLAGS | {"liquid": True, "dlc": True, "direct liquid": True, "water": True, "air": False}
COOLING |= dict.fromkeys(("direct-to-chip", "direct to chip", "d2c", "hybrid"), True)
PER_PERIOD = ("max_deliveries", "max_new_racks")  # These count what happens within a period.
_STARTS = ("first_period", "valid_from", "available_from", "earliest_start", "delivery_period")
_ENDS = ("last_period", "valid_until", "deadline")
_MONTHS = [name.lower() for name in months.month_name]
_ITEM = re.compile(r'"(?:[^"\\]|\\.)*"(?=\s*(?:[;,\n]|$))|[^\s;,][^;,\n]*')


class FieldCell(NamedTuple):
    """One cell of a field. `key` is the cell with its period or map key."""

    column: FieldPath
    cell: Cell
    key: Cell | None = None
    units: tuple[str, ...] = ()  # Those of its heading and its row, the nearest first.
    title: str = ""  # The unit that its table's title gives it.
    notation: Notation = Notation()  # That of its sheet.
    axis: str = ""  # What heads the column of its keys, such as `Week ending`.
    is_as_kept: bool = False  # Whether its sheet is a team's own, whose dates need not fit the horizon.


class Scope(NamedTuple):
    """What a row's figures depend on: its own currency, and the workload or system that it is about."""

    currency: str = ""
    workload: str = ""
    system: str = ""
    month_seconds: float = MONTH


def with_plain_spaces(text: str) -> str:
    """Text whose no-break spaces, which pasting brings along, are ordinary ones."""
    return re.sub("[\u00a0\u2007\u2009\u202f]", " ", text)


def text_of(cell: Cell) -> str:
    """A cell's text, without any double quotes and JSON escapes. Raises ValueError for a faulty cell."""
    if is_quoted(text := cell.trusted()):
        with suppress(ValueError):
            return str(json.loads(text).encode().decode())
    return with_plain_spaces(text)


def flag_of(text: str, field: str) -> bool | None:
    """Whether text says yes or no for this field, if it says either."""
    flags = COOLING if field == "liquid_cooling" else FLAGS
    return flags.get(re.sub("[- ]cool(ed|ing)$", "", text.lower()))


def is_quoted(text: str) -> bool:
    return len(text) > 1 and text[0] == text[-1] == '"'


@contextmanager
def said_of(subject: str) -> Iterator[None]:
    """Makes a sentence about the subject from a ValueError's clause, such as "is not a number"."""
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{subject} {error}.") from None


def items_of(column: FieldPath, cell: Cell) -> list[Cell]:
    """The values of a list that is written in one cell."""
    if cell.fault or cell.is_number:
        return [cell]
    if column.is_numeric:
        texts = re.split(r";" if column.is_series else r"[;\n]|, ", cell.text.removesuffix(";"))
    else:
        texts = _ITEM.findall(cell.text)
    return [cell._replace(text=text.strip()) for text in texts]


def wanted_by(column: FieldPath) -> Wanted:
    name, unit = column.field.name, rule_of(column.field).unit
    return Wanted("money per million tokens" if name.startswith("price_per_million") else unit, name=name)


class CellReader:
    """Reads cells by a message's currency, ids and horizon, or else by those of what it goes `beside`.

    It looks at them when they are first needed.
    """

    def __init__(self, root: Message, beside: Collection[Problem | Catalog] = ()) -> None:
        self._sources: list[Any] = [root, *beside]
        self._problems = [source for source in self._sources if hasattr(source, "horizon")]
        self.counted: dict[str, str] = {}  # By workload, what its figures say that they count.

    @property
    def currency(self) -> str:
        return next(filter(None, (getattr(each, "currency_code", "") for each in self._sources)), "USD")

    @property
    def horizon(self) -> Horizon:
        horizons: list[Horizon] = [problem.horizon for problem in self._problems] or [Horizon()]
        return next((horizon for horizon in horizons if horizon.start), horizons[0])

    @property
    def calendar(self) -> Calendar | None:
        with suppress(ValueError):
            if 0 < self.horizon.periods <= MAX_PERIODS and "1900" < self.horizon.start < "9000":
                return Calendar.of(self.horizon)
        return None

    @cached_property
    def _names(self) -> dict[tuple[str, str], set[str]]:
        """The spellings of all that may be referred to, by its kind and its name in lower case."""
        names = defaultdict(set)
        for source in self._sources:
            for table in layout_of(source.DESCRIPTOR).tables:
                for column in table.columns:
                    kind = table.noun if column is table.key else column.name
                    is_text = column.field.type == column.field.TYPE_STRING
                    if kind in NOUNS.values() and is_text and not column.refers_to:
                        for row in table.rows_in(source):
                            names[kind, folded(column.value(row))].add(column.value(row))
        return names

    def name(self, kind: str, cell: Cell) -> str:
        """The id that a cell names: one of the problem's in any letter case, or a product of the catalog."""
        text = text_of(cell)
        if not kind or is_quoted(cell.text):
            return text
        if spellings := self._names.get((kind, folded(text))):
            return next(iter(spellings)) if len(spellings) == 1 else text
        is_of_a_catalog = kind in ("system", "model") and not isinstance(self._sources[0], Catalog)
        return self.product(kind, text).lower() if is_of_a_catalog else self.product(kind, text)

    def product(self, kind: str, text: str) -> str:
        """The built-in catalog's id for a name, unless a file of the user's gives that very name."""
        is_own = any(row.id == text for each in self._sources[1:] for row in getattr(each, f"{kind}s", ()))
        return text if is_own else built_in_id(kind, text) or text

    def text(self, column: FieldPath, cell: Cell, *, is_as_kept: bool = False) -> str:
        """The value of a field of text. What is in double quotes is taken as it is."""
        text, name = text_of(cell), column.field.name
        if column.is_map or is_quoted(cell.text):
            return text
        with said_of(quoted(text)):
            if column.field is START:
                return start_label(text, self.horizon, date_starts_quarter=is_as_kept)
            if column.refers_to == "period" and self.calendar:
                edge = 0 if name in _STARTS else -1 if name in _ENDS else None
                return (nearest_label if is_as_kept else period_label)(text, self.horizon, edge)
        return self.name(column.refers_to, cell)

    def read(self, entry: FieldCell, scope: Scope) -> Any:
        """A cell's value as the type of its field. Raises ValueError, with a remedy."""
        field, text = entry.column.leaf, text_of(entry.cell)
        if field.type == field.TYPE_STRING:
            return self.text(entry.column, entry.cell, is_as_kept=entry.is_as_kept)
        if field.enum_type is not None:
            return read_scalar(field, re.sub(r"[\s-]+", "_", text))
        if field.type in (field.TYPE_BOOL, field.TYPE_MESSAGE):
            if (flag := flag_of(text, field.name)) is None:
                raise ValueError(f"{quoted(text)} is neither true nor false. Write yes or no.")
            return flag
        if text.lower().replace(".", "") in ("nan", "inf", "-inf"):  # For validation to refuse.
            return read_scalar(field, text)
        if field.name.endswith("_month") and field.type == field.TYPE_INT32 and len(text) > 2:
            with suppress(StopIteration):
                return next(at for at, month in enumerate(_MONTHS) if month.startswith(text.lower()))
        number, unit = self.quantity(entry, scope)
        if field.type == field.TYPE_DOUBLE:
            return number
        if rule_of(field).unit == "months" and unit.counts and unit.counts[0].size < MONTH:
            number = math.ceil(number - 0.05)  # Weeks and days round up, but 31 days are one month.
        return read_scalar(field, f"{number:.15g}")

    def quantity(self, entry: FieldCell, scope: Scope) -> tuple[float, Unit]:
        """A cell's number in the unit of its field, and the unit that it was in."""
        gpus = self._gpus_per_unit.get(scope.system, 0) if scope.system else 0
        wanted = replace(
            wanted_by(entry.column), currency=scope.currency or self.currency, gpus_per_unit=gpus
        )
        around = [read_unit(text, wanted.unit) for text in (*entry.units, entry.title)]
        length = LENGTHS[self.calendar.months] if self.calendar else ""
        if wanted.name in PER_PERIOD:
            wanted = replace(wanted, name=length)
        elif wanted.unit == "periods" and re.search(
            "month|quarter|year", " ".join([entry.cell.text, *entry.units]), re.I
        ):
            wanted = replace(wanted, unit=LENGTHS[Calendar.of(self.horizon).months] + "s")
        elif wanted.unit.startswith("demand"):
            wanted = replace(wanted, worth=self._worth(scope.workload), month_seconds=scope.month_seconds)
            title = around[-1]
            # A title such as `Token forecast` says nothing of time, and so only has to agree.
            if title.scale == 1 and not title.per and wanted.worth.get(title.counted, not wanted.worth) == 1:
                around.pop()
        number, unit = read_quantity(entry.cell, entry.notation, wanted, *around)
        if wanted.unit.startswith("demand") and unit.counted not in ("", "ratio") and scope.workload:
            self.counted.setdefault(scope.workload, unit.counted)
        return number, unit

    def ratio(self, entry: FieldCell) -> float | None:
        """A cell's number if it is written as a ratio, as in `1.5x`."""
        with suppress(ValueError):
            around = map(read_unit, entry.units[:1])
            number, unit = read_quantity(entry.cell, entry.notation, Wanted("ratio"), *around)
            return number if unit.counted == "ratio" else None
        return None

    @cached_property
    def _gpus_per_unit(self) -> dict[str, int]:
        systems = (row for source in reversed(self._sources) for row in getattr(source, "systems", ()))
        return GPUS_PER_UNIT | {row.id: row.gpus_per_unit for row in systems if row.gpus_per_unit > 0}

    @cached_property
    def _worths(self) -> dict[str, dict[str, float]]:
        workloads: dict[str, Any] = {}
        for problem in reversed(self._problems):
            for row in getattr(problem, "workloads", ()):
                workloads.setdefault(row.id, type(row)()).MergeFrom(row)
        return {name: worth_to(row) for name, row in workloads.items()}

    def _worth(self, workload: str) -> dict[str, float]:
        counted = self.counted.get(workload)
        return self._worths.get(workload) or ({counted: 1} if counted else {})
