"""Drops or puts off the pods, works, changes and hourly GPUs that a solution can do without at no more cost.

A solver takes what is free as readily as it leaves it, and what is cheap hides within the gap.
"""

from collections.abc import Iterator

import numpy as np

from fleetplan.solver.arrays import Floats, Ints
from fleetplan.solver.model import Formulation

# Exits come before builds, since a site that is left must have been built.
_BINARY_TABLES = ("order_changes", "exits", "builds", "power_purchases")
_ROW_NOISE, _COST_NOISE = 1e-9, 1e-12


def trimmed(formulation: Formulation, x: Floats) -> Floats:
    """A solution without what it can spare. Orders, rental bills and allocations stay as they are."""
    tables = {decision.table: decision.amounts for decision in formulation.model.decisions}
    taken = {}
    for table in ("equipment_orders", *_BINARY_TABLES):
        amounts = tables[table]
        rows = amounts.cells // amounts.shape[-1]
        taken[table] = [amounts.columns[rows == row] for row in np.unique(rows[x[amounts.columns] > 0.5])]
    x = with_fewest_hourly_gpus(formulation, x)
    if not any(taken.values()):
        return x
    trimmer = _Trimmer(formulation, x)
    for columns in taken["equipment_orders"]:
        trimmer.trim_counts(columns)
    for table in _BINARY_TABLES:
        for columns in taken[table]:
            trimmer.trim_binaries(columns)
    return trimmer.x


def with_fewest_hourly_gpus(formulation: Formulation, x: Floats) -> Floats:
    """The solution with each run on an hourly offer at the fewest GPUs that do the same work."""
    if not (lots := list(_hourly_run_lots(formulation, x))):
        return x
    trimmer = _Trimmer(formulation, x)
    for columns, lot in lots:
        trimmer.trim_lots(columns, lot)
    return trimmer.x


def _hourly_run_lots(formulation: Formulation, x: Floats) -> Iterator[tuple[Ints, Floats]]:
    """The columns of each step of a run on an hourly offer, and the least by which they can fall together.

    More GPUs for fewer hours cost the same, so a solver may take any number.
    """
    runs = formulation.fleet.runs
    replicas, whole_lots = runs.replicas.column_grid(), runs.whole_lots.column_grid()
    rentals = formulation.fleet.rentals.gpus.column_grid()
    for r, k, source, period in np.argwhere(runs.whole_lots.value(x) > 0.5).tolist():
        cell, filling = (r, k, source, period), runs.filling[r, k, source, 0]
        lots = [whole_lots[cell], *rentals[source - len(formulation.inputs.sites), :, period]]
        filled = filling * runs.replica[r, k, 0, 0] / runs.lot[source, 0]
        yield np.array([replicas[cell], *lots]), np.array([filling] + [filled] * len(lots))


class _Trimmer:
    """Lowers columns of a solution wherever that breaks no row or bound, and costs no more.

    Each method takes the columns of one thing in one place, by period.
    """

    def __init__(self, formulation: Formulation, x: Floats) -> None:
        self._model = formulation.model
        self._matrix = formulation.matrix
        self.x = x.copy()
        self.x[self._matrix.whole] = np.rint(x[self._matrix.whole])
        self._tolerated = np.maximum(self._excess(self.x), 0) + _ROW_NOISE
        self._model.complete(self.x)

    def trim_binaries(self, columns: Ints) -> None:
        """Drops a decision, or else puts it off for as long as it can."""
        on = columns[self.x[columns] > 0.5]
        if not self._try(on, -1.0):
            for column in on[:-1]:
                if not self._try(np.array([column]), -1.0):
                    break

    def trim_counts(self, columns: Ints) -> None:
        """Drops as many as it can of each period's count, and moves as many as it can to the next period."""
        for index in range(len(columns)):
            this_and_next = columns[index : index + 2]
            for move in ([-1.0, 0.0], [-1.0, 1.0]):
                step = self.x[columns[index]]
                while step:
                    moved = self._try(this_and_next, step * np.array(move[: len(this_and_next)]))
                    step = min(step if moved else step // 2, self.x[columns[index]])

    def trim_lots(self, columns: Ints, lot: Floats) -> None:
        """Takes away as many lots as can go, from all these columns at once."""
        step = (self.x[columns] // lot).min()
        while step > 0:
            if not self._try(columns, -step * lot):
                step //= 2

    def _try(self, columns: Ints, change: Floats | float) -> bool:
        """Makes a change if it is feasible and costs no more, and says whether it did."""
        matrix, y = self._matrix, self.x.copy()
        y[columns] += change
        wanted = y[columns]
        if (wanted < matrix.lower[columns]).any() or (wanted > matrix.upper[columns]).any():
            return False
        self._model.complete(y)
        costs_more = matrix.cost @ (y - self.x) > _COST_NOISE * abs(matrix.cost @ self.x)
        if costs_more or (y[columns] != wanted).any() or (self._excess(y) > self._tolerated).any():
            return False
        self.x = y
        return True

    def _excess(self, x: Floats) -> Floats:
        values = self._matrix.rows @ x
        return np.asarray(np.maximum(values - self._matrix.row_upper, self._matrix.row_lower - values))
