"""Sets the best plan beside a given one, and beside the baseline policies."""

import math
import threading
import time
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial

from fleetplan.schema.chances import weighed_scenarios
from fleetplan.schema.outcomes import was_interrupted
from fleetplan.schema.warning_codes import WarningCode
from fleetplan.schema.words import count, listing, money, number
from fleetplan.solver.context import RunContext
from fleetplan.solver.inputs.resolve.inputs import Inputs
from fleetplan.solver.pipeline.prepare import Prepared
from fleetplan.solver.pipeline.pricing.restricted import RestrictedSearch
from fleetplan.solver.pipeline.solve import solve
from fleetplan.solver.pipeline.start import Start
from fleetplan.solver.pipeline.status import bound_of, has_plan, warn_cut_short
from fleetplan.solver.studies.shared.baselines import MOST_REASONS, OUT_OF_TIME, ApproachResult, baselines_for
from fleetplan.solver.studies.shared.cheaper_plan import attach_cheaper_plan
from fleetplan.v1 import Approach, Authorship, ComparedPlan, Plan


def compared(prepared: Prepared, given: Plan | None, context: RunContext, chosen: Plan | None = None) -> Plan:
    """The given plan, or else the best, with the comparison.

    A plan that is already `chosen` stands for the best, and is set against no other optimized plan.
    """
    inputs = Inputs(prepared.problem)
    useful = inputs.for_sale & inputs.serves
    systems = [row.id for row, is_useful in zip(inputs.systems.rows, useful, strict=True) if is_useful]
    rows = [
        ComparedPlan(approach=Approach.APPROACH_BEST),
        ComparedPlan(approach=Approach.APPROACH_RENT_EVERYTHING),
    ]
    if len(inputs.sites) and systems:
        if len(systems) > 1 and not chosen:
            rows += [ComparedPlan(approach=Approach.APPROACH_ONE_SYSTEM, system=name) for name in systems]
        if inputs.months < 12 < inputs.horizon * inputs.months:
            rows.append(ComparedPlan(approach=Approach.APPROACH_YEAR_AHEAD))
        rows.append(ComparedPlan(approach=Approach.APPROACH_JUST_IN_TIME))
    # One more round is kept for improving the best plan. Nothing compares without that, so it may take half.
    seconds = context.seconds_each(len(rows) + context.executor.width)
    task = partial(_follow, prepared, max(seconds, context.seconds_each(1) / 2), seconds)
    # The last row takes longest, so it goes early, and no core waits for it at the end.
    to_follow = [rows[-1], *rows[1:-1]] if chosen else [rows[0], rows[-1], *rows[1:-1]]
    followed = context.executor.map(task, to_follow, context.cancel)
    best, last, *others = [_result_of(chosen), *followed] if chosen else followed
    results = [best, *others, last]
    if given is not None:
        rows.insert(1, ComparedPlan(approach=Approach.APPROACH_GIVEN))
        results.insert(1, _result_of(given)._replace(bound=given.summary.objective, cut_short=False))
        if chosen and given.evaluation.authorship == Authorship.AUTHORSHIP_COMPLETED:
            results[1] = results[1]._replace(note="It fell short of demand, so the optimizer added to it.")
    if not chosen:
        results[0] = _improved(prepared, results, context)
    plan = chosen or given or results[0].plan
    assert plan
    for row, result in zip(rows, results, strict=True):
        _fill(row, result, results[0], prepared.problem.currency_code)
    plan.evaluation.authorship = plan.evaluation.authorship or Authorship.AUTHORSHIP_OPTIMIZER
    plan.evaluation.comparison.extend(rows)
    if short := sum(result.cut_short for result in results):
        missing = f"{short} of {len(rows)} ways to plan were not finished"
        warn_cut_short(plan, WarningCode.COMPARISON_CUT_SHORT, missing)
    attach_cheaper_plan(prepared, plan, [result.plan for result in results if result.plan], results[0].bound)
    return plan


def _improved(prepared: Prepared, results: list[ApproachResult], context: RunContext) -> ApproachResult:
    """The optimizer's result, solved again from any other plan that beats it within its gap."""
    best = results[0]
    cheapest = min(results, key=lambda result: result.objective)
    if cheapest.plan is None or not cheapest.objective < best.objective - 0.005:
        return best
    start = Start(cheapest.plan, bound=best.bound)
    again = solve(prepared, deadline=context.deadline, cancel=context.cancel, start=start)
    better = min(_result_of(again), best, key=lambda result: result.objective)
    return better._replace(cut_short=was_interrupted(again))


def _result_of(plan: Plan) -> ApproachResult:
    if has_plan(plan):
        return ApproachResult(plan, bound_of(plan), cut_short=was_interrupted(plan))
    note = " ".join(row.description for row in plan.conflicts[:MOST_REASONS])
    return ApproachResult(plan, note=note or OUT_OF_TIME, infeasible=bool(note), cut_short=not note)


def _fill(row: ComparedPlan, result: ApproachResult, best: ApproachResult, currency: str) -> None:
    row.infeasible, row.description = result.infeasible, result.note
    if not result.plan or not result.is_sound:
        return
    summary = result.plan.summary
    row.objective, row.npv_cost, row.capex = summary.objective, summary.npv_cost, summary.capex
    if result.plan.scenarios:
        row.npv_costs.CopyFrom(result.plan.outlook.npv_cost)
    row.description = f"{_described(result.plan, currency)} {result.note}".strip()
    if result is not best and best.is_sound:
        row.saving = round(row.objective - best.objective, 2)
        row.least_saving = round(max(min(result.bound, row.objective) - best.objective, 0), 2)
        if math.isfinite(best.bound):
            row.most_saving = round(row.objective - best.bound, 2)


def _described(plan: Plan, currency: str) -> str:
    """What a plan does. Over scenarios, each figure runs from the least in any of them to the most."""
    scenarios = [scenario for _, scenario in weighed_scenarios(plan)]
    orders = []
    for system in dict.fromkeys(order.system for scenario in scenarios for order in scenario.orders):
        units = [sum(row.units for row in each.orders if row.system == system) for each in scenarios]
        orders.append(f"{_span(units, number)} x {system}")
    steps = [f"Orders {listing(orders) or 'nothing'}."]
    builds = Counter(row.site for scenario in scenarios for row in scenario.builds)
    if sure := [site for site in builds if builds[site] == len(scenarios)]:
        steps.append(f"Builds {listing(sure, most=3)}.")
    if possible := [site for site in builds if site not in sure]:
        steps.append(f"Builds {listing(possible, most=3)} in some scenarios.")
    if most := max(row.rented_gpus + round(row.hourly_gpus) for each in scenarios for row in each.periods):
        steps.append(f"Rents up to {count(most, 'GPU')}.")
    if any(bills := [sum(row.cost for row in each.serverless) for each in scenarios]):
        steps.append(f"Buys {_span(bills, partial(money, currency=currency))} of tokens.")
    return " ".join(steps)


def _span(amounts: Sequence[float], in_words: Callable[[float], str]) -> str:
    least, most = in_words(min(amounts)), in_words(max(amounts))
    return least if least == most else f"{least} to {most}"


def _follow(
    prepared: Prepared, seconds_for_best: float, seconds: float, row: ComparedPlan, cancel: threading.Event
) -> ApproachResult:
    if row.approach == Approach.APPROACH_BEST:
        return _result_of(solve(prepared, deadline=time.monotonic() + seconds_for_best, cancel=cancel))
    if cancel.is_set():
        return ApproachResult(note=OUT_OF_TIME, cut_short=True)
    searcher = RestrictedSearch(prepared, cancel, time.monotonic() + seconds)
    baselines = baselines_for(prepared, searcher)
    if row.approach == Approach.APPROACH_JUST_IN_TIME:
        result = baselines.just_in_time()
    elif row.approach == Approach.APPROACH_YEAR_AHEAD:
        result = baselines.just_in_time(once_a_year=True)
    else:
        result = baselines.one_system(row.system) if row.system else baselines.rent_everything()
    return result._replace(cut_short=searcher.clock.ran_out.is_set())
