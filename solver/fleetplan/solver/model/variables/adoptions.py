"""The adoption of systems that are new to the buyer, and that have a cost for it."""

import numpy as np

from fleetplan.solver.arrays import PERIOD, SITE, Floats
from fleetplan.solver.inputs.resolve.inputs import Inputs
from fleetplan.solver.matrix import Role
from fleetplan.solver.model.builder import ModelBuilder
from fleetplan.solver.model.linear import Linear
from fleetplan.solver.model.variables.purchases import Purchases


class Adoptions:
    """When each system is first ordered, by [system, period]. That follows from the orders."""

    def __init__(self, model: ModelBuilder, inputs: Inputs, bought: Purchases) -> None:
        problem = inputs.problem
        known = {row.system for row in problem.existing_fleet if row.units}
        known |= {row.system for row in problem.signed_orders}
        is_new = np.array([name not in known for name in inputs.systems.axis.labels])
        self.cost: Floats = inputs.systems.number("adoption_cost") * is_new  # [system]
        self.axes = (inputs.systems.axis, inputs.periods)
        self.lots = bought.by_system(bought.lots.sum(SITE)) * (self.cost > 0)[:, None]
        so_far = self.lots.so_far()
        self.adopted = model.add_columns("adopted", self.axes, Role.BINARY, so_far.varies())  # By then.
        model.derive(self.adopted, lambda x: (so_far.value(x) > 0.5).astype(float))
        self.newly_adopted = self.adopted - self.adopted.lag(1)

    @property
    def unadopted(self) -> Linear:
        """Whether each system's adoption cost is still unpaid when the horizon ends."""
        return Linear.constant(self.cost > 0) - self.newly_adopted.sum(PERIOD)
