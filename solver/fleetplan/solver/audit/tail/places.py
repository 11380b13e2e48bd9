"""Checks that the tail's fresh units take no place from a unit that cannot leave early."""

from collections.abc import Iterator

from fleetplan.solver.audit.estate import Estate
from fleetplan.solver.audit.facts import Facts, Violation
from fleetplan.solver.audit.sites import limits_of, totals, units_per_rack
from fleetplan.solver.audit.tail.facts import TailFacts, passes
from fleetplan.solver.audit.tail.fleet import FRESH
from fleetplan.v1 import Tail


def check_places(
    horizon: Facts, facts: TailFacts, left: Estate, running: Estate, tail: Tail
) -> Iterator[Violation]:
    """`left` is the plan's estate, and `running` is the tail's."""
    last, placed = horizon.periods[-1], facts.no_units()
    for system, got_for, units, end in _settled(horizon, left, tail):
        hall = left.halls[got_for]
        if last >= hall.replaced:
            hall = left.halls[hall.successor]
        if last in hall.running(horizon):
            for step, share in enumerate(facts.steps.shares(facts.steps.first, end)):
                placed[hall.site.id][system][step] += units * share
    fresh = [row for row in tail.units if row.source == FRESH]
    for row in fresh:
        placed[row.site][row.system][facts.period_of[row.period]] += row.units

    for name, label in dict.fromkeys((row.site, row.period) for row in fresh):
        site, step, pods = horizon.sites[name], facts.period_of[label], running.pods[name]
        used = {field: loads[step] for field, loads in totals(facts, site, placed[name], pods).items()}
        used["rack_positions"] = sum(
            counts[step] / units_per_rack(facts.systems[system], site)
            for system, counts in placed[name].items()
        ) + sum(counts[step] * facts.equipment[kind].rack_positions for kind, counts in pods.items())
        for field, load in used.items():
            if (limits := limits_of(site, field)) and passes(load, limits[-1]):
                yield Violation(field, f"Fresh units in {name} take the {field} of others in {label}.")


def _settled(facts: Facts, left: Estate, tail: Tail) -> Iterator[tuple[str, str, float, int]]:
    """System, site, units and the first period without them. What is sold counts as negative units."""
    first = len(facts.periods)
    for order in (*left.purchases, *left.signed):
        if order.arrives < first < order.arrives + order.life:
            yield order.system.id, order.site, order.units, order.arrives + order.life
    for sale in tail.sales:
        if not sale.existing:
            yield sale.system, sale.site, -sale.units, facts.calendar.index(sale.last_period) + 1
    for row in facts.problem.existing_fleet:
        if row.last_period and not row.may_retire:
            end = facts.calendar.index(row.last_period) + 1
            sold = sum(sale.units for sale in tail.sales if row.id and sale.existing == row.id)
            if facts.calendar.index(row.first_period) < first < end:
                yield row.system, row.site, row.units - sold, end
