"""The planner as a plain library: a Problem in, a Plan out.

Each function raises `fleetplan.v1.InvalidInputError` for bad input, except `validate`, which returns it.
`catalog` is always an overlay on the built-in catalog.
"""

import threading
import time
from collections.abc import Callable

from fleetplan import v1
from fleetplan.solver.errors import SolverError
from fleetplan.solver.executor import Executor
from fleetplan.solver.export import ModelFormat, model_text
from fleetplan.solver.inputs.resolve.catalog import get_catalog
from fleetplan.solver.pipeline.finish import out_of_time
from fleetplan.solver.pipeline.prepare import UnpreparedError, prepare, sizing_of, validation_of
from fleetplan.solver.pipeline.solve import solve
from fleetplan.solver.pipeline.timing import DEFAULT_SECONDS, limit_of, seconds_until_due
from fleetplan.solver.search import Clock
from fleetplan.solver.search.clock import time_check
from fleetplan.solver.study import Study
from fleetplan.v1 import (
    Catalog,
    Plan,
    Problem,
    Progress,
    SizeWorkloadRequest,
    SizeWorkloadResponse,
    SolveOptions,
    ValidateProblemResponse,
)

__all__ = [
    "SolverError",
    "diff_plans",
    "evaluate_plan",
    "explain_plan",
    "export_model",
    "find_alternatives",
    "get_catalog",
    "plan",
    "report_accounts",
    "roll_problem",
    "run_backtest",
    "run_what_ifs",
    "sample_futures",
    "size",
    "stress_test_plan",
    "trace_frontier",
    "validate",
]

report_accounts = Study(v1.ReportAccountsRequest, v1.ReportAccountsResponse)
evaluate_plan = Study(v1.EvaluatePlanRequest, v1.EvaluatePlanResponse)
explain_plan = Study(v1.ExplainPlanRequest, v1.ExplainPlanResponse)
find_alternatives = Study(v1.FindAlternativesRequest, v1.FindAlternativesResponse)
run_what_ifs = Study(v1.RunWhatIfsRequest, v1.RunWhatIfsResponse)
roll_problem = Study(v1.RollProblemRequest, v1.RollProblemResponse)
diff_plans = Study(v1.DiffPlansRequest, v1.DiffPlansResponse)
run_backtest = Study(v1.RunBacktestRequest, v1.RunBacktestResponse)
sample_futures = Study(v1.SampleFuturesRequest, v1.SampleFuturesResponse)
stress_test_plan = Study(v1.StressTestPlanRequest, v1.StressTestPlanResponse)
trace_frontier = Study(v1.TraceFrontierRequest, v1.TraceFrontierResponse)


def plan(
    problem: Problem,
    options: SolveOptions | None = None,
    *,
    catalog: Catalog | None = None,
    saved_plan: Plan | None = None,
    on_progress: Callable[[Progress], None] | None = None,
    cancel: threading.Event | None = None,
    executor: Executor | None = None,
) -> Plan:
    """Make an audited plan. Infeasible is a status of the plan, not an exception.

    The search goes on from `saved_plan`. If that is still sound, the answer costs no more than it does.
    `on_progress` may be called from another thread. Setting `cancel` ends the search with the best plan
    so far. `executor` runs the futures of a problem with scenarios. Raises SolverError if a solver fails.
    """
    began, cancel = time.monotonic(), cancel or threading.Event()
    due = began + seconds_until_due(limit_of(options, DEFAULT_SECONDS))
    # After a cancel a saved plan is still given back, and to price it the problem must be prepared.
    clock = Clock(due, cancel=cancel) if saved_plan is None else Clock(due)
    try:
        prepared = prepare(problem, options, get_catalog(catalog), saved_plan, time_check(clock))
    except UnpreparedError as unprepared:
        return out_of_time(unprepared.partly, "the problem could be checked and sized", cancel)
    spent = time.monotonic() - began
    return solve(prepared, cancel=cancel, on_progress=on_progress, executor=executor, spent=spent)


def validate(problem: Problem, *, catalog: Catalog | None = None) -> ValidateProblemResponse:
    """Every error, or else the warnings and the problem with its defaults filled in."""
    return validation_of(problem, catalog)


def size(request: SizeWorkloadRequest) -> SizeWorkloadResponse:
    """Compare every catalog system on one workload. It is an error if none can run it."""
    return sizing_of(request)


def export_model(problem: Problem, format: ModelFormat = "mps", *, catalog: Catalog | None = None) -> str:
    """The mixed-integer model, as the text of an MPS or LP file."""
    return model_text(prepare(problem, None, get_catalog(catalog)).problem, format)
