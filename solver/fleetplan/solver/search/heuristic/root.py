"""Starts the first LP of a search. A large one starts from the basis that an interior point method finds."""

from dataclasses import replace

import numpy as np

from fleetplan.solver import highs
from fleetplan.solver.arrays import Bools
from fleetplan.solver.matrix import Matrix
from fleetplan.solver.search.clock import Clock
from fleetplan.solver.search.heuristic.dive import LONG_HORIZON
from fleetplan.solver.search.heuristic.lp import MANY_ROWS, Basis, WarmLp
from fleetplan.solver.search.heuristic.running_totals import RunningTotals


def root_lp(matrix: Matrix, adds_to_last: Bools, clock: Clock) -> WarmLp:
    """It is yet to be solved. Over a long horizon the simplex method stays the quicker for longer."""
    is_large = len(matrix.row_upper) > MANY_ROWS * (4 if matrix.decision_periods > LONG_HORIZON else 1)
    return WarmLp(matrix, clock, _optimal_basis(matrix, adds_to_last, clock) if is_large else None)


def _optimal_basis(matrix: Matrix, adds_to_last: Bools, clock: Clock) -> Basis | None:
    """It works in running totals, which have half the terms.

    The totals have no bounds of their own, so all are basic. Each lot then takes the status of its row.
    """
    totals = RunningTotals(adds_to_last).matrix(matrix)
    lower, upper = np.where(adds_to_last, -np.inf, totals.lower), np.where(adds_to_last, np.inf, totals.upper)
    solver = highs.load(
        replace(totals, lower=lower, upper=upper), integer=False, solver="ipx", presolve="off"
    )
    solver.cbIpmInterrupt.subscribe(lambda event: event.interrupt(clock.expired()))
    solver.run()
    if solver.getModelStatus() != highs.Status.kOptimal:
        return None
    statuses, rows = solver.getBasis(), len(matrix.row_upper)
    of_columns, of_rows = statuses.col_status, statuses.row_status
    for column, status in zip(np.flatnonzero(adds_to_last).tolist(), of_rows[rows:], strict=True):
        of_columns[column] = status
    statuses.col_status, statuses.row_status, statuses.alien = of_columns, of_rows[:rows], True
    return Basis(statuses, rows)
