"""The slow half of a request that has scenarios."""

import contextlib
import math
import time
from collections.abc import Callable
from dataclasses import replace

from fleetplan.solver.arrays import Floats
from fleetplan.solver.diagnostics.closest import (
    NO_SHORTFALL,
    UNCONFIRMED,
    closest_solution,
    probably_infeasible,
)
from fleetplan.solver.diagnostics.conflicts import Shortfalls
from fleetplan.solver.diagnostics.strict import budgets_cut, strict_search
from fleetplan.solver.errors import SolverError
from fleetplan.solver.executor import Executor
from fleetplan.solver.model import ANY_SHORTFALL
from fleetplan.solver.pipeline.finish import finish_futures
from fleetplan.solver.pipeline.prepare import Prepared
from fleetplan.solver.pipeline.progress import Reporter
from fleetplan.solver.pipeline.scenarios.diagnose import Diagnosis, PlainSolve
from fleetplan.solver.pipeline.scenarios.evaluate import evaluate_futures
from fleetplan.solver.pipeline.scenarios.formulation import Joint
from fleetplan.solver.pipeline.scenarios.mean_plans import MeanPlans
from fleetplan.solver.pipeline.scenarios.saving import saving_of
from fleetplan.solver.pipeline.start import Start, columns_near, lost_commitment
from fleetplan.solver.pipeline.timing import Timetable, reason_of
from fleetplan.solver.search import Goal, Outcome, Verdict
from fleetplan.solver.search.backends import load_backend
from fleetplan.solver.search.clock import OutOfTimeError, in_time, time_check
from fleetplan.solver.search.stochastic.solve import decomposition
from fleetplan.solver.search.stochastic.subproblems import Subproblems
from fleetplan.solver.search.stochastic.tree import GAP_SHARES
from fleetplan.v1 import Conflict, Outlook, Phase, Plan, PlanStatus, ScenarioPlan
from fleetplan.v1.futures import future_plan

_FIRST_PLAN_SHARE = 0.5  # Of the time.


class FuturesSolve:
    """One solve over futures. Making it formulates them. That, and `run`, may raise OutOfTimeError."""

    def __init__(
        self,
        prepared: Prepared,
        timetable: Timetable,
        reporter: Reporter,
        on_decisions: Callable[[Plan], None] | None,
        start: Start | None,
        executor: Executor,
        plain: PlainSolve,
    ) -> None:
        self._prepared, self._reporter, self._on_decisions = prepared, reporter, on_decisions
        self._start, self._executor, self._plain = start, executor, plain
        self._backend, self._timetable = load_backend(prepared.options.backend), timetable
        self._joint = Joint(prepared.problem, start=start, check_time=time_check(timetable.formulating()))
        self._clock = timetable.searching(self._joint.whole.parts)
        self._budgets_cut = False

    def run(self) -> Plan:
        self._reporter.enter(Phase.PHASE_SEARCHING)
        goal, joint, start = Goal(self._prepared.options.relative_gap), self._joint, self._start
        if start:
            goal = replace(goal, bound=start.bound, effort=start.effort)
        subproblems = Subproblems(
            joint.whole, self._backend, self._executor, self._clock.share(_FIRST_PLAN_SHARE)
        )
        first = self._first_outcomes(subproblems, GAP_SHARES[0] * goal.gap)
        plan, finished = self._persist(goal, subproblems.joined(first) if first else None)
        if first and not start and plan.status == PlanStatus.PLAN_STATUS_FEASIBLE:
            plan.outlook.MergeFrom(Outlook(saving=saving_of(joint, first, plan.summary)))
        return finish_futures(self._prepared, plan, reason_of(plan, finished, goal, self._clock))

    def _first_outcomes(self, subproblems: Subproblems, gap: float) -> list[Outcome]:
        """How each future fares under the start's commitments, or else under those of the mean's plan."""
        joint, start = self._joint, self._start.plan if self._start else None
        if (start is None and len(joint.scenarios) == 1) or self._clock.expired():
            return []
        due = time.monotonic() + subproblems.clock.remaining() / 2
        plans = MeanPlans(self._prepared, joint, self._plain, due, self._clock.cancel).by_group(start)
        if plans is None:
            return []
        own = {row.id: future_plan(Plan(), row) for row in plans[0].scenarios}
        futures = zip(joint.formulations, joint.scenarios, strict=True)
        near = [columns_near(each, own[row.id]) if row.id in own else None for each, row in futures]
        return subproblems.solve_fixed(joint.shared_values(plans), gap, guesses=near)

    def _persist(self, goal: Goal, first: Floats | None) -> tuple[Plan, bool]:
        """While the answer is in doubt: tighten the tolerances, and at last keep clear of the budgets."""
        for careful, start in ((False, first), (True, None)):
            with contextlib.suppress(SolverError):
                return self._attempt(goal.with_tolerances(tight=careful), start)
        self._budgets_cut = True
        return self._attempt(goal, None)

    def _attempt(self, goal: Goal, first: Floats | None) -> tuple[Plan, bool]:
        """An audited plan, and whether the search ran to its end."""
        joint = self._joint
        if self._start and (lost := lost_commitment(joint.formulations[0], self._start)):
            return Plan(status=PlanStatus.PLAN_STATUS_INFEASIBLE, conflicts=[lost]), True
        self._reporter.enter(Phase.PHASE_SEARCHING)
        matrix = budgets_cut(joint) if self._budgets_cut else joint.matrix
        backend = decomposition(joint.whole, self._backend, self._executor)
        found = strict_search(
            joint,
            matrix,
            backend,
            replace(goal, with_lazy_rows=True),
            self._clock,
            start=first,
            on_change=self._improved,
        )
        if found.verdict == Verdict.INFEASIBLE:
            return self._diagnose(Goal(goal.gap).with_tolerances(tight=goal.effort.tight_tolerances))
        self._reporter.enter(Phase.PHASE_EVALUATING)
        bound = -math.inf if self._budgets_cut else found.bound
        if found.x is None:
            return self._salvaged(bound), False
        return self._evaluated(joint, found.x, bound), found.verdict == Verdict.SOLVED

    def _salvaged(self, bound: float) -> Plan:
        """The plan to add nothing, if it is sound and there is time for it."""
        if self._timetable.may_salvage(self._joint.whole.parts):
            formulations = in_time(self._joint.formulations, self._timetable.check_finishing)
            nothing = Plan(scenarios=[ScenarioPlan() for _ in self._joint.scenarios])
            plan, faults = evaluate_futures(self._prepared, formulations, nothing, bound)
            if not faults:
                return plan
        return Plan(status=PlanStatus.PLAN_STATUS_NO_PLAN_FOUND)

    def _evaluated(self, joint: Joint, x: Floats, bound: float) -> Plan:
        formulations = in_time(joint.formulations, self._timetable.check_finishing)
        plan, faults = evaluate_futures(self._prepared, formulations, joint.decisions(x), bound, joint.leeway)
        if faults:
            raise SolverError(f"The solver's plan failed the audit. {faults[0].description}")
        return plan

    def _improved(self, x: Floats | None, objective: float, bound: float) -> None:
        if x is not None and self._on_decisions:
            self._on_decisions(self._joint.decisions(x))
        self._reporter.improve(objective, -math.inf if self._budgets_cut else bound)

    def _diagnose(self, goal: Goal) -> tuple[Plan, bool]:
        """A scenario that fails alone confirms "infeasible". So does a closest plan that falls short."""
        self._reporter.enter(Phase.PHASE_DIAGNOSING)
        clock, best_effort = self._clock, self._prepared.options.best_effort
        diagnosis = Diagnosis(self._prepared, self._start, self._plain, self._backend, self._executor, clock)
        plan = Plan(status=PlanStatus.PLAN_STATUS_INFEASIBLE)
        conflicts = replace(diagnosis, clock=clock.share(0.5)).hopeless()
        if best_effort or not conflicts:
            try:
                lenient = Joint(self._prepared.problem, ANY_SHORTFALL, self._start, time_check(clock))
            except OutOfTimeError:
                plan.conflicts.extend(conflicts)
                return plan if conflicts else probably_infeasible(), False
            closest = closest_solution(lenient, self._backend, goal, clock.share(0.7), cheapest=best_effort)
            if not conflicts and closest.verdict == Verdict.STOPPED and closest.bound <= NO_SHORTFALL:
                return probably_infeasible(), False
            conflicts = conflicts or [diagnosis.clash(_misses(lenient, closest.x))]
            if best_effort and closest.x is not None:
                self._reporter.enter(Phase.PHASE_EVALUATING)
                plan = self._evaluated(lenient, closest.x, -math.inf)
        plan.conflicts.extend(conflicts)
        return plan, not clock.ran_out.is_set()


def _misses(lenient: Joint, x: Floats | None) -> dict[str, Conflict]:
    """What the closest plan misses, by scenario."""
    if x is None:
        return {}
    futures = zip(lenient.scenarios, lenient.formulations, lenient.whole.split(x), strict=True)
    shortfalls = {row.id: Shortfalls(each, y) for row, each, y in futures}
    if misses := {name: each.in_brief() for name, each in shortfalls.items() if each.short.any()}:
        return misses
    raise SolverError(UNCONFIRMED)
