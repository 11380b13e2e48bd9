"""Any of several solvers, through Pyomo. It reports only at the end, and cannot be interrupted."""

import logging
import math
import threading
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import pyomo.environ as pyo
from pyomo.common.errors import ApplicationError, PyomoException
from pyomo.core.expr import LinearExpression

from fleetplan.solver.errors import SolverError
from fleetplan.solver.matrix import Matrix
from fleetplan.solver.search.watch import Best, Clock, Goal, Verdict


class _Dialect(NamedTuple):
    """A solver's names in Pyomo, in order of preference, and its names for the options."""

    interfaces: tuple[str, ...]
    gap: str
    seconds: str
    careful: dict[str, Any]


_DIALECTS = {
    "cbc": _Dialect(
        ("cbc",), "ratioGap", "sec", {"integerTolerance": 1e-9, "primalTolerance": 1e-9, "preprocess": "off"}
    ),
    "cplex": _Dialect(
        ("cplex_direct", "cplex"),
        "mip_tolerances_mipgap",
        "timelimit",
        {"mip_tolerances_integrality": 1e-9, "simplex_tolerances_feasibility": 1e-9},
    ),
    "gurobi": _Dialect(
        ("gurobi_direct", "gurobi"), "MIPGap", "TimeLimit", {"IntFeasTol": 1e-9, "FeasibilityTol": 1e-9}
    ),
    "highs": _Dialect(
        ("appsi_highs",), "mip_rel_gap", "time_limit", {"mip_feasibility_tolerance": 1e-9, "presolve": "off"}
    ),
}
_Ending = pyo.TerminationCondition
_STOPPED = (
    _Ending.maxTimeLimit,
    _Ending.maxIterations,
    _Ending.userInterrupt,
    _Ending.intermediateNonInteger,
)

_TURN = threading.Lock()  # Pyomo takes over the process's output and temporary files while it solves.

logging.getLogger("pyomo").setLevel(logging.ERROR)  # It warns on stdout, where plans are printed.


@cache
def is_installed(name: str) -> bool:
    return _interface(name) is not None


def _interface(name: str) -> Any:
    solvers = (pyo.SolverFactory(interface) for interface in _DIALECTS[name].interfaces)
    return next((solver for solver in solvers if solver.available(exception_flag=False)), None)


def solve(name: str, matrix: Matrix, goal: Goal, clock: Clock, best: Best) -> Verdict:
    while not _TURN.acquire(timeout=0.05):
        if clock.expired():
            return Verdict.STOPPED
    try:
        return _solve(name, matrix, goal, clock, best)
    finally:
        _TURN.release()


def _solve(name: str, matrix: Matrix, goal: Goal, clock: Clock, best: Best) -> Verdict:
    model, dialect = _model(matrix), _DIALECTS[name]
    options = {dialect.gap: goal.gap} | (dialect.careful if goal.careful else {})
    if math.isfinite(clock.remaining()):
        options[dialect.seconds] = max(clock.remaining(), 0.01)
    try:
        results = _interface(name).solve(model, options=options, load_solutions=False)
    except (ApplicationError, PyomoException, RuntimeError) as error:
        if clock.cancel.is_set():  # Ctrl-C reaches a solver's own process too.
            return Verdict.STOPPED
        raise SolverError(f"{name} failed: {error}") from error
    ending = results.solver.termination_condition
    if ending in (_Ending.infeasible, _Ending.infeasibleOrUnbounded):
        # CBC also says this when its time runs out during preprocessing.
        return Verdict.STOPPED if clock.expired() else Verdict.INFEASIBLE
    if ending != _Ending.optimal and ending not in _STOPPED and not clock.expired():
        raise SolverError(f"{name} ended with {ending}.")
    if len(results.solution) and ending != _Ending.intermediateNonInteger:
        model.solutions.load_from(results)
        best.offer(np.array([model.x[column].value or low for column, low in enumerate(matrix.lower)]))
    bound = results.problem.lower_bound
    if ending == _Ending.optimal and (name == "cbc" or not len(matrix.whole)):
        # CBC prints its bound rounded, or not at all. What it has proven is the gap.
        bound = best.objective - goal.gap * abs(best.objective)
    if isinstance(bound, float):
        best.prove(bound)
    return Verdict.SOLVED if ending == _Ending.optimal else Verdict.STOPPED


def _model(matrix: Matrix) -> Any:
    whole, lower, upper = set(matrix.whole.tolist()), matrix.lower.tolist(), matrix.upper.tolist()
    model = pyo.ConcreteModel()
    model.x = pyo.Var(
        range(len(lower)),
        domain=lambda _, column: pyo.Integers if column in whole else pyo.Reals,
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
