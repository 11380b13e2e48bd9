"""An order that is signed, with the dates on which it really arrives and is paid for."""

import math
from collections.abc import Iterator
from copy import deepcopy
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

from fleetplan.solver.studies.roll.state import Roll
from fleetplan.solver.studies.shared.series import denoised, value_in
from fleetplan.v1 import MilestoneEvent, Order, Quote, SignedOrder

_BY_THE_ORDER = ("paid", "delivery_cost", "deferral_fee_per_month", "cancellation_fee")


class Instalment(NamedTuple):
    """A payment on an order."""

    period: int
    amount: float
    moves: bool  # Whether its date moves with the delivery.


@dataclass(frozen=True)
class Booking:
    """A signed order and its payments, in its own currency. The row's `paid` is from before the horizon."""

    row: SignedOrder
    promised: int
    arrival: int
    dues: list[Instalment]

    def arriving(self, period: int, now: int) -> Self:
        slip = period - self.arrival
        dues = [due._replace(period=due.period + slip) if due.moves else due for due in self.dues]
        promised = self.promised + slip if self.promised >= now else self.promised
        return replace(self, promised=promised, arrival=period, dues=dues)

    def part(self, units: int) -> Self:
        share = units / self.row.units
        row = deepcopy(self.row)
        row.units = units
        for field, value in self.row.ListFields():
            if field.name in _BY_THE_ORDER:
                setattr(row, field.name, denoised(value * share))
        return replace(self, row=row, dues=[due._replace(amount=due.amount * share) for due in self.dues])

    def payments(self, months: int) -> Iterator[tuple[int, float, float]]:
        """The period, capex and opex of each payment."""
        row = self.row
        yield from ((due.period, due.amount, 0) for due in self.dues)
        balance = row.units * row.unit_price - row.paid - math.fsum(due.amount for due in self.dues)
        yield self.arrival, balance, row.delivery_cost
        for age in range(math.ceil(row.lease_term_months / months)):
            yield self.arrival + age, 0, row.units * row.lease_price_per_month * months

    def restated(self, roll: Roll) -> SignedOrder:
        """The order as of the new start. What is promised for later still gets its system's delay on top."""
        row = deepcopy(self.row)
        now = roll.now
        delivery = self.promised if self.promised >= now else self.arrival
        row.delivery_period = roll.label(delivery)
        row.overdue = self.promised < now <= self.arrival
        paid = row.paid + math.fsum(due.amount for due in self.dues if due.period < now)
        row.ClearField("due")
        for due in sorted(due for due in self.dues if due.period >= now and due.amount):
            period = due.period - (self.arrival - delivery) if due.moves else due.period
            fixed = not due.moves and period >= delivery >= now
            row.due.add(period=roll.label(period), amount=denoised(due.amount), fixed=fixed)
        if self.arrival < now:
            for name in (*_BY_THE_ORDER, "max_deferral_months"):
                row.ClearField(name)  # type: ignore[arg-type]
        elif paid:
            row.paid = denoised(paid)
        return row


def _delay(roll: Roll, system: str) -> int:
    months = next(row.delivery_delay_months for row in roll.filled.systems if row.id == system)
    return roll.calendar.periods_up(months)


def of_signed(roll: Roll, row: SignedOrder, deferral_months: int) -> Booking:
    first = roll.index(row.delivery_period)
    promised = first + deferral_months // roll.calendar.months
    arrival = promised + (_delay(roll, row.system) if first >= 0 and not row.overdue else 0)
    if deferral_months:
        row.max_deferral_months -= deferral_months
    dues = []
    for due in row.due:
        period = roll.index(due.period)
        moves = period >= first and not due.fixed
        dues.append(Instalment(period + arrival - first if moves else period, due.amount, moves))
    return Booking(row, -1 if row.overdue else promised, arrival, dues)


def of_placed(roll: Roll, order: Order) -> Booking:
    """The booking of an order that the plan placed. It is owed in the currency in which it was offered."""
    placed, arrival = roll.index(order.order_period), roll.index(order.delivery_period)
    terms, code = _terms(roll, order)
    site = next(row for row in roll.filled.sites if row.id == order.site)
    row = SignedOrder(
        id=roll.new_id(order.quote or order.system, order.site, order.order_period),
        system=order.system,
        site=order.site,
        units=order.units,
        quote=order.quote,
        vendor=order.vendor,
        currency_code=code,
        labels=terms.labels,
    )
    per_unit = site.freight_per_unit.get(order.system, 0) + site.duty_fraction * order.unit_price
    if cost := value_in(terms.order_cost, placed) + order.units * per_unit:
        row.delivery_cost = roll.in_own_currency(cost, code)
    if terms.lease_term_months:
        row.lease_price_per_month = roll.in_own_currency(value_in(terms.lease_price_per_month, placed), code)
        row.lease_term_months = terms.lease_term_months
    else:
        row.unit_price = roll.in_own_currency(order.unit_price - order.discount / order.units, code)
    price = row.units * row.unit_price
    dues = [Instalment(placed, price * terms.deposit_fraction, moves=False)]
    for payment in terms.payments:
        moves = payment.after == MilestoneEvent.MILESTONE_EVENT_DELIVERY
        period = (arrival if moves else placed) + roll.calendar.periods_up(payment.months)
        dues.append(Instalment(period, price * payment.fraction, moves))
    return Booking(row, arrival - _delay(roll, order.system), arrival, dues)


def _terms(roll: Roll, order: Order) -> tuple[Quote, str]:
    """An order's terms in the problem's currency, and the code of the one in which they were given."""
    if order.quote:
        given, filled = next(pair for pair in roll.pairs("quotes") if pair[0].id == order.quote)
        return filled, given.currency_code
    system = next(row for row in roll.filled.systems if row.id == order.system)
    own = [row.currency_code for row in roll.next.systems if row.id == system.id and row.unit_price]
    catalog_code = "" if roll.filled.currency_code == "USD" else "USD"
    code = own[0] if own else catalog_code
    return Quote(deposit_fraction=system.deposit_fraction, order_cost=system.order_cost), code
