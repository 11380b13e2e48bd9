"""Sets the best plan beside a given one, and beside rules of thumb."""

import math
import threading
import time
from collections import Counter
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from fleetplan.solver.evaluate import decisions_of, evaluate
from fleetplan.solver.explain.bottlenecks import bottlenecks
from fleetplan.solver.formulate import ANY_SHORTFALL, Formulation, formulate
from fleetplan.solver.pipeline.prepare import Prepared
from fleetplan.solver.pipeline.solve import solve
from fleetplan.solver.pipeline.start import Start
from fleetplan.solver.resolve.inputs import Inputs
from fleetplan.solver.search import Verdict
from fleetplan.solver.studies.context import Context
from fleetplan.solver.studies.plans import bound_of, has_plan, objective_of
from fleetplan.solver.studies.pricing import thumb
from fleetplan.solver.studies.pricing.broken import shortfalls
from fleetplan.solver.studies.pricing.held import Searcher
from fleetplan.v1 import Approach, Authorship, ComparedPlan, Plan
from fleetplan.v1.words import count, listing, money

_Rule = Callable[[Formulation], Formulation]
_MOST_REASONS = 2
_OUT_OF_TIME = "Time ran out before a plan was found."


class _Result(NamedTuple):
    plan: Plan | None = None
    bound: float = -math.inf  # On all plans that follow the approach.
    note: str = ""
    infeasible: bool = False


def compared(prepared: Prepared, given: Plan | None, context: Context) -> Plan:
    """The given plan, or else the best, with the comparison."""
    inputs = Inputs(prepared.problem)
    systems = [
        row.id for row, sold in zip(inputs.systems.rows, inputs.for_sale & inputs.serves, strict=True) if sold
    ]
    rows = [
        ComparedPlan(approach=Approach.APPROACH_BEST),
        ComparedPlan(approach=Approach.APPROACH_RENT_EVERYTHING),
    ]
    if len(inputs.sites) and systems:
        rows += [
            ComparedPlan(approach=Approach.APPROACH_ONE_SYSTEM, system=name)
            for name in systems
            if systems[1:]
        ]
        rows.append(ComparedPlan(approach=Approach.APPROACH_JUST_IN_TIME))
    # One more round is kept for improving the best plan.
    task = partial(_follow, prepared, context.seconds_each(len(rows) + context.executor.width))
    results = context.executor.map(task, rows, context.cancel)
    if given is not None:
        rows.insert(1, ComparedPlan(approach=Approach.APPROACH_GIVEN))
        results.insert(1, _result_of(given)._replace(bound=given.summary.objective))
    results[0] = _improved(prepared, results, context)
    plan = given or results[0].plan
    assert plan
    for row, result in zip(rows, results, strict=True):
        _fill(row, result, results[0], prepared.problem.currency_code)
    plan.evaluation.authorship = plan.evaluation.authorship or Authorship.AUTHORSHIP_OPTIMIZER
    plan.evaluation.comparison.extend(rows)
    return plan


def _is_sound(result: _Result) -> bool:
    return result.plan is not None and has_plan(result.plan)


def _objective(result: _Result) -> float:
    return objective_of(result.plan) if result.plan else math.inf


def _improved(prepared: Prepared, results: list[_Result], context: Context) -> _Result:
    """Inside its gap, the optimizer's plan may lose to another. Then it goes on from that one."""
    best, cheapest = results[0], min(results, key=_objective)
    if cheapest.plan is None or not _objective(cheapest) < _objective(best) - 0.005:
        return best
    start = Start(cheapest.plan, bound=best.bound)
    again = solve(prepared, deadline=context.deadline, cancel=context.cancel, start=start)
    return min(_result_of(again), best, key=_objective)


def _result_of(plan: Plan) -> _Result:
    if has_plan(plan):
        return _Result(plan, bound_of(plan))
    note = " ".join(row.description for row in plan.conflicts[:_MOST_REASONS])
    return _Result(plan, note=note or _OUT_OF_TIME, infeasible=bool(note))


def _fill(row: ComparedPlan, result: _Result, best: _Result, currency: str) -> None:
    row.infeasible, row.description = result.infeasible, result.note
    if not result.plan or not _is_sound(result):
        return
    summary = result.plan.summary
    row.objective, row.npv_cost, row.capex = summary.objective, summary.npv_cost, summary.capex
    row.description = f"{_described(result.plan, currency)} {result.note}".strip()
    if result is not best and _is_sound(best):
        row.saving = round(row.objective - _objective(best), 2)
        row.least_saving = round(max(min(result.bound, row.objective) - _objective(best), 0), 2)
        if math.isfinite(best.bound):
            row.most_saving = round(row.objective - best.bound, 2)


def _described(plan: Plan, currency: str) -> str:
    units: Counter[str] = Counter()
    for order in plan.orders:
        units[order.system] += order.units
    steps = [f"Orders {listing([f'{total:,} x {system}' for system, total in units.items()]) or 'nothing'}."]
    if plan.builds:
        steps.append(f"Builds {listing([row.site for row in plan.builds], most=3)}.")
    if most := max(row.rented_gpus + round(row.hourly_gpus) for row in plan.periods):
        steps.append(f"Rents up to {count(most, 'GPU')}.")
    if bill := sum(row.cost for row in plan.serverless):
        steps.append(f"Buys {money(bill, currency)} of tokens.")
    return " ".join(steps)


def _follow(prepared: Prepared, seconds: float, row: ComparedPlan, cancel: threading.Event) -> _Result:
    deadline = time.monotonic() + seconds
    if cancel.is_set() and row.approach != Approach.APPROACH_BEST:
        return _Result(note=_OUT_OF_TIME)
    if row.approach == Approach.APPROACH_BEST:
        return _result_of(solve(prepared, deadline=deadline, cancel=cancel))
    buyer = _Buyer(prepared, Searcher(prepared, cancel, deadline))
    if row.approach == Approach.APPROACH_JUST_IN_TIME:
        return buyer.just_in_time()
    rule = partial(thumb.one_system, system=row.system) if row.system else thumb.renting
    return buyer.explained(buyer.follow(rule), rule)


class _Buyer:
    def __init__(self, prepared: Prepared, searcher: Searcher) -> None:
        self._searcher, self._strict = searcher, formulate(Inputs(prepared.problem))

    def follow(self, rule: _Rule) -> _Result:
        plan, outcome = self._searcher.best(rule(self._strict))
        if plan:
            return _Result(plan, outcome.bound)
        return (
            _Result(infeasible=True) if outcome.verdict == Verdict.INFEASIBLE else _Result(note=_OUT_OF_TIME)
        )

    def just_in_time(self) -> _Result:
        """The better of a careful and an eager buyer. If both fall short, the optimizer tops them up."""
        lenient = formulate(self._strict.inputs, ANY_SHORTFALL)
        orders = [thumb.just_in_time(lenient, eagerness, self._searcher) for eagerness in thumb.EAGERNESS]
        orders = orders[: 1 if (orders[0] == orders[1]).all() else 2]
        for note in ("", "Its own orders broke a limit, so the optimizer added to them."):
            rules = [partial(thumb.ordering, lots=lots, or_more=bool(note)) for lots in orders]
            results = [self.follow(rule) for rule in rules]
            if sound := list(filter(_is_sound, results)):
                bound = min(result.bound for result in results if not result.infeasible)
                return min(sound, key=_objective)._replace(bound=bound, note=note)
        return self.explained(min(results, key=lambda result: result.infeasible), rules[0])

    def explained(self, result: _Result, rule: _Rule) -> _Result:
        """With the reason, if it is infeasible: what its closest plan misses, and what that runs into."""
        if not result.infeasible:
            return result
        lenient = rule(formulate(self._strict.inputs, ANY_SHORTFALL))
        if (x := self._searcher.closest(lenient)) is None:
            return result._replace(note="It breaks a pin, a promised volume or a budget, whatever it serves.")
        closest, violations = evaluate(lenient, decisions_of(lenient, x))
        short = sorted(shortfalls(lenient, x), key=lambda row: -len(row.periods))
        limits = [] if violations else bottlenecks(lenient, closest)
        if not closest.orders:  # A full hall did not stop one who orders nothing.
            limits = [row for row in limits if ".sites[" not in row.field]
        when = {period for row in short for period in row.periods}
        limits = [row for row in limits if when.intersection(row.periods)]
        reasons = [
            *(row.description for row in short[:1]),
            *(row.description for row in limits[:_MOST_REASONS]),
        ]
        return result._replace(note=" ".join(reasons))
