"""Works out the tax that a plan's expenses and depreciation save."""

from collections import defaultdict
from collections.abc import Iterator

from fleetplan.solver.audit.estate import Estate, departures
from fleetplan.solver.audit.facts import NEVER, Facts
from fleetplan.solver.audit.payments import CAPEX, Payment
from fleetplan.v1 import Equipment, LedgerCategory, Plan, PowerOption, SiteBuild, System


def taxes(facts: Facts, estate: Estate, plan: Plan, priced: list[Payment]) -> Iterator[Payment]:
    if not (rate := facts.problem.finance.tax_rate):
        return
    deducted: defaultdict[int, float] = defaultdict(float)
    for payment in priced:
        if payment.category not in CAPEX:
            deducted[payment.period] += payment.amount
    for period, amount in _depreciation(facts, estate, plan):
        if period >= 0:
            deducted[period] += amount
    for period, amount in deducted.items():
        yield Payment(LedgerCategory.LEDGER_CATEGORY_TAX, period, "", -rate * amount)


def _depreciation(facts: Facts, estate: Estate, plan: Plan) -> Iterator[tuple[int, float]]:
    for order in estate.purchases:
        yield from write_down(facts, order.system, order.price - order.discount, order.arrives, order.life)
    for signed in estate.signed:
        yield from write_down(facts, signed.system, signed.price, signed.arrives, signed.life)
    for _, project in estate.projects:
        yield from write_down(facts, project.terms, project.terms.cost, project.ready, NEVER)
    for equipment, _, pods, since in estate.batches:
        if since is not None:
            life = facts.life(equipment.service_life_months)
            yield from write_down(facts, equipment, pods * equipment.cost, since, life)
    for row in facts.problem.existing_fleet:
        if row.unit_cost:
            since = facts.calendar.index(row.in_service_since)
            system = facts.systems[row.system]
            for gone, units in departures(facts, plan, row).items():
                yield from write_down(facts, system, units * row.unit_cost, since, max(gone - since, 0))
    for change in plan.order_changes:
        if change.cancelled:
            yield 0, facts.signed_orders[change.signed_order].paid


def write_down(
    facts: Facts, kind: System | SiteBuild | PowerOption | Equipment, price: float, since: int, life: int
) -> Iterator[tuple[int, float]]:
    """The period and amount of each deduction. With no residual value, the horizon ends them."""
    months = kind.depreciation_months or kind.service_life_months
    end = since + min(life, facts.duration(months))
    book_value = price
    if not facts.values_what_is_left:
        end = min(end, max(len(facts.periods), since))
    for period in range(since, end):
        charge = price * min(facts.months, months - (period - since) * facts.months) / months
        yield period, charge
        book_value -= charge
    yield end, book_value
