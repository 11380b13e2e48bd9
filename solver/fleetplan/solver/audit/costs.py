"""Prices a plan from scratch: every payment and credit that its decisions and allocations lead to."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from fleetplan.solver.audit.decisions import Estate
from fleetplan.solver.audit.demand import Days
from fleetplan.solver.audit.facts import Facts, at
from fleetplan.solver.audit.runs import work_left, work_of
from fleetplan.solver.audit.serverless import tokens_and_bill
from fleetplan.v1 import LedgerCategory as Category
from fleetplan.v1 import Plan, TerminalValue


class Payment(NamedTuple):
    """`owner` is the site, offer or workload that the ledger books it to."""

    category: int
    period: int
    owner: str
    amount: float


def payments(facts: Facts, estate: Estate, days: Days, plan: Plan) -> list[Payment]:
    credited = facts.problem.finance.terminal_value != TerminalValue.TERMINAL_VALUE_NONE
    everything = (
        *_purchases(facts, plan),
        *_builds(facts, plan),
        *_running(facts, estate),
        *_rentals(facts, plan),
        *_serving(facts, days, plan),
    )
    return [row for row in everything if credited or row.category != Category.LEDGER_CATEGORY_TERMINAL_VALUE]


def penalty(facts: Facts, days: Days, plan: Plan) -> tuple[float, float]:
    """The discounted price of all shortfalls, and what it would be if nothing were served."""
    total = ceiling = 0.0
    for (label, name), day in days.items():
        workload, discount = facts.workloads[name], facts.discount(facts.period_of[label])
        prices = workload.unserved_cost_per_demand_hour, workload.thin_buffer_cost_per_demand_hour
        for traffic in day.values():
            hours = facts.hours * traffic.share * discount
            total += (traffic.unserved * prices[0] + traffic.missing_buffer * prices[1]) * hours
            ceiling += (
                max(traffic.required, traffic.demand / workload.target_utilization) * max(prices) * hours
            )
    for run in facts.runs.values():
        price = run.unserved_cost_per_demand_hour * facts.discount(facts.period_of[run.training.deadline])
        total += work_left(facts, plan, run) * price
        ceiling += work_of(run) * price
    return total, ceiling


def _share_left(facts: Facts, life_months: int, start: int) -> float:
    life = facts.life(life_months)
    remaining = max(life - (len(facts.periods) - start), 0)
    per_period = -facts.years(1) * math.log1p(facts.problem.finance.discount_rate)
    if per_period > -1e-100:
        return remaining / life
    return math.expm1(per_period * remaining) / math.expm1(per_period * life)


def _share_current(facts: Facts, age: int) -> float:
    return math.pow(1 - facts.problem.finance.obsolescence_per_year, facts.years(age))


def _purchases(facts: Facts, plan: Plan) -> Iterator[Payment]:
    end = len(facts.periods)
    deliveries = set()
    for order in plan.orders:
        system = facts.systems[order.system]
        placed, arrives = facts.period_of[order.order_period], facts.period_of[order.delivery_period]
        price = order.units * at(system.unit_price, placed)
        deposit = price * system.deposit_fraction
        yield Payment(Category.LEDGER_CATEGORY_HARDWARE, placed, order.site, deposit)
        yield Payment(Category.LEDGER_CATEGORY_HARDWARE, arrives, order.site, price - deposit)
        if (order.system, order.site, arrives) not in deliveries:
            deliveries.add((order.system, order.site, arrives))
            yield Payment(Category.LEDGER_CATEGORY_ORDER, arrives, order.site, at(system.order_cost, placed))
        kept = _share_left(facts, system.service_life_months, arrives) * _share_current(facts, end - arrives)
        yield Payment(Category.LEDGER_CATEGORY_TERMINAL_VALUE, end, order.site, -price * kept)


def _builds(facts: Facts, plan: Plan) -> Iterator[Payment]:
    for build in plan.builds:
        terms = facts.sites[build.site].build
        kept = _share_left(facts, terms.service_life_months, facts.period_of[build.ready_period])
        yield Payment(
            Category.LEDGER_CATEGORY_BUILD, facts.period_of[build.start_period], build.site, terms.cost
        )
        yield Payment(
            Category.LEDGER_CATEGORY_TERMINAL_VALUE, len(facts.periods), build.site, -terms.cost * kept
        )


def _running(facts: Facts, estate: Estate) -> Iterator[Payment]:
    for name, opens in estate.open_from.items():
        site = facts.sites[name]
        held = [(facts.systems[system], counts) for system, counts in estate.units[name].items()]
        for period in facts.periods[opens:]:
            provisioned_kw = drawn_kw = support = 0.0
            for system, counts in held:
                kw = counts[period] * system.power_kw
                provisioned_kw += kw
                drawn_kw += kw * system.average_power_fraction * facts.pue(system, site)
                support += counts[period] * system.support_cost_per_year * facts.years(1)
            energy = drawn_kw * facts.hours * at(site.electricity_price_per_kwh, period)
            rent = provisioned_kw * facts.months * at(site.rent_per_kw_month, period)
            fixed = facts.months * at(site.fixed_cost_per_month, period)
            yield Payment(Category.LEDGER_CATEGORY_SUPPORT, period, name, support)
            yield Payment(Category.LEDGER_CATEGORY_ENERGY, period, name, energy)
            yield Payment(Category.LEDGER_CATEGORY_RENT, period, name, rent)
            yield Payment(Category.LEDGER_CATEGORY_FIXED, period, name, fixed)


def _rentals(facts: Facts, plan: Plan) -> Iterator[Payment]:
    for rental in plan.rentals:
        offer, start = facts.offers[rental.offer], facts.period_of[rental.start_period]
        bill = rental.gpus * facts.hours_of(rental.block) * at(offer.price_per_gpu_hour, start)
        for age in range(facts.wait(offer.term_months)):
            yield Payment(Category.LEDGER_CATEGORY_RENTAL, start + age, offer.id, bill)
            if start + age not in facts.periods:
                credit = bill * _share_current(facts, age)
                yield Payment(Category.LEDGER_CATEGORY_TERMINAL_VALUE, start + age, offer.id, -credit)


def _serving(facts: Facts, days: Days, plan: Plan) -> Iterator[Payment]:
    for row in plan.allocations:
        prices = facts.workloads[row.workload].serving_cost_per_demand_hour
        if prices and (price := prices.get(facts.region(row))):
            traffic = days[row.period, row.workload][row.block]
            served = (row.capacity - row.standby) * traffic.demand / traffic.required if traffic.demand else 0
            amount = served * facts.hours_of(row.block) * price
            yield Payment(Category.LEDGER_CATEGORY_SERVING, facts.period_of[row.period], row.workload, amount)
    for usage in plan.serverless:
        _, bill = tokens_and_bill(facts, days, usage)
        yield Payment(Category.LEDGER_CATEGORY_SERVERLESS, facts.period_of[usage.period], usage.offer, bill)
