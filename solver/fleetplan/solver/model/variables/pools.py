"""Groups sites and cloud offers that no workload can tell apart, so that the model allocates by group."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from fleetplan.solver.arrays import Axis, Bools, Floats, Ints
from fleetplan.solver.inputs.resolve.inputs import Inputs
from fleetplan.v1 import Outage


class _Pool(NamedTuple):
    """What sets a pool apart from the others."""

    region: str
    source: str  # Its id, where each source is a pool.
    rented: bool  # Where that matters.
    loss: float

    @property
    def name(self) -> str:
        name = self.source or self.region or "no region"
        if self.rented:
            name += " rented"
        return f"{name} less {self.loss:g}" if self.loss else name


def _pools_of_sources(inputs: Inputs) -> list[_Pool]:
    loads = inputs.loads
    # Replicas whose sizes do not divide each other must be packed into each source separately.
    apart = any(k == same and larger % size for (k, size), (same, larger) in pairwise(loads.replica_kinds))
    # So must those that leave gaps in NVLink domains.
    apart = apart or any(kind in loads.replica_kinds for kind in loads.uneven_kinds)
    apart = apart or Outage.OUTAGE_SITE in loads.outage
    rented = apart or bool(loads.owned_share.any())
    pools = [_Pool(site.region, site.id if apart else "", False, 0) for site in inputs.sites.rows]
    for offer in inputs.offers.rows:
        pools.append(_Pool(offer.region, offer.id if apart else "", rented, offer.throughput_loss_fraction))
    return pools


class Pools:
    """A partition of the sources of GPUs: the sites, then the offers.

    A pool is a region, cut finer where replicas must be packed, offers lose throughput, or a workload cares
    who owns its GPUs or which may fail together. One more pool, the last, stands for anywhere: those that
    lose nothing lend to it, and workloads with no preference draw on it in their place.
    """

    def __init__(self, inputs: Inputs) -> None:
        keys = _pools_of_sources(inputs)
        position_of = {key: position for position, key in enumerate(dict.fromkeys(keys))}
        regions = [pool.region for pool in position_of]
        self.axis = Axis("pool", [*(pool.name for pool in position_of), "anywhere"])
        self.anywhere = len(regions)
        # Each source as the `site` and `offer` of a plan's rows.
        self.places = [(site.id, "") for site in inputs.sites.rows]
        self.places += [("", offer.id) for offer in inputs.offers.rows]
        self.sources = Axis("source", [*inputs.sites.axis.labels, *inputs.offers.axis.labels])
        self.of_source: Ints = np.array([position_of[key] for key in keys], dtype=np.int64)
        self.of_site, self.of_offer = np.split(self.of_source, [len(inputs.sites)])
        # [pool]
        self.efficiency: Floats = np.array([*(1 - pool.loss for pool in position_of), 1.0])
        self.lends: Bools = np.append(self.efficiency[:-1] == 1, False)
        self.region: Ints = np.array(
            [*map(regions.index, regions), self.anywhere]
        )  # Its region's first pool.

        shape = (len(inputs.workloads), len(self))
        self.may_use: Bools = np.zeros(shape, dtype=bool)  # [workload, pool]
        self.serving_cost: Floats = np.zeros(shape)  # [workload, pool]
        for position, workload in enumerate(inputs.workloads.rows):
            allowed = set(workload.regions)
            costs = dict(workload.serving_cost_per_demand_hour)
            self.may_use[position, :-1] = [not allowed or region in allowed for region in regions]
            self.serving_cost[position, :-1] = [costs.get(region, 0.0) for region in regions]
        pool_axis = 1
        self.dearest_serving_cost: Floats = self.serving_cost.max(axis=pool_axis)[:, None, None]
        cares = self.serving_cost.any(axis=pool_axis) | inputs.loads.is_resilient
        roams = np.asarray(self.may_use[:, :-1].all(axis=pool_axis) & ~cares & (self.lends.sum() > 1))
        borrows = roams[:, None] & self.lends
        self.draws_on: Bools = self.may_use & ~borrows  # [workload, pool]
        self.draws_on[:, -1] = roams
        # [workload, source]: the pool through which a workload draws on a source.
        self.drawn_by: Ints = np.where(borrows[:, self.of_source], self.anywhere, self.of_source)

    def __len__(self) -> int:
        return len(self.axis.labels)
