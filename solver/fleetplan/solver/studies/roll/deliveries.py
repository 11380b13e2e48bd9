"""Puts actual deliveries in the place of planned ones."""

from collections.abc import Sequence

from fleetplan.schema.words import count, listing, quoted, suggest
from fleetplan.solver.inputs.validate.currencies import rate_of
from fleetplan.solver.inputs.validate.findings import Findings
from fleetplan.solver.studies.roll.bookings import Booking
from fleetplan.solver.studies.roll.state import Step
from fleetplan.v1 import Delivery


def as_delivered(step: Step, bookings: list[Booking], deliveries: Sequence[Delivery]) -> list[Booking]:
    """An order that comes in parts is split. Raises InvalidInputError."""
    awaited = sorted((each for each in bookings if each.arrival >= 0), key=lambda each: each.arrival)
    left, findings = {each.row.id: each.row.units for each in awaited}, Findings()
    parts: dict[str, dict[int, int]] = {}
    for index, row in enumerate(deliveries):
        path = f"deliveries[{index}]"
        matching = [each.row.id for each in awaited if _matches(row, each)]
        if fault := _fault(step, row, matching, left):
            findings.add("CONTRADICTION", path + fault[0], fault[1])
            continue
        wanted, period = (
            row.units or next(filter(None, map(left.get, matching))),
            step.index(row.delivery_period),
        )
        for name in matching:
            if units := min(wanted, left[name]):
                left[name], wanted = left[name] - units, wanted - units
                own = parts.setdefault(name, {})
                own[period] = own.get(period, 0) + units
    findings.raise_if_any()
    actual = []
    for booking in bookings:
        if own := parts.get(booking.row.id, {}):
            if rest := left[booking.row.id]:
                # Rows that tell what came leave a rest that has not. Rows that tell what is late do not.
                period = max(booking.arrival, step.now) if min(own) < step.now else booking.arrival
                own[period] = own.get(period, 0) + rest
            actual += _split(step, booking, own)
        else:
            actual.append(booking)
    if parts:
        step.notes.append("Their payments moved with them. Running costs so far are counted as planned.")
    return actual


def _matches(row: Delivery, booking: Booking) -> bool:
    own = booking.row
    return row.order in ("", own.id) and row.system in ("", own.system) and row.site in ("", own.site)


def _fault(step: Step, row: Delivery, matching: list[str], left: dict[str, int]) -> tuple[str, str] | None:
    try:
        period = step.index(row.delivery_period)
    except ValueError:
        return (
            ".delivery_period",
            f"{quoted(row.delivery_period)} is not a period. Write one as {step.label(0)}.",
        )
    if not 0 <= period <= 2 * step.calendar.periods + 120:
        return ".delivery_period", f"Give {step.label(0)}, or a period not long after it."
    if not (row.order or row.system):
        return "", "Say which units these are: give the order, or the system and site."
    if not matching:
        hint = suggest(row.order, list(left)) if left else "No order was awaited."
        return "", f"No order that was awaited matches this row. {hint}"
    if (units := sum(left[name] for name in matching)) < (row.units or 1):
        return ".units", f"The orders that match have {count(units, 'unit')} left to deliver. Give no more."
    return None


def _split(step: Step, booking: Booking, units_by_period: dict[int, int]) -> list[Booking]:
    parts, name = [], booking.row.id
    for period, units in sorted(units_by_period.items()):
        parts.append(part := booking.part(units).arriving(period, step.now))
        if len(parts) > 1:
            part.row.id = step.new_id(f"{name}-part")
            step.next.signed_orders.append(part.row)  # So that its id is taken.
    rate = rate_of(step.filled, booking.row.currency_code)
    for each, sign in ((booking, -rate), *((part, rate) for part in parts)):
        for period, capex, opex in each.payments(step.calendar.months):
            if period < step.now:
                step.capex[period] += sign * capex
                step.opex[period] += sign * opex
    dates = listing([f"{count(part.row.units, 'unit')} in {step.label(part.arrival)}" for part in parts])
    step.notes.append(f"{name} was to arrive in {step.label(booking.arrival)}, and now has {dates}.")
    return parts
