"""Makes a solution's counts integer, a period at a time, by adding lots until rounding is easy.

Packing counts into lots that only just hold their fractions is hard. With slack for one more count in each
row it is trivial, and polishing takes most of that slack back.
"""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from fleetplan.solver.arrays import Bools, Floats, ceil, ratio
from fleetplan.solver.matrix import FEW_COUNTS, Matrix, Role
from fleetplan.solver.search.backends.highs import FEW_NODES, solve_sub_mip
from fleetplan.solver.search.clock import Clock, OutOfTimeError
from fleetplan.solver.search.heuristic.reduction import Reduction

_SMALL_LOTS = 9  # Times the smallest.
_GAP = 1e-4  # A share of the objective, in each period.


class CountRounder:
    def __init__(self, reduction: Reduction, clock: Clock) -> None:
        self._reduction, self._clock = reduction, clock
        self._matrix, self._hints = reduction.full, reduction.full_hints
        self._counts, self._lots = self._matrix.role == Role.COUNT, self._matrix.role == Role.LOT
        self._ceilings = reduction.count_ceilings  # They stay fractional until their period, as counts do.

    def complete(self, x: Floats) -> Floats | None:
        """A full solution from a reduced one whose binaries and lots are integer, if they fit."""
        reduction = self._reduction
        may_be_fractional = np.isin(reduction.reduced.role, (Role.FLOW, Role.COUNT))
        lifted = reduction.lift(np.where(may_be_fractional, x, np.round(x)))
        if (reduction.violated(lifted) & ~reduction.count_rows).any():
            return None
        return self._round(lifted)

    def try_round(self, x: Floats) -> Floats | None:
        """A full solution from one with fractional counts. It does not raise, so a callback may use it."""
        with suppress(OutOfTimeError):
            return self._round(x)
        return None

    def _round(self, fractional: Floats) -> Floats | None:
        """Round each period in turn. Later periods keep their fractions, and so their lots."""
        matrix = self._matrix
        x = np.where(self._ceilings, self._hints.amounts @ fractional, fractional)
        for period in np.unique(matrix.period[self._counts]).tolist():
            serving = np.isin(matrix.role, (Role.COUNT, Role.FLOW)) & (matrix.period == period)
            # With no slack, the lots and the counts are chosen together, which is best where they are few.
            are_few = np.count_nonzero(serving & self._counts) <= FEW_COUNTS
            likely = self._likely_lots(x, period)
            tries = [(slack, likely) for slack in ((0, 0.5, 1, 2) if are_few else (0.5, 1, 2, 0))]
            for slack, lots in [*tries, (1, self._lots), (0, self._lots)]:
                if (found := self._round_period(x, period, serving, lots, slack)) is not None:
                    x = found
                    break
            else:
                return None
        return np.where(self._ceilings, ceil(self._hints.amounts @ x), x)

    def _likely_lots(self, x: Floats, period: int) -> Bools:
        """Small lots that arrive in a period, and lots of the kinds that arrive about then anyway."""
        since, lot_size = self._matrix.period - period, self._hints.lot_size
        series = np.cumsum(~self._hints.adds_to_last)
        arriving = np.bincount(series, x * self._lots * (np.abs(since) <= 1))[series] > 0
        small = (since == 0) & (lot_size <= _SMALL_LOTS * lot_size[self._lots].min(initial=np.inf))
        return np.asarray(self._lots & (small | (arriving & (since >= 0) & (since <= 1))))

    def _round_period(
        self, x: Floats, period: int, serving: Bools, lots: Bools, slack: float
    ) -> Floats | None:
        """Choose `lots` that leave slack for so many counts in each row, and then round the counts."""
        matrix = self._matrix
        relaxed = (self._counts | self._ceilings) & (matrix.period > period)
        if slack:
            relaxed |= self._counts
        row_upper = matrix.row_upper - slack * self._worth_of_a_count(x * serving)
        padded = replace(matrix, role=np.where(relaxed, Role.FLOW, matrix.role), row_upper=row_upper)
        free = serving | lots | (self._ceilings & (matrix.period == period))
        y = self._solve_for(padded, x, free | (abs(self._hints.amounts) @ free > 0))
        if y is None or not slack:
            return y
        lower = np.where(self._counts, np.floor(y + 1e-6), matrix.lower)
        upper = np.where(self._counts, np.minimum(np.ceil(y - 1e-6), matrix.upper), matrix.upper)
        return self._solve_for(replace(matrix, lower=lower, upper=upper), y, serving)

    def _worth_of_a_count(self, x: Floats) -> Floats:
        """For each row that more counts can only help, the mean that one of those in use brings it."""
        rows, used = self._matrix.rows, self._counts & (x > 1e-6)
        helped = rows.maximum(0) @ self._counts == 0
        return np.where(helped, ratio(-(rows @ used), abs(rows).sign() @ used, 0.0), 0.0)

    def _solve_for(self, matrix: Matrix, x: Floats, free: Bools) -> Floats | None:
        self._clock.check()
        part = matrix.restricted(x, np.flatnonzero(free))
        gap = _GAP * abs(matrix.cost @ x)
        if (found := solve_sub_mip(part, 0, self._clock, mip_abs_gap=gap, **FEW_NODES)) is None:
            return None
        solution = x.copy()
        solution[free] = found
        return solution
