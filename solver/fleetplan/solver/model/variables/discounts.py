"""Volume discounts, as the units that get each tier's step over the tier before it."""

import numpy as np

from fleetplan.solver.arrays import PERIOD, SITE, Floats, ratio
from fleetplan.solver.inputs.resolve.inputs import Inputs
from fleetplan.solver.matrix import Role
from fleetplan.solver.model.builder import ModelBuilder
from fleetplan.solver.model.linear import Linear
from fleetplan.solver.model.variables.purchases import Purchases
from fleetplan.solver.model.variables.signed import SignedOrders
from fleetplan.v1 import DiscountKind

DISCOUNT = "discount"  # The memo of its payments.


class Discounts:
    """The tiers of all quotes, and the units that reach them. Arrays are [tier, order period].

    A quote with staged deliveries has its tiers again for each stage. The first stage's are judged for all.
    """

    def __init__(self, model: ModelBuilder, inputs: Inputs, bought: Purchases, signed: SignedOrders) -> None:
        terms, horizon = inputs.order_terms, inputs.horizon
        tiers = [tier for row in terms.rows for tier in row.discounts]
        counts = np.array([len(row.discounts) for row in terms.rows])
        of_terms = np.repeat(np.arange(len(terms)), counts)
        quote = terms.quote[of_terms]
        starts = np.cumsum(counts) - counts
        in_first_stage = np.arange(len(tiers)) - starts[of_terms] + starts[quote]
        fractions = [[0, *(tier.fraction for tier in row.discounts)] for row in terms.rows]
        step = np.concatenate([np.diff(each) for each in fractions])[:, None]
        kind = np.array([row.discount_kind for row in terms.rows])[of_terms, None]
        self.incremental = kind == DiscountKind.DISCOUNT_KIND_INCREMENTAL
        per_order = kind == DiscountKind.DISCOUNT_KIND_PER_ORDER
        all_units = ~(self.incremental | per_order)
        self.threshold = np.array([tier.from_units for tier in tiers], dtype=float)[:, None]
        axis = terms.axis.take(of_terms)
        names = [f"{label} at {tier.from_units}" for label, tier in zip(axis.labels, tiers, strict=True)]
        self.axes = (axis._replace(labels=names), inputs.periods)

        self._by_stage = bought.units.sum(SITE)
        ordered = bought.over_stages(self._by_stage)
        opening = signed.volume.group(inputs.signed_orders.among(inputs.quotes, "quote"), len(inputs.quotes))
        self.total_volume = ordered.sum(PERIOD) + opening  # [quote]
        self.ordered = self._by_stage.take(of_terms)
        # The volume by which the orders of each period are judged.
        so_far = ordered.take(quote).so_far() + opening.take(quote).repeat(horizon, axis=PERIOD)
        self.volume = so_far * self.incremental + ordered.take(quote) * per_order
        self.volume += self.total_volume.take(quote).repeat(horizon, axis=PERIOD) * all_units

        self.most: Floats = bought.most_units[of_terms]
        # An all-units tier is judged once, in the first period. The others are judged in each.
        may_order = bought.over_stages(Linear.constant(bought.most_units)).fixed_part()[quote] > 0
        once = (inputs.now == 0) & may_order.any(axis=PERIOD, keepdims=True)
        judged = np.where(all_units, once, may_order) & (terms.stage[of_terms, None] == 0)
        self.binaries = model.add_columns("tier_reached", self.axes, Role.BINARY, judged)
        reached = self.binaries.spread(PERIOD, inputs.now, np.where(all_units, horizon, 1), horizon)
        self.reached = reached.take(in_first_stage)
        self.units = model.add_columns("tier_units", self.axes, Role.FLOW, self.most)
        model.derive(self.binaries, lambda x: (self._past_threshold(x) > 0.5).astype(float))
        model.derive(self.units, self._units_in_tier)
        # [quote, 1, order period]: the discount, in whole prices of a unit.
        self.units_off: Linear = (self.units * step).group(of_terms, len(terms)).repeat(1, axis=SITE)

    def share_off(self, x: Floats) -> Floats:
        """The share of the price that a solution's orders have off, by [quote, 1, order period]."""
        return ratio(self.units_off.value(x), np.rint(self._by_stage.value(x))[:, None], 0.0)

    def _past_threshold(self, x: Floats) -> Floats:
        return np.asarray(np.maximum(self.volume.value(x) - self.threshold + 1, 0))

    def _units_in_tier(self, x: Floats) -> Floats:
        ordered, past = self.ordered.value(x), self._past_threshold(x)
        return np.where(self.incremental, np.minimum(ordered, past), ordered * (past > 0.5))
