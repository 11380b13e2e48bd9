"""HiGHS, through highspy. It reports each better plan and bound, and can be interrupted."""

from collections.abc import Callable
from typing import Any

import highspy
import numpy as np

from fleetplan.solver.errors import SolverError
from fleetplan.solver.matrix import Matrix
from fleetplan.solver.search.watch import Best, Clock, Goal, Verdict

Status = highspy.HighsModelStatus
INFEASIBLE = (Status.kInfeasible, Status.kUnboundedOrInfeasible)  # No matrix here is unbounded.
STOPPED = (Status.kTimeLimit, Status.kInterrupt, Status.kSolutionLimit, Status.kIterationLimit)
# For a small MIP that is one of many, and need not be solved to the end.
QUICK: dict[str, Any] = {
    "mip_allow_restart": False,
    "mip_detect_symmetry": False,
    "mip_pscost_minreliable": 0,
    "mip_heuristic_run_feasibility_jump": False,
    "mip_heuristic_run_root_reduced_cost": False,
}


def load(matrix: Matrix, *, integer: bool = True, **options: bool | int | float | str) -> Any:
    """A silent, single-threaded Highs object that holds the matrix."""
    highs: Any = highspy.Highs()
    for name, value in {"output_flag": False, "threads": 1, **options}.items():
        highs.setOptionValue(name, value)
    integrality = np.zeros(len(matrix.cost), dtype=np.int32)
    integrality[matrix.whole] = integer
    rows = matrix.rows
    status = highs.passModel(
        len(matrix.cost),
        len(matrix.row_upper),
        rows.nnz,
        int(highspy.MatrixFormat.kRowwise),
        int(highspy.ObjSense.kMinimize),
        0.0,
        matrix.cost,
        matrix.lower,
        matrix.upper,
        matrix.row_lower,
        matrix.row_upper,
        rows.indptr.astype(np.int32),
        rows.indices.astype(np.int32),
        rows.data,
        integrality,
    )
    if status == highspy.HighsStatus.kError:
        raise SolverError("HiGHS refused the model. Look for figures that are absurdly large or small.")
    return highs


def has_solution(highs: Any) -> bool:
    return bool(highs.getInfo().primal_solution_status == highspy.kSolutionStatusFeasible)


def solve(
    matrix: Matrix,
    goal: Goal,
    clock: Clock,
    best: Best,
    done: Callable[[], bool] = lambda: False,
    **options: Any,
) -> Verdict:
    """The plain MIP. It also stops once `done`, for a caller who knows of a better plan or bound."""
    highs = load(matrix, mip_rel_gap=goal.gap, time_limit=clock.remaining(), **options)
    if goal.careful:
        highs.setOptionValue("presolve", "off")
        highs.setOptionValue("mip_feasibility_tolerance", 1e-9)
    if best.x is not None:
        highs.setSolution(len(best.x), np.arange(len(best.x), dtype=np.int32), best.x)

    def check_in(event: Any) -> None:
        best.prove(event.data_out.mip_dual_bound)
        event.interrupt(clock.expired() or done())

    highs.cbMipInterrupt.subscribe(check_in)
    highs.cbMipImprovingSolution.subscribe(lambda event: best.offer(event.data_out.mip_solution))
    highs.run()
    status, info = highs.getModelStatus(), highs.getInfo()
    if status in INFEASIBLE:
        return Verdict.INFEASIBLE
    if status != Status.kOptimal and status not in STOPPED:
        raise SolverError(f"HiGHS ended with the status {highs.modelStatusToString(status)!r}.")
    if has_solution(highs):
        best.offer(highs.getSolution().col_value)
    if len(matrix.whole):
        best.prove(info.mip_dual_bound)
    elif status == Status.kOptimal:
        best.prove(info.objective_function_value)
    return Verdict.SOLVED if status == Status.kOptimal else Verdict.STOPPED
