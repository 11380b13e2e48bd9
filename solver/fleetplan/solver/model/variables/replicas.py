"""Whole replicas, placed in a fleet that was sized in GPUs. Only a problem with a menu of sizes has them."""

import numpy as np

from fleetplan.solver.arrays import SOURCE, Axis, Bools, Floats, Ints, ratio
from fleetplan.solver.inputs.resolve.inputs import Inputs
from fleetplan.solver.matrix import Role
from fleetplan.solver.model.builder import ModelBuilder
from fleetplan.solver.model.linear import Linear
from fleetplan.solver.model.variables.batch import over_the_day
from fleetplan.solver.model.variables.pools import Pools
from fleetplan.v1 import Outage


class Replicas:
    """A second allocation of every workload but the runs, by site and offer. It costs nothing.

    A kind is one size of one workload's replicas on one system, or its loose GPUs there. Capacities are
    [workload, block, period], in GPUs of the workload's fastest system.
    """

    def __init__(self, model: ModelBuilder, inputs: Inputs, pools: Pools, stocked: Bools) -> None:
        """Add the columns. `stocked` says where GPUs could be, by [system, source, period]."""
        loads = inputs.loads
        workloads = len(inputs.workloads)
        sources = len(pools.sources.labels)
        self.kinds = kinds = loads.placed_kinds
        self.workload: Ints = np.array([kind.workload for kind in kinds], dtype=np.int64)
        self.system: Ints = np.array([kind.system for kind in kinds], dtype=np.int64)
        self.is_whole: Bools = np.array([kind.gpus > 0 for kind in kinds], dtype=bool)
        self.size: Ints = np.array([kind.gpus or 1 for kind in kinds], dtype=np.int64)
        names = [
            f"{inputs.workloads.axis.labels[w]} {inputs.systems.axis.labels[k]} x{gpus}"
            for w, k, gpus, *_ in kinds
        ]
        self.axes = (Axis("kind", names), pools.sources, loads.blocks, inputs.periods)

        # [kind, source, 1, period]: the capacity of one replica, or of one loose GPU.
        rate = loads.rate[self.workload, self.system] / loads.best_rate[self.workload, 0]
        rate = rate * (self.size * np.array([kind.relative_rate for kind in kinds]))[:, None]
        self.each: Floats = rate[:, None, None] * pools.efficiency[pools.of_source, None, None]

        enough = (loads.most_at_once / loads.best_rate[:, 0])[self.workload]
        allowed = pools.may_use[self.workload][:, pools.of_source, None] & stocked[self.system]
        most = np.ceil(ratio(enough[:, None, None], self.each, 0.0)) * allowed[:, :, None]
        role = np.where(self.is_whole, Role.LAZY_COUNT, Role.LAZY_FLOW)[:, None, None, None]
        size = self.size[:, None, None, None]
        # [kind, source, block, period]: first in replicas or loose GPUs, and then in GPUs.
        self.placed = model.add_columns("place", self.axes, role, most, lot_size=size)
        self.gpus = self.placed * size
        self.whole_columns = (self.placed * self.is_whole[:, None, None, None]).columns

        by_source = over_the_day((self.placed * self.each).group(self.workload, workloads), loads)
        self.capacity = by_source.sum(SOURCE)
        self.owned = (by_source * (np.arange(sources) < len(inputs.sites))[:, None, None]).sum(SOURCE)
        # The capacity that one outage would take, in the place of the first source that it strikes.
        region = pools.region[pools.of_source]
        first_in_region = np.array([region.tolist().index(own) for own in region], dtype=np.int64)
        struck = np.where(loads.outage[:, None] == Outage.OUTAGE_REGION, first_in_region, np.arange(sources))
        survives = (loads.outage > 0)[:, None, None, None]
        self.exposed: Linear = (by_source * survives).move(SOURCE, struck[..., None, None], sources)

        # [workload, 1, 1]: the share of each target that is left once rounding has had its allowance.
        allowance = inputs.problem.policy.rounding_allowance * loads.has_allowance
        self.unrounded: Floats = 1 - allowance[:, None, None]
        self.least: Floats = np.maximum(loads.peak, self.unrounded * loads.required) / loads.best_rate
        # [workload, block, period]: where the rules of this placement hold.
        self.applies: Bools = self.capacity.varies()
