"""The planner as a plain library: a Problem in, a Plan out.

Each function raises `fleetplan.v1.InvalidInputError` for bad input, except `validate`, which returns it.
`catalog` is always an overlay on the built-in catalog.
"""

import threading
from collections.abc import Callable

from fleetplan.schema.studies import STUDIES
from fleetplan.solver.errors import SolverError
from fleetplan.solver.executor import Executor
from fleetplan.solver.export import ModelFormat, model_text
from fleetplan.solver.inputs.resolve.catalog import get_catalog
from fleetplan.solver.operations import answer
from fleetplan.solver.pipeline.prepare import prepare, sizing_of, validation_of
from fleetplan.solver.study_functions import *  # noqa: F403 (one generated name for each study)
from fleetplan.v1 import (
    Catalog,
    Plan,
    PlanFleetRequest,
    Problem,
    Progress,
    SizeWorkloadRequest,
    SizeWorkloadResponse,
    SolveOptions,
    ValidateProblemResponse,
)

__all__ = ["SolverError", "export_model", "get_catalog", "plan", "size", "validate", *STUDIES]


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
    """Makes an audited plan. Infeasible is a status of the plan, not an exception.

    The search goes on from `saved_plan`. If that is still sound, the answer costs no more than it does.
    `on_progress` may be called from another thread. Setting `cancel` ends the search with the best plan
    so far. `executor` solves a problem's scenarios side by side. Raises SolverError if a solver fails.
    """
    request = PlanFleetRequest(problem=problem, options=options, catalog=catalog, saved_plan=saved_plan)
    made: Plan = answer(request, executor, on_progress, cancel)
    return made


def validate(problem: Problem, *, catalog: Catalog | None = None) -> ValidateProblemResponse:
    """Every error, or else the warnings and the problem with its defaults filled in."""
    return validation_of(problem, catalog)


def size(request: SizeWorkloadRequest) -> SizeWorkloadResponse:
    """Compares every catalog system on one workload. It is an error if none can run it."""
    return sizing_of(request)


def export_model(problem: Problem, format: ModelFormat = "mps", *, catalog: Catalog | None = None) -> str:
    """The mixed-integer model, as the text of an MPS or LP file."""
    return model_text(prepare(problem, None, get_catalog(catalog)).problem, format)
