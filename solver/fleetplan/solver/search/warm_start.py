"""Turns the decisions of a solution to a similar matrix into solutions of this one."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from fleetplan.solver.arrays import Bools, Floats
from fleetplan.solver.errors import SolverError
from fleetplan.solver.highs import QUICK
from fleetplan.solver.matrix import Hints, Matrix, Role
from fleetplan.solver.search.backends import highs
from fleetplan.solver.search.clock import Clock, OutOfTimeError
from fleetplan.solver.search.heuristic.binaries import Gates
from fleetplan.solver.search.heuristic.counts import Counts
from fleetplan.solver.search.heuristic.dive import STYLES, Dive, Style
from fleetplan.solver.search.heuristic.lp import SimplexError, WarmLp
from fleetplan.solver.search.heuristic.reduce import Reduction
from fleetplan.solver.search.heuristic.room import Room
from fleetplan.solver.search.interface import Goal, Incumbent

_RELUCTANCE = 0.1  # The share of a column's cost that it must save, for a repair to move it.
_OPTIONS: dict[str, Any] = {**QUICK, "mip_max_nodes": 5, "mip_heuristic_run_rins": False}


def start_near(matrix: Matrix, near: Floats, clock: Clock, best: Incumbent) -> None:
    """Offer those decisions as they are if they are feasible, and otherwise mend them."""
    with suppress(OutOfTimeError, SimplexError):
        x = complete_decisions(matrix, near, clock)
        if x is None and matrix.hints is not None:
            x = _mended(Reduction(matrix, matrix.hints), near, clock)
        if x is not None:
            best.offer(x)


def complete_decisions(matrix: Matrix, near: Floats, clock: Clock) -> Floats | None:
    """A solution with the gates and lots of `near`, and the counts that it has, if one is easy to find."""
    held = _decided(matrix) | ((matrix.role == Role.COUNT) & (near > 0))
    whole = np.clip(near.round(), matrix.lower, matrix.upper)
    if (abs(near - whole) > 1e-9)[held].any():
        return None
    program = _fixed(matrix, whole, held)
    found = Incumbent(program, lambda *_: None)
    with suppress(SolverError):
        highs.solve(program, Goal(gap=1e-6), clock, found, **_OPTIONS)
    return found.x


def _decided(matrix: Matrix) -> Bools:
    """The lots, and the gates of their periods. Later gates only follow, and no plan states them."""
    return np.isin(matrix.role, (Role.BINARY, Role.LOT)) & (matrix.period < matrix.decision_periods)


def _fixed(matrix: Matrix, x: Floats, columns: Bools) -> Matrix:
    return replace(matrix, lower=np.where(columns, x, matrix.lower), upper=np.where(columns, x, matrix.upper))


def _mended(reduction: Reduction, near: Floats, clock: Clock) -> Floats | None:
    """Keep each decision that an LP which pays for every move leaves alone, and dive for the rest."""
    small, target = reduction.small, near[reduction.kept]
    decided = _decided(small)
    reluctant = WarmLp(with_moves_priced(small, target, decided), clock)
    if reluctant.solve() == np.inf:
        return None
    stays = decided & (target > 0) & (np.abs(reluctant.x[: len(target)] - target) < 1e-6)
    lp = WarmLp(_fixed(small, target, stays), clock)
    dive = Dive(lp, reduction, Gates(small), Room(reduction), STYLES[0])
    if not dive.round_gates() or (x := dive.round_lots(np.inf)) is None:
        return None
    return Counts(reduction, clock).plan_of(x)


def with_moves_priced(matrix: Matrix, target: Floats, decided: Bools) -> Matrix:
    moves = int(decided.sum())
    wide = matrix.with_columns(
        sparse.csr_array((len(matrix.row_upper), moves)),
        _RELUCTANCE * np.abs(matrix.cost[decided]),
        np.full(moves, np.inf),
    )
    picked, size = sparse.eye_array(len(target), format="csr")[decided], sparse.eye_array(moves)
    rows = sparse.block_array([[picked, -size], [-picked, -size]], format="csr")
    return wide.with_rows(rows, np.concatenate([target[decided], -target[decided]]))


_STYLE = Style(weighed=3, spread=1.5, chase=1)


class Reoptimizer:
    """One warm LP for many such changes. It calls HiGHS in this thread, and the matrix has no lazy rows."""

    def __init__(self, matrix: Matrix, hints: Hints, clock: Clock) -> None:
        self._reduction = reduction = Reduction(matrix, hints)
        self._lp = WarmLp(reduction.small, clock)
        self._gates, self._room = Gates(reduction.small), Room(reduction)

    def solve(self, x: Floats, free: Bools, cutoff: float) -> Floats | None:
        """A solution under `cutoff` that keeps x's gates, lots and counts, but for the `free` ones."""
        reduction, lp, small = self._reduction, self._lp, self._reduction.small
        kept = x[reduction.kept]
        held = np.isin(small.role, (Role.BINARY, Role.LOT, Role.COUNT)) & ~free[reduction.kept]
        lp.set_bounds(np.where(held, kept, small.lower), np.where(held, kept, small.upper))
        dive = Dive(lp, reduction, self._gates, self._room, _STYLE)
        with suppress(OutOfTimeError, SimplexError):
            if (
                lp.solve(cutoff) < cutoff
                and dive.round_gates()
                and (found := dive.round_lots(cutoff)) is not None
            ):
                plan = reduction.lift(np.where(small.role == Role.FLOW, found, np.round(found)))
                return None if reduction.overfilled(plan).any() else plan
        return None
