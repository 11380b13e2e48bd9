"""Checks that the fields of a workload agree with each other."""

from fleetplan.schema.fields import fields_of, is_set
from fleetplan.schema.periods import HOURS_PER_DAY, Calendar
from fleetplan.schema.words import number, quoted
from fleetplan.solver.inputs.validate.findings import Findings
from fleetplan.v1 import Problem, Workload

_NOT_FOR_RUNS = (
    "demand",
    "peak_demand",
    "growth_per_year",
    "daily_shape",
    "serving_cost_per_demand_hour",
    "later_demand",
    "later_growth",
    "seasonal",
    "past_demand",
    "past_peak_demand",
    "replica_sizes",
    "batch",
    "changes",
)
_NOT_FOR_BATCH = {
    "daily_shape": "The plan chooses the hours of batch work.",
    "serving_cost_per_demand_hour": "Batch work has no traffic to share among regions.",
}


def check_workload(workload: Workload, path: str, calendar: Calendar | None, findings: Findings) -> None:
    _check_rates(workload, path, findings)
    _check_prices(workload, path, findings)
    _check_menu(workload, path, findings)
    if workload.HasField("training"):
        _check_run(workload, path, findings)
    else:
        _check_demand(workload, path, findings)
        _check_later_demand(workload, path, findings)
        _check_seasons(workload, path, calendar, findings)
        check_peak(workload, path, calendar, findings)
        _check_changes(workload, path, findings)
        for name, why in _NOT_FOR_BATCH.items():
            if workload.batch and getattr(workload, name):
                findings.add("CONTRADICTION", f"{path}.{name}", f"{why} Remove this, or batch.")


def check_run_places(problem: Problem, findings: Findings) -> None:
    """Check that the system, site or offer to which a run is held agree with each other."""
    sites, offers = {row.id: row for row in problem.sites}, {row.id: row for row in problem.cloud_offers}
    for path, workload in findings.sound(problem, "workloads"):
        run = workload.training
        if not (run.site or run.offer):
            continue
        place = offers[run.offer] if run.offer else sites[run.site]
        field = f"{path}.training.{'offer' if run.offer else 'site'}"
        if run.site and run.offer:
            findings.add("CONTRADICTION", field, "A run stays in one place. Give site or offer, not both.")
        elif workload.regions and place.region not in workload.regions:
            description = f"{quoted(place.id)} is in none of the run's regions. Remove this, or the regions."
            findings.add("CONTRADICTION", field, description)
        elif run.offer and run.system and (rented := offers[run.offer].system) != run.system:
            description = f"{quoted(run.offer)} rents {quoted(rented)}. Name that system, or leave this out."
            findings.add("CONTRADICTION", f"{path}.training.system", description)


def _check_rates(workload: Workload, path: str, findings: Findings) -> None:
    serves_model = workload.HasField("inference")
    if serves_model and not workload.demand_unit:
        description = "Say what demand counts: requests_per_second or output_tokens_per_second."
        findings.add("MISSING", f"{path}.demand_unit", description)
    elif workload.demand_unit and not serves_model:
        description = "Only a workload with inference counts requests or tokens. Add that, or remove this."
        findings.add("CONTRADICTION", f"{path}.demand_unit", description)
    stated = (serves_model, workload.training.HasField("tokens"), bool(workload.gpu_equivalent))
    if sum(stated) > 1 or (serves_model and workload.HasField("training")):
        description = "Give only one of inference, a run in tokens, and gpu_equivalent."
        name = "inference" if serves_model else "gpu_equivalent"
        findings.add("CONTRADICTION", f"{path}.{name}", description)
    if any(stated) or workload.HasField("training"):
        return
    if not workload.throughput_per_gpu:
        description = (
            "Give throughput_per_gpu, or state the workload by inference, training or gpu_equivalent."
        )
        findings.add("MISSING", f"{path}.throughput_per_gpu", description)
    elif not any(workload.throughput_per_gpu.values()):
        description = "No system can serve this workload. Give at least one a throughput above 0."
        findings.add("OUT_OF_RANGE", f"{path}.throughput_per_gpu", description)


def _check_prices(workload: Workload, path: str, findings: Findings) -> None:
    unserved = workload.unserved_cost_per_demand_hour
    if workload.HasField("unserved_cost_per_demand_hour") and (
        0 <= unserved < workload.thin_buffer_cost_per_demand_hour
    ):
        description = f"A thin buffer may not cost more than unserved demand. Give {unserved:g} or less."
        findings.add("CONTRADICTION", f"{path}.thin_buffer_cost_per_demand_hour", description)


def _check_menu(workload: Workload, path: str, findings: Findings) -> None:
    listed = set()
    for index, row in enumerate(workload.replica_sizes):
        field = f"{path}.replica_sizes[{index}]"
        if row.system in workload.gpus_per_replica:
            description = (
                f"gpus_per_replica gives the one size on {quoted(row.system)}. Remove that, or this."
            )
            findings.add("CONTRADICTION", field, description)
        elif (row.system, row.gpus) in listed:
            findings.add("DUPLICATE_ID", field, "This size is listed twice for its system. Remove one.")
        listed.add((row.system, row.gpus))


def _check_run(workload: Workload, path: str, findings: Findings) -> None:
    for name in _NOT_FOR_RUNS:
        if is_set(workload, fields_of(workload)[name]):
            description = "A training run is an amount of work, with no traffic. Remove this field."
            findings.add("CONTRADICTION", f"{path}.{name}", description)
    for name in ("survives_loss_of", "min_owned_share"):
        if getattr(workload, name):
            description = "A training run stays in one place, and holds no buffer. Remove this field."
            findings.add("CONTRADICTION", f"{path}.{name}", description)
    for name, flat_out in (("target_utilization", 1), ("spike_buffer", 0)):
        if is_set(workload, fields_of(workload)[name]) and getattr(workload, name) != flat_out:
            description = (
                "A training run goes flat out. Remove this, and use production_derating for lost time."
            )
            findings.add("CONTRADICTION", f"{path}.{name}", description)


def _check_demand(workload: Workload, path: str, findings: Findings) -> None:
    if not workload.demand:
        findings.add("MISSING", f"{path}.demand", "This field is required. Add it.")
    if workload.HasField("growth_per_year") and max(len(workload.demand), len(workload.peak_demand)) > 1:
        description = (
            "Growth starts from one value of demand and of its peak. Give one, or remove the growth."
        )
        findings.add("CONTRADICTION", f"{path}.growth_per_year", description)
    if steps := len(workload.daily_shape):
        if HOURS_PER_DAY % steps:
            description = f"{steps} steps do not cut a day into whole hours. Give 24, 12, 8, 6, 4, 3 or 2."
            findings.add("WRONG_LENGTH", f"{path}.daily_shape", description)
        elif max(workload.daily_shape) < 1e-9 and findings.clean(f"{path}.daily_shape"):
            findings.add("OUT_OF_RANGE", f"{path}.daily_shape", "It is 0 all day. Give some hour a share.")


def _check_changes(workload: Workload, path: str, findings: Findings) -> None:
    for index, change in enumerate(workload.changes):
        field = f"{path}.changes[{index}]"
        given = [each.name for each, _ in change.ListFields() if each.name != "period"]
        of_a_job = [name for name in given if name != "throughput_per_gpu"]
        if not given:
            findings.add("MISSING", field, "It changes nothing. Give a model, a length, a limit or a rate.")
        elif of_a_job and not workload.HasField("inference"):
            description = "Only a workload with inference has this. Change its throughput_per_gpu instead."
            findings.add("CONTRADICTION", f"{field}.{of_a_job[0]}", description)
        elif change.HasField("max_tpot_ms") and change.HasField("min_tokens_per_second_per_user"):
            description = "It says the same as min_tokens_per_second_per_user. Give only one."
            findings.add("CONTRADICTION", f"{field}.max_tpot_ms", description)
        if index and change.period <= workload.changes[index - 1].period:  # Labels sort as periods do.
            description = "Changes go by rising period, one in each. Reorder them, or merge the two."
            findings.add("CONTRADICTION", f"{field}.period", description)


def _check_later_demand(workload: Workload, path: str, findings: Findings) -> None:
    if workload.later_demand and workload.later_growth:
        description = (
            "Each says what demand is after the horizon. Give later_demand or later_growth, not both."
        )
        findings.add("CONTRADICTION", f"{path}.later_growth", description)


def _check_seasons(workload: Workload, path: str, calendar: Calendar | None, findings: Findings) -> None:
    means, peaks = workload.past_demand, workload.past_peak_demand
    if workload.seasonal and calendar and (len(means) + calendar.periods) * calendar.months < 12:
        description = (
            "The horizon has no whole year to repeat. Lengthen it to a year, give the periods before it "
            "in past_demand, or remove this."
        )
        findings.add("CONTRADICTION", f"{path}.seasonal", description)
    if means and not workload.seasonal:
        description = "Only a seasonal workload uses this. Set seasonal, or remove it."
        findings.add("CONTRADICTION", f"{path}.past_demand", description)
    if peaks and len(peaks) != len(means):
        description = f"Give one for each value of past_demand, which has {len(means)}, or leave it out."
        findings.add("WRONG_LENGTH", f"{path}.past_peak_demand", description)
    elif any(peak < mean for peak, mean in zip(peaks, means, strict=False)):
        description = "A peak is below its mean in past_demand. Raise the peak, or leave these out."
        findings.add("CONTRADICTION", f"{path}.past_peak_demand", description)


def check_peak(workload: Workload, path: str, calendar: Calendar | None, findings: Findings) -> None:
    means, peaks = list(workload.demand), list(workload.peak_demand)
    if means and peaks and findings.clean(f"{path}.demand", f"{path}.peak_demand"):
        for period in range(max(len(means), len(peaks))):
            mean, peak = means[period % len(means)], peaks[period % len(peaks)]
            if peak < mean:
                when = f" in {calendar.label(period)}" if calendar else ""
                fault = f"The peak of {number(peak)} is below the mean of {number(mean)}{when}."
                field = f"{path}.peak_demand[{period % len(peaks)}]"
                findings.add("CONTRADICTION", field, f"{fault} Raise the peak, or leave it out.")
                break
