"""SCIP, through OR-Tools' MathOpt. It reports each better plan, and can be interrupted."""

import datetime
import math
import threading
from typing import Any

import numpy as np
from ortools.math_opt import model_pb2
from ortools.math_opt.python import mathopt
from ortools.util.python.solve_interrupter import SolveInterrupter

from fleetplan.solver.errors import SolverError
from fleetplan.solver.matrix import Matrix
from fleetplan.solver.search.watch import Best, Clock, Goal, Verdict

_VERDICTS = {
    mathopt.TerminationReason.OPTIMAL: Verdict.SOLVED,
    mathopt.TerminationReason.INFEASIBLE: Verdict.INFEASIBLE,
    mathopt.TerminationReason.INFEASIBLE_OR_UNBOUNDED: Verdict.INFEASIBLE,
    mathopt.TerminationReason.FEASIBLE: Verdict.STOPPED,
    mathopt.TerminationReason.NO_SOLUTION_FOUND: Verdict.STOPPED,
}


def solve(matrix: Matrix, goal: Goal, clock: Clock, best: Best) -> Verdict:
    model = _model(matrix)
    variables = list(model.variables())
    parameters = mathopt.SolveParameters(relative_gap_tolerance=goal.gap, threads=1)
    parameters.gscip.bool_params["misc/catchctrlc"] = False
    if math.isfinite(clock.remaining()):
        parameters.time_limit = datetime.timedelta(seconds=clock.remaining())
    if goal.careful:
        parameters.presolve = mathopt.Emphasis.OFF
        parameters.gscip.real_params["numerics/feastol"] = 1e-9
    hints = [] if best.x is None else [mathopt.SolutionHint(dict(zip(variables, best.x, strict=True)))]

    def found(data: Any) -> Any:
        best.offer(np.array([data.solution[variable] for variable in variables]))
        best.prove(data.mip_stats.dual_bound)
        return mathopt.CallbackResult()

    interrupter, finished = SolveInterrupter(), threading.Event()

    def relay_cancel() -> None:
        while not finished.wait(0.05):
            if clock.cancel.is_set():
                interrupter.interrupt()

    threading.Thread(target=relay_cancel, daemon=True).start()
    try:
        result = mathopt.solve(
            model,
            mathopt.SolverType.GSCIP,
            params=parameters,
            model_params=mathopt.ModelSolveParameters(solution_hints=hints),
            callback_reg=mathopt.CallbackRegistration(events={mathopt.Event.MIP_SOLUTION}),
            cb=found,
            interrupter=interrupter,
        )
    except (AttributeError, RuntimeError, ValueError) as error:
        # MathOpt trips over its own errors, and leaves the real one as the context.
        raise SolverError(f"SCIP failed: {error.__context__ or error}") from error
    finally:
        finished.set()
    if result.termination.reason not in _VERDICTS:
        raise SolverError(f"SCIP ended with {result.termination.reason.name}: {result.termination.detail}")
    if result.has_primal_feasible_solution():
        best.offer(np.array(result.variable_values(variables)))
    best.prove(result.termination.objective_bounds.dual_bound)
    return _VERDICTS[result.termination.reason]


def _model(matrix: Matrix) -> Any:
    proto = model_pb2.ModelProto()
    columns = np.arange(len(matrix.cost))
    proto.variables.ids.extend(columns.tolist())
    proto.variables.lower_bounds.extend(matrix.lower.tolist())
    proto.variables.upper_bounds.extend(matrix.upper.tolist())
    proto.variables.integers.extend(np.isin(columns, matrix.whole).tolist())
    priced = np.flatnonzero(matrix.cost)
    proto.objective.linear_coefficients.ids.extend(priced.tolist())
    proto.objective.linear_coefficients.values.extend(matrix.cost[priced].tolist())
    proto.linear_constraints.ids.extend(range(len(matrix.row_upper)))
    proto.linear_constraints.lower_bounds.extend(matrix.row_lower.tolist())
    proto.linear_constraints.upper_bounds.extend(matrix.row_upper.tolist())
    terms = matrix.rows.sorted_indices().tocoo()
    proto.linear_constraint_matrix.row_ids.extend(terms.row.tolist())
    proto.linear_constraint_matrix.column_ids.extend(terms.col.tolist())
    proto.linear_constraint_matrix.coefficients.extend(terms.data.tolist())
    return mathopt.Model.from_model_proto(proto)
