"""The existing fleet, and the units of it that the plan retires."""

import numpy as np

from fleetplan.solver.arrays import Bools
from fleetplan.solver.formulate.linear import Linear
from fleetplan.solver.formulate.model import Model
from fleetplan.solver.matrix import Role
from fleetplan.solver.resolve.inputs import NEVER, Inputs
from fleetplan.solver.resolve.table import Table


class Existing:
    """Arrays are [row, period], over the rows of the existing fleet."""

    def __init__(self, model: Model, inputs: Inputs) -> None:
        fleet, now = inputs.problem.existing_fleet, inputs.now
        self.table = rows = Table("existing", fleet, inputs.calendar)
        self.axes = (rows.naming("system", "site"), inputs.periods)
        self.system, self.site = rows.among(inputs.systems, "system"), rows.among(inputs.sites, "site")
        self.count = rows.number("units")[:, None]
        self.first, self.last = (
            rows.period("first_period")[:, None],
            rows.period("last_period", NEVER)[:, None],
        )
        self.window: Bools = (now >= self.first) & (now <= self.last)

        may_retire = np.array([row.may_retire for row in fleet], dtype=bool)[:, None] & self.window
        lump = inputs.gpus_per_unit[self.system, None] * self.window.sum(axis=1, keepdims=True)
        self.retired = model.add_columns("retire", self.axes, Role.LOT, self.count * may_retire, lump=lump)
        model.decide("retirements", self.axes, self.retired)
        model.accumulate(self.retired)
        gone = self.retired.so_far()
        model.tally(gone)
        self.remaining = Linear.constant(self.count * np.ones(inputs.horizon)) - gone

        shape = inputs.existing_units.shape
        place = self.system * shape[1] + self.site
        gone = (gone * self.window).group(place, shape[0] * shape[1]).reshape(*shape)
        self.in_service = Linear.constant(inputs.existing_units) - gone  # [system, site, period]
