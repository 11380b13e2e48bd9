"""What fresh units, pods, works and rentals cost in the tail, as annuities."""

from collections.abc import Sequence

import numpy as np

from fleetplan.solver.arrays import PERIOD, WORKLOAD, Bools, Floats, Ints, ceil, ratio
from fleetplan.solver.inputs.resolve.inputs import NEVER, Inputs
from fleetplan.solver.inputs.resolve.sites import SiteCapacity
from fleetplan.solver.inputs.resolve.table import InputTable
from fleetplan.solver.inputs.resolve.tail import TailInputs
from fleetplan.solver.model.booking import milestones
from fleetplan.v1 import DiscountKind, Milestone, Quote


class TailPrices:
    """The tail's annuities. Each is paid in every period of a step, and repays a price over a life.

    It is stated as the expense that would cost the same after tax, so that all the tail's costs add up.
    """

    def __init__(self, horizon: Inputs, later: TailInputs) -> None:
        self._horizon, self.inputs, self.capacity = horizon, later, SiteCapacity(later)
        self.after_tax = 1 - horizon.problem.finance.tax_rate
        quotes, steps = horizon.quotes, later.steps
        self._lead = horizon.periods_up(quotes.whole("lead_time_months"))
        self._delay = horizon.delivery_delay[quotes.system]
        self._lease_term = horizon.periods_up(quotes.whole("lease_term_months"))

        # [quote, site, 1]: for how many periods a fresh unit serves.
        life = horizon.service_life(horizon.systems)[quotes.system]
        life = np.where(quotes.is_lease, self._lease_term, life)
        self.unit_life: Ints = np.minimum(life[:, None], self._tenancy())[..., None]
        self.on_offer: Bools = self._on_offer()  # [quote, site, step]
        self.units: Floats = self._annuity(self._landed_cost(), self.unit_life)  # [quote, site, step]

        # [equipment, site, step]
        equipment = horizon.equipment
        self.pod_life: Ints = np.minimum(horizon.service_life(equipment)[:, None], self._tenancy())[..., None]
        months = horizon.depreciation_months(equipment)[:, None, None]
        cost = equipment.number("cost")[:, None, None] * self._capital(np.ones(1), months, self.pod_life)
        self.pods: Floats = self._annuity(cost, self.pod_life)

        # [offer, 1, step], for one GPU at all hours.
        offers = horizon.offers
        self.rental_term: Ints = horizon.periods_up(offers.whole("term_months"))[:, None, None]
        prepaid = offers.number("prepaid_fraction")[:, None, None]
        bills = prepaid * self.rental_term + (1 - prepaid) * self._bills(self.rental_term)
        price = offers.series("price_per_gpu_hour")[:, None, -1:] * horizon.hours
        self.rentals: Floats = self._annuity(price * bills, self.rental_term)
        first = horizon.systems.period("available_from")[horizon.offer_system]
        self.for_rent: Bools = (steps.start >= first[:, None])[:, None]

    def works(self, terms: InputTable, delay: Ints, longest_use: Ints) -> Floats:
        """The annuity of each build or power option. Its price does not fall."""
        inputs = self._horizon
        lead = inputs.periods_up(terms.whole("lead_time_months")) + delay
        paid = self._paid([row.payments for row in terms.rows], lead, np.zeros(1), rest_in=-lead)
        capital = self._capital(paid, inputs.depreciation_months(terms), np.array(NEVER))
        life = np.minimum(inputs.service_life(terms), longest_use)
        return np.asarray(terms.number("cost") * capital / self._bills(life))

    def paid_for_units(self) -> Floats:
        """What paying a price of 1 by each quote's schedule is worth on the day of delivery."""
        quotes, wait = self._horizon.quotes, self._lead + self._delay
        schedules = [row.payments for row in quotes.rows]
        return self._paid(schedules, wait, quotes.number("deposit_fraction"), rest_in=np.zeros_like(wait))

    def _tenancy(self) -> Ints:
        """The most periods for which the tail can have each site."""
        inputs, contracts = self._horizon, self._horizon.sites.part("contract")
        term = inputs.periods_up(contracts.whole("term_months"))
        left = np.where(
            self.capacity.candidate, term, contracts.period("start_period") + term - inputs.horizon
        )
        ends = inputs.sites.given("contract") & (contracts.number("renews") == 0)
        return np.where(ends, np.maximum(left, 1), NEVER)

    def _on_offer(self) -> Bools:
        """Where and when each quote can be used: if it outlasts the horizon, or else as a stand-in.

        Where a workload has no other for a site, each system's quotes that expired last stand in. Otherwise
        the tail could not use that site, and a plan would be credited for hoarding units in it.
        """
        inputs, quotes, later = self._horizon, self._horizon.quotes, self.inputs
        quote_axis = 1
        stands = self.capacity.units_per_rack[quotes.system] > 0
        can_run = (later.loads.throughput[:, quotes.system] > 0) & later.has_demand[:, None] & quotes.priced
        serves = can_run[..., None] & stands  # [workload, quote, site]
        until = quotes.period("valid_until", NEVER)
        lasts = (until >= inputs.horizon)[:, None]
        latest = np.full(len(inputs.systems), -NEVER)
        np.maximum.at(latest, quotes.system[quotes.priced], until[quotes.priced])
        expired_last = (until == latest[quotes.system])[:, None]
        stranded = ~(serves & lasts).any(axis=quote_axis, keepdims=True)
        offered = (serves & (lasts | (stranded & expired_last))).any(axis=WORKLOAD)
        # The wait for a seller who is there already does not count. A plan cannot order for later than its
        # horizon, so the tail would otherwise go short whenever a roll brings the end nearer than that wait.
        opens, exists = quotes.period("valid_from", -NEVER), inputs.systems.period("available_from", -NEVER)
        first = np.maximum(opens + self._lead, exists[quotes.system]) + self._delay
        has_come = later.steps.start >= first[:, None, None]
        return np.asarray(offered[..., None] & has_come)

    def _landed_cost(self) -> Floats:
        """All that one unit costs to get, as of its delivery, by [quote, site, 1].

        Where the least order is more than could be used, those that are used pay for the rest.
        """
        inputs, quotes = self._horizon, self._horizon.quotes
        last = np.clip(quotes.period("valid_until", NEVER), 0, inputs.horizon - 1)
        price, lease, order_cost = (
            quotes.series(name)[np.arange(len(quotes)), last, None, None]
            for name in ("unit_price", "lease_price_per_month", "order_cost")
        )
        used = self._volume()[quotes.system]
        volume = np.maximum(used, np.maximum(quotes.whole("min_order_units"), quotes.whole("order_multiple")))
        discount = np.array(
            [_discount(row, int(units)) for row, units in zip(quotes.rows, volume, strict=True)]
        )
        months = inputs.depreciation_months(inputs.systems)[quotes.system, None, None]
        capital = self._capital(self.paid_for_units()[:, None, None], months, self.unit_life)
        cost = price * (1 - discount[:, None, None]) * capital
        cost = cost + lease * inputs.months * self._bills(self._lease_term)[:, None, None]
        duty = price * inputs.sites.number("duty_fraction")[:, None]
        cost = (
            cost + order_cost / volume[:, None, None] + duty + self.capacity.freight[quotes.system, :, None]
        )
        return np.asarray(cost * (volume / used)[:, None, None])

    def _volume(self) -> Floats:
        """The units of each system that would serve all it can. They share an order's cost and its tier."""
        loads = self.inputs.loads
        gpus = ratio(loads.mean_steady.max(axis=PERIOD)[:, None], loads.throughput, 0.0).sum(axis=WORKLOAD)
        return np.maximum(ceil(gpus / self.inputs.gpus_per_unit - 1e-6), 1)

    def _paid(
        self, schedules: Sequence[Sequence[Milestone]], wait: Ints, deposit: Floats, rest_in: Ints
    ) -> Floats:
        """The worth of each row's price of 1 on delivery, if it was ordered `wait` periods before."""
        inputs = self._horizon
        worth, rest = deposit * inputs.discount(-wait), 1 - deposit
        for share, when in milestones(inputs, schedules, -wait, np.zeros_like(wait)):
            worth, rest = worth + share * inputs.discount(when), rest - share
        return np.asarray(worth + rest * inputs.discount(rest_in))

    def _capital(self, paid: Floats, months: Floats, life: Ints) -> Floats:
        """The expense that equals capex worth `paid`, whose price of 1 is written down over `months`."""
        inputs = self._horizon
        rate = inputs.months / months
        whole = np.minimum((months // inputs.months).astype(np.int64), life)
        deducted = rate * self._bills(whole) + (1 - rate * whole) * inputs.discount(whole)
        return np.asarray(np.maximum(paid - (1 - self.after_tax) * deducted, 0) / self.after_tax)

    def _bills(self, count: Ints, fall: float = 1.0) -> Floats:
        """The worth of so many payments, one in each period from now. The first is 1, and each next falls."""
        periods = np.arange(np.max(count, initial=0))
        so_far = np.cumsum(self._horizon.discount(periods) * fall**periods)
        return np.asarray(np.concatenate([[0.0], so_far])[count])

    def _annuity(self, cost: Floats, life: Ints) -> Floats:
        """The payment in each step that falls as prices do, and still repays the cost."""
        return np.asarray(cost / self._bills(life, self.inputs.fall) * self.inputs.price_level)


def _discount(quote: Quote, volume: int) -> float:
    """The mean share off the price of so many units."""
    share, before = 0.0, 0.0
    for tier in quote.discounts:
        reached = max(volume - tier.from_units + 1, 0)
        incremental = quote.discount_kind == DiscountKind.DISCOUNT_KIND_INCREMENTAL
        share += (tier.fraction - before) * (reached / volume if incremental else reached > 0)
        before = tier.fraction
    return share
