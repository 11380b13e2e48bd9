"""Where units or pods stand: in the site that they were got for, in its retrofit, or waiting."""

import numpy as np

from fleetplan.solver.arrays import ROW, SITE, Axis, Bools, Floats
from fleetplan.solver.matrix import Role
from fleetplan.solver.model.builder import ModelBuilder
from fleetplan.solver.model.linear import Linear
from fleetplan.solver.model.variables.sites import Sites


class Holdings:
    """Where units or pods are, by [kind, site, period]. `assigned` is by the site that each was got for."""

    def __init__(
        self, model: ModelBuilder, sites: Sites, kinds: Axis, assigned: Linear, may_stand: Bools
    ) -> None:
        self.axes = (kinds, *sites.axes)
        self.assigned = assigned
        self.waiting = self.carried = self.abandoned = Linear.zeros(*assigned.shape)
        if sites.is_unsteady.any():
            inherited = assigned.take(sites.replaces, axis=SITE) * may_stand[..., None]
            self.waiting = self._where(model, f"waiting_{kinds.name}", assigned, sites.waiting)
            self.carried = self._where(model, f"carried_{kinds.name}", inherited, sites.builds.ready)
        self.absent = self.waiting + self.carried.group(sites.replaces, assigned.shape[SITE], axis=SITE)
        self.staying = assigned - self.absent
        self.running = self.staying + self.carried

    def abandon_on_exit(self, model: ModelBuilder, sites: Sites) -> None:
        """Let what is in a site stay behind when the plan leaves it, so that it does not hold that up."""
        self.abandoned = self._where(model, f"abandoned_{self.axes[ROW].name}", self.running, sites.exited)
        self.running -= self.abandoned

    def _where(self, model: ModelBuilder, name: str, amounts: Linear, state: Linear) -> Linear:
        """Add columns for the product of amounts and a site's state. `place_units` holds them to it."""
        columns = model.add_columns(name, self.axes, Role.FLOW, model.most(amounts) * (model.most(state) > 0))

        def product(x: Floats) -> Floats:
            return amounts.value(x) * np.clip(state.value(x), 0, 1)

        model.derive(columns, product)
        return columns
