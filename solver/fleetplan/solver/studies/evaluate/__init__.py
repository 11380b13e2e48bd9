"""Prices decisions that a user brings, and sets them beside the best plan and the rules of thumb."""

from fleetplan.solver.context import RunContext
from fleetplan.solver.inputs.validate.findings import refusal
from fleetplan.solver.pipeline.finish import in_view
from fleetplan.solver.pipeline.pricing.commitments import are_commitments, around, note_forecast, on_forecast
from fleetplan.solver.studies.evaluate.compare import compared
from fleetplan.solver.studies.shared.request import prepare_request
from fleetplan.v1 import Authorship, EvaluatePlanRequest, EvaluatePlanResponse


def evaluate_plan(request: EvaluatePlanRequest, context: RunContext) -> EvaluatePlanResponse:
    """Decisions that break a limit are no error: their plan is infeasible, with a conflict for each."""
    if not request.HasField("plan") and (request.complete or not request.compare):
        description = "Give the decisions to price. Only a comparison can do without."
        raise refusal("MISSING", "plan", description)
    prepared = prepare_request(request, context)
    if not (request.complete or request.compare) and are_commitments(prepared, request.plan):
        plan = around(prepared, request.plan, prepared.problem.uncertainty.commit_periods, context)
        plan.evaluation.authorship = Authorship.AUTHORSHIP_GIVEN
        return EvaluatePlanResponse(plan=plan)
    given = None
    if request.HasField("plan"):
        given = on_forecast(prepared, request.plan, context, complete=request.complete)
    plan = given if given and not request.compare else compared(prepared.forecast(), given, context)
    note_forecast(prepared, plan)
    return EvaluatePlanResponse(plan=in_view(plan, prepared.options.view))
