"""Sets unset fields, and keeps the list of what was assumed."""

from collections.abc import Collection
from typing import Any

from google.protobuf.descriptor import FieldDescriptor
from google.protobuf.message import Message

from fleetplan.schema.fields import assign, default_of, fields_of, is_set, rule_of
from fleetplan.v1 import Assumption, Origin, Source


class Assumptions:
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
        field = fields_of(row)[name]
        if is_set(row, field):
            return
        assign(row, field, value)
        filled = f"{path}.{name}" if path else name
        if noted and not rule_of(field).descriptive:
            self.note(filled, subject, shown or _as_typed(field, value), source)
        else:
            self.unnoted.add(filled)

    def note(self, path: str, subject: str, value: str, source: Source | None = None) -> None:
        origin = Origin.ORIGIN_CATALOG if source else Origin.ORIGIN_DEFAULT
        self.rows.append(Assumption(field=path, subject=subject, value=value, origin=origin, source=source))


def _as_typed(field: FieldDescriptor, value: Any) -> str:
    if field.enum_type:
        return field.enum_type.values_by_number[value].name
    if isinstance(value, bool):
        return str(value).lower()
    return value if isinstance(value, str) else f"{value[0] if field.is_repeated else value:.12g}"
