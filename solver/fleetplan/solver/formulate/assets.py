"""What is owned, and how it is written down."""

from dataclasses import dataclass

import numpy as np

from fleetplan.solver.arrays import Floats, Ints
from fleetplan.solver.formulate.linear import Linear
from fleetplan.solver.formulate.parts import Axes
from fleetplan.solver.resolve.inputs import Inputs


def interest_on(inputs: Inputs, paid_in: Ints, start: Ints) -> Floats:
    """The share of a payment that is saved because it falls after its asset is valued."""
    return 1 - inputs.discount(np.maximum(paid_in - np.maximum(start, inputs.horizon), 0))


@dataclass(frozen=True, eq=False)
class Asset:
    """Purchases of one kind. The last axis tells them apart, and each array broadcasts to `cost`."""

    memo: str
    axes: Axes
    cost: Linear
    start: Ints  # The period of delivery or opening. It may lie outside the horizon.
    life: Ints  # Periods
    depreciation_months: Floats
    is_hardware: bool = True  # It grows obsolete, and goes when its life is over. Works stay.
    interest: Floats | float = 0.0  # The share of its cost that is saved by paying after it is valued.

    def valued_in(self, inputs: Inputs) -> Ints:
        """When its terminal value is credited."""
        return np.maximum(self.start, inputs.horizon)

    def share_left(self, inputs: Inputs) -> Floats:
        """Its terminal value, as a share of its cost.

        The interest comes off, grossed up since the credit is taxed. Otherwise it would pay to order what
        nothing needs, be credited its price at the end, and pay later.
        """
        age = self.valued_in(inputs) - self.start
        net = np.maximum(1 - self.interest / (1 - inputs.problem.finance.tax_rate), 0)
        return inputs.left(self.life, self.start) * (inputs.worth(age) if self.is_hardware else 1.0) * net

    def charges(self, inputs: Inputs) -> tuple[Linear, Linear]:
        """Its depreciation, and the write-off of the rest when it goes or is valued. Both are by period."""
        end = self.valued_in(inputs)
        if self.is_hardware:
            end = np.minimum(end, self.start + self.life)
        axis, length = len(self.axes) - 1, int(end.max(initial=inputs.horizon)) + 1
        rate = inputs.months / self.depreciation_months
        whole = np.minimum((self.depreciation_months // inputs.months).astype(np.int64), end - self.start)
        taken = np.minimum(rate * (end - self.start), 1)
        straight = (self.cost * rate).spread(axis, self.start, whole, length)
        last_part = (self.cost * np.round(taken - rate * whole, 14)).move(axis, self.start + whole, length)
        return straight + last_part, (self.cost * np.round(1 - taken, 14)).move(axis, end, length)
