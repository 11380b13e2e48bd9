"""The two lines of a ledger that are not cash: the opening value and the residual value."""

import math
from collections.abc import Iterator

from fleetplan.solver.audit.assets import works_payments
from fleetplan.solver.audit.estate import Estate
from fleetplan.solver.audit.facts import NEVER, Facts, at
from fleetplan.solver.audit.money import OPENING_VALUE, RESIDUAL_VALUE, Payment
from fleetplan.solver.audit.purchases import signed_of
from fleetplan.v1 import Plan


def values(facts: Facts, estate: Estate, plan: Plan) -> Iterator[Payment]:
    """They rest on the tail's figures, which have checks of their own."""
    if plan.HasField("tail"):
        yield Payment(
            RESIDUAL_VALUE, len(facts.periods), "", plan.tail.cost - plan.tail.cost_with_nothing_left
        )
        for owner, value in _opening_values(facts, estate):
            yield Payment(OPENING_VALUE, 0, owner, value)
        yield Payment(OPENING_VALUE, 0, "", plan.tail.opening_value_in_use)


def _opening_values(facts: Facts, estate: Estate) -> Iterator[tuple[str, float]]:
    index = facts.calendar.index
    for row in facts.problem.existing_fleet:
        end = index(row.last_period) + 1 if row.last_period else NEVER
        share = _share_left(
            facts, facts.life(facts.systems[row.system].service_life_months), index(row.first_period), end
        )
        sold = at(row.resale_value, 0) - row.removal_cost if end >= 0 else 0
        yield row.site, row.units * max(_price_today(facts, row.system, row.unit_cost) * share, sold)
    for order in signed_of(facts, Plan()):
        if order.price:
            units = order.units * min(order.terms.paid / order.price, 1)
            share = _share_left(facts, order.life, order.arrives, order.arrives + order.life)
            yield order.site, units * _price_today(facts, order.system.id, order.terms.unit_price) * share
    for rental in estate.rentals:
        if rental.term.start < 0:
            yield rental.offer.id, rental.bill * rental.prepaid_fraction * _service(facts, rental.term.stop)
    for name, works in (
        *((name, hall.works) for name, hall in estate.halls.items()),
        *estate.options.items(),
    ):
        if works and works.starts < 0:
            paid = math.fsum(row.amount for row in works_payments(facts, 0, name, works) if row.period < 0)
            life = facts.life(works.terms.service_life_months)
            yield name, paid * _share_left(facts, life, 0, min(works.ready, 0) + life)
    for equipment, site, pods, since in estate.batches:
        if since is None or since < 0:
            life = facts.life(equipment.service_life_months)
            yield (
                site,
                pods * equipment.cost * _share_left(facts, life, 0, NEVER if since is None else since + life),
            )


def _price_today(facts: Facts, name: str, otherwise: float) -> float:
    system, today = facts.systems[name], facts.labels[0]  # Labels sort as periods do.
    prices = [
        quote.unit_price[0]
        for quote in facts.problem.quotes
        if quote.system == name
        and quote.unit_price
        and quote.valid_from <= today <= (quote.valid_until or today)
    ]
    if system.unit_price and (system.orderable or not prices):
        prices.append(system.unit_price[0])
    return min(prices, default=otherwise)


def _service(facts: Facts, periods: int) -> float:
    return math.fsum(facts.discount(period) for period in range(periods))


def _share_left(facts: Facts, life: int, first: int, end: int) -> float:
    start = max(first, 0)
    return facts.discount(start) * _service(facts, min(end - start, life)) / _service(facts, life)
