"""The decisions that rules speak of: what is bought, built, rented and allocated."""

import numpy as np

from fleetplan.solver.arrays import Floats, Ints, ceil, floor, ratio
from fleetplan.solver.formulate.leeway import Leeway
from fleetplan.solver.formulate.linear import Linear
from fleetplan.solver.formulate.model import Model
from fleetplan.solver.formulate.pools import Pools
from fleetplan.solver.formulate.runs import Runs
from fleetplan.solver.formulate.service import Service
from fleetplan.solver.formulate.stocks import Stocks
from fleetplan.solver.matrix import Role
from fleetplan.solver.resolve.halls import Halls
from fleetplan.solver.resolve.inputs import Inputs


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
        for order in leeway.holding.orders if leeway.holding else ():
            k, s = systems.index[order.system], inputs.sites.index[order.site]
            most[k, s, inputs.calendar.index(order.order_period)] += order.units / self.multiple[k, 0, 0]
        self.most_lots: Floats = most
        lump = self.multiple * inputs.gpus_per_unit[:, None, None] * self.life
        self.lots = model.add_columns("order_lots", self.axes, Role.LOT, most, self.lead, lump)
        model.decide("orders", self.axes, self.lots)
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
        loads = inputs.loads
        useful = np.max([self._useful_gpus(future) for future in (inputs, *leeway.peers)], axis=0)
        self._own(model, inputs, useful, leeway)
        self._rent(model, inputs, useful, leeway)
        usable = self._usable_gpus(inputs)
        stocked = usable.value(np.ones(model.columns)).sum(axis=2) > 0
        self.runs = Runs(model, inputs, self.pools, stocked)
        self.training = self.runs.gpus.sum(0).repeat(len(loads.share), axis=2)
        self.stocks = Stocks(model, inputs, self.pools, usable - self.training, stocked)
        self.service = Service(model, inputs, self.pools, self.stocks, self.runs, leeway)

    def _useful_gpus(self, inputs: Inputs) -> Floats:
        """[system, pool, period]: the most GPUs that demand could fill from then on. More never helps."""
        loads = inputs.loads
        needed = loads.needed
        needed = np.where(loads.window, needed.max(axis=1, keepdims=True), needed)  # A run may go early.
        each, replica = ratio(needed[:, None], loads.rate, 0.0), loads.replica[..., None]
        each = np.where(replica > 0, np.ceil(ratio(each, replica.astype(float), 0.0)) * replica, each)
        gpus = np.einsum("wkt,wp->kpt", each, self.pools.may_use)
        most = np.maximum.accumulate(gpus[..., ::-1], axis=2)[..., ::-1]
        return np.asarray(np.where(most > 0, np.maximum(most, 1), 0))

    def _own(self, model: Model, inputs: Inputs, useful: Floats, leeway: Leeway) -> None:
        halls, now = self.halls, np.arange(inputs.horizon)
        self.site_axes = (inputs.sites.axis, inputs.periods)
        may_open = halls.candidate[:, None] & (now >= halls.build_lead[:, None])
        self.built = model.add_columns("open", self.site_axes, Role.GATE, may_open)  # [site, period]
        model.decide("builds", self.site_axes, self.built, halls.build_lead[:, None])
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
        """An hourly offer has a rental for each block. Any other has one, in the place of the first block."""
        offers, share = inputs.offers, inputs.loads.share
        block = np.arange(len(share))[:, None]
        self.offer_axes = (offers.axis, inputs.loads.blocks, inputs.periods)
        self.hourly = np.array([offer.hourly for offer in offers.rows], dtype=bool)[:, None, None]
        self.term = inputs.periods_up(offers.whole("term_months"))[:, None, None]
        self.rented_share = np.where(self.hourly, share, block == 0)  # Of a period's hours.
        multiple = offers.number("gpu_multiple")[:, None, None]
        # One block might hold all the capacity that the utilization target asks of the day.
        most = ceil(
            ratio(useful[inputs.offer_system, self.pools.of_offer, None], self.rented_share, 0) / multiple
        )
        # But it is never rented for hours in which nothing that it could serve has any demand.
        loads = inputs.loads
        reach = (loads.throughput[:, inputs.offer_system] > 0) & self.pools.may_use[:, self.pools.of_offer]
        asked = np.einsum("wc,wbt->cbt", reach, (loads.demand > 0) | loads.window[:, None])
        most = most * (asked | ~self.hourly)
        if not leeway.limits_may_rise:
            most = np.minimum(most, floor(offers.limit("max_gpus")[:, None] / multiple))
        for rental in leeway.holding.rentals if leeway.holding else ():
            c, b = offers.index[rental.offer], loads.blocks.labels.index(rental.block) if rental.block else 0
            most[c, b, inputs.calendar.index(rental.start_period)] += rental.gpus / multiple[c, 0, 0]
        lump = multiple * self.term * self.rented_share
        lots = model.add_columns("rent_lots", self.offer_axes, Role.LOT, most, lump=lump)
        model.decide("rentals", self.offer_axes, lots, binds=self.term > 1)
        running = lots.spread(2, np.arange(inputs.horizon), self.term, inputs.horizon)
        running = running.spread(1, block, np.where(self.hourly, 1, len(share)), len(share))
        model.tally(running)
        self.rented = lots * multiple  # GPUs by [offer, block, start period]
        self.running = running * multiple  # GPUs by [offer, block, period]

    def _usable_gpus(self, inputs: Inputs) -> Linear:
        """[system, source, block, period]: those rented, and those owned less the spares."""
        sites, sources = len(inputs.sites), len(self.pools.of_source)
        owned = (self.units * self.usable_gpus_per_unit[:, None, None]).repeat(
            len(inputs.loads.share), axis=2
        )
        rented = self.running.repeat(1).move(0, inputs.offer_system[:, None, None], len(inputs.systems))
        place = np.arange(sources)[:, None, None]
        return owned.move(1, place[:sites], sources) + rented.move(1, place[sites:], sources)
