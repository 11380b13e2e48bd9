"""Prices decisions that a user brings, and sets them beside the best plan and the rules of thumb."""

from fleetplan.solver.pipeline.prepare import prepare
from fleetplan.solver.resolve.catalog import laid_over
from fleetplan.solver.studies.context import Context
from fleetplan.solver.studies.pricing.compare import compared
from fleetplan.solver.studies.pricing.price import completed, price
from fleetplan.v1 import Authorship, Diagnostic, EvaluatePlanRequest, EvaluatePlanResponse, InvalidInputError


def evaluate_plan(request: EvaluatePlanRequest, context: Context) -> EvaluatePlanResponse:
    """Decisions that break a limit are no error: their plan is infeasible, with a conflict for each."""
    if not request.HasField("plan") and (request.complete or not request.compare):
        description = "Give the decisions to price. Only a comparison can do without."
        raise InvalidInputError([Diagnostic(code="MISSING", field="plan", description=description)])
    prepared = prepare(request.problem, request.options, laid_over(context.catalog, request.catalog))
    given = None
    if request.HasField("plan"):
        given = (completed if request.complete else price)(prepared, request.plan, context)
        given.ClearField("evaluation")
        given.evaluation.authorship = (
            Authorship.AUTHORSHIP_COMPLETED if request.complete else Authorship.AUTHORSHIP_GIVEN
        )
    return EvaluatePlanResponse(plan=compared(prepared, given, context) if request.compare else given)
