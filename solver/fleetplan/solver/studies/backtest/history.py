"""A history of demand, by the problem's periods."""

import math
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date
from statistics import fmean

import numpy as np

from fleetplan.schema.periods import Calendar
from fleetplan.schema.words import count, quoted, suggest
from fleetplan.solver.inputs.validate.findings import Findings, refusal
from fleetplan.v1 import DemandRecord, Horizon, Problem

_USUALLY_KNOWN = 4
_MOST_PERIODS = 240


@dataclass(frozen=True)
class History:
    """Each workload's demand by period. Period 0 is the first to replay, and earlier ones are known."""

    calendar: Calendar
    records: dict[str, dict[int, float]]  # By workload and period.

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
    values: defaultdict[str, defaultdict[int, list[float]]] = defaultdict(lambda: defaultdict(list))
    seen = set()
    for index, row in enumerate(records):
        name = row.workload or (names[0] if len(names) == 1 else "")
        path = f"history[{index}]"
        if name not in names:
            fault = f"{quoted(name)} is no workload with a demand." if name else "Say whose demand this is."
            if name not in seen:
                findings.add("UNKNOWN_ID", f"{path}.workload", f"{fault} {suggest(name, names)}")
            seen.add(name)
        elif (period := _period_of(row.period, calendar)) is None:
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
            values[name][period].append(row.demand)
    findings.raise_if_any()
    periods = [period for own in values.values() for period in own]
    length = max(periods) + 1 - min(periods)
    known = known_periods or min(_USUALLY_KNOWN, math.ceil(length / 2))
    if not 0 < length - known <= _MOST_PERIODS:
        description = (
            f"It covers {count(length, 'period')}, of which {known} must be known at the start. "
            f"That must leave 1 to {_MOST_PERIODS} to replay. Give another history, or other known periods."
        )
        raise refusal("OUT_OF_RANGE", "history", description)
    start = min(periods) + known
    return History(
        replace(calendar, origin=calendar.origin + start, periods=length - known),
        {name: {period - start: fmean(each) for period, each in own.items()} for name, own in values.items()},
    )


def _period_of(label: str, calendar: Calendar) -> int | None:
    with suppress(ValueError):
        own = Calendar.of(Horizon(start=label, fiscal_year_start_month=calendar.year_start_month))
        return calendar.period_of(own.first_day(0)) if own.months <= calendar.months else None
    with suppress(ValueError):
        return calendar.period_of(date.fromisoformat(label))
    return None
