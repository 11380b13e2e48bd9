"""Derives the rates and replica sizes of the workloads that are stated as models or GPU equivalents."""

from collections.abc import Callable, Iterator
from statistics import fmean

from fleetplan.schema.fields import default_of, rows_of
from fleetplan.schema.warning_codes import WarningCode
from fleetplan.schema.words import listing, quoted
from fleetplan.solver.inputs.resolve.deals import at_best_price
from fleetplan.solver.inputs.resolve.models import serves
from fleetplan.solver.inputs.sizing import Sizing, WorkloadSizer, counts_tokens, is_derived, model_of
from fleetplan.solver.inputs.sizing.gpu import format_on
from fleetplan.solver.inputs.sizing.serving import USUAL_TOKENS_PER_SECOND_PER_USER
from fleetplan.solver.inputs.validate.currencies import usd_rate
from fleetplan.solver.inputs.validate.findings import Findings
from fleetplan.v1 import Availability, Catalog, Diagnostic, Estimate, Problem, SizeWorkloadRequest, Workload

MAX_ESTIMATES = 2000  # Each takes a few milliseconds, before the request has a worker.
_USUAL_USD_PER_KWH = default_of(SizeWorkloadRequest.DESCRIPTOR.fields_by_name["electricity_price_per_kwh"])


def fill_rates(
    problem: Problem, catalog: Catalog, findings: Findings, check_time: Callable[[], None] = lambda: None
) -> Sizing:
    """Rate each system that a filled problem offers, owns or rents. Entries that were given stay.

    `check_time` is called before each workload is sized, and may raise to end the work.
    """
    everything = Sizing()
    if not findings.clean("problem.systems", "problem.models", "problem.measurements", "problem.finance"):
        return everything
    tables = rows_of(problem, "existing_fleet", "cloud_offers", "quotes", "signed_orders")
    held = {row.system for _, row in tables}
    systems = [at_best_price(row, problem) for row in problem.systems if row.orderable or row.id in held]
    if (rates := len(systems) * sum(row.HasField("inference") for row in problem.workloads)) > MAX_ESTIMATES:
        description = (
            f"Its models need {rates:,} estimates, one for each workload and system, and the limit is "
            f"{MAX_ESTIMATES:,}. Merge workloads that are alike, or offer fewer systems."
        )
        findings.add("TOO_LARGE", "problem.workloads", description)
        return everything
    for path, workload in rows_of(problem, "workloads"):
        if not (is_derived(workload) and findings.clean(path) and _names_are_known(workload, problem)):
            continue
        check_time()
        sizer = WorkloadSizer(workload, problem, catalog, _most_required(workload))
        sizing = sizer.size(systems, path, _electricity_price(problem))
        for estimate in sizing.estimates:
            workload.throughput_per_gpu[estimate.system] = estimate.throughput_per_gpu
            if estimate.replica_sizes:
                workload.replica_sizes.extend(
                    [row for row in estimate.replica_sizes if row not in workload.replica_sizes]
                )
            elif estimate.gpus_per_replica:
                workload.gpus_per_replica[estimate.system] = estimate.gpus_per_replica
        by_the_token = [offer.id for offer in problem.serverless_offers if serves(offer, workload)]
        if not sizing.estimates and by_the_token:
            _, field, why = _no_system(sizer, path)
            offers = listing(by_the_token, joiner="or")
            why += f" Only {offers} can serve it, at a latency that is not checked."
            sizing.warnings.append(Diagnostic(code=WarningCode.ONLY_SERVERLESS, field=field, description=why))
        elif not sizing.estimates:
            others = [row for row in catalog.systems if row.id not in sizer.refusals]
            able = [row.id for row in others if isinstance(sizer.benchmark(row), Estimate)]
            hint = f" Or offer {listing(able, joiner='or')}." if able else ""
            report_no_system(sizer, path, findings, hint)
        everything.estimates += sizing.estimates
        everything.rejections += sizing.rejections
        everything.warnings += sizing.warnings
    everything.warnings += unused_measurements(problem, "problem.")
    return everything


def report_no_system(sizer: WorkloadSizer, path: str, findings: Findings, hint: str = "") -> None:
    code, field, description = _no_system(sizer, path)
    findings.add(code, field, description + hint)


def _no_system(sizer: WorkloadSizer, path: str) -> tuple[str, str, str]:
    """The code, field and description that say why no system can run the workload."""
    workload = sizer.workload
    field = next((name for name in ("inference", "training") if workload.HasField(name)), "gpu_equivalent")
    code, why = "NO_SYSTEM", "None is offered, owned or rented."
    if sizer.refusals:
        announced = {
            row.id for row in sizer.problem.systems if row.availability == Availability.AVAILABILITY_ANNOUNCED
        }
        refusals = sizer.refusals
        system = min(refusals, key=lambda id: (refusals[id].kind, id in announced, refusals[id].distance))
        refusal = refusals[system]
        code, why = refusal.code, f"The nearest is {system}. {refusal.description}"
        speed = workload.inference.min_tokens_per_second_per_user
        if code == "TOO_SLOW" and speed == USUAL_TOKENS_PER_SECOND_PER_USER:
            why += f" min_tokens_per_second_per_user is {speed:g} by default. Give 0 if nobody waits."
    return code, f"{path}.{field}", f"No system can run {quoted(workload.id)}. {why}"


def unused_measurements(problem: Problem, prefix: str) -> Iterator[Diagnostic]:
    systems = {system.id: system for system in problem.systems}
    jobs = {(row.inference.model, row.inference.precision) for row in problem.workloads}
    for index, row in enumerate(problem.measurements):
        if not (system := systems.get(row.system)):
            continue
        formats = {format_on(system, precision) for model, precision in jobs if model == row.model}
        if formats and format_on(system, row.precision) not in formats:
            field = f"{prefix}measurements[{index}]"
            why = f"No workload runs {row.model} on {row.system} in this precision, so it was not used."
            yield Diagnostic(code=WarningCode.MEASUREMENT_UNUSED, field=field, description=why)


def _names_are_known(workload: Workload, problem: Problem) -> bool:
    if counts_tokens(workload):
        return any(model.id == model_of(workload) for model in problem.models)
    return any(system.id == workload.gpu_equivalent for system in problem.systems)


def _most_required(workload: Workload) -> float:
    """The most capacity that a workload ever requires. Its figures from the policy may not be valid."""
    shape = workload.daily_shape or [1.0]
    mean = max(workload.demand, default=0)
    peak = max([mean * max(shape) / fmean(shape), *workload.peak_demand])
    steady = mean / workload.target_utilization if workload.target_utilization > 0 else 0
    return max(steady, peak * (1 + workload.spike_buffer)) * (1 + workload.compliance_overhead)


def _electricity_price(problem: Problem) -> float:
    """The mean of the sites' first prices."""
    prices = [price for site in problem.sites for price in site.electricity_price_per_kwh[:1]]
    return fmean(prices or [_USUAL_USD_PER_KWH * usd_rate(problem)])
