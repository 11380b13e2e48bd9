"""The two lines of a ledger that are not cash: the opening value and the residual value."""

import math
from collections.abc import Iterator

from fleetplan.solver.audit.estate import Estate
from fleetplan.solver.audit.facts import NEVER, Facts, at
from fleetplan.solver.audit.payments import OPENING_VALUE, RESIDUAL_VALUE, Payment, project_payments
from fleetplan.solver.audit.purchases import signed_of
from fleetplan.v1 import Plan


def value_lines(facts: Facts, estate: Estate, plan: Plan) -> Iterator[Payment]:
    """The residual and opening values. They rest on the tail's figures, which have checks of their own."""
    if plan.HasField("tail"):
        residual = plan.tail.cost - plan.tail.cost_with_nothing_left
        yield Payment(RESIDUAL_VALUE, len(facts.periods), "", residual)
        for owner, value in _opening_values(facts, estate):
            yield Payment(OPENING_VALUE, 0, owner, value)
        yield Payment(OPENING_VALUE, 0, "", plan.tail.opening_value_in_use)


def _opening_values(facts: Facts, estate: Estate) -> Iterator[tuple[str, float]]:
    for row in facts.problem.existing_fleet:
        end = facts.period_after(row.last_period)
        life = facts.life(facts.systems[row.system].service_life_months)
        share = _share_left(facts, life, facts.calendar.index(row.first_period), end)
        sold = at(row.resale_value, 0) - row.removal_cost if end >= 0 else 0
        yield row.site, row.units * max(_price_today(facts, row.system, row.unit_cost) * share, sold)
    for order in signed_of(facts, Plan()):
        if order.price:
            units = order.units * min(order.terms.paid / order.price, 1)
            share = _share_left(facts, order.life, order.arrives, order.end)
            yield order.site, units * _price_today(facts, order.system.id, order.terms.unit_price) * share
    for rental in estate.rentals:
        if rental.term.start < 0:
            yield (
                rental.offer.id,
                rental.bill * rental.prepaid_fraction * _discounted_periods(facts, rental.term.stop),
            )
    for name, project in estate.projects:
        if project.starts < 0:
            paid = math.fsum(row.amount for row in project_payments(facts, name, project) if row.period < 0)
            life = facts.life(project.terms.service_life_months)
            yield name, paid * _share_left(facts, life, 0, min(project.ready, 0) + life)
    for equipment, site, pods, since in estate.batches:
        if since is None or since < 0:
            life = facts.life(equipment.service_life_months)
            end = NEVER if since is None else since + life
            yield site, pods * equipment.cost * _share_left(facts, life, 0, end)


def _price_today(facts: Facts, name: str, otherwise: float) -> float:
    system, today = facts.systems[name], facts.labels[0]  # Labels sort as periods do.
    quotes = [quote for quote in facts.problem.quotes if quote.system == name and quote.unit_price]
    prices = [row.unit_price[0] for row in quotes if row.valid_from <= today <= (row.valid_until or today)]
    if system.unit_price and (system.orderable or not prices):
        prices.append(system.unit_price[0])
    return min(prices, default=otherwise)


def _discounted_periods(facts: Facts, periods: int) -> float:
    return math.fsum(facts.discount(period) for period in range(periods))


def _share_left(facts: Facts, life: int, first: int, end: int) -> float:
    """The discounted share of a life that is left for the periods from `first` up to `end`."""
    start = max(first, 0)
    return (
        facts.discount(start)
        * _discounted_periods(facts, min(end - start, life))
        / _discounted_periods(facts, life)
    )
