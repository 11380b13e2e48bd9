"""Finds the tables in a sheet that was laid out for people: stacked, side by side, with titles and totals."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import groupby, takewhile

from fleetplan.files.sheets.header_row import CellGrid, grid_of, transposed
from fleetplan.files.sheets.headings import is_total, split_unit
from fleetplan.files.tables.cells import Cell, Line, Row, Sheet, first
from fleetplan.files.tables.header import find_table, has_figures, is_figure
from fleetplan.files.tables.periods import is_period
from fleetplan.files.tables.units import is_all_unit, is_unit, read_unit, unit_in

_DEEPEST_HEADER = 8  # Rows into a table.
_NOT_APPLICABLE = re.compile(r"[-\u2013\u2014]|n/?a|none", re.IGNORECASE)
_COUNTED = re.compile(r"\b(gpus?|servers?|nodes?|racks?)\b(?!.*(per|/))", re.IGNORECASE)
_OF_THE_WHOLE_SHEET = re.compile(
    r"\b(figures|amounts|values|numbers) (are )?in\b|^all\b.*\bin\b|unless (otherwise )?(noted|stated)",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class KeptTable:
    """One block of a sheet. `rows` are all of it, since a list of settings may have no header."""

    sheet: Sheet
    grid: CellGrid
    rows: list[Row]
    footnotes: list[Cell]  # And the headings of its sections.

    @property
    def title(self) -> str:
        return " ".join(cell.text for cell in self.grid.titles if cell.place.row)

    @property
    def headings(self) -> dict[str, int]:
        """Each heading's column. A heading that comes again is numbered, as in `Discount #2`."""
        seen: Counter[str] = Counter()
        names = {}
        for column, cell in self.grid.header.items():
            seen[text := plain(cell.text)] += 1
            names[text if seen[text] == 1 else f"{text} #{seen[text]}"] = column
        return names

    def below(self, column: int) -> list[Cell]:
        """The cells of a column that have a value, without any total."""
        cells = (row[column] for row in self.grid.body if column in row and not is_total(first(row).text))
        return [cell for cell in cells if not is_nothing(cell)]

    def turned(self) -> "KeptTable":
        """The table with the labels of its rows for its header."""
        corner = min(min(row) for row in [self.grid.header, *self.grid.body])
        header = _with_corner(self.grid.header, corner)
        header, *body = transposed([header, *(row for row in self.grid.body if corner in row)])
        return replace(self, grid=self.grid._replace(header=header, body=body))


def is_nothing(cell: Cell) -> bool:
    """Whether a cell says that its column does not apply. `TBD` does not say so."""
    return bool(_NOT_APPLICABLE.fullmatch(cell.text))


def plain(text: str) -> str:
    return " ".join(text.split())


def tables_in(sheet: Sheet) -> list[KeptTable]:
    """The blocks of a sheet that have at least two columns. Raises FileError."""
    lines = [line for line in sheet.lines() if sheet.row(line)]
    # What the sheet's name or its first lines say of all its figures holds for each of its tables.
    top = [first(row) for row in sheet.rows(lines[:3]) if len(row) == 1]
    shared = [Cell(sheet.place, sheet.name), *(cell for cell in top if _OF_THE_WHOLE_SHEET.search(cell.text))]
    stacks = (stack for side in _side_by_side(sheet, lines) for stack in _stacked(sheet, side))
    parts = (part for stack in stacks for part in _side_by_side(sheet, stack))
    return [_table(sheet, part, shared) for part in parts if any(len(row) > 1 for row in sheet.rows(part))]


def _table(sheet: Sheet, part: list[Line], shared_titles: list[Cell]) -> KeptTable:
    rows = sheet.rows(part)
    grid = grid_of(find_table(sheet, _scorer(rows), part))
    body = [row for row in grid.body if len(row) > 1]
    footnotes = [first(row) for row in grid.body if len(row) == 1]
    header = _with_corner(grid.header, min(min(row) for row in [grid.header, *body]))
    corner = [first(header)] if unit_in(first(header).text).scale != 1 else []  # As in `$M`.
    titles = list(dict.fromkeys([*grid.titles, *corner, *shared_titles]))
    return KeptTable(sheet, CellGrid(titles, header, body, grid.comma_separated, True), rows, footnotes)


def _scorer(rows: list[Row]) -> Callable[[Row], float]:
    """Marks the widest row above the first figures, which is the header."""
    above = list(takewhile(lambda row: len(row) == 1 or not has_figures(row), rows))
    header = max(above[:_DEEPEST_HEADER], key=len, default=None)
    return lambda row: len(row) > 1 and row == header


def _with_corner(header: Row, column: int) -> Row:
    """The header, with a name for the first column if that has none."""
    corner = Cell(first(header).place._replace(column=column), "(first column)")
    return header if column in header else {column: corner} | header


def _stacked(sheet: Sheet, lines: list[Line]) -> Iterator[list[Line]]:
    """The parts between empty rows. One with figures at once, in the same columns, continues the last."""
    part: list[Line] = []
    titles: list[Line] = []
    for _, numbered in groupby(enumerate(lines), lambda pair: pair[1][0] - pair[0]):
        run = [line for _, line in numbered]
        if not (wide := next((row for row in sheet.rows(run) if len(row) > 1), None)):
            titles += run
            continue
        if part and not (has_figures(wide) and wide.keys() <= _columns(sheet.rows(part))):
            yield part
            part = []
        part, titles = [*part, *titles, *run], []
    yield part + titles


def _side_by_side(sheet: Sheet, lines: list[Line]) -> Iterator[list[Line]]:
    """The parts between empty columns, where each has figures and starts with a column of names."""
    rows = [row for row in sheet.rows(lines) if len(row) > 1]
    used, start = _columns(rows), 1
    for column in sorted(used):
        if column - 1 in used or column == min(used):
            continue
        left = [cell for row in rows for at, cell in row.items() if start <= at < column]
        leading = [row[column] for row in rows if column in row]
        is_named = not any(
            is_figure(cell) or is_period(cell.text) or is_unit(cell.text) for cell in leading[1:]
        )
        if (
            any(map(is_figure, left))
            and (is_named or (len(leading) > 2 and is_period(leading[1].text)))
            and column + 1 in used
        ):
            yield _between(lines, start, column)
            start = column
    yield _between(lines, start, max((len(texts) for _, texts in lines), default=0) + 1)


def _between(lines: list[Line], start: int, end: int) -> list[Line]:
    cut = ((number, [*[""] * (start - 1), *texts[start - 1 : end - 1]]) for number, texts in lines)
    return [line for line in cut if any(line[1])]


def _columns(rows: Iterable[Row]) -> set[int]:
    return {column for row in rows for column in row}


def value_beside(row: Row, label: int) -> tuple[Cell | None, Cell | None]:
    """The value to the right of a setting's label, and any cell beside that which gives its unit."""
    after = [cell for column, cell in row.items() if column > label][:2]
    units = [cell for cell in after if is_all_unit(cell.text) and len(after) > 1]
    value = next((cell for cell in after if cell not in units[:1]), None)
    return value, units[0] if units else None


def unit_of(heading: str, expected: str) -> str:
    """The unit that a heading states, in brackets or among its words, as in `Price per GPU ($K)`."""
    if expected == "month of the year":
        return ""
    if expected in ("units", "GPUs") and (counted := _COUNTED.search(heading)) and not split_unit(heading)[1]:
        return counted[0]
    bracketed, among = split_unit(heading)[1], unit_in(heading, expected)
    return (
        among.text if not bracketed or len(among.per) > len(read_unit(bracketed, expected).per) else bracketed
    )
