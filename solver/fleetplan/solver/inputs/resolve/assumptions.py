"""What is assumed where a request is silent, or where its months must be rounded to whole periods."""

from collections.abc import Collection, Iterator
from typing import Any

from google.protobuf.descriptor import FieldDescriptor
from google.protobuf.message import Message

from fleetplan.schema.fields import assign, default_of, fields_of, is_set, rows_of, rule_of
from fleetplan.schema.periods import Calendar
from fleetplan.schema.words import count
from fleetplan.v1 import Assumption, Origin, Problem, Source

_WITH_MONTHS = ("systems", "quotes", "signed_orders", "sites", "cloud_offers", "equipment", "power_options")
_ROUNDED_UP = (
    "lead_time_months",
    "delivery_delay_months",
    "delay_months",
    "downtime_months",
    "term_months",
    "lease_term_months",
    "months",  # Of a payment.
)


class Assumptions:
    """Fills a request's unset fields, and lists in `rows` what a plan will rely on."""

    def __init__(self) -> None:
        self.rows: list[Assumption] = []
        self.unnoted: set[str] = set()  # The paths that were filled, and that no plan will rely on.

    def defaults(self, row: Message, path: str, subject: str = "", unused: Collection[str] = ()) -> None:
        """Give each unset field the default in its rule. Those in `unused` go unnoted."""
        for field in fields_of(row).values():
            if (value := default_of(field)) is not None:
                self.fill(row, field.name, value, path, subject, noted=field.name not in unused)

    def fill(
        self,
        row: Message,
        name: str,
        value: Any,
        path: str,
        subject: str = "",
        *,
        noted: bool = True,
        shown: str = "",
        source: Source | None = None,
    ) -> None:
        """Set a field if it is unset. If `noted`, list it under `subject`, with `shown` as its value."""
        field = fields_of(row)[name]
        if is_set(row, field):
            return
        assign(row, field, value)
        filled = f"{path}.{name}" if path else name
        if noted and not rule_of(field).descriptive:
            self.note(filled, subject, shown or _as_typed(field, value), source)
        else:
            self.unnoted.add(filled)

    def note(
        self, path: str, subject: str, value: str, source: Source | None = None, origin: Any = None
    ) -> None:
        """List an assumption. Unless told its origin, one with a source is the catalog's."""
        origin = origin or (Origin.ORIGIN_CATALOG if source else Origin.ORIGIN_DEFAULT)
        self.rows.append(Assumption(field=path, subject=subject, value=value, origin=origin, source=source))


def _as_typed(field: FieldDescriptor, value: Any) -> str:
    if field.enum_type:
        return field.enum_type.values_by_number[value].name
    if isinstance(value, bool):
        return str(value).lower()
    return value if isinstance(value, str) else f"{value[0] if field.is_repeated else value:.12g}"


def note_rounding(problem: Problem, calendar: Calendar, assumed: Assumptions) -> None:
    """List each life, lead time and term that a plan rounds. The filled problem itself keeps its months."""
    for path, row in rows_of(problem, *_WITH_MONTHS):
        if getattr(row, "hourly", False):  # It has no term.
            continue
        for field, months in _durations(row, path):
            used = _periods(field.rpartition(".")[2], months, calendar) * calendar.months
            if used != months and field not in assumed.unnoted:
                note = f"Rounded {'up' if used > months else 'down'} from {count(months, 'month')}."
                assumed.note(field, row.id, str(used), Source(note=note), Origin.ORIGIN_ROUNDING)


def _durations(row: Any, path: str) -> Iterator[tuple[str, int]]:
    """The path and months of each duration in a row, and in its build, contract and payments."""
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
