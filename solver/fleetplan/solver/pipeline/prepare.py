"""The quick half of a request, which a server does before it takes a worker: validate and resolve."""

from dataclasses import dataclass, field, replace
from typing import Any

from fleetplan.solver.explain.input_warnings import input_warnings
from fleetplan.solver.formulate.tail.last_resort import last_resorts
from fleetplan.solver.pipeline.futures.check import check_futures
from fleetplan.solver.pipeline.size import compare_systems
from fleetplan.solver.resolve.catalog import get_catalog
from fleetplan.solver.resolve.defaults import fill_defaults
from fleetplan.solver.resolve.filler import Filler
from fleetplan.solver.resolve.inputs import Inputs
from fleetplan.solver.resolve.rates import fill_rates
from fleetplan.solver.sampling import draw_scenarios
from fleetplan.solver.search.backends import name_errors
from fleetplan.solver.sizing import Sizing
from fleetplan.solver.validate.fields import FieldChecker
from fleetplan.solver.validate.findings import Findings
from fleetplan.solver.validate.models import check_models, check_work
from fleetplan.solver.validate.plans import check_saved
from fleetplan.solver.validate.problem import check_problem
from fleetplan.solver.validate.resolved import check_resolved
from fleetplan.solver.validate.size import check_model_size, check_size
from fleetplan.v1 import (
    Assumption,
    Catalog,
    Diagnostic,
    Estimate,
    InvalidInputError,
    Plan,
    Problem,
    Rejection,
    SizeWorkloadRequest,
    SizeWorkloadResponse,
    SolveOptions,
    ValidateProblemResponse,
)

DEFAULT_SECONDS = 60
MAX_SECONDS = 7 * 24 * 3600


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

    def with_options(self, **changes: Any) -> "Prepared":
        options = SolveOptions()
        options.CopyFrom(self.options)
        for name, value in changes.items():
            setattr(options, name, value)
        return replace(self, options=options)


def prepare(
    problem: Problem, options: SolveOptions | None, catalog: Catalog, saved_plan: Plan | None = None
) -> Prepared:
    """Raises InvalidInputError with every fault in the problem and the options."""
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
    sizing = Sizing()
    if not any(error.code == "TOO_LARGE" for error in findings.errors):
        sizing = fill_rates(filled, catalog, findings)
        check_resolved(filled, catalog, findings)
    findings.raise_if_any()
    unused_spreads = draw_scenarios(filled, findings)
    inputs = Inputs(filled)
    assumptions += last_resorts(inputs)
    warnings = [*input_warnings(inputs, catalog), *sizing.warnings, *unused_spreads]
    warnings += check_futures(filled, findings)
    return Prepared(
        filled,
        options,
        assumptions,
        warnings,
        catalog.version,
        sizing.estimates,
        sizing.rejections,
        saved_plan,
    )


def validation_of(problem: Problem, *overlays: Catalog | None) -> ValidateProblemResponse:
    try:
        prepared = prepare(problem, None, get_catalog(*overlays))
    except InvalidInputError as invalid:
        return ValidateProblemResponse(errors=invalid.errors)
    return ValidateProblemResponse(
        warnings=prepared.warnings, resolved_problem=prepared.problem, assumptions=prepared.assumptions
    )


def sizing_of(request: SizeWorkloadRequest, *overlays: Catalog | None) -> SizeWorkloadResponse:
    """The request's own catalog goes on top of `overlays`. Raises InvalidInputError."""
    return compare_systems(request, get_catalog(*overlays, request.catalog))


def _filled_options(given: SolveOptions, findings: Findings) -> SolveOptions:
    FieldChecker(findings).check(given, "options")
    options = SolveOptions()
    options.CopyFrom(given)
    Filler().defaults(options, "options")
    if not options.HasField("time_limit"):
        options.time_limit.seconds = DEFAULT_SECONDS
    if not 0 < seconds_of(options) <= MAX_SECONDS:
        findings.add("OUT_OF_RANGE", "options.time_limit", "Give a time above 0, and of at most 7 days.")
    findings.errors += name_errors(options.backend)
    return options


def seconds_of(options: SolveOptions) -> float:
    return options.time_limit.seconds + options.time_limit.nanos / 1e9
