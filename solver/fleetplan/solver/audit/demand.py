"""The audit's own account of each workload's traffic, and of what a plan gives it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from copy import deepcopy
from dataclasses import dataclass
from typing import TypeAlias

from fleetplan.solver.audit.facts import Facts, at
from fleetplan.v1 import Allocation, Outage, Plan, Workload


@dataclass(slots=True)
class BlockDemand:
    """One workload's demand in one block of one period, and how far a plan falls short of it."""

    share: float  # Of the period's hours.
    demand: float
    peak: float
    required: float
    best_rate: float  # That of one GPU of its fastest system.
    kept: float = 1.0  # The share that goes to no serverless offer.
    capacity: float = 0.0
    standby: float = 0.0
    unserved: float = 0.0
    missing_buffer: float = 0.0
    after_loss: float = 0.0  # What the peak would lack after the worst outage that it must survive.
    not_owned: float = 0.0  # What its owned share lacks.
    lost_to_rounding: float = 0.0
    in_replicas: float = 0.0  # What whole replicas lack, beyond the shortfall in fractional GPUs.

    @property
    def excess(self) -> float:
        return self.capacity - self.standby - self.required * self.kept


Day: TypeAlias = dict[str, BlockDemand]  # By block.
Days: TypeAlias = dict[tuple[str, str], Day]  # By period and workload. Training runs have none.


def demand_by_period(facts: Facts, workload: Workload) -> Iterator[Day]:
    """A workload's demand in each period, by block, as the problem states it."""
    steps = list(workload.daily_shape) or [1.0]
    hourly = [steps[hour * len(steps) // 24] * len(steps) / sum(steps) for hour in range(24)]
    levels = {label: [hourly[hour] for hour in block.hours] for label, block in facts.blocks.items()}
    shape = {label: (sum(its) / len(its), max(its)) for label, its in levels.items()}
    fastest = max(workload.throughput_per_gpu, key=workload.throughput_per_gpu.__getitem__, default="")
    for period in facts.periods:
        mean = at(workload.demand, period)
        peak_per_level = max(at(workload.peak_demand, period) / max(hourly), mean)
        day = {}
        for label, (mean_level, top_level) in shape.items():
            peak = peak_per_level * top_level
            required = peak + peak * workload.spike_buffer
            if len(shape) == 1:
                required = max(required, mean / workload.target_utilization)
            best_rate = facts.rate(workload, fastest, period) or required
            day[label] = BlockDemand(facts.blocks[label].share, mean * mean_level, peak, required, best_rate)
        yield day


def served_days(facts: Facts, plan: Plan) -> Days:
    """Each workload's demand and shortfalls. The plan's allocations must name only what exists."""
    days = {
        (label, name): day
        for name, workload in facts.workloads.items()
        if name not in facts.runs
        for label, day in zip(facts.labels, demand_by_period(facts, workload), strict=True)
    }
    for usage in plan.serverless:
        days[usage.period, usage.workload][usage.block].kept -= usage.share
    with_rules = {name for name, workload in facts.workloads.items() if has_placement_rules(workload)}
    sized = list(_as_they_count(facts, facts.sized(plan)))
    for row in sized:
        if row.workload not in facts.runs:
            traffic = days[row.period, row.workload][row.block]
            traffic.capacity += row.capacity
            traffic.standby += row.standby
    held = _by_block(row for row in sized if row.workload in with_rules)
    placed = _by_block(_as_they_count(facts, plan.allocations) if facts.has_menus else ())
    for (label, name), day in days.items():
        workload = facts.workloads[name]
        for block, traffic in day.items():
            short = max(-traffic.excess, 0)
            traffic.missing_buffer = min(short, (traffic.required - traffic.demand) * traffic.kept)
            traffic.unserved = short - traffic.missing_buffer
            if name in with_rules:
                _add_placement_shortfalls(facts, workload, traffic, held[label, name, block])
            if facts.has_menus:
                _add_replica_shortfalls(facts, workload, traffic, placed[label, name, block])
        if len(day) > 1:
            shortfalls = [-mean_excess(day, workload)]
            if facts.has_menus:
                shortfalls.append(
                    _mean_shortfall(facts, workload, {b: placed[label, name, b] for b in day}, day)
                )
            short = sum(each.share * (each.unserved + each.missing_buffer) for each in day.values())
            for traffic in day.values():
                traffic.missing_buffer += max(max(shortfalls) - short, 0)
    return days


def _as_they_count(facts: Facts, rows: Iterable[Allocation]) -> Iterator[Allocation]:
    """The allocations, with each one to batch work spread thinly over every block of its day."""
    for row in rows:
        if not facts.workloads[row.workload].batch:
            yield row
            continue
        for block in facts.blocks:
            spread = deepcopy(row)
            spread.block = block
            spread.capacity = row.capacity * facts.blocks[row.block].share
            yield spread


def _by_block(rows: Iterable[Allocation]) -> defaultdict[tuple[str, str, str], list[Allocation]]:
    groups = defaultdict(list)
    for row in rows:
        groups[row.period, row.workload, row.block].append(row)
    return groups


def _allowance(facts: Facts, workload: Workload) -> float:
    has_exact_size = any(workload.throughput_per_gpu.get(system) for system in workload.gpus_per_replica)
    return facts.problem.policy.rounding_allowance if facts.menus[workload.id] and not has_exact_size else 0


def _add_replica_shortfalls(
    facts: Facts, workload: Workload, traffic: BlockDemand, rows: list[Allocation]
) -> None:
    """Adds what a workload's whole replicas lack to its shortfalls."""
    capacity = sum(row.capacity for row in rows)
    required = traffic.required * (1 - _allowance(facts, workload))
    short = traffic.unserved + traffic.missing_buffer
    shortfalls = [short, max(traffic.peak, required) * traffic.kept - capacity]
    if workload.survives_loss_of:
        shortfalls.append(traffic.peak * traffic.kept - _after_worst_outage(facts, workload, rows))
    shortfalls.append(workload.min_owned_share * required - sum(row.capacity for row in rows if row.site))
    traffic.unserved = max(traffic.unserved, traffic.demand * traffic.kept - capacity)
    traffic.missing_buffer = max(max(shortfalls) - traffic.unserved, 0)
    traffic.in_replicas = max(shortfalls) - short
    traffic.lost_to_rounding = max(traffic.capacity - capacity, 0) if facts.menus[workload.id] else 0


def _mean_shortfall(facts: Facts, workload: Workload, rows: dict[str, list[Allocation]], day: Day) -> float:
    """What whole replicas lack of the utilization target over the day, beyond the allowance."""
    per_demand = (1 - _allowance(facts, workload)) / workload.target_utilization
    return sum(
        each.share * (each.demand * each.kept * per_demand - sum(row.capacity for row in rows[block]))
        for block, each in day.items()
    )


def _after_worst_outage(facts: Facts, workload: Workload, rows: list[Allocation]) -> float:
    places: defaultdict[object, float] = defaultdict(float)
    by_region = workload.survives_loss_of == Outage.OUTAGE_REGION
    for row in rows:
        places[facts.region(row) if by_region else (row.site, row.offer)] += row.capacity
    return sum(places.values()) - max(places.values(), default=0)


def has_placement_rules(workload: Workload) -> bool:
    """Whether it matters where a workload's capacity stands. If so, it may hold more than it requires."""
    return bool(workload.survives_loss_of or workload.min_owned_share)


def _add_placement_shortfalls(
    facts: Facts, workload: Workload, traffic: BlockDemand, rows: list[Allocation]
) -> None:
    if workload.survives_loss_of:
        left = _after_worst_outage(facts, workload, rows)
        traffic.after_loss = max(traffic.peak * traffic.kept - left - traffic.unserved, 0)
    owned = sum(row.capacity for row in rows if row.site)
    wanted = workload.min_owned_share * traffic.required  # What goes to a serverless offer is not owned.
    traffic.not_owned = max(wanted - owned - traffic.unserved, 0)
    traffic.missing_buffer = max(traffic.missing_buffer, traffic.after_loss, traffic.not_owned)


def mean_excess(day: Day, workload: Workload) -> float:
    """How far the day's mean capacity is above what the utilization target asks."""
    target = workload.target_utilization
    return sum(each.share * (each.capacity - each.demand * each.kept / target) for each in day.values())
