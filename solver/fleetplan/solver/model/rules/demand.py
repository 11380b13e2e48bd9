"""Serving the workloads."""

import numpy as np

from fleetplan.solver.arrays import BLOCK, ON_SYSTEM, POOL, WORKLOAD
from fleetplan.solver.inputs.resolve.inputs import Inputs
from fleetplan.solver.matrix import Role
from fleetplan.solver.model import categories
from fleetplan.solver.model.builder import ModelBuilder
from fleetplan.solver.model.linear import Linear
from fleetplan.solver.model.variables.operations import Operations


def keep_replicas_in_one_place(model: ModelBuilder, inputs: Inputs, fleet: Operations) -> None:
    """A replica spans no two sites or offers. For each size g of a system's replicas:

    sum_G floor(G / g) * replicas[G, p, b, t] <= sum over p's sources of floor(gpus[source, b, t] / g)
    (replicas of g)

    Where each size divides the next, these rows are exact: the largest replicas go first, into any room.
    Where they do not, each pool is one source.
    """
    stocks, pools = fleet.stocks, fleet.pools
    if not (cut := stocks.replicas.varies()).any():
        return
    own = stocks.gpus.take(stocks.system) * (cut[:, pools.of_source] / stocks.size[:, None, None, None])
    fit = model.round_down("lost_replicas", (stocks.axis, pools.sources, *stocks.axes[2:]), own)
    takes = (stocks.system[:, None] == stocks.system) * (stocks.size // stocks.size[:, None])
    taken = (stocks.replicas.repeat(len(stocks)) * takes[:, :, None, None, None]).sum(ON_SYSTEM)
    excess = taken - fit.group(pools.of_source, len(pools), axis=POOL)
    model.require("one_place", stocks.axes, excess, where=cut)


def allocate_what_exists(model: ModelBuilder, inputs: Inputs, fleet: Operations) -> None:
    """A pool gives out no more of a stock j than it holds. What is not cut into replicas is loose.

    sum_w allocated[w, j, p, b, t] + lent[j, p, b, t] <= held[j, p, b, t]   (replicas, or loose GPUs)
    sum_w allocated[w, j, anywhere, b, t]             <= sum_p lent[j, p, b, t]
    """
    service, stocks, pools = fleet.service, fleet.stocks, fleet.pools
    by_stock = service.allocated.move(ON_SYSTEM, stocks.of_workload[:, :, None, None, None], len(stocks))
    taken = by_stock.sum(WORKLOAD) + service.lent
    borrowed = service.lent.move(POOL, pools.anywhere, len(pools))
    cut = stocks.replicas.group(stocks.system, len(stocks))
    model.require("supply", stocks.axes, taken - borrowed - stocks.held, where=taken.varies() | cut.varies())


def cover_demand(model: ModelBuilder, inputs: Inputs, fleet: Operations) -> None:
    """Capacity reaches what each workload requires, except for shortfalls that have a price.

    capacity[w, b, t] + unserved + missing_buffer >= required[w, b, t] * kept[w, b, t]   (GPUs)
    capacity[w, b, t] + unserved                  >= demand[w, b, t] * kept[w, b, t]

    `kept` is the share that goes to no serverless offer. Rows are in GPUs of the workload's fastest system.
    The first is an equation where it can be, and the second is left out where a bound says the same.
    """
    service, loads = fleet.service, inputs.loads
    # One replica covers no more than all of it. Saying so tightens the bound for a small workload.
    most = np.where(service.standby.sum(POOL).varies(), np.inf, service.required)
    served = service.active.capped(service.whole_columns, most) + service.unserved
    excess = served + service.missing_buffer - service.kept(service.required)
    exact = ~service.may_overshoot
    sign = np.where(exact, 1, -1)
    model.require("cover", service.axes, excess * sign, where=loads.required > 0, equal=exact)
    unbounded = service.serverless.taken.varies() | service.has_mean_target[:, None]
    unbounded |= loads.is_resilient[:, None, None]
    where = unbounded & service.missing_buffer.varies()
    model.require("serve", service.axes, service.kept(service.demand) - served, where=where)
    for shortfall, price in zip((service.unserved, service.missing_buffer), service.prices, strict=True):
        per_gpu = np.where(np.isfinite(price), price, 0) * loads.best_rate * inputs.hours * loads.share
        model.penalize((shortfall * per_gpu).by_period())


def hold_mean_utilization(model: ModelBuilder, inputs: Inputs, fleet: Operations) -> None:
    """Where the day is cut, the utilization target holds for the mean over its blocks.

    sum_b share[b] * (capacity + unserved + missing_buffer) >= sum_b share[b] * demand * kept / target
    (GPUs)
    """
    service = fleet.service
    lack = service.kept(service.steady) - service.capacity - service.unserved - service.missing_buffer
    axes = (inputs.workloads.axis, inputs.periods)
    mean_lack = (lack * inputs.loads.share).sum(BLOCK)
    model.require("mean_utilization", axes, mean_lack, where=service.has_mean_target)


def carry_all_traffic(model: ModelBuilder, inputs: Inputs, fleet: Operations) -> None:
    """Under a thin buffer, the capacity that is there carries the traffic of the capacity that is not.

    carried[w, p, b, t] = active[w, p, b, t] * demand / required + overflow <= active[w, p, b, t]   (GPUs)
    sum_p carried[w, p, b, t] + unserved >= demand[w, b, t] * kept[w, b, t]

    `active` is capacity less standby.
    """
    service, traffic = fleet.service, fleet.service.traffic
    overflows = traffic.overflow.varies()
    model.require("overflow_fits", service.standby_axes, traffic.overflow - traffic.buffer, where=overflows)
    uncarried = service.kept(service.demand) - traffic.carried.sum(POOL) - service.unserved
    model.require("carry", service.axes, uncarried, where=overflows.any(axis=POOL))


def use_the_buffer_first(model: ModelBuilder, inputs: Inputs, fleet: Operations) -> None:
    """Demand goes unserved only once the buffer is full. `sheds` is 1 where it does, and otherwise 0.

    unserved[w, b, t] <= demand[w, b, t] * sheds[w, b, t]                            (GPUs)
    sum over pools with a price of (active - carried) - rounded <= most * (1 - sheds[w, b, t])

    `rounded` is what whole replicas lose of `active`, and can carry nothing.
    The prices see to that alone where unserved demand costs more than missing buffer and serving together,
    unless a budget caps what serving may cost.
    """
    service, traffic, price = fleet.service, fleet.service.traffic, fleet.pools.serving_cost
    pays_to_shed = service.prices.unserved < service.prices.thin_buffer + fleet.pools.dearest_serving_cost
    pays_to_shed |= any(budget.kind in categories.OPEX_BUDGETS for budget in inputs.problem.finance.budgets)
    wanted = pays_to_shed & traffic.overflow.varies().any(axis=POOL) & service.unserved.varies()
    sheds = model.add_columns("sheds", service.axes, Role.COUNT, wanted)
    model.require("shed", service.axes, service.unserved - sheds * service.demand, where=wanted)
    unused = ((traffic.buffer - traffic.overflow) * (price > 0)[..., None, None]).sum(POOL)
    replicas = service.replicas
    unused -= (service.active - replicas.capacity) * replicas.applies
    most = np.where(replicas.applies, model.most(replicas.capacity), service.required - service.demand)
    model.require("buffer_full", service.axes, unused + sheds * most - Linear.constant(most), where=wanted)


def pay_serving_costs(model: ModelBuilder, inputs: Inputs, fleet: Operations) -> None:
    """Serving in a region is paid on the traffic that is carried there.

    cost = carried[w, p, b, t] * H * share[b] * price[w, p]                          (money)
    standby[w, p, b, t] <= capacity[w, p, b, t]
    """
    service, loads = fleet.service, inputs.loads
    excess = service.standby - service.by_pool
    model.require("standby", service.standby_axes, excess, where=service.standby.varies())
    demand_hours = loads.best_rate * inputs.hours * loads.share  # Those of one GPU.
    cost = service.traffic.carried * (fleet.pools.serving_cost[..., None, None] * demand_hours[:, None])
    model.spend(categories.SERVING, (inputs.workloads.axis, inputs.periods), cost.sum(POOL, BLOCK))


RULES = (
    keep_replicas_in_one_place,
    allocate_what_exists,
    cover_demand,
    hold_mean_utilization,
    carry_all_traffic,
    use_the_buffer_first,
    pay_serving_costs,
)
