"""Any of several solvers, through Pyomo. It reports only at the end, and cannot be interrupted."""

import contextlib
import logging
import math
import re
import threading
from collections.abc import Iterator
from functools import cache
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
import pyomo.environ as pyo
from pyomo.core.expr import LinearExpression

from fleetplan.solver.errors import SolverError
from fleetplan.solver.matrix import Matrix
from fleetplan.solver.search.clock import Clock
from fleetplan.solver.search.interface import Ending, Goal, Incumbent


class _Dialect(NamedTuple):
    """A solver's names in Pyomo, in order of preference, and its names for the options."""

    title: str
    interfaces: tuple[str, ...]
    gap: str
    seconds: str
    always: dict[str, Any]
    tight: dict[str, Any]


# Each gets one thread, because studies and servers already run a solve on every core.
_DIALECTS = {
    "cbc": _Dialect(
        title="CBC",
        interfaces=("cbc",),
        gap="ratioGap",
        seconds="sec",
        always={"timeMode": "elapsed"},  # By default it counts processor time, and has one thread.
        tight={"integerTolerance": 1e-9, "primalTolerance": 1e-9, "preprocess": "off"},
    ),
    "cplex": _Dialect(
        title="CPLEX",
        interfaces=("cplex_direct", "cplex"),
        gap="mip_tolerances_mipgap",
        seconds="timelimit",
        always={"threads": 1},
        tight={"mip_tolerances_integrality": 1e-9, "simplex_tolerances_feasibility": 1e-9},
    ),
    "gurobi": _Dialect(
        title="Gurobi",
        interfaces=("gurobi_direct", "gurobi"),
        gap="MIPGap",
        seconds="TimeLimit",
        always={"Threads": 1},
        tight={"IntFeasTol": 1e-9, "FeasibilityTol": 1e-9},
    ),
    "highs": _Dialect(
        title="HiGHS",
        interfaces=("appsi_highs",),
        gap="mip_rel_gap",
        seconds="time_limit",
        always={"threads": 1},
        tight={"mip_feasibility_tolerance": 1e-9, "presolve": "off"},
    ),
}
_TOO_LARGE = re.compile("size.limit", re.IGNORECASE)  # As both Gurobi and CPLEX put it.
_LICENCE = re.compile("licen[cs]", re.IGNORECASE)
# With its log off, Gurobi may give an error's number and no words.
_GUROBI_ERRORS = {10009: "Gurobi error 10009: no licence", 10010: "Gurobi error 10010: size limit exceeded"}
_Termination = pyo.TerminationCondition
_STOPPED = (
    _Termination.maxTimeLimit,
    _Termination.maxIterations,
    _Termination.userInterrupt,
    _Termination.intermediateNonInteger,
)

_ONE_AT_A_TIME = threading.Lock()  # A solve takes over the process's output and temporary files.

# The error of each shape of model that a licence has refused. A search may try again after a failure, and
# building the model each time could use up its time. The `ran_out` event of its clock identifies a search.
_REFUSALS = WeakKeyDictionary[threading.Event, dict[tuple[int, ...], str]]()

logging.getLogger("pyomo").setLevel(logging.ERROR)  # It warns on stdout, where plans are printed.


@cache
def is_installed(name: str) -> bool:
    """Whether Pyomo finds the solver. Raises SolverError if it is there but cannot start."""
    with _explained(name):
        return _interface(name) is not None


def _interface(name: str) -> Any:
    solvers = (pyo.SolverFactory(interface) for interface in _DIALECTS[name].interfaces)
    return next((solver for solver in solvers if solver.available(exception_flag=False)), None)


def solve(name: str, matrix: Matrix, goal: Goal, clock: Clock, best: Incumbent) -> Ending:
    while not _ONE_AT_A_TIME.acquire(timeout=0.05):
        if clock.expired():
            return Ending.STOPPED
    refusals = _REFUSALS.setdefault(clock.ran_out, {})
    try:
        if matrix.rows.shape in refusals:
            raise SolverError(refusals[matrix.rows.shape])
        with _explained(name):
            return _solve(name, matrix, goal, clock, best)
    except SolverError as error:
        if _LICENCE.search(str(error)):
            refusals[matrix.rows.shape] = str(error)
        if clock.cancel.is_set():  # Ctrl-C reaches a solver's own process too.
            return Ending.STOPPED
        raise
    finally:
        _ONE_AT_A_TIME.release()


@contextlib.contextmanager
def _explained(name: str) -> Iterator[None]:
    """Turn a failure into a SolverError. Pyomo lets each solver's own kinds of exception through."""
    try:
        yield
    except (SolverError, MemoryError):
        raise
    except Exception as error:
        reason = str(error) or _GUROBI_ERRORS.get(getattr(error, "errno", 0), repr(error))
        raise _failure(name, reason) from error


def _failure(name: str, reason: str) -> SolverError:
    """An error with the solver's own words, and what to do about them."""
    title, reason = _DIALECTS[name].title, " ".join(reason.split()).rstrip(".")
    if _TOO_LARGE.search(reason):
        cause = f"The model is too large for {title}'s licence"
        remedy = "Install a full licence"
    elif _LICENCE.search(reason):
        cause = f"{title} has no licence that it can use"
        remedy = "Check its licence"
    else:
        cause, remedy = f"{title} failed", "Check that it works"
    return SolverError(f"{cause} ({reason}). {remedy} where the solve runs, or use the back end highs.")


def _solve(name: str, matrix: Matrix, goal: Goal, clock: Clock, best: Incumbent) -> Ending:
    model, dialect = _model(matrix), _DIALECTS[name]
    options = {dialect.gap: goal.gap} | dialect.always
    if goal.effort.tight_tolerances:
        options |= dialect.tight
    if math.isfinite(clock.remaining()):
        options[dialect.seconds] = max(clock.remaining(), 0.01)
    results = _interface(name).solve(model, options=options, load_solutions=False)
    ending = results.solver.termination_condition
    if ending in (_Termination.infeasible, _Termination.infeasibleOrUnbounded):
        # CBC also says this when its time runs out during preprocessing.
        return Ending.STOPPED if clock.expired() else Ending.INFEASIBLE
    if ending != _Termination.optimal and ending not in _STOPPED and not clock.expired():
        raise _failure(name, _reason_given(results.solver))
    if len(results.solution) and ending != _Termination.intermediateNonInteger:
        model.solutions.load_from(results)
        best.offer(np.array([model.x[column].value or low for column, low in enumerate(matrix.lower)]))
    bound = results.problem.lower_bound
    if ending == _Termination.optimal and (name == "cbc" or not len(matrix.whole)):
        # CBC prints its bound rounded, or not at all. What it has proven is the gap.
        bound = best.objective - goal.gap * abs(best.objective)
    if isinstance(bound, float):
        best.prove(bound)
    return Ending.SOLVED if ending == _Termination.optimal else Ending.STOPPED


def _reason_given(report: Any) -> str:
    """Why a solver ended, from Pyomo's report. Only CPLEX's program fills in `error`."""
    for words in (getattr(report, "error", None), report.termination_message):
        if isinstance(words, str):
            return words
    return f"it ended with the status {report.termination_condition}"


def _model(matrix: Matrix) -> Any:
    integers = set(matrix.whole.tolist())
    lower, upper = matrix.lower.tolist(), matrix.upper.tolist()
    model = pyo.ConcreteModel()
    model.x = pyo.Var(
        range(len(lower)),
        domain=lambda _, column: pyo.Integers if column in integers else pyo.Reals,
        bounds=lambda _, column: (lower[column], upper[column]),
    )
    variables = list(model.x.values())
    model.cost = pyo.Objective(
        expr=LinearExpression(linear_coefs=matrix.cost.tolist(), linear_vars=variables)
    )
    model.rows = pyo.ConstraintList()
    for low, high, columns, weights in matrix.row_lists():
        row = LinearExpression(linear_coefs=weights, linear_vars=[variables[column] for column in columns])
        model.rows.add(row == high if low == high else (low, row, high))
    return model
