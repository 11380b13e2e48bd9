"""The register of assets: what the plan and its signed orders bring, and the existing fleet at its cost."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from fleetplan.solver.arrays import Floats
from fleetplan.solver.inputs.resolve.inputs import Inputs
from fleetplan.solver.model import Formulation


@dataclass(frozen=True)
class RegisteredAsset:
    """One line of the register of assets."""

    kind: str
    name: str
    cost: float
    start: int
    end: int  # The first period without it.
    months: int

    def movements(self, inputs: Inputs) -> Floats:
        """Additions, depreciation and write-offs: before the horizon, and then in each period."""
        edges = np.arange(inputs.horizon + 1)  # The end of the period before each.
        served = np.clip(np.minimum(edges, self.end) - self.start, 0, None)
        worn = np.minimum(served * inputs.months / self.months, 1)
        so_far = np.array([edges > self.start, worn, (1 - worn) * (edges > self.end)])
        return np.asarray(np.diff(so_far, prepend=0) * self.cost)


def register(formulation: Formulation, x: Floats) -> list[RegisteredAsset]:
    return sorted(_entries(formulation, x), key=lambda entry: (entry.start, entry.kind != "existing"))


def _entries(formulation: Formulation, x: Floats) -> Iterator[RegisteredAsset]:
    for asset in formulation.model.assets:
        costs = asset.cost.value(x)
        ends = asset.start + asset.life if asset.is_hardware else formulation.inputs.horizon
        terms = [
            np.broadcast_to(part, costs.shape) for part in (asset.start, ends, asset.depreciation_months)
        ]
        for cell in map(tuple, np.argwhere(np.abs(costs) >= 0.005).tolist()):
            places = zip(asset.axes[:-1], cell, strict=False)
            name = ", ".join(each for axis, at in places for each in axis.ids(at).values() if each)
            start, end, months = (int(part[cell]) for part in terms)
            yield RegisteredAsset(asset.memo, name, float(costs[cell]), start, max(end, start), months)
