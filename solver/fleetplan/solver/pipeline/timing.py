"""How a solve shares out its time, and why it ended.

The time limit ends the search. The finished plan is due a fifth of the limit and a second later, or at the
caller's deadline if that is sooner. Where finishing would take longer than that, the search ends earlier.
"""

import math
import threading
import time
from collections.abc import Sequence

import numpy as np

from fleetplan.solver.matrix import Matrix, Role
from fleetplan.solver.search import Clock
from fleetplan.solver.search.clock import OutOfTimeError
from fleetplan.v1 import SolveOptions, StopReason

DEFAULT_SECONDS = 60
DEFAULT_STUDY_SECONDS = 3600  # For all its solves, each of which still gets the default above.
MAX_SECONDS = 7 * 24 * 3600

_SHARE_TO_FINISH = 0.2  # Of the time limit, or after a cancel of the time so far.
_SECONDS_TO_FINISH = 1  # A command needs one more, to start and to print.
_SECONDS_TO_FINISH_AFTER_A_CANCEL = 5
_SECONDS_OVERDUE = 0.25  # By which a plan may be late before it is given up.
_SECONDS_OVERDUE_TO_SALVAGE = 1

# What evaluating a plan takes.
_FINISHING_SECONDS = 0.04
_FINISHING_SECONDS_PER_COLUMN = 6e-5
_FINISHING_SECONDS_PER_COUNT = 1e-3
_FINISHING_SECONDS_PER_LAZY_COLUMN = 2e-5
_FINISHING_SECONDS_PER_LAZY_PERIOD = 0.01
_SHARE_OF_FORMULATING = 0.5  # Of the time that formulating took, to allow for a slow or busy machine.


def seconds_of(options: SolveOptions) -> float:
    return options.time_limit.seconds + options.time_limit.nanos / 1e9


def limit_of(options: SolveOptions | None, default: float) -> float:
    """The time limit of options that are not yet checked, or the default if they state no valid one."""
    return seconds if options and 0 < (seconds := seconds_of(options)) <= MAX_SECONDS else default


def seconds_until_due(limit: float) -> float:
    """How long a request with this time limit may take in all."""
    return (1 + _SHARE_TO_FINISH) * limit + _SECONDS_TO_FINISH


class Timetable:
    """When each phase of one solve must end. Make it just before formulating, after `spent` seconds."""

    def __init__(
        self, options: SolveOptions, deadline: float, cancel: threading.Event, spent: float = 0
    ) -> None:
        self._options = options
        self._cancel = cancel
        self._limit = seconds_of(options)
        self._formulating_from = time.monotonic()
        self._began = self._formulating_from - spent
        self._due = min(deadline, self._began + seconds_until_due(self._limit))

    def formulating(self) -> Clock:
        """The clock for formulating scenarios. It leaves as long again to find and evaluate a plan."""
        halfway = (self._formulating_from + self._due) / 2
        return Clock(min(self._began + self._limit, halfway), cancel=self._cancel)

    def searching(self, matrices: Sequence[Matrix]) -> Clock:
        """The search's clock, once the matrices are made. It leaves time to evaluate a plan for each."""
        formulating = time.monotonic() - self._formulating_from
        due = self._due - _seconds_to_evaluate(matrices) - _SHARE_OF_FORMULATING * formulating
        for matrix in matrices:
            due -= min(_FINISHING_SECONDS_PER_COUNT * int((matrix.role == Role.COUNT).sum()), 1)
        # A back end that reports only at its end needs time to do so.
        handing_over = 0 if self._options.backend == "highs" else min(0.15 * (due - self._began), 2)
        stop_at = min(self._began + self._limit, due - handing_over)
        return Clock(stop_at, min(stop_at + max(1, 0.1 * self._limit), due), self._cancel)

    def may_salvage(self, matrices: Sequence[Matrix]) -> bool:
        """Whether there is time to evaluate what a search that found no solution leaves."""
        now = time.monotonic()
        due = min(self._due, now + _SECONDS_TO_FINISH if self._cancel.is_set() else math.inf)
        return now + _seconds_to_evaluate(matrices) <= due + _SECONDS_OVERDUE_TO_SALVAGE

    def check_finishing(self) -> None:
        """The `TimeCheck` for evaluating scenarios. A cancel asks for the plan, so it leaves some time."""
        now = time.monotonic()
        if self._cancel.is_set():
            grace = _SHARE_TO_FINISH * (now - self._began) + _SECONDS_TO_FINISH_AFTER_A_CANCEL
            self._due = min(self._due, now + grace)
        if now > self._due + _SECONDS_OVERDUE:
            raise OutOfTimeError


def _seconds_to_evaluate(matrices: Sequence[Matrix]) -> float:
    return sum(
        _FINISHING_SECONDS
        + _FINISHING_SECONDS_PER_COLUMN * int((~matrix.lazy).sum())
        + _FINISHING_SECONDS_PER_LAZY_COLUMN * int(matrix.lazy.sum())
        + _FINISHING_SECONDS_PER_LAZY_PERIOD * len(np.unique(matrix.period[matrix.lazy]))
        for matrix in matrices
    )


def why_stopped(cancel: threading.Event) -> StopReason.ValueType:
    return StopReason.STOP_REASON_STOPPED if cancel.is_set() else StopReason.STOP_REASON_TIME_LIMIT
