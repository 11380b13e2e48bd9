"""The decisions that rules speak of: what is bought, built, rented, retired and allocated."""

import numpy as np

from fleetplan.solver.arrays import SITE, SYSTEM
from fleetplan.solver.inputs.resolve.inputs import Inputs
from fleetplan.solver.inputs.resolve.sites import SiteCapacity
from fleetplan.solver.inputs.resolve.tail import TailInputs
from fleetplan.solver.model.booking import Books
from fleetplan.solver.model.builder import ModelBuilder
from fleetplan.solver.model.leeway import Leeway
from fleetplan.solver.model.linear import Linear
from fleetplan.solver.model.pinned import installed_in, ordered_in, rented_in
from fleetplan.solver.model.useful import UsefulGpus, useful_gpus
from fleetplan.solver.model.variables.adoptions import Adoptions
from fleetplan.solver.model.variables.discounts import Discounts
from fleetplan.solver.model.variables.existing import ExistingFleet
from fleetplan.solver.model.variables.holdings import Holdings
from fleetplan.solver.model.variables.operations import Operations, RunningFleet
from fleetplan.solver.model.variables.pods import PodOrders
from fleetplan.solver.model.variables.pools import Pools
from fleetplan.solver.model.variables.purchases import Purchases
from fleetplan.solver.model.variables.rentals import Rentals
from fleetplan.solver.model.variables.service import stated_prices
from fleetplan.solver.model.variables.signed import SignedOrders
from fleetplan.solver.model.variables.sites import Sites
from fleetplan.solver.model.variables.works import CapitalWorks
from fleetplan.v1 import Plan


class Fleet(Operations):
    """Every variable of the horizon: how the fleet is acquired, as well as how it is run."""

    def __init__(self, model: ModelBuilder, inputs: Inputs, later: TailInputs | None, leeway: Leeway) -> None:
        self.books = Books(model, inputs)
        self.capacity = SiteCapacity(inputs)
        self.pools = Pools(inputs)
        useful = useful_gpus(inputs, self.pools, later)
        self.sites = sites = Sites(model, inputs)
        self._own(model, inputs, useful, leeway)
        self.rentals = Rentals(model, inputs, self.pools, useful, leeway)
        on_time = np.zeros(len(inputs.power_options), dtype=np.int64)
        needed = np.ones(len(on_time), dtype=bool)
        self.power_options = CapitalWorks(
            model, inputs, "power_purchases", inputs.power_options, needed, on_time
        )
        model.may_waive(
            "problem.power_options[{}].earliest_start",
            "{subject}'s earliest start",
            "start {subject} before {value}",
        )
        running = RunningFleet(
            open=sites.open,
            live=sites.live,
            units=self.held_units.running,
            pods=self.held_pods.running,
            rented=self.rentals.running,
            options=self.power_options.ready,
        )
        super().__init__(model, inputs, self.capacity, self.pools, running, stated_prices(inputs), leeway)

    @property
    def units_due(self) -> Linear:
        """The units that are due under the plan's orders and signed ones, by [system, site, period]."""
        bought = self.purchases
        return bought.by_system(bought.when_due(bought.units)) + self.signed.when_due

    def has_room_for(self, inputs: Inputs, plan: Plan) -> bool:
        """Whether holding the plan's decisions, as in `Leeway`, would widen nothing."""
        bought, units = self.purchases, ordered_in(inputs, plan.orders)
        return bool(
            (units <= bought.most_lots * bought.multiple).all()
            and (units.sum(axis=SITE) <= bought.most_units).all()
            and (rented_in(inputs, plan.rentals) <= self.rentals.most_gpus).all()
            and (installed_in(inputs, plan.equipment_orders) <= self.pods.most).all()
        )

    def _own(self, model: ModelBuilder, inputs: Inputs, useful: UsefulGpus, leeway: Leeway) -> None:
        """Add the variables for what stands in the buyer's own sites."""
        sites = self.sites
        gpus = np.maximum(*useful)[:, : len(inputs.sites)]
        by_site = gpus.swapaxes(SYSTEM, SITE)
        np.maximum.at(by_site, sites.family, by_site.copy())  # A site may be filled for its retrofit's sake.
        self.purchases = bought = Purchases(model, inputs, self.capacity, sites, gpus, leeway)
        serving = bought.in_service(bought.lots)
        model.accumulate(bought.lots)
        by_system = bought.by_system(serving)
        model.aggregate(by_system)
        model.aggregate(by_system.group(self.pools.of_site, len(self.pools), axis=SITE))
        model.aggregate(serving.sum(SITE))
        sizes, size_of = np.unique(inputs.gpus_per_unit, return_inverse=True)
        by_size = by_system.group(size_of, len(sizes))  # Racks of any kind compete for the same room.
        for aggregate in (by_system.sum(SITE), by_size, by_size.sum(SITE)):
            model.aggregate(aggregate)

        self.signed = SignedOrders(model, inputs)
        self.existing = ExistingFleet(model, inputs)
        self.discounts = Discounts(model, inputs, bought, self.signed)
        self.adoptions = Adoptions(model, inputs, bought)
        new = bought.by_system(serving * bought.multiple) + self.signed.in_service
        self.pods = PodOrders(model, inputs, sites, new, leeway)
        stands = self.capacity.units_per_rack > 0
        self.held_units = Holdings(model, sites, inputs.systems.axis, new + self.existing.in_service, stands)
        anywhere = np.ones(self.capacity.pod_kw.shape, dtype=bool)
        self.held_pods = Holdings(model, sites, inputs.equipment.axis, self.pods.in_service, anywhere)
        self.held_pods.abandon_on_exit(model, sites)
