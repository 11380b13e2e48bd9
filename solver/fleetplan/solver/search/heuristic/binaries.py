"""Chooses the binaries to branch on or to round."""

import numpy as np

from fleetplan.solver.arrays import Floats, Ints, ratio
from fleetplan.solver.matrix import Matrix, Role
from fleetplan.solver.search.heuristic.lp import fractionality

MANY_CHAINS = 4  # With this many undecided, the money at stake is no guide, and rounding them often fails.


class Binaries:
    """A matrix's binary columns. They come in chains of one for each period, as in "is it open by then?"."""

    def __init__(self, matrix: Matrix) -> None:
        self.columns = np.flatnonzero(matrix.role == Role.BINARY)
        self._chain = np.cumsum(np.diff(matrix.period[self.columns], prepend=np.inf) <= 0)
        self._stake = np.abs(matrix.cost[self.columns]) + _savings_unlocked(matrix)[self.columns] + 1e-3

    def chains_of(self, x: Floats, columns: Ints) -> tuple[Ints, Floats]:
        """The chain of each of these binaries, and the total fractionality of that chain."""
        chains = self._chain[np.searchsorted(self.columns, columns)].astype(np.int64)
        return chains, np.bincount(self._chain, fractionality(x[self.columns]))[chains].astype(float)

    def candidates(self, x: Floats) -> Ints:
        """For each fractional chain, the binary that halves its fractional money. The dearest come first."""
        distance = fractionality(x[self.columns])
        at_stake = np.where(distance > 1e-6, distance * self._stake, 0)
        by_chain = np.bincount(self._chain, at_stake).astype(float)
        chains = np.argsort(-by_chain, kind="stable")[: np.count_nonzero(by_chain)]
        shares = np.cumsum(ratio(at_stake, by_chain[self._chain], 0.0))  # Each fractional chain adds 1.
        return self.columns[np.searchsorted(shares, np.cumsum(by_chain > 0)[chains] - 0.5)]


def _savings_unlocked(matrix: Matrix) -> Floats:
    """For each column, what it lets continuous columns save, as reaching a volume discount does."""
    saving = np.where(matrix.role == Role.FLOW, np.maximum(-matrix.cost, 0), 0)
    if not saving.any():
        return saving
    return np.asarray((matrix.rows.maximum(0) @ saving) @ -matrix.rows.minimum(0))
