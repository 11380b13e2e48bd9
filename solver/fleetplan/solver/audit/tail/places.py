"""Checks that the tail's fresh units take no place from a unit that cannot leave early."""

from collections.abc import Iterator

from fleetplan.solver.audit.estate import Estate
from fleetplan.solver.audit.facts import Facts, Violation
from fleetplan.solver.audit.sites import fractional_racks, limits_of, totals
from fleetplan.solver.audit.tail.facts import TailFacts, fresh, passes
from fleetplan.v1 import Tail


def check_places(
    horizon: Facts, facts: TailFacts, left: Estate, running: Estate, tail: Tail
) -> Iterator[Violation]:
    """Checks that fresh units displace none that cannot leave early. `running` is the tail's estate."""
    last = horizon.periods[-1]
    placed = facts.no_units()
    for system, ordered_for, units, end in _immovable(horizon, left, tail):
        hall = left.halls[ordered_for]
        if last >= hall.replaced:
            hall = left.halls[hall.successor]
        if last in hall.running(horizon):
            for step, share in enumerate(facts.steps.shares(facts.steps.first, end)):
                placed[hall.site.id][system][step] += units * share
    for row in fresh(tail.units):
        placed[row.site][row.system][facts.period_of[row.period]] += row.units

    for name, label in dict.fromkeys((row.site, row.period) for row in fresh(tail.units)):
        site, step, pods = horizon.sites[name], facts.period_of[label], running.pods[name]
        used = {field: loads[step] for field, loads in totals(facts, site, placed[name], pods).items()}
        used["rack_positions"] = fractional_racks(facts, site, placed[name], pods, step)
        for field, load in used.items():
            if (limits := limits_of(site, field)) and passes(load, limits[-1]):
                yield Violation(field, f"Fresh units in {name} take the {field} of others in {label}.")


def _immovable(facts: Facts, left: Estate, tail: Tail) -> Iterator[tuple[str, str, float, int]]:
    """The units that cannot leave early: system, site, count and end. Sales have negative counts."""
    first = len(facts.periods)
    for order in left.deliveries:
        if order.arrives < first < order.end:
            yield order.system.id, order.site, order.units, order.end
    for sale in tail.sales:
        if not sale.existing:
            yield sale.system, sale.site, -sale.units, facts.period_after(sale.last_period)
    for row in facts.problem.existing_fleet:
        if row.last_period and not row.may_retire:
            end = facts.period_after(row.last_period)
            sold = sum(sale.units for sale in tail.sales if row.id and sale.existing == row.id)
            if facts.calendar.index(row.first_period) < first < end:
                yield row.system, row.site, row.units - sold, end
