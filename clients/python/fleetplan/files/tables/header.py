"""Finds a table's header, below any titles."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice
from statistics import median_high

from fleetplan.files.reading import FileError
from fleetplan.files.tables.cells import Cell, Line, Row, Sheet, first
from fleetplan.files.tables.numbers import is_number
from fleetplan.files.tables.periods import is_period
from fleetplan.files.tables.units import is_all_unit, is_unit, read_unit

DEEPEST_HEADER = 50
_NEAR_YEARS = range(2010, 2046)
_PART_OF_YEAR = re.compile(r"Q[1-4]|[1-4]Q|(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}", re.I)
_HOW_OFTEN = re.compile(r"\w+ly (?=(\w+ ){0,2}(report|review|summary|export|update|dashboard))", re.I)
_SPLIT_NUMBER = re.compile(r"(^|,)\D?\d{1,3},\d")


@dataclass
class HeadedTable:
    """A sheet, parted at its header. Take what is below once: as `lines` if it is long, or by `rows()`."""

    sheet: Sheet
    titles: list[Row]  # The rows above the header.
    header: Row
    width: int  # The header's cells, blanks included.
    lines: Iterator[Line]

    @property
    def title(self) -> str:
        """The text above the header that may give a unit. A comment gives none, nor does `Weekly report`."""
        cells = [cell for row in self.titles if not first(row).text.startswith("#") for cell in row.values()]
        return " ; ".join(_HOW_OFTEN.sub("", cell.text) for cell in cells)

    def rows(self) -> list[Row]:
        return self.sheet.rows(map(self._checked, self.lines))

    def _checked(self, line: Line) -> Line:
        texts = line[1]
        if self.sheet.separator == "," and len(texts) > self.width and _SPLIT_NUMBER.search(",".join(texts)):
            description = (
                "The row is longer than the header. If a comma splits a number, write it without one."
            )
            raise FileError(description, first(self.sheet.row(line)).place, "AMBIGUOUS")
        return line


def find_table(
    sheet: Sheet, score: Callable[[Row], float] = lambda row: 0, part: Iterable[Line] = ()
) -> HeadedTable:
    """The table under the row that scores highest, as by its count of known headings. Raises FileError.

    Among equals, the header is the first that is about as wide as the rows below it, and has no figures.
    With `part`, it looks only at those lines of the sheet.
    """
    lines = iter(part) if part else sheet.lines()
    top = [line for line in islice(lines, DEEPEST_HEADER) if sheet.row(line)]
    if not top:  # A failed export leaves such a file.
        raise FileError("It is empty. Give it a header, and rows under it.", sheet.place, "NO_HEADER")
    rows = sheet.rows(top)
    width = median_high(map(len, rows[len(rows) // 2 :]))
    ranks = [(score(row), len(row) >= max(width - 1, min(width, 2)), not has_figures(row)) for row in rows]
    index = ranks.index(max(ranks))
    titles, header, below = rows[:index], rows[index], index + 1
    if below < len(rows) and (joined := _with_years(header, rows[below])):
        header, below = joined, below + 1
    elif titles and (joined := _with_years(titles[-1], header)):
        header, titles = joined, titles[:-1]
    if below < len(rows) and (joined := _with_units(header, rows[below])):
        header, below = joined, below + 1
    widest = max(len(texts) for _, texts in top[index:below])
    return HeadedTable(sheet, titles, header, widest, chain(top[below:], lines))


def is_figure(cell: Cell) -> bool:
    """Whether a cell holds a number, with or without a unit. `Q1 2027`, `H100` and `2027` are names."""
    word = re.match(r"([A-Za-z]+)[- ]?\d", cell.text)
    if not is_number(cell.text) or (word and not read_unit(word[1]).currency):
        return False
    after = re.split(r"\d(?!.*\d)", cell.text)[-1].strip()
    if len(after.split()) > 1 and not is_all_unit(after):  # A heading such as `3-yr reserved`.
        return False
    return int(cell.text) not in _NEAR_YEARS if cell.text.isdecimal() else not is_period(cell.text)


def has_figures(row: Row) -> bool:
    return any(map(is_figure, row.values()))


def _with_years(upper: Row, lower: Row) -> Row | None:
    """A header of two rows, with each year over its quarters or months, as one row."""
    parts = [column for column, cell in lower.items() if _PART_OF_YEAR.fullmatch(cell.text)]
    if len(parts) < 2 or parts[0] not in upper:
        return None
    header, year = upper | lower, ""
    for column in parts:
        year = upper[column].text if column in upper else year
        header[column] = lower[column]._replace(text=f"{lower[column].text} {year}")
    return dict(sorted(header.items())) if all(is_period(header[column].text) for column in parts) else None


def _with_units(header: Row, below: Row) -> Row | None:
    """The header with the row of units below it, if that is one."""
    units = {column: cell.text.strip("()[]") for column, cell in below.items() if cell.text != "-"}
    lead = units.pop(min(header), "unit")
    if lead.lower() not in ("unit", "units") or not units or not units.keys() <= header.keys():
        return None
    if not all(map(is_unit, units.values())):
        return None
    return header | {
        at: header[at]._replace(text=f"{header[at].text} ({unit})") for at, unit in units.items()
    }
