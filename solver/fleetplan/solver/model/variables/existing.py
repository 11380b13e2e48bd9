"""The existing fleet, and the units of it that the plan retires."""

import numpy as np

from fleetplan.solver.arrays import PERIOD, Bools
from fleetplan.solver.inputs.resolve.inputs import NEVER, Inputs
from fleetplan.solver.inputs.resolve.table import InputTable
from fleetplan.solver.matrix import Role
from fleetplan.solver.model.builder import ModelBuilder
from fleetplan.solver.model.linear import Linear


class ExistingFleet:
    """The rows of the existing fleet, and their retirements. Arrays are [row, period]."""

    def __init__(self, model: ModelBuilder, inputs: Inputs) -> None:
        fleet, now = inputs.problem.existing_fleet, inputs.now
        self.table = rows = InputTable("existing", fleet, inputs.calendar)
        self.axes = (rows.naming("system", "site"), inputs.periods)
        self.system, self.site = rows.among(inputs.systems, "system"), rows.among(inputs.sites, "site")
        self.count = rows.number("units")[:, None]
        self.first = rows.period("first_period")[:, None]
        self.last = rows.period("last_period", NEVER)[:, None]
        self.window: Bools = (now >= self.first) & (now <= self.last)

        self.may_retire: Bools = np.array([row.may_retire for row in fleet], dtype=bool)[:, None]
        retirable = self.count * (self.may_retire & self.window)
        lot_size = inputs.gpus_per_unit[self.system, None] * self.window.sum(axis=PERIOD, keepdims=True)
        self.retired = model.add_columns("retire", self.axes, Role.LOT, retirable, lot_size=lot_size)
        model.decide("retirements", self.axes, self.retired)
        model.accumulate(self.retired)
        gone = self.retired.so_far()
        model.aggregate(gone)
        self.remaining = Linear.constant(self.count * np.ones(inputs.horizon)) - gone

        self._systems, self._sites = len(inputs.systems), len(inputs.sites)
        # [system, site, period]
        self.in_service = Linear.constant(inputs.existing_units) - self.by_place(gone * self.window)

    def by_place(self, amounts: Linear) -> Linear:
        """Amounts by [row, period], summed by [system, site, period]."""
        grouped = amounts.group(self.system * self._sites + self.site, self._systems * self._sites)
        return grouped.reshape(self._systems, self._sites, amounts.shape[PERIOD])
