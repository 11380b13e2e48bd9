"""TraceFrontier: the plan at each of several risk weights."""

import math
import threading
import time
from copy import deepcopy
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from fleetplan.schema.outcomes import was_interrupted
from fleetplan.schema.words import listing, number
from fleetplan.solver.context import RunContext
from fleetplan.solver.executor import Threads
from fleetplan.solver.inputs.validate.findings import refusal
from fleetplan.solver.pipeline.base_plan import base_plan, price_or_remake
from fleetplan.solver.pipeline.finish import in_view
from fleetplan.solver.pipeline.prepare import Prepared
from fleetplan.solver.pipeline.saved import RepricedPlan
from fleetplan.solver.pipeline.solve import solve
from fleetplan.solver.pipeline.start import Start
from fleetplan.solver.pipeline.status import clear_section, note_cut_short
from fleetplan.solver.studies.shared.cheaper_plan import attach_cheaper_plan
from fleetplan.solver.studies.shared.request import given_plan, prepare_request
from fleetplan.v1 import FrontierPoint, Plan, TraceFrontierRequest, TraceFrontierResponse

_WEIGHTS = (0, 0.25, 0.5, 0.75, 0.95)
_A_CENT = 0.01


class _Traced(NamedTuple):
    """What the search at one risk weight gave."""

    point: FrontierPoint | None = None
    cut_short: bool = False
    cheaper: Plan | None = None  # Its plan at the problem's own weight, if it beats the plan for that.


def trace_frontier(request: TraceFrontierRequest, context: RunContext) -> TraceFrontierResponse:
    if 1 in request.risk_weights:
        description = "At a weight of 1 the other scenarios would not count at all. Give less, such as 0.99."
        raise refusal("OUT_OF_RANGE", "risk_weights", description)
    prepared = prepare_request(request, context)
    uncertainty = prepared.problem.uncertainty
    if len(uncertainty.scenarios) < 2:
        description = (
            "A frontier needs two scenarios or more. List them, or add a spread such as "
            "`uncertainty: {demand_spreads: [{growth_spread: 0.2}]}`."
        )
        raise refusal("MISSING", "problem.uncertainty", description)
    others = sorted(set(request.risk_weights or _WEIGHTS) - {uncertainty.risk_weight})
    first_round = context.within(context.seconds_each(len(others) + context.executor.width))
    plan = base_plan(prepared, given_plan(request), first_round, price_or_remake)
    clear_section(plan, "frontier")
    if plan.HasField("outlook") and not plan.conflicts:
        seconds = context.seconds_each(len(others))
        found = context.executor.map(partial(_point_at, prepared, plan, seconds), others, context.cancel)
        plan.frontier.risk_level = uncertainty.risk_level
        plan.frontier.points.extend(
            mark_dominated([_point_of(plan), *(each.point for each in found if each.point)])
        )
        if missed := [number(weight) for weight, each in zip(others, found, strict=True) if each.cut_short]:
            missing = f"the search did not finish at the risk weights {listing(missed)}"
            note_cut_short(plan, "frontier", missing)
        attach_cheaper_plan(prepared, plan, [each.cheaper for each in found if each.cheaper], -math.inf)
    return TraceFrontierResponse(plan=in_view(plan, prepared.options.view))


def _point_at(
    prepared: Prepared, near: Plan, seconds: float, weight: float, cancel: threading.Event
) -> _Traced:
    if cancel.is_set():
        return _Traced(cut_short=True)
    problem = deepcopy(prepared.problem)
    problem.uncertainty.risk_weight = weight
    plan = solve(
        replace(prepared, problem=problem),
        start=Start(near),
        executor=Threads(1),
        deadline=time.monotonic() + seconds,
        cancel=cancel,
    )
    if not plan.HasField("outlook") or plan.conflicts:
        return _Traced(cut_short=True)
    point = _point_of(plan)
    own = prepared.problem.uncertainty.risk_weight
    beats_own = (1 - own) * point.expected_cost + own * point.tail_cost < near.summary.objective - _A_CENT
    cheaper = RepricedPlan(prepared, plan).plan if beats_own else None
    return _Traced(point, was_interrupted(plan), cheaper)


def _point_of(plan: Plan) -> FrontierPoint:
    outlook = plan.outlook
    values = [row.cost for table in (plan.builds, plan.power_purchases, plan.rentals) for row in table]
    values += [row.capex + row.lease_cost for row in plan.orders]
    values += [row.capex for row in plan.equipment_orders]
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


def mark_dominated(points: list[FrontierPoint]) -> list[FrontierPoint]:
    """The points by risk weight, with those marked that another beats on both costs."""
    for point in points:
        savings = [
            (point.expected_cost - row.expected_cost, point.tail_cost - row.tail_cost) for row in points
        ]
        point.dominated = any(min(pair) > -_A_CENT and max(pair) > _A_CENT for pair in savings)
    return sorted(points, key=lambda point: point.risk_weight)
