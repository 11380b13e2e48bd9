"""Batch work, which may run at any hour of the day."""

from fleetplan.solver.arrays import BLOCK
from fleetplan.solver.inputs.resolve.loads import Loads
from fleetplan.solver.model.linear import Linear


def over_the_day(capacity: Linear, loads: Loads) -> Linear:
    """Capacity by [workload, place, block, period], in which batch work has its day's mean in every block.

    capacity[w, p, b, t] = sum_c share[c] * allocated[w, p, c, t]                    (GPUs)

    So every rule of demand holds for batch work's day as a whole, and the plan is free to choose its hours.
    """
    is_batch = loads.is_batch[:, None, None, None]
    mean = (capacity * is_batch * loads.share).sum(BLOCK).repeat(len(loads.share), axis=BLOCK)
    return capacity * ~is_batch + mean
