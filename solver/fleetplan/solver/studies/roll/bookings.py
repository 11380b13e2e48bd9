"""An order that is signed, with the dates on which it really arrives and is paid for."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

from fleetplan.solver.studies.roll.state import Step
from fleetplan.solver.studies.shared.series import tidy, value_in
from fleetplan.v1 import MilestoneEvent, Order, Quote, SignedOrder

_BY_THE_ORDER = ("paid", "delivery_cost", "deferral_fee_per_month", "cancellation_fee")


class Due(NamedTuple):
    period: int
    amount: float
    moves: bool  # With the delivery.


@dataclass(frozen=True)
class Booking:
    """Money is in the row's own currency. The row's `paid` is from before the old horizon."""

    row: SignedOrder
    promised: int
    arrival: int
    dues: list[Due]

    def arriving(self, period: int, now: int) -> Self:
        slip = period - self.arrival
        dues = [due._replace(period=due.period + slip * due.moves) for due in self.dues]
        return replace(
            self, promised=self.promised + slip * (self.promised >= now), arrival=period, dues=dues
        )

    def part(self, units: int) -> Self:
        row, share = SignedOrder(), units / self.row.units
        row.CopyFrom(self.row)
        row.units = units
        for field, value in self.row.ListFields():
            if field.name in _BY_THE_ORDER:
                setattr(row, field.name, tidy(value * share))
        return replace(self, row=row, dues=[due._replace(amount=due.amount * share) for due in self.dues])

    def payments(self, months: int) -> Iterator[tuple[int, float, float]]:
        """Each one's period, capex and opex."""
        row = self.row
        yield from ((due.period, due.amount, 0) for due in self.dues)
        balance = row.units * row.unit_price - row.paid - math.fsum(due.amount for due in self.dues)
        yield self.arrival, balance, row.delivery_cost
        for age in range(-(-row.lease_term_months // months)):
            yield self.arrival + age, 0, row.units * row.lease_price_per_month * months

    def restated(self, step: Step) -> SignedOrder:
        """As of the new start. What is promised for later still gets its system's delay on top."""
        row, now = SignedOrder(), step.now
        row.CopyFrom(self.row)
        delivery = self.promised if self.promised >= now else self.arrival
        row.delivery_period, row.overdue = step.label(delivery), self.promised < now <= self.arrival
        paid = row.paid + math.fsum(due.amount for due in self.dues if due.period < now)
        row.ClearField("due")
        for due in sorted(due for due in self.dues if due.period >= now and due.amount):
            period = due.period - (self.arrival - delivery) * due.moves
            fixed = not due.moves and period >= delivery >= now
            row.due.add(period=step.label(period), amount=tidy(due.amount), fixed=fixed)
        if self.arrival < now:
            for name in ("paid", "delivery_cost", "max_deferral_months", *_BY_THE_ORDER[2:]):
                row.ClearField(name)  # type: ignore[arg-type]
        elif paid:
            row.paid = tidy(paid)
        return row


def _delay(step: Step, system: str) -> int:
    return step.calendar.periods_up(
        next(row.delivery_delay_months for row in step.filled.systems if row.id == system)
    )


def of_signed(step: Step, row: SignedOrder, deferral_months: int) -> Booking:
    first = step.index(row.delivery_period)
    promised = first + deferral_months // step.calendar.months
    arrival = promised + (_delay(step, row.system) if first >= 0 and not row.overdue else 0)
    if deferral_months:
        row.max_deferral_months -= deferral_months
    dues = []
    for due in row.due:
        moves = (period := step.index(due.period)) >= first and not due.fixed
        dues.append(Due(period + (arrival - first) * moves, due.amount, moves))
    return Booking(row, -1 if row.overdue else promised, arrival, dues)


def of_placed(step: Step, order: Order) -> Booking:
    """It stays in the currency in which it was offered, since that is what is owed."""
    placed, arrival = step.index(order.order_period), step.index(order.delivery_period)
    terms, code = _terms(step, order)
    site = next(row for row in step.filled.sites if row.id == order.site)
    row = SignedOrder(
        id=step.new_id(order.quote or order.system, order.site, order.order_period),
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
        row.delivery_cost = step.in_own_currency(cost, code)
    if terms.lease_term_months:
        row.lease_price_per_month = step.in_own_currency(value_in(terms.lease_price_per_month, placed), code)
        row.lease_term_months = terms.lease_term_months
    else:
        row.unit_price = step.in_own_currency(order.unit_price - order.discount / order.units, code)
    price = row.units * row.unit_price
    dues = [Due(placed, price * terms.deposit_fraction, moves=False)]
    for payment in terms.payments:
        moves = payment.after == MilestoneEvent.MILESTONE_EVENT_DELIVERY
        period = (arrival if moves else placed) + step.calendar.periods_up(payment.months)
        dues.append(Due(period, price * payment.fraction, moves))
    return Booking(row, arrival - _delay(step, order.system), arrival, dues)


def _terms(step: Step, order: Order) -> tuple[Quote, str]:
    """In the problem's currency, with the code of the one in which they were given."""
    if order.quote:
        given, filled = next(pair for pair in step.pairs("quotes") if pair[0].id == order.quote)
        return filled, given.currency_code
    system = next(row for row in step.filled.systems if row.id == order.system)
    own = [row.currency_code for row in step.next.systems if row.id == system.id and row.unit_price]
    code = own[0] if own else "" if step.filled.currency_code == "USD" else "USD"
    return Quote(deposit_fraction=system.deposit_fraction, order_cost=system.order_cost), code
