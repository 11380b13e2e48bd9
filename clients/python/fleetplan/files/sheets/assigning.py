"""Puts the cells of each field into the message, once every sheet has been gathered."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from google.protobuf.message import Message

from fleetplan.files.reading import Place, Reading, placeholder
from fleetplan.files.sheets.grid import Cell
from fleetplan.files.sheets.layout import CURRENCY, FieldPath
from fleetplan.files.sheets.values import START, CellReader, FieldCell, items_of
from fleetplan.schema.fields import entry_path
from fleetplan.schema.words import quoted


@dataclass
class _Field:
    """One field of one row, with the cells that give it."""

    row: Message
    column: FieldPath
    path: str
    currency_row: Any  # This row or one around it, whichever may name a currency.
    entries: list[FieldCell] = field(default_factory=list)

    @property
    def order(self) -> int:
        """When to fill it: the currency and the horizon before what they give meaning to, ids before uses."""
        if self.column.name == CURRENCY or (self.column.steps[0].name == "horizon" and "[" not in self.path):
            return 1 if self.column.field is START else 0
        if self.column.refers_to:
            return 3
        return 2 if self.column.field.message_type is None else 4


class FieldAssigner:
    """Gathers the cells of each field from all sheets, and then sets the fields."""

    def __init__(self, root: Message, reading: Reading) -> None:
        self._reading, self._cell_reader = reading, CellReader(root)
        self._fields: dict[str, _Field] = {}
        self._reported: set[tuple[Place, str]] = set()

    def add(self, row: Message, row_path: str, currency_row: Message, entry: FieldCell) -> None:
        path = f"{row_path}.{entry.column.name}"
        if path not in self._fields:
            self._fields[path] = _Field(row, entry.column, path, currency_row)
        self._fields[path].entries.append(entry)

    def finish(self) -> None:
        for target in sorted(self._fields.values(), key=lambda target: target.order):
            if currency := getattr(target.currency_row, CURRENCY, ""):
                target.entries = [entry._replace(currency=currency) for entry in target.entries]
            filled = [entry for entry in target.entries if not entry.cell.is_blank]
            unkeyed = next((entry for entry in filled if entry.key is None), None)
            if not filled:
                self._reading.blanks[target.path] = target.entries[0].cell.place
            elif target.column.is_map:
                self._fill_map(target, filled)
            elif not self._claim(target.path, filled[0].cell):
                continue
            elif unkeyed is None:
                self._fill_series(target)
            else:
                self._reading.places[target.path] = unkeyed.cell.place
                if rivals := [entry for entry in filled if entry is not unkeyed]:
                    self._claim(target.path, rivals[0].cell)  # This reports it as given twice.
                self._fill_cell(target, unkeyed)

    def _fill_cell(self, target: _Field, entry: FieldCell) -> None:
        column, path = target.column, target.path
        holder = column.holder(target.row)
        if column.field.is_repeated:
            for index, cell in enumerate(items_of(column, entry.cell)):
                value = self._read(f"{path}[{index}]", entry._replace(cell=cell))
                column.value(target.row).append(value)
        elif column.field.message_type is None:
            setattr(holder, column.field.name, self._read(path, entry))
        elif self._read(path, entry):
            column.value(target.row).SetInParent()
        elif holder.HasField(column.field.name):
            description = f"This says no, but {column.name} has values. Clear them, or say yes."
            self._fail(path, entry.cell, description)

    def _fill_map(self, target: _Field, filled: list[FieldCell]) -> None:
        self._reading.places.setdefault(target.path, filled[0].cell.place)
        for entry in filled:
            with self._reporting(target.path, entry.key or entry.cell):
                if entry.key is None or entry.key.is_blank:
                    name = target.column.name
                    raise ValueError(f"It needs a key. Use a sheet named {name}, or head this '{name}: KEY'.")
                key = self._cell_reader.name(target.column, entry.key)
                if self._claim(path := entry_path(target.path, key), entry.cell):
                    target.column.value(target.row)[key] = self._read(path, entry)

    def _fill_series(self, target: _Field) -> None:
        values, calendar = target.column.value(target.row), self._cell_reader.calendar
        cells = [(entry.key, entry) for entry in target.entries if entry.key]
        if calendar is None:
            self._fail(target.path, cells[0][0], "Periods need a horizon. Give horizon.start and .periods.")
            return
        values.extend([placeholder(target.column.field)] * calendar.periods)
        missing = set(range(calendar.periods))
        keys_are_valid = True
        for key, entry in cells:
            period = None
            with self._reporting(target.path, key):
                period = calendar.index(self._cell_reader.period(key))
            if period is None:
                keys_are_valid = False
            elif 0 <= period < calendar.periods:
                missing.discard(period)
                if self._claim(path := f"{target.path}[{period}]", key, entry.cell.place):
                    values[period] = self._read(path, entry)
            elif not entry.cell.is_blank:
                keys_are_valid = False
                horizon = calendar.span(range(calendar.periods))
                meant = f" is {label}, which" if (label := calendar.label(period)) != key.text else ""
                remedy = "Change the horizon, or start the period with # to leave it out."
                self._fail(target.path, key, f"{quoted(key.text)}{meant} is outside {horizon}. {remedy}")
        if missing and keys_are_valid:
            description = f"The series lacks {calendar.span(sorted(missing))}."
            self._fail(target.path, cells[-1][0], f"{description} Give every period of the horizon.")

    def _read(self, path: str, entry: FieldCell) -> Any:
        try:
            if entry.cell.is_blank:
                raise ValueError("The series has a blank here. Give a value, or 0 if that is meant.")
            return self._cell_reader.read(entry)
        except ValueError as error:
            self._fail(path, entry.cell, str(error))
            return placeholder(entry.column.leaf)

    def _claim(self, path: str, cell: Cell, place: Place | None = None) -> bool:
        """Records where a path is given, and says True. If it was given before, that is reported instead."""
        if earlier := self._reading.places.get(path):
            self._fail(path, cell, f"This was already given at {earlier}. Keep one.")
            return False
        self._reading.places[path] = place or cell.place
        return True

    @contextmanager
    def _reporting(self, path: str, cell: Cell) -> Iterator[None]:
        try:
            yield
        except ValueError as error:
            self._fail(path, cell, str(error))

    def _fail(self, path: str, cell: Cell, description: str) -> None:
        """Reports a fault once for each cell, so that a bad heading is not reported for each row under it."""
        report = (cell.place, description.partition(" at ")[0])
        if report in self._reported:
            self._reading.is_complete = False
        else:
            self._reported.add(report)
            self._reading.fail("BAD_VALUE", path, cell.place, description)
