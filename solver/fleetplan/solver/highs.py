"""Loads a matrix into HiGHS, and names the statuses and options that the rest of the solver uses."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

import highspy
import numpy as np

from fleetplan.solver.errors import SolverError
from fleetplan.solver.matrix import Matrix

Result = TypeVar("Result")
Status = highspy.HighsModelStatus
BASIC = highspy.HighsBasisStatus.kBasic
INFEASIBLE = (Status.kInfeasible, Status.kUnboundedOrInfeasible)  # No matrix here is unbounded.
STOPPED = (Status.kTimeLimit, Status.kInterrupt, Status.kSolutionLimit, Status.kIterationLimit)
# Options for a small MIP that is one of many, and need not be solved to the end.
SUB_MIP: dict[str, Any] = {
    "mip_allow_restart": False,
    "mip_detect_symmetry": False,
    "mip_pscost_minreliable": 0,
    "mip_heuristic_run_feasibility_jump": False,
    "mip_heuristic_run_root_reduced_cost": False,
}
# Options for one with so few integers that branching finds its solutions sooner than any heuristic.
BRANCHING_ONLY = {**SUB_MIP, "mip_heuristic_run_rens": False, "mip_heuristic_run_rins": False}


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


def in_own_thread(work: Callable[..., Result], *arguments: Any) -> Result:
    """The result of work that calls HiGHS, run in a fresh thread.

    HiGHS fixes its number of threads once for each calling thread, and the caller's may be set otherwise.
    """
    with ThreadPoolExecutor(1) as own_thread:
        return own_thread.submit(work, *arguments).result()
