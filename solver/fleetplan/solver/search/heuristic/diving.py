"""Rounds an LP solution to a plan: large lots first, period by period, solving again as it goes."""

import math
from dataclasses import dataclass

import numpy as np

from fleetplan.solver.arrays import Floats, Ints
from fleetplan.solver.matrix import Role
from fleetplan.solver.search.heuristic.binaries import Gates
from fleetplan.solver.search.heuristic.lp import MANY_TERMS, WarmLp, fractional
from fleetplan.solver.search.heuristic.reduce import Reduction
from fleetplan.solver.search.heuristic.room import Room
from fleetplan.solver.search.heuristic.running_totals import RunningTotals

_MOST_TRIMS = 4
_MOST_STEPS = 200
LONG_HORIZON = 48  # Periods
_ROUGH_WINDOWS = 3
_MANY_AT_ONCE = 8  # Runs of gates
_BATCH_LOSS = 2e-3  # The share of the objective that rounding gates unweighed may cost.


@dataclass(frozen=True)
class Style:
    """How to dive. Different styles end in different plans."""

    weighed: int  # In each stage, how many columns are tried both ways. The rest go to the nearer side.
    spread: float  # Lots within this ratio of each other are rounded in one pass over the periods.
    chase: int = 0  # In each stage, how many roundings may push their fraction to another of its columns.
    up_from: float = 0.5
    is_rough: bool = False  # Whether a long or large problem is rounded a window of periods at a time.


STYLES = (
    Style(weighed=0, spread=1.5, up_from=0.4, is_rough=True),
    Style(weighed=4, spread=1.5, chase=2),
    Style(weighed=0, spread=3, up_from=0.25),
    Style(weighed=4, spread=1.01, chase=6),
)


class Dive:
    """It starts from the branch that the LP is in, and leaves the LP's bounds changed."""

    def __init__(self, lp: WarmLp, reduction: Reduction, gates: Gates, room: Room, style: Style) -> None:
        self._gates = gates
        self._lp, self._reduction, self._room, self._style = lp, reduction, room, style
        self.value = math.inf  # The LP's, as it stands.

    def round_lots(self, cutoff: float) -> Floats | None:
        """After `round_gates`: a solution of the small matrix, unless it fails or passes `cutoff`."""
        lp = self._lp
        for stage in self._stages():
            if self.value >= cutoff:
                return None
            lower, upper = lp.lower[stage], lp.upper[stage]
            if not self._settle(stage, self._style.chase):
                lp.bound(stage, lower, upper)
                if not (self._solve() and self._settle(stage, _MOST_STEPS)):
                    return None
        return lp.x if self.value < cutoff else None

    def round_gates(self) -> bool:
        """False if that fails. While many runs are undecided, all or a share of them are rounded at once."""
        lp = self._lp
        if not self._solve():
            return False
        if len(self._gates.pivots(lp.x)) >= _MANY_AT_ONCE:
            self._round_at_once(self._gates.columns)
        while len(pivots := self._gates.pivots(lp.x)):
            if len(pivots) >= _MANY_AT_ONCE and self._round_at_once(pivots[: len(pivots) // 4]):
                continue
            if not self._weigh(pivots[:1]):
                return False
        self._fix(self._gates.columns, np.round(lp.x[self._gates.columns]))
        return True

    def _round_at_once(self, gates: Ints) -> bool:
        """Each to its nearer side, unless that costs too much."""
        lp = self._lp
        lower, upper = lp.lower[gates], lp.upper[gates]
        self._fix(gates, np.round(lp.x[gates]))
        if (value := lp.solve(self.value + _BATCH_LOSS * abs(self.value))) < math.inf:
            self.value = value
        else:
            lp.bound(gates, lower, upper)
        return value < math.inf

    def _stages(self) -> list[Ints]:
        matrix, lot_size = self._lp.matrix, self._reduction.hints.lot_size
        lots = np.flatnonzero(matrix.role == Role.LOT)
        size = np.zeros(len(lot_size))  # Ceilings with a cost come first, since they switch lots on and off.
        size[lots] = 1 + np.floor(
            np.log(lot_size.max() / lot_size[lots]) / math.log(self._style.spread) + 1e-9
        )
        columns = np.flatnonzero(
            np.isin(matrix.role, (Role.LOT, Role.CEILING))
            & (self._lp.lower < self._lp.upper)
            & ~self._reduction.counted.sizing[self._reduction.kept]
        )
        periods, is_rough = matrix.decision_periods, self._style.is_rough
        if is_rough and (periods > LONG_HORIZON or matrix.rows.nnz > MANY_TERMS):
            width = -(-periods // _ROUGH_WINDOWS)  # So many lots even out the faults of rough rounding.
        else:
            width = -(-periods // LONG_HORIZON)
        key = size[columns] * (matrix.period.max() + 1) + matrix.period[columns] // width
        order = np.argsort(key, kind="stable")
        return np.split(columns[order], np.flatnonzero(np.diff(key[order])) + 1)

    def _solve(self) -> bool:
        self.value = self._lp.solve()
        return self.value < math.inf

    def _settle(self, stage: Ints, chase: int) -> bool:
        """Fix the stage's columns at whole numbers that fit beside all that is fixed already."""
        lp = self._lp
        for _ in range(_MOST_TRIMS):
            if not self._trim(stage):
                break
            if not self._solve():
                return False
        for step in range(chase + self._style.weighed):
            if not (unsettled := fractional(lp.x[stage])).any():
                break
            if step >= chase:
                self._fix(
                    stage[~unsettled],
                    self._room.fit(lp.lower, stage[~unsettled], np.round(lp.x[stage[~unsettled]])),
                )
            distance = np.abs(lp.x[stage] - np.round(lp.x[stage]))
            if not self._weigh(stage[[distance.argmax()]]):
                return False
            if self._trim(stage) and not self._solve():
                return False
        return self._round(stage)

    def _trim(self, stage: Ints) -> bool:
        """Cap each column that has no room to round up. What it loses may go to another."""
        lp = self._lp
        columns = stage[lp.x[stage] > lp.lower[stage] + 1e-6]
        columns = columns[np.argsort((lp.x[columns] - 1e-6) % 1, kind="stable")]
        wanted = np.ceil(lp.x[columns] - 1e-6)
        most = self._room.fit(lp.lower, columns, wanted)
        if capped := bool((over := most < wanted).any()):
            lp.bound(columns[over], lp.lower[columns[over]], most[over])
        return capped

    def _weigh(self, column: Ints) -> bool:
        """Round one column the cheaper way."""
        lp = self._lp
        value, lower, upper = lp.x[column], lp.lower[column], lp.upper[column]
        far, near = (lower, np.floor(value)), (np.ceil(value), upper)
        if value[0] % 1 < 0.5:
            far, near = near, far
        lp.bound(column, *far)
        far_value = lp.optimum()
        lp.bound(column, *near)
        self.value = lp.solve(far_value)
        if self.value < math.inf:
            return True
        lp.bound(column, *far)
        return self._solve()

    def _round(self, stage: Ints) -> bool:
        lp = self._lp
        x, lower, upper = lp.x[stage], lp.lower.copy(), lp.upper[stage]
        # Over a window, a fraction that is rounded away in one period counts in the next.
        totals = RunningTotals(self._reduction.hints.adds_to_last[stage] & (np.diff(stage, prepend=-2) == 1))
        for up_from in (self._style.up_from, 1e-6, 1 - 1e-6):
            wanted = np.minimum(totals.steps(np.floor(totals.of(x) + 1 - up_from)), upper)
            values = self._room.fit(lower, stage, wanted)
            self._fix(stage, values)
            if np.abs(values - x).max(initial=0) < 1e-9 or self._solve():
                return self.value < math.inf
        return False

    def _fix(self, columns: Ints, values: Floats) -> None:
        self._lp.bound(columns, values, values)
