"""Checks each campus's connection, and the energy that power options supply."""

from collections import defaultdict
from collections.abc import Iterator
from typing import TypeAlias

from fleetplan.solver.audit.estate import Estate
from fleetplan.solver.audit.facts import Facts, Misstatement, Violation, at, compare_table
from fleetplan.solver.audit.sites import totals
from fleetplan.v1 import Campus, Plan, PowerOption, Site

Supplies: TypeAlias = dict[tuple[str, int], dict[str, float]]  # Mean kW by site and period, then by option.


def is_metered(option: PowerOption) -> bool:
    """Whether an option has a price or emissions of its own, so that what it supplies must be counted."""
    return bool(option.electricity_price_per_kwh or option.carbon_kg_per_kwh)


def ready_options(facts: Facts, estate: Estate, campus: Campus, period: int) -> list[PowerOption]:
    ready = [facts.options[name] for name, project in estate.options.items() if project.ready <= period]
    return [option for option in ready if option.campus == campus.id]


def sites_on(facts: Facts, campus: Campus) -> list[Site]:
    return [site for site in facts.sites.values() if site.campus == campus.id]


def mean_draw(facts: Facts, estate: Estate, site: Site) -> list[float]:
    """A site's mean kW at the meter, by period."""
    draw = [0.0] * len(facts.periods)
    for name, counts in estate.units[site.id].items():
        system = facts.systems[name]
        each = system.power_kw * system.average_power_fraction * facts.pue(system, site)
        draw = [kw + units * each for kw, units in zip(draw, counts, strict=True)]
    for name, counts in estate.pods[site.id].items():
        each = facts.equipment[name].power_kw * site.air_pue
        draw = [kw + pods * each for kw, pods in zip(draw, counts, strict=True)]
    return draw


def _allocated_and_capacity(facts: Facts, estate: Estate, campus: Campus) -> tuple[list[float], list[float]]:
    allocated, capacity = [0.0] * len(facts.periods), []
    for site in sites_on(facts, campus):
        loads = totals(facts, site, estate.units[site.id], estate.pods[site.id])
        for period, kw in enumerate(loads["facility_power_kw"]):
            allocated[period] += kw / (1 - site.power_headroom_fraction)
    for period in facts.periods:
        added = sum(option.power_kw for option in ready_options(facts, estate, campus, period))
        capacity.append(at(campus.grid_kw, period) + added)
    return allocated, capacity


def check_campuses(facts: Facts, estate: Estate) -> Iterator[Violation]:
    for campus in facts.problem.campuses:
        allocated, capacity = _allocated_and_capacity(facts, estate, campus)
        has_options = any(facts.options[name].campus == campus.id for name in estate.options)
        limit = "grid_kw with its power options" if has_options else "grid_kw"
        if over := facts.overrun(allocated, "kW", capacity, limit):
            yield Violation("grid_kw", f"The sites of {campus.id} take {over}")


def check_supply_names(facts: Facts, plan: Plan) -> Iterator[Violation]:
    seen = set()
    for row in plan.power_supplies:
        option, site = facts.options.get(row.power_option), facts.sites.get(row.site)
        real = option and site and row.period in facts.period_of and option.campus == site.campus
        key = row.period, row.power_option, row.site
        if not (real and option and is_metered(option) and row.mean_kw > 0) or key in seen:
            description = f"{row.power_option} cannot so supply {row.site} in {row.period}."
            yield Misstatement("power_supplies", description)
        seen.add(key)


def supplies_of(facts: Facts, plan: Plan) -> Supplies:
    supplies: Supplies = {}
    for row in plan.power_supplies:
        supplies.setdefault((row.site, facts.period_of[row.period]), {})[row.power_option] = row.mean_kw
    return supplies


def check_power_tables(facts: Facts, estate: Estate, supplies: Supplies, plan: Plan) -> Iterator[Violation]:
    usage = {}
    for campus in facts.problem.campuses:
        allocated, capacity = _allocated_and_capacity(facts, estate, campus)
        for label, taken, most in zip(facts.labels, allocated, capacity, strict=True):
            usage[label, campus.id] = {"capacity_kw": most, "allocated_kw": taken, "free_kw": most - taken}
        yield from check_supplies(facts, estate, supplies, campus)
    stated = [((row.period, row.campus), row) for row in plan.campus_usage]
    yield from compare_table("campus_usage", stated, usage)


def _exceeds(kw: float, limit: float) -> bool:
    """Whether a limit is exceeded by more than the tolerance of the linear program that chose supplies."""
    return not kw <= limit + 1e-6 * max(limit, 1)


def check_supplies(facts: Facts, estate: Estate, supplies: Supplies, campus: Campus) -> Iterator[Violation]:
    draws = {site.id: mean_draw(facts, estate, site) for site in sites_on(facts, campus)}
    for period, label in enumerate(facts.labels):
        ready = {option.id: option for option in ready_options(facts, estate, campus, period)}
        given: defaultdict[str, float] = defaultdict(float)
        for site, draw in draws.items():
            supplied = supplies.get((site, period), {})
            if _exceeds(sum(supplied.values()), draw[period]):
                yield Misstatement("power_supplies", f"{site} is supplied more than it draws in {label}.")
            for name, kw in supplied.items():
                given[name] += kw
        for name, kw in given.items():
            if _exceeds(kw, ready[name].power_kw if name in ready else 0):
                yield Misstatement("power_supplies", f"{name} supplies more than it can in {label}.")
        unmetered = sum(each.power_kw for each in ready.values() if not is_metered(each))
        grid = at(campus.grid_kw, period) + unmetered
        # A draw beyond all that the campus has is the fault of its limit, which is checked apart.
        most = grid + sum(each.power_kw for each in ready.values() if is_metered(each))
        drawn = sum(draw[period] for draw in draws.values())
        if _exceeds(drawn, grid + sum(given.values())) and not _exceeds(drawn, most):
            yield Misstatement("power_supplies", f"{campus.id} draws more than its grid gives in {label}.")
