"""What each system takes of each hall, and so where it can stand and how many units fit."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fleetplan.solver.arrays import Bools, Floats, Ints, floor, ratio
from fleetplan.solver.resolve.inputs import Inputs


@dataclass(frozen=True)
class HallLimit:
    """One of a site's limits, and the share of it that a unit takes."""

    field: str
    noun: str
    unit: str
    per_unit: Floats  # [system, site]
    limit: Floats  # [site, period], or [site] for a limit on one rack


class Halls:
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
        self.kw_limits = [
            HallLimit(field, noun, "kW", per_unit, sites.limit(field))
            for field, noun, per_unit in (
                ("it_power_kw", "IT power", self.it_kw),
                ("facility_power_kw", "facility power", self.facility_kw),
                ("air_cooling_kw", "air cooling", air_kw),
                ("liquid_cooling_kw", "liquid cooling", self.it_kw * liquid),
            )
        ]
        self.rack_limits = [
            HallLimit(field, noun, unit, per_unit, sites.number(field, np.inf))
            for field, noun, unit, per_unit in (
                ("max_rack_kw", "power", "kW", self.it_kw),
                ("max_air_kw_per_rack", "air cooling", "kW", air_kw),
                ("max_rack_weight_kg", "weight", "kg", weight),
            )
        ]
        self.rack_positions = floor(sites.limit("rack_positions"))
        self.lacks_liquid: Bools = (liquid > 0) & (sites.number("liquid_cooling") == 0)
        self.barred = np.zeros(self.it_kw.shape, dtype=bool)
        for position, site in enumerate(sites.rows):
            if site.allowed_systems:
                self.barred[:, position] = [name not in site.allowed_systems for name in systems.axis.labels]
        self.candidate = sites.given("build")
        self.build_lead: Ints = inputs.periods_up(
            np.array([site.build.lead_time_months for site in sites.rows], dtype=np.int64)
        )

    @cached_property
    def units_per_rack(self) -> Floats:
        """[system, site]: 0 where the system cannot stand."""
        most = self._inputs.systems.number("max_units_per_rack")[:, None]
        for rack in self.rack_limits:
            most = np.minimum(most, floor(ratio(rack.limit, rack.per_unit, np.inf)))
        return np.where(self.lacks_liquid | self.barred, 0.0, most)

    def racks(self, units: Floats) -> Floats:
        """[system, site, period]: the racks that these units take."""
        return np.ceil(ratio(units, self.units_per_rack[..., None], 0.0))

    def room(self, units: Floats) -> dict[str, Floats]:
        """By limit, [system, site, period]: how many more units of one system would fit beside `units`."""
        room = {}
        for kw in self.kw_limits:
            free = kw.limit - (kw.per_unit[..., None] * units).sum(axis=0)
            room[kw.field] = floor(ratio(free[None], kw.per_unit[..., None], np.inf))
        racks = self.racks(units)
        own_positions = self.rack_positions - racks.sum(axis=0) + racks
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
