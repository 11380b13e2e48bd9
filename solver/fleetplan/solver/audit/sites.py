"""What units and pods take of a site's limits, and whether the tables of racks and power are true."""

import math
from collections.abc import Iterator
from typing import Any

from fleetplan.solver.audit.estate import Estate
from fleetplan.solver.audit.facts import Facts, Units, Violation, at, compare, compare_table, exceeds
from fleetplan.v1 import Equipment, Plan, Site, System

# Each limit of a site, and the column of `site_usage` that reports it.
_COLUMNS = {
    "it_power_kw": "it_kw",
    "facility_power_kw": "facility_kw",
    "air_cooling_kw": "air_cooling_kw",
    "liquid_cooling_kw": "liquid_cooling_kw",
    "rack_positions": "racks",
}
_WITH_HEADROOM = ("it_power_kw", "facility_power_kw")


def rack_faults(system: System, site: Site, units: int) -> list[str]:
    """The site's fields that forbid one rack with this many units."""
    loads = {
        "max_rack_kw": units * system.power_kw,
        "max_air_kw_per_rack": units * (system.power_kw - system.power_kw * system.liquid_heat_fraction),
        "max_rack_weight_kg": units * system.weight_kg,
    }
    limits = {field.name: value for field, value in site.ListFields()}
    faults = [name for name, load in loads.items() if exceeds(load, limits.get(name, math.inf))]
    if system.liquid_heat_fraction > 0 and not site.liquid_cooling:
        faults.append("liquid_cooling")
    if site.allowed_systems and system.id not in site.allowed_systems:
        faults.append("allowed_systems")
    return faults


def units_per_rack(system: System, site: Site) -> int:
    units = 1
    while units < system.max_units_per_rack and not rack_faults(system, site, units + 1):
        units += 1
    return units


def _loads(facts: Facts, site: Site, system: System, counts: list[float]) -> dict[str, list[float]]:
    """What a system's units take of each limit, by period."""
    per_rack = units_per_rack(system, site)
    pue, to_liquid = facts.pue(system, site), system.liquid_heat_fraction
    power = [count * system.power_kw for count in counts]
    return {
        "it_power_kw": power,
        "facility_power_kw": [kw * pue for kw in power],
        "air_cooling_kw": [kw - kw * to_liquid for kw in power],
        "liquid_cooling_kw": [kw * to_liquid for kw in power],
        "rack_positions": [math.ceil(count / per_rack) for count in counts],
    }


def _pod_loads(site: Site, equipment: Equipment, counts: list[float]) -> dict[str, list[float]]:
    each = {
        "it_power_kw": equipment.power_kw,
        "facility_power_kw": equipment.power_kw * site.air_pue,
        "air_cooling_kw": equipment.power_kw,
        "liquid_cooling_kw": 0,
        "rack_positions": equipment.rack_positions,
    }
    return {name: [pods * load for pods in counts] for name, load in each.items()}


def totals(facts: Facts, site: Site, units: Units, pods: Units) -> dict[str, list[float]]:
    """What units and pods take of each of a site's limits, by period."""
    loads = [_loads(facts, site, facts.systems[system], counts) for system, counts in units.items()]
    loads += [_pod_loads(site, facts.equipment[name], counts) for name, counts in pods.items()]
    nothing = [0] * len(facts.periods)
    return {
        name: [sum(parts) for parts in zip(nothing, *(load[name] for load in loads), strict=True)]
        for name in _COLUMNS
    }


def fractional_racks(facts: Facts, site: Site, units: Units, pods: Units, period: int) -> float:
    """The rack positions that are taken where racks need not be whole, as in the tail."""
    racks = sum(held[period] / units_per_rack(facts.systems[name], site) for name, held in units.items())
    return racks + sum(held[period] * facts.equipment[name].rack_positions for name, held in pods.items())


def limits_of(site: Site, name: str) -> list[float]:
    """What may be used of one of a site's limits, by period. It is empty if there is no limit."""
    if name == "rack_positions":
        return [math.floor(limit + 1e-9) for limit in site.rack_positions]
    held_back = site.power_headroom_fraction if name in _WITH_HEADROOM else 0
    return [limit - limit * held_back for limit in getattr(site, name)]


def check_site_limits(
    facts: Facts, site: Site, units: Units, pods: Units | None = None
) -> Iterator[Violation]:
    for system in units:
        for fault in rack_faults(facts.systems[system], site, 1):
            yield Violation(fault, f"{system} cannot stand in {site.id}: its {fault} rules that out.")
    for name, used in totals(facts, site, units, pods or {}).items():
        unit = "rack" if name == "rack_positions" else "kW"
        has_headroom = site.power_headroom_fraction > 0 and name in _WITH_HEADROOM
        limit = f"{name} less its power_headroom_fraction" if has_headroom else name
        if over := facts.overrun(used, unit, limits_of(site, name), limit):
            yield Violation(name, f"The {'units and pods' if pods else 'units'} in {site.id} take {over}")


def check_site_tables(facts: Facts, estate: Estate, plan: Plan) -> Iterator[Violation]:
    placements: dict[tuple[str, str, str], dict[str, Any]] = {}
    usage: dict[tuple[str, str], dict[str, Any]] = {}
    for name, site in facts.sites.items():
        placements |= _placements(facts, site, estate.units[name])
        usage |= _usage(facts, estate, site)
    stated = [((row.period, row.site, row.system), row) for row in plan.placements]
    yield from compare_table("placements", stated, placements)
    yield from compare_table("site_usage", [((row.period, row.site), row) for row in plan.site_usage], usage)
    for row in plan.periods:
        sites = [usage[row.period, site] for site in facts.sites if (row.period, site) in usage]
        racks, it_kw = sum(site["racks"] for site in sites), sum(site["it_kw"] for site in sites)
        yield from compare("periods", row.period, row, racks=racks, it_kw=it_kw)


def _placements(facts: Facts, site: Site, units: Units) -> dict[tuple[str, str, str], dict[str, Any]]:
    rows = {}
    for system, counts in units.items():
        loads = _loads(facts, site, facts.systems[system], counts)
        for period, count in enumerate(counts):
            if count:
                rows[facts.labels[period], site.id, system] = {
                    "units": count,
                    "gpus": count * facts.systems[system].gpus_per_unit,
                    "racks": loads["rack_positions"][period],
                    "it_kw": loads["it_power_kw"][period],
                    "facility_kw": loads["facility_power_kw"][period],
                }
    return rows


def _usage(facts: Facts, estate: Estate, site: Site) -> dict[tuple[str, str], dict[str, Any]]:
    rows: dict[int, dict[str, Any]] = {period: {} for period in estate.timelines[site.id].running(facts)}
    for name, used in totals(facts, site, estate.units[site.id], estate.pods[site.id]).items():
        limits, column = limits_of(site, name), _COLUMNS[name]
        for period, row in rows.items():
            row[column] = used[period]
            row[f"{column}_free"] = at(limits, period) - used[period] if limits else None
    for row in rows.values():
        row["headroom_kw"] = row["facility_kw"] / (1 - site.power_headroom_fraction) - row["facility_kw"]
    return {(facts.labels[period], site.id): row for period, row in rows.items()}
