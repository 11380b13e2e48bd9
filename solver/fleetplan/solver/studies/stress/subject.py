"""The plan that is tested, and what it signs."""

from dataclasses import replace

from fleetplan.solver.audit.futures import audit_futures
from fleetplan.solver.formulate import Formulation
from fleetplan.solver.pipeline.finish import digest_of
from fleetplan.solver.pipeline.prepare import Prepared
from fleetplan.solver.pipeline.solve import solve
from fleetplan.solver.pipeline.start import Start, signed_rows
from fleetplan.solver.resolve.futures import without_uncertainty
from fleetplan.solver.studies.context import Context
from fleetplan.solver.studies.pricing.price import price
from fleetplan.solver.studies.pricing.stated import stated_in
from fleetplan.v1 import Plan, SolveOptions
from fleetplan.v1.periods import Calendar


def plan_to_test(prepared: Prepared, given: Plan | None, commit_periods: int, context: Context) -> Plan:
    """Decisions that were not made for this problem's scenarios are priced on its forecast.

    They need not be a whole plan, nor serve the forecast: then the rest is planned around what they sign.
    """
    if given is None:
        return planned(prepared, context)
    if is_made_for(prepared, given):
        return Plan.FromString(given.SerializeToString())
    forecast = replace(prepared, problem=without_uncertainty(prepared.problem))
    if (
        not given.scenarios
        and (plan := price(forecast, given, context)).HasField("summary")
        and not plan.conflicts
    ):
        return plan
    stated = stated_in(forecast.problem, given, "plan")
    if stated.contradictions:
        return price(forecast, given, context)
    options = SolveOptions()
    options.CopyFrom(prepared.options)
    options.best_effort = True
    plan = planned(replace(forecast, options=options), context, Start(stated.decisions, commit_periods))
    held = Calendar.of(plan.horizon).span(range(commit_periods))
    description = (
        f"The decisions given are not a whole plan for this forecast. What they sign in {held} is kept, and "
        "the rest was planned around it. Its gap is among plans that sign the same."
    )
    plan.warnings.add(code="PLAN_REMADE", field="plan", description=description)
    return plan


def is_made_for(prepared: Prepared, plan: Plan) -> bool:
    """Whether it is a plan over this very problem's scenarios, and still as it was made."""
    same = bool(plan.scenarios) and plan.provenance.problem_digest == digest_of(prepared)
    return same and not audit_futures(prepared.problem, plan)


def planned(prepared: Prepared, context: Context, start: Start | None = None) -> Plan:
    return solve(
        prepared,
        start=start,
        executor=context.executor,
        deadline=context.deadline,
        cancel=context.cancel,
        on_progress=context.on_progress,
    )


def commitments_of(plan: Plan, forecast: Formulation, commit_periods: int) -> Plan:
    commitments = Plan()
    for table, row in signed_rows(forecast, plan, commit_periods):
        getattr(commitments, table).append(row)
    return commitments
