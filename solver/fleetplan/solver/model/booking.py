"""The ways in which things are paid for. The last axis of an amount tells purchases apart."""

from collections.abc import Iterator, Sequence
from itertools import zip_longest
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from fleetplan.solver.arrays import Floats, Ints
from fleetplan.solver.inputs.resolve.inputs import Inputs
from fleetplan.solver.model.assets import Asset
from fleetplan.solver.model.builder import Model
from fleetplan.solver.model.linear import Linear
from fleetplan.solver.model.parts import Axes
from fleetplan.v1 import LedgerCategory, Milestone, MilestoneEvent

Category: TypeAlias = LedgerCategory.ValueType


class Books:
    """Periods may lie outside the horizon. What falls before it is sunk."""

    def __init__(self, model: Model, inputs: Inputs) -> None:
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
        """In `when`, and in each period after it until that makes `times`."""
        if amounts:
            length = int(np.max(np.add(when, times), initial=self._inputs.horizon))
            paid = amounts.spread(len(axes) - 1, when, times, length)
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
    """Each row's first payment, then each one's second, and so on: its share of the price, and its period.

    The rows run along the first axis of `delivered`.
    """
    column = (-1, *[1] * (delivered.ndim - 1))
    for payments in zip_longest(*schedules, fillvalue=Milestone()):
        share, months, from_delivery = (
            np.array(values).reshape(column)
            for values in zip(
                *(
                    (row.fraction, row.months, row.after == MilestoneEvent.MILESTONE_EVENT_DELIVERY)
                    for row in payments
                ),
                strict=True,
            )
        )
        yield share, np.where(from_delivery, delivered, ordered) + inputs.periods_up(months)
