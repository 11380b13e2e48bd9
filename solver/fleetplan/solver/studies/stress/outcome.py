"""Walks one future from a plan's commitments, and measures how it went."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fleetplan.solver.arrays import Floats, ratio
from fleetplan.solver.inputs.resolve.inputs import Inputs
from fleetplan.solver.model import Formulation
from fleetplan.solver.results.allocate import AllocatedSolution
from fleetplan.solver.results.ledger import write_ledger
from fleetplan.solver.results.tables import write_tables
from fleetplan.solver.search.clock import OutOfTimeError
from fleetplan.solver.studies.stress.buffer import needed_buffer, peak_of
from fleetplan.solver.studies.stress.news import News
from fleetplan.solver.studies.walk import Step, Walk
from fleetplan.v1 import FanMeasure, FutureOutcome, PeriodSummary, Plan, Problem, Scenario

Paths = dict[FanMeasure.ValueType, Floats]  # By period
_WORKLOAD, _BLOCK = range(2)  # The axes of demand, before the period.
_SYSTEM_AND_SOURCE = (1, 2)  # Axes of the GPUs that are allocated.
_NOISE = 1e-6  # A share of demand.


@dataclass(frozen=True, eq=False)
class StressSetup:
    """All that the futures of one test share."""

    problem: Problem  # Filled, with no uncertainty, and with budgets that cannot bind.
    commitments: Plan
    commit_periods: int
    lead_periods: int
    walk: Walk


@dataclass(frozen=True, eq=False)
class ScenarioResult:
    """How a plan's commitments fare in one future."""

    outcome: FutureOutcome
    paths: Paths
    call_on_reserve: float  # Its cash, and the price of what it leaves unserved.
    budgets_used: Floats


def walk_future(setup: StressSetup, scenario: Scenario, cancel: threading.Event) -> ScenarioResult | None:
    """How a future goes for a buyer who learns it a period at a time. None if the test was stopped."""
    if cancel.is_set():
        return None
    news = News(setup.problem, scenario)
    periods = range(setup.commit_periods, news.actual.horizon)
    expected, widest_gap = {}, 0.0
    try:
        for step in setup.walk.steps(news.known, periods, setup.commitments, cancel):
            expected[step.now] = peak_of(step.formulation.inputs)
            widest_gap = max(widest_gap, step.found.absolute_gap)
    except OutOfTimeError:
        return None
    result = _measured(setup, scenario, step)
    first = peak_of(Inputs(setup.problem))
    result.outcome.needed_buffer = needed_buffer(first, expected, peak_of(news.actual), setup.lead_periods)
    result.outcome.absolute_gap = widest_gap
    return result


def _measured(setup: StressSetup, scenario: Scenario, last: Step) -> ScenarioResult:
    formulation = last.formulation
    inputs, service, x = formulation.inputs, formulation.fleet.service, last.found.x
    share = inputs.loads.share
    plan = Plan()
    write_tables(plan, formulation, AllocatedSolution(x, []))
    write_ledger(plan, formulation, x)
    unserved, missing = (amounts * share for amounts in service.shortfalls(x))
    buffer = np.maximum(service.kept(service.required - service.demand).value(x) * share, missing)
    own_price = (
        inputs.workloads.number("unserved_cost_per_demand_hour")[:, None, None] * inputs.loads.best_rate
    )
    lost = unserved * inputs.hours * np.where(service.must_serve, setup.walk.emergency_price, own_price)
    unpriced = by_period(lost * service.must_serve) @ inputs.discount(np.arange(inputs.horizon))
    paths = paths_of(plan.periods, inputs)
    paths[FanMeasure.FAN_MEASURE_IDLE_CAPITAL] = _idle(plan, formulation, x)
    cash = plan.summary.capex + plan.summary.opex
    outcome = FutureOutcome(
        id=scenario.id,
        probability=scenario.probability,
        cost=plan.summary.npv_cost + float(formulation.penalty @ x + unpriced),
        npv_cost=plan.summary.npv_cost,
        cash=cash,
        shortfall=_worst_share(unserved, service.demand * share),
        buffer_shortfall=_worst_share(missing, buffer),
        idle_capital=paths[FanMeasure.FAN_MEASURE_IDLE_CAPITAL].mean(),
        broken_limits=last.found.broken_limits,
    )
    return ScenarioResult(
        outcome, paths, cash + float(lost.sum()), np.array([row.spent + row.reserve for row in plan.budgets])
    )


def by_period(amounts: Floats) -> Floats:
    """Amounts by [workload, block, period], summed for each period."""
    return np.asarray(amounts.sum(axis=(_WORKLOAD, _BLOCK)))


def _worst_share(part: Floats, whole: Floats) -> float:
    worst = float(ratio(by_period(part), by_period(whole), 0.0).max())
    return worst if worst > _NOISE else 0


def paths_of(periods: Sequence[PeriodSummary], inputs: Inputs) -> Paths:
    return {
        FanMeasure.FAN_MEASURE_DEMAND: demand_in_gpus(inputs),
        FanMeasure.FAN_MEASURE_FLEET: _fleet(periods),
        FanMeasure.FAN_MEASURE_CASH: np.cumsum([row.capex + row.opex for row in periods]),
    }


def _fleet(periods: Sequence[PeriodSummary]) -> Floats:
    return np.array(
        [row.owned_gpus + row.rented_gpus + row.hourly_gpus + row.waiting_gpus for row in periods]
    )


def demand_in_gpus(inputs: Inputs) -> Floats:
    loads = inputs.loads
    return by_period((loads.demand / loads.best_rate * loads.share)[~loads.is_run])


def _idle(plan: Plan, formulation: Formulation, x: Floats) -> Floats:
    """The capex paid so far, times the share of the fleet that nothing needs, or that waits for a site."""
    service, share = formulation.fleet.service, formulation.inputs.loads.share
    # Idle GPUs cost a solver nothing, so it may have given a workload more than that requires.
    capacity = service.capacity.value(x)
    by_block = ratio(service.kept(service.required).value(x), capacity, 1.0)
    steady = service.kept(service.steady).value(x)
    on_average = ratio((steady * share).sum(axis=_BLOCK), (capacity * share).sum(axis=_BLOCK), 1.0)
    needed = np.minimum(np.maximum(by_block, on_average[:, None]), 1)
    needed[formulation.inputs.loads.is_resilient] = 1  # What stands by for an outage is not idle.
    excess = by_period(service.gpus.sum(*_SYSTEM_AND_SOURCE).value(x) * (1 - needed) * share)
    idle = excess + [max(row.surplus_gpus, 0) + row.waiting_gpus for row in plan.periods]
    idle_share = ratio(idle, _fleet(plan.periods), 0.0)
    paid: Floats = np.cumsum([row.capex for row in plan.periods])
    return paid * np.where(idle_share > _NOISE, idle_share, 0.0)
