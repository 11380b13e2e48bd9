"""Units that the plan orders, to buy or to lease."""

import numpy as np

from fleetplan.solver.arrays import PERIOD, SITE, Floats, Ints, ceil, floor
from fleetplan.solver.inputs.resolve.inputs import Inputs
from fleetplan.solver.inputs.resolve.sites import SiteCapacity
from fleetplan.solver.matrix import Role
from fleetplan.solver.model.builder import ModelBuilder
from fleetplan.solver.model.leeway import Leeway
from fleetplan.solver.model.linear import Linear
from fleetplan.solver.model.pinned import least_pinned, ordered_in
from fleetplan.solver.model.variables.sites import Sites
from fleetplan.v1 import DecisionKind

# The terms that say when units can come, each with its title and the remedy of waiving it.
_DATES = (
    (
        "problem.systems[{}].available_from",
        "{subject}'s first available date",
        "{subject} must be available before {value}",
    ),
    ("problem.systems[{}].delivery_delay_months", "{subject}'s delay", "{subject} must arrive on time"),
    ("problem.quotes[{}].valid_from", "{subject}'s dates", "{subject} must be valid before {value}"),
    ("problem.quotes[{}].valid_until", "{subject}'s dates", "{subject} must stay valid after {value}"),
)


class Purchases:
    """The lots that are ordered. Arrays broadcast to [quote, site, order period].

    A quote with staged deliveries has a place on the first axis for each stage, as in `OrderTerms`.
    """

    def __init__(
        self,
        model: ModelBuilder,
        inputs: Inputs,
        capacity: SiteCapacity,
        sites: Sites,
        useful: Floats,
        leeway: Leeway,
    ) -> None:
        """Add the columns. `useful` is the most GPUs that demand could fill, by [system, site, period]."""
        quotes, systems, now = inputs.order_terms, inputs.systems, inputs.now
        self._inputs, self.system = inputs, quotes.system
        self.axes = (quotes.axis, *sites.axes)
        self.price = quotes.series("unit_price")[:, None, :]
        self.lease_bill = quotes.series("lease_price_per_month")[:, None, :] * inputs.months
        self.gpus_per_unit = inputs.gpus_per_unit[self.system, None, None]
        self.multiple = quotes.number("order_multiple")[:, None, None]
        self.lead = (inputs.periods_up(quotes.whole("lead_time_months")) + quotes.stage)[:, None, None]
        self.due: Ints = now + self.lead
        self.delivery: Ints = self.due + inputs.delivery_delay[self.system, None, None]
        term = inputs.periods_up(quotes.whole("lease_term_months"))
        self.life = np.where(quotes.is_lease, term, inputs.service_life(systems)[self.system])[:, None, None]

        valid = now >= quotes.period("valid_from")[:, None]
        valid &= now <= quotes.period("valid_until", inputs.horizon)[:, None]
        exists = self.due >= systems.period("available_from")[self.system, None, None]
        possible = (quotes.priced[:, None] & valid)[:, None] & exists & (self.due < inputs.horizon)
        possible = possible & (capacity.units_per_rack[self.system, :, None] > 0)
        possible &= self._at(self.due, model.most(sites.accepts)[None]) > 0
        filled = self._at(self.due, (useful / inputs.usable_gpus_per_unit[:, None, None])[self.system])
        wanted = np.maximum(filled, self._called_for())
        wanted = np.maximum(wanted, self._to_dilute(ceil(wanted / self.multiple) * self.multiple * possible))
        self.useful_lots = ceil(wanted / self.multiple) * possible
        self.fitting_lots = np.full(possible.shape, np.inf)
        most = self.useful_lots
        allotted = np.full((1, 1, 1), np.inf)
        if not leeway.limits_may_rise:
            self.fitting_lots = floor(self._room(capacity, sites) / self.multiple)
            limits = np.minimum(systems.limit("max_deliveries")[self.system], quotes.limit("max_deliveries"))
            allotted = floor(self._at(self.due, limits[:, None]) / self.multiple)
            most = np.minimum(np.clip(self.fitting_lots, 0, most), allotted)
        if leeway.holding:
            held = ordered_in(inputs, leeway.holding.orders) / self.multiple
            most, allotted = np.maximum(most, held), np.maximum(allotted, held.sum(axis=SITE, keepdims=True))
        # [quote, order period], at all sites together.
        self.most_units: Floats = np.minimum(most.sum(axis=SITE), allotted[:, 0]) * self.multiple[:, 0]
        self.most_lots: Floats = most
        lot_size = self.multiple * self.gpus_per_unit * self.life
        wait = np.minimum(self.delivery, inputs.horizon - 1) - now
        self.lots = model.add_columns("order_lots", self.axes, Role.LOT, most, wait, lot_size)
        is_revocable = np.array([(row.system, row.id) == leeway.revocable for row in quotes.rows], dtype=bool)
        model.decide("orders", self.axes, self.lots, lead=-self.lead * is_revocable[:, None, None])
        self.units = self.lots * self.multiple
        for field, title, remedy in _DATES:
            model.may_waive(field, title, remedy)

    def when_due(self, by_order: Linear) -> Linear:
        return by_order.move(PERIOD, self.due, self._inputs.horizon)

    def in_service(self, by_order: Linear) -> Linear:
        return by_order.spread(PERIOD, self.delivery, self.life, self._inputs.horizon)

    def over_stages(self, by_stage: Linear) -> Linear:
        """The sum over each quote's stages. Its first axis is that of `inputs.quotes`."""
        return by_stage.group(self._inputs.order_terms.quote, len(self._inputs.quotes))

    def by_system(self, by_quote: Linear) -> Linear:
        return by_quote.group(self.system, len(self._inputs.systems))

    def _at(self, periods: Ints, values: Floats) -> Floats:
        """Look up values by period, at a period of each order."""
        return np.take_along_axis(values, np.minimum(periods, self._inputs.horizon - 1), axis=PERIOD)

    def _called_for(self) -> Floats:
        """The most units that a deal's terms, a pin or an intention could make worth ordering unneeded."""
        inputs = self._inputs
        volumes = [
            max(row.min_order_units, row.min_total_units, *(tier.from_units for tier in row.discounts))
            for row in inputs.order_terms.rows
        ]
        pinned = least_pinned(inputs, DecisionKind.DECISION_KIND_ORDERS, self.axes)
        intended = ordered_in(inputs, inputs.problem.intentions.orders)[inputs.order_terms.quote]
        return np.asarray(np.maximum(np.maximum(pinned, intended), np.array(volumes)[:, None, None]))

    def _to_dilute(self, wanted: Floats) -> Floats:
        """The most units that could be worth ordering only to keep another vendor within its share."""
        inputs, signed = self._inputs, self._inputs.signed_orders
        most = np.zeros((len(wanted), 1, 1))
        signed_gpus = signed.number("units") * inputs.gpus_per_unit[signed.among(inputs.systems, "system")]
        # Each quote could fill every site, and do so again whenever its units expire.
        generations = np.ceil(inputs.horizon / self.life) + 1
        gpus = (wanted.max(axis=PERIOD, keepdims=True) * generations * self.gpus_per_unit).sum(
            axis=(SITE, PERIOD)
        )
        for vendor in inputs.problem.vendors:
            if 0 < vendor.max_share < 1:
                theirs = np.array([row.vendor == vendor.id for row in inputs.order_terms.rows])
                theirs_signed = [row.vendor == vendor.id for row in signed.rows]
                total = gpus[theirs].sum() + signed_gpus[theirs_signed].sum()
                others = total * (1 / vendor.max_share - 1) / self.gpus_per_unit
                most = np.maximum(most, others * ~theirs[:, None, None])
        return most

    def _room(self, capacity: SiteCapacity, sites: Sites) -> Floats:
        """The units that fit for all their life, beside the existing ones that cannot retire."""
        inputs = self._inputs
        fixed = inputs.units_of(row for row in inputs.problem.existing_fleet if not row.may_retire)
        room = np.minimum.reduce(list(capacity.room(fixed).values()))[self.system]
        least, replaced = room.copy(), sites.is_replaced[:, None]
        for age in range(1, min(inputs.horizon, int(self.life.max(initial=1)))):
            later = np.where((age < self.life) & ~replaced, room[..., age:], np.inf)
            least[..., :-age] = np.minimum(least[..., :-age], later)
        # Units that may never run in this site need not fit it.
        may_not_run = (self.delivery >= inputs.horizon) | (sites.builds.delay > 0)
        may_not_run = may_not_run | (replaced & (self.delivery > self.due))
        return np.where(may_not_run, np.inf, self._at(self.delivery, least))
