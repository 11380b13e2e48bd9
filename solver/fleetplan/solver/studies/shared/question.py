"""What the studies that solve variants share: a base plan to compare them with."""

import math
from copy import deepcopy
from dataclasses import dataclass
from typing import TypeAlias

from fleetplan.schema.outcomes import DO_NOT_ACT
from fleetplan.schema.overlays import as_overlay_error, overlaid
from fleetplan.solver.context import RunContext
from fleetplan.solver.inputs.resolve.catalog import laid_over
from fleetplan.solver.inputs.resolve.inputs import Inputs
from fleetplan.solver.model import Formulation
from fleetplan.solver.pipeline.base_plan import base_plan, is_kept, price_or_remake
from fleetplan.solver.pipeline.finish import in_view
from fleetplan.solver.pipeline.prepare import Prepared, prepare
from fleetplan.solver.pipeline.saved import RepricedPlan
from fleetplan.solver.pipeline.solve import solve
from fleetplan.solver.pipeline.start import Start, is_small, plain_formulation
from fleetplan.solver.pipeline.status import (
    bound_of,
    clear_section,
    drop_warnings,
    has_plan,
    note_remade,
    objective_of,
    problem_bound_of,
)
from fleetplan.solver.search import FULL_EFFORT, QUICK_EFFORT
from fleetplan.solver.studies.shared.cheaper_plan import attach_cheaper_plan, noise_in
from fleetplan.solver.studies.shared.request import given_plan
from fleetplan.v1 import (
    Catalog,
    CheckFirmnessRequest,
    ExplainPlanRequest,
    FindAlternativesRequest,
    InvalidInputError,
    MakePackRequest,
    Overlay,
    Plan,
    PlanStatus,
    PlanView,
    PriceFlexibilityRequest,
    Problem,
    RunWhatIfsRequest,
    StopReason,
)

Request: TypeAlias = (
    CheckFirmnessRequest
    | ExplainPlanRequest
    | FindAlternativesRequest
    | MakePackRequest
    | PriceFlexibilityRequest
    | RunWhatIfsRequest
)


class Question:
    """A valid request that compares variants. Making one solves nothing, so bad input is refused at once."""

    def __init__(self, request: Request, context: RunContext) -> None:
        self.request = request
        self.context = context
        self.catalog: Catalog = laid_over(context.catalog, request.catalog)
        self.prepared = prepare(request.problem, request.options, self.catalog)
        self.view = self.prepared.options.view
        self.prepared.options.view = PlanView.PLAN_VIEW_FULL  # A start needs its replicas.
        self.formulation: Formulation = plain_formulation(Inputs(self.prepared.problem))
        self.small = is_small(self.formulation) and not self.prepared.has_scenarios
        self.variant = self.prepared.with_options(best_effort=False)  # The base, as a variant is solved.
        if self.small and not request.thorough:
            self.variant.options.relative_gap = 0

    def base(self, hold_periods: int = 0) -> "BaseCase":
        """The base plan, with the best plan and bound that half of the time finds for its problem."""
        given = given_plan(self.request)
        context = self.context.within(self.context.seconds_each(1) / 2)
        effort = FULL_EFFORT if self.request.thorough else QUICK_EFFORT
        plan = best = base_plan(self.prepared, given, context, price_or_remake)
        kept = given is not None and is_kept(self.prepared, given)
        if kept and not hold_periods and has_plan(plan.cheaper_plan):
            best = min(best, RepricedPlan(self.prepared, plan.cheaper_plan).plan, key=objective_of)
        bound = problem_bound_of(plan)
        if self._needs_a_closer_bound(plan, bound):
            start = Start(best, hold_periods if kept else 0, effort if self.small else FULL_EFFORT, bound)
            closer = solve(self.variant, start=start, deadline=context.deadline, cancel=context.cancel)
            best = min(best, closer, key=objective_of)
            bound = max(bound, bound_of(closer))
            if not kept and objective_of(closer) <= objective_of(plan) + noise_in(bound):
                plan = best = self._as_base(closer)
        start = Start(best, hold_periods, effort)
        return BaseCase(self.request.problem, self.catalog, self.variant, plan, start, best, bound)

    def _needs_a_closer_bound(self, plan: Plan, bound: float) -> bool:
        wants_proof = self.small or self.request.thorough
        is_loose = plan.summary.relative_gap > self.variant.options.relative_gap
        return has_plan(plan) and (not math.isfinite(bound) or (wants_proof and is_loose))

    def _as_base(self, plan: Plan) -> Plan:
        """Judge a plan that was solved to a variant's gap by the gap that the request asks for."""
        if (
            plan.summary.HasField("lower_bound")
            and plan.summary.relative_gap <= self.prepared.options.relative_gap
        ):
            drop_warnings(plan, DO_NOT_ACT)
            plan.status = PlanStatus.PLAN_STATUS_OPTIMAL
            plan.stop_reason = StopReason.STOP_REASON_FINISHED
        if self.request.HasField("plan"):
            note_remade(plan)
        return plan

    def answer(self, base: "BaseCase", section: str) -> Plan:
        """The base plan in the view asked for, ready for a section to be added."""
        return in_view(self.answer_in_full(base, section), self.view)

    def answer_in_full(self, base: "BaseCase", section: str) -> Plan:
        """The base plan with all its tables but that section, and with any cheaper plan that turned up."""
        plan = deepcopy(base.plan)
        clear_section(plan, section)
        attach_cheaper_plan(
            self.prepared, plan, [base.best], -math.inf if base.start.hold_periods else base.bound
        )
        return plan


@dataclass(frozen=True)
class BaseCase:
    """A base plan, and the best that is known of its problem. It is sent along with each variant."""

    problem: Problem  # As it was given.
    catalog: Catalog
    prepared: Prepared  # With the options of a variant.
    plan: Plan  # With all its tables.
    start: Start
    # The best plan and bound for the problem, with whatever is held. Variants may improve on either.
    best: Plan
    bound: float

    @property
    def objective(self) -> float:
        """The best plan's objective, before any tidying."""
        return objective_of(self.best) - self.best.summary.tidying_cost

    def changed(self, overlay: Overlay) -> Prepared:
        return changed(self.problem, overlay, self.prepared, self.catalog)


def changed(
    problem: Problem, overlay: Overlay, prepared: Prepared, catalog: Catalog, path: str = "overlay"
) -> Prepared:
    """The problem with an overlay on it. `prepared` is its own, and errors name fields under `path`."""

    def fill(partly: Problem) -> Problem:
        return prepared.problem if partly == problem else checked(partly).problem

    def checked(result: Problem) -> Prepared:
        try:
            return prepare(result, prepared.options, catalog, is_derived=True)
        except InvalidInputError as invalid:
            raise InvalidInputError(
                as_overlay_error(error, result, path) for error in invalid.errors
            ) from None

    result = overlaid(problem, overlay, fill, path)
    variant = checked(result)
    if prepared.has_scenarios and _has_the_same_risks(problem, result):
        # A tree is drawn around the dates at which risks show. A difference must not come from drawing again.
        variant.problem.uncertainty.CopyFrom(prepared.problem.uncertainty)
    return variant


def _has_the_same_risks(before: Problem, after: Problem) -> bool:
    """Whether the scenarios of one problem are fit for the other."""
    same_systems = [row.id for row in before.systems] == [row.id for row in after.systems]
    return same_systems and all(
        getattr(before, name) == getattr(after, name) for name in ("horizon", "workloads", "uncertainty")
    )
