"""The utilization at which owning a system beats renting its work."""

from collections.abc import Iterator

import numpy as np

from fleetplan.solver.arrays import Floats, ratio
from fleetplan.solver.inputs.resolve.inputs import Inputs
from fleetplan.solver.studies.accounts.unit_costs import UnitCosts
from fleetplan.solver.studies.accounts.usage import PERIOD
from fleetplan.v1 import BreakEven


def sunk_in(inputs: Inputs) -> Floats:
    """By system, what was paid on signed orders before the horizon, less the value that is used up."""
    orders = inputs.signed_orders
    system = np.array([inputs.systems.index[row.system] for row in orders.rows], dtype=np.int64)
    age = np.maximum(-orders.period("delivery_period"), 0)
    left = np.maximum(1 - age * inputs.months / inputs.systems.number("service_life_months")[system], 0)
    used = orders.number("units") * orders.number("unit_price") * (1 - left)
    return np.bincount(system, np.maximum(orders.number("paid") - used, 0), len(inputs.systems)).astype(float)


def break_evens(costs: UnitCosts) -> Iterator[BreakEven]:
    """A break-even for each system with new units, and each offer that could do all its work.

    The existing fleet's units share only the running costs.
    """
    usage, inputs = costs.usage, costs.usage.inputs
    throughput = inputs.loads.throughput
    # Where what is left is valued, the opening value already has the sunk cost.
    sunk = np.zeros(len(inputs.systems)) if inputs.values_what_is_left else sunk_in(inputs)
    prices = inputs.offers.series("price_per_gpu_hour") * (1 - inputs.problem.finance.tax_rate)
    for k, system in enumerate(inputs.systems.axis.labels):
        busy = usage.busy[:, k] * costs.discount
        new = costs.held[k] - costs.held_by_existing[k]
        if new <= 1e-9 * costs.held[k] or not busy.any():
            continue
        owned = (costs.acquiring[k] + sunk[k]) / new + costs.running[k] / costs.held[k]
        for c, offer in enumerate(inputs.offers.rows):
            theirs = throughput[:, inputs.offer_system[c]] * (1 - offer.throughput_loss_fraction)
            allowed = np.array(
                [not row.regions or offer.region in row.regions for row in inputs.workloads.rows]
            )
            if (busy.any(axis=PERIOD) & ~(allowed & (theirs > 0))).any():
                continue
            if rented := ratio(throughput[:, k], theirs, 0.0) @ busy @ prices[c] / busy.sum():
                yield BreakEven(
                    system=system,
                    offer=offer.id,
                    owned_cost_per_gpu_hour=owned,
                    rented_cost_per_gpu_hour=rented,
                    break_even_utilization=owned / rented,
                    planned_utilization=usage.busy[:, k].sum() / usage.held[k].sum(),
                )
