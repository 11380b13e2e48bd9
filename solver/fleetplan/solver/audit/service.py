"""Checks that allocations use only GPUs that exist, and that they cover what each workload requires."""

from collections import defaultdict
from collections.abc import Iterator

from fleetplan.solver.audit.decisions import Estate
from fleetplan.solver.audit.facts import Facts, Violation, at, compare, compare_table
from fleetplan.v1 import Allocation, Plan, PlanStatus, Workload
from fleetplan.v1.words import number

# Allocations are fractional and come from a linear program, which is exact to this many GPUs.
_GPU_TOLERANCE = 1e-5


def region_of(facts: Facts, allocation: Allocation) -> str:
    return facts.sites[allocation.site].region if allocation.site else facts.offers[allocation.offer].region


def capacities(facts: Facts, plan: Plan) -> defaultdict[tuple[str, str], float]:
    """By period and workload."""
    capacity: defaultdict[tuple[str, str], float] = defaultdict(float)
    for row in plan.allocations:
        rate = facts.workloads[row.workload].throughput_per_gpu[row.system]
        capacity[row.period, row.workload] += row.gpus * rate
    return capacity


def shortfall(facts: Facts, workload: Workload, period: int, capacity: float) -> tuple[float, float]:
    """Unserved demand and missing buffer."""
    demand = at(workload.demand, period)
    return max(demand - capacity, 0), max(facts.required(workload, period) - max(capacity, demand), 0)


def check_service(facts: Facts, estate: Estate, plan: Plan) -> Iterator[Violation]:
    if violations := [found for row in plan.allocations for found in _check_allocation(facts, row)]:
        yield from violations
        return
    yield from _check_supply(facts, estate, plan)
    capacity = capacities(facts, plan)
    yield from _check_coverage(facts, plan, capacity)
    yield from _check_periods(facts, estate, plan, capacity)


def _check_allocation(facts: Facts, row: Allocation) -> Iterator[Violation]:
    workload = facts.workloads.get(row.workload)
    owned = row.site in facts.sites and not row.offer
    rented = row.offer in facts.offers and not row.site and facts.offers[row.offer].system == row.system
    if workload is None or row.period not in facts.period_of or not (owned or rented) or not row.gpus > 0:
        yield Violation("allocations", f"An allocation to {row.workload} in {row.period} names no real GPUs.")
    elif not (rate := workload.throughput_per_gpu.get(row.system)):
        yield Violation("throughput_per_gpu", f"{row.system} cannot serve {row.workload}.")
    elif workload.regions and region_of(facts, row) not in workload.regions:
        yield Violation("regions", f"{row.workload} may not run in {row.site or row.offer}.")
    else:
        yield from compare("allocations", (row.period, row.workload), row, capacity=row.gpus * rate)


def _check_supply(facts: Facts, estate: Estate, plan: Plan) -> Iterator[Violation]:
    taken: defaultdict[tuple[str, str, str, str], float] = defaultdict(float)
    for row in plan.allocations:
        taken[row.period, row.site, row.offer, row.system] += row.gpus
    usable = 1 - facts.problem.policy.spare_fraction
    for (label, site, offer, system), gpus in taken.items():
        period = facts.period_of[label]
        if offer:
            there = float(estate.rented[offer][period])
        else:
            counts = estate.units[site].get(system)
            there = counts[period] * facts.systems[system].gpus_per_unit * usable if counts else 0
        if gpus > there + _GPU_TOLERANCE:
            description = (
                f"{site or offer} gives {number(gpus)} {system} GPUs in {label}, of {number(there)}."
            )
            yield Violation("allocations", description)


def _check_coverage(facts: Facts, plan: Plan, capacity: dict[tuple[str, str], float]) -> Iterator[Violation]:
    if sorted((row.period, row.workload) for row in plan.coverage) != sorted(
        (label, workload) for label in facts.labels for workload in facts.workloads
    ):
        yield Violation("coverage", "coverage lacks a row, or has one too many.")
        return
    excused = plan.status == PlanStatus.PLAN_STATUS_BEST_EFFORT
    fastest = {name: max(row.throughput_per_gpu.values()) for name, row in facts.workloads.items()}
    for row in plan.coverage:
        workload, period = facts.workloads[row.workload], facts.period_of[row.period]
        where, held = f"{row.workload} in {row.period}", capacity[row.period, row.workload]
        required = facts.required(workload, period)
        unserved, missing = shortfall(facts, workload, period, held)
        slack = _GPU_TOLERANCE * fastest[row.workload] + 1e-9 * required
        if held > required + slack:
            yield Violation("allocations", f"{where} is given more than it requires.")
        if not excused and unserved > slack and not workload.HasField("unserved_cost_per_demand_hour"):
            yield Violation("demand", f"{where} must be served, and is {number(unserved)} short.")
        if not excused and missing > slack and not workload.HasField("thin_buffer_cost_per_demand_hour"):
            yield Violation("buffer", f"{where} must hold its buffer, and is {number(missing)} short.")
        yield from compare(
            "coverage",
            where,
            row,
            slack,
            demand=at(workload.demand, period),
            required=required,
            capacity=held,
            unserved_demand=unserved,
            missing_buffer=missing,
        )


def _check_periods(
    facts: Facts, estate: Estate, plan: Plan, capacity: dict[tuple[str, str], float]
) -> Iterator[Violation]:
    allocated: defaultdict[str, float] = defaultdict(float)
    busy: defaultdict[str, float] = defaultdict(float)
    for row in plan.allocations:
        demand = at(facts.workloads[row.workload].demand, facts.period_of[row.period])
        allocated[row.period] += row.gpus
        busy[row.period] += row.gpus * min(1, demand / capacity[row.period, row.workload])
    holdings = [
        (facts.systems[system].gpus_per_unit, counts)
        for units in estate.units.values()
        for system, counts in units.items()
    ]
    expected = {}
    for period, label in enumerate(facts.labels):
        owned = sum(gpus * counts[period] for gpus, counts in holdings)
        rented = sum(gpus[period] for gpus in estate.rented.values())
        spare = owned * facts.problem.policy.spare_fraction
        expected[label] = {
            "owned_gpus": owned,
            "rented_gpus": rented,
            "busy_gpus": busy[label],
            "buffer_gpus": allocated[label] - busy[label],
            "spare_gpus": spare,
            "surplus_gpus": owned + rented - spare - allocated[label],
            "utilization": busy[label] / (owned + rented) if owned + rented else 0,
        }
    yield from compare_table("periods", [(row.period, row) for row in plan.periods], expected)
