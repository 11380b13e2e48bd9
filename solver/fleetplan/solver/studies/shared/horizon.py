"""Ends a problem sooner or later than it does."""

from fleetplan.schema.periods import Calendar
from fleetplan.solver.studies.shared.series import copy_of, drop_rows, shift_series
from fleetplan.v1 import Problem, Trend


def resized(problem: Problem, periods: int) -> Problem:
    """Series keep their last value. What must be done only after an earlier end is left out."""
    new, old = copy_of(problem), Calendar.of(problem.horizon)
    shift_series(new, 0, periods, Trend.TREND_FLAT)
    was, last = old.label(old.periods - 1), old.label(periods - 1)  # Labels sort as periods do.
    budgets, commitments = new.finance.budgets, new.cloud_commitments
    for budget in budgets:
        budget.last_period = min(budget.last_period or was, last)
    drop_rows(budgets, [row.first_period <= last for row in budgets])
    for commitment in commitments:
        commitment.last_period = commitment.last_period or was
    drop_rows(commitments, [row.last_period <= last for row in commitments])
    for workload in new.workloads:
        if workload.HasField("training"):
            workload.training.deadline = workload.training.deadline or was
    if all(row.training.deadline > last for row in new.workloads):  # A problem needs a workload.
        new.workloads[0].ClearField("training")
        new.workloads[0].demand[:] = new.workloads[0].peak_demand[:] = [0]
    drop_rows(new.workloads, [row.training.deadline <= last for row in new.workloads])
    if periods < old.periods:
        for quote in new.quotes:
            if (quote.valid_until or was) > last:
                quote.ClearField("min_total_units")
        for pin in new.pins:
            if (pin.last_period or was) > last:
                if pin.HasField("exactly"):
                    pin.at_most = pin.exactly
                pin.ClearField("exactly")
                pin.at_least = 0
    return new
