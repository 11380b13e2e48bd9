"""The plan that a question is about, and the best that is known of its problem."""

import math
from dataclasses import dataclass
from typing import TypeAlias

from fleetplan.schema.fields import default_of, fields_of, is_set
from fleetplan.schema.outcomes import DO_NOT_ACT
from fleetplan.schema.overlays import as_overlay_error, overlaid
from fleetplan.solver.audit import audit
from fleetplan.solver.context import RunContext
from fleetplan.solver.inputs.resolve.catalog import laid_over
from fleetplan.solver.inputs.resolve.inputs import Inputs
from fleetplan.solver.inputs.validate.findings import refusal
from fleetplan.solver.model import Formulation
from fleetplan.solver.pipeline.base_plan import is_small, planned
from fleetplan.solver.pipeline.finish import digest_of, in_view
from fleetplan.solver.pipeline.notes import clear_section, drop_warnings, note_remade
from fleetplan.solver.pipeline.prepare import Prepared, prepare
from fleetplan.solver.pipeline.pricing.price import as_own, price
from fleetplan.solver.pipeline.saved import Repriced
from fleetplan.solver.pipeline.solve import solve
from fleetplan.solver.pipeline.start import Start, known_to, plain_formulation
from fleetplan.solver.pipeline.status import bound_of, has_plan, objective_of, problem_bound_of
from fleetplan.solver.results import evaluate
from fleetplan.solver.search import FULL_EFFORT, QUICK_EFFORT
from fleetplan.solver.studies.shared.cheaper_plan import hand_over, noise_in
from fleetplan.v1 import (
    Catalog,
    ExplainPlanRequest,
    FindAlternativesRequest,
    InvalidInputError,
    Overlay,
    Plan,
    PlanStatus,
    PlanView,
    Problem,
    RunWhatIfsRequest,
    StopReason,
)

Request: TypeAlias = ExplainPlanRequest | FindAlternativesRequest | RunWhatIfsRequest


def is_uncertain(prepared: Prepared) -> bool:
    return bool(prepared.problem.uncertainty.scenarios)


class Question:
    """A valid request. Making one solves nothing, so that bad input is refused at once."""

    def __init__(self, request: Request, context: RunContext) -> None:
        self.request, self.context = request, context
        self.catalog: Catalog = laid_over(context.catalog, request.catalog)
        self.prepared = prepare(request.problem, request.options, self.catalog)
        self.view = self.prepared.options.view
        self.prepared.options.view = PlanView.PLAN_VIEW_FULL  # A start needs its replicas.
        self.formulation: Formulation = plain_formulation(Inputs(self.prepared.problem))
        self.small = is_small(self.formulation) and not is_uncertain(self.prepared)
        self.variant = self.prepared.with_options(best_effort=False)  # The base, as a variant is solved.
        if self.small and not request.thorough:
            self.variant.options.relative_gap = 0

    def refuse_uncertainty(self) -> None:
        if is_uncertain(self.prepared):
            description = (
                "This question is about one forecast. Ask it without the scenarios "
                "(`--set uncertainty=null`), or ask a what-if, which weighs them all."
            )
            raise refusal("UNSUPPORTED", "problem.uncertainty", description)

    def number(self, name: str) -> float:
        """A field of the request, or its default."""
        field = fields_of(self.request)[name]
        value: float = getattr(self.request, name) if is_set(self.request, field) else default_of(field)
        return value

    def base(self, hold_periods: int = 0) -> "Base":
        request = self.request
        effort = FULL_EFFORT if request.thorough else QUICK_EFFORT
        context = self.context.within(self.context.seconds_each(1) / 2)  # The rest is for the variants.
        if start := self._saved():
            plan, kept = request.plan, True
        elif kept := self._is_own():
            plan = start = as_own(price(self.prepared, request.plan, context))
        else:
            near = Start(request.plan) if request.HasField("plan") else None
            plan = start = planned(self.prepared, context, near)
        best, bound = start, problem_bound_of(start)
        if kept and not hold_periods and has_plan(plan.cheaper_plan):
            best = min(best, Repriced(self.prepared, plan.cheaper_plan).plan, key=objective_of)
        gap = start.summary.relative_gap if math.isfinite(bound) else math.inf
        tighten = (self.small or request.thorough) and gap > self.variant.options.relative_gap
        if has_plan(start) and (tighten or gap == math.inf):
            again = Start(best, hold_periods * kept, effort if self.small else FULL_EFFORT, bound=bound)
            closer = solve(self.variant, start=again, deadline=context.deadline, cancel=context.cancel)
            best, bound = min(best, closer, key=objective_of), max(bound, bound_of(closer))
            if not kept and objective_of(closer) <= objective_of(start) + noise_in(bound):
                plan = start = best = closer
                has_bound = plan.summary.HasField("lower_bound")
                if has_bound and plan.summary.relative_gap <= self.prepared.options.relative_gap:
                    drop_warnings(plan, DO_NOT_ACT)
                    plan.status, plan.stop_reason = (
                        PlanStatus.PLAN_STATUS_OPTIMAL,
                        StopReason.STOP_REASON_FINISHED,
                    )
        answer = Plan()
        answer.CopyFrom(plan)
        if request.HasField("plan") and not kept:
            note_remade(answer)
        return Base(
            request.problem,
            self.catalog,
            self.variant,
            answer,
            start,
            Start(best, hold_periods, effort),
            best,
            bound,
        )

    def _saved(self) -> Plan | None:
        """The request's plan with all its tables, if it is a sound plan for this very problem."""
        plan = self.request.plan
        if not has_plan(plan) or plan.provenance.problem_digest != digest_of(self.prepared):
            return None
        if is_uncertain(self.prepared) or (plan.coverage and not audit(self.prepared.problem, plan)):
            return plan
        whole, violations = evaluate(self.formulation, known_to(self.formulation, plan), bound_of(plan))
        same = abs(whole.summary.objective - plan.summary.objective) <= noise_in(plan.summary.objective)
        whole.provenance.held_periods = plan.provenance.held_periods
        return whole if same and not violations else None

    def _is_own(self) -> bool:
        """Whether the request's plan was typed, or was made for this problem and then edited."""
        plan = self.request.plan
        if not self.request.HasField("plan") or is_uncertain(self.prepared):
            return False
        return not plan.status or (
            has_plan(plan) and plan.provenance.problem_digest == digest_of(self.prepared)
        )

    def answer(self, base: "Base", section: str) -> Plan:
        """The base plan, ready for a section to be added, with any cheaper plan that turned up."""
        plan = base.plan
        clear_section(plan, section)
        hand_over(self.prepared, plan, [base.best], -math.inf if base.start.hold_periods else base.bound)
        return in_view(plan, self.view)


@dataclass(frozen=True)
class Base:
    """It goes to other processes along with each variant."""

    problem: Problem  # As it was given.
    catalog: Catalog
    prepared: Prepared  # With the options of a variant.
    plan: Plan  # As it will be given back.
    whole: Plan  # The same, with all its tables.
    start: Start
    # The best that is known of the problem, with whatever is held. Variants may improve on either.
    best: Plan
    bound: float

    @property
    def objective(self) -> float:
        """Before any tidying."""
        return objective_of(self.best) - self.best.summary.tidying_cost

    def changed(self, overlay: Overlay) -> Prepared:
        return changed(self.problem, overlay, self.prepared, self.catalog)


def changed(
    problem: Problem, overlay: Overlay, prepared: Prepared, catalog: Catalog, path: str = "overlay"
) -> Prepared:
    """`prepared` is the problem's own. Raises InvalidInputError, with fields under `path`."""

    def fill(partly: Problem) -> Problem:
        return prepared.problem if partly == problem else checked(partly).problem

    def checked(result: Problem) -> Prepared:
        try:
            return prepare(result, prepared.options, catalog)
        except InvalidInputError as invalid:
            raise InvalidInputError(
                as_overlay_error(error, result, path) for error in invalid.errors
            ) from None

    return checked(overlaid(problem, overlay, fill, path))
