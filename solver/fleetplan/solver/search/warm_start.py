"""Finds solutions from decisions that are already known: those of a similar matrix, or most of this one's."""

from contextlib import suppress

import numpy as np
from scipy import sparse

from fleetplan.solver.arrays import Bools, Floats
from fleetplan.solver.matrix import Hints, Matrix, Role
from fleetplan.solver.search.backends.highs import FEW_NODES, solve_sub_mip
from fleetplan.solver.search.clock import Clock, OutOfTimeError
from fleetplan.solver.search.heuristic.binaries import Binaries
from fleetplan.solver.search.heuristic.counts import CountRounder
from fleetplan.solver.search.heuristic.diving import STYLES, Dive, DiveStyle
from fleetplan.solver.search.heuristic.lp import SimplexError, WarmLp
from fleetplan.solver.search.heuristic.packing import PackingRows
from fleetplan.solver.search.heuristic.reduction import Reduction
from fleetplan.solver.search.interface import Incumbent

_MOVE_PENALTY = 0.1  # The share of a column's cost that it must save, for a repair to move it.
_REOPTIMIZING = DiveStyle(size_ratio=1.5, free_probes=1, probes=3)


def offer_guess(matrix: Matrix, guess: Floats, clock: Clock, best: Incumbent) -> None:
    """Offer a solution with the guess's decisions if they are feasible, and otherwise repair them."""
    with suppress(OutOfTimeError, SimplexError):
        x = complete_decisions(matrix, guess, clock)
        if x is None and matrix.hints is not None:
            x = _repair(Reduction(matrix, matrix.hints), guess, clock)
        if x is not None:
            best.offer(x)


def complete_decisions(matrix: Matrix, guess: Floats, clock: Clock) -> Floats | None:
    """A solution with the binaries and lots of `guess`, and the counts that it has, if that is easy."""
    held = _decisions(matrix) | ((matrix.role == Role.COUNT) & (guess > 0))
    rounded = np.clip(guess.round(), matrix.lower, matrix.upper)
    if (abs(guess - rounded) > 1e-9)[held].any():
        return None
    return solve_sub_mip(matrix.fixed(held, rounded), 1e-6, clock, **FEW_NODES)


def _decisions(matrix: Matrix) -> Bools:
    """The lots, and the binaries of their periods. Later binaries only follow, and no plan states them."""
    return np.isin(matrix.role, (Role.BINARY, Role.LOT)) & (matrix.period < matrix.decision_periods)


def _repair(reduction: Reduction, guess: Floats, clock: Clock) -> Floats | None:
    """Keep each decision that an LP which pays for every move leaves alone, and dive for the rest."""
    reduced, target = reduction.reduced, guess[reduction.kept]
    decisions = _decisions(reduced)
    penalized = WarmLp(with_moves_penalized(reduced, target, decisions), clock)
    if penalized.solve() == np.inf:
        return None
    stays = decisions & (target > 0) & (np.abs(penalized.x[: len(target)] - target) < 1e-6)
    lp = WarmLp(reduced.fixed(stays, target), clock)
    x = Dive(lp, reduction, Binaries(reduced), PackingRows(reduction), STYLES[0]).run(np.inf)
    return None if x is None else CountRounder(reduction, clock).complete(x)


def with_moves_penalized(matrix: Matrix, target: Floats, chosen: Bools) -> Matrix:
    """The matrix with one more column for each chosen one, which pays for its distance from the target."""
    moves = int(chosen.sum())
    penalties = _MOVE_PENALTY * np.abs(matrix.cost[chosen])
    wide = matrix.with_columns(
        sparse.csr_array((len(matrix.row_upper), moves)), penalties, np.full(moves, np.inf)
    )
    picked = sparse.eye_array(len(target), format="csr")[chosen]
    distance = sparse.eye_array(moves)
    rows = sparse.block_array([[picked, -distance], [-picked, -distance]], format="csr")
    return wide.with_rows(rows, np.concatenate([target[chosen], -target[chosen]]))


class Reoptimizer:
    """Solves again for a few columns of a solution, many times over, on one LP.

    It calls HiGHS in the caller's thread. The matrix must have no lazy rows.
    """

    def __init__(self, matrix: Matrix, hints: Hints, clock: Clock) -> None:
        self._reduction = reduction = Reduction(matrix, hints)
        lp = WarmLp(reduction.reduced, clock)
        self._dive = Dive(lp, reduction, Binaries(reduction.reduced), PackingRows(reduction), _REOPTIMIZING)

    def solve(self, x: Floats, free: Bools, cutoff: float) -> Floats | None:
        """A solution under `cutoff` that keeps x's binaries, lots and counts, but for the `free` ones."""
        reduction, reduced, lp = self._reduction, self._reduction.reduced, self._dive.lp
        held = np.isin(reduced.role, (Role.BINARY, Role.LOT, Role.COUNT)) & ~free[reduction.kept]
        bounded = reduced.fixed(held, x[reduction.kept])
        lp.bound_all(bounded.lower, bounded.upper)
        with suppress(OutOfTimeError, SimplexError):
            if lp.solve(cutoff) < cutoff and (found := self._dive.run(cutoff)) is not None:
                solution = reduction.lift(np.where(reduced.role == Role.FLOW, found, np.round(found)))
                return None if reduction.violated(solution).any() else solution
        return None
