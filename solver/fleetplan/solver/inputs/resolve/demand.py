"""Fills in what each workload demands and when, and the margins that it holds."""

import math
from itertools import pairwise

from fleetplan.schema.fields import rows_of
from fleetplan.schema.periods import Calendar
from fleetplan.schema.words import percent
from fleetplan.solver.inputs.resolve.assumptions import Assumptions
from fleetplan.v1 import DemandUnit, Problem, Workload

_LEAST_SWING = 0.05  # Of a year's mean. A smaller rise or fall makes no season.
_YEARS_OF_FALL = 5  # As many as `later_growth` holds.
_DEMAND_UNITS = {
    DemandUnit.DEMAND_UNIT_REQUESTS_PER_SECOND: "requests/s",
    DemandUnit.DEMAND_UNIT_OUTPUT_TOKENS_PER_SECOND: "output tokens/s",
}


def unit_of_demand(workload: Workload) -> str:
    """What its demand is counted in, or nothing if the problem does not say."""
    if workload.training.HasField("tokens"):
        return "tokens/s"
    if workload.demand_unit:
        return _DEMAND_UNITS[workload.demand_unit]
    return f"{workload.gpu_equivalent} GPUs" if workload.gpu_equivalent else ""


def fill_demand(problem: Problem, assumed: Assumptions) -> None:
    for path, workload in rows_of(problem, "workloads"):
        is_run = workload.HasField("training")
        if is_run or workload.batch:  # Nobody waits for it, so it holds no room for peaks.
            assumed.fill(workload, "target_utilization", 1, path, workload.id, noted=not is_run)
            assumed.fill(workload, "spike_buffer", 0, path, workload.id, noted=not is_run)
        if not (is_run or workload.growth_per_year > 0):  # `fill_timing` gives a rising workload its peak.
            shown = "the top of its daily shape" if workload.daily_shape else "the same as demand"
            assumed.fill(workload, "peak_demand", workload.demand, path, workload.id, shown=shown)
        if workload.past_demand:
            shown = "the same as past demand"
            assumed.fill(workload, "past_peak_demand", workload.past_demand, path, workload.id, shown=shown)
        for name in ("target_utilization", "spike_buffer"):
            assumed.fill(workload, name, getattr(problem.policy, name), path, workload.id)
        if workload.HasField("unserved_cost_per_demand_hour"):
            price = workload.unserved_cost_per_demand_hour
            assumed.fill(workload, "thin_buffer_cost_per_demand_hour", price, path, workload.id)
    for path, offer in rows_of(problem, "serverless_offers"):
        prices, shown = offer.price_per_million_input_tokens, "the same as for other input"
        assumed.fill(offer, "price_per_million_cached_tokens", prices, path, offer.id, shown=shown)


def fill_timing(problem: Problem, calendar: Calendar, assumed: Assumptions) -> None:
    """Give each run its window, and turn growth into a series with its peak."""
    first, last = calendar.label(0), calendar.label(calendar.periods - 1)
    reforecast = {row.id for scenario in problem.uncertainty.scenarios for row in scenario.workloads}
    for path, workload in rows_of(problem, "workloads"):
        if workload.HasField("training"):
            assumed.fill(workload.training, "earliest_start", first, f"{path}.training", workload.id)
            assumed.fill(workload.training, "deadline", last, f"{path}.training", workload.id)
        elif workload.growth_per_year > 0:
            _fill_rising_peak(workload, path, calendar, assumed)
        elif workload.growth_per_year < 0 and not workload.later_demand and workload.id not in reforecast:
            _fill_later_fall(workload, path, assumed)
        if workload.growth_per_year > -1 and workload.HasField("growth_per_year"):
            _grow(workload, calendar)
        if _has_seasons(workload, calendar):
            shown = "true, since its last two years rise and fall alike"
            assumed.fill(workload, "seasonal", True, path, workload.id, shown=shown)


def _fill_rising_peak(workload: Workload, path: str, calendar: Calendar, assumed: Assumptions) -> None:
    """Fill the peak with demand at the period's end, at the top of its daily shape."""
    factor = (1 + workload.growth_per_year) ** (calendar.months / 12)
    shown = "demand at the period's end"
    if (total := sum(workload.daily_shape)) > 0:
        factor *= max(workload.daily_shape) * len(workload.daily_shape) / total
        shown += ", at the top of its daily shape"
    peak = [demand * factor for demand in workload.demand]
    assumed.fill(workload, "peak_demand", peak, path, workload.id, shown=shown)


def _fill_later_fall(workload: Workload, path: str, assumed: Assumptions) -> None:
    """Let a falling demand go on falling after the horizon, or a plan would buy for work that goes."""
    shown = f"demand goes on falling {percent(-workload.growth_per_year)} a year, for {_YEARS_OF_FALL} years"
    fall = [workload.growth_per_year] * _YEARS_OF_FALL
    assumed.fill(workload, "later_growth", fall, path, workload.id, shown=shown)


def _grow(workload: Workload, calendar: Calendar) -> None:
    per_period = math.log1p(workload.growth_per_year) * calendar.months / 12
    for series in (workload.demand, workload.peak_demand):
        if len(series) == 1:
            # The cap only keeps it finite, for validation to refuse.
            series[:] = [series[0] * math.exp(min(per_period * t, 200)) for t in range(calendar.periods)]
    workload.ClearField("growth_per_year")


def _has_seasons(workload: Workload, calendar: Calendar) -> bool:
    """Whether its last year both rises and falls, in much the shape of the year before."""
    per_year = 12 // calendar.months
    year_before, last_year = workload.demand[-2 * per_year : -per_year], workload.demand[-per_year:]
    years = (year_before, last_year)
    if per_year == 1 or len(year_before) < per_year or not all(0 < sum(year) < math.inf for year in years):
        return False
    before, last = ([demand * per_year / sum(year) for demand in year] for year in years)
    changes = [later - earlier for earlier, later in pairwise(workload.demand[-per_year - 1 :])]
    swings = min(max(changes), -min(changes)) > _LEAST_SWING * sum(last_year) / per_year
    difference = max(abs(a - b) for a, b in zip(before, last, strict=True))
    return swings and difference < (max(last) - min(last)) / 2
