"""The small linear programs of an allocation."""

from dataclasses import replace
from typing import Any

import numpy as np

from fleetplan.solver import highs
from fleetplan.solver.arrays import Floats
from fleetplan.solver.matrix import Matrix

_TIE = 1e-7  # A dual value below this, in scaled cost, counts as 0.


def solve_lp(program: Matrix) -> Any:
    """HiGHS's optimal solution, or None."""
    solver = highs.load(replace(program, cost=program.cost / program.cost_scale()), presolve="off")
    solver.run()
    return solver.getSolution() if solver.getModelStatus() == highs.Status.kOptimal else None


def optimal_face(program: Matrix) -> tuple[Matrix, Floats] | None:
    """The program narrowed to its optimal solutions, and one of them.

    A column or row with a nonzero dual value stays where it is in every optimal solution.
    """
    if (solution := solve_lp(program)) is None:
        return None
    x, activity = np.array(solution.col_value), np.array(solution.row_value)
    held, tight = np.abs(solution.col_dual) > _TIE, np.abs(solution.row_dual) > _TIE
    face = replace(
        program,
        lower=np.where(held, x, program.lower),
        upper=np.where(held, x, program.upper),
        row_lower=np.where(tight, activity, program.row_lower),
        row_upper=np.where(tight, activity, program.row_upper),
    )
    return face, x
