"""What stands where in each period, worked out from the ids, periods and counts of the decisions alone."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from fleetplan.solver.audit.facts import NEVER, Facts, Units
from fleetplan.solver.audit.halls import Hall, Works, halls_of, works_of
from fleetplan.solver.audit.purchases import Purchase, Rented, Signed, purchases_of, rentals_of, signed_of
from fleetplan.v1 import Equipment, ExistingUnits, Plan


class Pods(NamedTuple):
    equipment: Equipment
    site: str
    pods: int
    since: int | None  # None for those that serve throughout.

    def serving(self, facts: Facts) -> range:
        if self.since is None:
            return facts.periods
        return facts.within(self.since, self.since + facts.life(self.equipment.service_life_months))


@dataclass(frozen=True)
class Estate:
    purchases: list[Purchase]
    signed: list[Signed]
    rentals: list[Rented]
    batches: list[Pods]
    halls: dict[str, Hall]
    options: dict[str, Works]  # The power options that are bought.
    units: defaultdict[str, Units]  # By the running site in which they stand.
    pods: defaultdict[str, Units]  # Likewise, and then by equipment.
    stranded: defaultdict[str, Units]  # By the site that was left with them in it.
    waiting_gpus: list[float]
    rented: dict[tuple[str, str], list[float]]  # GPUs by offer and block, then by period.


def estate_of(facts: Facts, plan: Plan) -> Estate:
    signed = list(signed_of(facts, plan))
    purchases, halls = purchases_of(facts, plan, signed), halls_of(facts, plan)
    rentals, batches = list(rentals_of(facts, plan)), list(_batches(facts, plan))
    starts = {row.power_option: row.start_period for row in plan.power_purchases}
    options = {
        name: works
        for name, option in facts.options.items()
        if (works := works_of(facts, option, starts.get(name, "")))
    }
    units, stranded, waiting = _settle(facts, halls, _owned(facts, plan, [*purchases, *signed]))
    waiting_gpus = [0.0] * len(facts.periods)
    for system, period, count in waiting:
        waiting_gpus[period] += count * facts.systems[system].gpus_per_unit
    installed = facts.no_units()
    for batch in batches:
        for period in batch.serving(facts):
            installed[batch.site][batch.equipment.id][period] += batch.pods
    pods, _, _ = _settle(facts, halls, installed)
    rented = {(offer, block): [0.0] * len(facts.periods) for offer in facts.offers for block in facts.blocks}
    for rental in rentals:
        for block in [rental.block] if rental.block else facts.blocks:
            for period in facts.within(rental.term.start, rental.term.stop):
                rented[rental.offer.id, block][period] += rental.gpus
    return Estate(
        purchases, signed, rentals, batches, halls, options, units, pods, stranded, waiting_gpus, rented
    )


def _batches(facts: Facts, plan: Plan) -> Iterator[Pods]:
    for row in plan.equipment_orders:
        yield Pods(facts.equipment[row.equipment], row.site, row.pods, facts.period_of[row.period])
    for equipment in facts.problem.equipment:
        for old in equipment.installed:
            yield Pods(equipment, old.site, old.pods, facts.calendar.index(old.since) if old.since else None)


def _owned(facts: Facts, plan: Plan, deliveries: list[Purchase | Signed]) -> defaultdict[str, Units]:
    """By the site that their row or order names."""
    units = facts.existing_units(facts.problem.existing_fleet)
    for retirement in plan.retirements:
        row = facts.existing[retirement.existing]
        for period in facts.calendar.window(max(row.first_period, retirement.period), row.last_period):
            counts = units[row.site][row.system]
            counts[period] = max(counts[period] - retirement.units, 0)
    for order in deliveries:
        counts = units[order.site][order.system.id]
        for period in facts.within(order.arrives, order.arrives + order.life):
            counts[period] += order.units
    return units


def departures(facts: Facts, plan: Plan, row: ExistingUnits) -> Counter[int]:
    """How many units of a row of the existing fleet leave in each period, inside the horizon or not."""
    leaving: Counter[int] = Counter()
    for retired in plan.retirements:
        if retired.existing == row.id:
            leaving[facts.period_of[retired.period]] += retired.units
    end = facts.calendar.index(row.last_period) + 1 if row.last_period else NEVER
    leaving[end] += row.units - leaving.total()
    return leaving


def _settle(
    facts: Facts, halls: dict[str, Hall], named: defaultdict[str, Units]
) -> tuple[defaultdict[str, Units], defaultdict[str, Units], list[tuple[str, int, float]]]:
    """What is in running halls, what is in halls that were left, and what waits: kind, period and count."""
    standing, stranded, waiting = facts.no_units(), facts.no_units(), []
    for name, held in named.items():
        first = halls[name]
        for period in facts.periods:
            hall = halls[first.successor] if period >= first.replaced else first
            for kind, counts in held.items():
                if not counts[period]:
                    continue
                if period >= hall.left:
                    stranded[hall.site.id][kind][period] += counts[period]
                elif hall.opens <= period < hall.dark:
                    standing[hall.site.id][kind][period] += counts[period]
                elif hall.opens < NEVER:
                    waiting.append((kind, period, counts[period]))
    return standing, stranded, waiting


def usable_gpus(facts: Facts, estate: Estate, period: int, block: str, place: tuple[str, str, str]) -> float:
    """What can be allocated of one system, in a site or an offer."""
    system, site, offer = place
    if offer:
        return estate.rented[offer, block][period]
    counts = estate.units[site].get(system)
    gpus = counts[period] * facts.systems[system].gpus_per_unit if counts else 0
    return gpus * (1 - facts.problem.policy.spare_fraction)
