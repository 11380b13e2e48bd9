"""Checks that all units and pods come to a site that is open, and has the room and the equipment for them."""

import math
from collections import Counter
from collections.abc import Iterator

from fleetplan.schema.words import count, listing, number
from fleetplan.solver.audit.estate import Estate
from fleetplan.solver.audit.facts import Facts, Violation
from fleetplan.solver.audit.sites import check_site_limits, units_per_rack
from fleetplan.solver.audit.timelines import Timeline
from fleetplan.v1 import Equipment, Plan


def check_room(facts: Facts, estate: Estate, plan: Plan) -> Iterator[Violation]:
    yield from _check_arrivals(facts, estate, plan)
    for name, site in facts.sites.items():
        yield from check_site_limits(facts, site, estate.units[name], estate.pods[name])
        if site.max_new_racks:
            yield from _check_new_racks(facts, estate, name)
    for name, units in estate.stranded.items():
        held = listing([f"{count(max(counts), 'unit')} of {system}" for system, counts in units.items()])
        left = facts.labels[estate.timelines[name].left]
        yield Violation("contract", f"The plan leaves {name} in {left}, and it would still hold {held}.")
    for equipment in facts.problem.equipment:
        yield from _check_pods(facts, estate, equipment)


def _check_arrivals(facts: Facts, estate: Estate, plan: Plan) -> Iterator[Violation]:
    new = [(f"An order of {order.system.id}", order.site, order.promised) for order in estate.purchases]
    for row in plan.equipment_orders:
        new.append((f"A pod of {row.equipment}", row.site, facts.period_of[row.period]))
    for what, site, due in dict.fromkeys(new):
        timeline = estate.timelines[site]
        yield from _check_built(facts, what, timeline, due)
        comes = f"{what} is due at {site} in {facts.calendar.label(due)}"
        if due >= timeline.orders_end:
            description = f"{comes}, but by then {timeline.successor} replaces it, or is being built."
            yield Violation("replaces", description)
        elif due >= timeline.left:
            yield Violation("contract", f"{comes}, but the plan leaves it in {facts.labels[timeline.left]}.")
    for order in estate.signed:
        if order.promised < len(facts.periods):
            what = f"The signed order {order.terms.id}"
            yield from _check_built(facts, what, estate.timelines[order.site], max(order.promised, 0))


def _check_built(facts: Facts, what: str, timeline: Timeline, due: int) -> Iterator[Violation]:
    if due < timeline.due:
        label = facts.calendar.label
        state = "the plan never starts its build"
        if timeline.project:
            state = f"its build is due in {label(timeline.due)}"
        yield Violation("build", f"{what} is due at {timeline.site.id} in {label(due)}, but {state}.")


def _check_new_racks(facts: Facts, estate: Estate, name: str) -> Iterator[Violation]:
    site, racks = facts.sites[name], [0] * len(facts.periods)
    due: Counter[tuple[str, int]] = Counter()
    for order in (*estate.purchases, *(order for order in estate.signed if not order.terms.overdue)):
        if order.site == name and order.promised in facts.periods:
            due[order.system.id, order.promised] += order.units
    for (system, period), units in due.items():
        racks[period] += math.ceil(units / units_per_rack(facts.systems[system], site))
    if over := facts.overrun(racks, "rack", site.max_new_racks, "max_new_racks"):
        yield Violation("max_new_racks", f"Deliveries to {name} fill {over}")


def _check_pods(facts: Facts, estate: Estate, equipment: Equipment) -> Iterator[Violation]:
    """Checks that there are pods for all new GPUs. A site and its retrofit count as one."""
    listed = {name: facts.sites[name].build.replaces or name for name in equipment.sites or facts.sites}
    needed, served = facts.tally(), facts.tally()
    for order in estate.deliveries:
        if order.site in listed and (not equipment.systems or order.system.id in equipment.systems):
            for period in facts.within(order.arrives, order.end):
                needed[listed[order.site]][period] += order.gpus
    for batch in estate.batches:
        if batch.equipment.id == equipment.id and batch.site in listed:
            for period in batch.serving(facts):
                served[listed[batch.site]][period] += batch.pods * equipment.gpus_per_pod
    for name, gpus in needed.items():
        if short := [period for period in facts.periods if gpus[period] > served[name][period]]:
            first, timeline = short[0], estate.timelines[name]
            site = timeline.successor if first >= timeline.orders_end else name
            yield Violation(
                "gpus_per_pod",
                f"{site} lacks pods of {equipment.id} in {facts.calendar.span(short)}. "
                f"At first {number(gpus[first])} GPUs need them, and at a gpus_per_pod of "
                f"{equipment.gpus_per_pod} its pods serve {number(served[name][first])}.",
            )
