"""Groups halls and cloud offers that no workload can tell apart, so that the model allocates by group."""

import numpy as np

from fleetplan.solver.arrays import Axis, Bools, Floats, Ints
from fleetplan.solver.resolve.inputs import Inputs


class Pools:
    """A partition of the sources of GPUs: the sites, then the offers.

    Today a pool is a region. A rule that must tell two sources apart adds to `keys`. One more pool, the
    last, stands for anywhere: the other pools lend to it, and workloads with no preference draw on it alone.
    """

    def __init__(self, inputs: Inputs) -> None:
        keys = [source.region for source in (*inputs.sites.rows, *inputs.offers.rows)]
        regions = list(dict.fromkeys(keys))
        self.axis = Axis("pool", [*(region or "no region" for region in regions), "anywhere"])
        self.anywhere = len(regions)
        self.of_source: Ints = np.array([regions.index(key) for key in keys], dtype=np.int64)
        self.of_site, self.of_offer = np.split(self.of_source, [len(inputs.sites)])
        shape = (len(inputs.workloads), len(self))
        self.may_use: Bools = np.zeros(shape, dtype=bool)  # [workload, pool]
        self.serving_cost: Floats = np.zeros(shape)  # [workload, pool]
        for position, workload in enumerate(inputs.workloads.rows):
            allowed, costs = set(workload.regions), dict(workload.serving_cost_per_demand_hour)
            self.may_use[position, :-1] = [not allowed or region in allowed for region in regions]
            self.serving_cost[position, :-1] = [costs.get(region, 0.0) for region in regions]
        roams = np.asarray(
            self.may_use[:, :-1].all(axis=1) & ~self.serving_cost.any(axis=1) & (len(regions) > 1)
        )
        self.draws_on: Bools = self.may_use & ~roams[:, None]  # [workload, pool]
        self.draws_on[:, -1] = roams

    def __len__(self) -> int:
        return len(self.axis.labels)
