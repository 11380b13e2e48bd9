"""Checks the limits that vendors and providers set on all orders and rentals together."""

from collections import Counter
from collections.abc import Iterator

from fleetplan.schema.words import count, number, percent
from fleetplan.solver.audit.estate import Estate
from fleetplan.solver.audit.facts import Facts, Violation, exceeds


def check_deals(facts: Facts, estate: Estate) -> Iterator[Violation]:
    yield from _check_deliveries(facts, estate)
    yield from _check_minimums(facts, estate)
    yield from _check_shares(facts, estate)
    for name, offer in facts.offers.items():
        running = [max(gpus) for gpus in zip(*(estate.rented[name, b] for b in facts.blocks), strict=True)]
        if over := facts.overrun(running, "GPU", offer.max_gpus, "max_gpus"):
            yield Violation("max_gpus", f"Rentals from {name} come to {over}")


def _check_deliveries(facts: Facts, estate: Estate) -> Iterator[Violation]:
    by_system, by_quote = facts.tally(), facts.tally()
    for order in estate.purchases:
        if order.promised in facts.periods:
            by_system[order.system.id][order.promised] += order.units
            by_quote[order.terms.id][order.promised] += order.units
    limits = [(f"of {name}", due, facts.systems[name].max_deliveries) for name, due in by_system.items()]
    by_quote.pop("", None)  # These orders are at a system's own price.
    limits += [(f"under {name}", due, facts.quotes[name].max_deliveries) for name, due in by_quote.items()]
    for whose, due, most in limits:
        if over := facts.overrun(due, "unit", most, "max_deliveries"):
            yield Violation("max_deliveries", f"Deliveries {whose} come to {over}")


def _check_minimums(facts: Facts, estate: Estate) -> Iterator[Violation]:
    placed: Counter[tuple[str, int]] = Counter()
    volume: Counter[str] = Counter()
    for order in estate.purchases:
        if order.terms.id:
            placed[order.terms.id, order.placed] += order.units
            volume[order.terms.id] += order.units
    for signed in estate.signed:
        volume[signed.terms.quote] += signed.units
    for (name, period), units in placed.items():
        if units < (least := facts.quotes[name].min_order_units):
            orders = f"Orders under {name} come to {count(units, 'unit')} in {facts.labels[period]}"
            yield Violation("min_order_units", f"{orders}, and its min_order_units is {least}.")
    for name, quote in facts.quotes.items():
        if volume[name] < (least := quote.min_total_units):
            orders = f"Orders under {name} come to {count(volume[name], 'unit')} in all"
            yield Violation("min_total_units", f"{orders}, and its min_total_units is {least}.")


def _check_shares(facts: Facts, estate: Estate) -> Iterator[Violation]:
    gpus: Counter[str] = Counter()
    for order in estate.deliveries:
        gpus[order.terms.vendor] += order.gpus
    for vendor in facts.problem.vendors:
        if exceeds(gpus[vendor.id], vendor.max_share * gpus.total()):
            yield Violation(
                "max_share",
                f"{vendor.id} supplies {number(gpus[vendor.id])} of the {number(gpus.total())} GPUs that are "
                f"bought or leased, and its max_share is {percent(vendor.max_share)}.",
            )
