"""The ways in which a problem may be wrong, against which the things to sign now are checked."""

from collections.abc import Iterator
from copy import deepcopy
from typing import NamedTuple

from fleetplan.schema.periods import Calendar
from fleetplan.solver.inputs.resolve.scenarios import apply_scenario
from fleetplan.solver.pipeline.prepare import Prepared
from fleetplan.solver.studies.shared.series import value_in
from fleetplan.v1 import Problem, Scenario, TerminalValue

_DEMAND_ERROR = 0.2
_YEARLY_FALL = 0.2
_YEARS_OF_GROWTH = 2
_MOST_GROWTH = 20  # As much as `later_growth` may hold.


class WrongProblem(NamedTuple):
    """A filled problem in which one assumption is different."""

    name: str
    short_name: str
    problem: Problem


def ways_to_be_wrong(prepared: Prepared) -> Iterator[WrongProblem]:
    """Each case that differs from the problem, which must have no scenarios."""
    problem = prepared.problem
    lower, higher = (Scenario(demand_factor=[1 + sign * _DEMAND_ERROR]) for sign in (-1, 1))
    cases = [
        WrongProblem("Demand is a fifth lower", "Lower demand", apply_scenario(problem, lower)),
        WrongProblem("Demand is a fifth higher", "Higher demand", apply_scenario(problem, higher)),
        WrongProblem("Growth goes on past the horizon", "Later growth", _growing_on(problem)),
        WrongProblem("Prices fall 20% a year", "Falling prices", _with_falling_prices(problem)),
        WrongProblem("Throughput is at the low edge of its band", "Low throughput", _at_edge(prepared, -1)),
        WrongProblem("Throughput is at the high edge of its band", "High throughput", _at_edge(prepared, 1)),
    ]
    return (case for case in cases if case.problem != problem)


def _growing_on(problem: Problem) -> Problem:
    """The problem in which the last year's growth goes on, where it does not say what comes later."""
    changed, calendar = deepcopy(problem), Calendar.of(problem.horizon)
    last = calendar.periods - 1
    span = min(last, 12 // calendar.months)
    if not span or problem.finance.terminal_value == TerminalValue.TERMINAL_VALUE_NONE:
        return changed
    for workload in changed.workloads:
        before, now = value_in(workload.demand, last - span), value_in(workload.demand, last)
        if 0 < before < now and not (workload.later_demand or workload.later_growth):
            growth = min(now / before, _MOST_GROWTH) ** (12 / (span * calendar.months)) - 1
            workload.later_growth[:] = [min(growth, _MOST_GROWTH)] * _YEARS_OF_GROWTH
    return changed


def _with_falling_prices(problem: Problem) -> Problem:
    calendar = Calendar.of(problem.horizon)
    factors = [(1 - _YEARLY_FALL) ** (period * calendar.months / 12) for period in range(calendar.periods)]
    changed = apply_scenario(problem, Scenario(price_factor=factors, cloud_price_factor=factors))
    if problem.finance.terminal_value != TerminalValue.TERMINAL_VALUE_NONE:
        changed.finance.obsolescence_per_year = max(problem.finance.obsolescence_per_year, _YEARLY_FALL)
    return changed


def _at_edge(prepared: Prepared, power: int) -> Problem:
    """The problem with every throughput that has an error band multiplied by it, or divided."""
    changed = deepcopy(prepared.problem)
    workloads = {row.id: row for row in changed.workloads}
    for estimate in prepared.estimates:
        workloads[estimate.workload].throughput_per_gpu[estimate.system] *= estimate.error_ratio**power
    return changed
