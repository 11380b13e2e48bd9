"""The power that sites draw, where it comes from, and what it emits."""

from functools import cached_property

import numpy as np

from fleetplan.solver.arrays import BLOCK, ROW, Bools, Floats
from fleetplan.solver.inputs.resolve.inputs import Inputs
from fleetplan.solver.inputs.resolve.sites import SiteCapacity
from fleetplan.solver.matrix import Role
from fleetplan.solver.model.builder import ModelBuilder
from fleetplan.solver.model.linear import Linear


class Power:
    """The power of sites and power options, in kW. It is by [site, period] unless it says otherwise."""

    def __init__(
        self,
        model: ModelBuilder,
        inputs: Inputs,
        capacity: SiteCapacity,
        units: Linear,
        pods: Linear,
        rented: Linear,
        ready: Linear,
    ) -> None:
        """Add the columns for what power options supply, given when each is `ready`, by [option, period]."""
        self._inputs = inputs
        self._capacity = capacity
        self._units = units
        self._pods = pods
        self._rented = rented
        options = inputs.power_options
        self.site_campus = inputs.sites.among(inputs.campuses, "campus")
        self.option_campus = options.among(inputs.campuses, "campus")
        self.added = ready * options.number("power_kw")[:, None]  # [option, period]
        # [option]: whether it matters how much energy it supplies.
        self.is_metered: Bools = np.array(
            [bool(row.electricity_price_per_kwh or row.carbon_kg_per_kwh) for row in options.rows], dtype=bool
        )
        self.axes = (options.axis, inputs.sites.axis, inputs.periods)
        reaches = self.is_metered[:, None] & (self.option_campus[:, None] == self.site_campus)
        self.supplied = model.add_columns(
            "supply_kw", self.axes, Role.FLOW, reaches[..., None] * model.most(self.added)[:, None]
        )

    def load(self, per_unit: Floats, per_pod: Floats) -> Linear:
        """What all units and pods take, given what each one does by [kind, site]."""
        return (self._units * per_unit[..., None]).sum(ROW) + (self._pods * per_pod[..., None]).sum(ROW)

    @cached_property
    def drawn(self) -> Linear:
        """The mean power at the meter."""
        return self.load(self._capacity.drawn_kw, self._capacity.pod_facility_kw)

    @cached_property
    def it_load(self) -> Linear:
        """The IT power that is taken, with its headroom."""
        usable = self._capacity.usable_power.T
        return self.load(self._capacity.it_kw / usable, self._capacity.pod_kw / usable)

    @cached_property
    def allocated(self) -> Linear:
        """The facility power of each campus's sites, with their headroom, by [campus, period]."""
        capacity = self._capacity
        taken = self.load(capacity.facility_kw, capacity.pod_facility_kw) * (1 / capacity.usable_power)
        return taken.group(self.site_campus, len(self._inputs.campuses))

    def own_figure(self, field: str) -> Floats:
        """An option's own price or carbon, or else the site's, by [option, site, period]."""
        own = self._inputs.power_options.series(field, np.nan)[:, None]
        return np.where(np.isnan(own), self._inputs.sites.series(field), own)

    @cached_property
    def site_tonnes(self) -> Linear:
        grid = self._inputs.sites.series("carbon_kg_per_kwh")
        own_supply = self.supplied * (self.own_figure("carbon_kg_per_kwh") - grid)
        kg_per_hour = self.drawn * grid + own_supply.sum(ROW)
        return kg_per_hour * (self._inputs.hours / 1000)

    @cached_property
    def offer_tonnes(self) -> Linear:
        """The carbon that rentals emit, by [offer, period]."""
        inputs = self._inputs
        kg_per_hour = inputs.offers.number("carbon_kg_per_gpu_hour")[:, None, None] * inputs.loads.share
        return (self._rented * (kg_per_hour * inputs.hours / 1000)).sum(BLOCK)
