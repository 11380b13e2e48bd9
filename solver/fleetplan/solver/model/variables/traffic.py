"""The traffic that each pool carries, for the workloads whose serving has a cost."""

import numpy as np

from fleetplan.solver.arrays import POOL, Bools, Floats
from fleetplan.solver.matrix import Role
from fleetplan.solver.model.builder import ModelBuilder
from fleetplan.solver.model.linear import Linear
from fleetplan.solver.model.parts import Axes
from fleetplan.solver.model.variables.pools import Pools


class CarriedTraffic:
    """The traffic in each pool, by [workload, pool, block, period], in GPUs of the fastest system.

    With the buffer held, traffic fills the same share of every pool's active capacity, and the rest of that
    capacity is `buffer`. What missing capacity would have carried is `overflow`, and runs in that buffer.
    """

    def __init__(
        self,
        model: ModelBuilder,
        axes: Axes,
        pools: Pools,
        active: Linear,
        filled: Floats,
        may_fall_short: Bools,
    ) -> None:
        """Add the columns. `filled` is demand / required. It and `may_fall_short` have no axis of pools."""
        self._cheapest_first = np.argsort(pools.serving_cost[..., None, None], axis=POOL, kind="stable")
        may_overflow = (pools.dearest_serving_cost > 0) & may_fall_short & (filled > 0) & (filled < 1)
        self.usual = active * filled[:, None]
        self.buffer = active * (1 - filled[:, None])
        most = np.where(may_overflow[:, None] & active.varies(), np.inf, 0)
        self.overflow = model.add_columns("overflow", axes, Role.FLOW, most)
        self.carried = self.usual + self.overflow

    def cheapest_overflow(self, x: Floats, demand: Floats) -> Floats:
        """The overflow that x's allocations leave of this demand, in the cheapest pools that have room."""
        left = np.maximum(demand - self.usual.value(x).sum(axis=POOL), 0)
        room = np.take_along_axis(self.buffer.value(x), self._cheapest_first, axis=POOL)
        in_order = np.diff(np.minimum(room.cumsum(axis=POOL), left[:, None]), axis=POOL, prepend=0)
        return np.take_along_axis(in_order, self._cheapest_first.argsort(axis=POOL), axis=POOL)
