"""The decisions that rules speak of: what is bought, built, rented and allocated."""

from dataclasses import dataclass

import numpy as np

from fleetplan.solver.arrays import Floats, Ints, ceil, floor, ratio
from fleetplan.solver.formulate.linear import Linear
from fleetplan.solver.formulate.model import Model
from fleetplan.solver.formulate.pools import Pools
from fleetplan.solver.matrix import Role
from fleetplan.solver.resolve.halls import Halls
from fleetplan.solver.resolve.inputs import Inputs


@dataclass(frozen=True)
class Leeway:
    """How a model departs from its problem, in order to study an infeasible one."""

    unserved: Floats | float = 0.0  # [workload, period]: GPUs' worth that may be missed without a price.
    missing_buffer: Floats | float = 0.0
    limits_may_rise: bool = False  # If so, no column may be bounded or left out on account of a limit.


class Purchases:
    """Units ordered, by [quote, site, order period], and their one schedule. A system is its own quote."""

    def __init__(self, model: Model, inputs: Inputs, halls: Halls, useful: Floats, leeway: Leeway) -> None:
        systems, horizon = inputs.systems, inputs.horizon
        self._horizon = horizon
        self.axes = (systems.axis, inputs.sites.axis, inputs.periods)
        self.price = systems.series("unit_price")[:, None, :]
        self.deposit_fraction = systems.number("deposit_fraction")[:, None, None]
        self.lead = inputs.periods_up(systems.whole("lead_time_months"))[:, None, None]
        self.life = inputs.periods_down(systems.whole("service_life_months"))[:, None, None]
        self.delivery: Ints = np.arange(horizon) + self.lead
        self.multiple = systems.number("order_multiple")[:, None, None]

        possible = inputs.for_sale[:, None, None] & (halls.units_per_rack > 0)[..., None]
        possible = possible & (self.delivery < horizon) & (self.delivery >= halls.build_lead[:, None])
        self.useful_lots = ceil(self.on_delivery(useful) / self.multiple) * possible
        self.fitting_lots = np.full(possible.shape, np.inf)
        most = self.useful_lots
        if not leeway.limits_may_rise:
            room = np.min(list(halls.room(inputs.existing_units).values()), axis=0)
            self.fitting_lots = floor(self.on_delivery(self._least_in_service(room)) / self.multiple)
            allotted = self.on_delivery(systems.limit("max_deliveries")[:, None, :])
            most = np.minimum(np.minimum(most, self.fitting_lots), floor(allotted / self.multiple))
        self.most_lots: Floats = most
        lump = self.multiple * inputs.gpus_per_unit[:, None, None] * self.life
        self.lots = model.add_columns("order_lots", self.axes, Role.LOT, most, self.lead, lump)
        self.units = self.lots * self.multiple

    def on_delivery(self, values: Floats) -> Floats:
        """Values by period, looked up for each order at its delivery."""
        return np.take_along_axis(values, np.minimum(self.delivery, self._horizon - 1), axis=2)

    def delivered(self, by_order: Linear) -> Linear:
        return by_order.move(2, self.delivery, self._horizon)

    def in_service(self, by_order: Linear) -> Linear:
        return by_order.spread(2, self.delivery, self.life, self._horizon)

    def _least_in_service(self, values: Floats) -> Floats:
        """The least value over the life that starts in each period."""
        least = values.copy()
        for age in range(1, min(self._horizon, int(self.life.max(initial=1)))):
            later = np.where(age < self.life, values[..., age:], np.inf)
            least[..., :-age] = np.minimum(least[..., :-age], later)
        return least


class Fleet:
    def __init__(self, model: Model, inputs: Inputs, leeway: Leeway) -> None:
        self.halls, self.pools = Halls(inputs), Pools(inputs)
        self.usable_gpus_per_unit = inputs.gpus_per_unit * (1 - inputs.problem.policy.spare_fraction)
        useful = self._useful_gpus(inputs)
        self._own(model, inputs, useful, leeway)
        self._rent(model, inputs, useful, leeway)
        self._allocate(model, inputs, leeway)

    def _useful_gpus(self, inputs: Inputs) -> Floats:
        """[system, pool, period]: the most GPUs that demand could fill from then on. More never helps."""
        gpus_per_demand = ratio(np.ones(1), inputs.throughput, 0.0)
        reach = gpus_per_demand[:, :, None] * self.pools.may_use[:, None, :]
        gpus = np.tensordot(reach, inputs.required, axes=(0, 0))
        most = np.maximum.accumulate(gpus[..., ::-1], axis=2)[..., ::-1]
        return np.asarray(np.where(most > 0, np.maximum(most, 1), 0))

    def _own(self, model: Model, inputs: Inputs, useful: Floats, leeway: Leeway) -> None:
        halls, now = self.halls, np.arange(inputs.horizon)
        self.site_axes = (inputs.sites.axis, inputs.periods)
        may_open = halls.candidate[:, None] & (now >= halls.build_lead[:, None])
        self.built = model.add_columns("open", self.site_axes, Role.GATE, may_open)  # [site, period]
        self.opening = self.built - self.built.move(1, now + 1, inputs.horizon)
        self.open = self.built + Linear.constant(~halls.candidate[:, None] * np.ones(inputs.horizon))
        useful_units = useful[:, self.pools.of_site] / self.usable_gpus_per_unit[:, None, None]
        self.purchases = bought = Purchases(model, inputs, halls, useful_units, leeway)
        # [system, site, period]
        self.units = bought.in_service(bought.units) + Linear.constant(inputs.existing_units)
        serving = bought.in_service(bought.lots)
        model.accumulate(bought.lots)
        model.tally(serving)
        model.tally(serving.move(1, self.pools.of_site[:, None], len(self.pools)))
        model.tally(serving.sum(1))

    def _rent(self, model: Model, inputs: Inputs, useful: Floats, leeway: Leeway) -> None:
        offers = inputs.offers
        self.offer_axes = (offers.axis, inputs.periods)
        self.term = inputs.periods_up(offers.whole("term_months"))[:, None]
        multiple = offers.number("gpu_multiple")[:, None]
        most = ceil(useful[inputs.offer_system, self.pools.of_offer] / multiple)
        if not leeway.limits_may_rise:
            most = np.minimum(most, floor(offers.limit("max_gpus") / multiple))
        lots = model.add_columns("rent_lots", self.offer_axes, Role.LOT, most, lump=multiple * self.term)
        running = lots.spread(1, np.arange(inputs.horizon), self.term, inputs.horizon)
        model.tally(running)
        self.rented = lots * multiple  # GPUs by [offer, start period]
        self.running = running * multiple  # GPUs by [offer, period]

    def _allocate(self, model: Model, inputs: Inputs, leeway: Leeway) -> None:
        pools, systems, workloads = self.pools, inputs.systems, inputs.workloads
        sites, sources = len(inputs.sites), len(pools.of_source)
        owned = self.units * self.usable_gpus_per_unit[:, None, None]
        rented = self.running.reshape(1, *self.running.shape).move(
            0, inputs.offer_system[:, None], len(systems)
        )
        # GPUs that can be allocated, by [system, source, period] and by [system, pool, period].
        self.usable = owned.move(1, np.arange(sites)[:, None], sources) + rented.move(
            1, np.arange(sites, sources)[:, None], sources
        )
        self.supply = self.usable.move(1, pools.of_source[:, None], len(pools))

        stocked = self.supply.value(np.ones(model.columns)) > 0
        stocked[:, pools.anywhere] = stocked.any(axis=1)
        wanted = (inputs.throughput > 0)[:, :, None, None] & pools.draws_on[:, None, :, None]
        wanted = wanted & (inputs.required > 0)[:, None, None, :] & stocked
        self.pool_axes = (systems.axis, pools.axis, inputs.periods)
        self.allocated = model.add_columns(
            "allocate", (workloads.axis, *self.pool_axes), Role.FLOW, np.where(wanted, np.inf, 0)
        )
        lends = stocked & wanted[:, :, pools.anywhere, None].any(axis=0)
        lends[:, pools.anywhere] = False
        self.lent = model.add_columns("lend", self.pool_axes, Role.FLOW, np.where(lends, np.inf, 0))

        # Shortfalls by [workload, period], in GPUs of the workload's fastest system.
        self.workload_axes = (workloads.axis, inputs.periods)
        self.must_serve = ~workloads.given("unserved_cost_per_demand_hour")[:, None]
        self.must_buffer = ~workloads.given("thin_buffer_cost_per_demand_hour")[:, None]
        demand = inputs.demand / inputs.best_throughput[:, None]
        buffer = (inputs.required - inputs.demand) / inputs.best_throughput[:, None]
        most_unserved = np.where(self.must_serve, np.minimum(demand, leeway.unserved), demand)
        most_missing = np.where(self.must_buffer, np.minimum(buffer, leeway.missing_buffer), buffer)
        self.unserved = model.add_columns("unserved", self.workload_axes, Role.FLOW, most_unserved)
        self.missing_buffer = model.add_columns("missing_buffer", self.workload_axes, Role.FLOW, most_missing)
