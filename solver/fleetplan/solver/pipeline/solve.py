"""The slow half of a request: formulate, search, and evaluate or diagnose."""

import math
import threading
from collections.abc import Callable
from dataclasses import dataclass, replace

from fleetplan.schema.words import count
from fleetplan.solver.arrays import Floats
from fleetplan.solver.context import RunContext
from fleetplan.solver.diagnostics.attempts import Attempt, StrictSearch, budgets_cut
from fleetplan.solver.diagnostics.closest import (
    NO_SHORTFALL,
    UNCONFIRMED,
    closest_solution,
    probably_infeasible,
    short_in_fractions,
)
from fleetplan.solver.diagnostics.conflicts import Shortfalls, standing_conflict
from fleetplan.solver.errors import SolverError
from fleetplan.solver.executor import Executor, Threads
from fleetplan.solver.inputs.resolve.inputs import Inputs
from fleetplan.solver.model import ANY_SHORTFALL, Formulation
from fleetplan.solver.pipeline.audited import AuditedSolve, audited, first_sound
from fleetplan.solver.pipeline.finish import finish, out_of_time
from fleetplan.solver.pipeline.prepare import Prepared
from fleetplan.solver.pipeline.progress import ProgressReporter
from fleetplan.solver.pipeline.saved import Saved
from fleetplan.solver.pipeline.scenarios.solve import ScenarioSolve
from fleetplan.solver.pipeline.start import Start, columns_near, formulated, with_held
from fleetplan.solver.pipeline.tidy import tidied
from fleetplan.solver.pipeline.timing import Timetable
from fleetplan.solver.results import decisions_of, evaluate
from fleetplan.solver.results.trim import trimmed
from fleetplan.solver.search import Ending, Goal
from fleetplan.solver.search.backends import load_backend
from fleetplan.solver.search.clock import OutOfTimeError
from fleetplan.v1 import Phase, Plan, PlanStatus, Progress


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
    `executor` solves the scenarios of a problem that has scenarios. The default is threads.
    A saved plan in `prepared` takes the place of `start`.
    """
    cancel = cancel or threading.Event()
    reporter = ProgressReporter(on_progress)
    reporter.enter(Phase.PHASE_FORMULATING)
    backend = load_backend(prepared.options.backend)  # It may take seconds, so the timetable starts after it.
    timetable = Timetable(prepared.options, deadline, cancel, spent)
    if start:  # Its answer is to be set beside another plan, and tidying would blur the difference.
        prepared = prepared.with_options(tidy=False)
    scenarios = prepared.problem.uncertainty.scenarios
    saved, step = None, "formulated"
    try:
        if prepared.saved_plan is not None:
            saved = Saved(prepared, timetable.check_finishing)
            prepared, start = saved.prepared, saved.start
        request = (prepared, start, backend, timetable, reporter, on_decisions)
        solving = (
            ScenarioSolve(*request, executor or Threads(), solve) if scenarios else _PlainSolve(*request)
        )
        step = "evaluated"
        plan = solving.run()
    except OutOfTimeError:
        plan = out_of_time(prepared, f"the {count(len(scenarios), 'scenario')} could be {step}", cancel)
    plan.provenance.held_periods = start.hold_periods if start else 0
    return saved.no_dearer(plan) if saved else plan


def solve_with(prepared: Prepared, context: RunContext, start: Start | None = None) -> Plan:
    return solve(
        prepared,
        start=start,
        executor=context.executor,
        deadline=context.deadline,
        cancel=context.cancel,
        on_progress=context.on_progress,
    )


@dataclass
class _PlainSolve(AuditedSolve):
    """The solve of a problem that has no scenarios."""

    def __post_init__(self) -> None:
        self._formulation = formulated(Inputs(self.prepared.problem), self.start)
        self.clock = self.timetable.searching([self._formulation.matrix])

    def run(self) -> Plan:
        plan, reason = self._plan(self._formulation, [self._formulation.matrix])
        return finish(self.prepared, self._formulation, plan, reason)

    def _with_held(self, formulation: Formulation) -> Formulation:
        return with_held(formulation, self.start) if self.start and self.start.hold_periods else formulation

    def _decisions(self, x: Floats) -> Plan:
        return decisions_of(self._formulation, x)

    def _search(self, goal: Goal) -> StrictSearch:
        if self.start:
            goal = replace(goal, guess=columns_near(self._formulation, self.start.plan))
        self._posed = posed = self._with_held(self._formulation)
        return StrictSearch(posed, posed.matrix, self.backend, goal, self.clock, on_change=self._report)

    def _evaluate(self, x: Floats, objective: float, bound: float) -> Plan:
        posed, options = self._posed, self.prepared.options
        if options.tidy and (plan := tidied(posed, x, objective, bound, options.relative_gap, self.clock)):
            return plan
        return audited(evaluate(posed, decisions_of(posed, trimmed(posed, x)), bound))

    def _salvage(self, rough: Floats | None, bound: float) -> Plan:
        candidates = [Plan()] if rough is None else [self._decisions(rough), Plan()]
        return first_sound(evaluate(self._posed, decisions, bound) for decisions in candidates)

    def _diagnose(self, goal: Goal, attempt: Attempt) -> tuple[Plan, bool]:
        """Find the closest plan. It confirms "infeasible" only if it falls short of something."""
        held = self.start and self.start.hold_periods
        lenient = self._with_held(formulated(self._formulation.inputs, self.start, ANY_SHORTFALL))
        if attempt.cuts_budgets:
            lenient = replace(lenient, matrix=budgets_cut(lenient))
        clock, best_effort = self.clock, self.prepared.options.best_effort
        # Remedies take many more solves, and know nothing of what is held.
        brief = held or (self.start and self.start.effort.is_quick)
        closest = short_in_fractions(lenient, self.backend, clock) if brief and not best_effort else None
        closest = closest or closest_solution(
            lenient, self.backend, goal, clock.share(0.6), cheapest=best_effort
        )
        plan = Plan(status=PlanStatus.PLAN_STATUS_INFEASIBLE)
        if closest.ending == Ending.INFEASIBLE and held:
            plan.conflicts.add(description="What is held breaks a limit, whatever else is done.")
            return plan, True
        if closest.ending == Ending.INFEASIBLE:
            _, violations = evaluate(lenient, Plan())
            if not violations:
                raise SolverError(UNCONFIRMED)
            plan.conflicts.append(standing_conflict(lenient, self.backend, clock))
            return plan, not clock.ran_out.is_set()
        if closest.x is None or (closest.ending == Ending.STOPPED and closest.bound <= NO_SHORTFALL):
            return probably_infeasible(), False
        shortfalls = Shortfalls(lenient, closest.x)
        if not shortfalls.short.any():
            raise SolverError(UNCONFIRMED)
        conflicts = [shortfalls.in_brief()] if brief else shortfalls.conflicts(self.backend, clock)
        if best_effort:
            self.reporter.enter(Phase.PHASE_EVALUATING)
            decisions = decisions_of(lenient, trimmed(lenient, closest.x))
            plan = audited(evaluate(lenient, decisions), "The closest plan")
        plan.conflicts.extend(conflicts)
        return plan, not clock.ran_out.is_set()
