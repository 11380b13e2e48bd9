"""StressTestPlan: a plan's commitments in futures that it was not made for, each walked with no foresight."""

import time
from collections.abc import Iterable
from copy import deepcopy
from functools import partial
from itertools import takewhile

import numpy as np

from fleetplan.schema.chances import weighed_scenarios
from fleetplan.schema.fields import fields_of, rule_of
from fleetplan.schema.warning_codes import WarningCode
from fleetplan.schema.words import count
from fleetplan.solver.context import RunContext
from fleetplan.solver.inputs.resolve.inputs import Inputs
from fleetplan.solver.matrix import Role
from fleetplan.solver.model import Formulation, formulate
from fleetplan.solver.pipeline.base_plan import base_plan, price_or_complete
from fleetplan.solver.pipeline.finish import in_view
from fleetplan.solver.pipeline.start import commitments_of
from fleetplan.solver.pipeline.status import clear_section, note_cut_short
from fleetplan.solver.search import BRIEF_EFFORT, FULL_EFFORT, Clock, Goal
from fleetplan.solver.search.clock import map_in_time
from fleetplan.solver.studies.shared.request import given_plan
from fleetplan.solver.studies.stress.buffer import held_buffer, lead_periods
from fleetplan.solver.studies.stress.outcome import (
    Paths,
    ScenarioResult,
    StressSetup,
    by_period,
    paths_of,
    walk_future,
)
from fleetplan.solver.studies.stress.request import StressRequest
from fleetplan.solver.studies.stress.summary import Expected, sum_up
from fleetplan.solver.studies.walk import Walk
from fleetplan.v1 import Plan, Problem, Scenario, StressTestPlanRequest, StressTestPlanResponse

_EMERGENCY_MULTIPLE = 3
_SECONDS_TO_SUM_UP = 1.5
_SHARE_TO_SUM_UP = 0.2  # Of the time, if that is less.
_SHARE_TO_DRAW = 0.2  # Of the time. Far more scenarios are drawn in it than can be solved in the rest.


def stress_test_plan(request: StressTestPlanRequest, context: RunContext) -> StressTestPlanResponse:
    """Test a plan. If it or its problem is infeasible, it comes back with its conflicts and no test."""
    asked = StressRequest(request, context.catalog)
    halfway = context.within(context.seconds_each(1) / 2)
    adopt = partial(price_or_complete, periods=asked.commit_periods)
    plan = base_plan(asked.prepared, given_plan(request), halfway, adopt)
    clear_section(plan, "stress_test")
    if plan.HasField("summary"):
        _test(plan, asked, context)
    return StressTestPlanResponse(plan=in_view(plan, asked.prepared.options.view))


def _test(plan: Plan, asked: StressRequest, context: RunContext) -> None:
    forecast = formulate(Inputs(asked.prepared.forecast().problem))
    settings = asked.settings
    price = settings.unserved_cost_per_gpu_hour
    if not settings.HasField("unserved_cost_per_gpu_hour"):
        price = _emergency_price(forecast, plan)
    options = asked.prepared.options
    goal = Goal(settings.future_gap, BRIEF_EFFORT if settings.future_gap else FULL_EFFORT)
    setup = StressSetup(
        problem=_unbound(forecast.inputs.problem),
        commitments=commitments_of(forecast, plan, asked.commit_periods),
        commit_periods=asked.commit_periods,
        lead_periods=lead_periods(forecast.inputs, plan),
        walk=Walk(options.backend, goal, price, context.deadline - time.monotonic()),
    )
    walked = _walk_all(setup, asked.scenarios(), context)
    if not (results := walked[1:]):
        description = "The stress test ended before any scenario was solved. Give it more time."
        plan.warnings.add(code=WarningCode.NOT_TESTED, field="options.time_limit", description=description)
        return
    if len(results) < asked.count:
        missing = f"only {len(results):,} of {count(asked.count, 'scenario')} were solved"
        note_cut_short(plan, "stress_test", missing)
    test = plan.stress_test
    test.futures_asked = asked.count
    test.drawn = asked.drawn
    test.commit_periods = asked.commit_periods
    test.confidence = settings.confidence
    test.unserved_cost_per_gpu_hour = price
    test.buffer_last_period = forecast.inputs.calendar.labels[-1]
    test.lead_periods = setup.lead_periods
    budgets = np.array([row.amount for row in forecast.inputs.problem.finance.budgets])
    expected = Expected(
        _planned_paths(plan, forecast.inputs), held_buffer(forecast.inputs), budgets, walked[0]
    )
    sum_up(test, results, plan, expected)


def _unbound(problem: Problem) -> Problem:
    """The problem with no budget that can bind, since that would hide what a future calls for.

    It has no menus of replica sizes either. Fitting them takes long, and seldom changes what is signed.
    """
    unbound = deepcopy(problem)
    for workload in unbound.workloads:
        workload.ClearField("replica_sizes")
    for budget in unbound.finance.budgets:
        budget.amount = rule_of(fields_of(budget)["amount"]).max
    return unbound


def _walk_all(setup: StressSetup, scenarios: Iterable[Scenario], context: RunContext) -> list[ScenarioResult]:
    """The forecast's own walk, and then the futures', until the caller cancels or the deadline nears.

    None counts after one that did not finish. Otherwise the quick futures would stand in for the hard ones.
    """
    summing_up = min(_SECONDS_TO_SUM_UP, _SHARE_TO_SUM_UP * (context.deadline - time.monotonic()))
    clock = Clock(context.deadline - summing_up, cancel=context.cancel)
    drawing = clock.share(_SHARE_TO_DRAW)
    futures = [Scenario(), *takewhile(lambda _: not drawing.expired(), scenarios)]
    results = map_in_time(context.executor, partial(walk_future, setup), futures, clock)
    return [result for result in takewhile(bool, results) if result]


def _emergency_price(forecast: Formulation, plan: Plan) -> float:
    """A multiple of the dearest GPU-hour on offer, or of the plan's mean if that is dearer."""
    matrix, inputs = forecast.matrix, forecast.inputs
    assert matrix.hints
    lots = (matrix.role == Role.LOT) & (matrix.hints.lot_size > 0)
    dearest = (matrix.cost[lots] / matrix.hints.lot_size[lots]).max(initial=0)
    demand = by_period(forecast.fleet.service.demand * inputs.loads.share)
    worked = demand @ inputs.discount(np.arange(inputs.horizon))
    price = _EMERGENCY_MULTIPLE * max(dearest, plan.summary.npv_cost / worked if worked else 0) / inputs.hours
    return float(f"{price:.3g}") or 1


def _planned_paths(plan: Plan, forecast: Inputs) -> Paths:
    """The paths that the plan expects. For a plan that has scenarios, they are the mean."""
    mean: Paths = {}
    for chance, scenario in weighed_scenarios(plan):
        for measure, path in paths_of(scenario.periods, forecast).items():
            mean[measure] = mean.get(measure, 0) + chance * path
    return mean
