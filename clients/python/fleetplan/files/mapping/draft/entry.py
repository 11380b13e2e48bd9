"""An entry of a mapping while it is drafted, and how a heading is matched to a field."""

import re
from dataclasses import dataclass, field

from fleetplan.files.mapping.draft.vocabulary import Name
from fleetplan.files.mapping.entries import UNUSED, target_of
from fleetplan.files.mapping.tables import KeptTable, plain, unit_of
from fleetplan.files.reading import Place
from fleetplan.files.sheets.headings import find_heading, split_unit
from fleetplan.files.sheets.layout import Topic, layout_of
from fleetplan.files.sheets.titles import stated_unit
from fleetplan.files.sheets.values import wanted_by
from fleetplan.files.tables.cells import Cell
from fleetplan.files.tables.header import is_figure
from fleetplan.files.tables.numbers import is_bare
from fleetplan.files.tables.periods import is_period
from fleetplan.v1 import Problem

_EASILY_MISTAKEN = re.compile("kW|months|ms|^demand$")  # Units that a bare number is often not in.


@dataclass
class DraftLine:
    """A heading, the fields that it is read as, and what the planner should check of that."""

    heading: str
    targets: list[str] = field(default_factory=list)
    doubt: str = ""

    @property
    def written(self) -> list[str]:
        return self.targets or [UNUSED]


@dataclass
class DraftEntry:
    """One table of a sheet. Its `source` is turned already if its headings run down."""

    source: KeptTable
    table: str
    lines: list[DraftLine]
    runs_down: bool = False
    doubt: str = ""
    always: dict[str, str] = field(default_factory=dict)
    only_with: str = ""
    exceptions: list[str] = field(default_factory=list)

    @property
    def used_lines(self) -> list[DraftLine]:
        return [line for line in self.lines if line.targets]

    def line_of(self, target: str) -> DraftLine | None:
        """The first line that is read as this field."""
        for line in self.lines:
            if any(each.partition(" (")[0] == target for each in line.targets):
                return line
        return None

    def heading_of(self, target: str) -> str:
        return line.heading if (line := self.line_of(target)) else ""

    def cells_of(self, target: str) -> list[Cell]:
        return self.cells_under(line) if (line := self.line_of(target)) else []

    def cells_under(self, line: DraftLine) -> list[Cell]:
        return self.source.below(self.source.headings[line.heading])

    def drop(self, heading: str) -> None:
        self.lines = [line for line in self.lines if line.heading != heading]


def topic_named(name: str) -> Topic:
    topic = layout_of(Problem.DESCRIPTOR).find(name)
    assert topic is not None
    return topic


def own_name(topic: Topic, heading: str) -> list[Name]:
    """The field whose very name the heading is, as in `IT power (MW)`, if there is one."""
    own = find_heading(topic.table, Cell(Place(), heading))
    is_plain = own and not own.key and not own.column.field.message_type
    return [Name(own.column.name, "")] if own and is_plain else []


def fits(name: Name, heading: str, topic: Topic, cells: list[Cell]) -> bool:
    """Whether a heading is that of a field, and its cells are of the field's kind."""
    if not re.search(name.pattern, plain(heading).lower().replace("_", " ")):
        return False
    target = target_of(topic, name.target.replace("[]", "[1]"))
    if not target or not target.field or target.name.endswith("_month"):
        return True
    if target.field.is_numeric:
        return any(is_figure(cell) or cell.is_number for cell in cells)
    return target.field.refers_to != "period" or has_periods(cells)


def has_periods(cells: list[Cell]) -> bool:
    return 2 * sum(is_period(cell.text) and not is_figure(cell) for cell in cells) > len(cells)


def line_for(heading: str, name: Name, topic: Topic, table: KeptTable, cells: list[Cell]) -> DraftLine:
    """The line for a field, with the unit that its heading states, or a doubt if nothing states one."""
    line = DraftLine(heading, [name.target], name.doubt)
    target = target_of(topic, name.target)
    if not target or not target.field or not target.field.is_numeric or target.unit:
        return line
    expected = wanted_by(target.field).unit
    if unit := unit_of(heading, expected):
        counted, slash, per = unit.partition("/")
        shown = unit if unit in heading else f"{counted}{slash}{per.replace(' ', '/')}"
        if slash or split_unit(heading)[1] or expected == "units":  # Not the `tokens` of `Output tokens`.
            line.targets = [f"{name.target} ({shown})"]
    elif _EASILY_MISTAKEN.search(expected) and _states_no_unit(table, cells):
        doubt = f"no unit is stated, so it is taken to be {expected.replace('demand', 'tokens/s')}"
        line.doubt = "; ".join(filter(None, [name.doubt, doubt]))
    return line


def _states_no_unit(table: KeptTable, cells: list[Cell]) -> bool:
    return all(is_bare(cell.text) for cell in cells) and not stated_unit(table.grid.titles)
