"""Checks that every unit may stand where it does, and that the tables of racks and power are true."""

import math
from collections.abc import Iterator
from typing import Any

from fleetplan.solver.audit.decisions import Estate
from fleetplan.solver.audit.facts import Facts, Units, Violation, at, compare, compare_table, exceeds
from fleetplan.v1 import Plan, Site, System
from fleetplan.v1.words import number

# Each limit of a site, and the column of `site_usage` that reports it.
_COLUMNS = {
    "it_power_kw": "it_kw",
    "facility_power_kw": "facility_kw",
    "air_cooling_kw": "air_cooling_kw",
    "liquid_cooling_kw": "liquid_cooling_kw",
    "rack_positions": "racks",
}


def _rack_faults(system: System, site: Site, units: int) -> list[str]:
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


def _loads(facts: Facts, site: Site, system: System, counts: list[int]) -> dict[str, list[float]]:
    """What a system's units take of each limit, by period."""
    per_rack = 1
    while per_rack < system.max_units_per_rack and not _rack_faults(system, site, per_rack + 1):
        per_rack += 1
    pue, to_liquid = facts.pue(system, site), system.liquid_heat_fraction
    power = [count * system.power_kw for count in counts]
    return {
        "it_power_kw": power,
        "facility_power_kw": [kw * pue for kw in power],
        "air_cooling_kw": [kw - kw * to_liquid for kw in power],
        "liquid_cooling_kw": [kw * to_liquid for kw in power],
        "rack_positions": [math.ceil(count / per_rack) for count in counts],
    }


def _totals(facts: Facts, site: Site, units: Units) -> dict[str, list[float]]:
    loads = [_loads(facts, site, facts.systems[system], counts) for system, counts in units.items()]
    return {
        name: [sum(load[name][period] for load in loads) for period in facts.periods] for name in _COLUMNS
    }


def check_site_limits(facts: Facts, site: Site, units: Units) -> Iterator[Violation]:
    for system in units:
        for fault in _rack_faults(facts.systems[system], site, 1):
            yield Violation(fault, f"{system} cannot stand in {site.id}: its {fault} rules that out.")
    for name, totals in _totals(facts, site, units).items():
        limits = [at(getattr(site, name), period, math.inf) for period in facts.periods]
        if over := [period for period in facts.periods if exceeds(totals[period], limits[period])]:
            yield Violation(
                name,
                f"The units in {site.id} take {number(totals[over[0]])} of its {name} in "
                f"{facts.labels[over[0]]}, and the limit is {number(limits[over[0]])}.",
            )


def check_sites(facts: Facts, estate: Estate, plan: Plan) -> Iterator[Violation]:
    placements: dict[tuple[str, str, str], dict[str, Any]] = {}
    usage: dict[tuple[str, str], dict[str, Any]] = {}
    for site in facts.problem.sites:
        units, opens = estate.units[site.id], estate.open_from.get(site.id, len(facts.periods))
        if any(any(counts[:opens]) for counts in units.values()):
            yield Violation("build", f"{site.id} holds units before it is open.")
        yield from check_site_limits(facts, site, units)
        placements |= _placements(facts, site, units)
        usage |= _usage(facts, site, units, opens)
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


def _usage(facts: Facts, site: Site, units: Units, opens: int) -> dict[tuple[str, str], dict[str, Any]]:
    rows: dict[tuple[str, str], dict[str, Any]] = {(label, site.id): {} for label in facts.labels[opens:]}
    for name, totals in _totals(facts, site, units).items():
        limits = list(getattr(site, name))
        if name == "rack_positions":
            limits = [math.floor(limit + 1e-9) for limit in limits]
        for period in facts.periods[opens:]:
            row = rows[facts.labels[period], site.id]
            row[_COLUMNS[name]] = totals[period]
            row[f"{_COLUMNS[name]}_free"] = at(limits, period) - totals[period] if limits else None
    return rows
