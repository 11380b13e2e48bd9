"""Who sells what, what changes in the estate, and what becomes of the contracts that are already signed."""

from dataclasses import replace
from typing import Any

from fleetplan.report import column
from fleetplan.report.blocks import Medium, Section, Table
from fleetplan.report.facts.commitments import ORDERS, Commitment, commitments
from fleetplan.report.facts.figures import NOT_PAID, grouped
from fleetplan.report.sections import orders
from fleetplan.schema.words import count
from fleetplan.v1 import Plan


def sections(plan: Plan) -> list[Section]:
    signed = commitments(plan)
    not_new_sites = [row for row in signed if row.action != "Build" or row.details]
    works = [row for row in not_new_sites if row.action not in (*ORDERS, "Rent")]
    columns = [
        replace(each, heading="Servers or racks", source="units") if each.heading == "Units" else each
        for each in orders.columns_without("IT kW")
    ]
    works_table = Table("Works and changes", works, columns, most=30)
    tables = [_by_quote([row for row in signed if row.action in ORDERS]), works_table, already_signed(plan)]
    return [Section("Deals, works and changes", tables, anchor="deals")]


def _by_quote(ordered: list[Commitment]) -> Table:
    """Orders and leases by their quote, the largest first. It has no rows unless one is under a quote."""
    all_gpus = sum(row.gpus or 0 for row in ordered) or 1
    groups = grouped(ordered, lambda row: (row.quote or "Its own price", row.vendor, row.action, row.system))
    rows: list[list[Any]] = []
    for key, its in groups.items() if any(row.quote for row in ordered) else ():
        units, gpus, discount, value = (
            sum(getattr(row, field) or 0 for row in its) for field in ("units", "gpus", "discount", "value")
        )
        rows.append([*key, units, gpus / all_gpus, discount or None, value])
    columns = [*map(column.text, ("Quote", "Vendor", "Action", "System")), column.count("Units")]
    columns += [column.share("Share of new GPUs"), column.money("Discount"), column.money("Value")]
    note = "What the plan buys and leases, beyond what is already signed. A vendor's cap counts both."
    return Table(
        "By quote",
        sorted(rows, key=lambda row: -row[-1]),
        columns,
        note=note,
        media=Medium.DATA,
        sheet="By quote",
    )


def already_signed(plan: Plan) -> Table:
    """Orders and rentals signed before the plan, where something is to arrive, change or be paid."""
    changes = {row.signed_order: row for row in plan.order_changes}
    payments = [line for line in plan.ledger if line.signed and line.category not in NOT_PAID]
    by_contract = grouped(payments, lambda line: (line.signed, "rental" if line.offer else "order"))
    owed = {contract: round(sum(line.amount for line in lines), 2) for contract, lines in by_contract.items()}
    rows = []
    for order in plan.provenance.problem.signed_orders:
        cost = owed.get((order.id, "order"), 0.0)
        outcome = "Kept"
        if order.id in changes:
            outcome = "Cancelled" if changes[order.id].cancelled else "Deferred"
        if cost or order.delivery_period >= plan.horizon.start:  # Labels sort as periods do.
            what = f"{order.units:,} x {order.system}{', leased' if order.lease_term_months else ''}"
            rows.append([order.id, what, order.site, order.delivery_period, "", outcome, cost])
    for rental in plan.provenance.problem.signed_rentals:
        if rental.last_period >= plan.horizon.start:
            what = f"{count(rental.gpus, 'GPU')}, rented"
            cost = owed.get((rental.id, "rental"), 0.0)
            rows.append(
                [rental.id, what, rental.offer, rental.start_period, rental.last_period, "Kept", cost]
            )
    headings = ("Contract", "What", "Site or offer", "Promised for", "Through", "In this plan")
    columns = [*map(column.text, headings), column.money("Still to pay")]
    return Table("Already signed", rows, columns, note="Fees are included.", most=30, sheet="Already signed")
