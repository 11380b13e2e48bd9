"""What a change saves in the tail whatever the plan is, which no objective shows.

A residual value is measured against a tail that is left nothing. More power, or one more offer, makes that
tail cheaper too. So the residual value can fall, and the objective rise, though all of it is a gain.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from google.protobuf.message import Message

from fleetplan.schema.fields import fields_of, rule_of
from fleetplan.solver.inputs.resolve.inputs import Inputs
from fleetplan.solver.inputs.resolve.steps import TailSteps, has_tail
from fleetplan.solver.model import Leeway, formulate
from fleetplan.solver.model.tail.value import ResidualValue
from fleetplan.solver.pipeline.start import plain_formulation
from fleetplan.solver.studies.shared.scenario_parts import Part
from fleetplan.v1 import Plan, Problem, Tail

_DEMAND = (
    *("id", "demand", "peak_demand", "daily_shape"),
    *("inference", "training", "target_utilization", "spike_buffer"),
    *("software_gain_per_year", "software_gain_so_far", "compliance_overhead", "production_derating"),
)
_PRICED = (
    *("systems", "sites", "power_options", "quotes", "equipment"),
    *("cloud_offers", "serverless_offers", "workloads"),
)


def same_work_and_prices(before: Problem, after: Problem) -> bool:
    """Whether the horizon's demand, what is owned and every price are the same.

    Limits, what is on offer and the demand that is stated for after the horizon may differ.
    """
    old, new = _fixed_terms(before), _fixed_terms(after)
    return all(old[key] == new[key] for key in old.keys() & new.keys())


def tail_difference(before: Sequence[Part], after: Sequence[Part]) -> float:
    """What to add to a difference between their objectives, for it to count the tail."""
    sides = [[(part, Inputs(part.problem)) for part in parts] for parts in (before, after)]
    every = [inputs for side in sides for _, inputs in side]
    if not all(map(has_tail, every)):
        return 0.0
    until = max(TailSteps(inputs).last_end for inputs in every)
    old, new = (
        sum(part.probability * _tail_cost(inputs, part.plan, until) for part, inputs in side)
        for side in sides
    )
    return new - old


def _tail_cost(inputs: Inputs, plan: Plan, until: int) -> float:
    """What a tail that ends then costs with nothing left. A plan may state that, which saves formulating."""
    tail: Tail | ResidualValue | None = plan.tail
    if TailSteps(inputs).last_end != until:
        tail = formulate(inputs, Leeway(tail_until=until)).residual
    elif not plan.HasField("tail"):
        tail = plain_formulation(inputs).residual
    assert tail
    discount = float(inputs.discount(np.array(inputs.horizon)))
    return tail.cost_with_nothing_left * discount - tail.opening_value_in_use


def _fixed_terms(problem: Problem) -> dict[tuple[str, ...], Any]:
    finance = problem.finance
    terms: dict[tuple[str, ...], Any] = {
        (name,): getattr(problem, name) for name in ("horizon", "policy", "existing_fleet", "uncertainty")
    }
    for name in _DEMAND:
        terms["workloads", name] = [getattr(row, name) for row in problem.workloads]
    terms |= {(name,): getattr(finance, name) for name in fields_of(finance) if name != "budgets"}
    terms |= dict(_prices(problem.carbon, ("carbon",)))
    for workload in problem.workloads:
        terms |= {(workload.id, "on", system): rate for system, rate in workload.throughput_per_gpu.items()}
    for table in _PRICED:
        for row in getattr(problem, table):
            terms |= dict(_prices(row, (table, row.id)))
    return terms


def _prices(row: Message, path: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], Any]]:
    for name, field in fields_of(row).items():
        if rule_of(field).unit.startswith("money"):
            yield (*path, name), getattr(row, name)
        elif field.message_type and not field.is_repeated:
            yield from _prices(getattr(row, name), (*path, name))
