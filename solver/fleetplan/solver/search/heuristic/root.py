"""The search's first LP. A large one gets its basis from two parts, each of which is far quicker to solve.

The *late* part has the columns that follow the last decision, and the rows that hold any of them. The *early*
part is the rest. They take turns: the late part gets the early one's solution, and gives its duals as prices.
Their two bases then make one that is dual feasible for the whole, and nearly optimal.
"""

from typing import Any

import numpy as np

from fleetplan.solver import highs
from fleetplan.solver.arrays import Bools
from fleetplan.solver.matrix import Matrix
from fleetplan.solver.search.clock import Clock
from fleetplan.solver.search.heuristic.lp import LpBasis, WarmLp

_MANY_LATE_ROWS = 4000  # With fewer, the whole is solved as quickly.
_TURNS = 2


def root_lp(matrix: Matrix, clock: Clock) -> WarmLp:
    """A search's first LP, yet to be solved."""
    _, late_rows = _late_part(matrix)
    is_large = late_rows.sum() > _MANY_LATE_ROWS
    return WarmLp(matrix, clock, basis_from_parts(matrix, clock) if is_large else None)


def basis_from_parts(matrix: Matrix, clock: Clock) -> LpBasis | None:
    """A nearly optimal basis, or None if a part has no solution or the time runs out."""
    late_columns, late_rows = _late_part(matrix)
    early = matrix.only_rows(~late_rows).only_columns(~late_columns)
    late = matrix.only_rows(late_rows).only_columns(late_columns)
    link = matrix.rows[late_rows][:, ~late_columns]
    early_lp, late_lp = _load(early, clock, presolve="off"), _load(late, clock, presolve="on")
    if not _solve(early_lp):
        return None
    for _ in range(_TURNS):
        taken = link @ np.array(early_lp.getSolution().col_value)
        lower, upper = late.row_lower - taken, late.row_upper - taken
        late_lp.changeRowsBounds(len(taken), np.arange(len(taken)), lower, upper)
        if not _solve(late_lp):
            return None
        cost = early.cost - np.array(late_lp.getSolution().row_dual) @ link
        early_lp.changeColsCost(len(cost), np.arange(len(cost)), cost)
        if not _solve(early_lp):
            return None
    statuses, of_late = early_lp.getBasis(), late_lp.getBasis()
    statuses.col_status = _merged(statuses.col_status, of_late.col_status, late_columns)
    statuses.row_status = _merged(statuses.row_status, of_late.row_status, late_rows)
    return LpBasis(statuses, len(late_rows))


def _late_part(matrix: Matrix) -> tuple[Bools, Bools]:
    """Whether each column is late, and whether each row is."""
    columns = matrix.period >= matrix.decision_periods
    return columns, abs(matrix.rows) @ columns > 0


def _load(part: Matrix, clock: Clock, presolve: str) -> Any:
    solver = highs.load(part, integer=False, presolve=presolve)
    solver.cbSimplexInterrupt.subscribe(lambda event: event.interrupt(clock.expired()))
    return solver


def _solve(solver: Any) -> bool:
    solver.run()
    return bool(solver.getModelStatus() == highs.Status.kOptimal)


def _merged(early: list[Any], late: list[Any], is_late: Bools) -> list[Any]:
    """The statuses of both parts, in the order of the whole."""
    next_early, next_late = iter(early), iter(late)
    return [next(next_late if each else next_early) for each in is_late.tolist()]
