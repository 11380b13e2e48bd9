"""What a plan buys, leases and rents, and what was signed before it, each with its dates and its price."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from fleetplan.solver.audit.facts import Facts, at
from fleetplan.v1 import CloudOffer, DiscountKind, OrderChange, Plan, Quote, SignedOrder, System


@dataclass(slots=True)
class Shipment:
    """Units that arrive together, whether the plan orders them or they were signed for before it."""

    system: System
    site: str
    units: int
    promised: int
    arrives: int
    lease_term: int  # 0 for a purchase.
    life: int
    price: float  # Of all its units, before any volume discount.
    lease_bill: float  # For one period.

    @property
    def gpus(self) -> int:
        return self.units * self.system.gpus_per_unit

    @property
    def end(self) -> int:
        """The first period without the units."""
        return self.arrives + self.life


@dataclass(slots=True)
class Purchase(Shipment):
    terms: Quote  # With no id, for a system's own price.
    placed: int
    staged_months: int
    discount: float = 0.0

    @property
    def name(self) -> str:
        under = f" under {self.terms.id}" if self.terms.id else ""
        return f"{self.system.id} for {self.site}{under}"


@dataclass(slots=True)
class Signed(Shipment):
    terms: SignedOrder


@dataclass(slots=True)
class Rented:
    offer: CloudOffer
    block: str
    gpus: float
    term: range
    bill: float  # For one period.
    prepaid_fraction: float
    is_new: bool
    released_gpus: float = 0.0  # What training runs give back early, as a mean over its hours.


def own_quote(system: System) -> Quote:
    """A system's own price and terms, as a quote with no id."""
    return Quote(
        unit_price=system.unit_price,
        lead_time_months=system.lead_time_months,
        deposit_fraction=system.deposit_fraction,
        order_cost=system.order_cost,
        order_multiple=system.order_multiple,
    )


def quotes_of(facts: Facts, system: System) -> list[Quote]:
    """All the terms on which a system can be ordered."""
    own = [own_quote(system)] if system.orderable and system.unit_price else []
    return own + [row for row in facts.problem.quotes if row.system == system.id]


def purchases_of(facts: Facts, plan: Plan, signed: list[Signed]) -> list[Purchase]:
    """A purchase for each of the plan's orders, in their order."""
    own = {name: own_quote(facts.systems[name]) for name in {order.system for order in plan.orders}}
    purchases = []
    for order in plan.orders:
        system, placed = facts.systems[order.system], facts.period_of[order.order_period]
        terms = facts.quotes[order.quote] if order.quote else own[order.system]
        promised = placed + facts.duration(terms.lead_time_months) + facts.duration(order.staged_months)
        term = facts.duration(terms.lease_term_months)
        purchases.append(
            Purchase(
                system,
                order.site,
                order.units,
                promised,
                arrives=promised + facts.duration(system.delivery_delay_months),
                lease_term=term,
                life=term or facts.life(system.service_life_months),
                price=order.units * at(terms.unit_price, placed),
                lease_bill=order.units * at(terms.lease_price_per_month, placed) * facts.months,
                terms=terms,
                placed=placed,
                staged_months=order.staged_months,
            )
        )
    for quote in facts.problem.quotes:
        if quote.discounts:
            before = sum(order.units for order in signed if order.terms.quote == quote.id)
            _discount(quote, before, [order for order in purchases if order.terms.id == quote.id])
    return purchases


def _discount(quote: Quote, volume: int, purchases: list[Purchase]) -> None:
    """Sets the volume discount of each purchase under a quote. `volume` is the units signed before."""
    by_period: Counter[int] = Counter()
    for order in purchases:
        by_period[order.placed] += order.units
    whole = volume + by_period.total()
    fractions = {}
    for period, units in sorted(by_period.items()):
        numbers = range(volume + 1, volume + units + 1)
        if quote.discount_kind == DiscountKind.DISCOUNT_KIND_PER_ORDER:
            numbers = range(units, units + 1)
        elif quote.discount_kind != DiscountKind.DISCOUNT_KIND_INCREMENTAL:
            numbers = range(whole, whole + 1)
        fractions[period] = mean_discount(quote, numbers)
        volume += units
    for order in purchases:
        order.discount = order.price * fractions[order.placed]


def mean_discount(quote: Quote, numbers: range) -> float:
    """The mean discount of the tiers in which the units with these serial numbers fall."""
    total, end = 0.0, numbers.stop
    for tier in reversed(quote.discounts):
        total += tier.fraction * len(range(max(tier.from_units, numbers.start), end))
        end = min(end, tier.from_units)
    return total / len(numbers)


def adoption_cost(facts: Facts, system: str) -> float:
    """What is still to be paid, at the start, for taking a system up."""
    owned = any(row.system == system and row.units for row in facts.problem.existing_fleet)
    on_order = any(row.system == system for row in facts.problem.signed_orders)
    return 0 if owned or on_order else facts.systems[system].adoption_cost


def signed_of(facts: Facts, plan: Plan) -> Iterator[Signed]:
    """The signed orders that the plan does not cancel."""
    cancelled = {change.signed_order for change in plan.order_changes if change.cancelled}
    deferred = {change.signed_order: change.deferral_months for change in plan.order_changes}
    for order in facts.problem.signed_orders:
        if order.id in cancelled:
            continue
        system = facts.systems[order.system]
        term = facts.duration(order.lease_term_months)
        promised = facts.calendar.index(order.delivery_period) + facts.duration(deferred.get(order.id, 0))
        delay = 0 if promised < 0 or order.overdue else facts.duration(system.delivery_delay_months)
        yield Signed(
            system,
            order.site,
            order.units,
            promised,
            arrives=promised + delay,
            lease_term=term,
            life=term or facts.life(system.service_life_months),
            price=order.units * order.unit_price,
            lease_bill=order.units * order.lease_price_per_month * facts.months,
            terms=order,
        )


def change_fee(order: SignedOrder, change: OrderChange) -> float:
    if change.cancelled:
        return order.cancellation_fee
    return change.deferral_months * order.deferral_fee_per_month


def rentals_of(facts: Facts, plan: Plan) -> Iterator[Rented]:
    """The plan's rentals, in their order, and then the signed ones."""
    released: defaultdict[tuple[str, str], float] = defaultdict(float)
    for step in plan.runs:
        released[step.offer, step.period] += step.gpus * (1 - facts.hours_held(step) / facts.hours)
    together: Counter[tuple[str, str, str]] = Counter()
    for row in plan.rentals:
        together[row.offer, row.start_period, row.block] += row.gpus
    for row in plan.rentals:
        offer, start = facts.offers[row.offer], facts.period_of[row.start_period]
        unused = released[row.offer, row.start_period] * row.gpus
        unused /= together[row.offer, row.start_period, row.block]
        bill = (row.gpus - unused) * facts.hours_of(row.block) * at(offer.price_per_gpu_hour, start)
        term = range(start, start + facts.duration(offer.term_months))
        yield Rented(
            offer, row.block, row.gpus, term, bill, offer.prepaid_fraction, is_new=True, released_gpus=unused
        )
    for old in facts.problem.signed_rentals:
        term = range(facts.calendar.index(old.start_period), facts.period_after(old.last_period))
        bill = old.gpus * facts.hours * old.price_per_gpu_hour
        yield Rented(facts.offers[old.offer], "", old.gpus, term, bill, old.prepaid_fraction, is_new=False)
