"""Turns a workload that changes at a date into one row for each stretch between its changes."""

from collections.abc import Iterable
from contextlib import suppress
from copy import deepcopy
from typing import Any, NamedTuple

from fleetplan.schema.fields import is_within, rows_of
from fleetplan.schema.periods import Calendar
from fleetplan.v1 import Diagnostic, Inference, Problem, Workload, WorkloadChange

_LONGEST_STEM = 85  # An id has at most 100 letters.
_GIVEN_FOR_A_JOB = ("throughput_per_gpu", "gpus_per_replica", "replica_sizes")
_SAME_LIMIT = {
    "max_tpot_ms": "min_tokens_per_second_per_user",
    "min_tokens_per_second_per_user": "max_tpot_ms",
}


class Stretch(NamedTuple):
    """One part of a workload that changes, and the periods in which it has the demand."""

    row: Workload
    periods: range


def split_at_changes(problem: Problem) -> list[Stretch]:
    """Add a row, after all others, for each change inside the horizon. Each still has the whole demand."""
    stretches = []
    for workload in list(problem.workloads):
        if workload.changes:
            with suppress(ValueError):  # Validation reports a period that cannot be read.
                stretches += _split(problem, workload, Calendar.of(problem.horizon))
    return stretches


def _split(problem: Problem, workload: Workload, calendar: Calendar) -> list[Stretch]:
    changes = [(calendar.index(change.period), deepcopy(change)) for change in workload.changes]
    workload.ClearField("changes")
    rows, starts = [workload], [0]
    for start, change in changes:
        if start >= calendar.periods:
            break
        if start > starts[-1]:
            later = problem.workloads.add()
            later.CopyFrom(rows[-1])
            later.id = f"{workload.id[:_LONGEST_STEM]} from {change.period}"
            later.continues = workload.id
            rows.append(later)
            starts.append(start)
        apply_change(change, rows[-1])
    ends = [*starts[1:], calendar.periods]
    return [Stretch(row, range(start, end)) for row, start, end in zip(rows, starts, ends, strict=True)]


def apply_change(change: WorkloadChange, workload: Any) -> None:
    for field, value in change.ListFields():
        if field.name in Inference.DESCRIPTOR.fields_by_name and workload.HasField("inference"):
            setattr(workload.inference, field.name, value)
            if field.name in _SAME_LIMIT:
                workload.inference.ClearField(_SAME_LIMIT[field.name])
            for name in _GIVEN_FOR_A_JOB:
                workload.ClearField(name)
    workload.throughput_per_gpu.update(change.throughput_per_gpu)


def share_demand(problem: Problem, stretches: list[Stretch]) -> None:
    """Leave each stretch the demand of its own periods, in the forecast and in all that names it.

    The workloads' growth must be written out already.
    """
    horizon = problem.horizon.periods
    for stretch in stretches:
        if stretch.row.continues:
            _name_beside_first_part(problem, stretch.row)
    for row, periods in stretches:
        _keep_only(periods, horizon, row.demand, row.peak_demand)
        for scenario in problem.uncertainty.scenarios:
            for forecast in (own for own in scenario.workloads if own.id == row.id):
                _keep_only(periods, horizon, forecast.demand, forecast.peak_demand)
        if periods.start:
            for past in (row.past_demand, row.past_peak_demand):
                past[:] = [0] * len(past)
        if periods.stop < horizon and row.later_demand:  # The last stretch has all of that.
            for name in ("later_demand", "seasonal", "past_demand", "past_peak_demand"):
                row.ClearField(name)


def _name_beside_first_part(problem: Problem, later: Workload) -> None:
    """Let the offers and scenarios of a workload hold for a later part of it too."""
    for offer in problem.serverless_offers:
        if later.continues in offer.workloads:
            offer.workloads.append(later.id)
    for scenario in problem.uncertainty.scenarios:
        for forecast in [own for own in scenario.workloads if own.id == later.continues]:
            scenario.workloads.append(forecast)
            scenario.workloads[-1].id = later.id


def _keep_only(periods: range, horizon: int, *all_series: Any) -> None:
    for series in all_series:
        if len(series) in (1, horizon):
            series[:] = [series[t % len(series)] if t in periods else 0 for t in range(horizon)]


def point_at_changes(errors: Iterable[Diagnostic], given: Problem, filled: Problem) -> None:
    """Make each error in an added row name the change that the row came from."""
    changes = {
        (workload.id, change.period): f"{path}.changes[{index}]"
        for path, workload in rows_of(given, "workloads")
        for index, change in enumerate(workload.changes)
    }
    added = list(rows_of(filled, "workloads"))[len(given.workloads) :]
    for error in errors:
        for path, row in added:
            if is_within(error.field, path):
                error.field = changes[row.continues, row.id.rpartition(" ")[2]]
