"""Checks that the tail runs, sells and displaces only what it may of what the plan leaves."""

from collections import defaultdict
from collections.abc import Iterator

from fleetplan.solver.audit.estate import Estate, departures
from fleetplan.solver.audit.facts import NEVER, Facts, Violation, at, compare
from fleetplan.solver.audit.payments import Payment
from fleetplan.solver.audit.purchases import adoption_cost
from fleetplan.solver.audit.sites import fractional_racks, limits_of, totals
from fleetplan.solver.audit.tail.facts import EXISTING, FRESH, LEFT, TailFacts, fresh, overshoots
from fleetplan.solver.audit.tail.prices import Prices
from fleetplan.solver.audit.tail.steps import TailCalendar
from fleetplan.solver.audit.tail.timelines import TailTimelines
from fleetplan.v1 import ExistingUnits, LedgerCategory, Plan, Tail

_TRACE = 1e-6  # Fewer units than this are a solver's noise.


def check_left(facts: Facts, left: Estate, steps: TailCalendar, plan: Plan) -> Iterator[Violation]:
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
        if unsold < kept and (overshoots(0, unsold) or not first < steps.first <= end):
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
        if batch not in owned or overshoots(sale.units, owned.pop(batch)):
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
        if source != FRESH and overshoots(amount, available[key][steps.labels.index(label)]):
            yield Violation("tail", f"More {noun} of {name} run in {label} than the plan leaves.")


def check_places(
    horizon: Facts, facts: TailFacts, left: Estate, running: Estate, tail: Tail
) -> Iterator[Violation]:
    """Checks that fresh units displace none that cannot leave early. `running` is the tail's estate."""
    last = horizon.periods[-1]
    placed = facts.no_units()
    for system, ordered_for, units, end in _immovable(horizon, left, tail):
        timeline = left.timelines[ordered_for]
        if last >= timeline.replaced:
            timeline = left.timelines[timeline.successor]
        if last in timeline.running(horizon):
            for step, share in enumerate(facts.steps.shares(facts.steps.first, end)):
                placed[timeline.site.id][system][step] += units * share
    for row in fresh(tail.units):
        placed[row.site][row.system][facts.period_of[row.period]] += row.units

    for name, label in dict.fromkeys((row.site, row.period) for row in fresh(tail.units)):
        site, step, pods = horizon.sites[name], facts.period_of[label], running.pods[name]
        used = {field: loads[step] for field, loads in totals(facts, site, placed[name], pods).items()}
        used["rack_positions"] = fractional_racks(facts, site, placed[name], pods, step)
        for field, load in used.items():
            if (limits := limits_of(site, field)) and overshoots(load, limits[-1]):
                yield Violation(field, f"Fresh units in {name} take the {field} of others in {label}.")


def _immovable(facts: Facts, left: Estate, tail: Tail) -> Iterator[tuple[str, str, float, int]]:
    """The units that cannot leave early: system, site, count and end. Sales have negative counts."""
    first = len(facts.periods)
    for order in left.deliveries:
        if order.arrives < first < order.end:
            yield order.system.id, order.site, order.units, order.end
    for sale in tail.sales:
        if not sale.existing:
            yield sale.system, sale.site, -sale.units, facts.period_after(sale.last_period)
    for row in facts.problem.existing_fleet:
        if row.last_period and not row.may_retire:
            end = facts.period_after(row.last_period)
            sold = sum(sale.units for sale in tail.sales if row.id and sale.existing == row.id)
            if facts.calendar.index(row.first_period) < first < end:
                yield row.system, row.site, row.units - sold, end


def lump_sums(
    facts: Facts,
    steps: TailCalendar,
    timelines: TailTimelines,
    prices: Prices,
    priced: list[Payment],
    plan: Plan,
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
    for name, timeline in timelines.sites.items():
        if timeline.site.HasField("contract") and timeline.left == NEVER:
            contract = timeline.site.contract
            ends = timelines.given_up.get(name, NEVER) if contract.renews else timeline.term.stop
            yield contract.end_fee * steps.worth(ends)
    for payment in priced:  # The tail pays rent as any period does, so what the ledger holds comes off.
        if payment.category == LedgerCategory.LEDGER_CATEGORY_RENT:
            yield -payment.amount * steps.worth(payment.period)


def _kept(facts: Facts, plan: Plan, row: ExistingUnits) -> tuple[int, int]:
    """The first period without the units of a row that are never retired, and their number."""
    return max(departures(facts, plan, row).items())
