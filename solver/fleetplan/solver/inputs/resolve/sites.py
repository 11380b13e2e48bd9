"""What each system takes of each site, and so where it can stand and how many units fit."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fleetplan.solver.arrays import ROW, SYSTEM, Bools, Floats, floor, ratio
from fleetplan.solver.inputs.resolve.inputs import Inputs


@dataclass(frozen=True)
class SiteLimit:
    """One of a site's limits, and the share of it that a unit takes."""

    field: str
    noun: str
    unit: str
    per_unit: Floats  # [system, site]
    limit: Floats  # [site, period], or [site] for a limit on one rack


@dataclass(frozen=True)
class KwLimit(SiteLimit):
    """A limit on power or cooling, which pods of equipment draw on too."""

    per_pod: Floats  # [equipment, site]
    usable: Floats  # [site, 1]: the share of the limit that is not held back.

    def taken(self, units: Floats, pods: Floats) -> Floats:
        """[site, period]: the kW that these units and pods take."""
        by_units = (self.per_unit[..., None] * units).sum(axis=SYSTEM)
        return np.asarray(by_units + (self.per_pod[..., None] * pods).sum(axis=ROW))


class SiteCapacity:
    """Every site's limits, and what a unit of each system takes of them. Most arrays are [system, site]."""

    def __init__(self, inputs: Inputs) -> None:
        self._inputs = inputs
        systems, sites = inputs.systems, inputs.sites
        everywhere = np.ones((1, len(sites)))
        liquid = systems.number("liquid_heat_fraction")[:, None]
        weight = systems.number("weight_kg")[:, None] * everywhere
        self.it_kw = systems.number("power_kw")[:, None] * everywhere
        self.facility_kw = self.it_kw * (
            liquid * sites.number("liquid_pue") + (1 - liquid) * sites.number("air_pue")
        )
        air_kw = self.it_kw * (1 - liquid)
        self.pod_kw = pod_kw = inputs.equipment.number("power_kw")[:, None] * everywhere
        self.pod_facility_kw = pod_kw * sites.number("air_pue")
        self.pod_racks = inputs.equipment.number("rack_positions")[:, None, None]
        self.usable_power = power = 1 - sites.number("power_headroom_fraction")[:, None]
        self.kw_limits = [
            KwLimit(field, noun, "kW", per_unit, sites.limit(field), per_pod, usable)
            for field, noun, per_unit, per_pod, usable in (
                ("it_power_kw", "IT power", self.it_kw, pod_kw, power),
                ("facility_power_kw", "facility power", self.facility_kw, self.pod_facility_kw, power),
                ("air_cooling_kw", "air cooling", air_kw, pod_kw, everywhere.T),
                ("liquid_cooling_kw", "liquid cooling", self.it_kw * liquid, pod_kw * 0, everywhere.T),
            )
        ]
        self.drawn_kw = self.facility_kw * systems.number("average_power_fraction")[:, None]
        self.rack_limits = [
            SiteLimit(field, noun, unit, per_unit, sites.number(field, np.inf))
            for field, noun, unit, per_unit in (
                ("max_rack_kw", "power", "kW", self.it_kw),
                ("max_air_kw_per_rack", "air cooling", "kW", air_kw),
                ("max_rack_weight_kg", "weight", "kg", weight),
            )
        ]
        self.rack_positions = floor(sites.limit("rack_positions"))
        self.lacks_liquid: Bools = (liquid > 0) & (sites.number("liquid_cooling") == 0)
        self.barred = ~sites.lists(systems, "allowed_systems").T
        self.candidate = sites.given("build")

    @cached_property
    def units_per_rack(self) -> Floats:
        """[system, site]: how many units one rack holds, and 0 where the system cannot stand."""
        most = self._inputs.systems.number("max_units_per_rack")[:, None]
        for rack in self.rack_limits:
            most = np.minimum(most, floor(ratio(rack.limit, rack.per_unit, np.inf)))
        return np.where(self.lacks_liquid | self.barred, 0.0, most)

    @cached_property
    def freight(self) -> Floats:
        """[system, site]: the cost of bringing one unit."""
        sites, systems = self._inputs.sites.rows, self._inputs.systems.axis.labels
        costs = [[site.freight_per_unit.get(system, 0.0) for site in sites] for system in systems]
        return np.array(costs, dtype=float).reshape(len(systems), len(sites))

    def racks(self, units: Floats) -> Floats:
        """[system, site, period]: the racks that these units take."""
        return np.ceil(ratio(units, self.units_per_rack[..., None], 0.0))

    def all_racks(self, units: Floats, pods: Floats) -> Floats:
        """[site, period]: the rack positions that these units and pods take."""
        return np.asarray(self.racks(units).sum(axis=SYSTEM) + (pods * self.pod_racks).sum(axis=ROW))

    def room(self, units: Floats, pods: Floats | None = None) -> dict[str, Floats]:
        """By limit, [system, site, period]: how many more units of one system would fit beside these."""
        pods = np.zeros((*self.pod_kw.shape, 1)) if pods is None else pods
        room = {}
        for kw in self.kw_limits:
            free = kw.limit * kw.usable - kw.taken(units, pods)
            room[kw.field] = floor(ratio(free[None], kw.per_unit[..., None], np.inf))
        own_positions = self.rack_positions - self.all_racks(units, pods) + self.racks(units)
        room["rack_positions"] = own_positions * np.maximum(self.units_per_rack, 1)[..., None] - units
        return room

    def obstacles(self, system: int, site: int) -> list[str]:
        """Why one unit of a system cannot stand in a site, in words. Empty if it can."""
        reasons = ["it is not among the allowed systems"] if self.barred[system, site] else []
        if self.lacks_liquid[system, site]:
            return [*reasons, "it needs liquid cooling"]
        for limit in self.rack_limits + self.kw_limits:
            needed, most = limit.per_unit[system, site], limit.limit[site].max()
            if needed and floor(np.array(most / needed)) < 1:
                reasons.append(f"a unit takes {needed:,g} {limit.unit} and {limit.field} is {most:,g}")
        if self.rack_positions[site].max() < 1:
            reasons.append("rack_positions is 0")
        return reasons
