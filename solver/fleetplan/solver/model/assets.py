"""What is owned, and how it is written down."""

from dataclasses import dataclass

import numpy as np

from fleetplan.solver.arrays import Floats, Ints
from fleetplan.solver.inputs.resolve.inputs import Inputs
from fleetplan.solver.model.linear import Linear
from fleetplan.solver.model.parts import Axes


@dataclass(frozen=True, eq=False)
class Asset:
    """Purchases of one kind. The last axis tells them apart, and each array broadcasts to `cost`."""

    memo: str
    axes: Axes
    cost: Linear
    start: Ints  # The period of delivery or opening. It may lie outside the horizon.
    life: Ints  # Periods
    depreciation_months: Floats
    is_hardware: bool = True  # It is written off when its life is over. Works stay.

    def charges(self, inputs: Inputs) -> tuple[Linear, Linear]:
        """Its depreciation, and the write-off of the rest when it goes. Both are by period.

        Where nothing is worth anything after the horizon, it goes then.
        """
        end = self.start + np.ceil(self.depreciation_months / inputs.months).astype(np.int64)
        if self.is_hardware:
            end = np.minimum(end, self.start + self.life)
        if not inputs.values_what_is_left:
            end = np.minimum(end, np.maximum(self.start, inputs.horizon))
        axis, length = len(self.axes) - 1, int(end.max(initial=inputs.horizon)) + 1
        rate = inputs.months / self.depreciation_months
        whole = np.minimum((self.depreciation_months // inputs.months).astype(np.int64), end - self.start)
        taken = np.minimum(rate * (end - self.start), 1)
        straight = (self.cost * rate).spread(axis, self.start, whole, length)
        last_part = (self.cost * np.round(taken - rate * whole, 14)).move(axis, self.start + whole, length)
        return straight + last_part, (self.cost * np.round(1 - taken, 14)).move(axis, end, length)
