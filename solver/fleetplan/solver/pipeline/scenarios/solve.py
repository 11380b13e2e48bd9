"""The slow half of a request that has scenarios."""

import math
import time
from dataclasses import dataclass, replace

from fleetplan.solver.arrays import Floats
from fleetplan.solver.diagnostics.attempts import Attempt, StrictSearch
from fleetplan.solver.diagnostics.closest import (
    NO_SHORTFALL,
    UNCONFIRMED,
    closest_solution,
    probably_infeasible,
)
from fleetplan.solver.diagnostics.conflicts import Shortfalls
from fleetplan.solver.errors import SolverError
from fleetplan.solver.executor import Executor
from fleetplan.solver.model import ANY_SHORTFALL
from fleetplan.solver.pipeline.audited import AuditedSolve, Evaluated, audited, first_sound
from fleetplan.solver.pipeline.finish import finish
from fleetplan.solver.pipeline.scenarios.diagnose import Diagnosis, PlainSolve
from fleetplan.solver.pipeline.scenarios.evaluate import evaluate_scenarios
from fleetplan.solver.pipeline.scenarios.formulation import JointModel
from fleetplan.solver.pipeline.scenarios.mean_plans import MeanPlans
from fleetplan.solver.pipeline.scenarios.outlook import saving_of
from fleetplan.solver.pipeline.start import columns_near
from fleetplan.solver.search import BRIEF_EFFORT, QUICK_EFFORT, Ending, Goal, Outcome
from fleetplan.solver.search.clock import OutOfTimeError, in_time
from fleetplan.solver.search.stochastic.solve import decomposition
from fleetplan.solver.search.stochastic.subproblems import Subproblems
from fleetplan.solver.search.stochastic.trials import FIRST_SHARE
from fleetplan.v1 import Conflict, Outlook, Phase, Plan, PlanStatus, ScenarioPlan
from fleetplan.v1.futures import future_plan

_FIRST_PLAN_SHARE = 0.5  # Of the time.


@dataclass
class ScenarioSolve(AuditedSolve):
    """The solve of a problem that has scenarios. Both making it and `run` may raise OutOfTimeError."""

    executor: Executor
    solve_plain: PlainSolve

    def __post_init__(self) -> None:
        check_time = self.timetable.formulating().check
        self._joint = JointModel(self.prepared.problem, start=self.start, check_time=check_time)
        self.clock = self.timetable.searching(self._joint.extensive.parts)

    def run(self) -> Plan:
        self.reporter.enter(Phase.PHASE_SEARCHING)
        joint = self._joint
        # The plan for the mean is only a start and a yardstick. A given start may well be the answer.
        effort = QUICK_EFFORT if self.start else BRIEF_EFFORT
        clock = self.clock.share(_FIRST_PLAN_SHARE)
        subproblems = Subproblems(joint.extensive, self.backend, self.executor, clock, effort)
        due = time.monotonic() + clock.remaining() / 2
        means = MeanPlans(self.prepared, joint, self.solve_plain, due, self.clock.cancel)
        first = self._first_outcomes(means, subproblems)
        self._first_solution = subproblems.joined(first) if first else None
        plan, reason = self._plan(joint.formulations[0], joint.extensive.parts)
        began_from_means = first and means.is_whole and not self.start
        if began_from_means and plan.status == PlanStatus.PLAN_STATUS_FEASIBLE:
            plan.outlook.MergeFrom(Outlook(saving=saving_of(joint, first, means.gaps, plan.summary)))
        return finish(self.prepared, None, plan, reason)

    def _first_outcomes(self, means: MeanPlans, subproblems: Subproblems) -> list[Outcome]:
        """Each scenario's outcome under the start's commitments, or else under those of the mean's plan."""
        joint = self._joint
        has_decisions = self.start and (self.start.hold_periods or self.start.plan.ByteSize())
        start = self.start.plan if self.start and has_decisions else None
        if (start is None and len(joint.scenarios) == 1) or self._has_rules or self.clock.expired():
            return []
        if (plans := means.by_group(start)) is None:
            return []
        own = {row.id: future_plan(Plan(), row) for row in plans[0].scenarios}
        scenarios = zip(joint.formulations, joint.scenarios, strict=True)
        near = [columns_near(each, own[row.id]) if row.id in own else None for each, row in scenarios]
        gap = FIRST_SHARE * self.prepared.options.relative_gap
        return subproblems.solve_fixed(joint.shared_values(plans), gap, guesses=near)

    @property
    def _has_rules(self) -> bool:
        return bool(self.start and self.start.rules)

    def _decisions(self, x: Floats) -> Plan:
        return self._joint.decisions(x)

    def _search(self, goal: Goal) -> StrictSearch:
        joint, first = self._joint, self._first_solution
        backend = decomposition(joint.extensive, self.backend, self.executor)
        goal = replace(goal, with_lazy_rows=True)
        return StrictSearch(
            joint, joint.matrix, backend, goal, self.clock, start=first, on_change=self._report
        )

    def _evaluate(self, x: Floats, objective: float, bound: float) -> Plan:
        return audited(self._priced(self._joint, self._decisions(x), bound))

    def _salvage(self, rough: Floats | None, bound: float) -> Plan:
        return first_sound([self._adding_nothing(self._joint, bound)])

    def _adding_nothing(self, joint: JointModel, bound: float = -math.inf) -> Evaluated:
        return self._priced(joint, Plan(scenarios=[ScenarioPlan() for _ in joint.scenarios]), bound)

    def _priced(self, joint: JointModel, decisions: Plan, bound: float) -> Evaluated:
        formulations = in_time(joint.formulations, self.timetable.check_finishing)
        return evaluate_scenarios(self.prepared, formulations, decisions, bound, joint.leeway)

    def _diagnose(self, goal: Goal, attempt: Attempt) -> tuple[Plan, bool]:
        """Confirm "infeasible" by a scenario that fails alone, or by a closest plan that falls short."""
        clock, best_effort = self.clock, self.prepared.options.best_effort
        diagnosis = Diagnosis(self.prepared, self.start, self.solve_plain, self.backend, self.executor, clock)
        plan = Plan(status=PlanStatus.PLAN_STATUS_INFEASIBLE)
        if self._has_rules:  # The causes below would be those of the problem, which knows of no rules.
            plan.conflicts.add(description="It cannot keep every limit in every scenario.")
            return plan, True
        conflicts = replace(diagnosis, clock=clock.share(0.5)).infeasible_alone()
        if best_effort or not conflicts:
            try:
                lenient = JointModel(self.prepared.problem, ANY_SHORTFALL, self.start, clock.check)
            except OutOfTimeError:
                plan.conflicts.extend(conflicts)
                return plan if conflicts else probably_infeasible(), False
            closest = closest_solution(lenient, self.backend, goal, clock.share(0.7), cheapest=best_effort)
            if not conflicts and closest.ending == Ending.STOPPED and closest.bound <= NO_SHORTFALL:
                return probably_infeasible(), False
            held = self.start and self.start.hold_periods
            if not conflicts and not held and closest.ending == Ending.INFEASIBLE:
                _, violations = self._adding_nothing(lenient)
                if not violations:  # The lenient model has a solution, so the solver is wrong.
                    raise SolverError(UNCONFIRMED)
            conflicts = conflicts or [diagnosis.clash(_misses(lenient, closest.x))]
            if best_effort and closest.x is not None:
                self.reporter.enter(Phase.PHASE_EVALUATING)
                plan = audited(self._priced(lenient, lenient.decisions(closest.x), -math.inf))
        plan.conflicts.extend(conflicts)
        return plan, not clock.ran_out.is_set()


def _misses(lenient: JointModel, x: Floats | None) -> dict[str, Conflict]:
    """What the closest plan misses, by scenario."""
    if x is None:
        return {}
    scenarios = zip(lenient.scenarios, lenient.formulations, lenient.extensive.split(x), strict=True)
    shortfalls = {row.id: Shortfalls(each, y) for row, each, y in scenarios}
    if misses := {name: each.in_brief() for name, each in shortfalls.items() if each.short.any()}:
        return misses
    raise SolverError(UNCONFIRMED)
