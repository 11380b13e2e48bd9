"""Serving the workloads."""

from fleetplan.solver.arrays import ratio
from fleetplan.solver.formulate.fleet import Fleet
from fleetplan.solver.formulate.linear import Linear
from fleetplan.solver.formulate.model import Model
from fleetplan.solver.resolve.inputs import Inputs
from fleetplan.v1 import LedgerCategory


def allocate_what_exists(model: Model, inputs: Inputs, fleet: Fleet) -> None:
    """A pool gives out no more GPUs than it has: those rented, and those owned less the spares.

    sum_w allocated[w, k, p, t] + lent[k, p, t] <= supply[k, p, t]                   (GPUs)
    sum_w allocated[w, k, anywhere, t]          <= sum_p lent[k, p, t]
    """
    taken = fleet.allocated.sum(0) + fleet.lent
    borrowed = fleet.lent.move(1, fleet.pools.anywhere, len(fleet.pools))
    model.require("supply", fleet.pool_axes, taken - borrowed - fleet.supply, where=taken.varies())


def cover_demand(model: Model, inputs: Inputs, fleet: Fleet) -> None:
    """Capacity reaches what each workload requires, except for shortfalls that have a price.

    sum_k,p throughput[w, k] * allocated[w, k, p, t] + unserved + missing_buffer = required[w, t]

    Each row is divided by the workload's best throughput, which turns it into GPUs.
    """
    best, workloads = inputs.best_throughput[:, None], inputs.workloads
    capacity = (fleet.allocated * (inputs.throughput / best)[:, :, None, None]).sum(1, 2)
    excess = capacity + fleet.unserved + fleet.missing_buffer - Linear.constant(inputs.required / best)
    model.require("cover", fleet.workload_axes, excess, where=inputs.required > 0, equal=True)
    for shortfall, price in (
        (fleet.unserved, workloads.number("unserved_cost_per_demand_hour")),
        (fleet.missing_buffer, workloads.number("thin_buffer_cost_per_demand_hour")),
    ):
        model.penalize((shortfall * (price[:, None] * best * inputs.hours)).sum(0))


def pay_serving_costs(model: Model, inputs: Inputs, fleet: Fleet) -> None:
    """Serving in a region is paid on the share of the capacity there that demand fills.

    cost = throughput[w, k] * allocated[w, k, p, t] * demand / required * H * price[w, p]   (money)
    """
    capacity = (fleet.allocated * inputs.throughput[:, :, None, None]).sum(1)
    filled_hours = ratio(inputs.demand, inputs.required, 0.0) * inputs.hours
    cost = capacity * (fleet.pools.serving_cost[:, :, None] * filled_hours[:, None, :])
    model.spend(LedgerCategory.LEDGER_CATEGORY_SERVING, fleet.workload_axes, cost.sum(1))
