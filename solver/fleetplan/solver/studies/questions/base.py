"""The plan that a question is about, and the best that is known of its problem."""

import math
import time
from dataclasses import dataclass, replace
from typing import TypeAlias

from fleetplan.solver.audit import audit
from fleetplan.solver.evaluate import evaluate
from fleetplan.solver.formulate import Formulation, formulate
from fleetplan.solver.pipeline.finish import digest_of, in_view
from fleetplan.solver.pipeline.prepare import Prepared, prepare
from fleetplan.solver.pipeline.solve import solve
from fleetplan.solver.pipeline.start import Start, known_to
from fleetplan.solver.resolve.catalog import laid_over
from fleetplan.solver.resolve.inputs import Inputs
from fleetplan.solver.search.fast import EXACT_UP_TO
from fleetplan.solver.studies.context import Context
from fleetplan.v1 import (
    Catalog,
    Diagnostic,
    ExplainPlanRequest,
    FindAlternativesRequest,
    InvalidInputError,
    Overlay,
    Plan,
    PlanStatus,
    PlanView,
    Problem,
    RunWhatIfsRequest,
    SolveOptions,
    StopReason,
)
from fleetplan.v1.overlays import blamed, overlaid
from fleetplan.v1.schema import default_of, fields_of, is_set
from fleetplan.v1.words import money

Request: TypeAlias = ExplainPlanRequest | FindAlternativesRequest | RunWhatIfsRequest

_NOISE = 1e-6  # Of an objective: what solvers' tolerances can move it by.


def has_plan(plan: Plan) -> bool:
    return plan.status in (PlanStatus.PLAN_STATUS_OPTIMAL, PlanStatus.PLAN_STATUS_FEASIBLE)


def objective_of(plan: Plan) -> float:
    return plan.summary.objective if has_plan(plan) else math.inf


def bound_of(plan: Plan) -> float:
    return plan.summary.lower_bound if has_plan(plan) and plan.summary.HasField("lower_bound") else -math.inf


def is_uncertain(prepared: Prepared) -> bool:
    return bool(prepared.problem.uncertainty.scenarios)


def noise_in(objective: float) -> float:
    return max(_NOISE * abs(objective), 0.01)


class Question:
    """A valid request. Making one solves nothing, so that bad input is refused at once."""

    def __init__(self, request: Request, context: Context) -> None:
        self.request, self.context = request, context
        self.catalog: Catalog = laid_over(context.catalog, request.catalog)
        self.prepared = prepare(request.problem, request.options, self.catalog)
        self.view = self.prepared.options.view
        self.prepared.options.view = PlanView.PLAN_VIEW_FULL  # A start needs its replicas.
        self.formulation: Formulation = formulate(Inputs(self.prepared.problem))
        options = SolveOptions()
        options.CopyFrom(self.prepared.options)
        options.best_effort = False
        self.variant = replace(self.prepared, options=options)  # The base, as a variant is solved.
        self.small = len(self.formulation.matrix.whole) <= EXACT_UP_TO and not is_uncertain(self.prepared)
        if self.small and not request.thorough:
            options.relative_gap = 0

    def refuse_uncertainty(self) -> None:
        if is_uncertain(self.prepared):
            description = (
                "This question is about one forecast. Ask it without the scenarios "
                "(`--set uncertainty=null`), or ask a what-if, which weighs them all."
            )
            raise InvalidInputError(
                [Diagnostic(code="UNSUPPORTED", field="problem.uncertainty", description=description)]
            )

    def number(self, name: str) -> float:
        """A field of the request, or its default."""
        field = fields_of(self.request)[name]
        value: float = getattr(self.request, name) if is_set(self.request, field) else default_of(field)
        return value

    def seconds_each(self, tasks: int) -> float:
        """Each task's share of the time until the deadline, less some for putting the answer together."""
        rounds = max(math.ceil(tasks / self.context.executor.width), 1)
        return 0.9 * (self.context.deadline - time.monotonic()) / rounds

    def base(self, hold_periods: int = 0) -> "Base":
        request, context = self.request, self.context
        # Half of the time is kept for the variants.
        due = time.monotonic() + self.seconds_each(1) / 2
        start = self._given()
        plan, kept = request.plan, start is not None
        if start is None:
            plan = start = solve(
                self.prepared,
                start=Start(request.plan) if request.HasField("plan") else None,
                deadline=due,
                cancel=context.cancel,
                on_progress=context.on_progress,
                executor=context.executor,
            )
        best, bound = start, bound_of(start)
        gap = start.summary.relative_gap if math.isfinite(bound) else math.inf
        tighten = (self.small or request.thorough) and gap > self.variant.options.relative_gap
        if has_plan(start) and (tighten or gap == math.inf):
            again = Start(start, hold_periods * kept, quick=self.small and not request.thorough, bound=bound)
            closer = solve(self.variant, start=again, deadline=due, cancel=context.cancel)
            best, bound = min(start, closer, key=objective_of), max(bound, bound_of(closer))
            if not kept and objective_of(closer) <= objective_of(start) + noise_in(bound):
                plan = start = best = closer
                if plan.summary.relative_gap <= self.prepared.options.relative_gap:
                    plan.status, plan.stop_reason = (
                        PlanStatus.PLAN_STATUS_OPTIMAL,
                        StopReason.STOP_REASON_FINISHED,
                    )
        answer = Plan()
        answer.CopyFrom(plan)
        if request.HasField("plan") and not kept:
            description = "The plan given was not made for this very problem, so a new one was made from it."
            answer.warnings.add(code="PLAN_REMADE", field="plan", description=description)
        return Base(
            request.problem,
            self.catalog,
            self.variant,
            answer,
            start,
            Start(best, hold_periods, quick=not request.thorough),
            objective_of(best),
            bound,
        )

    def _given(self) -> Plan | None:
        """The request's plan with all its tables, if it is a sound plan for this very problem."""
        plan = self.request.plan
        if not has_plan(plan) or plan.provenance.problem_digest != digest_of(self.prepared):
            return None
        if is_uncertain(self.prepared) or (plan.coverage and not audit(self.prepared.problem, plan)):
            return plan
        whole, violations = evaluate(self.formulation, known_to(self.formulation, plan), bound_of(plan))
        same = abs(whole.summary.objective - plan.summary.objective) <= noise_in(plan.summary.objective)
        return whole if same and not violations else None

    def answer(self, base: "Base") -> Plan:
        """The base plan, for a section to be added to."""
        plan, saving = base.plan, objective_of(base.plan) - base.objective
        earlier = [row for row in plan.warnings if row.code != "CHEAPER_PLAN"]
        if has_plan(plan) and saving > noise_in(base.objective):
            del plan.warnings[:]
            plan.warnings.extend(earlier)
            description = (
                f"A plan for the same problem that costs {money(saving, plan.currency_code)} less turned up, "
                "and differences are measured from that one. Plan with a smaller gap to look for it."
            )
            plan.warnings.add(code="CHEAPER_PLAN", field="plan", description=description)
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
    objective: float
    bound: float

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
            raise InvalidInputError(blamed(error, result, path) for error in invalid.errors) from None

    return checked(overlaid(problem, overlay, fill, path))
