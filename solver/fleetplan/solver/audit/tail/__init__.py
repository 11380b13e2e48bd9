"""Checks the years after the horizon as the horizon's own periods are checked, and prices them afresh.

That shows that the tail can be had at its stated cost. Its cost with nothing left is taken as stated: it is
the same for every plan.
"""

import math
from collections.abc import Iterator

from fleetplan.solver.audit.carbon import tonnes_by_period
from fleetplan.solver.audit.costs import operating_payments
from fleetplan.solver.audit.demand import Days, served_days
from fleetplan.solver.audit.estate import Estate
from fleetplan.solver.audit.facts import Facts, Misstatement, Violation, compare
from fleetplan.solver.audit.payments import Payment
from fleetplan.solver.audit.power import (
    Supplies,
    check_campuses,
    check_supplies,
    check_supply_names,
    supplies_of,
)
from fleetplan.solver.audit.serverless import check_serverless, check_serverless_names
from fleetplan.solver.audit.service import check_allocations, check_supply, tolerance_of
from fleetplan.solver.audit.sites import check_site_limits, fractional_racks
from fleetplan.solver.audit.tail.facts import TailFacts, overshoots
from fleetplan.solver.audit.tail.fleet import by_power_options, check_names, fleet_of
from fleetplan.solver.audit.tail.fresh import check_fresh
from fleetplan.solver.audit.tail.left import check_left, check_places, lump_sums
from fleetplan.solver.audit.tail.prices import Prices
from fleetplan.solver.audit.tail.steps import TailCalendar, check_steps, hardware_span
from fleetplan.solver.audit.tail.timelines import TailTimelines, check_projects, check_renewals
from fleetplan.v1 import Plan, Tail


def check_tail(facts: Facts, estate: Estate, priced: list[Payment], plan: Plan) -> Iterator[Violation]:
    """Checks the tail, given all that the plan pays. It rules out no plan, so it can only be misstated."""
    if plan.HasField("tail") != (facts.values_what_is_left and bool(facts.sites or hardware_span(facts))):
        description = "The plan lacks a tail, or has one where nothing that is left has a value."
        yield Misstatement("tail", description)
    elif plan.HasField("tail"):
        for found in _check(facts, estate, priced, plan):
            yield Misstatement("tail", f"After the horizon: {found.description}")


def _check(horizon: Facts, left: Estate, priced: list[Payment], plan: Plan) -> Iterator[Violation]:
    tail = plan.tail
    unreadable = [*check_steps(horizon, tail), *check_names(horizon, tail)]
    unreadable += check_projects(horizon, left, tail)
    if unreadable:
        yield from unreadable
        return
    if not tail.opening_value_in_use >= 0:
        yield Misstatement("tail", "opening_value_in_use is negative.")
    steps = TailCalendar(horizon, tail)
    timelines = TailTimelines(horizon, steps, plan)
    facts = TailFacts(horizon, steps, timelines)
    tables = Plan(
        allocations=tail.allocations, serverless=tail.serverless, power_supplies=tail.power_supplies
    )
    checks = (check_allocations, check_serverless_names, check_supply_names)
    if impossible := [found for check in checks for found in check(facts, tables)]:
        yield from impossible
        return
    prices = Prices(horizon, facts)
    estate = fleet_of(facts, timelines, prices, tail)
    days, supplies = served_days(facts, tables), supplies_of(facts, tables)
    yield from check_renewals(horizon, timelines, tail)
    yield from check_left(horizon, left, steps, plan)
    yield from check_fresh(facts, prices, estate, tail)
    yield from _check_room(horizon, facts, timelines, estate)
    yield from check_places(horizon, facts, left, estate, tail)
    yield from _check_power(facts, timelines, estate, supplies, tables)
    yield from check_supply(facts, estate, tail.allocations)
    yield from check_serverless(facts, days, tables)
    yield from _check_shortfalls(facts, prices, days, tail)

    operating = operating_payments(facts, estate, days, supplies, tables)
    each_period = [(row.period, row.amount) for row in operating]
    each_period += prices.annuities(timelines, tail)
    amounts = [amount * steps.weights[step] for step, amount in each_period]
    amounts += lump_sums(horizon, steps, timelines, prices, priced, plan)
    amounts = [amount * (1 - horizon.problem.finance.tax_rate) for amount in amounts]
    for row in tail.shortfalls:
        hourly = row.unserved_demand * row.unserved_price + row.missing_buffer * row.missing_buffer_price
        amounts.append(hourly * facts.hours_of(row.block) * steps.weights[facts.period_of[row.period]])
    tolerance = 1e-8 * math.fsum(map(abs, amounts)) + 1e-3
    yield from compare("tail", "the plan", tail, tolerance, cost=math.fsum(amounts))


def _check_room(
    horizon: Facts, facts: TailFacts, timelines: TailTimelines, estate: Estate
) -> Iterator[Violation]:
    for name, site in facts.sites.items():
        units, pods = estate.units[name], estate.pods[name]
        yield from check_site_limits(facts, site, units, pods)
        if not (positions := horizon.sites[name].rack_positions):
            continue
        for step, label in enumerate(facts.labels):
            racks = fractional_racks(facts, site, units, pods, step)
            if overshoots(racks, math.floor(positions[-1] + 1e-9) * timelines.live[name][step]):
                description = f"{name} holds more racks in {label} than it has positions."
                yield Violation("rack_positions", description)


def _check_power(
    facts: TailFacts, timelines: TailTimelines, estate: Estate, supplies: Supplies, tables: Plan
) -> Iterator[Violation]:
    for steps, then in by_power_options(facts, timelines, estate):
        yield from check_campuses(facts, then)
        supplied = {(site, step): kw for (site, step), kw in supplies.items() if step in steps}
        for campus in facts.problem.campuses:
            yield from check_supplies(facts, then, supplied, campus)
    if facts.problem.carbon.HasField("max_tonnes_per_year"):
        tonnes = tonnes_by_period(facts, estate, supplies, tables)
        for year in facts.steps.by_year():
            lengths = [len(facts.steps.spans[step]) for step in year]
            emitted = sum(tonnes[step] * length for step, length in zip(year, lengths, strict=True))
            if overshoots(emitted / facts.years(sum(lengths)), facts.problem.carbon.max_tonnes_per_year):
                description = f"The year from {facts.labels[year[0]]} emits too much."
                yield Violation("max_tonnes_per_year", description)


def _check_shortfalls(facts: TailFacts, prices: Prices, days: Days, tail: Tail) -> Iterator[Violation]:
    """Checks that each shortfall is listed, at the user's price or else at no less than any cloud's."""
    stated = {(row.period, row.workload, row.block): row for row in tail.shortfalls}
    for (label, name), day in days.items():
        workload = facts.workloads[name]
        for block, traffic in day.items():
            where = f"{name} in {label} {block}".strip()
            tolerance = tolerance_of(traffic)
            if not (row := stated.get((label, name, block))):
                if traffic.unserved + traffic.missing_buffer > tolerance:
                    yield Violation("demand", f"{where} falls short, and that has no price.")
                continue
            figures = {"unserved_demand": traffic.unserved, "missing_buffer": traffic.missing_buffer}
            yield from compare("shortfalls", where, row, tolerance, **figures)
            for field, price in (
                ("unserved_cost_per_demand_hour", row.unserved_price),
                ("thin_buffer_cost_per_demand_hour", row.missing_buffer_price),
            ):
                if workload.HasField(field):  # type: ignore[arg-type]
                    is_right = price == getattr(workload, field)
                else:
                    is_right = price >= prices.dearest_rental(workload, facts.period_of[label]) * (1 - 1e-9)
                if not is_right:
                    yield Misstatement("shortfalls", f"{where} falls short at the wrong price.")
