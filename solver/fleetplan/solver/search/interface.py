"""What a running search is told, and what it tells: when to stop, and the best that it has."""

import math
import threading
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto

import numpy as np

from fleetplan.solver.arrays import Floats
from fleetplan.solver.matrix import Matrix


@dataclass(frozen=True)
class Goal:
    gap: float
    careful: bool = False  # Tight tolerances and no presolve: slow, and for when an answer is in doubt.
    guess: Floats | None = None  # Decisions to start from. They need not be feasible.
    bound: float = -math.inf  # One that is already proven.
    quick: bool = False  # The default search then ends on a count of work, even if the gap is not proven.
    passes: int = 1  # A quick search does so many times its usual work.
    with_lazy_rows: bool = False  # The back end gets the matrix with its lazy rows, and sees to them itself.


class Verdict(Enum):
    SOLVED = auto()  # Within the gap, or at the end of a quick search.
    INFEASIBLE = auto()
    STOPPED = auto()


class Incumbent:
    """The best solution and bound so far. Solvers report to it in the costs of the matrix that they got."""

    def __init__(self, matrix: Matrix, on_change: Callable[[Floats | None, float, float], None]) -> None:
        self.x: Floats | None = None
        self.rough: Floats | None = None
        self.objective = math.inf
        self.bound = -math.inf
        self._cost, self._whole = matrix.cost, matrix.whole
        self._on_change = on_change
        self._lock = threading.Lock()
        self._closed = False

    def offer(self, solution: Floats) -> None:
        x = np.array(solution, dtype=float)
        x[self._whole] = np.round(x[self._whole])
        objective = float(self._cost @ x)
        with self._lock:
            if objective < self.objective and not self._closed:
                self.x, self.objective = x, objective
                self._on_change(x, objective, self.bound)

    def prove(self, bound: float) -> None:
        """Record a bound on the whole matrix, never on a part of it."""
        with self._lock:
            if self.bound < bound < math.inf and not self._closed:
                self.bound = bound
                self._on_change(None, self.objective, bound)

    def sketch(self, decisions: Floats) -> None:
        """Keep rough decisions, not known to be feasible, to fall back on if time runs out first."""
        self.rough = decisions

    def enough(self, gap: float) -> float:
        """The bound that would prove the best solution to be within the gap."""
        return self.objective - (gap + 1e-10) * abs(self.objective) if self.x is not None else math.inf

    def within(self, gap: float) -> bool:
        return self.bound >= self.enough(gap)

    def close(self) -> None:
        """Ignore all later reports, such as those of a solver that was abandoned."""
        with self._lock:
            self._closed = True
