"""Counts energy and emissions, and checks them against the yearly cap."""

from collections.abc import Iterator
from itertools import groupby

from fleetplan.schema.words import number
from fleetplan.solver.audit.estate import Estate
from fleetplan.solver.audit.facts import Facts, Violation, at, compare
from fleetplan.solver.audit.power import Supplies, mean_draw, ready_options, sites_on
from fleetplan.v1 import Campus, Plan


def site_tonnes(facts: Facts, estate: Estate, supplies: Supplies) -> dict[str, list[float]]:
    """Emissions by site, and then by period. A site that can emit nothing is left out."""
    tonnes = {}
    for name, site in facts.sites.items():
        if site.carbon_kg_per_kwh or site.campus:
            tonnes[name] = [0.0] * len(facts.periods)
            for period, kw in enumerate(mean_draw(facts, estate, site)):
                usual = at(site.carbon_kg_per_kwh, period)
                supplied = supplies.get((name, period), {})
                kg = (kw - sum(supplied.values())) * usual
                for option, its_kw in supplied.items():
                    kg += its_kw * at(facts.options[option].carbon_kg_per_kwh, period, usual)
                tonnes[name][period] = kg * facts.hours / 1000
    return tonnes


def offer_tonnes(facts: Facts, estate: Estate, plan: Plan) -> dict[str, list[float]]:
    """Emissions by cloud or serverless offer, and then by period. Serverless rows are checked apart."""
    tonnes = facts.tally()
    for rental in estate.rentals:
        if kg := rental.offer.carbon_kg_per_gpu_hour:
            gpu_hours = (rental.gpus - rental.released_gpus) * facts.hours_of(rental.block)
            for period in facts.within(rental.term.start, rental.term.stop):
                tonnes[rental.offer.id][period] += gpu_hours * kg / 1000
    for usage in plan.serverless:
        tonnes[usage.offer][facts.period_of[usage.period]] += usage.carbon_tonnes
    return tonnes


def tonnes_by_period(facts: Facts, estate: Estate, supplies: Supplies, plan: Plan) -> list[float]:
    sources = [*site_tonnes(facts, estate, supplies).values(), *offer_tonnes(facts, estate, plan).values()]
    return [sum(tonnes[period] for tonnes in sources) for period in facts.periods]


def check_emissions(facts: Facts, estate: Estate, supplies: Supplies, plan: Plan) -> Iterator[Violation]:
    draws = {name: mean_draw(facts, estate, site) for name, site in facts.sites.items()}
    by_site = site_tonnes(facts, estate, supplies)
    by_period = tonnes_by_period(facts, estate, supplies, plan)
    for usage in plan.site_usage:
        if usage.site in draws and (period := facts.period_of.get(usage.period)) is not None:
            kwh = draws[usage.site][period] * facts.hours
            tonnes = at(by_site.get(usage.site, ()), period)
            where = usage.period, usage.site
            yield from compare("site_usage", where, usage, energy_kwh=kwh, carbon_tonnes=tonnes)
    for row in plan.periods:
        if (period := facts.period_of.get(row.period)) is not None:
            kwh = sum(draw[period] for draw in draws.values()) * facts.hours
            yield from compare("periods", row.period, row, energy_kwh=kwh, carbon_tonnes=by_period[period])
    yield from compare("summary", "the plan", plan.summary, carbon_tonnes=sum(by_period))


def check_carbon_cap(facts: Facts, estate: Estate, supplies: Supplies, plan: Plan) -> Iterator[Violation]:
    carbon = facts.problem.carbon
    if not carbon.HasField("max_tonnes_per_year"):
        return
    tonnes = tonnes_by_period(facts, estate, supplies, plan)
    for _, year in groupby(facts.periods, facts.calendar.year_of):
        periods = list(year)
        carried = carbon.carried_tonnes if 0 in periods else 0
        cap = carbon.max_tonnes_per_year * facts.years(len(periods)) + carried
        if (emitted := sum(tonnes[period] for period in periods)) > cap + 1e-6 * max(cap, 1):
            yield Violation(
                "max_tonnes_per_year",
                f"The plan emits {number(emitted)} tonnes in {facts.calendar.span(periods)}, and "
                f"max_tonnes_per_year allows {number(cap)} then.",
            )


def cleanest_supplies(facts: Facts, estate: Estate) -> Supplies:
    """The use of the power options that emits least. It stands in where a plan states none."""
    supplies: Supplies = {}
    if not facts.problem.carbon.HasField("max_tonnes_per_year"):
        return supplies
    for campus in facts.problem.campuses:
        draws = {site.id: mean_draw(facts, estate, site) for site in sites_on(facts, campus)}
        for period in facts.periods:
            left = {name: draw[period] for name, draw in draws.items()}
            for site, option, kw in _cleanest(facts, estate, campus, period, left):
                supplies.setdefault((site, period), {})[option] = kw
    return supplies


def _cleanest(
    facts: Facts, estate: Estate, campus: Campus, period: int, left: dict[str, float]
) -> Iterator[tuple[str, str, float]]:
    """Gives the cleanest option to the dirtiest site, while that helps or the grid cannot cope."""
    ready = ready_options(facts, estate, campus, period)
    beyond_grid = sum(left.values()) - at(campus.grid_kw, period)
    beyond_grid -= sum(option.power_kw for option in ready if not option.carbon_kg_per_kwh)
    sites = sorted(((at(facts.sites[name].carbon_kg_per_kwh, period), name) for name in left), reverse=True)
    metered = [row for row in ready if row.carbon_kg_per_kwh]
    options = [(at(row.carbon_kg_per_kwh, period), row.id, row.power_kw) for row in metered]
    for option_kg, option, power_kw in sorted(options):
        free = power_kw
        for site_kg, site in sites:
            kw = min(free, left[site], free if option_kg < site_kg else max(beyond_grid, 0))
            free -= kw
            beyond_grid -= kw
            left[site] -= kw
            yield site, option, kw
