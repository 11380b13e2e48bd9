"""Checks that the tail runs and sells only what the plan leaves, and prices what is paid for that once."""

from collections import defaultdict
from collections.abc import Iterator

from fleetplan.solver.audit.estate import Estate, departures
from fleetplan.solver.audit.facts import NEVER, Facts, Violation, at, compare
from fleetplan.solver.audit.money import Payment
from fleetplan.solver.audit.purchases import adoption_cost
from fleetplan.solver.audit.tail.facts import EXISTING, FRESH, LEFT, fresh, passes
from fleetplan.solver.audit.tail.halls import TailHalls
from fleetplan.solver.audit.tail.prices import Prices
from fleetplan.solver.audit.tail.steps import Steps
from fleetplan.v1 import ExistingUnits, LedgerCategory, Plan

_TRACE = 1e-6  # Fewer units than this are a solver's noise.


def check_left(facts: Facts, left: Estate, steps: Steps, plan: Plan) -> Iterator[Violation]:
    """Checks that the tail runs and sells no more than is left. A site and its retrofit count as one."""
    tail = plan.tail
    original = {name: site.build.replaces or name for name, site in facts.sites.items()}
    # By noun, source, id and site, and then by step.
    available: defaultdict[tuple[str, int, str, str], list[float]] = defaultdict(
        lambda: [0.0] * len(steps.spans)
    )

    def add(key: tuple[str, int, str, str], amount: float, first: int, end: int) -> None:
        for step, share in enumerate(steps.shares(first, end) if end > steps.first else ()):
            available[key][step] += amount * share

    for sale in (sale for sale in tail.sales if sale.existing):
        row = facts.existing[sale.existing]
        yield from compare("sales", row.id, sale, system=row.system, site=row.site, last_period="")
    for row in facts.problem.existing_fleet:
        end, kept = _kept(facts, plan, row)
        unsold = kept - sum(sale.units for sale in tail.sales if row.id and sale.existing == row.id)
        first = facts.calendar.index(row.first_period)
        if unsold < kept and (passes(0, unsold) or not first < steps.first <= end):
            yield Violation("sales", f"More of {row.id} is sold than is there.")
        if end == NEVER:
            end = steps.first + facts.life(facts.systems[row.system].service_life_months)
        add(("units", EXISTING, row.system, original[row.site]), unsold, first, end)
    owned: defaultdict[tuple[str, str, str], float] = defaultdict(float)
    for order in left.deliveries:
        add(("units", LEFT, order.system.id, original[order.site]), order.units, order.arrives, order.end)
        if not order.lease_term and order.arrives < steps.first < order.end:
            owned[order.system.id, order.site, facts.calendar.label(order.end - 1)] += order.units
    for sale in (sale for sale in tail.sales if not sale.existing):
        batch = sale.system, sale.site, sale.last_period
        if batch not in owned or passes(sale.units, owned.pop(batch)):
            yield Violation("sales", f"More of {sale.system} in {sale.site} is sold than is owned.")
            return
        end = facts.period_after(sale.last_period)
        add(("units", LEFT, sale.system, original[sale.site]), -sale.units, steps.first, end)
    for equipment, site, pods, since in left.batches:
        end = NEVER if since is None else since + facts.life(equipment.service_life_months)
        add(("pods", LEFT, equipment.id, original[site]), pods, 0, end)
    for rental in left.rentals:
        add(("GPUs", LEFT, rental.offer.id, ""), rental.gpus, rental.term.start, rental.term.stop)

    running: defaultdict[tuple[tuple[str, int, str, str], str], float] = defaultdict(float)
    for held in tail.units:
        running[("units", held.source, held.system, original[held.site]), held.period] += held.units
    for installed in tail.pods:
        kind, site = installed.equipment, original[installed.site]
        running[("pods", installed.source, kind, site), installed.period] += installed.pods
    for rented in tail.rentals:
        running[("GPUs", rented.source, rented.offer, ""), rented.period] += rented.gpus
    for (key, label), amount in running.items():
        noun, source, name, _ = key
        if source != FRESH and passes(amount, available[key][steps.labels.index(label)]):
            yield Violation("tail", f"More {noun} of {name} run in {label} than the plan leaves.")


def lump_sums(
    facts: Facts, steps: Steps, halls: TailHalls, prices: Prices, priced: list[Payment], plan: Plan
) -> Iterator[float]:
    """The tail's one-off payments and receipts, each discounted to the horizon's end."""
    last = facts.periods[-1]
    for sale in plan.tail.sales:
        if row := facts.existing.get(sale.existing):
            yield -sale.units * (at(row.resale_value, last) - row.removal_cost)
        else:
            yield -sale.units * prices.resale(sale.system, sale.last_period)
    for row in facts.problem.existing_fleet:
        end, kept = _kept(facts, plan, row)
        yield kept * max(row.removal_cost - at(row.resale_value, last), 0) * steps.worth(end)
    for system in facts.systems.keys() - {order.system for order in plan.orders}:
        if sum(row.units for row in fresh(plan.tail.units) if row.system == system) > _TRACE:
            yield adoption_cost(facts, system)
    for name, hall in halls.halls.items():
        if hall.site.HasField("contract") and hall.left == NEVER:
            contract = hall.site.contract
            ends = halls.given_up.get(name, NEVER) if contract.renews else hall.term.stop
            yield contract.end_fee * steps.worth(ends)
    for payment in priced:  # The tail pays rent as any period does, so what the ledger holds comes off.
        if payment.category == LedgerCategory.LEDGER_CATEGORY_RENT:
            yield -payment.amount * steps.worth(payment.period)


def _kept(facts: Facts, plan: Plan, row: ExistingUnits) -> tuple[int, int]:
    """The first period without the units of a row that are never retired, and their number."""
    return max(departures(facts, plan, row).items())
