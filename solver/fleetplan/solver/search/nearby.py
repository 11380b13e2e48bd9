"""Solves again for a few lots of a solution, and keeps its other decisions."""

from contextlib import suppress

import numpy as np

from fleetplan.solver.arrays import Bools, Floats
from fleetplan.solver.matrix import Hints, Matrix, Role
from fleetplan.solver.search.heuristic.binaries import Gates
from fleetplan.solver.search.heuristic.dive import Dive, Style
from fleetplan.solver.search.heuristic.lp import LostError, WarmLp
from fleetplan.solver.search.heuristic.reduce import Reduction
from fleetplan.solver.search.heuristic.room import Room
from fleetplan.solver.search.watch import Clock, OutOfTimeError

_STYLE = Style(weighed=3, spread=1.5, chase=1)


class Nearby:
    """One warm LP for many such changes. It calls HiGHS in this thread, and the matrix has no lazy rows."""

    def __init__(self, matrix: Matrix, hints: Hints, clock: Clock) -> None:
        self._reduction = reduction = Reduction(matrix, hints)
        self._lp = WarmLp(reduction.small, clock)
        self._gates, self._room = Gates(reduction.small), Room(reduction)

    def solved(self, x: Floats, free: Bools, cutoff: float) -> Floats | None:
        """A solution under `cutoff` that keeps x's gates, lots and counts, but for the `free` ones."""
        reduction, lp, small = self._reduction, self._lp, self._reduction.small
        kept = x[reduction.kept]
        held = np.isin(small.role, (Role.GATE, Role.LOT, Role.COUNT)) & ~free[reduction.kept]
        lp.set_bounds(np.where(held, kept, small.lower), np.where(held, kept, small.upper))
        dive = Dive(lp, reduction, self._gates, self._room, _STYLE)
        with suppress(OutOfTimeError, LostError):
            if (
                lp.solve(cutoff) < cutoff
                and dive.round_gates()
                and (found := dive.round_lots(cutoff)) is not None
            ):
                plan = reduction.lift(np.where(small.role == Role.FLOW, found, np.round(found)))
                return None if reduction.overfilled(plan).any() else plan
        return None
