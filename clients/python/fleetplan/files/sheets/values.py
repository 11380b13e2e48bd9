"""Reads a cell as the type of its field."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import date
from fractions import Fraction
from functools import cached_property
from typing import Any, NamedTuple

from google.protobuf.message import Message

from fleetplan.files.sheets.grid import Cell
from fleetplan.files.sheets.headings import ERROR
from fleetplan.files.sheets.layout import NOUNS, FieldPath, layout_of
from fleetplan.files.sheets.periods import period_label, start_label
from fleetplan.files.sheets.units import scale_of
from fleetplan.files.tables.numbers import Notation
from fleetplan.schema.fields import rule_of
from fleetplan.schema.periods import MAX_PERIODS, Calendar
from fleetplan.schema.scalars import read_scalar
from fleetplan.schema.words import quoted
from fleetplan.v1 import Catalog, Horizon

START = Horizon.DESCRIPTOR.fields_by_name["start"]
FLAGS = dict.fromkeys(("true", "yes", "y", "1"), True) | dict.fromkeys(("false", "no", "n", "0"), False)
_ITEM = re.compile(r'"(?:[^"\\]|\\.)*"(?=\s*(?:[;,\n]|$))|[^\s;,][^;,\n]*')


class FieldCell(NamedTuple):
    """One cell of a field. `key` is the cell with its period or map key, and `unit` that with its unit."""

    column: FieldPath
    cell: Cell
    key: Cell | None = None
    unit: Cell | None = None
    notation: Notation = Notation()  # That of its sheet.
    currency: str = ""  # Set if its row has a currency of its own.


def text_of(cell: Cell) -> str:
    """A cell's text, without any double quotes and JSON escapes. Raises ValueError for a faulty cell."""
    text = cell.text
    if cell.fault or ERROR.fullmatch(text):
        raise ValueError(cell.fault or f"The cell holds the error {quoted(text)}. Mend its formula.")
    if is_quoted(text):
        with suppress(ValueError):
            return str(json.loads(text).encode().decode())
    return text


def is_quoted(text: str) -> bool:
    return len(text) > 1 and text[0] == text[-1] == '"'


@contextmanager
def said_of(subject: str) -> Iterator[None]:
    """Makes a sentence about the subject from a ValueError's clause, such as "is not a number"."""
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{subject} {error}.") from None


def digits_and_unit(cell: Cell, notation: Notation) -> tuple[str, str]:
    """A cell's number in plain digits, and the unit that is typed with it. Raises ValueError."""
    text = text_of(cell)
    with said_of(quoted(text)):
        return notation.read(text) if isinstance(cell.value, str) else (text, "")


def read_flag(text: str) -> bool:
    if text.lower() not in FLAGS:
        raise ValueError(f"{quoted(text)} is neither yes nor no. Write one of those.")
    return FLAGS[text.lower()]


def items_of(column: FieldPath, cell: Cell) -> list[Cell]:
    """The values of a list that is written in one cell."""
    if cell.fault or not isinstance(cell.value, str):
        return [cell]
    if column.is_numeric:
        texts = re.split(r";" if column.is_series else r"[;\n]|, ", cell.value.removesuffix(";"))
    else:
        texts = _ITEM.findall(cell.value)
    return [cell._replace(value=text.strip()) for text in texts]


class CellReader:
    """Reads cells by a message's currency, ids and horizon. It looks at the last two when first needed."""

    def __init__(self, root: Message) -> None:
        self._root = root
        self._horizon: Horizon = getattr(root, "horizon", Horizon())

    @property
    def currency(self) -> str:
        return getattr(self._root, "currency_code", "") or "USD"

    @cached_property
    def calendar(self) -> Calendar | None:
        with suppress(ValueError):
            if 0 < self._horizon.periods <= MAX_PERIODS:
                return Calendar.of(self._horizon)
        return None

    @cached_property
    def _names(self) -> dict[tuple[str, str], set[str]]:
        """The spellings of all that may be referred to, by its kind and its name in lower case."""
        names = defaultdict(set)
        for table in layout_of(self._root.DESCRIPTOR).tables:
            for column in table.columns:
                kind = table.noun if column is table.key else column.name
                is_text = column.field.type == column.field.TYPE_STRING
                if kind in NOUNS.values() and is_text and not column.refers_to:
                    for row in table.rows_in(self._root):
                        names[kind, column.value(row).lower()].add(column.value(row))
        return names

    def period(self, cell: Cell, *, is_start: bool = False) -> str:
        """The label of the period that a cell names. Text in double quotes is taken as it is."""
        text, month = text_of(cell), self._horizon.fiscal_year_start_month or None
        if is_quoted(cell.text):
            return text
        with said_of(quoted(text)):
            if is_start:
                return start_label(text, month)
            return period_label(text, self.calendar, month) if self.calendar else text

    def name(self, column: FieldPath, cell: Cell) -> str:
        """The id that a cell names, in the id's own letter case. The catalog's ids are in lower case."""
        text = text_of(cell)
        if not column.refers_to or is_quoted(cell.text):
            return text
        spellings = self._names.get((column.refers_to, text.lower()), set())
        if len(spellings) == 1:
            return next(iter(spellings))
        may_be_built_in = column.refers_to in ("system", "model") and not isinstance(self._root, Catalog)
        return text.lower() if may_be_built_in and not spellings else text

    def text(self, column: FieldPath, cell: Cell) -> str:
        """The value of a field of text."""
        if column.field is START or column.refers_to == "period":
            return self.period(cell, is_start=column.field is START)
        return text_of(cell) if column.is_map else self.name(column, cell)

    def read(self, entry: FieldCell) -> Any:
        """A cell's value as the type of its field. Raises ValueError, with a remedy."""
        column, cell, field = entry.column, entry.cell, entry.column.leaf
        text = text_of(cell)
        if column.is_numeric:
            try:
                number = self._number(entry)
            except ValueError as error:
                units = [cell.shown] if isinstance(cell.value, float) else []
                units += [entry.unit.text] if entry.unit else []
                written = quoted(text) + "".join(f" in {quoted(unit)}" for unit in units if unit)
                raise ValueError(f"{written} {error}.") from None
            return number if field.type == field.TYPE_DOUBLE else read_scalar(field, f"{number:.15g}")
        if field.type == field.TYPE_STRING:
            return self.text(column, cell)
        if field.enum_type is not None:
            return read_scalar(field, re.sub(r"[\s-]+", "_", text))
        return read_flag(text)

    def _number(self, entry: FieldCell) -> float:
        value, unit = entry.cell.value, rule_of(entry.column.field).unit
        if isinstance(value, date | bool):
            raise ValueError("is not a number. Format the cell as one, and type it again")
        if isinstance(value, float):
            digits, written = repr(value), entry.cell.shown
        elif value.startswith("="):
            raise ValueError("is a formula that was never calculated. Save its value")
        elif value.lower() in ("nan", "inf", "-inf"):  # For validation to refuse.
            return float(value)
        else:
            digits, written = entry.notation.read(value)
        heading = entry.unit.text if entry.unit else ""
        number = float(digits)
        if heading == "%" and not written and 0 < abs(number) < 1:
            raise ValueError(f"could be {number:g}% or {number * 100:g}%. Write one of those")
        scale = scale_of(written, heading, unit, entry.currency or self.currency)
        if entry.cell.is_scaled and scale != 1 and isinstance(value, float):
            raise ValueError("is scaled by both its number format and its heading. Keep one of the two")
        # A cell that is shown as a percentage holds the fraction already.
        if scale == 1 or (written == "%" and isinstance(value, float)):
            return number
        try:
            return float(Fraction(digits) * scale)  # Exact, so that 70% is the 0.7 that one would type.
        except OverflowError:
            raise ValueError("is too large. Give a smaller number") from None
