"""Fitting whole replicas to the fleet. The rows are lazy: a search adds them only where a fleet fails them.

`a` is the rounding allowance for a workload with a menu of sizes and no exact one, and 0 for any other.
Shortfalls, and the share that goes to serverless offers, are those of the rules of `demand`.
"""

import numpy as np

from fleetplan.solver.arrays import BLOCK, SOURCE, WORKLOAD
from fleetplan.solver.inputs.resolve.inputs import Inputs
from fleetplan.solver.matrix import Role
from fleetplan.solver.model.builder import ModelBuilder
from fleetplan.solver.model.linear import Linear
from fleetplan.solver.model.variables.fleet import Fleet


def place_whole_replicas(model: ModelBuilder, inputs: Inputs, fleet: Fleet) -> None:
    """A replica spans no two sites or offers.

    sum over a system's kinds of size * placed[kind, source, b, t] <= usable[k, source, b, t]   (GPUs)
    """
    replicas = fleet.service.replicas
    taken = replicas.gpus.group(replicas.system, len(inputs.systems))
    axes = (inputs.systems.axis, *replicas.axes[1:])
    model.require("replicas_fit", axes, taken - fleet.stocks.gpus, where=taken.varies())


def cover_demand_in_replicas(model: ModelBuilder, inputs: Inputs, fleet: Fleet) -> None:
    """Rounding takes no more than its allowance, and none of the peak. With a thin buffer, none of the mean.

    placed[w, b, t] + unserved + missing_buffer >= max(peak, (1 - a) * required) * kept   (GPUs)
    placed[w, b, t] + unserved                  >= demand * kept
    sum_b share[b] * (placed + unserved + missing_buffer) >= (1 - a) * sum_b share[b] * demand * kept / target

    In the first, one replica counts for no more than all of the right side. That tightens the bound.
    """
    service, replicas = fleet.service, fleet.service.replicas
    served = replicas.capacity + service.unserved
    held = served + service.missing_buffer
    lack = service.kept(replicas.least) - held.capped(replicas.whole_columns, replicas.least)
    model.require("replicas_cover", service.axes, lack, where=replicas.applies)
    thin = replicas.applies & service.missing_buffer.varies()
    model.require("replicas_serve", service.axes, service.kept(service.demand) - served, where=thin)
    lack = (service.kept(service.steady * replicas.unrounded) - held) * inputs.loads.share
    where = service.has_mean_target & replicas.applies.any(axis=BLOCK)
    model.require("replicas_mean", (inputs.workloads.axis, inputs.periods), lack.sum(BLOCK), where=where)


def guard_replicas(model: ModelBuilder, inputs: Inputs, fleet: Fleet) -> None:
    """The replicas too survive an outage, and stand in the buyer's own sites.

    placed[w, place, b, t] <= lost[w, b, t]                                          (GPUs)
    placed[w, b, t] - lost[w, b, t] + unserved + missing_buffer >= peak * kept
    owned[w, b, t] + unserved + missing_buffer >= (1 - a) * min_owned_share[w] * required
    """
    service, replicas = fleet.service, fleet.service.replicas
    short = service.unserved + service.missing_buffer
    wanted = replicas.applies & service.survives & (service.peak > 0)
    lost = model.add_columns("replicas_lost", service.axes, Role.LAZY_FLOW, np.where(wanted, np.inf, 0))
    if lost:
        excess = replicas.exposed - lost.repeat(replicas.exposed.shape[SOURCE], axis=SOURCE)
        where = replicas.exposed.varies() & wanted[:, None]
        model.require("replicas_place", (service.axes[WORKLOAD], *replicas.axes[1:]), excess, where=where)
        left = replicas.capacity - lost + short
        model.require("replicas_survive", service.axes, service.kept(service.peak) - left, where=wanted)
    lack = Linear.constant(service.least_owned * replicas.unrounded) - replicas.owned - short
    where = replicas.owned.varies() & (service.least_owned > 0)
    model.require("replicas_owned", service.axes, lack, where=where)


RULES = (place_whole_replicas, cover_demand_in_replicas, guard_replicas)
