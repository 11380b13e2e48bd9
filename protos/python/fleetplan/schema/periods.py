"""Periods (`2027-Q1`, `2027-01` or `2027`), and the blocks of hours that a day is cut into."""

import math
import re
from dataclasses import dataclass
from datetime import date
from itertools import pairwise
from typing import NamedTuple, Self

from fleetplan.schema.fields import fields_of, rule_of
from fleetplan.v1.problem_pb2 import Horizon

HOURS_PER_DAY = 24
MAX_PERIODS = rule_of(fields_of(Horizon())["periods"]).max
_SPELLINGS = {
    3: re.compile(r"([0-9]{4})-Q([1-4])"),
    1: re.compile(r"([0-9]{4})-(0[1-9]|1[0-2])"),
    12: re.compile(r"([0-9]{4})()"),
}


def _parse(label: str) -> tuple[int, int] | None:
    """A period's length in months, and the number of such periods since the year 0."""
    for months, spelling in _SPELLINGS.items():
        if match := spelling.fullmatch(label):
            return months, int(match[1]) * (12 // months) + int(match[2] or 1) - 1
    return None


@dataclass(frozen=True)
class Calendar:
    """Turns period numbers, 0 at the horizon's start, into labels and dates, and back.

    Quarters and years are fiscal, and a fiscal year is named for the calendar year in which it ends.
    """

    months: int  # The length of a period.
    origin: int  # The horizon's start, in periods since the year 0.
    periods: int
    year_start_month: int = 1

    @classmethod
    def of(cls, horizon: Horizon) -> Self:
        start = _parse(horizon.start)
        if start is None:
            raise ValueError(f"{horizon.start!r} is not a period")
        return cls(*start, horizon.periods, horizon.fiscal_year_start_month or 1)

    @property
    def labels(self) -> list[str]:
        return [self.label(period) for period in range(self.periods)]

    def label(self, period: int) -> str:
        """The label of any period, inside the horizon or not."""
        year, part = divmod(self.origin + period, 12 // self.months)
        if self.months == 12:
            return f"{year:04}"
        return f"{year:04}-Q{part + 1}" if self.months == 3 else f"{year:04}-{part + 1:02}"

    def index(self, label: str) -> int:
        """The number of any period. Raises ValueError unless it is spelt as the horizon's start is."""
        parsed = _parse(label)
        if parsed is None or parsed[0] != self.months:
            raise ValueError(f"{label!r} is not a period such as {self.label(0)}")
        return parsed[1] - self.origin

    def periods_up(self, months: int) -> int:
        """A lead time or a term, rounded up to whole periods."""
        return math.ceil(months / self.months)

    def first_day(self, period: int) -> date:
        """The date on which any period starts. Raises ValueError outside the years 1 to 9999."""
        year, month = divmod((self.origin + period) * self.months - self._months_early, 12)
        return date(year, month + 1, 1)

    def period_of(self, day: date) -> int:
        """The number of the period that holds a date."""
        return (day.year * 12 + day.month - 1 + self._months_early) // self.months - self.origin

    def year_of(self, period: int) -> int:
        """The fiscal year that holds any period."""
        early = (13 - self.year_start_month) % 12 if self.months == 1 else 0
        return ((self.origin + period) * self.months + early) // 12

    @property
    def _months_early(self) -> int:
        """How long before January the year of a label starts."""
        return 0 if self.months == 1 else (13 - self.year_start_month) % 12

    def window(self, first: str, last: str) -> range:
        """The periods from `first` to `last` that lie in the horizon. An empty label is an open end."""
        start = max(self.index(first), 0) if first else 0
        return range(start, min(self.index(last) + 1, self.periods) if last else self.periods)

    def span(self, periods: "list[int] | range") -> str:
        """Rising period numbers in words: `2027-Q1 to 2027-Q3 and 2028-Q2`."""
        firsts = [period for period in periods if period - 1 not in periods]
        lasts = [period for period in periods if period + 1 not in periods]
        return " and ".join(
            self.label(first) if first == last else f"{self.label(first)} to {self.label(last)}"
            for first, last in zip(firsts, lasts, strict=True)
        )


class DayBlock(NamedTuple):
    label: str  # `08:00-18:00`, or empty for a day that is not cut.
    hours: list[int]

    @property
    def share(self) -> float:
        """The block's share of the day, and so of any period."""
        return len(self.hours) / HOURS_PER_DAY


def blocks_of(horizon: Horizon) -> list[DayBlock]:
    starts = list(horizon.block_start_hours)
    if len(starts) < 2:
        return [DayBlock("", list(range(HOURS_PER_DAY)))]
    blocks = []
    for start, end in pairwise([*starts, starts[0] + HOURS_PER_DAY]):
        label = f"{start:02}:00-{end % HOURS_PER_DAY or HOURS_PER_DAY:02}:00"
        blocks.append(DayBlock(label, [hour % HOURS_PER_DAY for hour in range(start, end)]))
    return blocks
