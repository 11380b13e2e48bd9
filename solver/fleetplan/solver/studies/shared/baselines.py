"""Baseline policies: simple ways to buy within every limit, and the plans that come of them."""

import math
from copy import deepcopy
from functools import partial
from typing import NamedTuple

from fleetplan.schema.fields import is_within
from fleetplan.schema.outcomes import was_interrupted
from fleetplan.solver.diagnostics.bottlenecks import bottlenecks
from fleetplan.solver.inputs.resolve.inputs import Inputs
from fleetplan.solver.inputs.resolve.scenario_tree import scenario_tree
from fleetplan.solver.inputs.resolve.scenarios import apply_scenario
from fleetplan.solver.model import ANY_SHORTFALL, Formulation, formulate
from fleetplan.solver.pipeline.prepare import Prepared
from fleetplan.solver.pipeline.pricing.conflicts import shortfalls
from fleetplan.solver.pipeline.pricing.restricted import RestrictedSearch
from fleetplan.solver.pipeline.solve import solve
from fleetplan.solver.pipeline.start import Rule, Start, is_small
from fleetplan.solver.pipeline.status import bound_of, has_plan, objective_of
from fleetplan.solver.results import decisions_of, evaluate
from fleetplan.solver.search import FULL_EFFORT, QUICK_EFFORT, Ending, Goal
from fleetplan.solver.studies.shared import baseline_rules
from fleetplan.v1 import Plan, PlanStatus

MOST_REASONS = 2
OUT_OF_TIME = "Time ran out before a plan was found."
_RENTING_GAP = 0.001  # Returns are a difference from this cost, so a wider gap would drown them.


class ApproachResult(NamedTuple):
    """The plan of one approach, or a note on why it has none."""

    plan: Plan | None = None
    bound: float = -math.inf  # On all plans that follow the approach.
    note: str = ""
    infeasible: bool = False
    cut_short: bool = False

    @property
    def is_sound(self) -> bool:
        return self.plan is not None and has_plan(self.plan)

    @property
    def objective(self) -> float:
        return objective_of(self.plan) if self.plan else math.inf


class Baselines:
    """Makes the plan of each baseline policy for one problem."""

    def __init__(self, prepared: Prepared, searcher: RestrictedSearch) -> None:
        self._searcher = searcher
        self._strict = formulate(Inputs(prepared.forecast().problem))
        self._periods_ruled = self._strict.inputs.horizon  # For which a rule of thumb sets the orders.

    def rent_everything(self) -> ApproachResult:
        """The best plan that orders and builds nothing: the baseline of the comparison and of the returns."""
        goal = Goal(min(self._searcher.goal.gap, _RENTING_GAP))
        return self._explained(self._follow(baseline_rules.renting, goal), baseline_rules.renting)

    def one_system(self, system: str) -> ApproachResult:
        rule = partial(baseline_rules.only_systems, systems=[system])
        return self._explained(self._follow(rule), rule)

    def just_in_time(self, *, once_a_year: bool = False) -> ApproachResult:
        """The better of a cautious and an eager buyer. If both fall short, the optimizer tops them up."""
        lenient = self._lenient()
        step = 12 // lenient.inputs.months if once_a_year else 1
        orders = [
            baseline_rules.just_in_time(lenient, eagerness, self._searcher, step)
            for eagerness in baseline_rules.EAGERNESS
        ]
        if (orders[0] == orders[1]).all():
            orders.pop()
        goal = Goal(self._searcher.goal.gap, FULL_EFFORT if is_small(self._strict) else QUICK_EFFORT)
        for note in ("", "Its own orders broke a limit, so the optimizer added to them."):
            ordering = partial(baseline_rules.ordering, periods=self._periods_ruled, or_more=bool(note))
            rules = [partial(ordering, lots=lots) for lots in orders]
            results = [self._follow(rule, goal) for rule in rules]
            if sound := [result for result in results if result.is_sound]:
                bound = min(result.bound for result in results if not result.infeasible)
                return min(sound, key=lambda result: result.objective)._replace(bound=bound, note=note)
        return self._explained(min(results, key=lambda result: result.infeasible), rules[0])

    def _lenient(self) -> Formulation:
        """A model that may fall short. It has no replica sizes, which take long to fit in a short fleet."""
        problem = deepcopy(self._strict.inputs.problem)
        for workload in problem.workloads:
            workload.ClearField("replica_sizes")
        return formulate(Inputs(problem), ANY_SHORTFALL)

    def _follow(self, rule: Rule, goal: Goal | None = None) -> ApproachResult:
        plan, outcome = self._searcher.best(rule(self._strict), goal)
        if plan:
            return ApproachResult(plan, outcome.bound)
        return (
            ApproachResult(infeasible=True)
            if outcome.ending == Ending.INFEASIBLE
            else ApproachResult(note=OUT_OF_TIME)
        )

    def _explained(self, result: ApproachResult, rule: Rule) -> ApproachResult:
        """The result, and if it is infeasible, what its closest plan misses and which limits bind."""
        if not result.infeasible:
            return result
        lenient = rule(self._lenient())
        if (x := self._searcher.closest(lenient)) is None:
            return result._replace(note="It breaks a pin, a promised volume or a budget, whatever it serves.")
        closest, violations = evaluate(lenient, decisions_of(lenient, x))
        short = sorted(shortfalls(lenient, x), key=lambda row: -len(row.periods))
        limits = [] if violations else bottlenecks(lenient, closest)
        if not closest.orders:  # A full site did not stop one who orders nothing.
            limits = [row for row in limits if not is_within(row.field, "problem.sites")]
        when = {period for row in short for period in row.periods}
        limits = [row for row in limits if when.intersection(row.periods)]
        reasons = [row.description for row in short[:1]] + [row.description for row in limits[:MOST_REASONS]]
        return result._replace(note=" ".join(reasons) or "It would do in GPUs, but not in whole replicas.")


class _ScenarioBaselines(Baselines):
    """The same over scenarios. A rule of thumb orders for the forecast, until news comes."""

    def __init__(self, prepared: Prepared, searcher: RestrictedSearch) -> None:
        super().__init__(prepared, searcher)
        self._prepared, filled = prepared, prepared.problem
        inputs = [Inputs(apply_scenario(filled, scenario)) for scenario in filled.uncertainty.scenarios]
        everyone, *later = scenario_tree(inputs, filled.uncertainty)
        shared = [everyone, *(node for node in later if node.scenarios == everyone.scenarios)]
        self._periods_ruled = shared[-1].periods.stop

    def _follow(self, rule: Rule, goal: Goal | None = None) -> ApproachResult:
        clock, scenarios = self._searcher.clock, len(self._prepared.problem.uncertainty.scenarios)
        start = Start(Plan(), effort=QUICK_EFFORT, rules=[rule] * scenarios)
        plan = solve(self._prepared, start=start, deadline=clock.abandon_at, cancel=clock.cancel)
        if was_interrupted(plan):
            clock.ran_out.set()
        if has_plan(plan):
            return ApproachResult(plan, bound_of(plan))
        if plan.status == PlanStatus.PLAN_STATUS_INFEASIBLE:
            return ApproachResult(note=plan.conflicts[0].description, infeasible=True)
        return ApproachResult(note=OUT_OF_TIME)

    def _explained(self, result: ApproachResult, rule: Rule) -> ApproachResult:
        return result


def baselines_for(prepared: Prepared, searcher: RestrictedSearch) -> Baselines:
    return (_ScenarioBaselines if prepared.has_scenarios else Baselines)(prepared, searcher)
