"""What passes between a search and any solver: the goal, the best solution and bound, and the ending."""

import math
import threading
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto

import numpy as np

from fleetplan.solver.arrays import Floats
from fleetplan.solver.matrix import Matrix

# It gets the new solution, or None if only the bound has moved, and then the objective and the bound.
OnChange = Callable[[Floats | None, float, float], None]


@dataclass(frozen=True)
class Effort:
    """How hard a search tries. By default it goes on until its gap is proven."""

    work_limit: float = math.inf  # In units of a quick search's work. Only the default search heeds it.
    tight_tolerances: bool = False  # Also without presolve. It is slow, and for an answer that is in doubt.

    @property
    def is_quick(self) -> bool:
        """Whether the search ends on a count of work, even if the gap is not proven."""
        return self.work_limit < math.inf


FULL_EFFORT = Effort()
QUICK_EFFORT = Effort(work_limit=1)
BRIEF_EFFORT = Effort(work_limit=1 / 3)  # For a solve that is one of many: a dive or two, and no polishing.


@dataclass(frozen=True)
class Goal:
    """What a search is asked for: a solution that is proven to lie within a relative gap."""

    gap: float
    effort: Effort = FULL_EFFORT
    guess: Floats | None = None  # Decisions to start from. They need not be feasible.
    bound: float = -math.inf  # A lower bound that is already proven.
    with_lazy_rows: bool = False  # The back end gets the matrix with its lazy rows, and sees to them itself.


class Ending(Enum):
    """How a search ended."""

    SOLVED = auto()  # Within the gap, or at the end of a quick search.
    INFEASIBLE = auto()
    STOPPED = auto()


class Incumbent:
    """The best solution and bound so far. Solvers report to it in the costs of the matrix that they got."""

    def __init__(self, matrix: Matrix, on_change: OnChange = lambda *_: None) -> None:
        self.x: Floats | None = None
        self.rough: Floats | None = None  # Decisions, perhaps infeasible, to fall back on if time runs out.
        self.objective = math.inf
        self.bound = -math.inf
        self._cost, self._integers = matrix.cost, matrix.whole
        self._on_change = on_change
        self._lock = threading.Lock()
        self._closed = False

    def offer(self, solution: Floats) -> None:
        x = np.array(solution, dtype=float)
        x[self._integers] = np.round(x[self._integers])
        objective = float(self._cost @ x)
        with self._lock:
            if objective < self.objective and not self._closed:
                self.x, self.objective = x, objective
                self._on_change(x, objective, self.bound)

    def prove(self, bound: float) -> None:
        """Record a bound that holds for every solution of the matrix."""
        with self._lock:
            if self.bound < bound < math.inf and not self._closed:
                self.bound = bound
                self._on_change(None, self.objective, bound)

    def bound_needed(self, gap: float) -> float:
        """The bound that would prove the best solution to be within the gap."""
        return self.objective - (gap + 1e-10) * abs(self.objective) if self.x is not None else math.inf

    def within(self, gap: float) -> bool:
        return self.bound >= self.bound_needed(gap)

    def close(self) -> None:
        """Ignore all later reports, such as those of a solver that was abandoned."""
        with self._lock:
            self._closed = True
