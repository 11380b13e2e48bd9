"""Finds a plan between the LP's solution and the place where a dive failed."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from fleetplan.solver.arrays import Floats, ceil, floor
from fleetplan.solver.errors import SolverError
from fleetplan.solver.highs import QUICK
from fleetplan.solver.matrix import Role
from fleetplan.solver.search.backends import highs
from fleetplan.solver.search.clock import Clock
from fleetplan.solver.search.heuristic.reduce import Reduction
from fleetplan.solver.search.heuristic.running_totals import RunningTotals
from fleetplan.solver.search.interface import Goal, Incumbent, Verdict

_FEWER = 3  # How many lots under both solutions a second try may go.
_GOAL = Goal(gap=4e-3)
_OPTIONS: dict[str, Any] = {**QUICK, "mip_max_nodes": 1}


def between(reduction: Reduction, one: Floats, other: Floats, clock: Clock) -> Floats | None:
    """Whole lots whose running totals lie between those of two solutions with the same gates.

    A dive rounds a stage at a time, so it fails on rows that need one lot rounded up and a later one down.
    All three solutions are of the small matrix.
    """
    totals = RunningTotals(reduction.full_hints.adds_to_last)
    matrix, ends = totals.matrix(reduction.full), [totals.of(reduction.lift(x)) for x in (one, other)]
    held = np.isin(matrix.role, (Role.BINARY, Role.LOT))
    lower = np.where(held, np.maximum(floor(np.minimum(*ends) + 1e-6), matrix.lower), matrix.lower)
    upper = np.where(held, np.minimum(ceil(np.maximum(*ends) - 1e-6), matrix.upper), matrix.upper)
    role = np.where((matrix.role == Role.COUNT) | reduction.counted.sizing, Role.FLOW, matrix.role)
    # Even rounded down, the LP's lots may take too many whole ceilings. Then they may go lower.
    for fewer in (0, _FEWER):
        least = np.maximum(lower - fewer * (matrix.role == Role.LOT), matrix.lower)
        program = replace(matrix, lower=least, upper=upper, role=role)
        found = Incumbent(program, lambda *_: None)
        with suppress(SolverError):
            if highs.solve(program, _GOAL, clock, found, **_OPTIONS) != Verdict.INFEASIBLE:
                return None if found.x is None else totals.steps(found.x)[reduction.kept]
    return None
