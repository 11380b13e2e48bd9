"""Makes a solution's counts integer, a period at a time, and adds the lots that this takes.

A small MIP chooses a few counts together with the lots. Many are rounded by a dive, the largest first, so
that smaller ones can make up for those. Both can fail where the lots only just hold their fractions. With
slack for one more count in each row rounding is trivial, and polishing takes most of that slack back.
"""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from fleetplan.solver.arrays import Bools, Floats, Ints, ceil, floor, ratio
from fleetplan.solver.matrix import FEW_COUNTS, Matrix, Role
from fleetplan.solver.search.backends.highs import FEW_NODES, solve_sub_mip
from fleetplan.solver.search.clock import Clock, OutOfTimeError
from fleetplan.solver.search.heuristic.lp import SimplexError, WarmLp, fractional, fractionality
from fleetplan.solver.search.heuristic.reduction import Reduction

_SMALL_LOTS = 9  # Times the smallest.
_GAP = 1e-4  # A share of the objective, in each period.


class CountRounder:
    """Rounds the counts of a reduction's solutions."""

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
        with suppress(OutOfTimeError, SimplexError):
            return self._round(x)
        return None

    def _round(self, fractions: Floats) -> Floats | None:
        """Round each period in turn. Later periods keep their fractions, and so their lots."""
        x = np.where(self._ceilings, self._hints.amounts @ fractions, fractions)
        for period in np.unique(self._matrix.period[self._counts]).tolist():
            if (found := self._round_period(x, period)) is None:
                return None
            x = found
        return np.where(self._ceilings, ceil(self._hints.amounts @ x), x)

    def _round_period(self, x: Floats, period: int) -> Floats | None:
        """Round one period's counts, in the first way that fits."""
        are_few = np.count_nonzero(self._serving(period) & self._counts) <= FEW_COUNTS
        if not are_few and (found := self._dive(x, period)) is not None:
            return found
        likely = self._small_lots(period) | self._arriving_lots(x, period)
        tries = [(slack, likely) for slack in ((0, 0.5, 1, 2) if are_few else (0.5, 1, 2, 0))]
        for slack, lots in [*tries, (1, self._lots), (0, self._lots)]:
            if (found := self._round_with_slack(x, period, lots, slack)) is not None:
                return found
        return None

    def _serving(self, period: int) -> Bools:
        """The counts and flows of a period."""
        matrix = self._matrix
        return np.asarray(np.isin(matrix.role, (Role.COUNT, Role.FLOW)) & (matrix.period == period))

    def _small_lots(self, period: int) -> Bools:
        lot_size = self._hints.lot_size
        is_small = lot_size <= _SMALL_LOTS * lot_size[self._lots].min(initial=np.inf)
        return np.asarray(self._lots & is_small & (self._matrix.period == period))

    def _arriving_lots(self, x: Floats, period: int) -> Bools:
        """The lots of a period and the next, of the kinds that arrive about then anyway."""
        since = self._matrix.period - period
        series = np.cumsum(~self._hints.adds_to_last)
        arriving = np.bincount(series, x * self._lots * (np.abs(since) <= 1))[series] > 0
        return np.asarray(self._lots & arriving & (since >= 0) & (since <= 1))

    def _roles_until(self, period: int) -> Ints:
        """The columns' roles, with the counts of later periods as fractions."""
        is_later = (self._counts | self._ceilings) & (self._matrix.period > period)
        return np.where(is_later, Role.FLOW, self._matrix.role)

    def _dive(self, x: Floats, period: int) -> Floats | None:
        """Round the counts in an LP in which small lots may be fractions, and then choose those lots."""
        matrix, amounts, lots = self._matrix, self._hints.amounts, self._small_lots(period)
        follows_lots = abs(amounts) @ lots > 0
        x = np.where(self._ceilings & (matrix.period == period) & ~follows_lots, ceil(amounts @ x), x)
        free = self._serving(period) | lots | follows_lots
        lp = WarmLp(matrix.restricted(x, np.flatnonzero(free)), self._clock)
        value = lp.solve()
        size = (self._hints.lot_size * self._counts)[free]
        for each in reversed(np.unique(size[size > 0])):
            value = _round_nearest_first(lp, np.flatnonzero(size == each), value)
        if value == np.inf:
            return None
        x[free] = lp.x
        rounded = replace(matrix, role=self._roles_until(period)).fixed(self._counts & free, np.round(x))
        return self._solve_for(rounded, x, free)

    def _round_with_slack(self, x: Floats, period: int, lots: Bools, slack: float) -> Floats | None:
        """Choose `lots` that leave slack for so many counts in each row, and then round the counts."""
        matrix, serving = self._matrix, self._serving(period)
        role = np.where(self._counts & (slack > 0), Role.FLOW, self._roles_until(period))
        row_upper = matrix.row_upper - slack * self._worth_of_a_count(x * serving)
        padded = replace(matrix, role=role, row_upper=row_upper)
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


def _round_nearest_first(lp: WarmLp, columns: Ints, value: float) -> float:
    """Fix the columns at integers, and give the LP's new value. No column loses a whole part that it has."""
    while value < np.inf and (is_fractional := fractional(lp.x[columns])).any():
        lp.bound(columns, floor(lp.x[columns] + 1e-6), lp.upper[columns])
        nearest = np.where(is_fractional, fractionality(lp.x[columns]), 1).argmin()
        value = lp.round_cheaper_way(columns[[nearest]], value)
    lp.fix(columns, np.round(lp.x[columns]))
    return value
