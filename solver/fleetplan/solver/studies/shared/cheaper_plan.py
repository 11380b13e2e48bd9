"""Attaches to a plan a cheaper one that a study came upon."""

from collections.abc import Iterable

from fleetplan.schema.warning_codes import WarningCode
from fleetplan.schema.words import money
from fleetplan.solver.pipeline.prepare import Prepared
from fleetplan.solver.pipeline.saved import RepricedPlan
from fleetplan.solver.pipeline.status import drop_warnings, has_plan, objective_of, problem_bound_of, warn
from fleetplan.v1 import Plan, StopReason

_NOISE = 1e-6  # Of an objective: what solvers' tolerances can move it by.


def noise_in(objective: float) -> float:
    """The least difference in an objective that counts."""
    return max(_NOISE * abs(objective), 0.01)


def attach_cheaper_plan(prepared: Prepared, plan: Plan, found: Iterable[Plan], bound: float) -> None:
    """Make the cheapest of `found` the plan's `cheaper_plan`, if it still beats the plan once it is tidied.

    `found` has plans with their objectives in this problem, and `bound` holds for all its plans.
    """
    if not has_plan(plan):
        return
    cheapest = min([plan.cheaper_plan, *found], key=objective_of)
    to_beat = plan.summary.objective - noise_in(plan.summary.objective)
    audited = RepricedPlan(prepared, cheapest) if objective_of(cheapest) < to_beat else None
    bound = max(bound, problem_bound_of(plan), problem_bound_of(plan.cheaper_plan))
    if audited and audited.objective < to_beat:
        audited.tidy(bound)
    if audited is None or audited.objective >= to_beat:
        plan.ClearField("cheaper_plan")
        drop_warnings(plan, WarningCode.CHEAPER_PLAN)
        return
    plan.cheaper_plan.CopyFrom(audited.finished(bound, StopReason.STOP_REASON_WORK_LIMIT))
    saving = money(plan.summary.objective - audited.objective, plan.currency_code)
    description = (
        f"A plan for the same problem that costs {saving} less turned up, and comes with this one as "
        "cheaper_plan."
    )
    warn(plan, WarningCode.CHEAPER_PLAN, "plan", description)
