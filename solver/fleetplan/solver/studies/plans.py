"""What every study does with a plan: make one, and read what is proven of it."""

import math
from dataclasses import replace

from fleetplan.solver.formulate import Formulation
from fleetplan.solver.pipeline.prepare import Prepared
from fleetplan.solver.pipeline.solve import solve
from fleetplan.solver.pipeline.start import Start
from fleetplan.solver.resolve.futures import without_uncertainty
from fleetplan.solver.search.fast import EXACT_UP_TO
from fleetplan.solver.studies.context import Context
from fleetplan.v1 import Plan, PlanStatus


def planned(prepared: Prepared, context: Context, start: Start | None = None) -> Plan:
    return solve(
        prepared,
        start=start,
        executor=context.executor,
        deadline=context.deadline,
        cancel=context.cancel,
        on_progress=context.on_progress,
    )


def forecast_of(prepared: Prepared) -> Prepared:
    return replace(prepared, problem=without_uncertainty(prepared.problem))


def is_small(formulation: Formulation) -> bool:
    """Whether solving it exactly takes little longer than solving it to a gap."""
    return len(formulation.matrix.whole) <= EXACT_UP_TO


def has_plan(plan: Plan) -> bool:
    """Whether it has decisions that keep every limit."""
    return plan.status in (PlanStatus.PLAN_STATUS_OPTIMAL, PlanStatus.PLAN_STATUS_FEASIBLE)


def objective_of(plan: Plan) -> float:
    return plan.summary.objective if has_plan(plan) else math.inf


def bound_of(plan: Plan) -> float:
    return plan.summary.lower_bound if has_plan(plan) and plan.summary.HasField("lower_bound") else -math.inf


def note_remade(plan: Plan) -> None:
    description = "The plan given was not made for this very problem, so a new one was made from it."
    plan.warnings.add(code="PLAN_REMADE", field="plan", description=description)
