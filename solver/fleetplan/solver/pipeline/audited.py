"""The steps from a formulated problem to a plan that has passed the audit."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import TypeAlias

from fleetplan.solver.arrays import Floats
from fleetplan.solver.audit import Violation
from fleetplan.solver.diagnostics.attempts import Attempt, StrictSearch
from fleetplan.solver.errors import SolverError
from fleetplan.solver.matrix import Matrix
from fleetplan.solver.model import Formulation
from fleetplan.solver.pipeline.prepare import Prepared
from fleetplan.solver.pipeline.progress import ProgressReporter
from fleetplan.solver.pipeline.start import Start, lost_commitment
from fleetplan.solver.pipeline.status import no_plan
from fleetplan.solver.pipeline.timing import Timetable, why_stopped
from fleetplan.solver.search import Clock, Ending, Goal, Outcome
from fleetplan.solver.search.backends import Backend
from fleetplan.v1 import Phase, Plan, PlanStatus, StopReason

Evaluated: TypeAlias = tuple[Plan, list[Violation]]


def audited(evaluated: Evaluated, name: str = "The solver's plan") -> Plan:
    """The plan, if it passed the audit. Otherwise a SolverError ends the attempt."""
    plan, violations = evaluated
    if violations:
        raise SolverError(f"{name} failed the audit. {violations[0].description}")
    return plan


def first_sound(candidates: Iterable[Evaluated]) -> Plan:
    """The first plan that passed the audit, or else one that says that none was found."""
    sound = (plan for plan, violations in candidates if not violations)
    return next(sound, no_plan())


@dataclass
class AuditedSolve(ABC):
    """The steps of a solve that are the same with scenarios and without. A subclass supplies the others."""

    prepared: Prepared
    start: Start | None
    backend: Backend
    timetable: Timetable
    reporter: ProgressReporter
    on_decisions: Callable[[Plan], None] | None
    clock: Clock = field(init=False)  # A subclass sets it once it has formulated the problem.

    @abstractmethod
    def _decisions(self, x: Floats) -> Plan: ...

    @abstractmethod
    def _search(self, goal: Goal) -> StrictSearch: ...

    @abstractmethod
    def _evaluate(self, x: Floats, objective: float, bound: float) -> Plan:
        """The audited plan of a solution."""

    @abstractmethod
    def _salvage(self, rough: Floats | None, bound: float) -> Plan:
        """The plan to fall back on when the search was cut short before it had a solution."""

    @abstractmethod
    def _diagnose(self, goal: Goal, attempt: Attempt) -> tuple[Plan, bool]:
        """Confirm and explain "infeasible", and say whether that ran to its end."""

    def _plan(
        self, formulation: Formulation, matrices: Sequence[Matrix]
    ) -> tuple[Plan, StopReason.ValueType]:
        """The audited plan, and why its search ended. Over scenarios, any one's `formulation` will do."""
        goal = Goal(self.prepared.options.relative_gap)
        if self.start:
            if lost := lost_commitment(formulation, self.start):
                infeasible = Plan(status=PlanStatus.PLAN_STATUS_INFEASIBLE, conflicts=[lost])
                return infeasible, StopReason.STOP_REASON_FINISHED
            goal = Goal(goal.gap, self.start.effort, bound=self.start.bound)
        self.reporter.enter(Phase.PHASE_SEARCHING)
        plan, finished = self._search(goal).confirmed(partial(self._confirm, matrices))
        if not finished:
            return plan, why_stopped(self.clock.cancel)
        if goal.effort.is_quick and plan.status == PlanStatus.PLAN_STATUS_FEASIBLE:
            return plan, StopReason.STOP_REASON_WORK_LIMIT
        return plan, StopReason.STOP_REASON_FINISHED

    def _confirm(self, matrices: Sequence[Matrix], outcome: Outcome, attempt: Attempt) -> tuple[Plan, bool]:
        """An audited plan, and whether the search ran to its end."""
        if outcome.ending == Ending.INFEASIBLE:
            self.reporter.enter(Phase.PHASE_DIAGNOSING)
            return self._diagnose(attempt.applied_to(Goal(self.prepared.options.relative_gap)), attempt)
        self.reporter.enter(Phase.PHASE_EVALUATING)
        if outcome.x is not None:
            plan = self._evaluate(outcome.x, outcome.objective, outcome.bound)
            return plan, outcome.ending == Ending.SOLVED
        if self.timetable.may_salvage(matrices):
            return self._salvage(outcome.rough, outcome.bound), False
        return no_plan(), False

    def _report(self, x: Floats | None, objective: float, bound: float) -> None:
        if x is not None and self.on_decisions:
            self.on_decisions(self._decisions(x))
        self.reporter.improve(objective, bound)
