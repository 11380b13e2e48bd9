"""Solves one scenario with a plan's commitments held, and measures how it went."""

import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from fleetplan.schema.words import quoted
from fleetplan.solver.arrays import Floats, ratio
from fleetplan.solver.audit import check_decisions
from fleetplan.solver.diagnostics.attempts import WITHOUT_CUTS, Attempt, first_success
from fleetplan.solver.inputs.resolve.inputs import Inputs
from fleetplan.solver.inputs.resolve.scenarios import apply_scenario
from fleetplan.solver.matrix import Matrix
from fleetplan.solver.model import ANY_SHORTFALL, Formulation, formulate
from fleetplan.solver.pipeline.audited import audited
from fleetplan.solver.pipeline.start import Start, with_held
from fleetplan.solver.results.allocate import AllocatedSolution
from fleetplan.solver.results.decisions import columns_of, decisions_of
from fleetplan.solver.results.ledger import write_ledger
from fleetplan.solver.results.tables import write_tables
from fleetplan.solver.search import FULL_EFFORT, QUICK_EFFORT, Clock, Goal, Outcome, search
from fleetplan.solver.search.backends import load_backend
from fleetplan.solver.studies.stress.buffer import Exposure
from fleetplan.solver.studies.stress.recourse import Recourse, recourse
from fleetplan.v1 import FanMeasure, FutureOutcome, PeriodSummary, Plan, Problem, Scenario

Paths = dict[FanMeasure.ValueType, Floats]  # By period
_WORKLOAD, _BLOCK = range(2)  # The axes of demand, before the period.
_SYSTEM_AND_SOURCE = (1, 2)  # Axes of the GPUs that are allocated.
_NOISE = 1e-6  # A share of demand, or of a budget.


@dataclass(frozen=True, eq=False)
class StressSetup:
    """All that the scenarios of one test share."""

    problem: Problem  # Filled, and with no uncertainty.
    commitments: Plan
    commit_periods: int
    exposure: Exposure
    emergency_price: float  # For each GPU-hour.
    backend: str
    gap: float
    seconds: float  # For each search.


@dataclass(frozen=True, eq=False)
class ScenarioResult:
    """How a plan's commitments fare in one scenario."""

    outcome: FutureOutcome
    paths: Paths
    call_on_reserve: float  # Its cash, and the price of what it leaves unserved.


def solve_scenario(setup: StressSetup, scenario: Scenario, cancel: threading.Event) -> ScenarioResult | None:
    """The best that can be done in a scenario. None if it was cancelled, or ran out of time."""
    if cancel.is_set():
        return None
    inputs = Inputs(apply_scenario(setup.problem, scenario))
    formulation = formulate(inputs, replace(ANY_SHORTFALL, holding=setup.commitments))
    held = with_held(formulation, Start(setup.commitments, setup.commit_periods)).matrix
    emergency = setup.emergency_price * inputs.hours * inputs.discount(np.arange(inputs.horizon))
    backend = load_backend(setup.backend)
    goal = Goal(setup.gap, QUICK_EFFORT if setup.gap else FULL_EFFORT)
    ran_out = threading.Event()

    def best(attempt: Attempt, matrix: Matrix, start: Floats | None) -> Outcome:
        stop_at = time.monotonic() + setup.seconds
        clock = Clock(stop_at, stop_at + 1, cancel, ran_out)
        return search(matrix, backend, attempt.applied_to(goal), clock, start=start)

    def run(attempt: Attempt) -> Recourse | None:
        found = recourse(formulation, held, emergency, partial(best, attempt), setup.gap)
        if found and not found.broken_limits:
            # Only the decisions are audited. To allocate and price them again would double the time.
            decisions = decisions_of(formulation, found.x)
            audited((decisions, check_decisions(inputs.problem, decisions)), quoted(scenario.id))
        return found

    found = first_success(run, WITHOUT_CUTS)
    if cancel.is_set() or (found is None and ran_out.is_set()):
        return None
    return _measured(setup, scenario, formulation, found or _nothing_served(formulation, setup.commitments))


def _nothing_served(formulation: Formulation, commitments: Plan) -> Recourse:
    """The outcome of commitments that break a rule that cannot bend: they are paid for, and serve nothing."""
    x = columns_of(formulation, commitments)
    service = formulation.fleet.service
    service.unserved.assign(x, service.demand)
    return Recourse(x, 0, ["a rule of the problem"])


def _measured(
    setup: StressSetup, scenario: Scenario, formulation: Formulation, found: Recourse
) -> ScenarioResult:
    inputs, service, x = formulation.inputs, formulation.fleet.service, found.x
    share = inputs.loads.share
    plan = Plan()
    write_tables(plan, formulation, AllocatedSolution(x, []))
    write_ledger(plan, formulation, x)
    unserved, missing = (amounts * share for amounts in service.shortfalls(x))
    buffer = np.maximum(service.kept(service.required - service.demand).value(x) * share, missing)
    own_price = (
        inputs.workloads.number("unserved_cost_per_demand_hour")[:, None, None] * inputs.loads.best_rate
    )
    lost = unserved * inputs.hours * np.where(service.must_serve, setup.emergency_price, own_price)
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
        budget_overrun=max((-row.free for row in plan.budgets if -row.free > _NOISE * row.amount), default=0),
        idle_capital=paths[FanMeasure.FAN_MEASURE_IDLE_CAPITAL].mean(),
        needed_buffer=setup.exposure.needed_buffer(inputs),
        absolute_gap=found.absolute_gap,
        broken_limits=found.broken_limits,
    )
    return ScenarioResult(outcome, paths, cash + float(lost.sum()))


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
