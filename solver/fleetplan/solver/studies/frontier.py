"""TraceFrontier: the plan at each of several risk weights."""

import math
import threading
import time
from dataclasses import replace
from functools import partial

from fleetplan.solver.executor import Threads
from fleetplan.solver.pipeline.finish import in_view
from fleetplan.solver.pipeline.prepare import Prepared, prepare
from fleetplan.solver.pipeline.solve import solve
from fleetplan.solver.pipeline.start import Start
from fleetplan.solver.resolve.catalog import laid_over
from fleetplan.solver.studies.context import Context
from fleetplan.solver.studies.plans import note_remade, planned
from fleetplan.solver.studies.stress.subject import is_made_for
from fleetplan.solver.validate.findings import refusal
from fleetplan.v1 import (
    FrontierPoint,
    Plan,
    Problem,
    TraceFrontierRequest,
    TraceFrontierResponse,
)
from fleetplan.v1.words import listing, number

_WEIGHTS = (0, 0.25, 0.5, 0.75, 0.95)
_A_CENT = 0.01


def trace_frontier(request: TraceFrontierRequest, context: Context) -> TraceFrontierResponse:
    if 1 in request.risk_weights:
        description = "At a weight of 1 the other futures would not count at all. Give less, such as 0.99."
        raise refusal("OUT_OF_RANGE", "risk_weights", description)
    prepared = prepare(request.problem, request.options, laid_over(context.catalog, request.catalog))
    uncertainty = prepared.problem.uncertainty
    if len(uncertainty.scenarios) < 2:
        description = (
            "A frontier needs two scenarios or more. List them, or add a spread such as "
            "`uncertainty: {demand_spreads: [{growth_spread: 0.2}]}`."
        )
        raise refusal("MISSING", "problem.uncertainty", description)
    others = sorted(set(request.risk_weights or _WEIGHTS) - {uncertainty.risk_weight})
    first_round = context.within(context.seconds_each(len(others) + context.executor.width))
    plan = _own_plan(request, prepared, first_round)
    plan.ClearField("frontier")
    if plan.HasField("outlook") and not plan.conflicts:
        seconds = context.seconds_each(len(others))
        found = context.executor.map(partial(_point_at, prepared, plan, seconds), others, context.cancel)
        plan.frontier.risk_level = uncertainty.risk_level
        plan.frontier.points.extend(
            _marked([_point_of(plan), *(point for point in found if point is not None)])
        )
        if missed := [number(weight) for weight, point in zip(others, found, strict=True) if point is None]:
            description = (
                f"The frontier has no plan at the risk weights {listing(missed)}. Give it more time."
            )
            plan.warnings.add(code="FRONTIER_CUT_SHORT", field="options.time_limit", description=description)
    return TraceFrontierResponse(plan=in_view(plan, prepared.options.view))


def _own_plan(request: TraceFrontierRequest, prepared: Prepared, context: Context) -> Plan:
    given = request.plan
    if is_made_for(prepared, given):
        return Plan.FromString(given.SerializeToString())
    if not request.HasField("plan"):
        return planned(prepared, context)
    plan = planned(prepared, context, Start(given))
    note_remade(plan)
    return plan


def _point_at(
    prepared: Prepared, near: Plan, seconds: float, weight: float, cancel: threading.Event
) -> FrontierPoint | None:
    if cancel.is_set():
        return None
    problem = Problem()
    problem.CopyFrom(prepared.problem)
    problem.uncertainty.risk_weight = weight
    plan = solve(
        replace(prepared, problem=problem),
        start=Start(near),
        executor=Threads(1),
        deadline=time.monotonic() + seconds,
        cancel=cancel,
    )
    return _point_of(plan) if plan.HasField("outlook") and not plan.conflicts else None


def _point_of(plan: Plan) -> FrontierPoint:
    outlook = plan.outlook
    values = [row.cost for table in (plan.builds, plan.power_purchases, plan.rentals) for row in table]
    values += [row.capex + row.lease_cost for row in plan.orders] + [
        row.capex for row in plan.equipment_orders
    ]
    return FrontierPoint(
        risk_weight=outlook.risk_weight,
        expected_cost=outlook.expected_objective,
        tail_cost=outlook.tail_objective,
        absolute_gap=plan.summary.absolute_gap if plan.summary.HasField("absolute_gap") else None,
        shortfall_probability=outlook.shortfall_probability,
        committed_value=math.fsum(values),
        ordered_gpus=sum(order.gpus for order in plan.orders),
        reserved_gpus=sum(rental.gpus for rental in plan.rentals),
        builds=[build.site for build in plan.builds],
    )


def _marked(points: list[FrontierPoint]) -> list[FrontierPoint]:
    for point in points:
        savings = [
            (point.expected_cost - row.expected_cost, point.tail_cost - row.tail_cost) for row in points
        ]
        point.dominated = any(min(pair) > -_A_CENT and max(pair) > _A_CENT for pair in savings)
    return sorted(points, key=lambda point: point.risk_weight)
