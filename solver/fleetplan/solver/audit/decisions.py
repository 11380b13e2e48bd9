"""Checks that each order, build and rental is on offer, and works out the fleet that they make."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from fleetplan.solver.audit.facts import Facts, Units, Violation, at, compare, exceeds
from fleetplan.v1 import Build, Order, Plan, Rental

_HALF_A_CENT = 0.00501


@dataclass(frozen=True)
class Estate:
    units: defaultdict[str, Units]  # By site.
    open_from: dict[str, int]  # By site. One that never opens is left out.
    rented: dict[tuple[str, str], list[int]]  # GPUs by offer and block, then by period.


def estate_of(facts: Facts, plan: Plan) -> Estate:
    units = facts.existing_units(facts.problem.existing_fleet)
    for order in plan.orders:
        life = facts.life(facts.systems[order.system].service_life_months)
        for period in facts.periods[facts.period_of[order.delivery_period] :][:life]:
            units[order.site][order.system][period] += order.units
    open_from = {site.id: 0 for site in facts.problem.sites if not site.HasField("build")}
    open_from |= {build.site: facts.period_of[build.ready_period] for build in plan.builds}
    return Estate(units, open_from, _rented(facts, plan))


def _rented(facts: Facts, plan: Plan) -> dict[tuple[str, str], list[int]]:
    rented = {(offer, block): [0] * len(facts.periods) for offer in facts.offers for block in facts.blocks}
    for rental in plan.rentals:
        term = facts.wait(facts.offers[rental.offer].term_months)
        for period in facts.periods[facts.period_of[rental.start_period] :][:term]:
            for block in [rental.block] if rental.block else facts.blocks:
                rented[rental.offer, block][period] += rental.gpus
    return rented


def check_decisions(facts: Facts, plan: Plan) -> Iterator[Violation]:
    violations = [
        *(found for order in plan.orders for found in _check_order(facts, order)),
        *(found for build in plan.builds for found in _check_build(facts, build)),
        *(found for rental in plan.rentals for found in _check_rental(facts, rental)),
    ]
    yield from violations or _check_together(facts, plan)


def _check_order(facts: Facts, order: Order) -> Iterator[Violation]:
    name = f"the order of {order.system} for {order.site} in {order.order_period}"
    system, placed = facts.systems.get(order.system), facts.period_of.get(order.order_period)
    if system is None or placed is None or order.site not in facts.sites:
        yield Violation("orders", f"The problem lacks the system, site or period of {name}.")
    elif not system.orderable or not system.unit_price:
        yield Violation("orderable", f"{order.system} cannot be ordered.")
    elif facts.period_of.get(order.delivery_period) != placed + facts.wait(system.lead_time_months):
        yield Violation("lead_time_months", f"Delivery of {name} is off its lead time, or past the horizon.")
    elif order.units <= 0 or order.units % system.order_multiple:
        yield Violation("order_multiple", f"The size of {name} is not a multiple of {system.order_multiple}.")
    else:
        price = at(system.unit_price, placed)
        yield from compare(
            "orders",
            name,
            order,
            2 * _HALF_A_CENT,
            gpus=order.units * system.gpus_per_unit,
            it_kw=order.units * system.power_kw,
            unit_price=price,
            capex=order.units * price,
            deposit=order.units * price * system.deposit_fraction,
        )


def _check_build(facts: Facts, build: Build) -> Iterator[Violation]:
    site, started = facts.sites.get(build.site), facts.period_of.get(build.start_period)
    if site is None or started is None or not site.HasField("build"):
        yield Violation("builds", f"{build.site} cannot be built in {build.start_period}.")
    elif facts.period_of.get(build.ready_period) != started + facts.wait(site.build.lead_time_months):
        yield Violation("lead_time_months", f"{build.site} opens off its lead time, or past the horizon.")
    else:
        yield from compare("builds", build.site, build, _HALF_A_CENT, cost=site.build.cost)


def _check_rental(facts: Facts, rental: Rental) -> Iterator[Violation]:
    name = f"the rental from {rental.offer} in {rental.start_period}"
    offer, started = facts.offers.get(rental.offer), facts.period_of.get(rental.start_period)
    if offer is None or started is None:
        yield Violation("rentals", f"The problem lacks the offer or period of {name}.")
    elif rental.block not in (facts.blocks if offer.hourly else [""]):
        yield Violation("hourly", f"{rental.offer} is not for rent in the hours of {name}.")
    elif rental.gpus <= 0 or rental.gpus % offer.gpu_multiple:
        yield Violation("gpu_multiple", f"The size of {name} is not a multiple of {offer.gpu_multiple}.")
    else:
        term, price = facts.wait(offer.term_months), at(offer.price_per_gpu_hour, started)
        yield from compare(
            "rentals",
            name,
            rental,
            _HALF_A_CENT,
            system=offer.system,
            last_period=facts.calendar.label(started + term - 1),
            price_per_gpu_hour=price,
            cost=rental.gpus * price * facts.hours_of(rental.block) * term,
        )


def _check_together(facts: Facts, plan: Plan) -> Iterator[Violation]:
    for site, times in Counter(build.site for build in plan.builds).items():
        if times > 1:
            yield Violation("builds", f"{site} is built {times} times.")
    delivered: Counter[tuple[str, str]] = Counter()
    for order in plan.orders:
        delivered[order.system, order.delivery_period] += order.units
    for (system, label), units in delivered.items():
        if exceeds(units, most := at(facts.systems[system].max_deliveries, facts.period_of[label], math.inf)):
            yield Violation(
                "max_deliveries", f"{units} {system} arrive in {label}, and the limit is {most:g}."
            )
    for (offer, _), running in _rented(facts, plan).items():
        for period, gpus in enumerate(running):
            if exceeds(gpus, most := at(facts.offers[offer].max_gpus, period, math.inf)):
                label = facts.labels[period]
                yield Violation(
                    "max_gpus", f"{offer} runs {gpus} GPUs in {label}, and the limit is {most:g}."
                )
