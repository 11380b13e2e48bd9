"""What is owned, and how it is written down."""

from dataclasses import dataclass

import numpy as np

from fleetplan.solver.arrays import PERIOD, Floats, Ints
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
        """The depreciation in each period, and the write-off of the rest when the asset goes.

        If nothing is valued after the horizon, the asset goes at the horizon's end.
        """
        end = self.start + np.ceil(self.depreciation_months / inputs.months).astype(np.int64)
        if self.is_hardware:
            end = np.minimum(end, self.start + self.life)
        if not inputs.values_what_is_left:
            end = np.minimum(end, np.maximum(self.start, inputs.horizon))
        length = int(end.max(initial=inputs.horizon)) + 1
        rate = inputs.months / self.depreciation_months
        full_periods = np.minimum(
            (self.depreciation_months // inputs.months).astype(np.int64), end - self.start
        )
        depreciated = np.minimum(rate * (end - self.start), 1)
        in_full_periods = (self.cost * rate).spread(PERIOD, self.start, full_periods, length)
        in_last_period = self.cost * np.round(depreciated - rate * full_periods, 14)
        depreciation = in_full_periods + in_last_period.move(PERIOD, self.start + full_periods, length)
        return depreciation, (self.cost * np.round(1 - depreciated, 14)).move(PERIOD, end, length)
