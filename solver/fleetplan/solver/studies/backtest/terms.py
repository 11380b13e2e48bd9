"""The terms on which all policies are run: one problem, and one price for going short."""

from collections.abc import Collection, Iterator
from copy import deepcopy

from fleetplan.schema.periods import Calendar
from fleetplan.solver.inputs.resolve.inputs import HOURS_PER_MONTH
from fleetplan.solver.studies.shared.series import denoised
from fleetplan.v1 import Problem, Workload

_EMERGENCY_MULTIPLE = 3


def best_rate(filled: Workload) -> float:
    return max(filled.throughput_per_gpu.values(), default=0) or 1


def on_equal_terms(
    given: Problem, filled: Problem, replayed: Collection[str], gpu_hour: float | None
) -> Problem:
    """The problem without its own margins, which the policies set, and with a price on every shortfall.

    A replayed workload's demand becomes 1, and its peak the ratio to it.
    """
    problem = deepcopy(given)
    for name in ("uncertainty", "intentions"):
        problem.ClearField(name)
    for row, resolved in zip(problem.workloads, filled.workloads, strict=True):
        if not row.HasField("unserved_cost_per_demand_hour"):
            price = _usual_price(filled, resolved) if gpu_hour is None else gpu_hour / best_rate(resolved)
            row.unserved_cost_per_demand_hour = max(price, row.thin_buffer_cost_per_demand_hour)
        if row.id in replayed:
            mean = sum(resolved.demand) / len(resolved.demand)
            peak = sum(resolved.peak_demand) / len(resolved.peak_demand)
            row.demand[:], row.peak_demand[:] = [1], [max(denoised(peak / mean), 1) if mean else 1]
            row.target_utilization, row.spike_buffer = 1, 0
            for field in ("growth_per_year", "thin_buffer_cost_per_demand_hour"):
                row.ClearField(field)
            if row.past_demand:  # Those seasons belong to the forecast that the history replaces.
                del row.past_demand[:], row.past_peak_demand[:]
                row.ClearField("seasonal")
    return problem


def with_demand(problem: Problem, demands: dict[str, list[float]], buffers: list[float]) -> Problem:
    """The problem with these demands. Each period's buffer is added to its peak."""
    changed = deepcopy(problem)
    for row in changed.workloads:
        if demand := demands.get(row.id):
            peakiness = row.peak_demand[0]
            row.demand[:] = demand
            row.peak_demand[:] = [
                value * peakiness * (1 + buffer) for value, buffer in zip(demand, buffers, strict=True)
            ]
    return changed


def _usual_price(problem: Problem, workload: Workload) -> float:
    rates = workload.throughput_per_gpu
    prices = [price / rates[system] for system, price in _gpu_hours(problem) if rates.get(system)]
    return float(f"{_EMERGENCY_MULTIPLE * max(prices, default=0):.3g}") or 1 / best_rate(workload)


def _gpu_hours(problem: Problem) -> Iterator[tuple[str, float]]:
    """Each system's price on each terms. A purchase is written off within the horizon."""
    calendar = Calendar.of(problem.horizon)
    systems = {row.id: row for row in problem.systems}
    yield from ((offer.system, max(offer.price_per_gpu_hour)) for offer in problem.cloud_offers)
    sold = [(row.id, row.unit_price) for row in problem.systems if row.orderable]
    monthly = [(row.system, max(row.lease_price_per_month, default=0)) for row in problem.quotes]
    for name, prices in (*sold, *((row.system, row.unit_price) for row in problem.quotes)):
        months = min(systems[name].service_life_months, calendar.periods * calendar.months)
        monthly.append((name, max(prices, default=0) / months))
    yield from ((name, price / systems[name].gpus_per_unit / HOURS_PER_MONTH) for name, price in monthly)
