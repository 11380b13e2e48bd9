"""Turns a row of figures by month, week or period into one value for each period of the horizon."""

import math
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from fleetplan.files.reading import FileError, Place
from fleetplan.files.sheets.values import PER_PERIOD, FieldCell, text_of
from fleetplan.files.tables.cells import BadCellError, Cell
from fleetplan.files.tables.periods import LENGTHS, months_in
from fleetplan.files.tables.timeline import DaySpan, read_timeline, shares_by_period, span_of
from fleetplan.schema.periods import MAX_PERIODS, Calendar
from fleetplan.schema.words import quoted
from fleetplan.v1 import Horizon


class PeriodValue(NamedTuple):
    value: float
    most: float  # Of the months or weeks in the period.
    place: Place


class Series:
    """The cells of one row's series, laid against the horizon. Raises FileError unless they cover it."""

    def __init__(self, entries: list[FieldCell], horizon: Horizon) -> None:
        self._entries, self._calendar = entries, Calendar.of(horizon)
        self._keys = [entry.key or entry.cell for entry in entries]
        try:
            self._spans = read_timeline([_text(key) for key in self._keys], horizon, entries[0].axis)
        except BadCellError as error:
            raise _refusal(self._keys[error.index], str(error)) from None
        self._shares = shares_by_period(self._spans, self._calendar)
        self._periods = range(self._calendar.periods)

    def outside(self) -> tuple[Cell, str] | None:
        """The first heading of figures that lie wholly outside the horizon, and all such periods in words."""
        inside = {index for period in self._periods for index in self._shares.get(period, ())}
        unused = {at for at, entry in enumerate(self._entries) if not entry.cell.is_blank} - inside
        periods = [period for period, shares in self._shares.items() if not unused.isdisjoint(shares)]
        return (self._keys[min(unused)], self._calendar.span(periods)) if unused else None

    def whole_periods(self) -> list[int]:
        return [period for period, shares in self._shares.items() if math.isclose(sum(shares.values()), 1)]

    def values(self, read: Callable[[FieldCell, int, DaySpan], float]) -> list[PeriodValue]:
        """Each period's value, given a way to read a cell for a period."""
        if missing := [period for period in self._periods if period not in self._shares]:
            description = (
                f"The series lacks {self._calendar.span(missing)}. Give every period of the horizon."
            )
            raise FileError(description, self._keys[-1].place, "BAD_VALUE")
        return [self._value(period, read) for period in self._periods]

    def _value(self, period: int, read: Callable[[FieldCell, int, DaySpan], float]) -> PeriodValue:
        shares = self._shares[period]
        self._check_whole(period, shares)
        values = [read(self._entries[index], period, self._spans[index]) for index in shares]
        name, place = self._entries[0].column.field.name, self._entries[min(shares)].cell.place
        if len(set(values)) == 1 and name not in PER_PERIOD:
            value = values[0]
        elif name in PER_PERIOD:
            days = span_of(period, self._calendar).days
            parts = (round(share * days) / self._spans[index].days for index, share in shares.items())
            value = sum(each * part for each, part in zip(values, parts, strict=True))
        elif name.startswith("peak_"):
            value = max(values)
        elif name.endswith(("power_kw", "cooling_kw", "grid_kw", "positions")) or name.startswith("max_"):
            value = min(values)  # A limit must hold for the whole period.
        else:
            value = math.fsum(each * share for each, share in zip(values, shares.values(), strict=True))
        return PeriodValue(value, max(value, *values), place)

    def _check_whole(self, period: int, shares: dict[int, float]) -> None:
        seen: dict[DaySpan, int] = {}
        for index in shares:
            if (earlier := seen.setdefault(self._spans[index], index)) != index:
                raise _refusal(
                    self._keys[index], f"was already given at {self._keys[earlier].place}. Keep one"
                )
        if not math.isclose(covered := sum(shares.values()), 1):
            days = span_of(period, self._calendar).days
            length = LENGTHS[self._calendar.months]
            label = self._calendar.label(period)
            fault = f"is in {label}, but the figures cover {round(covered * days)} days, and that has {days}."
            raise _refusal(self._keys[max(shares)], f"{fault} Give each {length} whole, and once")


def fill_horizon(horizon: Horizon, entries: list[FieldCell]) -> None:
    """Gives a horizon the start and the length that it lacks: the whole quarters, or years, of a series."""
    entries = [entry for entry in entries if entry.key and not entry.cell.is_blank]
    is_yearly = all(months_in(entry.key.text) == 12 for entry in entries if entry.key)
    start = horizon.start or ("2000" if is_yearly else "2000-Q1")
    trial = Horizon(start=start, fiscal_year_start_month=horizon.fiscal_year_start_month or None)
    with suppress(ValueError):
        if entries and (whole := Series(entries, trial).whole_periods()):
            first = 0 if horizon.start else whole[0]
            horizon.start = Calendar.of(trial).label(first)
            horizon.periods = horizon.periods or min(max(whole[-1] + 1 - first, 1), int(MAX_PERIODS))


def _text(key: Cell) -> str:
    try:
        return text_of(key)
    except ValueError as error:
        raise FileError(str(error), key.place, "BAD_VALUE") from None


def _refusal(key: Cell, clause: str) -> FileError:
    return FileError(f"{quoted(key.text)} {clause}.", key.place, "BAD_VALUE")
