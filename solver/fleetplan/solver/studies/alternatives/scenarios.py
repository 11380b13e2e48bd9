"""The search for alternatives to a plan over scenarios. It caps a measure in every scenario at once."""

import threading
import time
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from fleetplan.schema.outcomes import was_interrupted
from fleetplan.solver.inputs.resolve.inputs import Inputs
from fleetplan.solver.model import Formulation
from fleetplan.solver.pipeline.solve import solve
from fleetplan.solver.pipeline.start import Rule, columns_near, with_limits, with_room_for
from fleetplan.solver.pipeline.status import objective_of
from fleetplan.solver.results import write_bound
from fleetplan.solver.studies.alternatives.measures import REALLY_BETTER, Peak, peak_measure
from fleetplan.solver.studies.shared.baseline_rules import only_systems
from fleetplan.solver.studies.shared.question import BaseCase
from fleetplan.solver.studies.shared.scenario_parts import parts_of, ways_ordered
from fleetplan.v1 import AlternativeGoal, Plan, Problem

_MOST_TRIES = 3
# The least share of the base plan's measure that is looked for. Any order can wait, but few can be spared.
_LEAST_SHARE = {
    AlternativeGoal.ALTERNATIVE_GOAL_LEAST_CAPEX: 0.7,
    AlternativeGoal.ALTERNATIVE_GOAL_LEAST_POWER: 0.7,
    AlternativeGoal.ALTERNATIVE_GOAL_LATEST_COMMITMENT: -1 / 3,  # So that the second try can be at 0.
}


def mean_measure(goal: AlternativeGoal.ValueType, filled: Problem, base: Plan, plan: Plan) -> float:
    """A goal's measure of a plan: its mean over the scenarios, or the kinds that any of them orders."""
    if goal == AlternativeGoal.ALTERNATIVE_GOAL_FEWEST_SYSTEMS:
        return len({system for system, _ in ways_ordered(plan)})
    total = 0.0
    for own, of_base in zip(parts_of(filled, plan), parts_of(filled, base), strict=True):
        formulation = with_room_for(Inputs(own.problem), own.plan, with_tail=False)
        peak = _peak(goal, formulation, of_base.plan)
        total += own.probability * peak.value(columns_near(formulation, own.plan))
    return round(total, 2)


def look_over_scenarios(
    base: BaseCase, most: float, seconds: float, goal: AlternativeGoal.ValueType, cancel: threading.Event
) -> tuple[list[Plan], bool]:
    """The plans found whose objective is at most `most`, and whether the search was cut short."""
    tries = _Tries(base, most, time.monotonic() + seconds, cancel)
    if goal == AlternativeGoal.ALTERNATIVE_GOAL_FEWEST_SYSTEMS:
        kept = list(dict.fromkeys(system for system, _ in ways_ordered(base.plan)))
        for system in kept[::-1][:_MOST_TRIES]:
            fewer = [name for name in kept if name != system]
            if tries.succeeds([partial(only_systems, systems=fewer)] * len(base.plan.scenarios)):
                kept = fewer
    else:
        own = [part.plan for part in parts_of(base.prepared.problem, base.plan)]
        failed, reached = _LEAST_SHARE[goal], 1.0
        for _ in range(_MOST_TRIES):
            share = max((failed + reached) / 2, 0)
            if share in (failed, reached):
                break
            if tries.succeeds([partial(_capped, goal, plan, share) for plan in own]):
                reached = share
            else:
                failed = share
        if not tries.plans:  # Before saying that there is none, try the least cut that would count.
            tries.succeeds([partial(_capped, goal, plan, 1 - REALLY_BETTER) for plan in own])
    return tries.plans, tries.cut_short


class _Tries:
    """Solves of the base problem under some rules, and the plans among them that cost little enough."""

    def __init__(self, base: BaseCase, most: float, deadline: float, cancel: threading.Event) -> None:
        self._base, self._most, self._deadline, self._cancel = base, most, deadline, cancel
        self.plans: list[Plan] = []
        self.cut_short = False

    def succeeds(self, rules: Sequence[Rule]) -> bool:
        base = self._base
        if self._cancel.is_set():
            self.cut_short = True
            return False
        start = replace(base.start, plan=Plan(), rules=rules)
        plan = solve(base.prepared, start=start, deadline=self._deadline, cancel=self._cancel)
        self.cut_short |= was_interrupted(plan)
        if objective_of(plan) > self._most:
            return False
        write_bound(plan.summary, min(base.bound, objective_of(plan)))  # Its own holds only under the rules.
        self.plans.append(plan)
        return True


def _peak(goal: AlternativeGoal.ValueType, formulation: Formulation, base: Plan) -> Peak:
    return peak_measure(goal, formulation, columns_near(formulation, base))


def _capped(
    goal: AlternativeGoal.ValueType, base: Plan, share: float, formulation: Formulation
) -> Formulation:
    """One scenario's formulation, held to a share of what the base plan measures in that scenario."""
    peak = _peak(goal, formulation, base)
    most = share * peak.value(columns_near(formulation, base))
    return with_limits(formulation, *peak.rows_for(most))
