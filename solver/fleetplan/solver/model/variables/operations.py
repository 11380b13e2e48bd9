"""What runs in each period, and how it serves the workloads. The horizon has this, and so has its tail."""

from dataclasses import dataclass

import numpy as np

from fleetplan.solver.arrays import BLOCK, ROW, SOURCE, SYSTEM, Floats
from fleetplan.solver.inputs.resolve.inputs import Inputs
from fleetplan.solver.inputs.resolve.sites import SiteCapacity
from fleetplan.solver.model.builder import ModelBuilder
from fleetplan.solver.model.leeway import Leeway
from fleetplan.solver.model.linear import Linear
from fleetplan.solver.model.variables.pools import Pools
from fleetplan.solver.model.variables.power import Power
from fleetplan.solver.model.variables.runs import Runs
from fleetplan.solver.model.variables.service import Service, ShortfallPrices
from fleetplan.solver.model.variables.stocks import Stocks


@dataclass(frozen=True, eq=False)
class RunningFleet:
    """What is there to run. The last axis of each is the period."""

    open: Linear  # [site]: it pays its fixed costs.
    live: Linear  # [site]: it can run units.
    units: Linear  # [system, site]
    pods: Linear  # [equipment, site]
    rented: Linear  # [offer, block], in GPUs.
    options: Linear  # [power option]: it is ready.
    in_fractions: bool = False  # Whether a part of a unit can stand in a part of a rack.


class Operations:
    """The variables that the rules of running a fleet speak of, however that fleet was acquired."""

    def __init__(
        self,
        model: ModelBuilder,
        inputs: Inputs,
        capacity: SiteCapacity,
        pools: Pools,
        running: RunningFleet,
        prices: ShortfallPrices,
        leeway: Leeway,
    ) -> None:
        self.inputs, self.capacity, self.pools, self.running = inputs, capacity, pools, running
        self.units = running.units
        self.site_axes = (inputs.sites.axis, inputs.periods)
        self.unit_axes = (inputs.systems.axis, *self.site_axes)
        self.pod_axes = (inputs.equipment.axis, *self.site_axes)
        usable = self._usable_gpus()
        stocked = model.most(usable).sum(axis=BLOCK) > 0
        self.runs = Runs(model, inputs, pools, stocked)
        in_use = running.rented - self.runs.released.repeat(len(inputs.loads.share), axis=BLOCK)
        self.power = Power(model, inputs, capacity, running.units, running.pods, in_use, running.options)
        self.training = self.runs.gpus.sum(ROW).repeat(len(inputs.loads.share), axis=BLOCK)
        self.stocks = Stocks(model, inputs, pools, usable - self.training, stocked)
        self.service = Service(model, inputs, pools, self.stocks, self.runs, prices, leeway)

    @property
    def tonnes(self) -> Linear:
        """All the carbon that sites, rentals and serverless offers emit, by period."""
        power = self.power
        by_token: Linear = self.service.serverless.emitted
        return power.site_tonnes.by_period() + power.offer_tonnes.by_period() + by_token.by_period()

    @property
    def spare_gpus(self) -> Linear:
        """The owned GPUs that are kept as spares, by [system, source, block, period]."""
        return self._owned(self.inputs.gpus_per_unit - self.inputs.usable_gpus_per_unit)

    def _usable_gpus(self) -> Linear:
        """The GPUs rented, and those owned less the spares, by [system, source, block, period]."""
        inputs, sources = self.inputs, len(self.pools.of_source)
        rented = self.running.rented.repeat(1)
        rented = rented.move(SYSTEM, inputs.offer_system[:, None, None], len(inputs.systems))
        rented = rented.group(np.arange(len(inputs.sites), sources), sources, axis=SOURCE)
        return self._owned(inputs.usable_gpus_per_unit) + rented

    def _owned(self, gpus_per_unit: Floats) -> Linear:
        """The GPUs of the running units, at so many for each unit, by [system, source, block, period]."""
        owned = (self.units * gpus_per_unit[:, None, None]).repeat(len(self.inputs.loads.share), axis=BLOCK)
        return owned.group(np.arange(len(self.inputs.sites)), len(self.pools.of_source), axis=SOURCE)
