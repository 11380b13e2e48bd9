"""Checks that windows of periods are in order, and inside the horizon where they must be."""

from collections.abc import Collection

from google.protobuf.message import Message

from fleetplan.schema.fields import rows_of
from fleetplan.schema.periods import Calendar
from fleetplan.solver.inputs.validate.findings import Findings
from fleetplan.v1 import Problem

_SPAN = ("first_period", "last_period")
_RUN = ("earliest_start", "deadline")


def check_windows(problem: Problem, calendar: Calendar, findings: Findings) -> None:
    def check(row: Message, path: str, ends: tuple[str, str], inside: Collection[str] = ()) -> None:
        for name in inside:
            _check_inside(getattr(row, name), f"{path}.{name}", calendar, findings)
        first, last = (getattr(row, name) for name in ends)
        # Labels sort as periods do.
        if last and last < first and findings.clean(*(f"{path}.{name}" for name in ends)):
            description = f"{last} comes before the first period, {first}. Swap them."
            findings.add("CONTRADICTION", f"{path}.{ends[1]}", description)

    for index, budget in enumerate(problem.finance.budgets):
        check(budget, f"problem.finance.budgets[{index}]", _SPAN, inside=_SPAN)
    for path, workload in rows_of(problem, "workloads"):
        check(workload.training, f"{path}.training", _RUN, inside=_RUN)
    for path, row in rows_of(problem, "existing_fleet", "pins"):
        check(row, path, _SPAN)
    for path, quote in rows_of(problem, "quotes"):
        check(quote, path, ("valid_from", "valid_until"))
    for path, rental in rows_of(problem, "signed_rentals"):
        check(rental, path, ("start_period", "last_period"))
    for path, commitment in rows_of(problem, "cloud_commitments"):
        starts_later = commitment.first_period > calendar.label(0)  # Otherwise it may have started long ago.
        check(commitment, path, _SPAN, inside=_SPAN if starts_later else ["last_period"])


def _check_inside(label: str, path: str, calendar: Calendar, findings: Findings) -> None:
    if label and findings.clean(path) and not 0 <= calendar.index(label) < calendar.periods:
        horizon = calendar.span(range(calendar.periods))
        findings.add("OUT_OF_RANGE", path, f"{label} is outside the horizon. Give a period in {horizon}.")
