"""Gomory's mixed-integer cuts, drawn from aggregates.

A general solver cuts on single columns. Here a column is one period's order, and what a site or a workload
cares about is the sum of all orders in service. Cutting on those sums finds that a site takes 30 racks and
not 30.9, without being told what a site is.
"""

import math

import numpy as np
from scipy import sparse

from fleetplan.solver.arrays import Floats, Ints
from fleetplan.solver.search.heuristic.lp import WarmLp, fractional, fractionality

_MOST_ROUNDS = 10
_MOST_A_ROUND = 1000
_MOST_TERMS = 300
_MOST_ROWS = 200  # A cut that combines more rows would have too many terms.
_LEAST_GAIN = 0.05  # The share of the way still to go that a round must cover.
_LEAST_FRACTION = 0.01  # Nearer to an integer than this, a cut's coefficients are not to be trusted.
_LEAST_DEPTH = 1e-4  # How far a cut must lie from the LP's solution.
_NOISE = 1e-9
_SAFETY = 1e-7  # Each cut is loosened by this much, against rounding errors.


def add_cuts(lp: WarmLp, aggregates: sparse.csr_array, value: float, target: float) -> float:
    """Add rounds of cuts to a solved LP while they pay, keep those that bind, and return its new value."""
    singles = sparse.eye_array(len(lp.x), format="csr")[lp.matrix.whole]
    sums = sparse.vstack([singles, aggregates], format="csr")
    earlier_rows = len(lp.matrix.row_upper)
    for _ in range(_MOST_ROUNDS):
        if not len(chosen := _fractional_sums(sums, lp.x)):
            break
        lp.add_rows(*_gomory_cuts(lp, sums[chosen]))
        before, value = value, max(lp.solve(), value)
        if value == math.inf:
            break
        slack = lp.matrix.rows @ lp.x < lp.matrix.row_upper - 1e-6
        lp.drop_rows(slack & (np.arange(len(slack)) >= earlier_rows))
        lp.solve()
        if value >= target or value - before <= _LEAST_GAIN * min(target - value, 0.01 * abs(value)):
            break
    return value


def _fractional_sums(sums: sparse.csr_array, x: Floats) -> Ints:
    """The sums to cut on. Of those with the same fractional columns, which would give one cut, just one."""
    found = np.flatnonzero(fractionality(sums @ x) > _LEAST_FRACTION)
    signature = sums @ (fractional(x) * np.sqrt(np.arange(2, len(x) + 2)))
    return np.sort(found[np.unique(signature[found].round(9), return_index=True)[1]])[:_MOST_A_ROUND]


def _gomory_cuts(lp: WarmLp, sums: sparse.csr_array) -> tuple[sparse.csr_array, Floats]:
    """Rows, and their upper bounds, that cut off the LP's solution and no integer one.

    Any multipliers y give a true equation y A x - y r = 0, where r is the rows' activity. So the cuts hold
    however inexact y is. They use the matrix's own bounds, and so hold outside the current branch too.
    """
    matrix, columns = lp.matrix, len(lp.x)
    y = lp.multipliers(sums)
    y = y[np.diff(y.indptr) <= _MOST_ROWS]
    equations = sparse.hstack([y @ matrix.rows, -y], format="csr")
    equations.data[np.abs(equations.data) < _NOISE] = 0
    equations.eliminate_zeros()

    # Measure each column and row from its nearer bound, so that all are at least 0.
    value = np.concatenate([lp.x, matrix.rows @ lp.x])
    lower = np.concatenate([matrix.lower, matrix.row_lower])
    upper = np.concatenate([matrix.upper, matrix.row_upper])
    from_above = upper - value < value - lower
    origin, sign = np.where(from_above, upper, lower), np.where(from_above, -1.0, 1.0)
    is_integer = np.zeros(len(value), dtype=bool)
    is_integer[matrix.whole] = True

    # The mixed-integer rounding formula gives: sum of gain * distance from the origin >= 1.
    term = equations.indices
    excess = -(equations @ origin) % 1
    f0 = np.repeat(excess.clip(_LEAST_FRACTION, 1 - _LEAST_FRACTION), np.diff(equations.indptr))
    weight = equations.data * sign[term]
    part = weight % 1
    gain = np.where(
        is_integer[term],
        np.minimum(part / f0, (1 - part) / (1 - f0)),
        np.maximum(weight / f0, -weight / (1 - f0)),
    )
    gain[(lower == upper)[term] | (gain < _NOISE)] = 0
    at_least_one = sparse.csr_array((gain * sign[term], term, equations.indptr), shape=equations.shape)

    # Put the rows' activities back in terms of the columns, and scale each cut to length 1.
    cuts = -(at_least_one[:, :columns] + at_least_one[:, columns:] @ matrix.rows)
    size = np.sqrt((cuts * cuts).sum(axis=1)) + _NOISE
    cuts = (sparse.diags_array(1 / size) @ cuts).tocsr()
    limit = -(1 + at_least_one @ origin) / size + _SAFETY
    cuts.data[np.abs(cuts.data) < _NOISE] = 0
    cuts.eliminate_zeros()
    sound = (np.abs(excess - 0.5) < 0.5 - _LEAST_FRACTION) & np.isfinite(limit)
    useful = sound & (np.diff(cuts.indptr) <= _MOST_TERMS) & (cuts @ lp.x - limit > _LEAST_DEPTH)
    return cuts[useful], limit[useful]
