"""Dives: heuristics that round an LP's solution a part at a time, and solve it again after each part."""

import itertools
import math
from dataclasses import dataclass

import numpy as np

from fleetplan.solver.arrays import Bools, Floats, Ints
from fleetplan.solver.matrix import Role
from fleetplan.solver.search.clock import Clock
from fleetplan.solver.search.heuristic.binaries import Binaries
from fleetplan.solver.search.heuristic.counts import CountRounder
from fleetplan.solver.search.heuristic.lp import MANY_TERMS, WarmLp, fractional, fractionality
from fleetplan.solver.search.heuristic.neighbourhood import search_between
from fleetplan.solver.search.heuristic.packing import PackingRows
from fleetplan.solver.search.heuristic.reduction import Reduction
from fleetplan.solver.search.heuristic.running_totals import RunningTotals
from fleetplan.solver.search.interface import Incumbent

_MOST_CAPPINGS = 4
_MOST_FREE_PROBES = 200
_COARSE_WINDOWS = 3
_LONG_HORIZON = 48  # In periods.
_BATCH_FROM = 8  # With this many fractional chains, binaries are rounded in batches.
_BATCH_LOSS = 2e-3  # The share of the objective that rounding a batch may cost.
_WORTH_POLISHING = 0.004  # The share by which a solution may be dearer than the best, and still be polished.
_LARGEST_NEIGHBOURHOOD = 4000  # With more integer columns, a search around a failed dive takes too long.


@dataclass(frozen=True)
class DiveStyle:
    """A dive's settings. To probe a column is to solve with it rounded each way, and keep the cheaper."""

    size_ratio: float  # Lots within this ratio of each other are rounded in one pass over the periods.
    free_probes: int = (
        0  # In each stage, the first probes, whose fraction may move to another of its columns.
    )
    probes: int = 0  # The further probes, before each of which the stage's integer values are fixed.
    up_from: float = 0.5  # What is not probed is rounded up from this fraction.
    is_coarse: bool = False  # Whether a long or large problem is rounded a window of periods at a time.


STYLES = (
    DiveStyle(size_ratio=1.5, up_from=0.4, is_coarse=True),
    DiveStyle(size_ratio=1.5, free_probes=2, probes=4),
    DiveStyle(size_ratio=3, up_from=0.25),
    DiveStyle(size_ratio=1.01, free_probes=6, probes=4),
)


@dataclass(eq=False)
class Dive:
    """One dive from the node that the LP is in. It leaves the LP's bounds changed.

    It rounds the binaries, and then the lots in stages: the largest lots first, and period by period.
    """

    lp: WarmLp
    reduction: Reduction
    binaries: Binaries
    packing: PackingRows
    style: DiveStyle
    value: float = math.inf  # The LP's objective, as it stands.

    def run(self, cutoff: float) -> Floats | None:
        """A solution of the reduced matrix, unless the dive fails or reaches `cutoff`."""
        return self.round_lots(cutoff) if self.round_binaries() else None

    def round_binaries(self) -> bool:
        """Fix every binary, and say whether that left the LP feasible."""
        lp, binaries = self.lp, self.binaries
        if not self._solve():
            return False
        if len(binaries.candidates(lp.x)) >= _BATCH_FROM:
            self._round_batch(binaries.columns)
        while len(candidates := binaries.candidates(lp.x)):
            if len(candidates) >= _BATCH_FROM and self._round_batch(candidates[: len(candidates) // 4]):
                continue
            if not self._probe(candidates[:1]):
                return False
        lp.fix(binaries.columns, np.round(lp.x[binaries.columns]))
        return True

    def round_lots(self, cutoff: float) -> Floats | None:
        """The second half of `run`.

        A stage fails if earlier ones took the room that its lots need. Then the dive starts over once, with
        those lots ahead of the others of their size.
        """
        lp = self.lp
        lower, upper = lp.lower.copy(), lp.upper.copy()
        stuck = self._round_stages(cutoff, go_first=np.zeros(len(lower), dtype=bool))
        if stuck is not None:
            series = np.cumsum(~self.reduction.hints.adds_to_last)
            lp.bound_all(lower, upper)
            self._solve()
            if self._round_stages(cutoff, go_first=np.isin(series, series[stuck])) is not None:
                self.value = math.inf
        return lp.x if self.value < cutoff else None

    def _round_stages(self, cutoff: float, go_first: Bools) -> Ints | None:
        """Round stage after stage, until `cutoff`. If one fails, the lots of it that the LP wanted.

        Before a stage counts as failed it is tried once more, with many free probes.
        """
        lp = self.lp
        for stage in self._stages(go_first):
            if self.value >= cutoff:
                break
            lower, upper = lp.lower[stage], lp.upper[stage]
            wanted = stage[lp.x[stage] > 1e-6]
            if not self._round_stage(stage, self.style.free_probes):
                lp.bound(stage, lower, upper)
                if not (self._solve() and self._round_stage(stage, _MOST_FREE_PROBES)):
                    return wanted
        return None

    def _solve(self) -> bool:
        self.value = self.lp.solve()
        return self.value < math.inf

    def _round_batch(self, columns: Ints) -> bool:
        """Round each to its nearer side, unless that costs too much."""
        lp = self.lp
        lower, upper = lp.lower[columns], lp.upper[columns]
        lp.fix(columns, np.round(lp.x[columns]))
        if (value := lp.solve(self.value + _BATCH_LOSS * abs(self.value))) < math.inf:
            self.value = value
        else:
            lp.bound(columns, lower, upper)
        return value < math.inf

    def _stages(self, go_first: Bools) -> list[Ints]:
        """The columns that are still free, in groups of one size of lot and one window of periods."""
        matrix, lot_size = self.lp.matrix, self.reduction.hints.lot_size
        lots = np.flatnonzero(matrix.role == Role.LOT)
        rank = np.zeros(len(lot_size))  # Ceilings with a cost come first, since they switch lots on and off.
        ratios = lot_size.max() / lot_size[lots]
        rank[lots] = 1 + np.floor(np.log(ratios) / math.log(self.style.size_ratio) + 1e-9)
        rank[go_first] -= 0.5
        columns = np.flatnonzero(
            np.isin(matrix.role, (Role.LOT, Role.CEILING))
            & (self.lp.lower < self.lp.upper)
            & ~self.reduction.count_ceilings[self.reduction.kept]
        )
        # A long or large problem has so many lots that the errors of coarse rounding even out.
        is_large = matrix.decision_periods > _LONG_HORIZON or matrix.rows.nnz > MANY_TERMS
        windows = _COARSE_WINDOWS if self.style.is_coarse and is_large else _LONG_HORIZON
        width = math.ceil(matrix.decision_periods / windows)
        key = 2 * rank[columns] * (matrix.period.max() + 1) + matrix.period[columns] // width
        order = np.argsort(key, kind="stable")
        return np.split(columns[order], np.flatnonzero(np.diff(key[order])) + 1)

    def _round_stage(self, stage: Ints, free_probes: int) -> bool:
        """Fix the stage's columns at integers that fit beside all that is fixed already."""
        lp = self.lp
        for _ in range(_MOST_CAPPINGS):
            if not self._cap(stage):
                break
            if not self._solve():
                return False
        for probe in range(free_probes + self.style.probes):
            if not (is_fractional := fractional(lp.x[stage])).any():
                break
            if probe >= free_probes:
                integer = stage[~is_fractional]
                lp.fix(integer, self.packing.fit(self._emptiest(), integer, np.round(lp.x[integer])))
            if not self._probe(stage[[fractionality(lp.x[stage]).argmax()]]):
                return False
            if self._cap(stage) and not self._solve():
                return False
        return self._round_the_rest(stage)

    def _cap(self, stage: Ints) -> bool:
        """Bound each column that would not fit if rounded to take more room. Say whether there was one."""
        lp, emptiest = self.lp, self._emptiest()
        columns = stage[np.abs(lp.x[stage] - emptiest[stage]) > 1e-6]
        columns = columns[np.argsort((lp.x[columns] - 1e-6) % 1, kind="stable")]
        x = lp.x[columns]
        wanted = np.where(self.packing.makes_room[columns], np.floor(x + 1e-6), np.ceil(x - 1e-6))
        fitted = self.packing.fit(emptiest, columns, wanted)
        if not (moved := fitted != wanted).any():
            return False
        ends = fitted[moved], emptiest[columns[moved]]
        lp.bound(columns[moved], np.minimum(*ends), np.maximum(*ends))
        return True

    def _emptiest(self) -> Floats:
        return self.packing.emptiest(self.lp.lower, self.lp.upper)

    def _probe(self, column: Ints) -> bool:
        """Round one column the cheaper way, and say whether either way is feasible."""
        self.value = self.lp.round_cheaper_way(column, self.value)
        return self.value < math.inf

    def _round_the_rest(self, stage: Ints) -> bool:
        """Round the stage as the style says. If that is infeasible, round all up, or else all down."""
        lp = self.lp
        x = lp.x[stage]
        lower = lp.lower[stage]
        upper = lp.upper[stage]
        emptiest = self._emptiest()
        # Over a window, a fraction that is rounded away in one period counts in the next.
        totals = RunningTotals(self.reduction.hints.adds_to_last[stage] & (np.diff(stage, prepend=-2) == 1))
        for up_from in (self.style.up_from, 1e-6, 1 - 1e-6):
            wanted = np.clip(totals.steps(np.floor(totals.of(x) + 1 - up_from)), lower, upper)
            values = self.packing.fit(emptiest, stage, wanted)
            lp.fix(stage, values)
            if np.abs(values - x).max(initial=0) < 1e-9 or self._solve():
                return self.value < math.inf
        return False


class Diver:
    """Finds solutions of the full matrix by diving from the LPs that it is given, in each style in turn."""

    def __init__(self, reduction: Reduction, gap: float, clock: Clock, best: Incumbent) -> None:
        self._reduction, self._gap, self._clock, self._best = reduction, gap, clock, best
        self._binaries = Binaries(reduction.reduced)
        self._packing = PackingRows(reduction)
        self._counts = CountRounder(reduction, clock)
        self._styles = itertools.cycle(STYLES)

    def solution_from(self, lp: WarmLp) -> Floats | None:
        """A solution that beats the best, or comes near enough to be worth polishing. It changes the LP."""
        cost, best = self._reduction.full.cost, self._best.objective
        if lp.solve(best) == math.inf:
            return None
        if not fractional(lp.x[lp.matrix.whole]).any() and (x := self._counts.complete(lp.x)) is not None:
            return x
        cutoff = best + _WORTH_POLISHING * abs(best)
        x = self._dive(lp, cutoff)
        return x if x is not None and cost @ x < cutoff else None

    def _dive(self, lp: WarmLp, cutoff: float) -> Floats | None:
        """The dive's solution, or if the dive fails, one from between the LP and where it ended."""
        dive = Dive(lp, self._reduction, self._binaries, self._packing, next(self._styles))
        self._keep_rough(lp.x)
        if not dive.round_binaries():
            return None
        self._keep_rough(lp.x)
        before_lots, bound = lp.x, dive.value
        if self._best.objective - bound < self._gap / 2 * abs(bound):
            return None
        x = dive.round_lots(cutoff)
        if x is None and dive.value < math.inf:  # It reached the cutoff.
            return None
        solution = None if x is None else self._counts.complete(x)
        if solution is not None or len(lp.matrix.whole) > _LARGEST_NEIGHBOURHOOD:
            return solution
        if (x := search_between(self._reduction, before_lots, lp.x, self._clock)) is None:
            return None
        # From here on a dive mostly marks out where to search, and the quickest style does for that.
        self._styles = itertools.cycle(STYLES[:1])
        return self._counts.complete(x)

    def _keep_rough(self, x: Floats) -> None:
        if self._best.x is None:
            self._best.rough = self._reduction.lift(self._packing.round_down(x))
