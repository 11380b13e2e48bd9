"""The price of demand that nothing else serves in the tail. It is a market's price, and never a huge one."""

from collections.abc import Iterator

import numpy as np

from fleetplan.solver.arrays import OFFER, ON_SYSTEM, PERIOD, PLACE, QUOTE, ROW, SITE, Bools, Floats, ratio
from fleetplan.solver.inputs.resolve.inputs import Inputs
from fleetplan.solver.inputs.resolve.steps import has_tail
from fleetplan.solver.inputs.resolve.tail import TailInputs
from fleetplan.solver.model.rules.running import unit_running_costs
from fleetplan.solver.model.tail.prices import TailPrices
from fleetplan.solver.model.variables.pools import Pools
from fleetplan.solver.model.variables.serverless import token_bills
from fleetplan.solver.model.variables.service import ShortfallPrices, stated_prices
from fleetplan.v1 import Assumption, Origin


class LastResort:
    """The price of an hour of one unit of demand that nothing else serves, by [workload, step]."""

    def __init__(self, prices: TailPrices, pools: Pools) -> None:
        self._prices, self._pools, self._inputs = prices, pools, prices.inputs
        owning = self._cheapest_owning()
        markets = {
            "the dearest cloud offer": self._dearest_rental(),
            "the dearest serverless offer": token_bills(self._inputs).max(axis=OFFER, initial=0),
            "the catalog's typical rental": self._typical_rental(),
            "twice the cost of owning": 2 * owning,
        }
        # For each workload, the first of those markets that has a price.
        first = np.array([price.any(axis=PERIOD) for price in markets.values()]).argmax(axis=ROW)
        market = np.array(list(markets.values()))[first, np.arange(len(first))]
        # Were it cheaper than owning, the tail would leave its sites empty and rent what nobody offers.
        self.price: Floats = np.maximum(market, owning)  # Before tax.
        self.sources = [
            list(markets)[source] if market[w, 0] >= owning[w, 0] else "the cost of owning"
            for w, source in enumerate(first.tolist())
        ]

    def shortfall_prices(self) -> ShortfallPrices:
        """The prices of shortfalls in the tail: the user's own, or else the last resort's after tax."""
        stated = stated_prices(self._inputs)
        # To survive an outage takes a second place, and the last resort must not be a way around that.
        twice = np.where(self._inputs.loads.outage > 0, 2, 1)[:, None]
        capacity = (self.price * twice * self._prices.after_tax)[:, None]
        thin = np.where(np.isinf(stated.thin_buffer), capacity, stated.thin_buffer)
        served = np.maximum(capacity, thin) + self._pools.dearest_serving_cost
        return ShortfallPrices(np.where(np.isinf(stated.unserved), served, stated.unserved), thin)

    def may_count(self) -> Bools:
        """Whether each workload could use it: the user gives no price, and no offer has room for all."""
        inputs = self._inputs
        has_uncapped_offer = self._rental_rates() @ np.isinf(inputs.offers.limit("max_gpus")[:, 0]) > 0
        capped = inputs.loads.is_resilient | inputs.problem.carbon.HasField("max_tonnes_per_year")
        unpriced = ~inputs.workloads.given("unserved_cost_per_demand_hour") & inputs.has_demand
        return np.asarray(unpriced & (capped | ~has_uncapped_offer))

    def _rental_rates(self) -> Floats:
        """What one rented GPU does for a workload, or 0 if it may not serve it, by [workload, offer]."""
        pool = self._pools.of_offer
        allowed = self._pools.may_use[:, pool] * self._pools.efficiency[pool]
        return np.asarray(self._inputs.loads.throughput[:, self._inputs.offer_system] * allowed)

    def _carbon_price(self) -> float:
        """The price of one kilogram of carbon."""
        return sum(self._inputs.problem.carbon.price_per_tonne) / 1000

    def _dearest_rental(self) -> Floats:
        inputs = self._inputs
        carbon = inputs.offers.number("carbon_kg_per_gpu_hour")[:, None] * self._carbon_price()
        hourly = self._prices.rentals[:, 0] / inputs.hours + carbon
        return np.asarray(
            ratio(hourly[None], self._rental_rates()[..., None], 0.0).max(axis=PLACE, initial=0)
        )

    def _typical_rental(self) -> Floats:
        """The catalog's typical rental of the system that serves each workload most cheaply."""
        inputs = self._inputs
        typical = inputs.systems.number("typical_rental_per_gpu_hour")
        costs = ratio(np.where(typical > 0, typical, np.inf), inputs.loads.throughput, np.inf)
        cheapest = costs.min(axis=ON_SYSTEM)
        return np.asarray(np.where(np.isinf(cheapest), 0, cheapest)[:, None] * inputs.price_level)

    def _cheapest_owning(self) -> Floats:
        """The least cost of serving with fresh units in a site that has room, or 0 if none are on offer."""
        inputs, prices, system = self._inputs, self._prices, self._inputs.quotes.system
        running = sum(unit_running_costs(inputs, prices.capacity).values(), np.zeros(1))
        kg = prices.capacity.drawn_kw[..., None] * inputs.hours * inputs.sites.series("carbon_kg_per_kwh")
        gpu_hours = inputs.usable_gpus_per_unit[system, None, None] * inputs.hours
        hourly = (prices.units + (running + kg * self._carbon_price())[system]) / gpu_hours
        hourly = np.where(prices.on_offer.any(axis=PERIOD, keepdims=True), hourly, np.inf)
        cheapest = np.zeros((len(inputs.workloads), inputs.horizon))
        for w, rates in enumerate(inputs.loads.throughput):
            allowed = hourly[:, self._pools.may_use[w, self._pools.of_site]]
            costs = ratio(allowed, rates[system, None, None], np.inf)
            cheapest[w] = costs.min(axis=(QUOTE, SITE), initial=np.inf)
        return np.where(np.isinf(cheapest), 0, cheapest)


def last_resorts(inputs: Inputs) -> Iterator[Assumption]:
    """An assumption for each workload whose residual value may rest on a price that was not given."""
    if not has_tail(inputs):
        return
    later = TailInputs(inputs)
    resort = LastResort(TailPrices(inputs, later), Pools(later))
    for w in np.flatnonzero(resort.may_count()).tolist():
        yield Assumption(
            field=f"problem.workloads[{w}].unserved_cost_per_demand_hour",
            subject=inputs.workloads.rows[w].id,
            value=f"none in the horizon, and after it {resort.price[w, 0]:.3g}, from {resort.sources[w]}",
            origin=Origin.ORIGIN_DEFAULT,
        )
