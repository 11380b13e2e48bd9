"""The ways in which things are paid for. The last axis of an amount tells purchases apart."""

from collections.abc import Iterator, Sequence
from itertools import zip_longest
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from fleetplan.solver.arrays import PERIOD, Floats, Ints
from fleetplan.solver.inputs.resolve.inputs import Inputs
from fleetplan.solver.model.assets import Asset
from fleetplan.solver.model.builder import ModelBuilder
from fleetplan.solver.model.linear import Linear
from fleetplan.solver.model.parts import Axes
from fleetplan.v1 import LedgerCategory, Milestone, MilestoneEvent

Category: TypeAlias = LedgerCategory.ValueType


class Books:
    """Enters payments and assets in the model. A payment that falls before the horizon is sunk."""

    def __init__(self, model: ModelBuilder, inputs: Inputs) -> None:
        self._model, self._inputs = model, inputs

    def pay(
        self,
        category: Category,
        axes: Axes,
        amounts: Linear,
        when: ArrayLike,
        memo: str = "",
        times: ArrayLike = 1,
    ) -> None:
        """Pay amounts in the period `when`, and again in each next period until that makes `times`."""
        if amounts:
            length = int(np.max(np.add(when, times), initial=self._inputs.horizon))
            paid = amounts.spread(PERIOD, when, times, length)
            self._model.spend(category, (*axes[:-1], self._inputs.period_axis(length)), paid, memo)

    def own(self, asset: Asset) -> None:
        """Put an asset in the accounts, where it is written down."""
        if asset.cost:
            self._model.assets.append(asset)

    def bill(
        self, category: Category, axes: Axes, bill: Linear, start: Ints, term: Ints, prepaid: ArrayLike = 0
    ) -> None:
        """Pay `bill` in each period of a term, but a share of them all at its start."""
        self.pay(category, axes, bill * (term * np.asarray(prepaid)), start, "prepayment")
        self.pay(category, axes, bill * (1 - np.asarray(prepaid)), start, times=term)


def milestones(
    inputs: Inputs, schedules: Sequence[Sequence[Milestone]], ordered: Ints, delivered: Ints
) -> Iterator[tuple[Floats, Ints]]:
    """The share of the price and the period of every row's first payment, then of every second, and so on.

    The rows run along the first axis of `delivered`.
    """
    by_row = tuple(range(1, delivered.ndim))
    for payments in zip_longest(*schedules, fillvalue=Milestone()):
        share = np.expand_dims([row.fraction for row in payments], by_row)
        months = np.expand_dims([row.months for row in payments], by_row)
        event = np.expand_dims([row.after for row in payments], by_row)
        since = np.where(event == MilestoneEvent.MILESTONE_EVENT_DELIVERY, delivered, ordered)
        yield share, since + inputs.periods_up(months)
