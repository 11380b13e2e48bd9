"""The plan that is tested, and what it signs."""

from functools import cache

from fleetplan.schema.periods import Calendar
from fleetplan.schema.warning_codes import WarningCode
from fleetplan.solver.audit.scenarios import audit_scenarios
from fleetplan.solver.context import RunContext
from fleetplan.solver.model import Formulation
from fleetplan.solver.pipeline.base_plan import forecast_of, planned
from fleetplan.solver.pipeline.finish import digest_of
from fleetplan.solver.pipeline.notes import keep_doubts
from fleetplan.solver.pipeline.prepare import Prepared
from fleetplan.solver.pipeline.pricing.decisions import stated_in
from fleetplan.solver.pipeline.pricing.price import price
from fleetplan.solver.pipeline.start import Start, signed_rows
from fleetplan.v1 import Plan


def plan_to_test(prepared: Prepared, given: Plan | None, commit_periods: int, context: RunContext) -> Plan:
    """Decisions that were not made for this problem's scenarios are priced on its forecast.

    They need not be a whole plan, nor serve the forecast: then the rest is planned around what they sign.
    """
    if given is None:
        return planned(prepared, context)
    if is_made_for(prepared, given):
        return Plan.FromString(given.SerializeToString())
    forecast = forecast_of(prepared)
    as_given = cache(lambda: price(forecast, given, context))
    if not given.scenarios and as_given().HasField("summary") and not as_given().conflicts:
        return as_given()
    stated = stated_in(forecast.problem, given, "plan")
    if stated.contradictions:
        return as_given()
    plan = planned(forecast.with_options(best_effort=True), context, Start(stated.decisions, commit_periods))
    if not plan.HasField("summary"):  # Pricing can name the limits that are broken.
        return as_given() if plan.conflicts and as_given().conflicts else plan
    held = Calendar.of(plan.horizon).span(range(commit_periods))
    description = (
        f"The decisions given are not a whole plan for this forecast. What they sign in {held} is kept, and "
        "the rest was planned around it. Its gap is among plans that sign the same."
    )
    plan.warnings.add(code=WarningCode.PLAN_REMADE, field="plan", description=description)
    keep_doubts(plan, given)
    return plan


def is_made_for(prepared: Prepared, plan: Plan) -> bool:
    """Whether it is a plan over this very problem's scenarios, and still as it was made."""
    same = bool(plan.scenarios) and plan.provenance.problem_digest == digest_of(prepared)
    return same and not audit_scenarios(prepared.problem, plan)


def commitments_of(plan: Plan, forecast: Formulation, commit_periods: int) -> Plan:
    commitments = Plan()
    for table, row in signed_rows(forecast, plan, commit_periods):
        getattr(commitments, table).append(row)
    return commitments
