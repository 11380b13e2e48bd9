"""Chooses the gates to branch on or round."""

import numpy as np

from fleetplan.solver.arrays import Floats, Ints, ratio
from fleetplan.solver.matrix import Matrix, Role

MANY_RUNS = 4  # With this many undecided, the money at stake is no guide, and rounding them often fails.


class Gates:
    """Gates come in runs, one column for each period: "is it open by then?"."""

    def __init__(self, matrix: Matrix) -> None:
        self.columns = np.flatnonzero(matrix.role == Role.BINARY)
        self._run = np.cumsum(np.diff(matrix.period[self.columns], prepend=np.inf) <= 0)
        self._stake = np.abs(matrix.cost[self.columns]) + _savings_behind(matrix)[self.columns] + 1e-3

    def doubts(self, x: Floats, gates: Ints) -> tuple[Ints, Floats]:
        """The run of each of these gates, and how far that whole run is from whole numbers."""
        runs = self._run[np.searchsorted(self.columns, gates)].astype(np.int64)
        distance = np.abs(x[self.columns] - np.round(x[self.columns]))
        return runs, np.bincount(self._run, distance)[runs].astype(float)

    def pivots(self, x: Floats) -> Ints:
        """For each undecided run, the gate that halves the doubt. The runs with most at stake come first."""
        distance = np.abs(x[self.columns] - np.round(x[self.columns]))
        doubt = np.where(distance > 1e-6, distance * self._stake, 0)
        by_run = np.bincount(self._run, doubt).astype(float)
        runs = np.argsort(-by_run, kind="stable")[: np.count_nonzero(by_run)]
        shares = np.cumsum(ratio(doubt, by_run[self._run], 0.0))  # Each undecided run adds 1.
        return self.columns[np.searchsorted(shares, np.cumsum(by_run > 0)[runs] - 0.5)]


def _savings_behind(matrix: Matrix) -> Floats:
    """For each column, what it lets continuous columns save, as a volume discount's gate does."""
    saving = np.where(matrix.role == Role.FLOW, np.maximum(-matrix.cost, 0), 0)
    if not saving.any():
        return saving
    return np.asarray((matrix.rows.maximum(0) @ saving) @ -matrix.rows.minimum(0))
