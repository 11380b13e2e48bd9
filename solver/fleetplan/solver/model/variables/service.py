"""How each workload is served: by which GPUs, by serverless offers, or not at all."""

from typing import NamedTuple

import numpy as np

from fleetplan.solver.arrays import BLOCK, ON_SYSTEM, PERIOD, PLACE, POOL, Bools, Floats, ratio
from fleetplan.solver.inputs.resolve.inputs import Inputs
from fleetplan.solver.matrix import Role
from fleetplan.solver.model.builder import ModelBuilder
from fleetplan.solver.model.leeway import Leeway
from fleetplan.solver.model.linear import Linear
from fleetplan.solver.model.variables.batch import over_the_day
from fleetplan.solver.model.variables.pools import Pools
from fleetplan.solver.model.variables.replicas import Replicas
from fleetplan.solver.model.variables.runs import Runs
from fleetplan.solver.model.variables.serverless import Serverless
from fleetplan.solver.model.variables.stocks import Stocks
from fleetplan.solver.model.variables.traffic import CarriedTraffic
from fleetplan.v1 import Outage


class ShortfallPrices(NamedTuple):
    """The price of missing one unit of demand for an hour, by [workload, 1, period]. Infinite forbids it."""

    unserved: Floats
    thin_buffer: Floats


def stated_prices(inputs: Inputs) -> ShortfallPrices:
    always = np.ones((1, 1, inputs.horizon))
    unserved = inputs.workloads.number("unserved_cost_per_demand_hour", np.inf)
    thin_buffer = inputs.workloads.number("thin_buffer_cost_per_demand_hour", np.inf)
    return ShortfallPrices(unserved[:, None, None] * always, thin_buffer[:, None, None] * always)


class Service:
    """The GPUs allocated to each workload, and what it is left short of.

    Capacities and shortfalls are [workload, block, period], in GPUs of the workload's fastest system.
    """

    def __init__(
        self,
        model: ModelBuilder,
        inputs: Inputs,
        pools: Pools,
        stocks: Stocks,
        runs: Runs,
        prices: ShortfallPrices,
        leeway: Leeway,
    ) -> None:
        self.prices = prices
        loads = self._loads = inputs.loads
        self.axes = (inputs.workloads.axis, loads.blocks, inputs.periods)
        self.demand, self.peak, self.required, self.steady = (
            amounts / loads.best_rate for amounts in (loads.demand, loads.peak, loads.required, loads.steady)
        )
        # Whole replicas, a target on the day's mean and resilience can each call for more than is required.
        overshoots = loads.replica.any(axis=ON_SYSTEM) | loads.day_is_cut | loads.is_resilient
        self.may_overshoot: Bools = np.asarray(overshoots)[:, None, None]
        self._allocate(model, inputs, pools, stocks)
        self._fall_short(model, inputs, leeway)
        self.serverless = Serverless(model, inputs)
        self.replicas = Replicas(model, inputs, pools, stocks.may_stand)

        speed = (loads.throughput / loads.best_rate[..., 0])[..., None] * pools.efficiency
        # [workload, pool, block, period]
        self.by_pool = over_the_day((self.gpus * speed[..., None, None]).sum(ON_SYSTEM), loads)
        # The capacity that one outage would take, in the place of the first pool that it strikes.
        struck = np.where(loads.outage[:, None] == Outage.OUTAGE_REGION, pools.region, np.arange(len(pools)))
        self.survives: Bools = (loads.outage > 0)[:, None, None]
        self.exposed = (self.by_pool * self.survives[:, None]).move(POOL, struck[..., None, None], len(pools))
        in_own_sites = np.isin(np.arange(len(pools)), pools.of_site)[:, None, None]
        self.least_owned = self.required * loads.owned_share[:, None, None]
        self.owned = (self.by_pool * (in_own_sites & (self.least_owned[:, None] > 0))).sum(POOL)
        # Capacity that is sent no traffic, and so pays no serving cost.
        pays = self.by_pool.varies() & (pools.serving_cost > 0)[..., None, None] & self.may_overshoot[:, None]
        self.standby_axes = (inputs.workloads.axis, pools.axis, *self.axes[1:])
        self.standby = model.add_columns("standby", self.standby_axes, Role.FLOW, np.where(pays, np.inf, 0))
        self.traffic = CarriedTraffic(
            model,
            self.standby_axes,
            pools,
            active=self.by_pool - self.standby,
            filled=ratio(loads.demand, loads.required, 0.0),
            may_fall_short=self.missing_buffer.varies(),
        )
        # The share of each run that is done counts in the period of its deadline.
        done = (runs.working * runs.pace).sum(ON_SYSTEM, PLACE, PERIOD).repeat(1, axis=PERIOD)
        done = done.group(runs.workload, len(inputs.workloads))
        done = done.move(PERIOD, loads.deadline[:, None], inputs.horizon).repeat(len(loads.share), axis=BLOCK)
        self.capacity = self.by_pool.sum(POOL) + done * self.demand
        self.active = self.capacity - self.standby.sum(POOL)
        self.whole_columns = np.concatenate([self._replicas.columns, runs.replicas.columns])

    def _allocate(self, model: ModelBuilder, inputs: Inputs, pools: Pools, stocks: Stocks) -> None:
        loads, stock = inputs.loads, stocks.of_workload
        stocked = stocks.stocked.copy()
        stocked[:, pools.anywhere] = stocked.any(axis=PLACE)
        asks = (loads.required > 0).any(axis=BLOCK) & ~loads.is_run[:, None]
        wanted = (loads.throughput > 0)[:, :, None, None] & pools.draws_on[:, None, :, None]
        wanted = wanted & asks[:, None, None, :] & stocked[stock]
        size, whole = stocks.size[stock][..., None, None, None], stocks.is_whole[stock][..., None, None, None]
        enough = loads.most_at_once[:, None, None, None]
        each = loads.rate[:, :, None, None] * size * pools.efficiency[:, None, None]
        most = np.where(whole, np.ceil(ratio(enough, each, 0.0)), np.inf)
        # By [workload, system, pool, block, period]: first in replicas or loose GPUs, and then in GPUs.
        self.allocated = model.add_columns(
            "allocate",
            (inputs.workloads.axis, inputs.systems.axis, *stocks.axes[1:]),
            np.where(whole, Role.COUNT, Role.FLOW),
            np.where(wanted[:, :, :, None], most, 0),
            lot_size=size * whole,
        )
        self.gpus, self._replicas = self.allocated * size, self.allocated * whole
        size_on_fastest = size[np.arange(len(size)), loads.throughput.argmax(axis=ON_SYSTEM), None]
        model.aggregate(self._replicas.sum(ON_SYSTEM, POOL))
        model.aggregate((self._replicas * (size == size_on_fastest)).sum(ON_SYSTEM, POOL))
        borrows = np.zeros((len(stocks), inputs.horizon), dtype=bool)
        np.logical_or.at(borrows, stock, wanted[:, :, pools.anywhere])
        lends = stocked & borrows[:, None] & pools.lends[:, None]
        self.lent = model.add_columns("lend", stocks.axes, Role.FLOW, np.where(lends, np.inf, 0)[:, :, None])

    def _fall_short(self, model: ModelBuilder, inputs: Inputs, leeway: Leeway) -> None:
        loads = inputs.loads
        self.must_serve, self.must_buffer = (np.isinf(price[..., :1]) for price in self.prices)
        self.has_mean_target: Bools = (loads.day_is_cut & ~loads.is_run)[:, None] & loads.demand.any(
            axis=BLOCK
        )
        buffer = self.required - self.demand * ~loads.is_resilient[:, None, None]
        buffer = buffer + ((self.steady * loads.share).sum(axis=BLOCK) * self.has_mean_target)[:, None]
        most_unserved = np.where(self.must_serve, np.minimum(self.demand, leeway.unserved), self.demand)
        most_missing = np.where(self.must_buffer, np.minimum(buffer, leeway.missing_buffer), buffer)
        self.unserved = model.add_columns("unserved", self.axes, Role.FLOW, most_unserved)
        self.missing_buffer = model.add_columns("missing_buffer", self.axes, Role.FLOW, most_missing)

    def kept(self, amounts: Floats) -> Linear:
        """What is left of these amounts for GPUs, once serverless offers have taken their share."""
        return Linear.constant(amounts) - self.serverless.taken * amounts

    def shortfalls(self, x: Floats) -> tuple[Floats, Floats]:
        """The unserved demand and missing buffer that x's allocations leave, less floating point's noise."""
        demand, required, steady = (
            self.kept(part).value(x) for part in (self.demand, self.required, self.steady)
        )
        active = self.active.value(x)
        capacity = self.capacity.value(x)
        replicas = self.replicas
        placed = np.where(replicas.applies, replicas.capacity.value(x), np.inf)
        unserved = np.maximum(demand - np.minimum(active, placed), 0)
        lacks = [unserved, required - active, self.kept(replicas.least).value(x) - placed]
        if self._loads.is_resilient.any():
            peak = np.where(self.survives, self.kept(self.peak).value(x), -np.inf)
            owned = np.where(replicas.owned.varies(), replicas.owned.value(x), np.inf)
            lacks += [
                peak - capacity + self.exposed.value(x).max(axis=POOL),
                peak - placed + replicas.exposed.value(x).max(axis=POOL, initial=0),
                self.least_owned - self.owned.value(x),
                self.least_owned * replicas.unrounded - owned,
            ]
        short = np.maximum.reduce(lacks)
        by_mean = [
            ((wanted - held - short) * self._loads.share).sum(axis=BLOCK)
            for wanted, held in ((steady, capacity), (steady * replicas.unrounded, placed))
        ]
        missing = short - unserved + (np.maximum.reduce(by_mean).clip(0) * self.has_mean_target)[:, None]
        noise = 1e-10 * self.required.max(axis=BLOCK, keepdims=True)
        return np.where(unserved > noise, unserved, 0.0), np.where(missing > noise, missing, 0.0)
