"""Searches in which some decisions are not the optimizer's to make."""

import math
import threading
import time
from dataclasses import replace

import numpy as np
from scipy import sparse

from fleetplan.solver.arrays import Bools, Floats, Ints
from fleetplan.solver.diagnostics.closest import closest_solution
from fleetplan.solver.diagnostics.strict import strict_search
from fleetplan.solver.matrix import Role
from fleetplan.solver.model import Formulation
from fleetplan.solver.pipeline.attempts import WITH_TRUE_BUDGETS, Attempt, audited, first_success
from fleetplan.solver.pipeline.prepare import Prepared
from fleetplan.solver.pipeline.timing import seconds_of, why_stopped
from fleetplan.solver.results import decisions_of, evaluate
from fleetplan.solver.results.trim import with_fewest_hourly_gpus
from fleetplan.solver.search import Clock, Goal, Outcome
from fleetplan.solver.search.backends import load_backend
from fleetplan.v1 import Plan, StopReason

_SHARE_TO_SEARCH = 0.8  # Of the time to the deadline. The rest is for finishing the plan.
_TOLERANCE = 1e-7


class Searcher:
    """All its searches share one time limit."""

    def __init__(self, prepared: Prepared, cancel: threading.Event, deadline: float = math.inf) -> None:
        self.backend, self.goal = load_backend(prepared.options.backend), Goal(prepared.options.relative_gap)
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

        def run(attempt: Attempt) -> tuple[Plan | None, Outcome]:
            posed = attempt.applied_to(goal or self.goal)
            outcome = strict_search(formulation, matrix, self.backend, posed, self.clock)
            if outcome.x is None:
                return None, outcome
            x = with_fewest_hourly_gpus(formulation, outcome.x)
            return audited(evaluate(formulation, decisions_of(formulation, x))), outcome

        return first_success(run, WITH_TRUE_BUDGETS)

    def closest(self, lenient: Formulation, *, cheapest: bool = False) -> Floats | None:
        return closest_solution(
            _for_search(lenient), self.backend, self.goal, self.clock, cheapest=cheapest
        ).x


def decision_columns(formulation: Formulation, *tables: str) -> Bools:
    """Those of the tables named, or else of all."""
    chosen = np.zeros(formulation.model.columns, dtype=bool)
    for decision in formulation.model.decisions:
        chosen[decision.amounts.columns] = not tables or decision.table in tables
    return chosen


def fixed(formulation: Formulation, columns: Bools, x: Floats) -> Formulation:
    """For when little is left to choose."""
    matrix = formulation.matrix
    lower, upper = (np.where(columns, x, bound) for bound in (matrix.lower, matrix.upper))
    return replace(formulation, matrix=replace(matrix, lower=lower, upper=upper))


def _for_search(formulation: Formulation) -> Formulation:
    """With decisions fixed, the plain solver is quickest. A count that is no whole lot must not stop it."""
    matrix = formulation.matrix
    if not (held := (matrix.lower == matrix.upper) & (matrix.role != Role.CONSTANT)).any():
        return formulation
    return replace(
        formulation, matrix=replace(matrix, role=np.where(held, Role.FLOW, matrix.role), hints=None)
    )


def bounded(formulation: Formulation, sums: sparse.csr_array, least: Floats, most: Floats) -> Formulation:
    """With least <= sums @ x <= most."""
    return replace(
        formulation,
        matrix=formulation.matrix.with_rows(sums, most, least),
        row_scale=np.concatenate([formulation.row_scale, np.ones(len(most))]),
    )


def rows_for(formulation: Formulation, columns: Ints) -> sparse.csr_array:
    return sparse.csr_array(sparse.eye_array(formulation.model.columns, format="csr")[columns])


def unserved(lenient: Formulation, decisions: Floats) -> Floats:
    """The solution in which these decisions are taken and nothing is allocated."""
    x, service = decisions.copy(), lenient.fleet.service
    lenient.model.complete(x)
    for columns, amounts in zip(
        (service.unserved, service.missing_buffer), service.shortfalls(x), strict=True
    ):
        columns.assign(x, amounts)
    return x


def broken_rows(formulation: Formulation, x: Floats) -> Bools:
    """Those of the horizon. The tail can always be solved to fit."""
    matrix = formulation.matrix
    activity = matrix.rows @ x
    broken = (activity > matrix.row_upper + _TOLERANCE) | (activity < matrix.row_lower - _TOLERANCE)
    return np.asarray(broken & ~formulation.tail_rows)
