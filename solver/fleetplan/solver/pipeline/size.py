"""Compares every system of a catalog on one workload."""

from copy import deepcopy

from fleetplan.solver.inputs.resolve.assumptions import Assumptions
from fleetplan.solver.inputs.resolve.models import fill_models, fill_work
from fleetplan.solver.inputs.resolve.rates import report_no_system, unused_measurements
from fleetplan.solver.inputs.sizing import WorkloadSizer, counts_tokens, is_derived, model_of
from fleetplan.solver.inputs.sizing.curves import footprint, speed_curves
from fleetplan.solver.inputs.sizing.fitted import fitted
from fleetplan.solver.inputs.validate.fields import FieldChecker
from fleetplan.solver.inputs.validate.findings import Findings
from fleetplan.solver.inputs.validate.models import check_models, check_work
from fleetplan.solver.inputs.validate.size import check_size
from fleetplan.v1 import Catalog, Problem, SizeWorkloadRequest, SizeWorkloadResponse
from fleetplan.v1.field_rule_pb2 import REFERENCE_MODEL, REFERENCE_SYSTEM


def compare_systems(given: SizeWorkloadRequest, catalog: Catalog) -> SizeWorkloadResponse:
    """Size a workload on each system of `catalog`, which has the request's own laid over it already."""
    findings, assumed = Findings(), Assumptions()
    request = deepcopy(given)
    request.ClearField("catalog")
    check_size(request, "request", findings)
    findings.raise_if_any()
    request.workload.id = request.workload.id or "workload"
    _check(request, catalog, findings)

    problem = Problem(
        systems=catalog.systems,
        workloads=[request.workload],
        models=request.models,
        measurements=request.measurements,
    )
    (workload,) = problem.workloads
    workload.id = given.workload.id or model_of(workload) or workload.id
    fill_models(problem, catalog, "", assumed)
    fill_work(workload, problem.models, "workload", assumed)
    check_models(problem, catalog, "", findings)
    findings.raise_if_any()

    assumed.defaults(request, "", unused=() if counts_tokens(workload) else ("electricity_price_per_kwh",))
    for row in (problem.finance, *problem.systems):
        Assumptions().defaults(row, "")
    sizer = WorkloadSizer(workload, problem, catalog)
    sizing = sizer.size(problem.systems, "workload", request.electricity_price_per_kwh)
    if not sizing.estimates:
        report_no_system(sizer, "workload", findings)
    findings.raise_if_any()
    response = SizeWorkloadResponse(
        estimates=sizing.estimates,
        rejections=sizing.rejections,
        warnings=[*sizing.warnings, *unused_measurements(problem, "")],
        assumptions=assumed.rows,
    )
    if counts_tokens(workload):
        response.footprint.CopyFrom(footprint(sizer.model, workload))
    if workload.HasField("inference"):
        response.software_date = fitted().software_date
        if request.with_curves:
            job, own = workload.inference, problem.measurements
            response.curves.extend(speed_curves(sizer.model, job, own, catalog, problem.systems))
    return response


def _check(request: SizeWorkloadRequest, catalog: Catalog, findings: Findings) -> None:
    names: dict[int, set[str]] = {
        REFERENCE_SYSTEM: {system.id for system in catalog.systems},
        REFERENCE_MODEL: {model.id for model in (*request.models, *catalog.models)},
    }
    FieldChecker(findings, names=names).check(request, "")
    workload = request.workload
    check_work(workload, "workload", findings)
    has_both = workload.HasField("inference") and workload.HasField("training")
    if not is_derived(workload):
        findings.add("MISSING", "workload.inference", "Give inference, training or gpu_equivalent.")
    elif has_both or (workload.gpu_equivalent and counts_tokens(workload)):
        findings.add("CONTRADICTION", "workload", "Give just one of inference, training and gpu_equivalent.")
