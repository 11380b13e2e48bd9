"""Growth, software gains, and the progress of training runs."""

from collections.abc import Sequence

from fleetplan.schema.fields import fields_of, rule_of
from fleetplan.schema.words import percent
from fleetplan.solver.studies.roll.state import Step
from fleetplan.solver.studies.shared.series import drop_rows, grown, tidy, value_in
from fleetplan.v1 import Workload

_DONE = 1 - 1e-9


def carry_workloads(step: Step) -> None:
    workloads, years = step.next.workloads, step.now * step.calendar.months / 12
    for row in workloads:
        for series in (row.demand, row.peak_demand):
            if series and row.growth_per_year:
                series[:] = [tidy(grown(series, row.growth_per_year, step.calendar)[step.now])]
        if row.software_gain_per_year:
            gain = (1 + row.software_gain_so_far) * (1 + row.software_gain_per_year) ** years
            row.software_gain_so_far = gain - 1
    step.tell(
        "Demand has grown, and goes on growing, for {}.", (w.id for w in workloads if w.growth_per_year)
    )
    step.tell(
        "Software has gained {}.",
        (f"{percent(w.software_gain_so_far)} for {w.id}" for w in workloads if w.software_gain_per_year),
    )
    _carry_later_demand(step)
    kept = [
        not row.HasField("training") or _goes_on(step, row, filled) for row, filled in step.pairs("workloads")
    ]
    if not any(kept):
        rates = step.filled.workloads[0].throughput_per_gpu
        workloads[0].CopyFrom(Workload(id=workloads[0].id, demand=[0], throughput_per_gpu=rates))
        step.notes.append(f"A problem needs a workload, so {workloads[0].id} stays, with no demand.")
        kept[0] = True
    drop_rows(workloads, kept)


def carry_past_demand(step: Step) -> None:
    """Complete each seasonal year that the new horizon is too short for, once the series are shifted."""
    missing = max(12 // step.calendar.months - step.periods, 0)
    followed = {row.id: row for row in step.filled.workloads}
    for row in (row for row in step.next.workloads if row.seasonal):
        filled = followed[row.id]
        row.past_demand[:] = _latest(filled.past_demand, filled.demand, step.now, missing)
        row.past_peak_demand[:] = _latest(filled.past_peak_demand, filled.peak_demand, step.now, missing)
        if row.past_peak_demand == row.past_demand:
            row.ClearField("past_peak_demand")
    short = (row.id for row in step.next.workloads if row.past_demand)
    step.tell("The horizon is under a year, so past_demand holds the earlier seasons of {}.", short)


def _carry_later_demand(step: Step) -> None:
    """Seasons that were read from demand stay, though fewer than two years of it may be left."""
    for row, filled in step.pairs("workloads"):
        if filled.seasonal:
            row.seasonal = True
    if step.now + step.periods != step.calendar.periods:
        later = (row.id for row in step.next.workloads if row.later_demand or row.later_growth)
        step.tell("The horizon's end has moved, and so has the start of the later demand of {}.", later)


def _latest(past: Sequence[float], series: Sequence[float], now: int, periods: int) -> list[float]:
    """The values of so many periods just before `now`."""
    known = [*past, *(tidy(value_in(series, period)) for period in range(now))]
    return known[len(known) - periods :]


def _goes_on(step: Step, workload: Workload, filled: Workload) -> bool:
    run, steps = workload.training, [row for row in step.taken("runs") if row.workload == workload.id]
    progress = max((row.progress for row in steps), default=0)
    if progress >= _DONE or step.index(filled.training.deadline) < step.now:
        how = "is done" if progress >= _DONE else f"missed its deadline, at {percent(progress)}"
        step.notes.append(f"The run {workload.id} {how}, and is removed.")
        return False
    run.deadline = filled.training.deadline
    if step.index(filled.training.earliest_start) < step.now:
        run.ClearField("earliest_start")
    if steps:
        size = "tokens" if run.HasField("tokens") else "gpu_hours"
        setattr(run, size, max(getattr(run, size) * (1 - progress), rule_of(fields_of(run)[size]).min))
        run.system, run.site, run.offer = steps[0].system, steps[0].site, steps[0].offer
        step.notes.append(
            f"The run {workload.id} is {percent(progress)} done, and stays on {run.system} in "
            f"{run.site or run.offer}."
        )
    return True
