"""What stands where in each period, worked out from the ids, periods and counts of the decisions alone."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from fleetplan.solver.audit.facts import NEVER, Facts, Units
from fleetplan.solver.audit.purchases import Purchase, Rented, Signed, purchases_of, rentals_of, signed_of
from fleetplan.solver.audit.timelines import Project, Timeline, options_of, timelines_of
from fleetplan.v1 import Equipment, ExistingUnits, Plan


class PodBatch(NamedTuple):
    """Pods of one kind that were installed in one site at one time."""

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
    """All that a plan owns and rents, with what it had before."""

    purchases: list[Purchase]
    signed: list[Signed]
    rentals: list[Rented]
    batches: list[PodBatch]
    timelines: dict[str, Timeline]
    options: dict[str, Project]  # The power options that are bought.
    units: defaultdict[str, Units]  # By the running site in which they stand.
    pods: defaultdict[str, Units]  # By running site, then by equipment, then by period.
    stranded: defaultdict[str, Units]  # By the site that was left with them in it.
    waiting_gpus: list[float]
    rented: dict[tuple[str, str], list[float]]  # GPUs by offer and block, then by period.

    @property
    def deliveries(self) -> list[Purchase | Signed]:
        return [*self.purchases, *self.signed]

    @property
    def projects(self) -> list[tuple[str, Project]]:
        """The builds and power options that go ahead, each with its id."""
        builds = [(name, timeline.project) for name, timeline in self.timelines.items() if timeline.project]
        return [*builds, *self.options.items()]


def estate_of(facts: Facts, plan: Plan) -> Estate:
    signed = list(signed_of(facts, plan))
    purchases = purchases_of(facts, plan, signed)
    rentals = list(rentals_of(facts, plan))
    batches = list(_batches(facts, plan))
    timelines = timelines_of(facts, plan)
    options = options_of(facts, plan.power_purchases)
    units, stranded, waiting = _by_state(facts, timelines, _owned(facts, plan, [*purchases, *signed]))
    waiting_gpus = [0.0] * len(facts.periods)
    for system, period, count in waiting:
        waiting_gpus[period] += count * facts.systems[system].gpus_per_unit
    installed = facts.no_units()
    for batch in batches:
        for period in batch.serving(facts):
            installed[batch.site][batch.equipment.id][period] += batch.pods
    pods, _, _ = _by_state(facts, timelines, installed)
    rented = rented_gpus(facts, rentals)
    return Estate(
        purchases, signed, rentals, batches, timelines, options, units, pods, stranded, waiting_gpus, rented
    )


def rented_gpus(facts: Facts, rentals: list[Rented]) -> dict[tuple[str, str], list[float]]:
    rented = {(offer, block): [0.0] * len(facts.periods) for offer in facts.offers for block in facts.blocks}
    for rental in rentals:
        for block in [rental.block] if rental.block else facts.blocks:
            for period in facts.within(rental.term.start, rental.term.stop):
                rented[rental.offer.id, block][period] += rental.gpus
    return rented


def _batches(facts: Facts, plan: Plan) -> Iterator[PodBatch]:
    for row in plan.equipment_orders:
        yield PodBatch(facts.equipment[row.equipment], row.site, row.pods, facts.period_of[row.period])
    for equipment in facts.problem.equipment:
        for old in equipment.installed:
            since = facts.calendar.index(old.since) if old.since else None
            yield PodBatch(equipment, old.site, old.pods, since)


def _owned(facts: Facts, plan: Plan, deliveries: list[Purchase | Signed]) -> defaultdict[str, Units]:
    """The units that are owned, by the site that their row or order names."""
    units = facts.no_units()
    for row in facts.problem.existing_fleet:
        if row.units:
            for period in facts.window_of(row):
                units[row.site][row.system][period] += row.units
    for retirement in plan.retirements:
        row = facts.existing[retirement.existing]
        for period in facts.calendar.window(max(row.first_period, retirement.period), row.last_period):
            counts = units[row.site][row.system]
            counts[period] = max(counts[period] - retirement.units, 0)
    for order in deliveries:
        counts = units[order.site][order.system.id]
        for period in facts.within(order.arrives, order.end):
            counts[period] += order.units
    return units


def departures(facts: Facts, plan: Plan, row: ExistingUnits) -> Counter[int]:
    """How many units of a row of the existing fleet leave in each period, inside the horizon or not."""
    leaving: Counter[int] = Counter()
    for retired in plan.retirements:
        if retired.existing == row.id:
            leaving[facts.period_of[retired.period]] += retired.units
    leaving[facts.period_after(row.last_period)] += row.units - leaving.total()
    return leaving


def _by_state(
    facts: Facts, timelines: dict[str, Timeline], named: defaultdict[str, Units]
) -> tuple[defaultdict[str, Units], defaultdict[str, Units], list[tuple[str, int, float]]]:
    """Splits holdings into those in running sites, those in sites that were left, and those that wait."""
    standing, stranded, waiting = facts.no_units(), facts.no_units(), []
    for name, held in named.items():
        first = timelines[name]
        for period in facts.periods:
            timeline = timelines[first.successor] if period >= first.replaced else first
            for kind, counts in held.items():
                if not counts[period]:
                    continue
                if period >= timeline.left:
                    stranded[timeline.site.id][kind][period] += counts[period]
                elif timeline.opens <= period < timeline.dark:
                    standing[timeline.site.id][kind][period] += counts[period]
                elif timeline.opens < NEVER:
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
