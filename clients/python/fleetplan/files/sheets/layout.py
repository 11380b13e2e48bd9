"""Which sheets and columns a message has, worked out from its descriptor."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, NamedTuple

from google.protobuf.descriptor import Descriptor, FieldDescriptor
from google.protobuf.message import Message

from fleetplan.schema.fields import is_map, key_of, rule_of, snake_case, value_field
from fleetplan.v1.field_rule_pb2 import Reference

SETTINGS = "settings"
CURRENCY = "currency_code"
ROW = "row"  # Heads the labels of rows that have no id of their own.
_LONGEST_SHEET_NAME = 31
_ALIASES = {
    "forecast": "workloads.demand",
    "throughput": "workloads.throughput_per_gpu",
    "sources": "systems.sources",
}
# What each kind of reference names, as a table's noun or a field's name.
NOUNS = {number: name.removeprefix("REFERENCE_").lower() for name, number in Reference.items()} | {
    Reference.REFERENCE_UNSPECIFIED: "",
    Reference.REFERENCE_OFFER: "cloud_offer",
}

Steps = tuple[FieldDescriptor, ...]


def folded(name: str) -> str:
    """An id in lower case, with its accents composed, so that two that look alike are equal."""
    return unicodedata.normalize("NFC", name).lower()


def normalized(name: str) -> str:
    """A name without case, spaces or punctuation, so that `IT power (kW)` equals `it_power_kw`."""
    return re.sub(r"[\s_.\-*()\[\]]+", "", name.casefold())


@dataclass(frozen=True, eq=False)
class FieldPath:
    """A field of a row, or of a message nested in it. A nested message has a column of its own too."""

    steps: Steps

    @cached_property
    def name(self) -> str:
        return ".".join(step.name for step in self.steps)

    @cached_property
    def field(self) -> FieldDescriptor:
        return self.steps[-1]

    @cached_property
    def is_series(self) -> bool:
        return rule_of(self.field).series

    @cached_property
    def is_map(self) -> bool:
        return is_map(self.field)

    @cached_property
    def refers_to(self) -> str:
        """What the field's values or keys name, if anything: `system`, `period`."""
        return NOUNS[rule_of(self.field).refers_to]

    @cached_property
    def is_keyed(self) -> bool:
        """Whether the field can take a cell for each period or key."""
        return self.is_series or self.is_map

    @cached_property
    def leaf(self) -> FieldDescriptor:
        """The field that has the type of one cell."""
        return value_field(self.field)

    @cached_property
    def is_numeric(self) -> bool:
        return self.leaf.type in (self.leaf.TYPE_DOUBLE, self.leaf.TYPE_INT32)

    def holder(self, row: Message) -> Any:
        """The message that has the field. Looking does not create it."""
        for step in self.steps[:-1]:
            row = getattr(row, step.name)
        return row

    def value(self, row: Message) -> Any:
        return getattr(self.holder(row), self.field.name)


@cache
def column_of(field: FieldDescriptor) -> FieldPath:
    """A field as a column of the very message that has it."""
    return FieldPath((field,))


class RowTable:
    """A list of rows, with the tables nested in them. The settings are a table of one row: the message."""

    def __init__(self, descriptor: Descriptor, parent: "RowTable | None" = None, steps: Steps = ()) -> None:
        self.descriptor, self.parent = descriptor, parent
        self.source = FieldPath(steps)  # The field of the parent's row that holds the list.
        # The tables that it is nested in, outermost first, without the settings.
        self.owners: list[RowTable] = [*parent.owners, parent] if parent and parent.parent else []
        self.name = ".".join(table.source.name for table in [*self.owners, self]) or SETTINGS
        self.columns: list[FieldPath] = []
        self.children: list[RowTable] = []
        self._add_fields(descriptor, ())
        self.key = next((column for column in self.columns if column.name == key_of(descriptor)), None)
        own_noun = snake_case(descriptor.name)
        self.noun = (self.key.refers_to if self.key else "") or own_noun  # A scenario's row is a `workload`.

    def _add_fields(self, descriptor: Descriptor, steps: Steps) -> None:
        for field in descriptor.fields:
            nested = None if is_map(field) else field.message_type
            if nested and field.is_repeated:
                self.children.append(RowTable(nested, self, (*steps, field)))
            else:
                self.columns.append(FieldPath((*steps, field)))
                if nested:
                    self._add_fields(nested, (*steps, field))

    def with_descendants(self) -> Iterator["RowTable"]:
        """This table and all that are nested in it, each after its parent."""
        yield self
        for child in self.children:
            yield from child.with_descendants()

    def rows_in(self, root: Message) -> Iterator[Any]:
        """Every row of the table, whichever row it is nested in."""
        if self.parent is None:
            yield root
        else:
            for parent_row in self.parent.rows_in(root):
                yield from self.source.value(parent_row)

    def heading_of(self, owner: "RowTable") -> str:
        """What heads the column that says which row of `owner` a row belongs to."""
        taken = [column.name for column in self.columns] + [each.noun for each in [*self.owners, self]]
        return owner.noun if taken.count(owner.noun) == 1 else f"{owner.name}.{ROW}"


class Topic(NamedTuple):
    """What one sheet holds: a table, or one series or map of each of its rows."""

    table: RowTable
    column: FieldPath | None = None

    @property
    def path(self) -> str:
        return f"{self.table.name}.{self.column.name}" if self.column else self.table.name


class SheetLayout:
    """All the sheets that a message may have. `names` gives the name under which each is written."""

    def __init__(self, descriptor: Descriptor) -> None:
        self.settings = RowTable(descriptor)
        self.tables = list(self.settings.with_descendants())
        self.topics = [Topic(table) for table in self.tables] + [
            Topic(table, column)
            for table in self.tables
            for column in table.columns
            if table.key and column.is_keyed
        ]
        self.names: dict[Topic, str] = {}
        self._topics = {normalized(topic.path): topic for topic in self.topics}
        # The shallowest has the short name, so that a table nested in a new one never takes it.
        for topic in sorted(self.topics, key=lambda topic: topic.path.count(".")):
            steps = topic.path.split(".")
            names = [".".join(steps[start:]) for start in reversed(range(len(steps)))]
            names = names[1:] if self._is_vague(topic) else names
            names = [name[:_LONGEST_SHEET_NAME] for name in (*names, f"{len(self.names)}.{steps[-1]}")]
            self.names[topic] = next(
                name for name in names if self._topics.setdefault(normalized(name), topic) == topic
            )
        for alias, path in _ALIASES.items():
            if topic_meant := self.find(path):
                self._topics.setdefault(alias, topic_meant)

    def _is_vague(self, topic: Topic) -> bool:
        """Whether a table's last name would not say whose it is, as with `payments` or `orders`."""
        last = topic.path.rpartition(".")[2]
        is_shared = "." in topic.path and any(table.name.endswith(f"_{last}") for table in self.tables)
        return topic.column is None and (bool(topic.table.owners) or is_shared)

    def find(self, name: str) -> Topic | None:
        return self._topics.get(normalized(name))

    def main_series(self, table: RowTable) -> FieldPath | None:
        """What a column headed by a period alone holds, in a table's own sheet."""
        forecast = self.find("forecast")
        return forecast.column if forecast and forecast.table is table else None


@cache
def layout_of(descriptor: Any) -> SheetLayout:
    return SheetLayout(descriptor)
