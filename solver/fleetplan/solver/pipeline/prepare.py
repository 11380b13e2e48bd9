"""The quick half of a request, which a server does before it queues the solve: validate and resolve."""

from copy import deepcopy
from dataclasses import dataclass, field, replace
from typing import Any

from fleetplan.solver.diagnostics.input_warnings import input_warnings
from fleetplan.solver.inputs.resolve.assumptions import Assumptions
from fleetplan.solver.inputs.resolve.catalog import get_catalog
from fleetplan.solver.inputs.resolve.changes import point_at_changes
from fleetplan.solver.inputs.resolve.defaults import fill_defaults
from fleetplan.solver.inputs.resolve.inputs import Inputs
from fleetplan.solver.inputs.resolve.rates import fill_rates
from fleetplan.solver.inputs.resolve.scenarios import without_uncertainty
from fleetplan.solver.inputs.sampling import draw_scenarios
from fleetplan.solver.inputs.sizing import Sizing
from fleetplan.solver.inputs.validate.fields import FieldChecker
from fleetplan.solver.inputs.validate.findings import Findings
from fleetplan.solver.inputs.validate.models import check_models, check_work
from fleetplan.solver.inputs.validate.plans import check_saved
from fleetplan.solver.inputs.validate.problem import check_problem
from fleetplan.solver.inputs.validate.resolved import check_resolved
from fleetplan.solver.inputs.validate.size import check_model_size, check_size
from fleetplan.solver.inputs.validate.slips import check_slips
from fleetplan.solver.model.tail.last_resort import last_resorts
from fleetplan.solver.pipeline.scenarios.check import check_scenarios
from fleetplan.solver.pipeline.size import compare_systems
from fleetplan.solver.pipeline.timing import DEFAULT_SECONDS, MAX_SECONDS, seconds_of
from fleetplan.solver.search.backends import name_errors
from fleetplan.solver.search.clock import OutOfTimeError, TimeCheck
from fleetplan.v1 import (
    Assumption,
    Catalog,
    Diagnostic,
    Estimate,
    InvalidInputError,
    Plan,
    PlanFleetRequest,
    Problem,
    Rejection,
    SizeWorkloadRequest,
    SizeWorkloadResponse,
    SolveOptions,
    StreamPlanRequest,
    ValidateProblemResponse,
)


@dataclass(frozen=True)
class Prepared:
    """A valid request, with every default filled in. It no longer depends on any catalog."""

    problem: Problem
    options: SolveOptions
    assumptions: list[Assumption]
    warnings: list[Diagnostic]
    catalog_version: str
    estimates: list[Estimate] = field(default_factory=list)
    rejections: list[Rejection] = field(default_factory=list)
    saved_plan: Plan | None = None  # An earlier plan to go on from.

    @property
    def has_scenarios(self) -> bool:
        return bool(self.problem.uncertainty.scenarios)

    def forecast(self) -> "Prepared":
        """The same request for the problem's own forecast, without its scenarios."""
        return replace(self, problem=without_uncertainty(self.problem))

    def with_options(self, **changes: Any) -> "Prepared":
        options = deepcopy(self.options)
        for name, value in changes.items():
            setattr(options, name, value)
        return replace(self, options=options)


class UnpreparedError(Exception):
    """Time ran out while a request was prepared. `partly` has its defaults, but is not fit to be solved."""

    def __init__(self, partly: Prepared) -> None:
        super().__init__()
        self.partly = partly


def prepare(
    problem: Problem,
    options: SolveOptions | None,
    catalog: Catalog,
    saved_plan: Plan | None = None,
    check_time: TimeCheck = lambda: None,
    *,
    is_derived: bool = False,
) -> Prepared:
    """Validate and resolve a request. Raises InvalidInputError with every fault, or UnpreparedError.

    A problem that `is_derived` was made by a study or saved in a plan, so its figures are no slips.
    """
    findings = Findings()
    check_size(problem, "problem", findings)
    if saved_plan is not None:
        check_saved(saved_plan, "saved_plan", findings)
    findings.raise_if_any()
    options = _filled_options(options or SolveOptions(), findings)
    check_problem(problem, catalog, findings)
    for index, workload in enumerate(problem.workloads):
        check_work(workload, f"problem.workloads[{index}]", findings)
    filled, assumptions = fill_defaults(problem, catalog)
    check_models(filled, catalog, "problem.", findings)
    if findings.clean("problem.horizon"):
        check_model_size(filled, findings)
    prepared = Prepared(filled, options, assumptions, [], catalog.version, saved_plan=saved_plan)
    try:
        return _completed(prepared, catalog, findings, check_time, is_derived)
    except OutOfTimeError:
        findings.raise_if_any()
        raise UnpreparedError(prepared) from None
    except InvalidInputError as invalid:
        point_at_changes(invalid.errors, problem, filled)
        raise InvalidInputError(invalid.errors) from None


def _completed(
    prepared: Prepared, catalog: Catalog, findings: Findings, check_time: TimeCheck, is_derived: bool
) -> Prepared:
    """Add the rates and the scenarios to its problem, in place. That may take seconds."""
    filled = prepared.problem
    sizing = Sizing()
    if not any(error.code == "TOO_LARGE" for error in findings.errors):
        sizing = fill_rates(filled, catalog, findings, check_time)
        check_resolved(filled, catalog, findings)
    findings.raise_if_any()
    if not is_derived:
        check_slips(filled, catalog, findings)
    assumed = Assumptions()
    unused_spreads = draw_scenarios(filled, sizing.estimates, assumed, findings)
    check_model_size(filled, findings)  # Again, now that it has its menus and its scenarios.
    findings.raise_if_any()
    inputs = Inputs(filled)
    assumptions = [*prepared.assumptions, *assumed.rows, *last_resorts(inputs)]
    warnings = [*input_warnings(inputs, catalog), *sizing.warnings, *unused_spreads]
    warnings += check_scenarios(filled, findings, check_time)
    return replace(
        prepared,
        assumptions=assumptions,
        warnings=warnings,
        estimates=sizing.estimates,
        rejections=sizing.rejections,
    )


def prepared_for(request: PlanFleetRequest | StreamPlanRequest, overlay: Catalog | None) -> Prepared:
    """Prepare a request, with its own catalog on top of `overlay`. Raises InvalidInputError."""
    saved_plan = request.saved_plan if request.HasField("saved_plan") else None
    return prepare(request.problem, request.options, get_catalog(overlay, request.catalog), saved_plan)


def validation_of(problem: Problem, *overlays: Catalog | None) -> ValidateProblemResponse:
    try:
        prepared = prepare(problem, None, get_catalog(*overlays))
    except InvalidInputError as invalid:
        return ValidateProblemResponse(errors=invalid.errors)
    return ValidateProblemResponse(
        warnings=prepared.warnings, resolved_problem=prepared.problem, assumptions=prepared.assumptions
    )


def sizing_of(request: SizeWorkloadRequest, *overlays: Catalog | None) -> SizeWorkloadResponse:
    """Size a workload, with the request's own catalog on top of `overlays`. Raises InvalidInputError."""
    return compare_systems(request, get_catalog(*overlays, request.catalog))


def _filled_options(given: SolveOptions, findings: Findings) -> SolveOptions:
    FieldChecker(findings).check(given, "options")
    options = deepcopy(given)
    Assumptions().defaults(options, "options")
    if not options.HasField("time_limit"):
        options.time_limit.seconds = DEFAULT_SECONDS
    if not 0 < seconds_of(options) <= MAX_SECONDS:
        findings.add("OUT_OF_RANGE", "options.time_limit", "Give a time above 0, and of at most 7 days.")
    findings.errors += name_errors(options.backend)
    return options
