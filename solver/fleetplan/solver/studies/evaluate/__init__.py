"""EvaluatePlan: prices decisions that a user brings, and compares them with the best and the baselines."""

from fleetplan.solver.context import RunContext
from fleetplan.solver.inputs.validate.findings import refusal
from fleetplan.solver.pipeline.base_plan import (
    are_commitments,
    on_forecast,
    signed_as_given,
)
from fleetplan.solver.pipeline.finish import in_view
from fleetplan.solver.studies.evaluate.compare import compared
from fleetplan.solver.studies.shared.request import prepare_request
from fleetplan.v1 import EvaluatePlanRequest, EvaluatePlanResponse


def evaluate_plan(request: EvaluatePlanRequest, context: RunContext) -> EvaluatePlanResponse:
    """Price the given decisions. If they break limits, their plan is infeasible, with a conflict for each."""
    if not request.HasField("plan") and (request.complete or not request.compare):
        description = "Give the decisions to price. Only a comparison can do without."
        raise refusal("MISSING", "plan", description)
    prepared = prepare_request(request, context)
    given = None
    if request.HasField("plan"):
        is_signed_only = not request.complete and are_commitments(prepared, request.plan)
        if is_signed_only or (prepared.has_scenarios and request.compare):
            given = signed_as_given(prepared, request.plan, context)
        else:
            given = on_forecast(prepared, request.plan, context, complete=request.complete)
    plan = given if given and not request.compare else compared(prepared, given, context)
    return EvaluatePlanResponse(plan=in_view(plan, prepared.options.view))
