"""What a plan binds the buyer to beyond the prices of its orders, and what it buys only to keep a term."""

from collections import Counter, defaultdict
from collections.abc import Iterator

import numpy as np

from fleetplan.schema.fields import rows_of
from fleetplan.schema.warning_codes import WarningCode
from fleetplan.schema.words import count, listing, money, percent
from fleetplan.solver.arrays import Floats, floor
from fleetplan.solver.inputs.resolve.inputs import Inputs
from fleetplan.v1 import Diagnostic, DiscountKind, Order, Plan, Problem, Quote, SignedOrder


def obligations(inputs: Inputs, plan: Plan) -> Iterator[Diagnostic]:
    yield from _volume_promises(inputs.problem, plan)
    yield from _minimum_spends(inputs, plan)
    if inputs.problem.quotes or inputs.problem.vendors:
        yield from _orders_for_terms(inputs, plan)


def _kept(problem: Problem, plan: Plan) -> list[SignedOrder]:
    cancelled = {row.signed_order for row in plan.order_changes if row.cancelled}
    return [row for row in problem.signed_orders if row.id not in cancelled]


def _volume(problem: Problem, plan: Plan, quote: Quote) -> int:
    signed = sum(row.units for row in _kept(problem, plan) if row.quote == quote.id)
    return signed + sum(row.units for row in plan.orders if row.quote == quote.id)


def _tier(quote: Quote, volume: int) -> tuple[int, float]:
    """The threshold and fraction of the all-units discount that a volume earns."""
    tiers = quote.discounts if quote.discount_kind == DiscountKind.DISCOUNT_KIND_ALL_UNITS else ()
    return max(((row.from_units, row.fraction) for row in tiers if row.from_units <= volume), default=(0, 0))


def _volume_promises(problem: Problem, plan: Plan) -> Iterator[Diagnostic]:
    for path, quote in rows_of(problem, "quotes"):
        orders = [row for row in plan.orders if row.quote == quote.id]
        volume = _volume(problem, plan, quote)
        first = [row for row in orders if row.order_period == orders[0].order_period]
        at_first = volume - sum(row.units for row in orders[len(first) :])
        (threshold, off), (_, earned) = _tier(quote, volume), _tier(quote, at_first)
        if off > earned:
            at_risk = (off - earned) * sum(row.units * row.unit_price for row in first)
            description = (
                f"The {percent(off)} discount under {quote.id} is a promise to order "
                f"{threshold - at_first:,} more {quote.system} after {first[0].order_period}, "
                f"{threshold:,} in all. Without them, the first order costs "
                f"{money(at_risk, problem.currency_code)} more."
            )
            yield WarningCode.VOLUME_PROMISE.at(f"{path}.discounts", description)


def _minimum_spends(inputs: Inputs, plan: Plan) -> Iterator[Diagnostic]:
    problem = inputs.problem
    terms = [(row.offer, row.start_period, row.last_period) for row in plan.rentals]
    terms += [(row.offer, row.start_period, row.last_period) for row in problem.signed_rentals]
    for path, row in rows_of(problem, "cloud_commitments"):
        least = money(row.min_spend, problem.currency_code)
        sentences = []
        offers = [
            offer
            for offer, start, last in terms  # Labels sort as periods do.
            if offer in row.offers and start <= row.last_period and last >= row.first_period
        ]
        if row.avoidable and offers:
            names = listing(sorted(set(offers)))
            sentences.append(f"Renting from {names} commits you to {row.id}: {least} by {row.last_period}.")
        if unspent := sum(line.amount for line in plan.ledger if line.commitment == row.id):
            sentences.append(
                f"{money(unspent, problem.currency_code)} of {row.id}'s minimum spend buys nothing, "
                f"and is due in {row.last_period}."
            )
        if sentences:
            yield WarningCode.MINIMUM_SPEND.at(f"{path}.min_spend", " ".join(sentences))


def _orders_for_terms(inputs: Inputs, plan: Plan) -> Iterator[Diagnostic]:
    idle: defaultdict[tuple[str, str], list[tuple[Order, int]]] = defaultdict(list)
    for order, units in _never_used(inputs, plan):
        idle[order.quote, order.system].append((order, units))
    problem = inputs.problem
    paths = {quote.id: path for path, quote in rows_of(problem, "quotes")}
    quotes = {quote.id: quote for quote in problem.quotes}
    capped = _caps_kept_by(inputs, plan, idle)
    for (name, system), orders in idle.items():
        reasons = [f"keep {vendor} within its share" for vendor in capped if vendor != orders[0][0].vendor]
        if name:
            reasons += _terms_kept_by(problem, plan, quotes[name], orders)
        if reasons:
            value = sum((order.capex + order.lease_cost) * units / order.units for order, units in orders)
            price = money(value, problem.currency_code) + (f" under {name}" if name else "")
            description = (
                f"The plan orders {sum(units for _, units in orders):,} x {system} that no demand needs, "
                f"for {price}, to {listing(reasons)}."
            )
            field = paths.get(name, "problem.vendors")
            yield WarningCode.ORDERED_FOR_TERMS.at(field, description)


def _never_used(inputs: Inputs, plan: Plan) -> Iterator[tuple[Order, int]]:
    """The units of each order that its site could do without for all their stay. Late orders go first."""
    family = {site.id: site.build.replaces or site.id for site in inputs.problem.sites}
    usable = 1 - inputs.problem.policy.spare_fraction
    index = inputs.calendar.index
    used: defaultdict[tuple[str, str, str, str], float] = defaultdict(float)
    for rows in (plan.allocations, plan.sized_allocations):
        given: defaultdict[tuple[str, str, str, str], float] = defaultdict(float)
        for row in rows:
            if row.site:
                given[row.system, family[row.site], row.period, row.block] += row.gpus
        used |= {key: max(gpus, used[key]) for key, gpus in given.items()}
    blocks = {block for *_, block in used if block}
    free: defaultdict[tuple[str, str], Floats] = defaultdict(lambda: np.zeros(inputs.horizon))
    for held in plan.placements:
        key = held.system, family[held.site], held.period
        busy = used[*key, ""] + max((used[*key, block] for block in blocks), default=0)
        free[key[:2]][index(held.period)] = held.units * (1 - busy / (held.gpus * usable))
    for order in reversed(plan.orders):
        end = index(order.lease_last_period) + 1 if order.lease_last_period else None
        stay = free[order.system, family[order.site]][index(order.delivery_period) : end]
        if len(stay) and (units := min(int(floor(stay).min()), order.units)) > 0:
            stay -= units
            yield order, units


def _terms_kept_by(
    problem: Problem, plan: Plan, quote: Quote, idle: list[tuple[Order, int]]
) -> Iterator[str]:
    volume = _volume(problem, plan, quote)
    needed = volume - sum(units for _, units in idle)
    if needed < quote.min_total_units:
        yield f"keep the promise of {count(quote.min_total_units, 'unit')}"
    if (off := _tier(quote, volume)[1]) > _tier(quote, needed)[1]:
        yield f"get {percent(off)} off"
    placed: Counter[str] = Counter()
    for order in plan.orders:
        if order.quote == quote.id:
            placed[order.order_period] += order.units
    left = placed.copy()
    for order, units in idle:
        left[order.order_period] -= units
    if quote.discount_kind == DiscountKind.DISCOUNT_KIND_PER_ORDER:
        for tier in quote.discounts:
            if any(left[period] < tier.from_units <= placed[period] for period in placed):
                yield f"get {percent(tier.fraction)} off"
    if any(0 < units < quote.min_order_units for units in left.values()):
        yield f"reach the minimum order of {quote.min_order_units:,}"


def _caps_kept_by(
    inputs: Inputs, plan: Plan, idle: dict[tuple[str, str], list[tuple[Order, int]]]
) -> list[str]:
    """The vendors that would pass their share without the idle units."""
    rows: list[tuple[Order | SignedOrder, int]] = [(row, row.units) for row in plan.orders]
    rows += [(row, row.units) for row in _kept(inputs.problem, plan)]
    rows += [(order, -units) for orders in idle.values() for order, units in orders]
    gpus: Counter[str] = Counter()
    for row, units in rows:
        gpus[row.vendor] += units * inputs.systems.rows[inputs.systems.index[row.system]].gpus_per_unit
    return [row.id for row in inputs.problem.vendors if gpus[row.id] > row.max_share * gpus.total() + 1e-6]
