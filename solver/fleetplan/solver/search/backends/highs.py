"""HiGHS, through highspy. It reports each better solution and bound, and can be interrupted."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np

from fleetplan.solver.arrays import Floats
from fleetplan.solver.errors import NumericalError, SolverError
from fleetplan.solver.highs import INFEASIBLE, STOPPED, SUB_MIP, Status, has_solution, load
from fleetplan.solver.matrix import Matrix
from fleetplan.solver.search.clock import Clock
from fleetplan.solver.search.interface import Ending, Goal, Incumbent
from fleetplan.solver.search.pace import count_check_in

FEW_NODES: dict[str, Any] = {"mip_max_nodes": 5, "mip_heuristic_run_rins": False}
_LOST_ACCURACY = (Status.kPresolveError, Status.kSolveError, Status.kPostsolveError, Status.kUnknown)


def solve(
    matrix: Matrix,
    goal: Goal,
    clock: Clock,
    best: Incumbent,
    done: Callable[[], bool] = lambda: False,
    **options: Any,
) -> Ending:
    """Solve the matrix as a plain MIP. It stops early once `done`, for a caller with other solutions."""
    highs = load(matrix, mip_rel_gap=goal.gap, time_limit=clock.remaining(), **options)
    if goal.effort.tight_tolerances:
        highs.setOptionValue("presolve", "off")
        highs.setOptionValue("mip_feasibility_tolerance", 1e-9)
    if best.x is not None:
        highs.setSolution(len(best.x), np.arange(len(best.x), dtype=np.int32), best.x)

    def check_in(event: Any) -> None:
        count_check_in(matrix)
        best.prove(event.data_out.mip_dual_bound)
        event.interrupt(clock.expired() or done())

    highs.cbMipInterrupt.subscribe(check_in)
    highs.cbMipImprovingSolution.subscribe(lambda event: best.offer(event.data_out.mip_solution))
    highs.run()
    status, info = highs.getModelStatus(), highs.getInfo()
    if status in INFEASIBLE:
        return Ending.INFEASIBLE
    if status != Status.kOptimal and status not in STOPPED:
        error = NumericalError if status in _LOST_ACCURACY else SolverError
        raise error(f"HiGHS ended with the status {highs.modelStatusToString(status)!r}.")
    if has_solution(highs):
        best.offer(highs.getSolution().col_value)
    if len(matrix.whole):
        best.prove(info.mip_dual_bound)
    elif status == Status.kOptimal:
        best.prove(info.objective_function_value)
    return Ending.SOLVED if status == Status.kOptimal else Ending.STOPPED


def solve_sub_mip(
    matrix: Matrix, gap: float, clock: Clock, start: Floats | None = None, **options: Any
) -> Floats | None:
    """The best solution found of a heuristic's small MIP. If HiGHS fails, the search goes on without it."""
    found = Incumbent(matrix)
    if start is not None:
        found.offer(start)
    with suppress(SolverError):
        solve(matrix, Goal(gap), clock, found, **SUB_MIP, **options)
    return found.x
