"""Volume discounts, as the units that get each tier's step over the tier before it."""

import numpy as np

from fleetplan.solver.arrays import PERIOD, SITE, Floats
from fleetplan.solver.inputs.resolve.inputs import Inputs
from fleetplan.solver.matrix import Role
from fleetplan.solver.model.builder import Model
from fleetplan.solver.model.linear import Linear
from fleetplan.solver.model.variables.purchases import Purchases
from fleetplan.solver.model.variables.signed import SignedOrders
from fleetplan.v1 import DiscountKind


class Discounts:
    """The tiers of all quotes, and the units that reach them. Arrays are [tier, order period]."""

    def __init__(self, model: Model, inputs: Inputs, bought: Purchases, signed: SignedOrders) -> None:
        quotes, horizon = inputs.quotes, inputs.horizon
        tiers = [tier for row in quotes.rows for tier in row.discounts]
        quote = np.repeat(np.arange(len(quotes)), [len(row.discounts) for row in quotes.rows])
        fractions = [[0, *(tier.fraction for tier in row.discounts)] for row in quotes.rows]
        step = np.concatenate([np.diff(each) for each in fractions])[:, None]
        kinds = np.array([row.discount_kind for row in quotes.rows])
        self.incremental = kinds[quote, None] == DiscountKind.DISCOUNT_KIND_INCREMENTAL
        self.threshold = np.array([tier.from_units for tier in tiers], dtype=float)[:, None]
        axis = quotes.axis.take(quote)
        names = [f"{label} at {tier.from_units}" for label, tier in zip(axis.labels, tiers, strict=True)]
        self.axes = (axis._replace(labels=names), inputs.periods)

        ordered = bought.units.sum(SITE)
        opening = signed.volume.group(inputs.signed_orders.among(quotes, "quote"), len(quotes))
        self.total_volume = ordered.sum(PERIOD) + opening  # [quote]
        self.ordered = ordered.take(quote)
        # The volume by which the orders of each period are judged.
        so_far = self.ordered.so_far() + opening.take(quote).repeat(horizon, axis=PERIOD)
        self.volume = so_far * self.incremental
        self.volume += self.total_volume.take(quote).repeat(horizon, axis=PERIOD) * ~self.incremental

        self.most: Floats = bought.most_units[quote]
        # An all-units tier is judged once, in the first period. An incremental one is judged in each.
        once = (inputs.now == 0) & self.most.any(axis=PERIOD, keepdims=True)
        judged = np.where(self.incremental, self.most > 0, once)
        self.binaries = model.add_columns("tier_reached", self.axes, Role.BINARY, judged)
        self.reached = self.binaries.spread(
            PERIOD, inputs.now, np.where(self.incremental, 1, horizon), horizon
        )
        self.units = model.add_columns("tier_units", self.axes, Role.FLOW, self.most)
        model.derive(self.binaries, lambda x: (self._past_threshold(x) > 0.5).astype(float))
        model.derive(self.units, self._units_in_tier)
        # [quote, 1, order period]: the discount, in whole prices of a unit.
        self.units_off: Linear = (self.units * step).group(quote, len(quotes)).repeat(1, axis=SITE)

    def _past_threshold(self, x: Floats) -> Floats:
        return np.asarray(np.maximum(self.volume.value(x) - self.threshold + 1, 0))

    def _units_in_tier(self, x: Floats) -> Floats:
        ordered, past = self.ordered.value(x), self._past_threshold(x)
        return np.where(self.incremental, np.minimum(ordered, past), ordered * (past > 0.5))
