"""Turns placed orders into signed ones, and brings all of those up to date."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from fleetplan.schema.words import count
from fleetplan.solver.studies.roll.bookings import Booking, of_placed, of_signed
from fleetplan.solver.studies.roll.deliveries import as_delivered
from fleetplan.solver.studies.roll.state import Step
from fleetplan.solver.studies.shared.series import drop_rows, value_in
from fleetplan.v1 import Delivery, DiscountKind


def carry_orders(step: Step, deliveries: Sequence[Delivery]) -> None:
    problem, changes = step.next, {row.signed_order: row for row in step.plan.order_changes}
    bookings: list[Booking] = []
    for row in problem.signed_orders:
        if not (change := changes.get(row.id)) or not change.cancelled:
            bookings.append(of_signed(step, row, change.deferral_months if change else 0))
    for order in (placed := step.taken("orders")):
        bookings.append(of_placed(step, order))
        problem.signed_orders.append(bookings[-1].row)  # So that its id is taken.
    if placed:
        units, value = sum(row.units for row in placed), sum(row.capex + row.lease_cost for row in placed)
        names = (booking.row.id for booking in bookings[-len(placed) :])
        step.tell(f"Now in signed_orders, {count(units, 'unit')} for {step.money(value)}: {{}}.", names)
    step.tell("Cancelled, and removed: {}.", (name for name, row in changes.items() if row.cancelled))
    step.tell("Deferred: {}.", (name for name, row in changes.items() if not row.cancelled))
    rows = [booking.restated(step) for booking in as_delivered(step, bookings, deliveries)]
    step.tell("Overdue: {}.", (f"{row.id} (now {row.delivery_period})" for row in rows if row.overdue))
    del problem.signed_orders[:]
    problem.signed_orders.extend(rows)
    vendors = {row.vendor for table in (rows, step.filled.quotes) for row in table}
    drop_rows(problem.vendors, [row.id in vendors for row in problem.vendors])
    _promise_volumes(step)
    expired = (row.id for row in problem.quotes if row.valid_until == step.label(step.now - 1))
    step.tell("No longer valid, and kept for the orders that may name them: {}.", expired)


def carry_adoptions(step: Step) -> None:
    """A system stays adopted, even once the rows that show it are gone."""
    adopted = {row.system for row in step.filled.existing_fleet if row.units}
    adopted |= {row.system for rows in (step.filled.signed_orders, step.taken("orders")) for row in rows}
    paid = [row for row in step.next.systems if row.adoption_cost and row.id in adopted]
    for system in paid:
        system.ClearField("adoption_cost")
    step.tell("Adopted, and so without an adoption_cost from now on: {}.", (row.id for row in paid))


def _promise_volumes(step: Step) -> None:
    """An all-units discount that placed orders enjoyed rests on the volume that the plan was to reach."""
    firm: Counter[str] = Counter()
    volume: Counter[str] = Counter()
    for row in step.next.signed_orders:
        volume[row.quote] += row.units
        firm[row.quote] += 0 if row.HasField("cancellation_fee") else row.units
    for order in step.plan.orders:
        volume[order.quote] += order.units * (step.when("orders", order) >= step.now)
    discounted = {order.quote for order in step.taken("orders") if order.discount}
    for quote in step.next.quotes:
        if quote.id in discounted and quote.discount_kind != DiscountKind.DISCOUNT_KIND_INCREMENTAL:
            tier = max(tier.from_units for tier in quote.discounts if tier.from_units <= volume[quote.id])
            if tier > max(quote.min_total_units, firm[quote.id]):
                quote.min_total_units = tier
                step.notes.append(
                    f"Orders under {quote.id} got the discount for {count(tier, 'unit')}, so that volume is "
                    "now its min_total_units."
                )


def use_allocations(step: Step) -> None:
    """Signed orders take nothing from `max_deliveries`, so it shrinks where a quicker quote could meet them.

    A quote's own never does: its new orders are all due later. The series must be shifted already.
    """
    quotes, up = {row.id: row for row in step.filled.quotes}, step.calendar.periods_up
    systems = {row.id: row for row in step.filled.systems}
    due: defaultdict[str, Counter[int]] = defaultdict(Counter)
    for order in step.taken("orders"):
        lead = up(quotes.get(order.quote, systems[order.system]).lead_time_months)
        due[order.system][step.when("orders", order) + lead - step.now] += order.units
    for system in step.next.systems:
        leads = [row.lead_time_months for row in quotes.values() if row.system == system.id]
        soonest = up(min([systems[system.id].lead_time_months, *leads]))
        taken = [due[system.id][period] * (period >= soonest) for period in range(step.periods)]
        if system.max_deliveries and any(taken):
            left = [value_in(system.max_deliveries, period) - units for period, units in enumerate(taken)]
            system.max_deliveries[:] = left
            step.notes.append(
                f"Signed orders take {count(sum(taken), 'unit')} off {system.id}'s max_deliveries."
            )
