"""Checks that the tail's fresh units, pods and rentals are on offer, and keep to their caps and terms."""

from collections import defaultdict
from collections.abc import Iterator

from fleetplan.solver.audit.facts import Violation, at
from fleetplan.solver.audit.sites import units_per_rack
from fleetplan.solver.audit.tail.facts import TailFacts, passes
from fleetplan.solver.audit.tail.fleet import FRESH
from fleetplan.solver.audit.tail.prices import Prices
from fleetplan.v1 import Tail, TailSource


class _ByStep(defaultdict[tuple[str, ...], list[float]]):
    """Amounts by a few ids, and then by step."""

    def __init__(self, facts: TailFacts) -> None:
        super().__init__(lambda: [0.0] * len(facts.periods))
        self._step_of = facts.period_of

    def add(self, label: str, amount: float, *key: str) -> None:
        self[key][self._step_of[label]] += amount


def check_fresh(facts: TailFacts, prices: Prices, tail: Tail) -> Iterator[Violation]:
    if faults := list(_check_offered(facts, prices, tail)):
        yield from faults
        return
    yield from _check_caps(facts, tail)
    yield from _check_vendors(facts, tail)
    yield from _check_pods(facts, tail)
    yield from _check_terms(facts, prices, tail)


def _check_offered(facts: TailFacts, prices: Prices, tail: Tail) -> Iterator[Violation]:
    for row in tail.units:
        if row.source == FRESH and facts.calendar.index(row.period) < prices.first_delivery(
            row.system, row.quote
        ):
            yield Violation("quotes", f"{row.system} is not on offer in {row.period}.")
    for rental in tail.rentals:
        offer = facts.offers[rental.offer]
        too_early = rental.source == FRESH and rental.period < facts.systems[offer.system].available_from
        if too_early or (rental.block and not offer.hourly):
            yield Violation("cloud_offers", f"{offer.id} is not so on offer in {rental.period}.")


def _check_caps(facts: TailFacts, tail: Tail) -> Iterator[Violation]:
    fresh, rented = _ByStep(facts), _ByStep(facts)
    for row in tail.units:
        if row.source == FRESH:
            racks = row.units / units_per_rack(facts.systems[row.system], facts.sites[row.site])
            fresh.add(row.period, row.units, "system", row.system)
            fresh.add(row.period, row.units, "quote", row.quote)
            fresh.add(row.period, racks, "site", row.site)
    caps = [("system", name, row.max_deliveries) for name, row in facts.systems.items()]
    caps += [("quote", name, row.max_deliveries) for name, row in facts.quotes.items()]
    caps += [("site", name, row.max_new_racks) for name, row in facts.sites.items()]
    for kind, name, cap in caps:
        before, then = 0.0, facts.steps.first - 1.0
        for step in facts.steps.short if cap else ():
            span, amount = facts.steps.spans[step], fresh[kind, name][step]
            middle = (span[0] + span[-1]) / 2
            if passes(amount, before + cap[0] * (middle - then)):
                yield Violation("max_deliveries", f"More comes by {facts.labels[step]} than {name} allows.")
            before, then = amount, middle
    for rental in tail.rentals:
        for block in [rental.block] if rental.block else facts.blocks:
            rented.add(rental.period, rental.gpus, rental.offer, block)
    for (name, _), gpus in rented.items():
        if passes(max(gpus), at(facts.offers[name].max_gpus, 0, float("inf"))):
            yield Violation("max_gpus", f"More is rented from {name} than its max_gpus.")


def _check_vendors(facts: TailFacts, tail: Tail) -> Iterator[Violation]:
    gpus = _ByStep(facts)
    for row in tail.units:
        if row.source == FRESH:
            amount = row.units * facts.systems[row.system].gpus_per_unit
            gpus.add(row.period, amount)
            gpus.add(row.period, amount, facts.quotes[row.quote].vendor if row.quote else "")
    for vendor in facts.problem.vendors:
        if any(
            passes(theirs, vendor.max_share * total)
            for theirs, total in zip(gpus[vendor.id,], gpus[()], strict=True)
        ):
            yield Violation("max_share", f"{vendor.id} supplies more than its max_share.")


def _check_pods(facts: TailFacts, tail: Tail) -> Iterator[Violation]:
    needed, served = _ByStep(facts), _ByStep(facts)
    for name, kind in facts.equipment.items():
        for row in tail.units:
            applies = row.site in (kind.sites or facts.sites) and row.system in (
                kind.systems or facts.systems
            )
            if applies and row.source != TailSource.TAIL_SOURCE_EXISTING:
                needed.add(row.period, row.units * facts.systems[row.system].gpus_per_unit, name, row.site)
    for pods in tail.pods:
        served.add(
            pods.period, pods.pods * facts.equipment[pods.equipment].gpus_per_pod, pods.equipment, pods.site
        )
    for (name, site), gpus in needed.items():
        if any(map(passes, gpus, served[name, site])):
            yield Violation("gpus_per_pod", f"{site} lacks pods of {name}.")


def _check_terms(facts: TailFacts, prices: Prices, tail: Tail) -> Iterator[Violation]:
    """Nothing is given back before its life or its term is over."""
    held, lives = _ByStep(facts), dict[tuple[str, ...], int]()

    def note(label: str, amount: float, life: int, *key: str) -> None:
        held.add(label, amount, *key)
        lives[key] = life

    for row in (row for row in tail.units if row.source == FRESH):
        life = prices.unit_life(row.system, row.quote, row.site)
        note(row.period, row.units, life, row.system, row.quote, row.site)
    for pods in (row for row in tail.pods if row.source == FRESH):
        note(pods.period, pods.pods, prices.pod_life(pods.equipment, pods.site), pods.equipment, pods.site)
    for rental in (row for row in tail.rentals if row.source == FRESH and not row.block):
        note(rental.period, rental.gpus, facts.wait(facts.offers[rental.offer].term_months), rental.offer)
    for key, amounts in held.items():
        bound = [0.0] * len(amounts)
        for step in facts.steps.short:
            if passes(bound[step], amounts[step]):
                yield Violation("tail", f"Some of {key[0]} is given back early, in {facts.labels[step]}.")
                break
            start = facts.steps.spans[step].start
            shares = facts.steps.shares(start, start + lives[key])
            started = (amounts[step] - bound[step]) / shares[step]
            bound = [amount + started * share for amount, share in zip(bound, shares, strict=True)]
