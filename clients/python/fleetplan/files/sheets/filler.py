"""Puts the cells of each field into the message, once every sheet has been gathered."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from google.protobuf.message import Message

from fleetplan.files.reading import Place, Reading, stand_in
from fleetplan.files.sheets.grid import Cell
from fleetplan.files.sheets.layout import CURRENCY, Column
from fleetplan.files.sheets.numbers import Notation
from fleetplan.files.sheets.values import START, Context, Entry, items_of
from fleetplan.schema.fields import entry_path
from fleetplan.schema.words import quoted

Given = tuple[Entry, Notation]


@dataclass
class _Field:
    row: Message
    column: Column
    path: str
    payer: Any  # The row that names the currency: this one, or one around it.
    cells: list[Given] = field(default_factory=list)

    @property
    def turn(self) -> int:
        """The currency and the horizon come before what they give meaning to, and ids before their uses."""
        if self.column.name == CURRENCY or (self.column.steps[0].name == "horizon" and "[" not in self.path):
            return 1 if self.column.field is START else 0
        if self.column.refers_to:
            return 3
        return 2 if self.column.field.message_type is None else 4


class Filler:
    def __init__(self, root: Message, reading: Reading) -> None:
        self._reading, self._context = reading, Context(root)
        self._fields: dict[str, _Field] = {}
        self._told: set[tuple[Place, str]] = set()

    def add(self, row: Message, row_path: str, payer: Message, entry: Entry, notation: Notation) -> None:
        path = f"{row_path}.{entry.column.name}"
        if path not in self._fields:
            self._fields[path] = _Field(row, entry.column, path, payer)
        self._fields[path].cells.append((entry, notation))

    def finish(self) -> None:
        for target in sorted(self._fields.values(), key=lambda target: target.turn):
            if currency := getattr(target.payer, CURRENCY, ""):
                target.cells = [
                    (entry._replace(currency=currency), notation) for entry, notation in target.cells
                ]
            filled = [given for given in target.cells if not given[0].cell.is_blank]
            if not filled:
                self._reading.blanks[target.path] = target.cells[0][0].cell.place
            elif target.column.is_map:
                self._fill_map(target, filled)
            elif self._claim(target.path, filled[0][0].cell):
                whole = [given for given in filled if given[0].key is None]
                if whole and len(filled) > 1:
                    self._reading.places[target.path] = whole[0][0].cell.place
                    self._claim(target.path, next(given for given in filled if given is not whole[0])[0].cell)
                if whole:
                    self._fill_cell(target, *whole[0])
                else:
                    self._fill_series(target)

    def _fill_cell(self, target: _Field, entry: Entry, notation: Notation) -> None:
        column, path = target.column, target.path
        holder = column.holder(target.row)
        if column.field.is_repeated:
            for index, cell in enumerate(items_of(column, entry.cell)):
                value = self._read(f"{path}[{index}]", entry._replace(cell=cell), notation)
                column.value(target.row).append(value)
        elif column.field.message_type is None:
            setattr(holder, column.field.name, self._read(path, entry, notation))
        elif self._read(path, entry, notation):
            column.value(target.row).SetInParent()
        elif holder.HasField(column.field.name):
            self._fail(
                path, entry.cell, f"This says no, but {column.name} has values. Clear them, or say yes."
            )

    def _fill_map(self, target: _Field, filled: list[Given]) -> None:
        self._reading.places.setdefault(target.path, filled[0][0].cell.place)
        for entry, notation in filled:
            with self._telling(target.path, entry.key or entry.cell):
                if entry.key is None or entry.key.is_blank:
                    name = target.column.name
                    raise ValueError(f"It needs a key. Use a sheet named {name}, or head this '{name}: KEY'.")
                key = self._context.name(target.column, entry.key)
                if self._claim(path := entry_path(target.path, key), entry.cell):
                    target.column.value(target.row)[key] = self._read(path, entry, notation)

    def _fill_series(self, target: _Field) -> None:
        values, calendar = target.column.value(target.row), self._context.calendar
        cells = [(entry.key, entry, notation) for entry, notation in target.cells if entry.key]
        if calendar is None:
            self._fail(target.path, cells[0][0], "Periods need a horizon. Give horizon.start and .periods.")
            return
        values.extend([stand_in(target.column.field)] * calendar.periods)
        missing, is_sound = set(range(calendar.periods)), True
        for key, entry, notation in cells:
            period = None
            with self._telling(target.path, key):
                period = calendar.index(self._context.period(key))
            if period is None:
                is_sound = False
            elif 0 <= period < calendar.periods:
                missing.discard(period)
                if self._claim(path := f"{target.path}[{period}]", key, entry.cell.place):
                    values[period] = self._read(path, entry, notation)
            elif not entry.cell.is_blank:
                is_sound, horizon = False, calendar.span(range(calendar.periods))
                meant = f" is {label}, which" if (label := calendar.label(period)) != key.text else ""
                remedy = "Change the horizon, or start the period with # to leave it out."
                self._fail(target.path, key, f"{quoted(key.text)}{meant} is outside {horizon}. {remedy}")
        if missing and is_sound:
            lacking = calendar.span(sorted(missing))
            self._fail(
                target.path, cells[-1][0], f"The series lacks {lacking}. Give every period of the horizon."
            )

    def _read(self, path: str, entry: Entry, notation: Notation) -> Any:
        try:
            if entry.cell.is_blank:
                raise ValueError("The series has a blank here. Give a value, or 0 if that is meant.")
            return self._context.read(entry, notation)
        except ValueError as error:
            self._fail(path, entry.cell, str(error))
            return stand_in(entry.column.leaf)

    def _claim(self, path: str, cell: Cell, place: Place | None = None) -> bool:
        """Whether nothing has given this path yet."""
        if earlier := self._reading.places.get(path):
            self._fail(path, cell, f"This was already given at {earlier}. Keep one.")
            return False
        self._reading.places[path] = place or cell.place
        return True

    @contextmanager
    def _telling(self, path: str, cell: Cell) -> Iterator[None]:
        try:
            yield
        except ValueError as error:
            self._fail(path, cell, str(error))

    def _fail(self, path: str, cell: Cell, description: str) -> None:
        """A bad heading is told once, and not for each row under it."""
        told = (cell.place, description.partition(" at ")[0])
        if told in self._told:
            self._reading.whole = False
        else:
            self._told.add(told)
            self._reading.fail("BAD_VALUE", path, cell.place, description)
