"""Puts the cells of each field into the message, once every sheet has been gathered."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from enum import IntEnum, auto
from typing import Any

from google.protobuf.message import Message

from fleetplan.files.reading import FileError, Place, Reading, placeholder
from fleetplan.files.sheets.layout import CURRENCY, FieldPath
from fleetplan.files.sheets.series import Series, fill_horizon
from fleetplan.files.sheets.values import START, CellReader, FieldCell, Scope, is_quoted, items_of
from fleetplan.files.tables.cells import Cell
from fleetplan.files.tables.timeline import DaySpan
from fleetplan.schema.fields import entry_path, rule_of
from fleetplan.schema.periods import Calendar
from fleetplan.v1 import Model, System

_PRODUCTS = {System.DESCRIPTOR: ("system", "gpus_per_unit"), Model.DESCRIPTOR: ("model", "layers")}


class _Stage(IntEnum):
    """When a field is filled: each after those that give it its meaning."""

    CURRENCY_AND_YEAR = auto()
    START = auto()
    HORIZON = auto()
    DEFINITIONS = auto()
    IDS = auto()
    REFERENCES = auto()
    FIGURES = auto()
    DEMAND = auto()
    PEAKS = auto()
    PRESENCE = auto()  # A yes or a no for a nested message.


@dataclass
class _Field:
    """One field of one row, with the cells that give it."""

    row: Any
    column: FieldPath
    path: str
    currency_row: Any  # This row or one around it, whichever may name a currency.
    entries: list[FieldCell] = field(default_factory=list)
    is_typed: bool = False  # Whether it is from YAML, which has noted its places and split its list.

    @property
    def stage(self) -> _Stage:
        described = self.column.field
        if self.column.name == CURRENCY or described.name == "fiscal_year_start_month":
            return _Stage.CURRENCY_AND_YEAR
        if described.containing_type is START.containing_type:
            return _Stage.START if described is START else _Stage.HORIZON
        if rule_of(described).unit.startswith("demand"):
            return _Stage.PEAKS if described.name == "peak_demand" else _Stage.DEMAND
        if described.message_type is not None and not self.column.is_map:
            return _Stage.PRESENCE
        if self.column.refers_to or rule_of(described).key:
            return _Stage.REFERENCES if self.column.refers_to else _Stage.IDS
        is_figure = self.column.is_numeric and described.name not in ("gpus_per_unit", "layers")
        return _Stage.FIGURES if is_figure else _Stage.DEFINITIONS

    @property
    def scope(self) -> Scope:
        row_id = getattr(self.row, "id", "")
        named = getattr(self.row, "workloads", None) or [row_id]
        system = row_id if isinstance(self.row, System) else getattr(self.currency_row, "system", "")
        return Scope(
            getattr(self.currency_row, CURRENCY, ""),
            workload=named[0] if isinstance(named[0], str) else "",
            system=system if self.stage is _Stage.FIGURES else "",
        )


class FieldAssigner:
    """Gathers the cells of each field from all sheets and from YAML, and then sets the fields."""

    def __init__(self, root: Message, reading: Reading) -> None:
        self._reading, self._cell_reader = reading, CellReader(root, reading.beside)
        self._root: Any = root
        self._fields: dict[tuple[str, bool], _Field] = {}
        self._reported: set[tuple[Place, str]] = set()
        self._busiest: dict[str, list[float]] = {}  # By row, where its demand was rolled up.
        self._ratios: set[str] = set()  # The paths of the peaks that are given as ratios.

    def add(
        self, row: Message, row_path: str, currency_row: Message, entry: FieldCell, *, is_typed: bool = False
    ) -> None:
        path = f"{row_path}.{entry.column.name}"
        if (path, is_typed) not in self._fields:
            self._fields[path, is_typed] = _Field(row, entry.column, path, currency_row, is_typed=is_typed)
        self._fields[path, is_typed].entries.append(entry)

    def has_unit(self, workload: str) -> bool:
        """Whether the figures of a workload's demand said what they count."""
        return workload in self._cell_reader.counted

    def finish(self) -> None:
        targets = sorted(self._fields.values(), key=lambda target: target.stage)
        later = [target for target in targets if target.stage > _Stage.HORIZON]
        for target in (target for target in targets if target.stage <= _Stage.HORIZON):
            self._fill(target)
        self._take_horizon(later)
        for target in later:
            self._fill(target)
        of_demand = (target for target in targets if target.stage in (_Stage.DEMAND, _Stage.PEAKS))
        for path, row in {target.path.rpartition(".")[0]: target.row for target in of_demand}.items():
            if hasattr(row, "peak_demand"):
                self._settle_peak(path, row)

    def _take_horizon(self, targets: list[_Field]) -> None:
        """Takes what a mapping leaves unsaid of the horizon from its forecast."""
        forecasts = (target.entries for target in targets if target.column.name == "demand")
        entries = next((each for each in forecasts if each[0].is_as_kept and each[0].key), None)
        if entries and not (self._root.horizon.start and self._root.horizon.periods):
            with suppress(FileError):  # Reading the series reports it.
                fill_horizon(self._root.horizon, entries)

    def _fill(self, target: _Field) -> None:
        filled = [entry for entry in target.entries if not entry.cell.is_blank]
        unkeyed = next((entry for entry in filled if entry.key is None), None)
        if target.is_typed and target.column.field.is_repeated:
            target.row.ClearField(target.column.field.name)
        if target.is_typed and not target.column.is_map:
            self._fill_cells(target, target.entries)
        elif not filled:
            self._reading.blanks[target.path] = target.entries[0].cell.place
        elif target.column.is_map:
            self._fill_map(target, filled)
        elif not self._claim(target.path, filled[0].cell):
            return
        elif unkeyed is None:
            self._fill_series(target)
        else:
            self._reading.places[target.path] = unkeyed.cell.place
            if rivals := [entry for entry in filled if entry is not unkeyed]:
                self._claim(target.path, rivals[0].cell)  # This reports it as given twice.
            cells = (
                items_of(target.column, unkeyed.cell) if target.column.field.is_repeated else [unkeyed.cell]
            )
            self._fill_cells(target, [unkeyed._replace(cell=cell) for cell in cells])

    def _fill_cells(self, target: _Field, entries: list[FieldCell]) -> None:
        column, path, entry = target.column, target.path, entries[0]
        holder = column.holder(target.row)
        if column.field.is_repeated:
            for index, entry in enumerate(entries):
                column.value(target.row).append(self._read(f"{path}[{index}]", entry, target.scope))
        elif column.field.message_type is None:
            value = self._read(path, entry, target.scope)
            kind, defining = _PRODUCTS.get(holder.DESCRIPTOR, ("", ""))
            # A row that does not define a product of its own can only be about the catalog's.
            if (
                kind
                and column.name == "id"
                and not getattr(holder, defining)
                and not is_quoted(entry.cell.text)
            ):
                value = self._cell_reader.product(kind, value)
            setattr(holder, column.field.name, value)
        elif self._read(path, entry, target.scope):
            column.value(target.row).SetInParent()
        elif holder.HasField(column.field.name):
            description = f"This says no, but {column.name} has values. Clear them, or say yes."
            self._fail(path, entry.cell.place, description)

    def _fill_map(self, target: _Field, filled: list[FieldCell]) -> None:
        self._reading.places.setdefault(target.path, filled[0].cell.place)
        for entry in filled:
            with self._reporting(target.path, entry.key or entry.cell):
                if entry.key is None or entry.key.is_blank:
                    name = target.column.name
                    raise ValueError(f"It needs a key. Use a sheet named {name}, or head this '{name}: KEY'.")
                key = self._cell_reader.name(target.column.refers_to, entry.key)
                if self._claim(path := entry_path(target.path, key), entry.cell):
                    target.column.value(target.row)[key] = self._read(path, entry, target.scope)

    def _fill_series(self, target: _Field) -> None:
        values = target.column.value(target.row)
        calendar = self._cell_reader.calendar
        entries = [entry for entry in target.entries if entry.key]
        scope = target.scope

        def read(entry: FieldCell, period: int, span: DaySpan) -> float:
            within = scope._replace(month_seconds=span.month_seconds)
            return float(self._read(f"{target.path}[{period}]", entry, within))

        try:
            if calendar is None or not self._root.horizon.start:
                place = (entries[0].key or entries[0].cell).place
                raise FileError("Periods need a horizon. Give horizon.start and .periods.", place)
            series = Series(entries, self._cell_reader.horizon)
            if outside := series.outside():
                self._leave_out(*outside, entries[0])
            periods = series.values(read)
        except FileError as error:
            self._fail(target.path, error.place, str(error))
            values.append(placeholder(target.column.field))
            return
        values.extend(period.value for period in periods)
        self._reading.places |= {f"{target.path}[{at}]": period.place for at, period in enumerate(periods)}
        if target.column.name == "demand" and any(period.most > period.value for period in periods):
            self._busiest[target.path.rpartition(".")[0]] = [period.most for period in periods]

    def _leave_out(self, heading: Cell, periods: str, entry: FieldCell) -> None:
        """Lists the figures outside the horizon. In a sheet made for the problem, they are a mistake."""
        if not (entry.is_as_kept or self._reading.may_overrun):
            calendar = Calendar.of(self._cell_reader.horizon)
            fault = f"The figures for {periods} are outside {calendar.span(range(calendar.periods))}."
            remedy = "Change the horizon, or start each such period with # to leave it out."
            raise FileError(f"{fault} {remedy}", heading.place)
        self._reading.list_left_out(heading.place.whole_sheet, f"the figures for {periods}")

    def _settle_peak(self, path: str, row: Any) -> None:
        """Turns a ratio into a peak. Where months were rolled up, the busiest is the least peak."""
        means, peaks = list(row.demand), list(row.peak_demand)
        busiest, peak_path = self._busiest.get(path, means), f"{path}.peak_demand"
        is_ratio, periods = peak_path in self._ratios, max(len(means), len(peaks))
        if is_ratio and not means:
            description = "A peak that is a ratio needs the demand. Give that too."
            self._fail(peak_path, self._reading.places[peak_path], description)
        elif (is_ratio or path in self._busiest) and {len(means), len(peaks) or 1} <= {1, periods}:
            columns = (values * (periods // len(values)) for values in (peaks or busiest, busiest, means))
            figures = list(zip(*columns, strict=True))
            if is_ratio:
                row.peak_demand[:] = [ratio * most for ratio, most, _ in figures]
            else:  # A peak below its mean is left for validation to refuse.
                row.peak_demand[:] = [
                    peak if peak < mean else max(peak, most) for peak, most, mean in figures
                ]

    def _read(self, path: str, entry: FieldCell, scope: Scope) -> Any:
        try:
            if entry.cell.is_blank:
                raise ValueError("The series has a blank here. Give a value, or 0 if that is meant.")
            if entry.column.name == "peak_demand" and (ratio := self._cell_reader.ratio(entry)) is not None:
                self._ratios.add(path.rpartition("[")[0])
                return ratio
            if path.rpartition("[")[0] in self._ratios:
                raise ValueError(
                    "Other peaks of this workload are ratios. Write this as one too, as in 1.5x."
                )
            return self._cell_reader.read(entry, scope)
        except ValueError as error:
            self._fail(path, entry.cell.place, str(error))
            return placeholder(entry.column.leaf)

    def _claim(self, path: str, cell: Cell) -> bool:
        """Records where a path is given, and says True. If it was given before, that is reported instead."""
        if earlier := self._reading.places.get(path):
            self._fail(path, cell.place, f"This was already given at {earlier}. Keep one.")
            return False
        self._reading.places[path] = cell.place
        return True

    @contextmanager
    def _reporting(self, path: str, cell: Cell) -> Iterator[None]:
        try:
            yield
        except ValueError as error:
            self._fail(path, cell.place, str(error))

    def _fail(self, path: str, place: Place, description: str) -> None:
        """Reports a fault once for each cell, so that a bad heading is not reported for each row under it."""
        report = (place, description.partition(" at ")[0])
        if report in self._reported and place.column:
            self._reading.is_complete = False
        else:
            self._reported.add(report)
            self._reading.fail("BAD_VALUE", path, place, description)
