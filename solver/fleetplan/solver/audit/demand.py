"""The audit's own account of each workload's traffic, and of what a plan gives it."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TypeAlias

from fleetplan.solver.audit.facts import Facts, at, menus_of
from fleetplan.v1 import Allocation, Outage, Plan, Workload


@dataclass(slots=True)
class Traffic:
    """One workload in one block of one period."""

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
    in_replicas: float = 0.0  # What its whole replicas lack, beyond all that its GPUs do.

    @property
    def excess(self) -> float:
        return self.capacity - self.standby - self.required * self.kept


Day: TypeAlias = dict[str, Traffic]  # By block.
Days: TypeAlias = dict[tuple[str, str], Day]  # By period and workload. Training runs have none.


def demand_by_period(facts: Facts, workload: Workload) -> Iterator[Day]:
    """For each period, the traffic that the problem states."""
    steps = list(workload.daily_shape) or [1.0]
    hourly = [steps[hour * len(steps) // 24] * len(steps) / sum(steps) for hour in range(24)]
    levels = {label: [hourly[hour] for hour in block.hours] for label, block in facts.blocks.items()}
    shape = [(label, len(its) / 24, sum(its) / len(its), max(its)) for label, its in levels.items()]
    fastest = max(workload.throughput_per_gpu, key=workload.throughput_per_gpu.__getitem__, default="")
    for period in facts.periods:
        mean, day = at(workload.demand, period), Day()
        peak_per_level = max(at(workload.peak_demand, period) / max(hourly), mean)
        for label, share, usual, top in shape:
            peak = peak_per_level * top
            required = peak + peak * workload.spike_buffer
            if len(shape) == 1:
                required = max(required, mean / workload.target_utilization)
            day[label] = Traffic(
                share, mean * usual, peak, required, facts.rate(workload, fastest, period) or required
            )
        yield day


def served_days(facts: Facts, plan: Plan) -> Days:
    """The plan's allocations and serverless rows must name only what exists."""
    days = {
        (label, name): day
        for name, workload in facts.workloads.items()
        if name not in facts.runs
        for label, day in zip(facts.labels, demand_by_period(facts, workload), strict=True)
    }
    for usage in plan.serverless:
        days[usage.period, usage.workload][usage.block].kept -= usage.share
    guarded = {name for name, workload in facts.workloads.items() if is_guarded(workload)}
    held: defaultdict[tuple[str, str, str], list[Allocation]] = defaultdict(list)
    for row in facts.sized(plan):
        if row.workload in guarded:
            held[row.period, row.workload, row.block].append(row)
        if row.workload not in facts.runs:
            traffic = days[row.period, row.workload][row.block]
            traffic.capacity += row.capacity
            traffic.standby += row.standby
    placed: defaultdict[tuple[str, str, str], list[Allocation]] = defaultdict(list)
    for row in plan.allocations if facts.has_menus else ():
        placed[row.period, row.workload, row.block].append(row)
    for (label, name), day in days.items():
        workload = facts.workloads[name]
        for block, traffic in day.items():
            short = max(-traffic.excess, 0)
            traffic.missing_buffer = min(short, (traffic.required - traffic.demand) * traffic.kept)
            traffic.unserved = short - traffic.missing_buffer
            if name in guarded:
                _guard(facts, workload, traffic, held[label, name, block])
            if facts.has_menus:
                _round(facts, workload, traffic, placed[label, name, block])
        if len(day) > 1:
            lacks = [-mean_excess(day, workload)]
            if facts.has_menus:
                lacks.append(_mean_lack(facts, workload, {b: placed[label, name, b] for b in day}, day))
            short = sum(each.share * (each.unserved + each.missing_buffer) for each in day.values())
            for traffic in day.values():
                traffic.missing_buffer += max(max(lacks) - short, 0)
    return days


def _allowance(facts: Facts, workload: Workload) -> float:
    return facts.problem.policy.rounding_allowance if menus_of(workload) else 0


def _round(facts: Facts, workload: Workload, traffic: Traffic, rows: list[Allocation]) -> None:
    """Add what its whole replicas lack to its shortfalls."""
    capacity, left = sum(row.capacity for row in rows), 1 - _allowance(facts, workload)
    short = traffic.unserved + traffic.missing_buffer
    lacks = [short, max(traffic.peak, traffic.required * left) * traffic.kept - capacity]
    if workload.survives_loss_of:
        lacks.append(traffic.peak * traffic.kept - _after_worst_outage(facts, workload, rows))
    lacks.append(workload.min_owned_share * traffic.required * left - sum(r.capacity for r in rows if r.site))
    traffic.unserved = max(traffic.unserved, traffic.demand * traffic.kept - capacity)
    traffic.missing_buffer = max(max(lacks) - traffic.unserved, 0)
    traffic.in_replicas = max(lacks) - short
    traffic.lost_to_rounding = max(traffic.capacity - capacity, 0) if menus_of(workload) else 0


def _mean_lack(facts: Facts, workload: Workload, rows: dict[str, list[Allocation]], day: Day) -> float:
    """What its whole replicas lack of the utilization target, beyond the allowance, over the day."""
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


def is_guarded(workload: Workload) -> bool:
    """Whether it matters where its capacity stands. It may then hold more than it requires."""
    return bool(workload.survives_loss_of or workload.min_owned_share)


def _guard(facts: Facts, workload: Workload, traffic: Traffic, rows: list[Allocation]) -> None:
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
