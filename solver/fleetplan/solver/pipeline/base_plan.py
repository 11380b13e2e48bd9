"""The plan that a study is about. A study that can make its own gets it from `base_plan`.

Studies differ only in how they adopt a plan that is given. The ways are the `price_` functions.
"""

from collections.abc import Callable
from contextlib import suppress
from copy import deepcopy
from functools import cache
from typing import TypeAlias

from fleetplan.schema.decisions import DECISION_TABLES
from fleetplan.schema.outcomes import is_unproven
from fleetplan.schema.periods import Calendar
from fleetplan.schema.warning_codes import WarningCode
from fleetplan.solver.context import RunContext
from fleetplan.solver.inputs.resolve.inputs import Inputs
from fleetplan.solver.model import formulate
from fleetplan.solver.pipeline.finish import is_made_for
from fleetplan.solver.pipeline.prepare import Prepared
from fleetplan.solver.pipeline.pricing.decisions import stated_in
from fleetplan.solver.pipeline.pricing.price import completed, price
from fleetplan.solver.pipeline.recheck import MALFORMED, violations
from fleetplan.solver.pipeline.solve import solve_with
from fleetplan.solver.pipeline.start import Start, is_small
from fleetplan.solver.pipeline.status import clear_section, has_plan, keep_doubts, note_remade, warn
from fleetplan.v1 import Authorship, Plan, PlanStatus

Adopt: TypeAlias = Callable[[Prepared, Plan, RunContext], Plan]


def base_plan(prepared: Prepared, given: Plan | None, context: RunContext, adopt: Adopt | None) -> Plan:
    """The best plan if none is given, and otherwise what `adopt` makes of the given one.

    A plan over this very problem's scenarios is taken as it is while it passes their audit. With no `adopt`
    any plan is, and the caller must price what it uses of it.
    """
    if given is None:
        return solve_with(prepared, context)
    if adopt is None or _is_intact(prepared, given):
        return deepcopy(given)
    return adopt(prepared, given, context)


def price_as_own(prepared: Prepared, given: Plan, context: RunContext) -> Plan:
    """Price the decisions. They are the user's own, unless the optimizer's proof holds."""
    if prepared.has_scenarios:
        return signed_as_given(prepared, given, context)
    plan = price(prepared, given, context)
    if not plan.summary.HasField("lower_bound") and not is_unproven(plan):
        plan.evaluation.authorship = plan.evaluation.authorship or Authorship.AUTHORSHIP_GIVEN
    return plan


def price_or_remake(prepared: Prepared, given: Plan, context: RunContext) -> Plan:
    """Price decisions that were typed or made for this problem. Any others only start a search."""
    if is_kept(prepared, given):
        return price_as_own(prepared, given, context)
    plan = solve_with(prepared, context, Start(given))
    note_remade(plan)
    return plan


def is_kept(prepared: Prepared, given: Plan) -> bool:
    """Whether `price_or_remake` leads to a base plan with the given decisions."""
    if not given.status:  # They were typed.
        return True
    if prepared.has_scenarios:
        return _is_intact(prepared, given)
    return has_plan(given) and is_made_for(prepared, given)


def price_or_complete(prepared: Prepared, given: Plan, context: RunContext, periods: int) -> Plan:
    """Price the decisions on the forecast. If they fall short, plan around what they sign in `periods`."""
    forecast = prepared.forecast()
    priced = cache(lambda: price(forecast, given, context))
    if not given.scenarios and priced().HasField("summary") and not priced().conflicts:
        return priced()
    stated = stated_in(forecast.problem, given, "plan")
    if stated.contradictions:
        return priced()
    plan = solve_with(forecast.with_options(best_effort=True), context, Start(stated.decisions, periods))
    if not plan.HasField("summary"):  # Pricing can name the limits that are broken.
        return priced() if plan.conflicts and priced().conflicts else plan
    held = Calendar.of(plan.horizon).span(range(periods))
    description = (
        f"The decisions given are not a whole plan for this forecast. What they sign in {held} is kept, and "
        "the rest was planned around it. Its gap is among plans that sign the same."
    )
    plan.warnings.add(code=WarningCode.PLAN_REMADE, field="plan", description=description)
    keep_doubts(plan, given)
    return plan


def _is_intact(prepared: Prepared, plan: Plan) -> bool:
    """Whether it is a plan over this very problem's scenarios, and still as it was made."""
    if plan.scenarios and is_made_for(prepared, plan):
        with suppress(*MALFORMED):
            return not any(violations(prepared.problem, plan))
    return False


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


def signed_as_given(prepared: Prepared, given: Plan, context: RunContext) -> Plan:
    """The plan over scenarios that signs the given commitments, and adapts the rest to each scenario."""
    periods = prepared.problem.uncertainty.commit_periods
    plan = plan_around(prepared, given, periods, context)
    plan.evaluation.authorship = Authorship.AUTHORSHIP_GIVEN
    if plan.HasField("summary") and not are_commitments(prepared, given):
        held = Calendar.of(plan.horizon).span(range(plan.horizon.periods)[:periods])
        description = (
            f"The problem has scenarios, so only what the given plan signs in {held} is kept. The rest was "
            "planned for each scenario."
        )
        warn(plan, WarningCode.PLAN_REMADE, "plan", description)
    return plan


def on_forecast(prepared: Prepared, given: Plan, context: RunContext, *, complete: bool = False) -> Plan:
    """The plan of these decisions if the problem's own forecast comes true."""
    plan = (completed if complete else price)(prepared.forecast(), given, context)
    clear_section(plan, "evaluation")
    plan.evaluation.authorship = Authorship.AUTHORSHIP_COMPLETED if complete else Authorship.AUTHORSHIP_GIVEN
    if prepared.has_scenarios:
        description = (
            "These figures are for the problem's own forecast, and leave its scenarios out. "
            "A comparison or a stress test shows the others."
        )
        warn(plan, WarningCode.BASE_FORECAST, "problem.uncertainty", description)
    return plan
