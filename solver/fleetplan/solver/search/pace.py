"""Lets one core keep pace with another by counts of work, so that the outcome depends on no clock."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from fleetplan.solver.matrix import Matrix

_TERMS_OF_OVERHEAD = 8000  # An iteration takes as long as if its matrix had so many more terms.
_ITERATIONS_BETWEEN_CHECK_INS = 750  # Of a MIP, roughly. They have no such overhead.
_SHARE = 0.85  # Of the leader's work. The follower then seldom keeps the leader waiting.
_leading: ContextVar["Pace | None"] = ContextVar("leading", default=None)


class Pace:
    """The work that a following thread is to do: about as much as the leading one does, within limits.

    Work is counted in simplex iterations of the follower's matrix.
    """

    def __init__(self, matrix: Matrix, least: float, most: float) -> None:
        self._iteration = _cost_of_an_iteration(matrix)
        self._least, self._most = least, most
        self._led = 0.0
        self._is_final = False
        self._changed = threading.Condition()

    @contextmanager
    def leading(self) -> Iterator[None]:
        """Count this thread's work until the block ends."""
        token = _leading.set(self)
        try:
            yield
        finally:
            _leading.reset(token)
            with self._changed:
                self._is_final = True
                self._changed.notify()

    def allows(self, done: float) -> bool:
        """Whether a follower that has done so much is to go on. If it is ahead, this waits for the leader."""
        with self._changed:
            self._changed.wait_for(lambda: done < self._allowed or done >= self._most or self._is_final)
            return done < self._allowed

    @property
    def _allowed(self) -> float:
        return min(max(self._led, self._least), self._most)

    def add(self, terms: float) -> None:
        """Record the leader's work, as the terms of its matrix times its iterations."""
        with self._changed:
            self._led += _SHARE * terms / self._iteration
            self._changed.notify()


def count_work(iterations: float, matrix: Matrix) -> None:
    """Record simplex iterations on a matrix, if this thread leads another."""
    if pace := _leading.get():
        pace.add(iterations * _cost_of_an_iteration(matrix))


def count_check_in(matrix: Matrix) -> None:
    """Record the work between two calls of a MIP's callback, since HiGHS does not count it as it goes."""
    if pace := _leading.get():
        pace.add(_ITERATIONS_BETWEEN_CHECK_INS * matrix.rows.nnz)


def _cost_of_an_iteration(matrix: Matrix) -> int:
    return int(matrix.rows.nnz) + _TERMS_OF_OVERHEAD
