"""Orders that are already signed, and the plan's choice to keep, defer or cancel each."""

import numpy as np

from fleetplan.solver.arrays import PERIOD, Axis, Ints
from fleetplan.solver.inputs.resolve.inputs import Inputs
from fleetplan.solver.matrix import Role
from fleetplan.solver.model.builder import ModelBuilder
from fleetplan.solver.model.linear import Linear


class SignedOrders:
    """Whether each signed order is kept, deferred or cancelled. Arrays broadcast to [order, deferral].

    A deferral is a number of periods, and takes the place of the period on the last axis.
    """

    def __init__(self, model: ModelBuilder, inputs: Inputs) -> None:
        self._inputs, orders = inputs, inputs.signed_orders
        self.system, self._site = orders.among(inputs.systems, "system"), orders.among(inputs.sites, "site")
        self.units = orders.number("units")[:, None]
        self.promised = promised = orders.period("delivery_period")[:, None]
        longest = inputs.periods_down(orders.whole("max_deferral_months"))[:, None]
        longest = np.minimum(longest, inputs.horizon - 1 - promised)
        self.deferral = deferral = np.arange(longest.max(initial=0) + 1)
        self.axes = (orders.naming("system", "site", "quote"), Axis("deferral", [str(n) for n in deferral]))
        self.due: Ints = promised + deferral
        self._awaited = (promised >= 0) & ~np.array([row.overdue for row in orders.rows], dtype=bool)[:, None]
        self.delivery: Ints = self.due + inputs.delivery_delay[self.system, None] * self._awaited
        term = inputs.periods_up(orders.whole("lease_term_months"))
        self.life = np.where(term > 0, term, inputs.service_life(inputs.systems)[self.system])[:, None]

        # To cancel takes the place of a deferral by 0.
        allowed = np.where(deferral == 0, orders.given("cancellation_fee")[:, None], deferral <= longest)
        self.changed = model.add_columns("order_changes", self.axes, Role.BINARY, allowed & (promised >= 0))
        model.decide("order_changes", self.axes, self.changed, lead=deferral)
        self.cancelled: Linear = self.changed * (deferral == 0)
        self.deferred: Linear = self.changed * (deferral > 0)
        as_signed = Linear.constant(np.ones(self.changed.shape) * (deferral == 0))
        self.kept: Linear = as_signed - self.changed.move(PERIOD, 0, len(deferral)) + self.deferred

    @property
    def in_service(self) -> Linear:
        """The units that are in service, by [system, site, period]."""
        units = self.kept * self.units
        return self.by_place(units.spread(PERIOD, self.delivery, self.life, self._inputs.horizon))

    @property
    def when_due(self) -> Linear:
        """The units that are due, by [system, site, period]."""
        units = self.kept * (self.units * self._awaited)
        return self.by_place(units.move(PERIOD, self.due, self._inputs.horizon))

    @property
    def volume(self) -> Linear:
        """The units of each order, unless it is cancelled."""
        return (Linear.constant(self.units) - (self.cancelled * self.units).move(PERIOD, 0, 1)).sum(PERIOD)

    def by_place(self, by_order: Linear) -> Linear:
        """Sum amounts by [order, period] into [system, site, period]."""
        systems, sites = len(self._inputs.systems), len(self._inputs.sites)
        flat = by_order.group(self.system * sites + self._site, systems * sites)
        return flat.reshape(systems, sites, by_order.shape[PERIOD])
