"""Fills in the terms of quotes, signed contracts, equipment, works and pins."""

import math
from collections import Counter
from contextlib import suppress

from fleetplan.schema.fields import rows_of
from fleetplan.schema.periods import Calendar
from fleetplan.solver.inputs.resolve.assumptions import Assumptions
from fleetplan.v1 import DiscountKind, Problem, SignedOrder, System


def fill_deals(problem: Problem, calendar: Calendar, assumed: Assumptions) -> None:
    """Fill in every kind of deal. The systems and offers must be filled already."""
    _fill_quotes(problem, assumed)
    _fill_signed_orders(problem, calendar, assumed)
    _fill_signed_rentals(problem, calendar, assumed)
    first, last = calendar.label(0), calendar.label(calendar.periods - 1)
    for path, commitment in rows_of(problem, "cloud_commitments"):
        assumed.defaults(commitment, path, commitment.id)
        assumed.fill(commitment, "first_period", first, path, commitment.id)
        assumed.fill(commitment, "last_period", last, path, commitment.id)
    for path, row in rows_of(problem, "equipment", "power_options"):
        assumed.defaults(row, path, row.id)
    for path, site in rows_of(problem, "sites"):
        if site.HasField("contract"):
            assumed.defaults(site.contract, f"{path}.contract", site.id)
            if not site.HasField("build"):
                assumed.fill(site.contract, "start_period", first, f"{path}.contract", site.id)
    unnoted = Assumptions()  # These defaults are too small to list.
    schedules = [row.payments for _, row in rows_of(problem, "quotes", "power_options")]
    for payments in (*schedules, *(site.build.payments for site in problem.sites)):
        for milestone in payments:
            unnoted.defaults(milestone, "")
    for pin in problem.pins:
        unnoted.defaults(pin, "")
    _name_existing_units(problem)


def at_best_price(system: System, problem: Problem) -> System:
    """The system at the lowest first price for which it is on offer, or as it is if no quote sells it."""
    prices = [
        quote.unit_price[0] for quote in problem.quotes if quote.system == system.id and quote.unit_price
    ]
    if not prices:
        return system
    priced = System()
    priced.CopyFrom(system)
    priced.unit_price[:] = [min(prices + (system.unit_price[:1] if system.orderable else []))]
    return priced


def _fill_quotes(problem: Problem, assumed: Assumptions) -> None:
    systems = {system.id: system for system in problem.systems}
    for path, quote in rows_of(problem, "quotes"):
        unused = {"min_order_units", "min_total_units"}
        if not quote.discounts:
            unused.add("discount_kind")
        if not quote.unit_price:
            unused.add("deposit_fraction")
        if quote.discounts and quote.staged_delivery_months:
            assumed.fill(quote, "discount_kind", DiscountKind.DISCOUNT_KIND_PER_ORDER, path, quote.id)
        assumed.defaults(quote, path, quote.id, unused)
        assumed.fill(quote, "vendor", quote.id, path, noted=False)
        system = systems.get(quote.system, System(order_cost=[0]))
        for name in ("lead_time_months", "order_cost", "order_multiple"):
            assumed.fill(quote, name, getattr(system, name), path, quote.id)


def _fill_signed_orders(problem: Problem, calendar: Calendar, assumed: Assumptions) -> None:
    vendors = {quote.id: quote.vendor for quote in problem.quotes}
    for path, order in rows_of(problem, "signed_orders"):
        assumed.defaults(order, path, order.id, unused=SignedOrder.DESCRIPTOR.fields_by_name)
        assumed.fill(order, "vendor", vendors.get(order.quote, ""), path, noted=False)
        rest = order.units * order.unit_price - math.fsum(payment.amount for payment in order.due)
        arrived = order.delivery_period < calendar.label(0)  # Labels sort as periods do.
        assumed.fill(order, "paid", max(rest, 0) if arrived else 0, path, order.id, noted=rest > 0)


def _fill_signed_rentals(problem: Problem, calendar: Calendar, assumed: Assumptions) -> None:
    offers = {offer.id: offer for offer in problem.cloud_offers}
    for path, rental in rows_of(problem, "signed_rentals"):
        assumed.fill(rental, "start_period", calendar.label(0), path, rental.id)
        with suppress(KeyError, IndexError, ValueError):  # Validation reports what is at fault.
            offer, start = offers[rental.offer], calendar.index(rental.start_period)
            last = start + calendar.periods_up(offer.term_months) - 1
            price = offer.price_per_gpu_hour[min(max(start, 0), len(offer.price_per_gpu_hour) - 1)]
            assumed.fill(rental, "last_period", calendar.label(last), path, rental.id)
            assumed.fill(rental, "price_per_gpu_hour", price, path, rental.id)
            prepaid = offer.prepaid_fraction
            assumed.fill(rental, "prepaid_fraction", prepaid, path, rental.id, noted=prepaid > 0)


def _name_existing_units(problem: Problem) -> None:
    """Give an id to each row of the existing fleet that a plan or its ledger may have to name."""
    taken = {row.id for row in problem.existing_fleet}
    seen = Counter[str]()
    for row in problem.existing_fleet:
        if row.may_retire or row.resale_value or row.removal_cost or row.unit_cost:
            name = f"{row.system[:45]} in {row.site[:45]}"
            while not row.id:
                seen[name] += 1
                if (candidate := name if seen[name] == 1 else f"{name} {seen[name]}") not in taken:
                    row.id = candidate
