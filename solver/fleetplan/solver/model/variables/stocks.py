"""Cuts each pool's GPUs into whole replicas, which are then shared out as loose GPUs are."""

import numpy as np

from fleetplan.solver.arrays import BLOCK, PLACE, POOL, SYSTEM, Axis, Bools, Ints
from fleetplan.solver.inputs.resolve.inputs import Inputs
from fleetplan.solver.matrix import Role
from fleetplan.solver.model.builder import ModelBuilder
from fleetplan.solver.model.linear import Linear
from fleetplan.solver.model.variables.pools import Pools


class Stocks:
    """The stocks in each pool. A stock is one system's loose GPUs, or its replicas of one size.

    The loose stocks come first, in the order of the systems, and the others follow by rising size.
    """

    def __init__(
        self, model: ModelBuilder, inputs: Inputs, pools: Pools, gpus: Linear, stocked: Bools
    ) -> None:
        """Cut up `gpus`, which are by [system, source, block, period]. `stocked` has no blocks."""
        loads, names = inputs.loads, inputs.systems.axis.labels
        kinds = [(k, 0) for k in range(len(names))] + loads.replica_kinds
        index = {kind: stock for stock, kind in enumerate(kinds)}
        replica = loads.replica * ~loads.is_run[:, None]
        self.axis = Axis("stock", [f"{names[k]} x{size}" if size else names[k] for k, size in kinds])
        self.of_workload: Ints = np.array(
            [[index[kind] for kind in enumerate(row)] for row in replica.tolist()]
        )
        self.system, size = np.array(kinds).T
        self.is_whole: Bools = size > 0
        self.size: Ints = np.maximum(size, 1)  # GPUs
        self.gpus, self.may_stand = gpus, stocked

        wanted = np.zeros((len(kinds), len(pools), inputs.horizon), dtype=bool)
        for w, k in np.argwhere(replica):
            wanted[self.of_workload[w, k]] |= pools.may_use[w, :, None] & loads.required[w].any(axis=BLOCK)
        in_pool = np.zeros((len(pools), len(names), inputs.horizon), dtype=bool)
        np.logical_or.at(in_pool, pools.of_source, stocked.swapaxes(SYSTEM, PLACE))
        self.stocked: Bools = in_pool.swapaxes(SYSTEM, PLACE)[self.system] & (
            wanted | ~self.is_whole[:, None, None]
        )

        # [stock, pool, block, period]
        self.axes = (self.axis, pools.axis, loads.blocks, inputs.periods)
        each = self.size[:, None, None, None]
        most = np.where(self.stocked & wanted, np.inf, 0)
        self.replicas = model.add_columns(
            "cut_replicas", self.axes, Role.COUNT, most[:, :, None], lot_size=each
        )
        pooled = gpus.group(pools.of_source, len(pools), axis=POOL).group(np.arange(len(names)), len(self))
        cut = (self.replicas * each).group(self.system, len(self))
        self.held = pooled - cut + self.replicas

    def __len__(self) -> int:
        return len(self.size)
