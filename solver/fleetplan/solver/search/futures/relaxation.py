"""The linear program of all futures together. It suggests commitments, and what each future should pay."""

import math
from dataclasses import replace

import numpy as np

from fleetplan.solver.arrays import Floats, Ints
from fleetplan.solver.matrix import Hints, Role
from fleetplan.solver.search.fast.gates import Gates
from fleetplan.solver.search.fast.lp import WarmLp, fractional
from fleetplan.solver.search.fast.reduce import Reduction
from fleetplan.solver.search.futures.whole import Whole
from fleetplan.solver.search.watch import Clock


class Relaxation:
    """Its values are in units of `scale`. The commitments are its first columns."""

    def __init__(self, whole: Whole, hints: list[Hints], scale: float, clock: Clock) -> None:
        reductions = [Reduction(*pair) for pair in zip(whole.parts, hints, strict=True)]
        shared = [np.searchsorted(each.kept, own) for each, own in zip(reductions, whole.shared, strict=True)]
        self._small = Whole([each.small for each in reductions], np.array(shared), whole.risk)
        self._scale, self._shared = scale, np.arange(whole.shared.shape[1])
        matrix = replace(self._small.matrix, cost=self._small.matrix.cost / scale)
        self._lp = WarmLp(matrix, clock)
        self._gates = Gates(matrix.restricted(matrix.lower, self._shared))
        self._lump = hints[0].lump[whole.shared[0]]
        self.is_gate = matrix.role[self._shared] == Role.GATE

    def solve(self, lower: Floats, upper: Floats, cutoff: float) -> float:
        """With the commitments in these bounds. Infinity if there is no solution under `cutoff`."""
        self._lp.bound(self._shared, lower, upper)
        return self._lp.solve(cutoff)

    def pivots(self) -> Ints:
        """The shared gates that the last solution leaves undecided, those with most at stake first."""
        return self._gates.pivots(self._lp.x)

    def dive(self, cutoff: float) -> Floats | None:
        """Whole commitments near the last solution: gates first, then large lots, each the cheaper way."""
        lp = self._lp
        while (unsettled := fractional(lp.x[self._shared])).any():
            pivots = self.pivots()
            column = pivots[:1] if len(pivots) else np.argmax(unsettled * (1 + self._lump), keepdims=True)
            near = np.round(lp.x[column])
            far = near + np.sign(lp.x[column] - near)
            lp.bound(column, near, near)
            value = lp.solve(cutoff)
            if len(pivots) and value < math.inf:  # The far side of a gate is slow, and left to the tree.
                continue
            x = lp.x
            lp.bound(column, far, far)
            if lp.solve(min(value, cutoff)) >= value:
                if value == math.inf:
                    return None
                lp.bound(column, near, near)
                lp.x = x
        return np.round(lp.x[self._shared])

    def prices(self) -> tuple[Floats, Floats]:
        """A weight for each future, and [future, commitment] prices, from the last solution's duals.

        The weights are ones that the CVaR could give, and the weighted prices of a commitment add up to
        its weighted costs. So the weighted sum of the futures' optima, each free to choose its own
        commitments at its own prices, is a bound on the whole, however inexact the duals are.
        """
        small, duals = self._small, self._lp.duals() * self._scale
        *by_future, of_tail = np.split(duals, small.row_starts[1:])
        weights = small.risk.nearest_weights(-of_tail / small.money)
        parts = list(zip(small.parts, small.shared, by_future, strict=True))
        worth = np.array([(own @ part.rows)[shared] for part, shared, own in parts])
        costs = np.array([part.cost[shared] for part, shared, _ in parts])
        return weights, worth / weights[:, None] + (weights @ costs - worth.sum(axis=0))
