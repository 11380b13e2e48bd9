"""Tables of who sells what, what changes in the estate, where power comes from, and whose money it is."""

from fleetplan.report.facts import figures
from fleetplan.report.facts.commitments import ORDERS, commitments
from fleetplan.report.facts.figures import grouped
from fleetplan.report.listings import MONEY, SHARE, Listing, amounts, counts, texts
from fleetplan.schema.periods import Calendar
from fleetplan.schema.words import count
from fleetplan.v1 import Plan

_HOURS_PER_MONTH = 730


def by_quote(plan: Plan) -> Listing:
    """The plan's own orders and leases, the largest first. It has no rows unless one is under a quote."""
    orders = [row for row in commitments(plan) if row.action in ORDERS]
    gpus = sum(row.gpus or 0 for row in orders)
    groups = grouped(orders, lambda row: (row.quote or "Its own price", row.vendor, row.action, row.system))
    rows = [
        (
            *(*key, sum(row.units or 0 for row in its), sum(row.gpus or 0 for row in its) / (gpus or 1)),
            *(sum(row.discount or 0 for row in its) or None, sum(row.value for row in its)),
        )
        for key, its in sorted(groups.items(), key=lambda group: -sum(row.value for row in group[1]))
    ]
    columns = [
        *(*texts("Quote", "Vendor", "Action", "System"), *counts("Units")),
        *(*amounts("Share of new GPUs", unit=SHARE), *amounts("Discount", "Value", unit=MONEY)),
    ]
    return Listing(columns, rows if any(row.quote for row in orders) else [])


def works_and_changes(plan: Plan) -> Listing:
    """Every decision but orders, leases, rentals and new halls."""
    return Listing(
        [
            *(*texts("When", "Action", "System", "Place", "Details", "Ready in"), *counts("Units")),
            *amounts("Cost", unit=MONEY),
        ],
        [
            (row.start, row.action, row.system, row.place, row.details, row.ready, row.units, row.value)
            for row in commitments(plan)
            if row.action not in (*ORDERS, "Rent") and (row.action != "Build" or row.details)
        ],
    )


def already_signed(plan: Plan) -> Listing:
    """Orders and rentals signed before the plan, where something is to arrive, change or be paid."""
    problem, changes = plan.provenance.problem, {row.signed_order: row for row in plan.order_changes}
    lines = grouped(
        (line for line in plan.ledger if line.signed and line.category not in figures.NOT_PAID),
        lambda line: (line.signed, bool(line.offer)),
    )
    owed = {key: round(sum(line.amount for line in its), 2) for key, its in lines.items()}
    rows = []
    for order in problem.signed_orders:
        change, cost = changes.get(order.id), owed.get((order.id, False), 0.0)
        fate = "Kept" if change is None else "Cancelled" if change.cancelled else "Deferred"
        if cost or order.delivery_period >= plan.horizon.start:  # Labels sort as periods do.
            what = f"{order.units:,} x {order.system}" + ", leased" * bool(order.lease_term_months)
            rows.append((order.id, what, order.site, order.delivery_period, "", fate, cost))
    for rental in problem.signed_rentals:
        if rental.last_period >= plan.horizon.start:
            what, term = f"{count(rental.gpus, 'GPU')}, rented", (rental.start_period, rental.last_period)
            rows.append((rental.id, what, rental.offer, *term, "Kept", owed.get((rental.id, True), 0.0)))
    columns = texts("Contract", "What", "Site or offer", "Promised for", "Through", "In this plan")
    return Listing([*columns, *amounts("Still to pay", unit=MONEY)], rows)


def campuses(plan: Plan) -> Listing:
    return Listing(
        [*texts("Campus", "Period"), *amounts("Capacity kW", "Allocated kW", "Free kW")],
        [
            (row.campus, row.period, row.capacity_kw, row.allocated_kw, row.free_kw)
            for row in sorted(plan.campus_usage, key=lambda usage: usage.campus)
        ],
    )


def supplies(plan: Plan) -> Listing:
    hours = _HOURS_PER_MONTH * Calendar.of(plan.horizon).months
    return Listing(
        [*texts("Option", "Site", "From", "Through"), *amounts("MWh")],
        [
            (*key, rows[0].period, rows[-1].period, sum(row.mean_kw for row in rows) * hours / 1000)
            for key, rows in grouped(plan.power_supplies, lambda row: (row.power_option, row.site)).items()
        ],
    )


def by_label(plan: Plan) -> Listing:
    """What is paid inside the horizon. The rows of each key add up to the plan's capex and running costs."""
    inside = {row.period for row in plan.periods}
    capex = {row.category for row in plan.summary.categories if row.is_capex}
    paid = [line for line in plan.ledger if line.period in inside and line.category not in figures.NOT_PAID]
    rows = []
    for key in sorted({key for line in paid for key in line.labels}):
        groups = grouped(paid, lambda line, key=key: line.labels.get(key, ""))  # type: ignore[misc]
        for value in sorted(groups, key=lambda value: (not value, value)):
            sums = (
                round(sum(line.amount for line in groups[value] if (line.category in capex) == is_capex), 2)
                for is_capex in (True, False)
            )
            rows.append((key, value or "(none)", *sums))
    return Listing([*texts("Label", "Value"), *amounts("Capex", "Running costs", unit=MONEY)], rows)
