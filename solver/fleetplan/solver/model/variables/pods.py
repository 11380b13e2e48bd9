"""Equipment that is bought by the pod."""

import numpy as np

from fleetplan.solver.arrays import ON_SYSTEM, PERIOD, Bools, ceil, later_max
from fleetplan.solver.inputs.resolve.inputs import NEVER, Inputs
from fleetplan.solver.matrix import Role
from fleetplan.solver.model.builder import ModelBuilder
from fleetplan.solver.model.leeway import Leeway
from fleetplan.solver.model.linear import Linear
from fleetplan.solver.model.pinned import installed_in
from fleetplan.solver.model.variables.sites import Sites


class PodOrders:
    """The pods that the plan buys, and those already installed. Arrays are [equipment, site, period]."""

    def __init__(
        self, model: ModelBuilder, inputs: Inputs, sites: Sites, new_units: Linear, leeway: Leeway
    ) -> None:
        equipment = inputs.equipment
        self.axes = (equipment.axis, *sites.axes)
        self.applies: Bools = equipment.lists(inputs.sites, "sites")[..., None]
        self.gpus_per_pod = equipment.number("gpus_per_pod")[:, None, None]
        self.life = inputs.service_life(equipment)[:, None, None]
        self._gpus_served = equipment.lists(inputs.systems, "systems") * inputs.gpus_per_unit
        self.load = self.load_of(new_units)  # By the site that they were got for.

        peak = model.most(sites.of_family(self.load))[:, sites.family]
        most = ceil(later_max(peak) / self.gpus_per_pod)
        most = most * self.applies * (model.most(sites.accepts) > 0)
        if leeway.holding:
            most = np.maximum(most, installed_in(inputs, leeway.holding.equipment_orders))
        self.most = most
        self.bought = model.add_columns(
            "pods", self.axes, Role.LOT, most, lot_size=self.gpus_per_pod * self.life
        )
        model.decide("equipment_orders", self.axes, self.bought)
        model.accumulate(self.bought)
        serving = self.bought.spread(PERIOD, inputs.now, self.life, inputs.horizon)
        model.aggregate(serving)

        # The equipment, site and count of each row of installed pods, and the first period without them.
        self.installed: list[tuple[int, int, int, int]] = []
        for e, kind in enumerate(equipment.rows):
            for row in kind.installed:
                end = inputs.calendar.index(row.since) + int(self.life[e, 0, 0]) if row.since else NEVER
                self.installed.append((e, inputs.sites.index[row.site], row.pods, end))
        installed = np.zeros(self.most.shape)
        for e, s, count, end in self.installed:
            installed[e, s] += count * (inputs.now < end)
        self.in_service = serving + Linear.constant(installed)

    def load_of(self, units: Linear) -> Linear:
        """The GPUs that need each kind of pod, given units by [system, site, period]."""
        gpus = units.repeat(len(self.applies)) * self._gpus_served[..., None, None]
        return gpus.sum(ON_SYSTEM) * self.applies
