"""The decisions that rules speak of: what is bought, built, rented, retired and allocated."""

import numpy as np

from fleetplan.solver.arrays import Floats, ratio
from fleetplan.solver.formulate.booking import Books
from fleetplan.solver.formulate.discounts import Discounts
from fleetplan.solver.formulate.existing import Existing
from fleetplan.solver.formulate.holdings import Holdings
from fleetplan.solver.formulate.leeway import Leeway
from fleetplan.solver.formulate.linear import Linear
from fleetplan.solver.formulate.model import Model
from fleetplan.solver.formulate.pods import Pods
from fleetplan.solver.formulate.pools import Pools
from fleetplan.solver.formulate.power import Power
from fleetplan.solver.formulate.purchases import Purchases
from fleetplan.solver.formulate.rentals import Rentals
from fleetplan.solver.formulate.runs import Runs
from fleetplan.solver.formulate.service import Service
from fleetplan.solver.formulate.signed import SignedOrders
from fleetplan.solver.formulate.sites import Sites
from fleetplan.solver.formulate.stocks import Stocks
from fleetplan.solver.resolve.halls import Halls
from fleetplan.solver.resolve.inputs import Inputs


class Fleet:
    def __init__(self, model: Model, inputs: Inputs, leeway: Leeway) -> None:
        self.books, self.halls, self.pools = Books(model, inputs), Halls(inputs), Pools(inputs)
        self.usable_gpus_per_unit = inputs.gpus_per_unit * (1 - inputs.problem.policy.spare_fraction)
        useful = self._useful_gpus(inputs)
        self.sites = Sites(model, inputs)
        self._own(model, inputs, useful, leeway)
        self.rentals = Rentals(model, inputs, self.pools, useful, leeway)
        self.power = Power(
            model, inputs, self.halls, self.units, self.held_pods.running, self.rentals.running
        )
        usable = self._usable_gpus(inputs)
        stocked = model.most(usable).sum(axis=2) > 0
        self.runs = Runs(model, inputs, self.pools, stocked)
        self.training = self.runs.gpus.sum(0).repeat(len(inputs.loads.share), axis=2)
        self.stocks = Stocks(model, inputs, self.pools, usable - self.training, stocked)
        self.service = Service(model, inputs, self.pools, self.stocks, self.runs, leeway)

    def _useful_gpus(self, inputs: Inputs) -> Floats:
        """[system, pool, period]: the most GPUs that demand could fill from then on. More never helps."""
        loads, gpus = inputs.loads, 0.0
        needed = np.where(
            loads.window, loads.needed.max(axis=1, keepdims=True), loads.needed
        )  # A run may go early.
        for efficiency in np.unique(self.pools.efficiency):
            each, replica = ratio(needed[:, None], loads.rate * efficiency, 0.0), loads.replica[..., None]
            each = np.where(replica > 0, np.ceil(ratio(each, replica.astype(float), 0.0)) * replica, each)
            gpus += np.einsum("wkt,wp->kpt", each, self.pools.may_use & (self.pools.efficiency == efficiency))
        most = np.maximum.accumulate(np.asarray(gpus)[..., ::-1], axis=2)[..., ::-1]
        return np.asarray(np.where(most > 0, np.maximum(most, 1), 0))

    def _own(self, model: Model, inputs: Inputs, useful: Floats, leeway: Leeway) -> None:
        sites = self.sites
        useful = useful[:, self.pools.of_site] / self.usable_gpus_per_unit[:, None, None]
        np.maximum.at(useful.swapaxes(0, 1), sites.family, useful.swapaxes(0, 1).copy())  # For retrofits.
        self.purchases = bought = Purchases(model, inputs, self.halls, sites, useful, leeway)
        serving = bought.in_service(bought.lots)
        model.accumulate(bought.lots)
        by_system = bought.by_system(serving)
        model.tally(by_system)
        model.tally(by_system.group(self.pools.of_site, len(self.pools), axis=1))
        model.tally(serving.sum(1))

        self.signed, self.existing = SignedOrders(model, inputs), Existing(model, inputs)
        self.discounts = Discounts(model, inputs, bought, self.signed)
        new = bought.by_system(serving * bought.multiple) + self.signed.in_service
        self.pods = Pods(model, inputs, sites, new, leeway)
        stands = self.halls.units_per_rack > 0
        self.held_units = Holdings(model, sites, inputs.systems.axis, new + self.existing.in_service, stands)
        anywhere = np.ones(self.halls.pod_kw.shape, dtype=bool)
        self.held_pods = Holdings(model, sites, inputs.equipment.axis, self.pods.in_service, anywhere)
        self.held_pods.abandon_on_exit(model, sites)
        self.units = self.held_units.running  # [system, site, period]

    def _usable_gpus(self, inputs: Inputs) -> Linear:
        """[system, source, block, period]: those rented, and those owned less the spares."""
        sites, sources = len(inputs.sites), len(self.pools.of_source)
        owned = (self.units * self.usable_gpus_per_unit[:, None, None]).repeat(
            len(inputs.loads.share), axis=2
        )
        rented = self.rentals.running.repeat(1).move(
            0, inputs.offer_system[:, None, None], len(inputs.systems)
        )
        place = np.arange(sources)
        return owned.group(place[:sites], sources, axis=1) + rented.group(place[sites:], sources, axis=1)
