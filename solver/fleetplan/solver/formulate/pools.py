"""Groups halls and cloud offers that no workload can tell apart, so that the model allocates by group."""

from itertools import pairwise

import numpy as np

from fleetplan.solver.arrays import Axis, Bools, Floats, Ints
from fleetplan.solver.resolve.inputs import Inputs


class Pools:
    """A partition of the sources of GPUs: the sites, then the offers.

    A pool is a region, unless replicas come in sizes that only single sources can be trusted to pack. One
    more pool, the last, stands for anywhere: the others lend to it, and workloads with no preference draw on
    it alone.
    """

    def __init__(self, inputs: Inputs) -> None:
        sources, kinds = (*inputs.sites.rows, *inputs.offers.rows), inputs.loads.replica_kinds
        apart = any(k == same and larger % size for (k, size), (same, larger) in pairwise(kinds))
        keys = [(source.region, source.id if apart else "", apart * n) for n, source in enumerate(sources)]
        position_of = {key: position for position, key in enumerate(dict.fromkeys(keys))}
        regions = [region for region, _, _ in position_of]
        names = [name or region or "no region" for region, name, _ in position_of]
        self.axis = Axis("pool", [*names, "anywhere"])
        self.anywhere = len(regions)
        # Each source as the `site` and `offer` of a plan's rows.
        self.places = [(site.id, "") for site in inputs.sites.rows] + [
            ("", offer.id) for offer in inputs.offers.rows
        ]
        self.sources = Axis("source", [*inputs.sites.axis.labels, *inputs.offers.axis.labels])
        self.of_source: Ints = np.array([position_of[key] for key in keys], dtype=np.int64)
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
        # [workload, source]: the pool through which a workload draws on a source.
        self.drawn_by: Ints = np.where(roams[:, None], self.anywhere, self.of_source)

    def __len__(self) -> int:
        return len(self.axis.labels)
