"""The utilization at which owning a system beats renting its work."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from fleetplan.solver.arrays import Floats, ratio
from fleetplan.solver.inputs.resolve.inputs import Inputs
from fleetplan.solver.studies.accounts.unit_costs import UnitCosts
from fleetplan.v1 import BreakEven


class _Renting(NamedTuple):
    """An offer's price for an hour: of one of its own GPUs, and of the work of one that is owned."""

    offer: str
    price: float
    same_work: float


def sunk_in(inputs: Inputs) -> Floats:
    """By system, what was paid on signed orders before the horizon, less the value that is used up."""
    orders = inputs.signed_orders
    system = np.array([inputs.systems.index[row.system] for row in orders.rows], dtype=np.int64)
    age = np.maximum(-orders.period("delivery_period"), 0)
    left = np.maximum(1 - age * inputs.months / inputs.systems.number("service_life_months")[system], 0)
    used = orders.number("units") * orders.number("unit_price") * (1 - left)
    return np.bincount(system, np.maximum(orders.number("paid") - used, 0), len(inputs.systems)).astype(float)


def break_evens(costs: UnitCosts) -> Iterator[BreakEven]:
    """A break-even for each system with new units, against each offer that could do some of its work.

    The existing fleet's units share only the running costs.
    """
    usage, inputs = costs.usage, costs.usage.inputs
    for k, system in enumerate(inputs.systems.rows):
        new = costs.held[k] - costs.held_by_existing[k]
        if new <= 1e-9 * costs.held[k]:
            continue
        owned = costs.acquiring[k] / new + costs.running[k] / costs.held[k]
        work = usage.busy[:, k] * costs.discount
        if not work.any():  # It is judged on all that it could run.
            work = np.outer(inputs.loads.throughput[:, k] > 0, costs.discount)
        typical = _Renting("", system.typical_rental_per_gpu_hour, system.typical_rental_per_gpu_hour)
        for renting in list(_ways_to_rent(inputs, k, work)) or [typical]:
            if renting.same_work:
                yield BreakEven(
                    system=system.id,
                    offer=renting.offer,
                    owned_cost_per_gpu_hour=owned,
                    offer_price_per_gpu_hour=renting.price,
                    rented_cost_per_gpu_hour=renting.same_work,
                    break_even_utilization=owned / renting.same_work,
                    planned_utilization=usage.busy[:, k].sum() / usage.held[k].sum(),
                )


def _ways_to_rent(inputs: Inputs, system: int, work: Floats) -> Iterator[_Renting]:
    """The offers that may do some of a system's `work`, which is in GPU-hours by [workload, period]."""
    throughput = inputs.loads.throughput
    prices = inputs.offers.series("price_per_gpu_hour")
    for c, offer in enumerate(inputs.offers.rows):
        theirs = throughput[:, inputs.offer_system[c]] * (1 - offer.throughput_loss_fraction)
        allowed = np.array([not row.regions or offer.region in row.regions for row in inputs.workloads.rows])
        hours = work * (allowed & (theirs > 0))[:, None]
        if total := hours.sum():
            same_work = ratio(throughput[:, system], theirs, 0.0) @ hours @ prices[c] / total
            yield _Renting(offer.id, round(float((hours @ prices[c]).sum() / total), 9), float(same_work))
