"""Checks that the tail's fresh units, pods and rentals are on offer, and keep to their caps and terms."""

from collections.abc import Iterator

from fleetplan.solver.audit.estate import Estate
from fleetplan.solver.audit.facts import Violation, at
from fleetplan.solver.audit.sites import units_per_rack
from fleetplan.solver.audit.tail.facts import EXISTING, FRESH, TailFacts, fresh, overshoots
from fleetplan.solver.audit.tail.prices import Prices
from fleetplan.v1 import Tail


def check_fresh(facts: TailFacts, prices: Prices, estate: Estate, tail: Tail) -> Iterator[Violation]:
    if faults := list(_check_offered(facts, prices, tail)):
        yield from faults
        return
    yield from _check_delivery_caps(facts, tail)
    for (name, _), gpus in estate.rented.items():
        if overshoots(max(gpus), at(facts.offers[name].max_gpus, 0, float("inf"))):
            yield Violation("max_gpus", f"More is rented from {name} than its max_gpus.")
    yield from _check_vendors(facts, tail)
    yield from _check_pods(facts, tail)
    yield from _check_terms(facts, prices, tail)


def _check_offered(facts: TailFacts, prices: Prices, tail: Tail) -> Iterator[Violation]:
    for row in fresh(tail.units):
        if facts.calendar.index(row.period) < prices.first_delivery(row.system, row.quote):
            yield Violation("quotes", f"{row.system} is not on offer in {row.period}.")
    for rental in tail.rentals:
        offer = facts.offers[rental.offer]
        too_early = rental.source == FRESH and rental.period < facts.systems[offer.system].available_from
        if too_early or (rental.block and not offer.hourly):
            yield Violation("cloud_offers", f"{offer.id} is not so on offer in {rental.period}.")


def _check_delivery_caps(facts: TailFacts, tail: Tail) -> Iterator[Violation]:
    held = facts.tally()
    for row in fresh(tail.units):
        step = facts.period_of[row.period]
        racks = row.units / units_per_rack(facts.systems[row.system], facts.sites[row.site])
        held["system", row.system][step] += row.units
        held["quote", row.quote][step] += row.units
        held["site", row.site][step] += racks
    caps = [("system", name, row.max_deliveries) for name, row in facts.systems.items()]
    caps += [("quote", name, row.max_deliveries) for name, row in facts.quotes.items()]
    caps += [("site", name, row.max_new_racks) for name, row in facts.sites.items()]
    for kind, name, cap in caps:
        before, then = 0.0, facts.steps.first - 1.0
        for step in facts.steps.short if cap else ():
            span, amount = facts.steps.spans[step], held[kind, name][step]
            middle = (span[0] + span[-1]) / 2
            if overshoots(amount, before + cap[0] * (middle - then)):
                yield Violation("max_deliveries", f"More comes by {facts.labels[step]} than {name} allows.")
            before, then = amount, middle


def _check_vendors(facts: TailFacts, tail: Tail) -> Iterator[Violation]:
    by_vendor = facts.tally()
    for row in fresh(tail.units):
        vendor_id = facts.quotes[row.quote].vendor if row.quote else ""
        gpus = row.units * facts.systems[row.system].gpus_per_unit
        by_vendor[vendor_id][facts.period_of[row.period]] += gpus
    totals = [sum(amounts[step] for amounts in by_vendor.values()) for step in facts.periods]
    for vendor in facts.problem.vendors:
        if any(map(overshoots, by_vendor[vendor.id], [vendor.max_share * total for total in totals])):
            yield Violation("max_share", f"{vendor.id} supplies more than its max_share.")


def _check_pods(facts: TailFacts, tail: Tail) -> Iterator[Violation]:
    needed, served = facts.tally(), facts.tally()
    for name, kind in facts.equipment.items():
        sites, systems = kind.sites or facts.sites, kind.systems or facts.systems
        for row in tail.units:
            if row.site in sites and row.system in systems and row.source != EXISTING:
                gpus = row.units * facts.systems[row.system].gpus_per_unit
                needed[name, row.site][facts.period_of[row.period]] += gpus
    for pods in tail.pods:
        gpus = pods.pods * facts.equipment[pods.equipment].gpus_per_pod
        served[pods.equipment, pods.site][facts.period_of[pods.period]] += gpus
    for (name, site), by_step in needed.items():
        if any(map(overshoots, by_step, served[name, site])):
            yield Violation("gpus_per_pod", f"{site} lacks pods of {name}.")


def _check_terms(facts: TailFacts, prices: Prices, tail: Tail) -> Iterator[Violation]:
    """Checks that nothing is given back before its life or its term is over."""
    held = facts.tally()  # By the life of what is held, and then its ids.
    for row in fresh(tail.units):
        life = prices.unit_life(row.system, row.quote, row.site)
        held[life, row.system, row.quote, row.site][facts.period_of[row.period]] += row.units
    for pods in fresh(tail.pods):
        life = prices.pod_life(pods.equipment, pods.site)
        held[life, pods.equipment, pods.site][facts.period_of[pods.period]] += pods.pods
    for rental in fresh(tail.rentals):
        if not rental.block:
            term = facts.duration(facts.offers[rental.offer].term_months)
            held[term, rental.offer][facts.period_of[rental.period]] += rental.gpus
    for (life, name, *_), amounts in held.items():
        committed = [0.0] * len(amounts)
        for step in facts.steps.short:
            if overshoots(committed[step], amounts[step]):
                yield Violation("tail", f"Some of {name} is given back early, in {facts.labels[step]}.")
                break
            start = facts.steps.spans[step].start
            shares = facts.steps.shares(start, start + life)
            started = (amounts[step] - committed[step]) / shares[step]
            committed = [amount + started * share for amount, share in zip(committed, shares, strict=True)]
