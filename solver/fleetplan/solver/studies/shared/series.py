"""Moves a problem's horizon and its series to other periods."""

from collections.abc import Container, Iterator, Sequence
from copy import deepcopy
from typing import Any

from google.protobuf.message import Message

from fleetplan.schema.fields import is_map, keep_rows, key_of, rule_of
from fleetplan.schema.paths import selector_of
from fleetplan.schema.periods import Calendar
from fleetplan.v1 import Problem, Trend

_STEEPEST = 21  # A year's compound growth is held to the most that a workload may state.


def denoised(value: float) -> float:
    """The value without the noise of arithmetic, since people read it."""
    return float(f"{value:.13g}")


def value_in(series: Sequence[float], period: int) -> float:
    """A series' value in a period: the nearest one that it has, or 0 if it is empty."""
    return series[min(max(period, 0), len(series) - 1)] if series else 0


def continued(values: Sequence[float], periods: int, trend: Trend.ValueType, months: int) -> list[float]:
    """The values of the next periods, going by the last year's."""
    steps = min(len(values) - 1, 12 // months)
    first, last = values[-1 - steps], values[-1]
    ahead = range(1, periods + 1)
    if trend == Trend.TREND_FLAT or not steps:
        return [last] * periods
    if trend == Trend.TREND_COMPOUND and first and last:
        growth = min((last / first) ** (1 / steps), _STEEPEST ** (months / 12))
        return [denoised(last * growth**step) for step in ahead]
    return [denoised(max(last + (last - first) / steps * step, 0)) for step in ahead]


def _next_seasons(
    values: Sequence[float], periods: int, trend: Trend.ValueType, per_year: int
) -> list[float]:
    """The values of the next periods, each by the trend of its own season from year to year."""
    series = list(values)
    for _ in range(periods):
        same_season = series[len(series) % per_year :: per_year] or series[-1:]
        series += continued(same_season, 1, trend, 12)
    return series[len(values) :]


def shift_series(problem: Problem, start: int, periods: int, trend: Trend.ValueType) -> dict[bool, list[str]]:
    """Move the horizon to `periods` from `start`. Gives the series extended, by whether they are demand."""
    calendar = Calendar.of(problem.horizon)
    added = max(start + periods - calendar.periods, 0)
    extended: dict[bool, list[str]] = {True: [], False: []}
    seasonal = tuple(f"workloads{selector_of(row.id)}." for row in problem.workloads if row.seasonal)
    past = dict(_past_seasons(problem))
    for path, values, is_demand in _varying(problem, "", past):
        values[:] = [value_in(values, period) for period in range(calendar.periods)]
        if is_demand and path.startswith(seasonal):
            more = _next_seasons([*past.get(path, ()), *values], added, trend, 12 // calendar.months)
        else:
            more = continued(values, added, trend if is_demand else Trend.TREND_FLAT, calendar.months)
        values[:] = [*values, *more][start : start + periods]
        if added:
            extended[is_demand].append(path)
    problem.horizon.start = calendar.label(start)
    problem.horizon.periods = periods
    if added:
        _keep_in_order(problem)
    return extended


def _past_seasons(problem: Problem) -> Iterator[tuple[str, Sequence[float]]]:
    """The path of each series that has values from before the horizon, and those values."""
    for row in problem.workloads:
        if row.past_demand and not row.growth_per_year:
            yield f"workloads{selector_of(row.id)}.demand", row.past_demand
            yield f"workloads{selector_of(row.id)}.peak_demand", row.past_peak_demand or row.past_demand


def _varying(message: Message, prefix: str, with_a_past: Container[str]) -> Iterator[tuple[str, Any, bool]]:
    for field, value in message.ListFields():
        rule, path = rule_of(field), prefix + field.name
        if rule.series and (len(value) > 1 or path in with_a_past):
            yield path, value, rule.unit == "demand"
        elif isinstance(value, Message):
            yield from _varying(value, f"{path}.", with_a_past)
        elif field.message_type and not is_map(field):
            key = key_of(field.message_type)
            for index, row in enumerate(value):
                name = selector_of((key and getattr(row, key)) or str(index))
                yield from _varying(row, f"{path}{name}.", with_a_past)


def _keep_in_order(problem: Problem) -> None:
    """Keep a peak and a high case above their demand, and a low case below it, where trends cross."""
    periods = range(problem.horizon.periods)
    uncertainty = problem.uncertainty

    def bound(series: Any, demand: Sequence[float], pick: Any) -> None:
        kept = [pick(value_in(series, period), value_in(demand, period)) for period in periods]
        if series and kept != [value_in(series, period) for period in periods]:
            series[:] = kept

    forecasts: list[Any] = [*problem.workloads, *(w for row in uncertainty.scenarios for w in row.workloads)]
    for row in forecasts:
        bound(row.peak_demand, row.demand, max)
    named = {name for spread in uncertainty.demand_spreads for name in spread.workloads}
    for spread in uncertainty.demand_spreads:
        for row in problem.workloads:
            if row.demand and (row.id in spread.workloads if spread.workloads else row.id not in named):
                demand = grown(row.demand, row.growth_per_year, Calendar.of(problem.horizon))
                bound(spread.low_demand, demand, min)
                bound(spread.high_demand, demand, max)


def grown(demand: Sequence[float], growth_per_year: float, calendar: Calendar) -> list[float]:
    """The demand with its growth, in each period up to the one after the horizon."""
    factor = (1 + growth_per_year) ** (calendar.months / 12)
    return [value_in(demand, period) * factor**period for period in range(calendar.periods + 1)]


def resized(problem: Problem, periods: int) -> Problem:
    """The problem with another number of periods, without what falls due only after its new end."""
    new = deepcopy(problem)
    old = Calendar.of(problem.horizon)
    shift_series(new, 0, periods, Trend.TREND_FLAT)
    was, last = old.label(old.periods - 1), old.label(periods - 1)  # Labels sort as periods do.
    budgets, commitments = new.finance.budgets, new.cloud_commitments
    for budget in budgets:
        budget.last_period = min(budget.last_period or was, last)
    keep_rows(budgets, [row.first_period <= last for row in budgets])
    for commitment in commitments:
        commitment.last_period = commitment.last_period or was
    keep_rows(commitments, [row.last_period <= last for row in commitments])
    for workload in new.workloads:
        if workload.HasField("training"):
            workload.training.deadline = workload.training.deadline or was
    if all(row.training.deadline > last for row in new.workloads):  # A problem needs a workload.
        new.workloads[0].ClearField("training")
        new.workloads[0].demand[:] = new.workloads[0].peak_demand[:] = [0]
    keep_rows(new.workloads, [row.training.deadline <= last for row in new.workloads])
    if periods < old.periods:
        for quote in new.quotes:
            if (quote.valid_until or was) > last:
                quote.ClearField("min_total_units")
        for pin in new.pins:
            if (pin.last_period or was) > last:
                if pin.HasField("exactly"):
                    pin.at_most = pin.exactly
                pin.ClearField("exactly")
                pin.at_least = 0
    return new
