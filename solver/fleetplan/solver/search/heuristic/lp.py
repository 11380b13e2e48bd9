"""A linear program that the simplex method solves again from its last basis as bounds and rows change."""

import math
import threading
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from fleetplan.solver import highs
from fleetplan.solver.arrays import Bools, Floats, Ints
from fleetplan.solver.matrix import Matrix
from fleetplan.solver.search.clock import Clock, OutOfTimeError
from fleetplan.solver.search.heuristic.running_totals import RunningTotals
from fleetplan.solver.search.pace import count_work

MANY_ROWS = 5000  # With more, iterations take most of a solve's time.
MANY_TERMS = 300_000  # With more, a dive takes many seconds.
_MOST_SIMPLEX_ROWS = 25_000  # With more, an interior point method solves a first LP sooner.
_ITERATIONS_BETWEEN_CHECKS = 1000
_ITERATIONS_TO_ESTIMATE = 100
_MOST_ITERATIONS = 50  # For each row and column. Past that, the simplex method is cycling.
_WORK_TO_START = 25  # Each run of the solver takes as long as so many iterations, before it makes any.
_SLIGHT_LOSS = 1e-4  # A rounding that costs no more than this share is not tried the other way.
_NO_WEIGHT = 1e-11
_NONE_UNDER_CUTOFF = (*highs.INFEASIBLE, highs.Status.kObjectiveBound)
_DEVEX = 1  # Steepest-edge weights take fewer iterations, but each new basis has to work them out afresh.


class SimplexError(Exception):
    """The simplex method ran into numerical trouble."""


def fractionality(values: Floats) -> Floats:
    """How far each value is from the nearest integer."""
    return np.abs(values - np.round(values))


def fractional(values: Floats) -> Bools:
    return fractionality(values) > 1e-6


class LpBasis(NamedTuple):
    """A simplex basis, of an LP that had so many rows."""

    statuses: Any
    rows: int


class WarmLp:
    """An LP in HiGHS. `matrix` keeps the original bounds, and `lower` and `upper` are those in force."""

    def __init__(self, matrix: Matrix, clock: Clock, basis: LpBasis | None = None) -> None:
        self.matrix, self._clock = matrix, clock
        self.lower, self.upper = matrix.lower.copy(), matrix.upper.copy()
        self.x = matrix.lower
        self.work = 0  # In simplex iterations, so that it is the same on every run.
        self._highs = highs.load(
            matrix, integer=False, presolve="off", simplex_iteration_limit=_ITERATIONS_BETWEEN_CHECKS
        )
        self.halt = threading.Event()  # It ends a solve as the clock would, for a result that is not needed.
        if basis:
            self.start_from(basis)

    def fork(self, basis: LpBasis) -> "WarmLp":
        """A copy with the original bounds."""
        return WarmLp(self.matrix, self._clock, basis)

    def expect_basis_changes(self) -> None:
        """Make it quick to start from another basis. Call this before the first solve."""
        if len(self.matrix.row_upper) <= MANY_ROWS:
            self._highs.setOptionValue("simplex_dual_edge_weight_strategy", _DEVEX)

    def basis(self) -> LpBasis:
        return LpBasis(self._highs.getBasis(), len(self.matrix.row_upper))

    def start_from(self, basis: LpBasis) -> None:
        """Set the basis. The LP must still have all the rows that it had then, and may have more."""
        statuses, rows = basis.statuses, len(self.matrix.row_upper)
        if basis.rows < rows:
            statuses.row_status = statuses.row_status[: basis.rows] + [highs.BASIC] * (rows - basis.rows)
        self._highs.setBasis(statuses)

    def never_pause(self) -> None:
        """Check the clock in a callback, since pausing to do so sets a large, degenerate LP back."""
        clock = self._clock
        self._highs.setOptionValue("simplex_iteration_limit", _MOST_ITERATIONS * sum(self.matrix.rows.shape))
        self._highs.cbSimplexInterrupt.subscribe(lambda event: event.interrupt(clock.expired()))

    def solve(self, cutoff: float = math.inf) -> float:
        """The optimum, with `x` set. Infinity if there is none, or none under `cutoff`."""
        if (value := self.optimum(cutoff)) < math.inf:
            self.x = np.array(self._highs.getSolution().col_value)
        return value

    def optimum(self, cutoff: float = math.inf) -> float:
        """The value that `solve` would give, but `x` is left as it was, which is quicker."""
        solver = self._highs
        started_afresh = False
        solver.setOptionValue("objective_bound", cutoff)
        for _ in range(1 + _MOST_ITERATIONS * sum(self.matrix.rows.shape) // _ITERATIONS_BETWEEN_CHECKS):
            status = self._run()
            if status == highs.Status.kOptimal:
                return float(solver.getObjectiveValue())
            if status in _NONE_UNDER_CUTOFF:
                return math.inf
            if status != highs.Status.kIterationLimit:
                if started_afresh:
                    break
                solver.clearSolver()
                started_afresh = True
        raise SimplexError

    def estimate(self, cutoff: float) -> float:
        """How far a few iterations get towards `optimum`. It is a guide, and no bound."""
        solver = self._highs
        solver.setOptionValue("objective_bound", cutoff)
        solver.setOptionValue("simplex_iteration_limit", _ITERATIONS_TO_ESTIMATE)
        status = self._run()
        solver.setOptionValue("simplex_iteration_limit", _ITERATIONS_BETWEEN_CHECKS)
        return math.inf if status in _NONE_UNDER_CUTOFF else float(solver.getObjectiveValue())

    def _run(self) -> highs.Status:
        """Run the solver once, and count its work."""
        if self.halt.is_set() or self._clock.expired():
            raise OutOfTimeError
        self._highs.run()
        iterations = _WORK_TO_START + self._highs.getInfoValue("simplex_iteration_count")[1]
        self.work += iterations
        count_work(iterations, self.matrix)
        status: highs.Status = self._highs.getModelStatus()
        return status

    def duals(self) -> Floats:
        """The rows' duals, after a solve."""
        return np.array(self._highs.getSolution().row_dual)

    def set_cost(self, cost: Floats) -> None:
        changed = np.flatnonzero(cost != self.matrix.cost)
        self._highs.changeColsCost(len(changed), changed.astype(np.int32), cost[changed])
        self.matrix = replace(self.matrix, cost=cost)

    def bound_all(self, lower: Floats, upper: Floats) -> None:
        changed = np.flatnonzero((lower != self.lower) | (upper != self.upper))
        self.bound(changed, lower[changed], upper[changed])

    def bound(self, columns: Ints, lower: Floats, upper: Floats) -> None:
        self.lower[columns], self.upper[columns] = lower, upper
        self._highs.changeColsBounds(
            len(columns), columns.astype(np.int32), self.lower[columns], self.upper[columns]
        )

    def fix(self, columns: Ints, values: Floats) -> None:
        self.bound(columns, values, values)

    def round_cheaper_way(self, column: Ints, value: float) -> float:
        """Bound a fractional column to its cheaper side, in an LP solved to this value, and give the new one.

        It is infinite if neither side is feasible.
        """
        level = self.x[column]
        down, up = (self.lower[column], np.floor(level)), (np.ceil(level), self.upper[column])
        nearer, farther = (down, up) if level[0] % 1 < 0.5 else (up, down)
        self.bound(column, *nearer)
        if (cost_of_nearer := self.solve()) - value <= _SLIGHT_LOSS * abs(value):
            return cost_of_nearer
        basis, x = self.basis(), self.x
        self.bound(column, *farther)
        if (cost_of_farther := self.solve(cost_of_nearer)) < cost_of_nearer:
            return cost_of_farther
        self.bound(column, *nearer)
        self.start_from(basis)
        self.x = x
        return cost_of_nearer

    def narrow(self, variable: int, lower: float, upper: float) -> None:
        """Narrow the original bounds of one column or row. Rows are numbered on from the columns."""
        matrix, row = self.matrix, variable - len(self.lower)
        if row < 0:
            clipped = np.clip([[lower], [upper]], matrix.lower[variable], matrix.upper[variable])
            self.bound(np.array([variable]), *clipped)
        else:
            lower = max(lower, matrix.row_lower[row])
            upper = min(upper, matrix.row_upper[row])
            self._highs.changeRowBounds(row, lower, upper)

    def add_rows(self, rows: sparse.csr_array, upper: Floats) -> None:
        starts, columns = rows.indptr[:-1].astype(np.int32), rows.indices.astype(np.int32)
        self._highs.addRows(
            len(upper), np.full(len(upper), -np.inf), upper, rows.nnz, starts, columns, rows.data
        )
        self.matrix = self.matrix.with_rows(rows, upper)

    def drop_rows(self, dropped: Bools) -> None:
        self._highs.deleteRows(int(dropped.sum()), np.flatnonzero(dropped).astype(np.int32))
        self.matrix = self.matrix.only_rows(~dropped)

    def multipliers(self, sums: sparse.csr_array) -> sparse.csr_array:
        """For each sum of columns, the combination of rows that states it in nonbasic terms alone."""
        basic = np.array(self._highs.getBasicVariables()[1])
        places = np.flatnonzero(np.isin(basic, sums.indices))
        rows, weights = [], []
        for place in places.tolist():
            inverse_row = self._highs.getBasisInverseRow(place)[1]
            rows.append(np.flatnonzero(np.abs(inverse_row) > _NO_WEIGHT))
            weights.append(inverse_row[rows[-1]])
        starts = np.cumsum([0, *map(len, rows)])
        inverse = sparse.csr_array(
            (np.concatenate(weights), np.concatenate(rows), starts), shape=(len(rows), len(basic))
        )
        combined: sparse.csr_array = sums[:, basic[places]] @ inverse
        combined.data[np.abs(combined.data) <= _NO_WEIGHT] = 0
        combined.eliminate_zeros()
        return combined


def root_lp(matrix: Matrix, adds_to_last: Bools, clock: Clock) -> WarmLp:
    """A search's first LP, yet to be solved. A large one gets its basis from an interior point method."""
    is_large = len(matrix.row_upper) > _MOST_SIMPLEX_ROWS
    return WarmLp(matrix, clock, interior_point_basis(matrix, adds_to_last, clock) if is_large else None)


def interior_point_basis(matrix: Matrix, adds_to_last: Bools, clock: Clock) -> LpBasis | None:
    """An optimal basis of the matrix. It is found in running totals, which have half the terms."""
    totals = RunningTotals(adds_to_last).restate(matrix)
    lower, upper = np.where(adds_to_last, -np.inf, totals.lower), np.where(adds_to_last, np.inf, totals.upper)
    unbounded = replace(totals, lower=lower, upper=upper)
    solver = highs.load(unbounded, integer=False, solver="ipx", presolve="off")
    solver.cbIpmInterrupt.subscribe(lambda event: event.interrupt(clock.expired()))
    solver.run()
    if solver.getModelStatus() != highs.Status.kOptimal:
        return None
    # The totals have no bounds, so all are basic. Each lot takes the status of the row that bounds it.
    statuses, rows = solver.getBasis(), len(matrix.row_upper)
    of_columns, of_rows = statuses.col_status, statuses.row_status
    for column, status in zip(np.flatnonzero(adds_to_last).tolist(), of_rows[rows:], strict=True):
        of_columns[column] = status
    statuses.col_status, statuses.row_status = of_columns, of_rows[:rows]
    statuses.alien = True  # HiGHS then checks the basis before it uses it.
    return LpBasis(statuses, rows)
