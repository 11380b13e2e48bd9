"""A payment, and the payments for what is bought, leased, built and sold."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple, TypeAlias

from fleetplan.solver.audit.estate import Estate, departures
from fleetplan.solver.audit.facts import Facts, at
from fleetplan.solver.audit.purchases import Purchase, Shipment, Signed, adoption_cost, change_fee
from fleetplan.solver.audit.timelines import Project
from fleetplan.v1 import LedgerCategory as Category
from fleetplan.v1 import Milestone, MilestoneEvent, Plan, PowerOption, Quote, SiteBuild

CAPEX = (
    Category.LEDGER_CATEGORY_HARDWARE,
    Category.LEDGER_CATEGORY_BUILD,
    Category.LEDGER_CATEGORY_EQUIPMENT,
    Category.LEDGER_CATEGORY_POWER,
)
RESIDUAL_VALUE = Category.LEDGER_CATEGORY_TERMINAL_VALUE
OPENING_VALUE = Category.LEDGER_CATEGORY_OPENING_VALUE
NOT_SPENDING = (RESIDUAL_VALUE, OPENING_VALUE, Category.LEDGER_CATEGORY_RESALE, Category.LEDGER_CATEGORY_TAX)
Schedule: TypeAlias = list[tuple[int, float]]  # Each stage's period, and its fraction of the price.


class Payment(NamedTuple):
    """An amount in one period. `owner` is the id of the row that the ledger books it to."""

    category: int
    period: int
    owner: str
    amount: float


def asset_payments(facts: Facts, estate: Estate, plan: Plan) -> Iterator[Payment]:
    """All payments for assets. Those before the horizon are sunk, and the caller drops them."""
    for order in estate.purchases:
        yield from _purchase(facts, order)
    # Orders that are signed together and arrive together, on the same terms, pay one order_cost.
    shipments = {
        (row.system.id, row.terms.id, row.site, row.placed, row.arrives): row for row in estate.purchases
    }
    for order in shipments.values():
        cost = at(order.terms.order_cost, order.placed)
        yield Payment(Category.LEDGER_CATEGORY_ORDER, order.arrives, order.site, cost)
    for system in sorted({order.system.id for order in estate.purchases}):
        first = min(order.placed for order in estate.purchases if order.system.id == system)
        yield Payment(Category.LEDGER_CATEGORY_ORDER, first, "", adoption_cost(facts, system))
    for signed in estate.signed:
        yield from _signed(facts, signed)
    for change in plan.order_changes:
        terms = facts.signed_orders[change.signed_order]
        yield Payment(Category.LEDGER_CATEGORY_FEE, 0, terms.site, change_fee(terms, change))
    for name, project in estate.projects:
        yield from project_payments(facts, name, project)
    for equipment, site, pods, since in estate.batches:
        if since is not None:
            yield Payment(Category.LEDGER_CATEGORY_EQUIPMENT, since, site, pods * equipment.cost)
    yield from _departure_payments(facts, plan)


def order_schedule(facts: Facts, terms: Quote, placed: int, arrives: int) -> Schedule:
    """When an order is paid for: its deposit, its milestones, and the rest on delivery."""
    stages = [(placed, terms.deposit_fraction), *_milestones(facts, terms.payments, placed, arrives)]
    return [*stages, (arrives, 1 - sum(fraction for _, fraction in stages))]


def project_schedule(facts: Facts, terms: SiteBuild | PowerOption, starts: int, ready: int) -> Schedule:
    """When a build or a power option is paid for: its milestones, and the rest at its start."""
    stages = list(_milestones(facts, terms.payments, starts, ready))
    return [*stages, (starts, 1 - sum(fraction for _, fraction in stages))]


def _milestones(
    facts: Facts, rows: Iterable[Milestone], start: int, ready: int
) -> Iterator[tuple[int, float]]:
    for row in rows:
        event = ready if row.after == MilestoneEvent.MILESTONE_EVENT_DELIVERY else start
        yield event + facts.duration(row.months), row.fraction


def _lease(order: Shipment) -> Iterator[Payment]:
    for period in range(order.arrives, order.arrives + order.lease_term):
        yield Payment(Category.LEDGER_CATEGORY_LEASE, period, order.site, order.lease_bill)


def _purchase(facts: Facts, order: Purchase) -> Iterator[Payment]:
    site = facts.sites[order.site]
    freight = order.units * site.freight_per_unit.get(order.system.id, 0)
    for cost in (freight, order.price * site.duty_fraction):
        yield Payment(Category.LEDGER_CATEGORY_ORDER, order.arrives, order.site, cost)
    yield from _lease(order)
    stages = order_schedule(facts, order.terms, order.placed, order.arrives)
    for owner, amount in ((order.site, order.price), (order.terms.id, -order.discount)):
        if amount:
            for period, fraction in stages:
                yield Payment(Category.LEDGER_CATEGORY_HARDWARE, period, owner, amount * fraction)


def _signed(facts: Facts, order: Signed) -> Iterator[Payment]:
    first_promised = facts.calendar.index(order.terms.delivery_period)
    rest = order.price - order.terms.paid
    for due in order.terms.due:
        period = facts.calendar.index(due.period)
        if period >= first_promised and not due.fixed:
            period += order.arrives - first_promised
        yield Payment(Category.LEDGER_CATEGORY_HARDWARE, period, order.site, due.amount)
        rest -= due.amount
    yield Payment(Category.LEDGER_CATEGORY_HARDWARE, order.arrives, order.site, max(rest, 0))
    yield Payment(Category.LEDGER_CATEGORY_ORDER, order.arrives, order.site, order.terms.delivery_cost)
    yield from _lease(order)


def project_payments(facts: Facts, owner: str, project: Project) -> Iterator[Payment]:
    is_build = isinstance(project.terms, SiteBuild)
    category = Category.LEDGER_CATEGORY_BUILD if is_build else Category.LEDGER_CATEGORY_POWER
    for period, fraction in project_schedule(facts, project.terms, project.starts, project.ready):
        yield Payment(category, period, owner, project.terms.cost * fraction)


def _departure_payments(facts: Facts, plan: Plan) -> Iterator[Payment]:
    for row in facts.problem.existing_fleet:
        if not (row.resale_value or row.removal_cost):
            continue
        for period, units in departures(facts, plan, row).items():
            if period in facts.periods:
                resale = units * at(row.resale_value, period)
                yield Payment(Category.LEDGER_CATEGORY_FEE, period, row.site, units * row.removal_cost)
                yield Payment(Category.LEDGER_CATEGORY_RESALE, period, row.site, -resale)
