"""Drafts the mapping of a workbook, and marks what it is unsure of."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

from fleetplan.files.mapping import vocabulary
from fleetplan.files.mapping.entries import UNUSED, target_of
from fleetplan.files.mapping.tables import KeptTable, plain, tables_in, unit_of, value_beside
from fleetplan.files.mapping.vocabulary import MODEL, SITE, SYSTEM, KindOfTable, Name
from fleetplan.files.products import product_named
from fleetplan.files.reading import FileError, Place
from fleetplan.files.sheets.headings import UNIT, find_heading, is_note, is_total, split_unit
from fleetplan.files.sheets.layout import Topic, layout_of, normalized
from fleetplan.files.sheets.titles import stated_unit
from fleetplan.files.sheets.values import wanted_by
from fleetplan.files.tables.cells import Cell, Sheet
from fleetplan.files.tables.header import is_figure
from fleetplan.files.tables.numbers import is_bare
from fleetplan.files.tables.periods import is_period
from fleetplan.files.tables.units import is_all_unit, unit_in
from fleetplan.schema.words import listing
from fleetplan.v1 import Problem

_LAYOUT = layout_of(Problem.DESCRIPTOR)
_EXCHANGE_RATE = re.compile(r"\b([A-Z]{3}) ?(?:/|:|-|to) ?([A-Z]{3})\b")
_EASILY_MISTAKEN = re.compile("kW|months|ms")  # Units that a bare number is often not in.
_TITLE_POINTS, _LEAST_POINTS = 3, 4


class DraftLine(NamedTuple):
    heading: str
    targets: list[str]
    doubt: str = ""


@dataclass
class DraftEntry:
    """An entry of the mapping, before it is written as YAML."""

    sheet: str
    table: str
    lines: list[DraftLine]
    runs_down: bool = False
    doubt: str = ""
    always: dict[str, str] = field(default_factory=dict)
    only_with: str = ""

    def heading_of(self, target: str) -> str:
        """The heading that is read as this field, if any."""
        found = (
            line.heading for line in self.lines if target in (split_unit(each)[0] for each in line.targets)
        )
        return next(found, "")


class Draft:
    """The entries for a workbook's sheets. `quoted_systems` are the catalog's that it has quotes for."""

    def __init__(self, sheets: Sequence[Sheet]) -> None:
        self.entries: list[DraftEntry] = []
        self.quoted_systems: dict[str, None] = {}
        self._sites: set[str] = set()
        tables = []
        for sheet in sheets:
            with suppress(
                FileError
            ):  # A sheet of raw data may be too large to hold. It is listed as left out.
                tables += [] if sheet.is_hidden or is_note(sheet.name) else tables_in(sheet)
        for table in tables:  # The sites come first, since their names tell other columns apart.
            if (entry := self._as_rows(table)) and entry.table == "sites":
                self._sites |= {cell.text for cell in _cells(table, entry, "id")}
        for table in tables:
            self._add(table)

    def _add(self, table: KeptTable) -> None:
        entry, series = self._as_rows(table), _as_series(table)
        settings = list(_settings(table))
        if entry and sum(line.targets != [UNUSED] for line in entry.lines) >= len(settings):
            entries = [entry, *_signed_rentals(table, entry)]
            if (
                series and entry.table == "workloads" and not series.heading_of("period")
            ):  # It has the forecast beside the services.
                series.lines = [line for line in series.lines if line.targets != [UNUSED]]
                entry.lines = [line for line in entry.lines if line.heading != series.heading_of("unit")]
                entries.append(series)
            self.entries += entries
            if entry.table == "quotes":
                systems = (product_named(SYSTEM, cell.text) for cell in _cells(table, entry, SYSTEM))
                self.quoted_systems |= dict.fromkeys(filter(None, systems))
        elif series and len(settings) < 2:
            self.entries.append(series)
        elif earlier := [
            each for each in self.entries if (each.sheet, each.table) == (table.sheet.name, "settings")
        ]:
            earlier[0].lines += settings
        elif settings:
            self.entries.append(DraftEntry(table.sheet.name, "settings", settings, runs_down=True))

    def _as_rows(self, table: KeptTable) -> DraftEntry | None:
        """The table as the kind whose fields and title it has most of, either way round."""
        best, most = None, _LEAST_POINTS - 1
        for runs_down, turned in ((False, table), (True, table.turned())):
            for kind in vocabulary.TABLES:
                lines = list(self._lines(turned, kind))
                targets = [line.targets[0] for line in lines if line.targets != [UNUSED]]
                points = len(targets) + _TITLE_POINTS * _is_called(table, kind.pattern)
                if points > most and all(
                    any(re.search(need, each) for each in targets) for need in kind.needs
                ):
                    best, most = DraftEntry(table.sheet.name, kind.table, lines, runs_down), points
        return best and _completed(best, table.turned() if best.runs_down else table)

    def _lines(self, table: KeptTable, kind: KindOfTable) -> Iterator[DraftLine]:
        topic, given = _topic(kind.table), list[str]()
        columns = {name: table.below(at) for name, at in table.headings.items() if not is_period(name)}
        found: dict[str, Name] = {}
        # A sure name goes before a doubtful one, wherever in the table each stands.
        for is_sure in (True, False):
            for heading, cells in columns.items():
                names = [*self._by_cells(kind, cells), *_own_name(topic, heading), *kind.names]
                fitting = (name for name in names if _fits(name, heading, topic, cells))
                name = next(
                    (name for name in fitting if name.target not in given or "[]" in name.target), None
                )
                if name and heading not in found and cells and bool(name.doubt) != is_sure:
                    given.append(name.target)
                    found[heading] = name._replace(
                        target=name.target.replace("[]", f"[{given.count(name.target)}]")
                    )
        if "id" not in given and any(name.target == "id" for name in kind.names):
            leading = next(iter(columns), "")
            if leading not in found and _can_name_rows(columns.get(leading, []), table):
                found[leading] = Name("id", "")
        for heading, cells in columns.items():
            if heading in found:
                yield _with_unit(heading, found[heading], topic, table, cells)
            elif cells and not is_note(heading):
                yield DraftLine(heading, [UNUSED], "it has figures" if any(map(is_figure, cells)) else "")

    def _by_cells(self, kind: KindOfTable, cells: list[Cell]) -> Iterator[Name]:
        """The field that a column's cells show it to be, whatever its heading."""
        texts = [cell.text for cell in cells[:20]]
        for name in kind.names:
            noun = name.target.rpartition(".")[2]
            is_product = noun in (SYSTEM, MODEL) and 2 * sum(
                bool(product_named(noun, text)) for text in texts
            ) > len(texts)
            is_site = noun == SITE and self._sites.issuperset(texts)
            if is_product or is_site or (noun == "period" and _has_periods(cells)):
                yield Name(name.target, "")


def _topic(name: str) -> Topic:
    topic = _LAYOUT.find(name)
    assert topic is not None
    return topic


def _is_called(table: KeptTable, pattern: str) -> bool:
    """Whether the table's own title fits, or else the name of its sheet."""
    return bool(re.search(pattern, f"{table.title} {table.sheet.name}".lower()))


def _cells(table: KeptTable, entry: DraftEntry, target: str) -> list[Cell]:
    table = table.turned() if entry.runs_down else table
    return table.below(table.headings[heading]) if (heading := entry.heading_of(target)) else []


def _own_name(topic: Topic, heading: str) -> list[Name]:
    """The field whose very name the heading is, as in `IT power (MW)`."""
    own = None if is_period(heading) else find_heading(topic.table, Cell(Place(), heading))
    return [Name(own.column.name, "")] if own and not own.key and not own.column.is_map else []


def _fits(name: Name, heading: str, topic: Topic, cells: list[Cell]) -> bool:
    """Whether a heading is that of a field, and its cells are numbers just if the field's are."""
    if not re.search(name.pattern, plain(heading).lower().replace("_", " ")):
        return False
    target = target_of(topic, name.target.replace("[]", "[1]"))
    if not target or not target.field or target.name.endswith("_month"):
        return True
    has_figures = any(map(is_figure, cells)) or any(cell.is_number for cell in cells)
    return (
        has_figures if target.field.is_numeric else target.field.refers_to != "period" or _has_periods(cells)
    )


def _has_periods(cells: list[Cell]) -> bool:
    return 2 * sum(is_period(cell.text) and not is_figure(cell) for cell in cells) > len(cells)


def _with_unit(heading: str, name: Name, topic: Topic, table: KeptTable, cells: list[Cell]) -> DraftLine:
    """The line for a field, with the unit that its heading states, or a doubt if nothing states one."""
    target = target_of(topic, name.target)
    if not target or not target.field or not target.field.is_numeric or target.unit:
        return DraftLine(heading, [name.target], name.doubt)
    expected = wanted_by(target.field).unit
    if unit := unit_of(heading, expected):
        counted, slash, per = unit.partition("/")
        is_telling = (
            slash or split_unit(heading)[1] or expected == "units"
        )  # Not so the `tokens` of `Output tokens`.
        shown = unit if unit in heading else f"{counted}{slash}{per.replace(' ', '/')}"
        return DraftLine(heading, [f"{name.target} ({shown})" if is_telling else name.target], name.doubt)
    is_unstated = all(is_bare(cell.text) for cell in cells) and not stated_unit(table.grid.titles)
    if is_unstated and (_EASILY_MISTAKEN.search(expected) or expected == "demand"):
        doubt = f"no unit is stated, so it is taken to be {expected.replace('demand', 'tokens/s')}"
        return DraftLine(heading, [name.target], "; ".join(filter(None, [name.doubt, doubt])))
    return DraftLine(heading, [name.target], name.doubt)


def _completed(entry: DraftEntry, table: KeptTable) -> DraftEntry:
    """The entry, with what its kind of row needs and a team's own table seldom has a column for."""
    if entry.heading_of(f"inference.{MODEL}"):
        entry.always["demand_unit"] = "output_tokens_per_second"
    if (since := entry.heading_of("in_service_since")) and not entry.heading_of("unit_cost"):
        # The date serves only for depreciation, which needs the cost too.
        entry.lines = [DraftLine(since, [UNUSED]) if line.heading == since else line for line in entry.lines]
    if entry.table in ("quotes", "cloud_offers", "signed_orders") and not entry.heading_of("id"):
        for line in entry.lines:  # Any column whose cells all differ can name the rows.
            if _can_name_rows(table.below(table.headings[line.heading]), table):
                line.targets[:] = ["id", *(target for target in line.targets if target != UNUSED)]
                break
    return entry


def _can_name_rows(cells: list[Cell], table: KeptTable) -> bool:
    names = {cell.text for cell in cells}
    return len(names) == len(table.below(min(table.grid.header))) > 0 and not any(map(is_figure, cells))


def _signed_rentals(table: KeptTable, offers: DraftEntry) -> list[DraftEntry]:
    """The contracts that a table of cloud offers says are signed. Their lines move to the new entry."""
    signed = DraftEntry(offers.sheet, "signed_rentals", [], offers.runs_down)
    for name in vocabulary.SIGNED_RENTALS if offers.table == "cloud_offers" else ():
        unused = (line.heading for line in offers.lines if line.targets == [UNUSED])
        if heading := next((each for each in unused if re.search(name.pattern, each.lower())), None):
            signed.lines.append(DraftLine(heading, [name.target]))
    if not (signed.heading_of("gpus") and offers.heading_of("id")):
        return []
    offers.lines = [
        line for line in offers.lines if line.heading not in [each.heading for each in signed.lines]
    ]
    signed.lines.insert(0, DraftLine(offers.heading_of("id"), ["id", "offer"]))
    signed.only_with, signed.doubt = (
        signed.heading_of("gpus"),
        "are these signed, and so paid for in any plan?",
    )
    return [signed]


def _as_series(table: KeptTable) -> DraftEntry | None:
    """The table as one series or map, if its periods run across or down, or its headings are systems."""
    columns = {name: table.below(at) for name, at in table.headings.items() if not is_total(name)}
    if sum(bool(product_named(SYSTEM, name)) for name in columns) > 1 and _is_called(
        table, "throughput|per gpu"
    ):
        return DraftEntry(table.sheet.name, "throughput", [DraftLine(next(iter(columns)), ["id"])])
    labels = {name: cells for name, cells in columns.items() if not is_period(name) and cells}
    periods = next((name for name, cells in labels.items() if _has_periods(cells)), None)
    runs_across = sum(map(is_period, columns)) > 1
    if not (runs_across or periods):
        return None
    units = next(
        (name for name, cells in labels.items() if normalized(name) in UNIT or _are_units(cells)), None
    )
    words = [
        name
        for name, cells in labels.items()
        if name not in (periods, units) and not any(map(is_figure, cells))
    ]
    ids = max(words, key=lambda name: len({cell.text for cell in labels[name]}), default=None)
    figures = [name for name, cells in labels.items() if any(map(is_figure, cells))]
    roles = {periods: "period"} if not runs_across else {}
    roles |= {units: "unit", ids: "id"} | (
        {figures[0]: "value"} if ids and figures and not runs_across else {}
    )
    lines = [
        DraftLine(name, [roles.get(name, UNUSED)])
        for name in labels
        if name in roles or ((runs_across or ids) and not is_note(name))
    ]
    stated = [
        cell.text for cell in (*table.grid.titles, *table.grid.header.values(), *labels.get(units or "", ()))
    ]
    about = " ; ".join([*stated, *(cell.text for cell in labels.get(ids or "", ()))]).lower()
    name = next(
        (name for name in vocabulary.SERIES if re.search(name.pattern, " ; ".join(stated).lower())), None
    )
    if name is None or (runs_across and not ids):
        return None
    doubt = _doubt_of_demand(about) if name.target.endswith("demand") else ""
    return DraftEntry(table.sheet.name, name.target, lines, doubt=doubt)


def _are_units(cells: list[Cell]) -> bool:
    return all(is_all_unit(cell.text) for cell in cells)


def _doubt_of_demand(about: str) -> str:
    unit = unit_in(about[:600])
    if not unit.seconds and "gpu" not in about:
        return (
            "no unit of time is stated. Unless it is per second, add `always: {unit: tokens/day}` or the like"
        )
    if "token" in unit.counted and not re.search("output|generated|completion|input|prompt|total tok", about):
        return "are these output tokens? If they count prompts too, write `total tokens` in their unit"
    return ""


def _settings(table: KeptTable) -> Iterator[DraftLine]:
    """A line for each label of the table that is a setting's."""
    topic, given = _topic("settings"), set()
    for row in table.rows:
        for column, label in row.items():
            value, unit = value_beside(row, column)
            if value is None or is_figure(label):
                continue
            heading = plain(label.text)
            if (codes := _EXCHANGE_RATE.search(heading)) and is_figure(value):
                doubt = f"is this what one {codes[1]} costs in the problem's currency?"
                yield DraftLine(heading, [f"finance.exchange_rates.{codes[1]}"], doubt)
                break
            names = [*_own_name(topic, heading), *vocabulary.SETTINGS]
            name = next((name for name in names if _fits(name, heading, topic, [value])), None)
            if name and name.target not in given:
                given.add(name.target)
                others = [
                    cell.text for at, cell in row.items() if at > value.place.column and is_figure(cell)
                ]
                doubt = (
                    f"{value.text} is taken, and not {listing(others, joiner='or')}" if others else name.doubt
                )
                yield _with_unit(heading, name._replace(doubt=doubt), topic, table, [unit or value])
                break
