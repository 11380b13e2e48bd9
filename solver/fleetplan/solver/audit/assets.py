"""Prices what is bought, leased, built and sold. What falls before the horizon is dropped later, as sunk."""

from collections.abc import Iterable, Iterator

from fleetplan.solver.audit.estate import Estate, departures
from fleetplan.solver.audit.facts import Facts, at
from fleetplan.solver.audit.halls import Works
from fleetplan.solver.audit.money import Payment
from fleetplan.solver.audit.purchases import Delivery, Purchase, Signed, adoption_cost, change_fee
from fleetplan.v1 import LedgerCategory as Category
from fleetplan.v1 import Milestone, MilestoneEvent, Plan


def asset_payments(facts: Facts, estate: Estate, plan: Plan) -> Iterator[Payment]:
    for order in estate.purchases:
        yield from _purchase(facts, order)
    for order in {
        (each.system.id, each.terms.id, each.site, each.arrives): each for each in estate.purchases
    }.values():
        yield Payment(
            Category.LEDGER_CATEGORY_ORDER,
            order.arrives,
            order.site,
            at(order.terms.order_cost, order.placed),
        )
    for system in sorted({order.system.id for order in estate.purchases}):
        first = min(order.placed for order in estate.purchases if order.system.id == system)
        yield Payment(Category.LEDGER_CATEGORY_ORDER, first, "", adoption_cost(facts, system))
    for signed in estate.signed:
        yield from _signed(facts, signed)
    for change in plan.order_changes:
        terms = facts.signed_orders[change.signed_order]
        yield Payment(Category.LEDGER_CATEGORY_FEE, 0, terms.site, change_fee(terms, change))
    for name, hall in estate.halls.items():
        if hall.works:
            yield from works_payments(facts, Category.LEDGER_CATEGORY_BUILD, name, hall.works)
    for name, works in estate.options.items():
        yield from works_payments(facts, Category.LEDGER_CATEGORY_POWER, name, works)
    for equipment, site, pods, since in estate.batches:
        if since is not None:
            yield Payment(Category.LEDGER_CATEGORY_EQUIPMENT, since, site, pods * equipment.cost)
    yield from _existing(facts, plan)


def stages_of(
    facts: Facts, milestones: Iterable[Milestone], start: int, ready: int
) -> list[tuple[int, float]]:
    """The period and the fraction of each."""
    return [
        (
            (ready if row.after == MilestoneEvent.MILESTONE_EVENT_DELIVERY else start)
            + facts.wait(row.months),
            row.fraction,
        )
        for row in milestones
    ]


def _lease(order: Delivery) -> Iterator[Payment]:
    term = range(order.arrives, order.arrives + order.lease_term)
    for period in term:
        yield Payment(Category.LEDGER_CATEGORY_LEASE, period, order.site, order.lease_bill)


def _purchase(facts: Facts, order: Purchase) -> Iterator[Payment]:
    site = facts.sites[order.site]
    for cost in (
        order.units * site.freight_per_unit.get(order.system.id, 0),
        order.price * site.duty_fraction,
    ):
        yield Payment(Category.LEDGER_CATEGORY_ORDER, order.arrives, order.site, cost)
    yield from _lease(order)
    stages = [(order.placed, order.terms.deposit_fraction)]
    stages += stages_of(facts, order.terms.payments, order.placed, order.arrives)
    stages.append((order.arrives, 1 - sum(fraction for _, fraction in stages)))
    for owner, amount in ((order.site, order.price), (order.terms.id, -order.discount)):
        if amount:
            for period, fraction in stages:
                yield Payment(Category.LEDGER_CATEGORY_HARDWARE, period, owner, amount * fraction)


def _signed(facts: Facts, order: Signed) -> Iterator[Payment]:
    first_promised, rest = facts.calendar.index(order.terms.delivery_period), order.price - order.terms.paid
    for due in order.terms.due:
        period = facts.calendar.index(due.period)
        if period >= first_promised and not due.fixed:
            period += order.arrives - first_promised
        yield Payment(Category.LEDGER_CATEGORY_HARDWARE, period, order.site, due.amount)
        rest -= due.amount
    yield Payment(Category.LEDGER_CATEGORY_HARDWARE, order.arrives, order.site, max(rest, 0))
    yield Payment(Category.LEDGER_CATEGORY_ORDER, order.arrives, order.site, order.terms.delivery_cost)
    yield from _lease(order)


def works_payments(facts: Facts, category: int, owner: str, works: Works) -> Iterator[Payment]:
    terms = works.terms
    stages = stages_of(facts, terms.payments, works.starts, works.ready)
    for period, fraction in [*stages, (works.starts, 1 - sum(fraction for _, fraction in stages))]:
        yield Payment(category, period, owner, terms.cost * fraction)


def _existing(facts: Facts, plan: Plan) -> Iterator[Payment]:
    for row in facts.problem.existing_fleet:
        if not (row.resale_value or row.removal_cost):
            continue
        for period, units in departures(facts, plan, row).items():
            if period not in facts.periods:
                continue
            yield Payment(Category.LEDGER_CATEGORY_FEE, period, row.site, units * row.removal_cost)
            yield Payment(
                Category.LEDGER_CATEGORY_RESALE, period, row.site, -units * at(row.resale_value, period)
            )
