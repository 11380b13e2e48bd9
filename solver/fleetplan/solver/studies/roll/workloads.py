"""Growth, software gains, changes that have come, and the progress of training runs."""

from collections.abc import Sequence

from fleetplan.schema.fields import fields_of, keep_rows, rule_of
from fleetplan.schema.words import percent
from fleetplan.solver.inputs.resolve.changes import apply_change
from fleetplan.solver.studies.roll.state import Roll
from fleetplan.solver.studies.shared.series import denoised, grown, value_in
from fleetplan.v1 import Problem, Workload

_DONE = 1 - 1e-9


def carry_workloads(roll: Roll) -> None:
    workloads = roll.next.workloads
    years = roll.now * roll.calendar.months / 12
    for row in workloads:
        for series in (row.demand, row.peak_demand):
            if series and row.growth_per_year:
                series[:] = [denoised(grown(series, row.growth_per_year, roll.calendar)[roll.now])]
        if row.software_gain_per_year:
            gain = (1 + row.software_gain_so_far) * (1 + row.software_gain_per_year) ** years
            row.software_gain_so_far = gain - 1
    growing = (row.id for row in workloads if row.growth_per_year)
    roll.tell("Demand has grown, and goes on growing, for {}.", growing)
    gains = (f"{percent(w.software_gain_so_far)} for {w.id}" for w in workloads if w.software_gain_per_year)
    roll.tell("Software has gained {}.", gains)
    _carry_later_demand(roll)
    kept = [
        not row.HasField("training") or _goes_on(roll, row, filled) for row, filled in roll.pairs("workloads")
    ]
    if not any(kept):
        rates = roll.filled.workloads[0].throughput_per_gpu
        workloads[0].CopyFrom(Workload(id=workloads[0].id, demand=[0], throughput_per_gpu=rates))
        roll.notes.append(f"A problem needs a workload, so {workloads[0].id} stays, with no demand.")
        kept[0] = True
    keep_rows(workloads, kept)


def carry_past_demand(roll: Roll) -> None:
    """Complete each seasonal year that the new horizon is too short for, once the series are shifted."""
    missing = max(12 // roll.calendar.months - roll.periods, 0)
    followed = {row.id: row for row in roll.filled.workloads}
    for row in (row for row in roll.next.workloads if row.seasonal):
        filled = followed[row.id]
        row.past_demand[:] = _latest(filled.past_demand, filled.demand, roll.now, missing)
        row.past_peak_demand[:] = _latest(filled.past_peak_demand, filled.peak_demand, roll.now, missing)
        if row.past_peak_demand == row.past_demand:
            row.ClearField("past_peak_demand")
    short = (row.id for row in roll.next.workloads if row.past_demand)
    roll.tell("The horizon is under a year, so past_demand holds the earlier seasons of {}.", short)


def make_changes(roll: Roll) -> None:
    """Write each change that has come into its workload, once the series are shifted.

    A resolved problem has a row for each part instead. The first that has demand left takes the id.
    """
    problem, changed = roll.next, []
    for row in [row for row in problem.workloads if not row.continues]:
        while row.changes and roll.index(row.changes[0].period) <= roll.now:
            apply_change(row.changes.pop(0), row)
            changed.append(row.id)
        for later in [part for part in problem.workloads if part.continues == row.id]:
            if not any(row.demand):
                _take_over(problem, row, later)
                changed.append(row.id)
    roll.tell("A change has come for {}, and is now part of the workload itself.", changed)


def _take_over(problem: Problem, first: Workload, later: Workload) -> None:
    """Put a later part of a workload in the place of its first, in the problem and in all that names it."""
    name, gone = first.id, later.id
    old_model = first.inference.model
    first.CopyFrom(later)
    first.id = name
    first.ClearField("continues")
    keep_rows(problem.workloads, [row.id != gone for row in problem.workloads])
    named = {row.model for row in problem.measurements} | {row.model for row in problem.serverless_offers}
    named |= {model for row in problem.workloads for model in (row.inference.model, row.training.model)}
    keep_rows(problem.models, [row.id != old_model or row.id in named for row in problem.models])
    for offer in (offer for offer in problem.serverless_offers if gone in offer.workloads):
        offer.workloads[:] = dict.fromkeys(name if each == gone else each for each in offer.workloads)
    for scenario in problem.uncertainty.scenarios:
        keep_rows(scenario.workloads, [row.id != name for row in scenario.workloads])
        for forecast in (row for row in scenario.workloads if row.id == gone):
            forecast.id = name


def _carry_later_demand(roll: Roll) -> None:
    """Keep the seasons that were read from demand, though under two years of it may be left."""
    for row, filled in roll.pairs("workloads"):
        if filled.seasonal:
            row.seasonal = True
    if roll.now + roll.periods != roll.calendar.periods:
        later = (row.id for row in roll.next.workloads if row.later_demand or row.later_growth)
        roll.tell("The horizon's end has moved, and so has the start of the later demand of {}.", later)


def _latest(past: Sequence[float], series: Sequence[float], now: int, periods: int) -> list[float]:
    """The values of so many periods just before `now`."""
    known = [*past, *(denoised(value_in(series, period)) for period in range(now))]
    return known[len(known) - periods :]


def _goes_on(roll: Roll, workload: Workload, filled: Workload) -> bool:
    run = workload.training
    steps = [row for row in roll.taken("runs") if row.workload == workload.id]
    progress = max((row.progress for row in steps), default=0)
    if progress >= _DONE or roll.index(filled.training.deadline) < roll.now:
        how = "is done" if progress >= _DONE else f"missed its deadline, at {percent(progress)}"
        roll.notes.append(f"The run {workload.id} {how}, and is removed.")
        return False
    run.deadline = filled.training.deadline
    if roll.index(filled.training.earliest_start) < roll.now:
        run.ClearField("earliest_start")
    if steps:
        size = "tokens" if run.HasField("tokens") else "gpu_hours"
        setattr(run, size, max(getattr(run, size) * (1 - progress), rule_of(fields_of(run)[size]).min))
        run.system, run.site, run.offer = steps[0].system, steps[0].site, steps[0].offer
        roll.notes.append(
            f"The run {workload.id} is {percent(progress)} done, and stays on {run.system} in "
            f"{run.site or run.offer}."
        )
    return True
