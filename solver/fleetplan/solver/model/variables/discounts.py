"""Volume discounts, as the units that get each tier's step over the tier before it."""

import numpy as np

from fleetplan.solver.arrays import Floats
from fleetplan.solver.inputs.resolve.inputs import Inputs
from fleetplan.solver.matrix import Role
from fleetplan.solver.model.builder import Model
from fleetplan.solver.model.linear import Linear
from fleetplan.solver.model.variables.purchases import Purchases
from fleetplan.solver.model.variables.signed import SignedOrders
from fleetplan.v1 import DiscountKind


class Discounts:
    """Arrays are [tier, order period], over the tiers of all quotes."""

    def __init__(self, model: Model, inputs: Inputs, bought: Purchases, signed: SignedOrders) -> None:
        quotes, horizon = inputs.quotes, inputs.horizon
        tiers = [
            (
                q,
                tier.from_units,
                tier.fraction - before,
                row.discount_kind == DiscountKind.DISCOUNT_KIND_INCREMENTAL,
            )
            for q, row in enumerate(quotes.rows)
            for tier, before in zip(
                row.discounts, [0, *(tier.fraction for tier in row.discounts)], strict=False
            )
        ]
        columns = np.array(tiers, dtype=float).reshape(-1, 4, 1)
        quote, step = columns[:, 0, 0].astype(np.int64), columns[:, 2]
        self.threshold, self.incremental = columns[:, 1], columns[:, 3] > 0
        names = [f"{quotes.axis.labels[q]} at {units}" for q, units, _, _ in tiers]
        self.axes = (quotes.axis.take(quote)._replace(labels=names), inputs.periods)

        ordered = bought.units.sum(1)
        opening = signed.volume.group(inputs.signed_orders.among(quotes, "quote"), len(quotes))
        self.total_volume = ordered.sum(1) + opening  # [quote]
        self.ordered = ordered.take(quote)
        # The volume by which the orders of each period are judged.
        self.volume = (self.ordered.so_far() + opening.take(quote).repeat(horizon, axis=1)) * self.incremental
        self.volume += self.total_volume.take(quote).repeat(horizon, axis=1) * ~self.incremental

        self.most: Floats = bought.most_units[quote]
        judged = np.where(
            self.incremental, self.most > 0, (inputs.now == 0) & self.most.any(axis=1, keepdims=True)
        )
        self.gates = model.add_columns("tier_reached", self.axes, Role.BINARY, judged)
        self.reached = self.gates.spread(1, inputs.now, np.where(self.incremental, 1, horizon), horizon)
        self.units = model.add_columns("tier_units", self.axes, Role.FLOW, self.most)
        model.derive(self.gates, lambda x: (self._past_threshold(x) > 0.5).astype(float))
        model.derive(self.units, self._units_in_tier)
        # [quote, 1, order period]: the discount, in whole prices of a unit.
        self.units_off: Linear = (self.units * step).group(quote, len(quotes)).repeat(1, axis=1)

    def _past_threshold(self, x: Floats) -> Floats:
        return np.asarray(np.maximum(self.volume.value(x) - self.threshold + 1, 0))

    def _units_in_tier(self, x: Floats) -> Floats:
        ordered, past = self.ordered.value(x), self._past_threshold(x)
        return np.where(self.incremental, np.minimum(ordered, past), ordered * (past > 0.5))
