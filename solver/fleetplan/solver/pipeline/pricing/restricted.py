"""Searches in which some decisions are not the optimizer's to make."""

import math
import threading
import time
from dataclasses import replace

import numpy as np

from fleetplan.solver.arrays import Bools, Floats
from fleetplan.solver.diagnostics.attempts import Attempt, StrictSearch
from fleetplan.solver.diagnostics.closest import closest_solution
from fleetplan.solver.matrix import Role
from fleetplan.solver.model import Formulation
from fleetplan.solver.pipeline.audited import audited
from fleetplan.solver.pipeline.prepare import Prepared
from fleetplan.solver.pipeline.timing import seconds_of, why_stopped
from fleetplan.solver.results import decisions_of, evaluate
from fleetplan.solver.results.trim import with_fewest_hourly_gpus
from fleetplan.solver.search import Clock, Goal, Outcome
from fleetplan.solver.search.backends import load_backend
from fleetplan.v1 import Plan, StopReason

_SHARE_TO_SEARCH = 0.8  # Of the time to the deadline. The rest is for finishing the plan.
_TOLERANCE = 1e-7


class RestrictedSearch:
    """Searches in which part of the plan is fixed. All of them share one time limit."""

    def __init__(self, prepared: Prepared, cancel: threading.Event, deadline: float = math.inf) -> None:
        self.backend = load_backend(prepared.options.backend)
        self.goal = Goal(prepared.options.relative_gap)
        now = time.monotonic()
        seconds = min(seconds_of(prepared.options), _SHARE_TO_SEARCH * (deadline - now))
        self.clock = Clock(now + seconds, now + 1.1 * seconds, cancel)

    @property
    def reason(self) -> StopReason.ValueType:
        if not self.clock.ran_out.is_set():
            return StopReason.STOP_REASON_FINISHED
        return why_stopped(self.clock.cancel)

    def best(self, formulation: Formulation, goal: Goal | None = None) -> tuple[Plan | None, Outcome]:
        """The audited plan, if one is found. It states no bound, since part of the problem is held."""
        matrix = _for_search(formulation).matrix

        def confirm(outcome: Outcome, _: Attempt) -> tuple[Plan | None, Outcome]:
            if outcome.x is None:
                return None, outcome
            x = with_fewest_hourly_gpus(formulation, outcome.x)
            return audited(evaluate(formulation, decisions_of(formulation, x))), outcome

        return StrictSearch(formulation, matrix, self.backend, goal or self.goal, self.clock).confirmed(
            confirm
        )

    def closest(self, lenient: Formulation, *, cheapest: bool = False) -> Floats | None:
        """The solution that falls least short, of a formulation that allows any shortfall."""
        posed = _for_search(lenient)
        return closest_solution(posed, self.backend, self.goal, self.clock, cheapest=cheapest).x


def decision_columns(formulation: Formulation, *tables: str) -> Bools:
    """Which columns are decisions of the tables named, or of any table if none is."""
    chosen = np.zeros(formulation.model.columns, dtype=bool)
    for decision in formulation.model.decisions:
        chosen[decision.amounts.columns] = not tables or decision.table in tables
    return chosen


def fixed(formulation: Formulation, columns: Bools, x: Floats) -> Formulation:
    """The formulation with these columns fixed at x by their bounds. It suits one that leaves little open."""
    return replace(formulation, matrix=formulation.matrix.fixed(columns, x))


def _for_search(formulation: Formulation) -> Formulation:
    """The formulation without hints, if columns are fixed, since the plain solver is then quickest."""
    matrix = formulation.matrix
    held = (matrix.lower == matrix.upper) & (matrix.role != Role.CONSTANT)
    if not held.any():
        return formulation
    role = np.where(held, Role.FLOW, matrix.role)  # A given count need not be a whole lot.
    return replace(formulation, matrix=replace(matrix, role=role, hints=None))


def unserved(lenient: Formulation, decisions: Floats) -> Floats:
    """The solution in which these decisions are taken and nothing is allocated."""
    x = decisions.copy()
    lenient.model.complete(x)
    service = lenient.fleet.service
    demand, buffer = service.shortfalls(x)
    service.unserved.assign(x, demand)
    service.missing_buffer.assign(x, buffer)
    return x


def broken_rows(formulation: Formulation, x: Floats) -> Bools:
    """Which rows of the horizon x breaks. The tail can always be solved to fit."""
    matrix = formulation.matrix
    activity = matrix.rows @ x
    broken = (activity > matrix.row_upper + _TOLERANCE) | (activity < matrix.row_lower - _TOLERANCE)
    return np.asarray(broken & ~formulation.tail_rows)
