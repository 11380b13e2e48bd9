"""Turns a filled problem and a scenario into a plain filled problem. Any step can then take it as it is."""

import math
from collections.abc import MutableSequence, Sequence
from itertools import cycle, islice

from fleetplan.schema.periods import Calendar
from fleetplan.v1 import CloudOffer, Problem, Scenario

SERVERLESS_PRICES = tuple(f"price_per_million_{kind}_tokens" for kind in ("input", "output", "cached"))
# The series that a scenario can change.
_SERIES = {
    "workloads": ("demand", "peak_demand", "later_demand"),
    "systems": ("unit_price",),
    "quotes": ("unit_price", "lease_price_per_month"),
    "sites": ("electricity_price_per_kwh",),
    "cloud_offers": ("price_per_gpu_hour", "max_gpus"),
    "serverless_offers": SERVERLESS_PRICES,
}


def without_uncertainty(filled: Problem) -> Problem:
    plain = Problem()
    plain.CopyFrom(filled)
    plain.ClearField("uncertainty")
    return plain


def apply_scenario(filled: Problem, scenario: Scenario) -> Problem:
    """The problem if this scenario comes. It has no `uncertainty`, and the same rows in the same order."""
    problem = without_uncertainty(filled)
    _change_workloads(problem, scenario)
    _change_systems(problem, scenario)
    _change_sites(problem, scenario)
    _change_offers(problem, scenario)
    return problem


def mean_problem(problems: Sequence[Problem], probabilities: Sequence[float]) -> Problem:
    """The problem whose every figure is the mean of these. Delays go to the nearest whole period."""
    mean = without_uncertainty(problems[0])
    calendar = Calendar.of(problems[0].horizon)

    def average(values: Sequence[float]) -> float:
        shares = zip(probabilities, values, strict=True)
        return values[0] + math.fsum(share * (value - values[0]) for share, value in shares)

    def delay(months: Sequence[int]) -> int:
        return math.floor(average([calendar.periods_up(each) for each in months]) + 0.5) * calendar.months

    for table, names in _SERIES.items():
        for place, row in enumerate(getattr(mean, table)):
            for name in names:
                series = [getattr(getattr(problem, table)[place], name) for problem in problems]
                # If any of them has no limit, neither has the mean.
                length = max(map(len, series)) if all(series) else 0
                periods = zip(*(islice(cycle(values), length) for values in series), strict=True)
                getattr(row, name)[:] = [average(values) for values in periods]
    for place, workload in enumerate(mean.workloads):
        for name in list(workload.throughput_per_gpu):
            rates = [problem.workloads[place].throughput_per_gpu[name] for problem in problems]
            workload.throughput_per_gpu[name] = average(rates)
    for place, system in enumerate(mean.systems):
        if any(months := [problem.systems[place].delivery_delay_months for problem in problems]):
            system.delivery_delay_months = delay(months)
    for place, site in enumerate(mean.sites):
        if any(months := [problem.sites[place].build.delay_months for problem in problems]):
            site.build.delay_months = delay(months)
    return mean


def _scale(series: MutableSequence[float], *factors: Sequence[float]) -> None:
    """Multiply a series in place. A single value, in it or in a factor, holds for every period."""
    if series:
        given = [list(series), *filter(None, factors)]
        periods = range(max(map(len, given)))
        series[:] = [math.prod(values[t % len(values)] for values in given) for t in periods]


def _change_workloads(problem: Problem, scenario: Scenario) -> None:
    forecasts = {row.id: row for row in scenario.workloads}
    speeds = {row.id: row.throughput_factor for row in scenario.systems}
    own_speeds = {(row.workload, row.system): row.throughput_factor for row in scenario.rates}
    for workload in problem.workloads:
        last = workload.demand[-1:]
        if forecast := forecasts.get(workload.id):
            workload.demand[:] = forecast.demand
            workload.peak_demand[:] = forecast.peak_demand or forecast.demand
        _scale(workload.demand, scenario.demand_factor)
        _scale(workload.peak_demand, scenario.demand_factor)
        # Later demand departs from the forecast as the last period's does.
        departure = [workload.demand[-1] / last[0]] if any(last) else scenario.demand_factor[-1:]
        _scale(workload.later_demand, departure)
        for name in list(workload.throughput_per_gpu):
            workload.throughput_per_gpu[name] *= (scenario.throughput_factor or 1) * (speeds.get(name) or 1)
            workload.throughput_per_gpu[name] *= own_speeds.get((workload.continues or workload.id, name), 1)


def _change_systems(problem: Problem, scenario: Scenario) -> None:
    prices = {row.id: row.price_factor for row in scenario.systems}
    delays = {row.id: row.delay_months for row in scenario.systems}
    for system in problem.systems:
        _scale(system.unit_price, scenario.price_factor, prices.get(system.id, ()))
        if months := delays.get(system.id):
            system.delivery_delay_months += months
    for quote in problem.quotes:
        for series in (quote.unit_price, quote.lease_price_per_month):
            _scale(series, scenario.price_factor, prices.get(quote.system, ()))


def _change_sites(problem: Problem, scenario: Scenario) -> None:
    prices = {row.id: row.energy_price_factor for row in scenario.sites}
    delays = {row.id: row.delay_months for row in scenario.sites}
    for site in problem.sites:
        _scale(site.electricity_price_per_kwh, scenario.energy_price_factor, prices.get(site.id, ()))
        if months := delays.get(site.id):
            site.build.delay_months += months


def _change_offers(problem: Problem, scenario: Scenario) -> None:
    prices = {row.id: row.price_factor for row in scenario.cloud_offers}
    limits = {row.id: row.max_gpus for row in scenario.cloud_offers}
    for offer in problem.cloud_offers:
        _scale(offer.price_per_gpu_hour, scenario.cloud_price_factor, prices.get(offer.id, ()))
        if limit := limits.get(offer.id):
            offer.max_gpus[:] = limit
        if offer.max_gpus and (limit or scenario.cloud_supply_factor):
            _scale(offer.max_gpus, scenario.cloud_supply_factor)
            _leave_room_for_signed(problem, offer)
    for serverless in problem.serverless_offers:
        for name in SERVERLESS_PRICES:
            _scale(getattr(serverless, name), scenario.cloud_price_factor)


def _leave_room_for_signed(problem: Problem, offer: CloudOffer) -> None:
    """Raise an offer's cap to the GPUs already signed for, which no scenario can take away."""
    calendar = Calendar.of(problem.horizon)
    signed = [0] * calendar.periods
    for rental in problem.signed_rentals:
        if rental.offer == offer.id:
            for period in calendar.window(rental.start_period, rental.last_period):
                signed[period] += rental.gpus
    if any(signed):
        offer.max_gpus[:] = [max(pair) for pair in zip(signed, cycle(offer.max_gpus))]
