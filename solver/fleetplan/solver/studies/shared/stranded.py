"""Stranded capital: new hardware that stands idle because demand has fallen."""

import numpy as np

from fleetplan.solver.arrays import BLOCK, PERIOD, SYSTEM, Floats, ratio
from fleetplan.solver.inputs.resolve.inputs import Inputs
from fleetplan.v1 import Plan, Problem


def stranded_capital(base_problem: Problem, base: Plan, problem: Problem, plan: Plan) -> float:
    """The most that stands idle in a period with less demand, beyond what does in the base plan.

    A plan may as well idle an old GPU as a new one. So idle GPUs count by the work that they could do, at
    the price of the new hardware that does as much, and for no more than there is of that.
    """
    before, after = Inputs(base_problem), Inputs(problem)
    if before.problem.horizon != after.problem.horizon or before.systems.index != after.systems.index:
        return 0.0
    speed = _speeds(before)
    extra_idle = speed @ (_idle_gpus(after, plan) - _idle_gpus(before, base))
    gpus, value = _new_hardware(after, plan)
    stranded = value * np.clip(ratio(extra_idle, speed @ gpus, 0.0), 0, 1)
    needed = [_gpus_needed(inputs, rates_of=before) for inputs in (before, after)]
    has_fallen = needed[1] < needed[0] * (1 - 1e-9)
    return round(float((stranded * has_fallen).max()), 2)


def _gpus_needed(inputs: Inputs, rates_of: Inputs) -> Floats:
    """[period]: all demand, in the GPUs that it takes in another problem."""
    total = np.zeros(inputs.horizon)
    for name, w in rates_of.workloads.index.items():
        if name in inputs.workloads.index:
            demand = (inputs.loads.demand * inputs.loads.share).sum(axis=BLOCK)[inputs.workloads.index[name]]
            total += demand / rates_of.loads.best_rate[w, 0]
    return total


def _speeds(inputs: Inputs) -> Floats:
    """[system]: what a GPU does of the whole mix of work, as a share of what the fastest would."""
    loads = inputs.loads
    weights = (loads.needed / loads.best_rate[:, 0]).sum(axis=PERIOD)
    return ratio(weights @ (loads.throughput / loads.best_rate[:, :, 0]), weights.sum(), 0.0)


def _idle_gpus(inputs: Inputs, plan: Plan) -> Floats:
    """[system, period]: the owned GPUs that are neither spares nor in use in the busiest block of hours."""
    systems, period = inputs.systems.index, inputs.calendar.index
    blocks = inputs.loads.blocks.labels
    idle = np.zeros((len(systems), len(blocks), inputs.horizon))
    for held in plan.placements:
        usable = held.units * inputs.usable_gpus_per_unit[systems[held.system]]
        idle[systems[held.system], :, period(held.period)] += usable
    for row in plan.sized_allocations or plan.allocations:
        if row.site:
            idle[systems[row.system], blocks.index(row.block), period(row.period)] -= row.gpus
    return np.asarray(idle.min(axis=BLOCK))


def _new_hardware(inputs: Inputs, plan: Plan) -> tuple[Floats, Floats]:
    """What the plan and the signed orders buy: its usable GPUs by [system, period], and its price."""
    cancelled = {row.signed_order for row in plan.order_changes if row.cancelled}
    signed = [row for row in inputs.problem.signed_orders if row.id not in cancelled]
    bought = [(row.system, row.delivery_period, row.units, row.capex) for row in plan.orders]
    bought += [(row.system, row.delivery_period, row.units, row.units * row.unit_price) for row in signed]
    gpus, value = np.zeros((2, len(inputs.systems), inputs.horizon))
    lives = inputs.service_life(inputs.systems)
    for system, delivery, units, price in bought:
        k, first = inputs.systems.index[system], inputs.calendar.index(delivery)
        serves = (inputs.now >= first) & (inputs.now < first + lives[k]) & (price > 0)
        gpus[k] += units * inputs.usable_gpus_per_unit[k] * serves
        value[k] += price * serves
    return gpus, value.sum(axis=SYSTEM)
