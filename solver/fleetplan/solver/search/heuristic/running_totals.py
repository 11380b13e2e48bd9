"""Restates lots that pile up over the periods as the totals so far, which makes a matrix far sparser."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from fleetplan.solver.arrays import Bools, Floats
from fleetplan.solver.matrix import Matrix


class RunningTotals:
    """A change of variables. `adds_to_last` marks the columns that continue the series of the one before."""

    def __init__(self, adds_to_last: Bools) -> None:
        self._later = np.flatnonzero(adds_to_last)
        series_start = np.maximum.accumulate(np.where(adds_to_last, 0, np.arange(len(adds_to_last))))
        self._first = series_start[self._later]

    def of(self, x: Floats) -> Floats:
        """The totals so far, from each period's lots."""
        added = np.zeros(len(x))
        added[self._later] = x[self._later]
        sums, totals = np.cumsum(added), x.copy()
        totals[self._later] = x[self._first] + sums[self._later] - sums[self._first]
        return totals

    def steps(self, totals: Floats) -> Floats:
        """Each period's lots, from the totals so far."""
        steps = totals.copy()
        steps[self._later] -= totals[self._later - 1]
        return steps

    def restate(self, matrix: Matrix) -> Matrix:
        """The same program in totals. The bounds on each period's lots become rows."""
        size = len(matrix.cost)
        earlier = sparse.csr_array((np.ones(len(self._later)), (self._later, self._later - 1)), (size, size))
        steps = sparse.eye_array(size, format="csr") - earlier
        rows = (matrix.rows @ steps).tocsr()
        rows.data[np.abs(rows.data) < 1e-12] = 0
        rows.eliminate_zeros()
        lower, upper = self.of(matrix.lower), self.of(matrix.upper)
        cost = np.asarray(matrix.cost @ steps)
        totals = replace(matrix, rows=rows, cost=cost, lower=lower, upper=upper, hints=None)
        return totals.with_rows(steps[self._later], matrix.upper[self._later], matrix.lower[self._later])
