"""Checks that the terms of quotes, signed contracts and commitments agree with each other."""

import math
from collections.abc import Iterable
from itertools import pairwise

from fleetplan.schema.fields import fields_of, is_set
from fleetplan.schema.periods import Calendar
from fleetplan.schema.words import money, quoted
from fleetplan.solver.inputs.validate.currencies import rate_of
from fleetplan.solver.inputs.validate.findings import Findings
from fleetplan.v1 import DiscountKind, IntendedOrder, Milestone, Pin, Problem, Quote, SignedOrder

_LEASE = ("lease_price_per_month", "lease_term_months")
_NOT_FOR_LEASES = ("deposit_fraction", "payments", "discounts", "paid", "due")


def check_deals(problem: Problem, calendar: Calendar, findings: Findings) -> None:
    for path, quote in findings.sound(problem, "quotes"):
        if _check_price(quote, path, findings):
            check_payments(quote.payments, quote.deposit_fraction, path, findings)
            _check_tiers(quote, path, findings)
        _check_stages(quote, path, calendar, findings)
    quotes = {quote.id: quote for _, quote in findings.sound(problem, "quotes")}
    for path, order in findings.sound(problem, "signed_orders"):
        if _check_price(order, path, findings):
            _check_balance(order, path, problem, calendar, findings)
        if calendar.index(order.delivery_period) < 0:
            _check_arrived(order, path, findings)
        check_quoted_system(order, path, quotes.get(order.quote), findings)
    _check_signed_rentals(problem, calendar, findings)
    _check_commitments(problem, findings)
    for path, row in findings.sound(problem, "existing_fleet"):
        if row.HasField("unit_cost") != bool(row.in_service_since):
            missing = "unit_cost" if row.in_service_since else "in_service_since"
            description = "Depreciation needs both unit_cost and in_service_since. Add this one."
            findings.add("MISSING", f"{path}.{missing}", description)


def check_payments(payments: Iterable[Milestone], deposit: float, path: str, findings: Findings) -> None:
    if (total := deposit + math.fsum(payment.fraction for payment in payments)) > 1 + 1e-9:
        what = "With the deposit, these" if deposit else "These"
        description = f"{what} come to {100 * total:.10g}% of the price. Lower them to 100% or less."
        findings.add("CONTRADICTION", f"{path}.payments", description)


def check_quoted_system(
    row: SignedOrder | IntendedOrder | Pin, path: str, quote: Quote | None, findings: Findings
) -> None:
    if quote and row.system and row.system != quote.system:
        description = (
            f"{quoted(quote.id)} is for {quoted(quote.system)}, not {quoted(row.system)}. "
            "Name another quote, or leave this out."
        )
        findings.add("CONTRADICTION", f"{path}.quote", description)


def _check_stages(quote: Quote, path: str, calendar: Calendar, findings: Findings) -> None:
    months = quote.staged_delivery_months
    if 0 < months < calendar.months:
        description = f"It is shorter than a period. Give {calendar.months} months or more, or leave it out."
        findings.add("OUT_OF_RANGE", f"{path}.staged_delivery_months", description)
    if months and quote.discount_kind == DiscountKind.DISCOUNT_KIND_INCREMENTAL:
        description = "The stages of one order share one price. Give per_order or all_units."
        findings.add("CONTRADICTION", f"{path}.discount_kind", description)


def _check_price(row: Quote | SignedOrder, path: str, findings: Findings) -> bool:
    """Check that a row is priced as a purchase or as a lease, and say whether it has a purchase price."""
    priced, *lease = (is_set(row, fields_of(row)[name]) for name in ("unit_price", *_LEASE))
    if priced and any(lease):
        description = "A row is a purchase or a lease. Remove this or unit_price, or make it two rows."
        findings.add("CONTRADICTION", f"{path}.{_LEASE[lease.index(True)]}", description)
    elif not priced and not any(lease):
        description = "Give unit_price, or for a lease both lease_price_per_month and lease_term_months."
        findings.add("MISSING", f"{path}.unit_price", description)
    elif not priced and not all(lease):
        findings.add("MISSING", f"{path}.{_LEASE[lease.index(False)]}", "A lease needs this too. Add it.")
    elif not priced:
        for name in _NOT_FOR_LEASES:
            if getattr(row, name, None):
                description = "A lease is billed by the month, at one price. Remove this field."
                findings.add("CONTRADICTION", f"{path}.{name}", description)
    return priced


def _check_tiers(quote: Quote, path: str, findings: Findings) -> None:
    for index, (lower, tier) in enumerate(pairwise(quote.discounts), start=1):
        for name in ("from_units", "fraction"):
            if getattr(tier, name) <= getattr(lower, name):
                description = (
                    f"The tier before has {getattr(lower, name):.10g}. List tiers by rising volume, "
                    "each with its whole discount."
                )
                findings.add("CONTRADICTION", f"{path}.discounts[{index}].{name}", description)
                break


def _check_balance(
    order: SignedOrder, path: str, problem: Problem, calendar: Calendar, findings: Findings
) -> None:
    for index, payment in enumerate(order.due):
        if calendar.index(payment.period) < 0:
            description = f"{payment.period} is before the horizon. Count it in paid, or give a later period."
            findings.add("OUT_OF_RANGE", f"{path}.due[{index}].period", description)
    price = order.units * order.unit_price
    accounted = order.paid + math.fsum(payment.amount for payment in order.due)
    # Each payment may have been rounded to the cent.
    slack = 1e-9 * price + 0.01 * (len(order.due) + 1) / (rate_of(problem, order.currency_code) or 1)
    code = order.currency_code or problem.currency_code or "USD"
    sums = (
        f"What is paid and due comes to {money(accounted, code, exact=True)}, "
        f"and all the units cost {money(price, code, exact=True)}."
    )
    if accounted > price + slack:
        field = "paid" if order.paid > price or not order.due else "due"
        findings.add("CONTRADICTION", f"{path}.{field}", f"{sums} Lower it, or correct unit_price.")
    elif accounted < price - slack and order.HasField("paid") and calendar.index(order.delivery_period) < 0:
        description = f"{sums} They have arrived, so list the rest under due, or leave paid out."
        findings.add("CONTRADICTION", f"{path}.paid", description)


def _check_arrived(order: SignedOrder, path: str, findings: Findings) -> None:
    for name, given, change in (
        ("max_deferral_months", order.max_deferral_months, "deferred"),
        ("cancellation_fee", order.HasField("cancellation_fee"), "cancelled"),
    ):
        if given:
            description = f"It arrived in {order.delivery_period}, so it cannot be {change}. Remove this."
            findings.add("CONTRADICTION", f"{path}.{name}", description)


def _check_signed_rentals(problem: Problem, calendar: Calendar, findings: Findings) -> None:
    orders = {order.id for order in problem.signed_orders}
    hourly = {offer.id for offer in problem.cloud_offers if offer.hourly}
    for path, rental in findings.sound(problem, "signed_rentals"):
        if rental.id in orders:
            description = f"{quoted(rental.id)} is already the id of a signed order. Rename one."
            findings.add("DUPLICATE_ID", f"{path}.id", description)
        if rental.offer in hourly:
            description = f"{quoted(rental.offer)} is rented by the hour. Name an offer that has a term."
            findings.add("CONTRADICTION", f"{path}.offer", description)
        if rental.last_period and not rental.start_period and calendar.index(rental.last_period) < 0:
            description = f"It ended in {rental.last_period}, before the horizon. Remove the row."
            findings.add("OUT_OF_RANGE", f"{path}.last_period", description)


def _check_commitments(problem: Problem, findings: Findings) -> None:
    for path, commitment in findings.sound(problem, "cloud_commitments"):
        if len(set(commitment.offers)) < len(commitment.offers):
            findings.add("DUPLICATE_ID", f"{path}.offers", "An offer is listed twice. List each once.")
        if commitment.avoidable and commitment.spent:
            description = "Bills have counted toward it, so it binds already. Remove this, or spent."
            findings.add("CONTRADICTION", f"{path}.avoidable", description)
