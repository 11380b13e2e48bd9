"""Lists each life, lead time and term that a plan rounds to whole periods."""

from collections.abc import Iterator
from typing import Any

from fleetplan.schema.fields import rows_of
from fleetplan.schema.periods import Calendar
from fleetplan.schema.words import count
from fleetplan.solver.inputs.resolve.assumptions import Assumptions
from fleetplan.v1 import Assumption, Origin, Problem, Source

_TABLES = ("systems", "quotes", "signed_orders", "sites", "cloud_offers", "equipment", "power_options")
_ROUNDED_UP = (
    "lead_time_months",
    "delivery_delay_months",
    "delay_months",
    "downtime_months",
    "term_months",
    "lease_term_months",
    "months",  # Of a payment.
)


def note_rounding(problem: Problem, calendar: Calendar, assumed: Assumptions) -> None:
    """The problem must be filled. It keeps its months as they are."""
    for path, row in rows_of(problem, *_TABLES):
        if getattr(row, "hourly", False):  # It has no term.
            continue
        for field, months in _durations(row, path):
            used = _periods(field.rpartition(".")[2], months, calendar) * calendar.months
            if used != months and field not in assumed.unnoted:
                note = f"Rounded {'up' if used > months else 'down'} from {count(months, 'month')}."
                assumed.rows.append(
                    Assumption(
                        field=field,
                        subject=row.id,
                        value=str(used),
                        origin=Origin.ORIGIN_ROUNDING,
                        source=Source(note=note),
                    )
                )


def _durations(row: Any, path: str) -> Iterator[tuple[str, int]]:
    """The path and months of each, in a row and in its build, contract and payments."""
    for field, value in row.ListFields():
        if field.name in (*_ROUNDED_UP, "service_life_months", "max_deferral_months"):
            yield f"{path}.{field.name}", value
        elif field.name in ("build", "contract"):
            yield from _durations(value, f"{path}.{field.name}")
        elif field.name == "payments":
            for index, payment in enumerate(value):
                yield from _durations(payment, f"{path}.payments[{index}]")


def _periods(name: str, months: int, calendar: Calendar) -> int:
    if name in _ROUNDED_UP:
        return calendar.periods_up(months)
    whole = months // calendar.months
    return max(whole, 1) if name == "service_life_months" else whole
