"""A history of demand, by the problem's periods."""

import math
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date
from itertools import pairwise
from statistics import fmean, median
from typing import NamedTuple

import numpy as np

from fleetplan.schema.periods import Calendar
from fleetplan.schema.words import count, quoted, suggest
from fleetplan.solver.inputs.validate.findings import Findings, refusal
from fleetplan.v1 import DemandRecord, Horizon, Problem

_USUALLY_KNOWN = 4
_MOST_PERIODS = 240
_SLACK_DAYS = 8  # Weeks do not fill a quarter, and months differ in length.


class _Recorded(NamedTuple):
    """A record's demand, from a day on. A date stands for one day."""

    start: date
    days: int
    demand: float


@dataclass(frozen=True)
class History:
    """Each workload's demand by period. Period 0 is the first to replay, and earlier ones are known."""

    calendar: Calendar
    records: dict[str, dict[int, float]]  # By workload and period.
    part_periods: list[str]  # The labels of those at either end that are left out, being partly recorded.

    def known(self, workload: str, before: int) -> list[float]:
        """Each period's demand, as far as it could be known then. A gap at the end holds the last value."""
        past = sorted(pair for pair in self.records[workload].items() if pair[0] < before)
        if not past:
            return [0]
        periods, demands = np.array(past).T
        values: list[float] = np.interp(np.arange(periods[0], before), periods, demands).tolist()
        return values

    def actual(self, workload: str, period: int) -> float:
        return self.known(workload, period + 1)[-1]

    @property
    def gaps(self) -> list[int]:
        """The periods for which some workload has no record, after its first."""
        gaps: set[int] = set()
        for known in self.records.values():
            gaps |= set(range(min(known), self.calendar.periods)) - known.keys()
        return sorted(gaps)


def history_of(records: Sequence[DemandRecord], problem: Problem, known_periods: int) -> History:
    """Gather the records into the problem's periods. Raises InvalidInputError."""
    calendar = Calendar.of(problem.horizon)
    findings = Findings()
    names = [row.id for row in problem.workloads if not row.HasField("training")]
    values: defaultdict[str, list[_Recorded]] = defaultdict(list)
    seen = set()
    for index, row in enumerate(records):
        name = row.workload or (names[0] if len(names) == 1 else "")
        path = f"history[{index}]"
        if name not in names:
            fault = f"{quoted(name)} is no workload with a demand." if name else "Say whose demand this is."
            if name not in seen:
                findings.add("UNKNOWN_ID", f"{path}.workload", f"{fault} {suggest(name, names)}")
            seen.add(name)
        elif (recorded := _recorded(row, calendar)) is None:
            description = (
                f"{quoted(row.period)} is not a date, nor a period as short as the problem's. "
                f"Write one as {calendar.label(0)} or 2025-07-31."
            )
            findings.add("BAD_PERIOD", f"{path}.period", description)
        elif (key := f"{name}\n{row.period}") in seen:
            description = f"{row.period} is given twice. Add the two, or keep one."
            findings.add("DUPLICATE_ID", f"{path}.period", description)
        else:
            seen.add(key)
            values[name].append(recorded)
    findings.raise_if_any()
    means = {name: _means(own, calendar) for name, own in values.items()}
    parts = _part_periods([each for own in values.values() for each in own], calendar)
    means = {name: kept for name, own in means.items() if (kept := {p: own[p] for p in own.keys() - parts})}
    periods = [period for own in means.values() for period in own]
    length = max(periods) + 1 - min(periods) if periods else 0
    known = known_periods or min(_USUALLY_KNOWN, math.ceil(length / 2))
    if not 0 < length - known <= _MOST_PERIODS:
        description = (
            f"It covers {count(length, 'period')} in full, of which {known} must be known at the start. "
            f"That must leave 1 to {_MOST_PERIODS} to replay. Give another history, or other known periods."
        )
        raise refusal("OUT_OF_RANGE", "history", description)
    start = min(periods) + known
    return History(
        replace(calendar, origin=calendar.origin + start, periods=length - known),
        {name: {period - start: mean for period, mean in own.items()} for name, own in means.items()},
        [calendar.label(period) for period in sorted(parts)],
    )


def _recorded(row: DemandRecord, calendar: Calendar) -> _Recorded | None:
    with suppress(ValueError):
        own = Calendar.of(Horizon(start=row.period, fiscal_year_start_month=calendar.year_start_month))
        days = (own.first_day(1) - own.first_day(0)).days
        return _Recorded(own.first_day(0), days, row.demand) if own.months <= calendar.months else None
    with suppress(ValueError):
        return _Recorded(date.fromisoformat(row.period), 1, row.demand)
    return None


def _means(records: list[_Recorded], calendar: Calendar) -> dict[int, float]:
    """The mean demand of each period, weighted by days."""
    by_period = defaultdict(list)
    for each in records:
        by_period[calendar.period_of(each.start)].append(each)
    return {
        period: fmean([each.demand for each in own], [each.days for each in own])
        for period, own in by_period.items()
    }


def _part_periods(records: list[_Recorded], calendar: Calendar) -> set[int]:
    """The first and the last period, if the records start late in one or end early in the other."""
    starts = sorted({each.start for each in records})
    step = median([(later - earlier).days for earlier, later in pairwise(starts)] or [math.inf])
    parts = set()
    for period in {calendar.period_of(starts[0]), calendar.period_of(starts[-1])}:
        own = [each for each in records if calendar.period_of(each.start) == period]
        first, last = min(own), max(own)
        covered = (last.start - first.start).days + max(last.days, step)
        if (calendar.first_day(period + 1) - calendar.first_day(period)).days - covered > _SLACK_DAYS:
            parts.add(period)
    return parts
