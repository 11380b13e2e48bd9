"""What runs in each step of the tail, from its tables."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from fleetplan.solver.audit.estate import Estate, rented_gpus
from fleetplan.solver.audit.facts import NEVER, Facts, Violation
from fleetplan.solver.audit.purchases import Rented
from fleetplan.solver.audit.tail.facts import EXISTING, FRESH, LEFT, TailFacts
from fleetplan.solver.audit.tail.prices import Prices
from fleetplan.solver.audit.tail.timelines import TailTimelines
from fleetplan.solver.audit.timelines import Project, Timeline
from fleetplan.v1 import Tail


def check_names(facts: Facts, tail: Tail) -> Iterator[Violation]:
    known: dict[str, Any] = {
        "period": set(tail.steps),
        "site": facts.sites,
        "system": facts.systems,
        "quote": {"", *facts.quotes},
        "existing": {"", *facts.existing},
        "equipment": facts.equipment,
        "offer": facts.offers,
        "workload": facts.workloads,
        "block": {"", *facts.blocks},
    }
    for table, amount, sources in (
        ("units", "units", (EXISTING, LEFT, FRESH)),
        ("pods", "pods", (LEFT, FRESH)),
        ("rentals", "gpus", (LEFT, FRESH)),
        ("sales", "units", ()),
        ("shortfalls", "unserved_demand", ()),
    ):
        rows = getattr(tail, table)
        fields = [field for field in known if rows and hasattr(rows[0], field)]
        for index, row in enumerate(rows):
            named = all(getattr(row, field) in known[field] for field in fields)
            if not (named and getattr(row, amount) >= 0) or (sources and row.source not in sources):
                fault = "names something that the problem lacks, or is negative"
                yield Violation(table, f"{table}[{index}] {fault}.")


def fleet_of(facts: TailFacts, timelines: TailTimelines, prices: Prices, tail: Tail) -> Estate:
    """The tail's estate. Every site counts as open, since its limits and costs are already scaled."""
    units, pods = facts.no_units(), facts.no_units()
    for held in tail.units:
        units[held.site][held.system][facts.period_of[held.period]] += held.units
    for batch in tail.pods:
        pods[batch.site][batch.equipment][facts.period_of[batch.period]] += batch.pods
    rentals = []
    for row in tail.rentals:
        offer, step = facts.offers[row.offer], facts.period_of[row.period]
        # The ledger has the bills of the rentals that the plan leaves.
        price = prices.rental(offer.id, step) if row.source == FRESH else 0
        bill = row.gpus * facts.hours_of(row.block) * price
        rentals.append(Rented(offer, row.block, row.gpus, range(step, step + 1), bill, 0, is_new=True))
    rented = rented_gpus(facts, rentals)
    always_open = {name: Timeline(site, None, -NEVER, -NEVER, range(0)) for name, site in facts.sites.items()}
    options = {}
    for name, project in timelines.options.items():
        ready = sum(span.start < project.ready for span in facts.steps.spans)  # It counts in whole steps.
        options[name] = Project(facts.options[name], ready, ready, ready)
    return Estate([], [], rentals, [], always_open, options, units, pods, facts.no_units(), [], rented)


def by_power_options(
    facts: TailFacts, timelines: TailTimelines, estate: Estate
) -> Iterator[tuple[list[int], Estate]]:
    """Groups the steps by the power options that last through them, each with its part of the estate."""
    steps_without: dict[frozenset[str], list[int]] = {}
    for step, span in enumerate(facts.steps.spans):
        lapsed = frozenset(name for name, period in timelines.lapses.items() if period < span.stop)
        steps_without.setdefault(lapsed, []).append(step)
    for lapsed, steps in steps_without.items():
        units, pods = facts.no_units(), facts.no_units()
        for part, whole in ((units, estate.units), (pods, estate.pods)):
            for site, kinds in whole.items():
                for kind, counts in kinds.items():
                    part[site][kind] = [count if step in steps else 0 for step, count in enumerate(counts)]
        options = {name: project for name, project in estate.options.items() if name not in lapsed}
        yield steps, replace(estate, options=options, units=units, pods=pods)
