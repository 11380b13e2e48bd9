"""What a buyer has seen of each scenario by each period, and so which scenarios still look alike."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from fleetplan.solver.audit.facts import NEVER, Facts, at
from fleetplan.solver.audit.purchases import quotes_of
from fleetplan.v1 import Scenario, Site, System, Workload


def indistinguishable_scenarios(facts: Facts) -> Iterator[tuple[int, tuple[str, ...]]]:
    """Each period past `commit_periods`, with each set of scenarios that cannot be told apart in it.

    Where there are reviews, only what came before the latest one counts.
    """
    uncertainty = facts.problem.uncertainty
    groups = known = [list(uncertainty.scenarios)] if len(uncertainty.scenarios) > 1 else []
    for period in facts.periods:
        if facts.labels[period] in uncertainty.review_periods:
            known = groups
        by_history: defaultdict[tuple[int, tuple[str, ...]], list[Scenario]] = defaultdict(list)
        for place, group in enumerate(groups):
            for scenario in group:
                by_history[place, _seen_in(facts, scenario, period)].append(scenario)
        groups = [group for group in by_history.values() if len(group) > 1]
        if not uncertainty.review_periods:
            known = groups
        if period >= uncertainty.commit_periods:
            yield from ((period, tuple(scenario.id for scenario in group)) for group in known)


def _seen_in(facts: Facts, scenario: Scenario, period: int) -> tuple[str, ...]:
    """All that a scenario can change and that shows in this period, to 12 digits."""
    figures = (
        *_workloads(facts, scenario, period),
        *_hardware(facts, scenario, period),
        *_sites(facts, scenario, period),
        *_cloud(facts, scenario, period),
    )
    return tuple(f"{figure:.12g}" for figure in figures)


def _change(rows: Any, name: str) -> Any:
    """What a table of a scenario says of one thing, or None."""
    return next((row for row in rows if row.id == name), None)


def _factor(change: Any, field: str, period: int) -> float:
    return at(getattr(change, field, ()), period, 1)


def _workloads(facts: Facts, scenario: Scenario, period: int) -> Iterator[float]:
    speeds = {
        name: (scenario.throughput_factor or 1)
        * (getattr(_change(scenario.systems, name), "throughput_factor", 0) or 1)
        for name, system in facts.systems.items()
        if _could_run(facts, scenario, system, period)
    }
    for workload in facts.problem.workloads:
        forecast = _change(scenario.workloads, workload.id) or workload
        factor = at(scenario.demand_factor, period, 1)
        mean = at(forecast.demand, period) * factor
        peak = at(forecast.peak_demand or forecast.demand, period) * factor
        yield from (mean, peak)
        has_work = mean > 0 or peak > 0 or _may_train(facts, workload, period)
        rates = [row for row in scenario.rates if row.workload == (workload.continues or workload.id)]
        own = {row.system: row.throughput_factor for row in rates}
        for name in facts.systems:
            rate = workload.throughput_per_gpu.get(name, 0) * speeds.get(name, 0) * own.get(name, 1)
            yield rate if has_work else 0


def _may_train(facts: Facts, workload: Workload, period: int) -> bool:
    run = workload.training
    return workload.id in facts.runs and period in facts.calendar.window(run.earliest_start, run.deadline)


def _could_run(facts: Facts, scenario: Scenario, system: System, period: int) -> bool:
    problem, label = facts.problem, facts.labels[period]
    existing = [row for row in problem.existing_fleet if row.system == system.id and row.units]
    owned = any(period in facts.window_of(row) for row in existing)
    arrived = any(
        row.system == system.id and row.delivery_period <= label
        for row in problem.signed_orders
        if row.overdue or row.delivery_period < facts.labels[0]
    )
    rentable = label >= system.available_from and any(row.system == system.id for row in problem.cloud_offers)
    return owned or arrived or rentable or period >= _first_arrival(facts, scenario, system)


def _ways_to_order(facts: Facts, system: System) -> Iterator[tuple[list[Sequence[float]], int, list[int]]]:
    """The prices, the lead time and the periods open for orders of each of a system's quotes."""
    released = facts.calendar.index(system.available_from) if system.available_from else 0
    for quote in quotes_of(facts, system):
        lead = facts.duration(quote.lead_time_months)
        valid = facts.calendar.window(quote.valid_from, quote.valid_until)
        periods = [period for period in valid if period + lead >= released]
        yield [quote.unit_price, quote.lease_price_per_month], lead, periods


def _first_arrival(facts: Facts, scenario: Scenario, system: System) -> int:
    """The first period in which a delivery that a delay would hold up can arrive."""
    due = [periods[0] + lead for _, lead, periods in _ways_to_order(facts, system) if periods]
    due += [
        facts.calendar.index(row.delivery_period)
        for row in facts.problem.signed_orders
        if row.system == system.id and not row.overdue and row.delivery_period >= facts.labels[0]
    ]
    late = getattr(_change(scenario.systems, system.id), "delay_months", 0)
    return min(due, default=NEVER) + facts.duration(system.delivery_delay_months + late)


def _hardware(facts: Facts, scenario: Scenario, period: int) -> Iterator[float]:
    for system in facts.problem.systems:
        yield period >= _first_arrival(facts, scenario, system)
        market = at(scenario.price_factor, period, 1)
        own = _factor(_change(scenario.systems, system.id), "price_factor", period)
        for prices, _, periods in _ways_to_order(facts, system):
            if period in periods:
                yield from (at(price, period) * market * own for price in prices)


def _first_opening(facts: Facts, site: Site, late_months: int) -> int:
    build = site.build
    start = build.started or max(build.earliest_start, facts.labels[0])
    wait = facts.duration(build.lead_time_months) + facts.duration(build.delay_months + late_months)
    return facts.calendar.index(start) + wait


def _sites(facts: Facts, scenario: Scenario, period: int) -> Iterator[float]:
    for site in facts.problem.sites:
        change = _change(scenario.sites, site.id)
        opened = period >= _first_opening(facts, site, getattr(change, "delay_months", 0))
        price = at(site.electricity_price_per_kwh, period) * at(scenario.energy_price_factor, period, 1)
        yield opened
        yield price * _factor(change, "energy_price_factor", period) if opened else 0


def _cloud(facts: Facts, scenario: Scenario, period: int) -> Iterator[float]:
    factor = at(scenario.cloud_price_factor, period, 1)
    for offer in facts.problem.cloud_offers:
        if facts.labels[period] < facts.systems[offer.system].available_from:
            continue
        change = _change(scenario.cloud_offers, offer.id)
        yield at(offer.price_per_gpu_hour, period) * factor * _factor(change, "price_factor", period)
        own_cap = getattr(change, "max_gpus", ())
        if not (cap := own_cap or offer.max_gpus):
            yield float("inf")
        elif own_cap or scenario.cloud_supply_factor:
            rentals = [row for row in facts.problem.signed_rentals if row.offer == offer.id]
            window = facts.calendar.window
            signed = sum(row.gpus for row in rentals if period in window(row.start_period, row.last_period))
            yield max(at(cap, period) * at(scenario.cloud_supply_factor, period, 1), signed)
        else:
            yield at(cap, period)
    for tokens in facts.problem.serverless_offers:
        for kind in ("input", "output", "cached"):
            yield at(getattr(tokens, f"price_per_million_{kind}_tokens"), period) * factor
