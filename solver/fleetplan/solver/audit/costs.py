"""Prices a plan from scratch: every payment that its decisions and allocations lead to."""

from collections import defaultdict
from collections.abc import Iterator

from fleetplan.solver.audit.carbon import offer_tonnes, site_tonnes
from fleetplan.solver.audit.demand import BlockDemand, Days
from fleetplan.solver.audit.estate import Estate
from fleetplan.solver.audit.facts import Facts, at
from fleetplan.solver.audit.payments import Payment, asset_payments
from fleetplan.solver.audit.pins import change_penalty
from fleetplan.solver.audit.power import Supplies, mean_draw
from fleetplan.solver.audit.runs import work_left, work_of
from fleetplan.solver.audit.serverless import tokens_and_bill
from fleetplan.solver.audit.tax import taxes
from fleetplan.solver.audit.timelines import Timeline
from fleetplan.v1 import LedgerCategory as Category
from fleetplan.v1 import Plan


def price_plan(facts: Facts, estate: Estate, days: Days, supplies: Supplies, plan: Plan) -> list[Payment]:
    everything = (
        *asset_payments(facts, estate, plan),
        *operating_payments(facts, estate, days, supplies, plan),
        *(row for timeline in estate.timelines.values() for row in _contract(facts, timeline)),
        *_commitments(facts, estate),
    )
    priced = [row for row in everything if row.amount and row.period >= 0]
    return [*priced, *taxes(facts, estate, plan, priced)]


def operating_payments(
    facts: Facts, estate: Estate, days: Days, supplies: Supplies, plan: Plan
) -> Iterator[Payment]:
    """What it costs to run sites, units and rentals, and to serve with them."""
    for timeline in estate.timelines.values():
        yield from _running(facts, estate, timeline)
    yield from _supplied(facts, supplies)
    yield from _carbon(facts, estate, supplies, plan)
    yield from _rentals(estate)
    yield from _serving(facts, days, plan)


def penalty(facts: Facts, days: Days, plan: Plan) -> tuple[float, float]:
    """The discounted price of all shortfalls and changes, and what it would be if nothing were served."""
    total = ceiling = change_penalty(facts, plan)
    for (label, name), day in days.items():
        workload = facts.workloads[name]
        discount = facts.discount(facts.period_of[label])
        unserved_price = workload.unserved_cost_per_demand_hour
        buffer_price = workload.thin_buffer_cost_per_demand_hour
        for traffic in day.values():
            hours = facts.hours * traffic.share * discount
            total += (traffic.unserved * unserved_price + traffic.missing_buffer * buffer_price) * hours
            most_short = max(traffic.required, traffic.demand / workload.target_utilization)
            ceiling += most_short * max(unserved_price, buffer_price) * hours
    for run in facts.runs.values():
        price = run.unserved_cost_per_demand_hour * facts.discount(facts.period_of[run.training.deadline])
        total += work_left(facts, plan, run) * price
        ceiling += work_of(run) * price
    return total, ceiling


def _running(facts: Facts, estate: Estate, timeline: Timeline) -> Iterator[Payment]:
    site, name, year = timeline.site, timeline.site.id, facts.years(1)
    held = [(facts.systems[system], counts) for system, counts in estate.units[name].items()]
    pods = [(facts.equipment[kind].power_kw, counts) for kind, counts in estate.pods[name].items()]
    draw = mean_draw(facts, estate, site)
    for period in timeline.billed(facts):
        provisioned_kw = sum(kw * counts[period] for kw, counts in pods)
        support = software = 0.0
        for system, counts in held:
            provisioned_kw += counts[period] * system.power_kw
            support += counts[period] * system.support_cost_per_year * year
            software += counts[period] * system.gpus_per_unit * system.software_cost_per_gpu_year * year
        billed_kw = max(provisioned_kw, at(site.contract.min_billed_kw, period))
        energy = draw[period] * facts.hours * at(site.electricity_price_per_kwh, period)
        rent = billed_kw * facts.months * at(site.rent_per_kw_month, period)
        fixed = facts.months * at(site.fixed_cost_per_month, period)
        yield Payment(Category.LEDGER_CATEGORY_SUPPORT, period, name, support)
        yield Payment(Category.LEDGER_CATEGORY_SOFTWARE, period, name, software)
        yield Payment(Category.LEDGER_CATEGORY_ENERGY, period, name, energy)
        yield Payment(Category.LEDGER_CATEGORY_RENT, period, name, rent)
        yield Payment(Category.LEDGER_CATEGORY_FIXED, period, name, fixed)


def _contract(facts: Facts, timeline: Timeline) -> Iterator[Payment]:
    site, last = timeline.site, facts.periods[-1]
    if timeline.left in facts.periods:
        yield Payment(Category.LEDGER_CATEGORY_FEE, timeline.left, site.id, timeline.leaving_fee)
    elif last in timeline.running(facts):
        for period in range(last + 1, timeline.term.stop):
            least = at(site.contract.min_billed_kw, last) * at(site.rent_per_kw_month, last) * facts.months
            yield Payment(Category.LEDGER_CATEGORY_RENT, period, site.id, least)


def _supplied(facts: Facts, supplies: Supplies) -> Iterator[Payment]:
    for (site, period), supplied in supplies.items():
        usual = at(facts.sites[site].electricity_price_per_kwh, period)
        for option, kw in supplied.items():
            for price in (-usual, at(facts.options[option].electricity_price_per_kwh, period, usual)):
                yield Payment(Category.LEDGER_CATEGORY_ENERGY, period, site, kw * facts.hours * price)


def _carbon(facts: Facts, estate: Estate, supplies: Supplies, plan: Plan) -> Iterator[Payment]:
    if prices := facts.problem.carbon.price_per_tonne:
        by_site = site_tonnes(facts, estate, supplies)
        by_offer = offer_tonnes(facts, estate, plan)
        for owner, emitted in (*by_site.items(), *by_offer.items()):
            for period, tonnes in enumerate(emitted):
                yield Payment(Category.LEDGER_CATEGORY_CARBON, period, owner, tonnes * at(prices, period))


def _rentals(estate: Estate) -> Iterator[Payment]:
    for rental in estate.rentals:
        name, prepaid = rental.offer.id, rental.bill * rental.prepaid_fraction
        yield Payment(Category.LEDGER_CATEGORY_RENTAL, rental.term.start, name, prepaid * len(rental.term))
        for period in rental.term:
            yield Payment(Category.LEDGER_CATEGORY_RENTAL, period, name, rental.bill - prepaid)


def _commitments(facts: Facts, estate: Estate) -> Iterator[Payment]:
    for row in facts.problem.cloud_commitments:
        window = facts.window_of(row)
        rentals = [rental for rental in estate.rentals if rental.offer.id in row.offers]
        bills = [rental.bill for rental in rentals for period in rental.term if period in window]
        if bills or not row.avoidable:
            shortfall = max(row.min_spend - row.spent - sum(bills), 0)
            yield Payment(Category.LEDGER_CATEGORY_RENTAL, window[-1], row.id, shortfall)


def _serving(facts: Facts, days: Days, plan: Plan) -> Iterator[Payment]:
    offered: defaultdict[tuple[str, str, str], list[tuple[float, float]]] = defaultdict(list)
    for row in facts.sized(plan):
        if prices := facts.workloads[row.workload].serving_cost_per_demand_hour:
            price = prices.get(facts.region(row), 0.0)
            offered[row.period, row.workload, row.block].append((price, row.capacity - row.standby))
    for (label, name, block), capacities in offered.items():
        amount = _hourly_serving_cost(days[label, name][block], capacities) * facts.hours_of(block)
        yield Payment(Category.LEDGER_CATEGORY_SERVING, facts.period_of[label], name, amount)
    for usage in plan.serverless:
        _, bill = tokens_and_bill(facts, days, usage)
        yield Payment(Category.LEDGER_CATEGORY_SERVERLESS, facts.period_of[usage.period], usage.offer, bill)


def _hourly_serving_cost(traffic: BlockDemand, capacities: list[tuple[float, float]]) -> float:
    """An hour's cost, from each allocation's price and active capacity. The cheapest fill up first."""
    filled = traffic.demand / traffic.required if traffic.demand else 0
    cost = 0.0
    displaced = max(-traffic.excess * filled - traffic.unserved, 0)
    for price, capacity in sorted(capacities):
        extra = min(displaced, capacity * (1 - filled))
        cost += (capacity * filled + extra) * price
        displaced -= extra
    return cost
