"""Puts actual deliveries in the place of planned ones."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from fleetplan.schema.words import count, listing, quoted, suggest
from fleetplan.solver.inputs.validate.currencies import rate_of
from fleetplan.solver.inputs.validate.findings import Findings
from fleetplan.solver.studies.roll.bookings import Booking
from fleetplan.solver.studies.roll.state import Roll
from fleetplan.v1 import Delivery


def as_delivered(roll: Roll, bookings: list[Booking], deliveries: Sequence[Delivery]) -> list[Booking]:
    """The bookings as they really arrive, split where they come in parts. Raises InvalidInputError."""
    awaited = sorted((each for each in bookings if each.arrival >= 0), key=lambda each: each.arrival)
    left = {each.row.id: each.row.units for each in awaited}
    findings = Findings()
    parts: defaultdict[str, Counter[int]] = defaultdict(Counter)  # Units by order and period.
    for index, row in enumerate(deliveries):
        path = f"deliveries[{index}]"
        matching = [each.row.id for each in awaited if _matches(row, each)]
        if fault := _fault(roll, row, matching, left):
            findings.add("CONTRADICTION", path + fault[0], fault[1])
            continue
        wanted = row.units or next(left[name] for name in matching if left[name])
        period = roll.index(row.delivery_period)
        for name in matching:
            if units := min(wanted, left[name]):
                left[name] -= units
                wanted -= units
                parts[name][period] += units
    findings.raise_if_any()
    actual = []
    for booking in bookings:
        if own := parts.get(booking.row.id):
            if rest := left[booking.row.id]:
                # If some units are said to have come, the rest are still due. If not, they keep their date.
                period = max(booking.arrival, roll.now) if min(own) < roll.now else booking.arrival
                own[period] += rest
            actual += _split(roll, booking, own)
        else:
            actual.append(booking)
    if parts:
        roll.notes.append("Their payments moved with them. Running costs so far are counted as planned.")
    return actual


def _matches(row: Delivery, booking: Booking) -> bool:
    own = booking.row
    return row.order in ("", own.id) and row.system in ("", own.system) and row.site in ("", own.site)


def _fault(roll: Roll, row: Delivery, matching: list[str], left: dict[str, int]) -> tuple[str, str] | None:
    try:
        period = roll.index(row.delivery_period)
    except ValueError:
        description = f"{quoted(row.delivery_period)} is not a period. Write one as {roll.label(0)}."
        return ".delivery_period", description
    if not 0 <= period <= 2 * roll.calendar.periods + 120:
        return ".delivery_period", f"Give {roll.label(0)}, or a period not long after it."
    if not (row.order or row.system):
        return "", "Say which units these are: give the order, or the system and site."
    if not matching:
        hint = suggest(row.order, list(left)) if left else "No order was awaited."
        return "", f"No order that was awaited matches this row. {hint}"
    if (units := sum(left[name] for name in matching)) < (row.units or 1):
        return ".units", f"The orders that match have {count(units, 'unit')} left to deliver. Give no more."
    return None


def _split(roll: Roll, booking: Booking, units_by_period: dict[int, int]) -> list[Booking]:
    parts = []
    name = booking.row.id
    for period, units in sorted(units_by_period.items()):
        parts.append(part := booking.part(units).arriving(period, roll.now))
        if len(parts) > 1:
            part.row.id = roll.new_id(f"{name}-part")
            roll.next.signed_orders.append(part.row)  # So that its id is taken.
    rate = rate_of(roll.filled, booking.row.currency_code)
    for each, sign in ((booking, -rate), *((part, rate) for part in parts)):
        for period, capex, opex in each.payments(roll.calendar.months):
            if period < roll.now:
                roll.capex[period] += sign * capex
                roll.opex[period] += sign * opex
    dates = listing([f"{count(part.row.units, 'unit')} in {roll.label(part.arrival)}" for part in parts])
    roll.notes.append(f"{name} was to arrive in {roll.label(booking.arrival)}, and now has {dates}.")
    return parts
