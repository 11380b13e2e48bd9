"""What the tail runs: what is left to it, and fresh units, pods and rentals. All are in fractions."""

import numpy as np

from fleetplan.solver.arrays import BLOCK, PERIOD, WORKLOAD, Axis, Bools, Floats, Ints
from fleetplan.solver.inputs.resolve.inputs import NEVER
from fleetplan.solver.matrix import Role
from fleetplan.solver.model.builder import ModelBuilder
from fleetplan.solver.model.leeway import Leeway
from fleetplan.solver.model.linear import Linear
from fleetplan.solver.model.parts import ONCE, Axes
from fleetplan.solver.model.tail.last_resort import LastResort
from fleetplan.solver.model.tail.left import FleetLeft, over_steps
from fleetplan.solver.model.tail.prices import TailPrices
from fleetplan.solver.model.tail.sites import TailSites, TailWorks
from fleetplan.solver.model.variables.fleet import Fleet
from fleetplan.solver.model.variables.operations import Operations, RunningFleet
from fleetplan.solver.model.variables.pools import Pools


class TailFleet(Operations):
    """Every variable of the tail. What is left to it need not run, and is counted where it does."""

    def __init__(self, model: ModelBuilder, horizon: Fleet, prices: TailPrices, left: FleetLeft) -> None:
        inputs = prices.inputs
        self._model, self.horizon, self.prices, self.left = model, horizon, prices, left
        self.steps = inputs.steps
        self.lump_sums: list[Linear] = []  # What is paid once, discounted to the horizon's end.
        self.sites = TailSites(model, prices, horizon.sites, left)
        at_once = np.zeros(len(inputs.power_options), dtype=np.int64)
        self.power_options = options = TailWorks(
            model, prices, horizon.power_options, left.options, at_once, at_once + NEVER, left.has_caps
        )
        self._offer_for_sale()
        self._own()
        self._rent()
        self.fresh_by_system = self.fresh_units.group(inputs.quotes.system, len(inputs.systems))
        running = RunningFleet(
            open=self.sites.open,
            live=self.sites.live,
            units=self.old_units + self.left_units + self.fresh_by_system,
            pods=self.left_pods + self.fresh_pods,
            rented=self._rented(),
            options=options.supplying(),
            in_fractions=True,
        )
        pools = Pools(inputs)
        shortfalls = LastResort(prices, pools).shortfall_prices()
        super().__init__(model, inputs, prices.capacity, pools, running, shortfalls, Leeway())

    def _columns(self, name: str, axes: Axes, upper: Floats) -> Linear:
        return self._model.add_columns(name, axes, Role.FLOW, upper)

    def _fresh(self, name: str, axes: Axes, offered: Bools, life: Ints) -> Linear:
        """What is got in the tail. It stays for its life or term, though demand falls or better comes.

        fresh[q, s, j] = sum over i <= j of started[q, s, i] * the share of step j within its life   (units)
        """
        steps = self.steps
        started = self._columns(name, axes, np.where(offered, np.inf, 0))
        outlasts_a_step = started.varies() & steps.is_fine & (life > steps.end[0] - steps.start[0])
        held = over_steps(steps, started * outlasts_a_step, steps.start, steps.start + life)
        fresh: Linear = held * outlasts_a_step + started * ~outlasts_a_step
        return fresh

    def _offer_for_sale(self) -> None:
        """Add `sold_existing`, by [row, 1], and `sold_units`, by [system, site, periods of life left]."""
        existing, left, end = self.horizon.existing, self.left, self.steps.first
        rows, most = existing.table, self._model.most
        self.net_resale: Floats = rows.series("resale_value")[:, -1:] - rows.number("removal_cost")[:, None]
        there = (existing.first < end) & (existing.last >= end - 1) & (self.net_resale > 0)
        for_sale = most(left.existing)[:, None] * there
        self.sold_existing = self._columns("sell_existing", (rows.axis, ONCE), for_sale)

        inputs, lives = self.prices.inputs, np.arange(left.owned.shape[PERIOD])
        self.sale_axes = (inputs.systems.axis, inputs.sites.axis, Axis("life", [str(n) for n in lives]))
        self.resale: Floats = self._resale_when_new()[:, None, None] * lives
        self.resale /= inputs.service_life(inputs.systems)[:, None, None]
        self.sold_units = self._model.add_columns(
            "sell_units", self.sale_axes, Role.FLOW, most(left.owned) * (self.resale > 0), delay=-lives
        )

    def _resale_when_new(self) -> Floats:
        """What a new unit of each system resells for: a share of its lowest price on any terms."""
        inputs = self.horizon.inputs
        quotes, signed = inputs.quotes, inputs.signed_orders
        off = np.array([max((tier.fraction for tier in row.discounts), default=0) for row in quotes.rows])
        asked = quotes.series("unit_price", np.inf).min(axis=PERIOD)
        share = (1 - off) * np.minimum(self.prices.paid_for_units(), 1)
        lowest = np.full(len(inputs.systems), np.inf)
        priced = np.isfinite(asked)
        np.minimum.at(lowest, quotes.system[priced], asked[priced] * share[priced])
        np.minimum.at(lowest, signed.among(inputs.systems, "system"), signed.number("unit_price", np.inf))
        return np.where(np.isinf(lowest), 0, lowest) * inputs.problem.finance.resale_fraction

    def _own(self) -> None:
        """Add the units and pods that run, by [system, quote or equipment; site; step]."""
        inputs, prices, left, steps = self.prices.inputs, self.prices, self.left, self.steps
        existing, sites = self.horizon.existing, self.horizon.sites
        # Those with no last period serve on for as long as a new unit would.
        life = self.horizon.inputs.service_life(inputs.systems)[existing.system, None]
        end = np.where(existing.last == NEVER, steps.first + life, existing.last + 1)
        unsold = (left.existing - self.sold_existing.sum(PERIOD)).repeat(len(steps), axis=PERIOD)
        old = unsold * steps.share(existing.first[:, 0], end[:, 0])
        self.old_supply = sites.of_family(existing.by_place(old))
        lives = np.arange(self.sold_units.shape[PERIOD])
        sold = over_steps(steps, self.sold_units, np.array(steps.first), steps.first + lives)
        self.unit_supply, self.pod_supply = sites.of_family(left.units - sold), sites.of_family(left.pods)
        is_dated = (existing.first < steps.first) & (existing.last < NEVER)
        # The units that cannot be taken out early, by the site that they were got for.
        self.settled = left.arrived - sold + existing.by_place(old * (is_dated & ~existing.may_retire))

        def may_run(supply: Linear) -> Floats:
            return self._model.most(supply)[:, sites.family]

        useful = inputs.loads.throughput[inputs.has_demand].sum(axis=WORKLOAD) > 0
        runs = (useful[:, None] & (prices.capacity.units_per_rack > 0))[..., None]
        axes = (inputs.systems.axis, *self.sites.axes)
        self.old_units = self._columns("old_units", axes, may_run(self.old_supply) * runs)
        self.left_units = self._columns("left_units", axes, may_run(self.unit_supply) * runs)
        self.fresh_axes = (inputs.quotes.axis, *self.sites.axes)
        self.fresh_units = self._fresh("fresh_units", self.fresh_axes, prices.on_offer, prices.unit_life)

        axes = (inputs.equipment.axis, *self.sites.axes)
        applies = self.horizon.pods.applies
        self.left_pods = self._columns("left_pods", axes, may_run(self.pod_supply) * applies)
        self.fresh_pods = self._fresh("fresh_pods", axes, applies, prices.pod_life)

    def _rent(self) -> None:
        """Add `left_gpus`, by [offer, step], and `fresh_gpus`, by [offer, block, step]."""
        inputs, rentals = self.prices.inputs, self.horizon.rentals
        self.rental_axes = (inputs.offers.axis, inputs.loads.blocks, inputs.periods)
        self.offer_axes = (inputs.offers.axis, inputs.periods)
        self.left_gpus = self._columns("left_gpus", self.offer_axes, self._model.most(self.left.rented))
        offered = self.prices.for_rent & (rentals.share > 0)
        self.fresh_gpus = self._fresh("fresh_gpus", self.rental_axes, offered, self.prices.rental_term)

    def _rented(self) -> Linear:
        blocks, hourly = self.fresh_gpus.shape[BLOCK], self.horizon.rentals.hourly
        fresh = self.fresh_gpus.spread(BLOCK, np.arange(blocks)[:, None], np.where(hourly, 1, blocks), blocks)
        return fresh + self.left_gpus.repeat(blocks, axis=BLOCK)
