"""Prices given decisions in a problem that has scenarios."""

from fleetplan.schema.decisions import DECISION_TABLES
from fleetplan.schema.periods import Calendar
from fleetplan.schema.warning_codes import WarningCode
from fleetplan.solver.context import RunContext
from fleetplan.solver.inputs.resolve.inputs import Inputs
from fleetplan.solver.model import formulate
from fleetplan.solver.pipeline.prepare import Prepared
from fleetplan.solver.pipeline.pricing.decisions import stated_in
from fleetplan.solver.pipeline.pricing.price import completed, price
from fleetplan.solver.pipeline.solve import solve_with
from fleetplan.solver.pipeline.start import Start, is_small
from fleetplan.solver.pipeline.status import clear_section, keep_doubts, warn
from fleetplan.v1 import Authorship, Plan, PlanStatus


def note_forecast(prepared: Prepared, plan: Plan) -> None:
    if prepared.has_scenarios:
        description = (
            "These figures are for the problem's own forecast, and leave its scenarios out. "
            "A stress test shows the others."
        )
        warn(plan, WarningCode.BASE_FORECAST, "problem.uncertainty", description)


def are_commitments(prepared: Prepared, given: Plan) -> bool:
    """Whether the problem has scenarios, and all the decisions lie in the periods that they share."""
    if not prepared.has_scenarios:
        return False
    stated = stated_in(prepared.problem, given, "plan")
    calendar = Calendar.of(prepared.problem.horizon)
    return not stated.contradictions and all(
        calendar.index(getattr(row, table.start)) < prepared.problem.uncertainty.commit_periods
        for table in DECISION_TABLES
        for row in getattr(stated.decisions, table.name)
        if table.start
    )


def plan_around(prepared: Prepared, given: Plan, periods: int, context: RunContext) -> Plan:
    """The best plan that signs just this in its first periods. It states no bound, since they are held."""
    decisions = stated_in(prepared.problem, given, "plan").decisions
    decisions.scenarios.extend(given.scenarios)  # Each scenario's search starts from its own.
    if not given.scenarios and is_small(formulate(Inputs(prepared.problem))):
        prepared = prepared.with_options(relative_gap=0)
    plan = solve_with(prepared, context, Start(decisions, periods))
    if plan.status == PlanStatus.PLAN_STATUS_INFEASIBLE:
        # What breaks a limit whatever is added can be told limit by limit.
        if (regardless := completed(prepared.forecast(), given, context)).conflicts:
            return regardless
    elif plan.status == PlanStatus.PLAN_STATUS_OPTIMAL:
        plan.status = PlanStatus.PLAN_STATUS_FEASIBLE
    if plan.HasField("summary"):
        for field in ("lower_bound", "absolute_gap", "relative_gap"):
            plan.summary.ClearField(field)
    keep_doubts(plan, given)
    return plan


def on_forecast(prepared: Prepared, given: Plan, context: RunContext, *, complete: bool = False) -> Plan:
    """The plan of these decisions if the problem's own forecast comes true."""
    forecast = prepared.forecast()
    if not complete and are_commitments(prepared, given):
        plan = plan_around(forecast, given, prepared.problem.uncertainty.commit_periods, context)
        complete = True
    else:
        plan = completed(forecast, given, context) if complete else price(forecast, given, context)
    clear_section(plan, "evaluation")
    plan.evaluation.authorship = Authorship.AUTHORSHIP_COMPLETED if complete else Authorship.AUTHORSHIP_GIVEN
    return plan
