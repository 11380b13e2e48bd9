"""Gives a workbook's tables the headings that its mapping says, for the usual reader of sheets to read."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from fleetplan.files.mapping.entries import PUE, Entry, MappedHeading, Target
from fleetplan.files.mapping.tables import KeptTable, is_nothing, plain, tables_in, unit_of, value_beside
from fleetplan.files.reading import FileError, Place, Reading
from fleetplan.files.sheets.header_row import CellGrid
from fleetplan.files.sheets.headings import is_note, is_total, split_unit
from fleetplan.files.sheets.layout import Topic, folded, normalized
from fleetplan.files.sheets.remarks import list_if_figures
from fleetplan.files.sheets.titles import stated_unit
from fleetplan.files.sheets.values import flag_of, wanted_by
from fleetplan.files.tables.cells import Cell, Row, Sheet, first
from fleetplan.files.tables.header import is_figure
from fleetplan.files.tables.periods import is_period, months_in
from fleetplan.schema.words import listing, quoted

_NO_TERM = re.compile(r"on.?demand|spot|payg|pay as you go", re.IGNORECASE)

_Column = tuple[str, Cell, dict[int, Cell]]  # Its new heading, its own, and its cells by their row's index.


class MappedWorkbook:
    """The tables that a mapping makes of a workbook's sheets. It lists in `reading` what it leaves out."""

    def __init__(self, sheets: Sequence[Sheet], entries: Sequence[Entry], reading: Reading) -> None:
        self.grids: defaultdict[Topic, list[CellGrid]] = defaultdict(list)
        self._sheets, self._reading = sheets, reading
        self._tables: dict[Sheet, list[KeptTable]] = {}
        self._used: set[Place] = set()  # The cells that were read, or left out by name.
        self._claimed: dict[int, KeptTable] = {}  # By the id of each table's rows, the way round it was read.
        for entry in entries:
            with reading.skipping():
                if entry.topic.table.parent is None:
                    self._add_settings(entry)
                else:
                    self._add_table(entry)
        self._list_the_rest()

    def _tables_of(self, entry: Entry) -> list[KeptTable]:
        found = [sheet for sheet in self._sheets if normalized(sheet.name) == normalized(entry.sheet.text)]
        if not found:
            names = listing([quoted(sheet.name) for sheet in self._sheets], most=12)
            description = f"The workbook has no sheet {quoted(entry.sheet.text)}. It has {names}."
            raise FileError(description, entry.sheet.place, "UNKNOWN_TABLE")
        if found[0] not in self._tables:
            self._tables[found[0]] = tables_in(found[0])
        return self._tables[found[0]]

    def _add_settings(self, entry: Entry) -> None:
        tables = self._tables_of(entry)
        for mapped in (each for each in entry.headings if each.targets):
            found = [
                (table, cell, *value_beside(row, column))
                for table in tables
                for row in table.rows
                for column, cell in row.items()
                if _key(cell.text) == _key(mapped.heading.text) and column < max(row)
            ]
            if len(found) != 1:
                fault = "has no value labelled" if not found else "has several values labelled"
                description = (
                    f"{quoted(entry.sheet.text)} {fault} {quoted(mapped.heading.text)}. Label one so."
                )
                raise FileError(description, mapped.heading.place, "NO_HEADER")
            table, label, value, unit = found[0]
            assert value is not None
            self._used.add(value.place)
            header = {
                at: label._replace(text=name) for at, name in enumerate(("setting", "value", "unit"), 1)
            }
            for target in mapped.targets:
                row = {1: label._replace(text=_heading(target, label.text)), 2: value} | (
                    {3: unit} if unit else {}
                )
                self.grids[entry.topic].append(
                    CellGrid(table.grid.titles, header, [row], table.grid.comma_separated, True)
                )

    def _add_table(self, entry: Entry) -> None:
        table = self._find(entry)
        self._claimed[id(table.rows)] = table
        body = self._rows_to_read(entry, table)
        if not entry.topic.column and sum(map(is_period, table.headings)) > 1:  # Its title is of the series.
            table = replace(table, grid=table.grid._replace(titles=[]))
        own: list[_Column] = []
        nested: defaultdict[tuple[Topic, int], list[_Column]] = defaultdict(list)
        for target, column in self._columns(entry, table, body):
            (nested[Topic(target.child), target.number] if target.child else own).append(column)
        own = _with_joined(_with_joined(own, "id"), "offer")
        if not entry.topic.column:
            _check_ids_differ(own)
        self.grids[entry.topic].append(_grid(table, own))
        for (topic, _), columns in nested.items():
            filled = {index for _, _, cells in columns for index in cells}
            ids = [(head, cells) for name, head, cells in own if name == "id"]
            if not ids:
                raise FileError(f"Rows of {topic.path} need an id. Map a column to id.", entry.sheet.place)
            owner = topic.table.heading_of(entry.topic.table), ids[0][0], _among(ids[0][1], filled)
            self.grids[topic].append(_grid(table, [owner, *columns]))

    def _find(self, entry: Entry) -> KeptTable:
        """The table that has the entry's headings. Where several do, the first that is not yet read."""
        wanted = [mapped.heading for mapped in entry.headings if mapped.targets] + entry.only_with
        tables = [table.turned() if entry.runs_down else table for table in self._tables_of(entry)]

        def lacking(table: KeptTable) -> list[Cell]:
            return [cell for cell in wanted if _key(cell.text) not in map(_key, table.headings)]

        if not tables:
            raise FileError(f"{quoted(entry.sheet.text)} has no table. Remove this entry.", entry.sheet.place)
        table = min(tables, key=lambda table: (len(lacking(table)), id(table.rows) in self._claimed))
        if missing := lacking(table):
            description = (
                f"{quoted(entry.sheet.text)} has no heading {quoted(missing[0].text)}. It has "
                f"{listing([quoted(name) for name in table.headings], most=20)}."
            )
            raise FileError(description, missing[0].place, "NO_HEADER")
        return table

    def _rows_to_read(self, entry: Entry, table: KeptTable) -> list[Row]:
        needed = [_column_of(table, heading) for heading in entry.only_with]
        exceptions = {_key(cell.text) for cell in entry.exceptions}
        periods = [_column_of(table, mapped.heading) for mapped in entry.headings if _is_period(mapped)]
        labels = [row[periods[0]].text if periods and periods[0] in row else "" for row in table.grid.body]
        kept, sheet = [], table.sheet.place
        for row, is_subtotal in zip(table.grid.body, _are_subtotals(labels), strict=True):
            if excepted := next((cell for cell in row.values() if _key(cell.text) in exceptions), None):
                self._reading.list_left_out(sheet, f"the rows of {quoted(plain(excepted.text))}")
            elif is_subtotal or is_total(first(row).text):
                self._reading.list_left_out(sheet, f"the row {quoted(first(row).text)}")
            elif all(at in row and not is_nothing(row[at]) and row[at].text != "0" for at in needed):
                kept.append(row)
        return kept

    def _columns(self, entry: Entry, table: KeptTable, body: list[Row]) -> Iterator[tuple[Target, _Column]]:
        header = table.grid.header

        def cells_of(column: int) -> dict[int, Cell]:
            self._used.add(header[column].place)
            cells = {index: row[column] for index, row in enumerate(body) if column in row}
            return {
                index: cell for index, cell in cells.items() if entry.topic.column or not is_nothing(cell)
            }

        mapped = [
            (target, _column_of(table, each.heading)) for each in entry.headings for target in each.targets
        ]
        for target, column in mapped:
            head, cells = header[column], cells_of(column)
            if target.name == "term_months":
                cells = {index: cell for index, cell in cells.items() if not _NO_TERM.fullmatch(cell.text)}
            if target.name == PUE:
                cooling = next((cells_of(at) for other, at in mapped if other.name == "liquid_cooling"), {})
                cooled = {index for index, cell in cooling.items() if flag_of(cell.text, "liquid_cooling")}
                yield target, ("air_pue", head, cells)
                yield target, ("liquid_pue", head, _among(cells, cooled))
            else:
                yield target, (_heading(target, head.text), head, cells)
        for column in _figures_of_series(entry, table):
            yield Target(""), (header[column].text, header[column], cells_of(column))
        for target, value in entry.always:
            yield target, (_heading(target, ""), first(header), dict.fromkeys(range(len(body)), value))

    def _list_the_rest(self) -> None:
        for sheet in self._sheets:
            if sheet not in self._tables:
                with suppress(FileError):
                    list_if_figures(Cell(sheet.place), sheet.cells(), self._reading)
            for table in self._tables.get(sheet, ()):
                for what in self._unused_in(table):
                    self._reading.list_left_out(sheet.place, what)

    def _unused_in(self, table: KeptTable) -> Iterator[str]:
        """In words, a table's notes with figures, and its columns that were not read, or else its rows."""
        notes = [
            cell for cell in table.footnotes if re.search(r"\b\d", cell.text) and not stated_unit([cell])
        ]
        yield from _named("the note", [cell.text for cell in notes])
        if read := self._claimed.get(id(table.rows)):
            filled = {name: at for name, at in read.headings.items() if read.below(at) and not is_note(name)}
            unread = [name for name, at in filled.items() if read.grid.header[at].place not in self._used]
            yield from _named("what stands under", unread)
            return
        untouched, partly_read = list[str](), list[str]()
        for row in table.rows:
            cells = [cell for cell in row.values() if cell.place not in self._used]
            if any(map(is_figure, cells)):
                (untouched if len(cells) == len(row) else partly_read).append(cells[0].text)
        if untouched and self._used.isdisjoint(cell.place for row in table.rows for cell in row.values()):
            yield from _named("the table at", [first(table.rows[0]).text])
        else:
            yield from _named("the figures for", untouched)
            yield from _named("the other figures for", partly_read)


def _named(opening: str, names: list[str]) -> Iterator[str]:
    if names:
        yield f"{opening} {listing([quoted(plain(name)) for name in names], most=12)}"


def _key(heading: str) -> str:
    return normalized(plain(heading))


def _column_of(table: KeptTable, heading: Cell) -> int:
    return next(column for name, column in table.headings.items() if _key(name) == _key(heading.text))


def _is_period(mapped: MappedHeading) -> bool:
    return any(target.name == "period" for target in mapped.targets)


def _among(cells: dict[int, Cell], indexes: set[int]) -> dict[int, Cell]:
    return {index: cell for index, cell in cells.items() if index in indexes}


def _heading(target: Target, own: str) -> str:
    """The heading that the usual reader knows. It has the mapping's unit, or else the one that it had."""
    is_numeric = target.field is not None and target.field.is_numeric
    unit = target.unit or (unit_of(own, wanted_by(target.field).unit) if target.field and is_numeric else "")
    return f"{target.name} ({unit})" if unit else target.name


def _figures_of_series(entry: Entry, table: KeptTable) -> list[int]:
    """The columns that need no line in the mapping: a series' periods or rows, or a map's keys."""
    roles = {target.name for mapped in entry.headings for target in mapped.targets}
    if not entry.topic.column or "value" in roles:
        return []
    named = {_key(mapped.heading.text) for mapped in entry.headings}
    others = {
        column: split_unit(name)[0]
        for name, column in table.headings.items()
        if _key(name) not in named and not is_total(name) and not is_note(name)
    }
    if entry.topic.column.is_map or "period" in roles:
        return list(others)
    periods = {column: name for column, name in others.items() if is_period(name)}
    subtotals = _are_subtotals(list(periods.values()))
    return [column for column, is_subtotal in zip(periods, subtotals, strict=True) if not is_subtotal]


def _are_subtotals(labels: list[str]) -> list[bool]:
    """Which periods only sum shorter ones: any year among them, and quarters that stand between months."""
    months = [months_in(label) for label in labels]
    shortest = min(filter(None, months), default=0)
    last_short = max((index for index, length in enumerate(months) if length == shortest), default=0)
    has_quarters_between = 3 in months[:last_short]
    return [length > shortest and (length == 12 or has_quarters_between) for length in months]


def _with_joined(columns: list[_Column], name: str) -> list[_Column]:
    """The columns, with all of this name as one, whose cells have their texts in a row."""
    parts = [column for column in columns if column[0] == name]
    if len(parts) < 2:
        return columns
    joined: dict[int, Cell] = {}
    for _, _, cells in parts:
        for index, cell in cells.items():
            earlier = joined.get(index)
            joined[index] = earlier._replace(text=f"{earlier.text} {cell.text}") if earlier else cell
    return [(name, parts[0][1], joined), *(column for column in columns if column[0] != name)]


def _check_ids_differ(columns: list[_Column]) -> None:
    """Two rows with one id would be taken for one."""
    seen = set()
    for cell in (cell for name, _, cells in columns if name == "id" for cell in cells.values()):
        if folded(cell.text) in seen:
            remedy = "To tell them apart, map another column to id too, as in `Term: [id, term_months]`."
            raise FileError(f"{quoted(cell.text)} names two rows. {remedy}", cell.place, "DUPLICATE_KEY")
        seen.add(folded(cell.text))


def _grid(table: KeptTable, columns: list[_Column]) -> CellGrid:
    header = {at: own._replace(text=name) for at, (name, own, _) in enumerate(columns, 1)}
    rows: defaultdict[int, Row] = defaultdict(dict)
    for at, (_, _, cells) in enumerate(columns, 1):
        for index, cell in cells.items():
            rows[index][at] = cell
    return table.grid._replace(header=header, body=[rows[index] for index in sorted(rows)])
