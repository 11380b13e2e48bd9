"""Turns placed orders into signed ones, and brings all of those up to date."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from fleetplan.schema.fields import keep_rows
from fleetplan.schema.words import count
from fleetplan.solver.studies.roll.bookings import Booking, of_placed, of_signed
from fleetplan.solver.studies.roll.deliveries import as_delivered
from fleetplan.solver.studies.roll.state import Roll
from fleetplan.solver.studies.shared.series import value_in
from fleetplan.v1 import Delivery, DiscountKind, Quote, System


def carry_orders(roll: Roll, deliveries: Sequence[Delivery]) -> None:
    problem = roll.next
    changes = {row.signed_order: row for row in roll.plan.order_changes}
    bookings: list[Booking] = []
    for row in problem.signed_orders:
        if not (change := changes.get(row.id)) or not change.cancelled:
            bookings.append(of_signed(roll, row, change.deferral_months if change else 0))
    for order in (placed := roll.taken("orders")):
        bookings.append(of_placed(roll, order))
        problem.signed_orders.append(bookings[-1].row)  # So that its id is taken.
    if placed:
        units, value = sum(row.units for row in placed), sum(row.capex + row.lease_cost for row in placed)
        names = (booking.row.id for booking in bookings[-len(placed) :])
        roll.tell(f"Now in signed_orders, {count(units, 'unit')} for {roll.money(value)}: {{}}.", names)
    roll.tell("Cancelled, and removed: {}.", (name for name, row in changes.items() if row.cancelled))
    roll.tell("Deferred: {}.", (name for name, row in changes.items() if not row.cancelled))
    rows = [booking.restated(roll) for booking in as_delivered(roll, bookings, deliveries)]
    roll.tell("Overdue: {}.", (f"{row.id} (now {row.delivery_period})" for row in rows if row.overdue))
    del problem.signed_orders[:]
    problem.signed_orders.extend(rows)
    vendors = {row.vendor for table in (rows, roll.filled.quotes) for row in table}
    keep_rows(problem.vendors, [row.id in vendors for row in problem.vendors])
    _promise_volumes(roll)
    expired = (row.id for row in problem.quotes if row.valid_until == roll.label(roll.now - 1))
    roll.tell("No longer valid, and kept for the orders that may name them: {}.", expired)


def carry_adoptions(roll: Roll) -> None:
    """Remove the adoption cost of each system in use, since the rows that show its use may go."""
    adopted = {row.system for row in roll.filled.existing_fleet if row.units}
    adopted |= {row.system for rows in (roll.filled.signed_orders, roll.taken("orders")) for row in rows}
    paid = [row for row in roll.next.systems if row.adoption_cost and row.id in adopted]
    for system in paid:
        system.ClearField("adoption_cost")
    roll.tell("Adopted, and so without an adoption_cost from now on: {}.", (row.id for row in paid))


def _promise_volumes(roll: Roll) -> None:
    """Raise a quote's minimum to the volume on which the placed orders got an all-units discount."""
    firm: Counter[str] = Counter()
    volume: Counter[str] = Counter()
    for row in roll.next.signed_orders:
        volume[row.quote] += row.units
        firm[row.quote] += 0 if row.HasField("cancellation_fee") else row.units
    for order in roll.plan.orders:
        if roll.when("orders", order) >= roll.now:
            volume[order.quote] += order.units
    discounted = {order.quote for order in roll.taken("orders") if order.discount}
    for quote, filled in roll.pairs("quotes"):
        if quote.id in discounted and filled.discount_kind == DiscountKind.DISCOUNT_KIND_ALL_UNITS:
            tier = max(tier.from_units for tier in quote.discounts if tier.from_units <= volume[quote.id])
            if tier > max(quote.min_total_units, firm[quote.id]):
                quote.min_total_units = tier
                roll.notes.append(
                    f"Orders under {quote.id} got the discount for {count(tier, 'unit')}, so that volume is "
                    "now its min_total_units."
                )


def use_allocations(roll: Roll) -> None:
    """Shrink `max_deliveries` by the signed orders, in periods that a new order could still reach.

    Signed orders do not count against it by themselves. The series must be shifted already.
    """
    quotes = {row.id: row for row in roll.filled.quotes}
    systems = {row.id: row for row in roll.filled.systems}
    by_system: defaultdict[str, Counter[int]] = defaultdict(Counter)
    by_quote: defaultdict[str, Counter[int]] = defaultdict(Counter)
    for order in roll.taken("orders"):
        months = quotes.get(order.quote, systems[order.system]).lead_time_months + order.staged_months
        due = roll.when("orders", order) + roll.calendar.periods_up(months) - roll.now
        by_system[order.system][due] += order.units
        by_quote[order.quote][due] += order.units
    for system in roll.next.systems:
        leads = [row.lead_time_months for row in quotes.values() if row.system == system.id]
        _use_up(roll, system, by_system[system.id], min([systems[system.id].lead_time_months, *leads]))
    for quote in roll.next.quotes:
        _use_up(roll, quote, by_quote[quote.id], quotes[quote.id].lead_time_months)


def _use_up(roll: Roll, row: System | Quote, due: Counter[int], lead_time_months: int) -> None:
    """Take the units that are due off a row's allocation, from the first period that it can still reach."""
    soonest = roll.calendar.periods_up(lead_time_months)
    taken = [due[period] if period >= soonest else 0 for period in range(roll.periods)]
    if row.max_deliveries and any(taken):
        left = [value_in(row.max_deliveries, period) - units for period, units in enumerate(taken)]
        row.max_deliveries[:] = left
        roll.notes.append(f"Signed orders take {count(sum(taken), 'unit')} off {row.id}'s max_deliveries.")
