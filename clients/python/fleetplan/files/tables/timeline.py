"""The days that each column or row of a series stands for, and their share of the plan's periods."""

import re
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from datetime import date, timedelta
from itertools import pairwise
from typing import NamedTuple

from fleetplan.files.tables.cells import BadCellError
from fleetplan.files.tables.periods import LENGTHS, WrittenPeriod, days_of, period_label, read_period
from fleetplan.schema.periods import Calendar
from fleetplan.v1 import Horizon

_DAYS_IN_MONTH = 365 / 12


class DaySpan(NamedTuple):
    """The days from `start` up to `end`, which is not among them."""

    start: date
    end: date

    @property
    def days(self) -> int:
        return (self.end - self.start).days

    @property
    def month_seconds(self) -> float:
        """The mean length of its months, or of any month if it is shorter than one."""
        months = round(self.days / _DAYS_IN_MONTH)
        return 86_400 * (self.days / months if months else _DAYS_IN_MONTH)


def span_of(period: int, calendar: Calendar) -> DaySpan:
    return DaySpan(calendar.first_day(period), calendar.first_day(period + 1))


def shares_by_period(spans: Sequence[DaySpan], calendar: Calendar) -> dict[int, dict[int, float]]:
    """For each period that the spans touch, the share of its days that each has, by the span's index.

    These weigh a period's mean. They add up to less than 1 for a part period, and to more if spans overlap.
    """
    shares: dict[int, dict[int, float]] = defaultdict(dict)
    for index, span in enumerate(spans):
        for period in range(calendar.period_of(span.start), calendar.period_of(span.end - timedelta(1)) + 1):
            whole = span_of(period, calendar)
            shares[period][index] = (
                min(span.end, whole.end) - max(span.start, whole.start)
            ).days / whole.days
    return dict(sorted(shares.items()))


def read_timeline(texts: Sequence[str], horizon: Horizon, heading: str = "") -> list[DaySpan]:
    """The span of each of a series' periods, months, weeks or days. Raises BadCellError.

    Dates and months stand for as long as the step between them, so that `Mar, Jun, Sep` are quarters and
    `Mar, Apr, May` are months. The `heading` may say that dates end their spans, as `Week ending` does.
    """
    written = []
    for index, text in enumerate(texts):
        try:
            written.append(read_period(text, horizon))
        except ValueError as error:
            raise BadCellError(index, str(error)) from None
    days = _settled([each.days or days_of(each, horizon)[:1] for each in written])
    calendar = Calendar.of(horizon)
    # A label of a quarter or a year says its own length, so only the others show the step.
    undecided = [day for day, each in zip(days, written, strict=True) if each.months < 3]
    step = min(_gaps(undecided), default=round(calendar.months * _DAYS_IN_MONTH))
    are_ends = bool(re.search(r"\bend|w/e", heading, re.IGNORECASE))
    if step in (91, 98) and all(each.days for each in written) and not any(gap % 7 for gap in _gaps(days)):
        with suppress(ValueError):
            return _quarters_of_13_weeks(days, horizon, are_ends)
    spans = []
    for index, (text, each, day) in enumerate(zip(texts, written, days, strict=True)):
        try:
            spans.append(_span(text if each.months else str(day), each, day, step, are_ends, horizon))
        except ValueError as error:
            raise BadCellError(index, str(error)) from None
    return spans


def _gaps(days: Sequence[date]) -> list[int]:
    return [(later - earlier).days for earlier, later in pairwise(sorted(set(days)))]


def _settled(readings: list[tuple[date, ...]]) -> list[date]:
    """One date for each. Of `1/4/27` and the like, it takes the reading that steps most evenly."""
    candidates = [[days[0] for days in readings], [days[-1] for days in readings]]
    # Each may also be the one that starts a month, since a file may mix its orders.
    candidates.append([min(days, key=lambda day: day.day) for days in readings])
    unevenness = [max(gaps := _gaps(days) or [1]) / min(gaps) - min(gaps) / 100 for days in candidates]
    return candidates[min(reversed(range(3)), key=unevenness.__getitem__)]


def _span(
    text: str, written: WrittenPeriod, day: date, step: int, are_ends: bool, horizon: Horizon
) -> DaySpan:
    calendar = Calendar.of(horizon)
    if written.days and step in (1, 7):
        start = day - timedelta(step - 1 if are_ends else 0)
        return DaySpan(start, start + timedelta(step))
    if written.days and step < 28:
        raise ValueError(
            f"is {step} days from another date. Give days, weeks, months or {LENGTHS[calendar.months]}s"
        )
    months = written.months if written.months > 1 else 1 if step < 58 else 3 if step < 300 else 12
    own = _horizon_in(min(months, calendar.months), horizon)
    label = f"{day:%Y-%m}" if months == 1 else period_label(text, own)
    return span_of(Calendar.of(own).index(label), Calendar.of(own))


def _horizon_in(months: int, horizon: Horizon) -> Horizon:
    start = {1: "2000-01", 3: "2000-Q1", 12: "2000"}[months]
    own = Horizon(start=start, fiscal_year_start_month=horizon.fiscal_year_start_month)
    return horizon if Calendar.of(horizon).months == months else own


def _quarters_of_13_weeks(days: list[date], horizon: Horizon, are_ends: bool) -> list[DaySpan]:
    """The calendar's quarter for each date, which lies within three weeks of the turn of one."""
    calendar, quarters = Calendar.of(horizon), Calendar.of(_horizon_in(3, horizon))
    turns = [quarters.period_of(day + timedelta(45)) for day in days]
    offsets = [(day - quarters.first_day(turn)).days for day, turn in zip(days, turns, strict=True)]
    if calendar.months == 1 or max(map(abs, offsets)) > 21:
        raise ValueError
    starts_horizon = quarters.first_day(min(turns)) == calendar.first_day(0)
    ends_horizon = quarters.first_day(max(turns)) == calendar.first_day(calendar.periods)
    if set(offsets) in ({0}, {-1}):  # The calendar's own quarters can be 91 days apart.
        raise ValueError
    are_ends = are_ends or (ends_horizon if starts_horizon != ends_horizon else sum(offsets) < 0)
    return [span_of(turn - 1 if are_ends else turn, quarters) for turn in turns]
