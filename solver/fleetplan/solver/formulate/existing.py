"""The existing fleet, and the units of it that the plan retires."""

import numpy as np

from fleetplan.solver.arrays import Bools
from fleetplan.solver.formulate.linear import Linear
from fleetplan.solver.formulate.model import Model
from fleetplan.solver.matrix import Role
from fleetplan.solver.resolve.inputs import Inputs
from fleetplan.solver.resolve.table import Table


class Existing:
    """Arrays are [row, period], over the rows that may retire, or that cost or earn something to leave."""

    def __init__(self, model: Model, inputs: Inputs) -> None:
        fleet, now = inputs.problem.existing_fleet, inputs.now
        chosen = [row for row in fleet if row.may_retire or row.resale_value or row.removal_cost]
        self.table = rows = Table("existing", chosen, inputs.calendar)
        self.axes = (rows.naming("system", "site"), inputs.periods)
        system, site = rows.among(inputs.systems, "system"), rows.among(inputs.sites, "site")
        self.count, self.last = rows.number("units")[:, None], rows.period("last_period")[:, None]
        self.window: Bools = (now >= rows.period("first_period")[:, None]) & (now <= self.last)

        may_retire = np.array([row.may_retire for row in chosen], dtype=bool)[:, None] & self.window
        lump = inputs.gpus_per_unit[system, None] * self.window.sum(axis=1, keepdims=True)
        self.retired = model.add_columns("retire", self.axes, Role.LOT, self.count * may_retire, lump=lump)
        model.decide("retirements", self.axes, self.retired)
        model.accumulate(self.retired)
        gone = self.retired.so_far()
        model.tally(gone)
        self.remaining = Linear.constant(self.count * np.ones(inputs.horizon)) - gone

        shape = inputs.existing_units.shape
        gone = (gone * self.window).group(system * shape[1] + site, shape[0] * shape[1]).reshape(*shape)
        self.in_service = Linear.constant(inputs.existing_units) - gone  # [system, site, period]
