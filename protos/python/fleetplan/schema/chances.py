"""Figures that are read off scenarios and their chances."""

import math
from bisect import bisect_left
from collections.abc import Iterable
from itertools import accumulate

from fleetplan.v1.outlook_pb2 import ScenarioPlan
from fleetplan.v1.plan_pb2 import Plan


def quantile(values: Iterable[float], chances: Iterable[float], share: float) -> float:
    """The least value that this share of the scenarios do not pass."""
    ranked = sorted(zip(values, chances, strict=True))
    within = list(accumulate(chance for _, chance in ranked))
    place = bisect_left(within, within[-1] * (share - 1e-9))
    return float(ranked[min(place, len(ranked) - 1)][0])


def weighed_scenarios(plan: Plan) -> list[tuple[float, Plan | ScenarioPlan]]:
    """Each scenario's chance and tables. A plan that has none is its own only scenario."""
    if not plan.scenarios:
        return [(1.0, plan)]
    total = math.fsum(row.probability for row in plan.scenarios)
    return [(row.probability / total, row) for row in plan.scenarios]


def likeliest_scenario(plan: Plan) -> ScenarioPlan:
    """The plan's likeliest scenario. Of several, it is the one whose cost is nearest to the mean."""
    mean = plan.summary.npv_cost
    return max(plan.scenarios, key=lambda row: (row.probability, -abs(row.summary.npv_cost - mean)))
