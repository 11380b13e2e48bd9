"""The slow half of a request: formulate, search, and evaluate or diagnose."""

import contextlib
import math
import threading
from collections.abc import Callable
from dataclasses import replace
from typing import Protocol

from fleetplan.schema.words import count
from fleetplan.solver.arrays import Floats
from fleetplan.solver.diagnostics.closest import (
    NO_SHORTFALL,
    UNCONFIRMED,
    closest_solution,
    probably_infeasible,
)
from fleetplan.solver.diagnostics.conflicts import Shortfalls, standing_conflict
from fleetplan.solver.diagnostics.strict import budgets_cut, strict_search
from fleetplan.solver.errors import SolverError
from fleetplan.solver.executor import Executor, Threads
from fleetplan.solver.inputs.resolve.inputs import Inputs
from fleetplan.solver.model import ANY_SHORTFALL, Formulation
from fleetplan.solver.pipeline.finish import finish, out_of_time, salvage
from fleetplan.solver.pipeline.prepare import Prepared
from fleetplan.solver.pipeline.progress import Reporter
from fleetplan.solver.pipeline.saved import Saved
from fleetplan.solver.pipeline.scenarios.solve import FuturesSolve
from fleetplan.solver.pipeline.start import Start, columns_near, formulated, lost_commitment, with_held
from fleetplan.solver.pipeline.tidy import tidied
from fleetplan.solver.pipeline.timing import Timetable, reason_of
from fleetplan.solver.results import decisions_of, evaluate
from fleetplan.solver.results.trim import trimmed
from fleetplan.solver.search import Goal, Verdict
from fleetplan.solver.search.backends import load_backend
from fleetplan.solver.search.clock import OutOfTimeError
from fleetplan.v1 import Phase, Plan, PlanStatus, Progress


class Resources(Protocol):
    """What a solve that is one step of a study may use. A study's context has all of these."""

    @property
    def executor(self) -> Executor: ...
    @property
    def cancel(self) -> threading.Event: ...
    @property
    def deadline(self) -> float: ...
    @property
    def on_progress(self) -> Callable[[Progress], None]: ...


def solve(
    prepared: Prepared,
    *,
    deadline: float = math.inf,
    cancel: threading.Event | None = None,
    on_progress: Callable[[Progress], None] | None = None,
    on_decisions: Callable[[Plan], None] | None = None,
    start: Start | None = None,
    executor: Executor | None = None,
    spent: float = 0,
) -> Plan:
    """The plan for a prepared request. `spent` is the seconds of its time limit that preparing took.

    `deadline`, by `time.monotonic`, is when the whole plan is due, if that is sooner than the limit allows.
    `on_decisions` gets the bare decisions of each better plan, which `recover` can finish.
    `executor` solves the futures of a problem that has scenarios. The default is threads.
    A saved plan in `prepared` takes the place of `start`.
    """
    cancel, reporter = cancel or threading.Event(), Reporter(on_progress)
    reporter.enter(Phase.PHASE_FORMULATING)
    load_backend(prepared.options.backend)  # It may take seconds, which are no measure of the model.
    timetable = Timetable(prepared.options, deadline, cancel, spent)
    if start:  # Its answer is to be set beside another plan, and tidying would blur the difference.
        prepared = prepared.with_options(tidy=False)
    scenarios = prepared.problem.uncertainty.scenarios
    saved, step = None, "formulated"
    try:
        if prepared.saved_plan is not None:
            saved = Saved(prepared, timetable.check_finishing)
            prepared, start = saved.prepared, saved.start
        request = (prepared, timetable, reporter, on_decisions, start)
        solving = FuturesSolve(*request, executor or Threads(), solve) if scenarios else _Solve(*request)
        step = "evaluated"
        plan = solving.run()
    except OutOfTimeError:
        plan = out_of_time(prepared, f"the {count(len(scenarios), 'scenario')} could be {step}", cancel)
    plan.provenance.held_periods = start.hold_periods if start else 0
    return saved.no_dearer(plan) if saved else plan


class _Solve:
    def __init__(
        self,
        prepared: Prepared,
        timetable: Timetable,
        reporter: Reporter,
        on_decisions: Callable[[Plan], None] | None,
        start: Start | None,
    ) -> None:
        self._prepared, self._reporter, self._on_decisions = prepared, reporter, on_decisions
        self._backend, self._timetable = load_backend(prepared.options.backend), timetable
        self._start, self._formulation = start, formulated(Inputs(prepared.problem), start)
        self._clock = timetable.searching([self._formulation.matrix])
        self._budgets_cut = False

    def run(self) -> Plan:
        goal = Goal(self._prepared.options.relative_gap)
        if start := self._start:
            near = columns_near(self._formulation, start.plan)
            goal = replace(goal, guess=near, bound=start.bound, effort=start.effort)
        plan, finished = self._persist(goal)
        return finish(self._prepared, self._formulation, plan, reason_of(plan, finished, goal, self._clock))

    def _persist(self, goal: Goal) -> tuple[Plan, bool]:
        """While the answer is in doubt: tighten the tolerances, and at last keep clear of the budgets."""
        for careful in (False, True):
            with contextlib.suppress(SolverError):
                return self._attempt(goal.with_tolerances(tight=careful))
        self._budgets_cut = True
        return self._attempt(goal)

    def _posed(self, formulation: Formulation) -> Formulation:
        if self._start and self._start.hold_periods:
            formulation = with_held(formulation, self._start)
        return replace(formulation, matrix=budgets_cut(formulation)) if self._budgets_cut else formulation

    def _attempt(self, goal: Goal) -> tuple[Plan, bool]:
        """An audited plan, and whether the search ran to its end."""
        formulation = self._posed(self._formulation)
        if self._start and (lost := lost_commitment(formulation, self._start)):
            return Plan(status=PlanStatus.PLAN_STATUS_INFEASIBLE, conflicts=[lost]), True
        self._reporter.enter(Phase.PHASE_SEARCHING)
        outcome = strict_search(
            formulation, formulation.matrix, self._backend, goal, self._clock, on_change=self._improved
        )
        if outcome.verdict == Verdict.INFEASIBLE:
            return self._diagnose(Goal(goal.gap).with_tolerances(tight=goal.effort.tight_tolerances))
        self._reporter.enter(Phase.PHASE_EVALUATING)
        bound = -math.inf if self._budgets_cut else outcome.bound
        if outcome.x is None and not self._timetable.may_salvage([formulation.matrix]):
            return Plan(status=PlanStatus.PLAN_STATUS_NO_PLAN_FOUND), False
        if outcome.x is None:
            rough = None if outcome.rough is None else decisions_of(formulation, outcome.rough)
            return salvage(formulation, rough, bound), False
        options, finished = self._prepared.options, outcome.verdict == Verdict.SOLVED
        if options.tidy and (
            plan := tidied(
                formulation, outcome.x, outcome.objective, bound, options.relative_gap, self._clock
            )
        ):
            return plan, finished
        decisions = decisions_of(formulation, trimmed(formulation, outcome.x))
        plan, violations = evaluate(formulation, decisions, bound)
        if violations:
            raise SolverError(f"The solver's plan failed the audit. {violations[0].description}")
        return plan, finished

    def _improved(self, x: Floats | None, objective: float, bound: float) -> None:
        if x is not None and self._on_decisions:
            self._on_decisions(decisions_of(self._formulation, x))
        self._reporter.improve(objective, -math.inf if self._budgets_cut else bound)

    def _diagnose(self, goal: Goal) -> tuple[Plan, bool]:
        """The closest plan is also the second opinion on "infeasible": it must fall short of something."""
        self._reporter.enter(Phase.PHASE_DIAGNOSING)
        held = self._start and self._start.hold_periods
        lenient = self._posed(formulated(self._formulation.inputs, self._start, ANY_SHORTFALL))
        clock, best_effort = self._clock, self._prepared.options.best_effort
        closest = closest_solution(lenient, self._backend, goal, clock.share(0.6), cheapest=best_effort)
        plan = Plan(status=PlanStatus.PLAN_STATUS_INFEASIBLE)
        if closest.verdict == Verdict.INFEASIBLE and held:
            plan.conflicts.add(description="What is held breaks a limit, whatever else is done.")
            return plan, True
        if closest.verdict == Verdict.INFEASIBLE:
            if not evaluate(lenient, Plan())[1]:
                raise SolverError(UNCONFIRMED)
            plan.conflicts.append(standing_conflict(lenient, self._backend, clock))
            return plan, not clock.ran_out.is_set()
        if closest.x is None or (closest.verdict == Verdict.STOPPED and closest.bound <= NO_SHORTFALL):
            return probably_infeasible(), False
        shortfalls = Shortfalls(lenient, closest.x)
        if not shortfalls.short.any():
            raise SolverError(UNCONFIRMED)
        # Remedies take many more solves, and know nothing of what is held.
        brief = held or (self._start and self._start.effort.is_quick)
        conflicts = [shortfalls.in_brief()] if brief else shortfalls.conflicts(self._backend, clock)
        if best_effort:
            self._reporter.enter(Phase.PHASE_EVALUATING)
            plan, violations = evaluate(lenient, decisions_of(lenient, trimmed(lenient, closest.x)))
            if violations:
                raise SolverError(f"The closest plan failed the audit. {violations[0].description}")
        plan.conflicts.extend(conflicts)
        return plan, not clock.ran_out.is_set()
