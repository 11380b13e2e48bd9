"""What a plan's status and summary say of it: whether it is sound, what it costs, and what is proven."""

import math

from fleetplan.v1 import Plan, PlanStatus

_SOUND = (PlanStatus.PLAN_STATUS_OPTIMAL, PlanStatus.PLAN_STATUS_FEASIBLE, PlanStatus.PLAN_STATUS_UNPROVEN)


def no_plan() -> Plan:
    return Plan(status=PlanStatus.PLAN_STATUS_NO_PLAN_FOUND)


def has_plan(plan: Plan) -> bool:
    """Whether it has decisions that keep every limit."""
    return plan.status in _SOUND


def objective_of(plan: Plan) -> float:
    return plan.summary.objective if has_plan(plan) else math.inf


def bound_of(plan: Plan) -> float:
    return plan.summary.lower_bound if has_plan(plan) and plan.summary.HasField("lower_bound") else -math.inf


def problem_bound_of(plan: Plan) -> float:
    """Its bound on every plan for its problem. A search that held some commitments proves none."""
    return -math.inf if plan.provenance.held_periods else bound_of(plan)
