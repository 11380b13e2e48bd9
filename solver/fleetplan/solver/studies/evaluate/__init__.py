"""Prices decisions that a user brings, and sets them beside the best plan and the rules of thumb."""

from fleetplan.solver.context import RunContext
from fleetplan.solver.inputs.resolve.catalog import laid_over
from fleetplan.solver.inputs.validate.findings import refusal
from fleetplan.solver.pipeline.base_plan import forecast_of
from fleetplan.solver.pipeline.finish import in_view
from fleetplan.solver.pipeline.notes import clear_section
from fleetplan.solver.pipeline.prepare import Prepared, prepare
from fleetplan.solver.pipeline.pricing.commitments import are_commitments, around, note_forecast
from fleetplan.solver.pipeline.pricing.price import completed, price
from fleetplan.solver.studies.evaluate.compare import compared
from fleetplan.v1 import Authorship, EvaluatePlanRequest, EvaluatePlanResponse, Plan


def evaluate_plan(request: EvaluatePlanRequest, context: RunContext) -> EvaluatePlanResponse:
    """Decisions that break a limit are no error: their plan is infeasible, with a conflict for each."""
    if not request.HasField("plan") and (request.complete or not request.compare):
        description = "Give the decisions to price. Only a comparison can do without."
        raise refusal("MISSING", "plan", description)
    prepared = prepare(request.problem, request.options, laid_over(context.catalog, request.catalog))
    if not (request.complete or request.compare) and are_commitments(prepared, request.plan):
        plan = around(prepared, request.plan, prepared.problem.uncertainty.commit_periods, context)
        plan.evaluation.authorship = Authorship.AUTHORSHIP_GIVEN
        return EvaluatePlanResponse(plan=plan)
    given = None
    if request.HasField("plan"):
        given = on_forecast(prepared, request.plan, context, complete=request.complete)
    plan = given if given and not request.compare else compared(forecast_of(prepared), given, context)
    note_forecast(prepared, plan)
    return EvaluatePlanResponse(plan=in_view(plan, prepared.options.view))


def on_forecast(prepared: Prepared, given: Plan, context: RunContext, *, complete: bool = False) -> Plan:
    """The plan of these decisions if the problem's own forecast comes true."""
    forecast = forecast_of(prepared)
    if not complete and are_commitments(prepared, given):
        plan, complete = around(forecast, given, prepared.problem.uncertainty.commit_periods, context), True
    else:
        plan = (completed if complete else price)(forecast, given, context)
    clear_section(plan, "evaluation")
    plan.evaluation.authorship = Authorship.AUTHORSHIP_COMPLETED if complete else Authorship.AUTHORSHIP_GIVEN
    return plan
