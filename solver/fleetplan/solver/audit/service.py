"""Checks that allocations use only GPUs that exist, and that they cover what each workload requires."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from fleetplan.schema.words import number
from fleetplan.solver.audit.demand import BlockDemand, Days, has_placement_rules, mean_excess
from fleetplan.solver.audit.domains import check_domains
from fleetplan.solver.audit.estate import Estate, usable_gpus
from fleetplan.solver.audit.facts import (
    GPU_TOLERANCE,
    Facts,
    Misstatement,
    Violation,
    compare,
    compare_table,
)
from fleetplan.v1 import Allocation, Outage, Plan, PlanStatus, Workload


def check_allocations(facts: Facts, plan: Plan) -> Iterator[Violation]:
    for row in facts.sized(plan):
        yield from _check_allocation(facts, row, {})
    for row in plan.allocations if facts.has_menus else ():
        yield from _check_allocation(facts, row, facts.menus.get(row.workload, {}))
    placed, sized = (
        Counter(row.SerializeToString() for row in rows if row.workload in facts.runs)
        for rows in (plan.allocations, facts.sized(plan))
    )
    if placed != sized or (plan.sized_allocations and not facts.has_menus):
        yield Misstatement("sized_allocations", "sized_allocations and allocations disagree.")


def check_service(facts: Facts, estate: Estate, days: Days, plan: Plan) -> Iterator[Violation]:
    yield from check_supply(facts, estate, plan.allocations)
    yield from check_supply(facts, estate, plan.sized_allocations)
    yield from check_domains(facts, estate, plan.allocations)
    yield from _check_coverage(facts, days, plan)
    yield from _check_nothing_is_wasted(facts, days, plan)
    yield from _check_periods(facts, estate, days, plan)


def _check_allocation(
    facts: Facts, row: Allocation, menus: dict[tuple[str, int], float]
) -> Iterator[Violation]:
    workload, period = facts.workloads.get(row.workload), facts.period_of.get(row.period)
    owned = row.site in facts.sites and not row.offer
    rented = row.offer in facts.offers and not row.site and facts.offers[row.offer].system == row.system
    has_gpus = (owned or rented) and row.gpus > 0
    if workload is None or period is None or row.block not in facts.blocks or not has_gpus:
        description = f"An allocation to {row.workload} in {row.period} names no real GPUs."
        yield Misstatement("allocations", description)
        return
    replica = workload.gpus_per_replica.get(row.system, row.workload in facts.runs)
    rate = facts.rate(workload, row.system, period, row.offer)
    if any(system == row.system for system, _ in menus):
        replica = row.gpus_per_replica
        if (row.system, replica) not in menus:
            yield Violation("replica_sizes", f"{row.workload} has no replica of {replica} on {row.system}.")
            return
        rate *= menus[row.system, replica]
    if not rate:
        yield Violation("throughput_per_gpu", f"{row.system} cannot serve {row.workload}.")
    elif workload.regions and facts.region(row) not in workload.regions:
        yield Violation("regions", f"{row.workload} may not run in {row.site or row.offer}.")
    elif replica and row.gpus % replica:
        held = f"{row.workload} has {number(row.gpus)} GPUs in {row.site or row.offer}"
        yield Violation("gpus_per_replica", f"{held}, which are not whole replicas of {replica}.")
    elif row.standby and not (
        0 < row.standby <= row.capacity and workload.serving_cost_per_demand_hour.get(facts.region(row))
    ):
        yield Misstatement("allocations", f"The standby of {row.workload} in {row.period} is impossible.")
    else:
        replicas = row.gpus / replica if replica else 0
        figures = {"capacity": row.gpus * rate, "replicas": replicas, "gpus_per_replica": replica}
        yield from compare("allocations", (row.period, row.workload), row, 1e-6, **figures)


def check_supply(facts: Facts, estate: Estate, rows: Sequence[Allocation]) -> Iterator[Violation]:
    taken: defaultdict[tuple[str, str, str, str, str], float] = defaultdict(float)
    for row in rows:
        taken[row.period, row.block, row.site, row.offer, row.system] += row.gpus
    for (label, block, site, offer, system), gpus in taken.items():
        there = usable_gpus(facts, estate, facts.period_of[label], block, (system, site, offer))
        if gpus > there + GPU_TOLERANCE:
            given = f"{site or offer} gives {number(gpus)} {system} GPUs in {label}"
            yield Violation("allocations", f"{given}, of {number(there)}.")


def tolerance_of(traffic: BlockDemand) -> float:
    return GPU_TOLERANCE * traffic.best_rate + 1e-9 * traffic.required


def _check_coverage(facts: Facts, days: Days, plan: Plan) -> Iterator[Violation]:
    stated = sorted((row.period, row.workload, row.block) for row in plan.coverage)
    if stated != sorted((*key, block) for key in days for block in facts.blocks):
        yield Misstatement("coverage", "coverage lacks a row, or has one too many.")
        return
    excused = plan.status == PlanStatus.PLAN_STATUS_BEST_EFFORT
    for row in plan.coverage:
        workload, traffic = facts.workloads[row.workload], days[row.period, row.workload][row.block]
        where = f"{row.workload} in {row.period} {row.block}".strip()
        tolerance = tolerance_of(traffic)
        unserved, missing = traffic.unserved, traffic.missing_buffer
        if not excused and unserved > tolerance and not workload.HasField("unserved_cost_per_demand_hour"):
            yield Violation("demand", f"{where} must be served, and is {number(unserved)} short.")
        if not excused and missing > tolerance and not workload.HasField("thin_buffer_cost_per_demand_hour"):
            yield from _missing_buffers(workload, traffic, where)
        figures = {
            "demand": traffic.demand,
            "serverless_demand": traffic.demand * (1 - traffic.kept),
            "required": traffic.required * traffic.kept,
            "capacity": traffic.capacity,
            "unserved_demand": unserved,
            "missing_buffer": missing,
            "lost_to_rounding": traffic.lost_to_rounding,
        }
        yield from compare("coverage", where, row, tolerance, **figures)


def _missing_buffers(workload: Workload, traffic: BlockDemand, where: str) -> Iterator[Violation]:
    tolerance = tolerance_of(traffic)
    if traffic.in_replicas > tolerance:
        lack = f"is {number(traffic.in_replicas)} short in whole replicas, even with its rounding_allowance"
        yield Violation("rounding_allowance", f"{where} {lack}.")
        return
    if traffic.after_loss > tolerance:
        place = "region" if workload.survives_loss_of == Outage.OUTAGE_REGION else "site or offer"
        lack = f"would be {number(traffic.after_loss)} short of its peak without its largest {place}"
        yield Violation("survives_loss_of", f"{where} {lack}, and survives_loss_of forbids that.")
    if traffic.not_owned > tolerance:
        lack = f"has {number(traffic.not_owned)} less capacity in your own sites"
        yield Violation("min_owned_share", f"{where} {lack} than its min_owned_share asks.")
    plain = (traffic.required * traffic.kept + traffic.standby - traffic.capacity) - traffic.unserved
    if plain > tolerance or max(traffic.after_loss, traffic.not_owned) <= tolerance:
        short = number(plain if plain > tolerance else traffic.missing_buffer)
        yield Violation("buffer", f"{where} must hold its buffer, and is {short} short.")


def _check_nothing_is_wasted(facts: Facts, days: Days, plan: Plan) -> Iterator[Violation]:
    """Checks that no workload could give up a replica, or any part of a GPU that is in no replica."""
    for row in facts.sized(plan):
        workload = facts.workloads[row.workload]
        day = days.get((row.period, row.workload))
        if day and not has_placement_rules(workload):
            traffic = day[row.block]
            by_mean = mean_excess(day, workload) / traffic.share if len(day) > 1 else math.inf
            one_replica = row.capacity / row.replicas if row.replicas else 0
            if min(traffic.excess, by_mean) > tolerance_of(traffic) + one_replica:
                description = f"{row.workload} in {row.period} is given more than it requires."
                yield Misstatement("allocations", description)


def _check_periods(facts: Facts, estate: Estate, days: Days, plan: Plan) -> Iterator[Violation]:
    allocated: defaultdict[str, float] = defaultdict(float)
    busy: defaultdict[str, float] = defaultdict(float)
    for row in facts.sized(plan):
        gpus = row.gpus * facts.blocks[row.block].share
        filled = 1.0
        if day := days.get((row.period, row.workload)):
            filled = min(1, day[row.block].demand * day[row.block].kept / day[row.block].capacity)
        allocated[row.period] += gpus
        busy[row.period] += gpus * filled
    in_replicas: defaultdict[str, float] = defaultdict(float)
    for row in plan.allocations:
        in_replicas[row.period] += row.gpus * facts.blocks[row.block].share
    in_hourly_runs: defaultdict[str, float] = defaultdict(float)
    released: defaultdict[str, float] = defaultdict(float)
    for step in plan.runs:
        if step.HasField("hours"):
            in_hourly_runs[step.period] += step.gpus
            released[step.period] += step.gpus * (1 - step.hours / facts.hours)
    holdings = [
        (facts.systems[system].gpus_per_unit, counts)
        for units in estate.units.values()
        for system, counts in units.items()
    ]
    expected = {}
    for period, label in enumerate(facts.labels):
        owned = sum(gpus * counts[period] for gpus, counts in holdings)
        rented = hourly = 0.0
        for (offer, block), gpus_by_period in estate.rented.items():
            if block and facts.offers[offer].hourly:
                hourly += gpus_by_period[period] * facts.blocks[block].share
            else:
                rented += gpus_by_period[period] * facts.blocks[block].share
        if len(facts.blocks) == 1:
            rented -= in_hourly_runs[label]
            hourly += in_hourly_runs[label]
        hourly -= released[label]
        allocated[label] = max(allocated[label], in_replicas[label]) - released[label]
        busy[label] -= released[label]
        spare, everything = owned * facts.problem.policy.spare_fraction, owned + rented + hourly
        expected[label] = {
            "owned_gpus": owned,
            "waiting_gpus": estate.waiting_gpus[period],
            "rented_gpus": rented,
            "hourly_gpus": hourly,
            "busy_gpus": busy[label],
            "buffer_gpus": allocated[label] - busy[label],
            "spare_gpus": spare,
            "surplus_gpus": everything - spare - allocated[label],
            "utilization": busy[label] / everything if everything else 0,
        }
    yield from compare_table("periods", [(row.period, row) for row in plan.periods], expected)
