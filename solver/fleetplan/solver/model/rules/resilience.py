"""What a workload must hold beyond its buffer. A lack of it counts as missing buffer."""

import numpy as np

from fleetplan.solver.arrays import POOL
from fleetplan.solver.inputs.resolve.inputs import Inputs
from fleetplan.solver.matrix import Role
from fleetplan.solver.model.builder import ModelBuilder
from fleetplan.solver.model.linear import Linear
from fleetplan.solver.model.variables.operations import Operations


def survive_outages(model: ModelBuilder, inputs: Inputs, fleet: Operations) -> None:
    """The peak is still carried when the place with the most capacity is lost.

    capacity[w, place, b, t] <= lost[w, b, t]                                        (GPUs)
    capacity[w, b, t] - lost[w, b, t] + unserved + missing_buffer >= peak[w, b, t] * kept[w, b, t]
    """
    service = fleet.service
    wanted = service.survives & (service.peak > 0)
    lost = model.add_columns("lost", service.axes, Role.FLOW, np.where(wanted, np.inf, 0))
    if lost:
        where = service.exposed.varies() & wanted[:, None]
        excess = service.exposed - lost.repeat(len(fleet.pools), axis=POOL)
        model.require("largest_place", service.standby_axes, excess, where=where)
        left = service.capacity - lost + service.unserved + service.missing_buffer
        model.require("survive", service.axes, service.kept(service.peak) - left, where=wanted)
    model.may_waive(
        "problem.workloads[{}].survives_loss_of",
        "{subject}'s need to survive an outage",
        "do not ask {subject} to survive an outage",
    )


def own_a_share(model: ModelBuilder, inputs: Inputs, fleet: Operations) -> None:
    """Enough of a workload's capacity stands in the buyer's own sites.

    owned[w, b, t] + unserved + missing_buffer >= min_owned_share[w] * required[w, b, t]   (GPUs)
    """
    service = fleet.service
    lack = Linear.constant(service.least_owned) - service.owned - service.unserved - service.missing_buffer
    model.require("owned_share", service.axes, lack, where=service.least_owned > 0)
    model.may_waive(
        "problem.workloads[{}].min_owned_share",
        "{subject}'s least owned share",
        "let {subject} be rented whole",
    )


RULES = (survive_outages, own_a_share)
