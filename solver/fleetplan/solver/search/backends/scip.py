"""SCIP, through OR-Tools. It can be interrupted, and reports only at the end.

This uses the older linear solver interface. MathOpt's callbacks and interrupter for SCIP print errors on
every solve in OR-Tools 9.15.
"""

import math
import threading
from typing import Any

import numpy as np
from ortools.linear_solver import linear_solver_pb2
from ortools.linear_solver.pywraplp import MPSolverParameters, Solver

from fleetplan.solver.errors import NumericalError, SolverError
from fleetplan.solver.matrix import Matrix
from fleetplan.solver.search.clock import Clock
from fleetplan.solver.search.interface import Ending, Goal, Incumbent

_SCIP_INFINITY = 1e20


def solve(matrix: Matrix, goal: Goal, clock: Clock, best: Incumbent) -> Ending:
    solver = Solver.CreateSolver("SCIP")
    if error := solver.LoadModelFromProto(_model(matrix)):
        raise SolverError(f"SCIP refused the model: {error}")
    variables = solver.variables()
    solver.SetSolverSpecificParametersAsString("misc/catchctrlc = FALSE")
    parameters = MPSolverParameters()
    parameters.SetDoubleParam(parameters.RELATIVE_MIP_GAP, goal.gap)
    if goal.effort.tight_tolerances:
        parameters.SetIntegerParam(parameters.PRESOLVE, parameters.PRESOLVE_OFF)
        parameters.SetDoubleParam(parameters.PRIMAL_TOLERANCE, 1e-9)
    if math.isfinite(clock.remaining()):
        solver.SetTimeLimit(max(int(1000 * clock.remaining()), 1))
    if best.x is not None:
        solver.SetHint(variables, best.x.tolist())
    finished = threading.Event()

    def relay_cancel() -> None:
        while not finished.wait(0.02):
            if clock.cancel.is_set():
                solver.InterruptSolve()

    threading.Thread(target=relay_cancel, daemon=True).start()
    try:
        status = solver.Solve(parameters)
    finally:
        finished.set()
    if status == Solver.INFEASIBLE:
        return Ending.INFEASIBLE
    if status in (Solver.OPTIMAL, Solver.FEASIBLE):
        best.offer(np.array([variable.solution_value() for variable in variables]))
        if abs(bound := solver.Objective().BestBound()) < _SCIP_INFINITY:
            best.prove(bound)
    elif status != Solver.NOT_SOLVED and not clock.expired():
        error = NumericalError if status == Solver.ABNORMAL else SolverError
        raise error(f"SCIP ended with status {status}.")
    return Ending.SOLVED if status == Solver.OPTIMAL else Ending.STOPPED


def _model(matrix: Matrix) -> Any:
    model = linear_solver_pb2.MPModelProto()
    integers = set(matrix.whole.tolist())
    for column, (cost, lower, upper) in enumerate(zip(matrix.cost, matrix.lower, matrix.upper, strict=True)):
        model.variable.add(
            objective_coefficient=cost, lower_bound=lower, upper_bound=upper, is_integer=column in integers
        )
    for lower, upper, columns, weights in matrix.row_lists():
        model.constraint.add(lower_bound=lower, upper_bound=upper, var_index=columns, coefficient=weights)
    return model
