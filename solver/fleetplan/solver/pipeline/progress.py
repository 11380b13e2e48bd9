"""Tells a caller how a solve is going."""

import math
import time
from collections.abc import Callable

from fleetplan.v1 import Phase, Progress

_SECONDS_BETWEEN_BOUNDS = 0.1


class ProgressReporter:
    """Passes on every new phase and better objective, but a better bound only now and then."""

    def __init__(self, listener: Callable[[Progress], None] | None) -> None:
        self._listener = listener
        self._began = self._last_sent = time.monotonic()
        self._phase = Phase.PHASE_UNSPECIFIED
        self._objective = math.inf
        self._bound = -math.inf

    def enter(self, phase: Phase.ValueType) -> None:
        self._phase = phase
        self._send()

    def improve(self, objective: float, bound: float) -> None:
        better = objective < self._objective
        self._objective = min(objective, self._objective)
        self._bound = max(self._bound, min(bound, self._objective))
        if better or time.monotonic() > self._last_sent + _SECONDS_BETWEEN_BOUNDS:
            self._send()

    def _send(self) -> None:
        if self._listener is None:
            return
        self._last_sent = time.monotonic()
        progress = Progress(phase=self._phase)
        progress.elapsed.FromNanoseconds(int((self._last_sent - self._began) * 1e9))
        if math.isfinite(self._objective):
            progress.objective = self._objective
        if math.isfinite(self._bound):
            progress.lower_bound = self._bound
        if math.isfinite(gap := self._objective - self._bound):
            progress.relative_gap = max(gap, 0) / max(abs(self._objective), 1)
        self._listener(progress)
