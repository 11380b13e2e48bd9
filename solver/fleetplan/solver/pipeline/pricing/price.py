"""Turns given decisions into a whole plan, or into the limits that they break."""

import math
from dataclasses import replace

import numpy as np

from fleetplan.schema.outcomes import was_interrupted
from fleetplan.schema.warning_codes import WarningCode
from fleetplan.solver.arrays import Bools
from fleetplan.solver.audit import Misstatement, NotOffered, check_decisions
from fleetplan.solver.context import RunContext
from fleetplan.solver.errors import SolverError
from fleetplan.solver.inputs.resolve.inputs import Inputs
from fleetplan.solver.matrix import Role
from fleetplan.solver.model import ANY_SHORTFALL, Formulation, formulate
from fleetplan.solver.pipeline.finish import finish, is_made_for
from fleetplan.solver.pipeline.prepare import Prepared
from fleetplan.solver.pipeline.pricing.conflicts import allocation_conflicts, as_conflicts, shortfalls
from fleetplan.solver.pipeline.pricing.decisions import outdated_figures, stated_in
from fleetplan.solver.pipeline.pricing.restricted import RestrictedSearch, decision_columns, fixed
from fleetplan.solver.pipeline.start import known_to, offered_in, rows_for, with_limits, with_room_for
from fleetplan.solver.pipeline.status import (
    drop_warnings,
    has_plan,
    keep_all,
    keep_doubts,
    no_plan,
    warn_cut_short,
)
from fleetplan.solver.results import decisions_of, evaluate
from fleetplan.solver.results.decisions import columns_of
from fleetplan.solver.search import Ending, Goal
from fleetplan.v1 import Conflict, Plan, PlanStatus

_EXACT_UP_TO = 1000  # Counts of replicas. More are settled to the gap asked for, or it would take minutes.
_ABOUT_THE_PROOF = (WarningCode.NEAR_MISS, WarningCode.WIDE_GAP)


def price(prepared: Prepared, given: Plan, context: RunContext, path: str = "plan") -> Plan:
    """The plan of just these decisions. Runs and forced exits that they leave out are worked out."""
    plan = _Pricing(prepared, given, context, path).as_given()
    # One that was made for this problem has either kept all that was said of it, or been edited.
    if not is_made_for(prepared, given):
        keep_doubts(plan, given)
    return plan


def completed(prepared: Prepared, given: Plan, context: RunContext, path: str = "plan") -> Plan:
    """The best plan that has these decisions, and any others."""
    plan = _Pricing(prepared, given, context, path).completed()
    keep_doubts(plan, given)
    return plan


class _Pricing:
    """Given decisions, read into the model of a problem."""

    def __init__(self, prepared: Prepared, given: Plan, context: RunContext, path: str) -> None:
        self._prepared = prepared
        self._given = given
        self._same_problem = is_made_for(prepared, given)
        self._stated = stated_in(prepared.problem, given, path)
        if self._same_problem:
            self._stated.warnings.extend(outdated_figures(prepared.problem, self._stated))
        self._searcher = RestrictedSearch(prepared, context.cancel, context.deadline)
        inputs = Inputs(prepared.problem)
        decisions = self._stated.decisions
        self._known = offered_in(inputs, decisions)
        self._strict = with_room_for(inputs, self._known)
        # Read back, they have the exits that contracts force, and each run stops once it is done.
        implied = decisions_of(self._strict, columns_of(self._strict, self._known))
        leaving = {row.site for row in decisions.exits}
        decisions.exits.extend(row for row in implied.exits if row.site not in leaving)
        del self._known.runs[:]
        self._known.runs.extend(implied.runs)
        self._x = columns_of(self._strict, self._known)
        self._violations = check_decisions(prepared.problem, decisions)

    def as_given(self) -> Plan:
        if self._stated.contradictions or self._violations:
            return self._infeasible(self._conflicts())
        if plan := self._as_saved():
            plan = self._finished(plan)
            if self._same_problem and has_plan(self._given):
                keep_all(plan, self._given)
            return plan
        if counts := np.isin(self._strict.matrix.role, (Role.COUNT, Role.LAZY_COUNT)).sum():
            held = fixed(self._strict, self._held(self._strict), self._x)
            plan, outcome = self._searcher.best(held, Goal(0) if counts <= _EXACT_UP_TO else None)
            if plan is None and outcome.ending == Ending.STOPPED:
                return self._finished(no_plan())
        else:
            plan, violations = evaluate(self._strict, self._known)
            if wrong := [row for row in violations if isinstance(row, Misstatement)]:
                raise SolverError(f"The plan failed the audit. {wrong[0].description}")
            plan = None if violations else plan
        return self._finished(plan) if plan else self._falling_short(self._conflicts())

    def completed(self) -> Plan:
        if self._stated.contradictions or any(isinstance(row, NotOffered) for row in self._violations):
            return self._infeasible(self._conflicts(demand=False))
        plan, outcome = self._searcher.best(self._at_least_given(self._strict))
        if plan or outcome.ending == Ending.STOPPED:
            return self._finished(plan or no_plan())
        lenient = self._at_least_given(self._lenient())
        if (x := self._searcher.closest(lenient)) is None:
            return self._infeasible(self._conflicts(demand=False))
        conflicts = list(shortfalls(lenient, x))
        for conflict in conflicts:
            conflict.description = f"Whatever is added, {conflict.description}"
        return self._falling_short(conflicts, lenient)

    def _as_saved(self) -> Plan | None:
        """The given plan with its own replicas and runs, if they still give the cost that it states."""
        if not self._given.HasField("summary"):
            return None
        saved = known_to(self._strict, self._given)
        hinted = Plan(allocations=saved.allocations, sized_allocations=saved.sized_allocations)
        hinted.MergeFrom(self._known)
        del hinted.runs[:]
        hinted.runs.extend(saved.runs)  # With their hours.
        stated = self._given.summary
        proven = self._same_problem and stated.HasField("lower_bound")
        plan, violations = evaluate(self._strict, hinted, stated.lower_bound if proven else -math.inf)
        same = math.isclose(plan.summary.objective, stated.objective, rel_tol=1e-12, abs_tol=0.005)
        return plan if same and not violations else None

    def _held(self, formulation: Formulation) -> Bools:
        """Which columns are fixed: every decision, except runs that the given plan says nothing of."""
        held = decision_columns(formulation)
        runs = formulation.fleet.runs
        stated = {row.workload for row in self._known.runs}
        unsaid = np.array([name not in stated for name in runs.axes[0].labels], dtype=bool)
        held[(runs.replicas * unsaid[:, None, None, None]).columns] = False
        return held

    def _at_least_given(self, formulation: Formulation) -> Formulation:
        """The formulation with at least the given counts, and with yes-or-no decisions on their dates."""
        x = columns_of(formulation, self._known)
        exact = self._held(formulation) & decision_columns(formulation, "runs")
        for decision in formulation.model.decisions:
            dated = decision.amounts * decision.amounts.value(x).any(axis=-1, keepdims=True)
            exact[dated.columns] |= formulation.matrix.role[dated.columns] == Role.BINARY
        # An end that the contract forces is no decision of the user's, who may yet leave sooner.
        left = formulation.fleet.sites.exited
        said = np.isin(formulation.inputs.sites.axis.labels, [row.site for row in self._known.exits])
        exact[(left * ~said[:, None]).columns] = False
        columns = np.flatnonzero(exact | (decision_columns(formulation) & (x > 0)))
        most = np.where(exact, x, np.inf)[columns]
        return with_limits(formulation, rows_for(formulation, columns), x[columns], most)

    def _lenient(self) -> Formulation:
        return formulate(self._strict.inputs, replace(ANY_SHORTFALL, holding=self._known))

    def _conflicts(self, *, demand: bool = True) -> list[Conflict]:
        lenient = self._lenient()
        x = columns_of(lenient, self._known)
        allocating = allocation_conflicts(lenient, self._held(lenient), x, self._searcher)
        return [
            *self._stated.contradictions,
            *as_conflicts(self._violations),
            *(row for row in allocating if demand or not row.workloads),
        ]

    def _falling_short(self, conflicts: list[Conflict], lenient: Formulation | None = None) -> Plan:
        """The answer for decisions that fall short. With `best_effort`, they are priced if only demand is."""
        if self._prepared.options.best_effort and conflicts and all(row.workloads for row in conflicts):
            if lenient is None:
                lenient = self._lenient()
                lenient = fixed(lenient, self._held(lenient), columns_of(lenient, self._known))
            if (x := self._searcher.closest(lenient, cheapest=True)) is not None:
                plan, violations = evaluate(lenient, decisions_of(lenient, x))
                if not violations:
                    plan.conflicts.extend(conflicts)
                    return self._finished(plan)
        return self._infeasible(conflicts)

    def _infeasible(self, conflicts: list[Conflict]) -> Plan:
        if conflicts:
            return self._finished(Plan(status=PlanStatus.PLAN_STATUS_INFEASIBLE, conflicts=conflicts))
        if self._searcher.clock.ran_out.is_set():
            return self._finished(no_plan())
        description = "These decisions can keep each limit, but no allocation of them keeps all at once."
        return self._infeasible([Conflict(field="problem", description=description)])

    def _finished(self, plan: Plan) -> Plan:
        plan = finish(self._prepared, self._strict, plan, self._searcher.reason)
        drop_warnings(plan, *_ABOUT_THE_PROOF)
        if plan.status == PlanStatus.PLAN_STATUS_UNPROVEN:  # Given decisions need no proof.
            plan.status = PlanStatus.PLAN_STATUS_FEASIBLE
        for row in reversed(self._stated.warnings):
            plan.warnings.insert(0, row)
        if plan.HasField("summary") and was_interrupted(plan):
            missing = "what the decisions leave open may be done for less"
            warn_cut_short(plan, WarningCode.PRICING_CUT_SHORT, missing)
        return plan
