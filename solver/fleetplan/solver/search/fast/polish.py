"""Improves a plan a few periods at a time, each window a small MIP around the plan and the LP's solution."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from fleetplan.solver.arrays import Bools, Floats
from fleetplan.solver.errors import SolverError
from fleetplan.solver.highs import QUICK
from fleetplan.solver.matrix import Matrix, Role
from fleetplan.solver.search.backends import highs
from fleetplan.solver.search.fast.reduce import TOLERANCE
from fleetplan.solver.search.watch import Best, Clock, Goal

_WINDOW = 6  # Periods. Wider windows cost far more, and gain little.
_FEW_LOTS = 120  # With no more columns of lots in use, a last window takes in the whole horizon.
_MOST_PASSES = 4
_WORTH_ANOTHER_PASS = 5e-4  # The share of the cost that the last one saved.
_OPTIONS: dict[str, Any] = {**QUICK, "mip_max_nodes": 30}


def polished(matrix: Matrix, x: Floats, guide: Floats, clock: Clock) -> Iterator[Floats]:
    """The solution after each round. A round solves two windows that lie far apart, each on its own core.

    The matrix is in running totals, so a window leaves later periods alone. Both changes are made if they
    fit together, and otherwise the better.
    """
    matrix.rows.sum_duplicates()  # Or else SciPy would do it in place, from both threads at once.
    with ThreadPoolExecutor(2) as cores:
        for rounds, passes in _stages(matrix, x, guide):
            for _ in range(passes):
                before = matrix.cost @ x
                for pair in rounds:
                    changes = list(cores.map(partial(_best_change, matrix, x, guide, clock), pair))
                    both = x + np.sum(changes, axis=0)
                    x = (
                        both
                        if _holds(matrix, both)
                        else x + min(changes, key=lambda change: matrix.cost @ change)
                    )
                    yield x
                if before - matrix.cost @ x < _WORTH_ANOTHER_PASS * abs(before):
                    break


def _stages(matrix: Matrix, x: Floats, guide: Floats) -> Iterator[tuple[list[list[range]], int]]:
    """Rounds of windows, and how many times at most to go through them."""
    end = matrix.decision_periods
    if (matrix.role == Role.COUNT).any():  # Windows with counts are far harder, so narrow ones go first.
        half = (end + 1) // 2
        for width in (1, 2):
            yield (
                [[range(t, t + width) for t in range(first, end, half)] for first in range(half)],
                _MOST_PASSES,
            )
    yield _pairs(end), 1
    if end > _WINDOW and np.count_nonzero(_in_use(matrix, x, guide)) <= _FEW_LOTS:
        yield [[range(end)]], 1


def _pairs(end: int) -> list[list[range]]:
    """Windows that overlap by half, the last periods first."""
    windows = [range(last - _WINDOW, last) for last in range(end, min(_WINDOW // 2, end - 1), -_WINDOW // 2)]
    half = (len(windows) + 1) // 2 if len(windows) > 3 else len(windows)
    return [windows[first::half] for first in range(half)]


def _in_use(matrix: Matrix, x: Floats, guide: Floats) -> Bools:
    return np.asarray((matrix.role == Role.LOT) & (np.maximum(x, guide) > 1e-6))


def _holds(matrix: Matrix, x: Floats) -> bool:
    activity = matrix.rows @ x
    excesses = (activity - matrix.row_upper, matrix.row_lower - activity, x - matrix.upper, matrix.lower - x)
    return all(excess.max() <= TOLERANCE for excess in excesses)


def _best_change(matrix: Matrix, x: Floats, guide: Floats, clock: Clock, window: range) -> Floats:
    """The window's lots may move by one, and all that follows from them in the periods that they reach."""
    lots = _in_use(matrix, x, guide) & np.isin(matrix.period, window)
    follows, terms = np.isin(matrix.role, (Role.FLOW, Role.CEILING, Role.COUNT)), abs(matrix.rows)
    reached = follows & ((terms @ lots) @ terms > 0)
    free = np.flatnonzero(lots | (follows & np.isin(matrix.period, matrix.period[reached])))
    change = np.zeros(len(x))
    if lots.any():
        lower = np.where(lots, np.maximum(np.minimum(x, np.floor(guide)) - 1, matrix.lower), matrix.lower)
        upper = np.where(lots, np.minimum(np.maximum(x, np.ceil(guide)) + 1, matrix.upper), matrix.upper)
        part = replace(matrix, lower=lower, upper=upper).restricted(x, free)
        best = Best(part, lambda *_: None)
        best.offer(x[free])
        with suppress(SolverError):  # The plan stands without this window.
            highs.solve(part, Goal(gap=1e-4), clock, best, **_OPTIONS)
        change[free] = 0 if best.x is None else best.x - x[free]
    return change
