"""A plan over scenarios as the plain plans that it is made of, for studies that read one plan at a time."""

from collections import Counter
from typing import NamedTuple

from fleetplan.schema.chances import weighed_scenarios
from fleetplan.solver.inputs.resolve.scenarios import apply_scenario
from fleetplan.v1 import Plan, Problem
from fleetplan.v1.futures import future_plan


class Part(NamedTuple):
    """One scenario's problem and plan."""

    probability: float
    problem: Problem  # Filled, and with no uncertainty.
    plan: Plan


def parts_of(filled: Problem, plan: Plan) -> list[Part]:
    """A part for each of the plan's scenarios. A plan that has none is its own only part."""
    if not plan.scenarios:
        return [Part(1.0, filled, plan)]
    scenarios = {row.id: row for row in filled.uncertainty.scenarios}
    return [
        Part(chance, apply_scenario(filled, scenarios[row.id]), future_plan(Plan(), row))
        for row, (chance, _) in zip(plan.scenarios, weighed_scenarios(plan), strict=True)
    ]


def ways_ordered(plan: Plan) -> list[tuple[str, str]]:
    """Each system and quote that any scenario orders under. The largest mean spending comes first."""
    spent: Counter[tuple[str, str]] = Counter()
    for scenario in plan.scenarios:
        for order in scenario.orders:
            spent[order.system, order.quote] += round(scenario.probability * (order.capex + order.lease_cost))
    return [way for way, _ in spent.most_common()]
