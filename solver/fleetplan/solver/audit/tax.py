"""Works out the tax that a plan's expenses and depreciation save."""

from collections import defaultdict
from collections.abc import Iterator

from fleetplan.solver.audit.estate import Estate
from fleetplan.solver.audit.facts import NEVER, Facts
from fleetplan.solver.audit.money import CAPEX, Payment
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
        yield from _write_down(facts, order.system, order.price - order.discount, order.arrives, order.life)
    for signed in estate.signed:
        yield from _write_down(facts, signed.system, signed.price, signed.arrives, signed.life)
    for works in (*(hall.works for hall in estate.halls.values()), *estate.options.values()):
        if works:
            yield from _write_down(facts, works.terms, works.terms.cost, works.ready, NEVER)
    for equipment, _, pods, since in estate.batches:
        if since is not None:
            life = facts.life(equipment.service_life_months)
            yield from _write_down(facts, equipment, pods * equipment.cost, since, life)
    for change in plan.order_changes:
        if change.cancelled:
            yield 0, facts.signed_orders[change.signed_order].paid


def _write_down(
    facts: Facts, kind: System | SiteBuild | PowerOption | Equipment, price: float, since: int, life: int
) -> Iterator[tuple[int, float]]:
    step = price * facts.months / (kind.depreciation_months or kind.service_life_months)
    end, book = min(since + life, max(len(facts.periods), since)), price
    for period in range(since, end):
        yield period, min(step, book)
        book -= min(step, book)
    yield end, book
