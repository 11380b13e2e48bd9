"""A sheet as lines of text, whatever kind of file it came from, and as cells that know their place."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from fleetplan.files.reading import FileError, Place
from fleetplan.schema.tables import unescape_formula
from fleetplan.schema.words import quoted

MAX_CELLS = 250_000  # Of a table that is held whole. One that is read by its lines has no limit.
ERROR = re.compile(r"#(REF!|DIV/0!|N/A|NAME\?|NULL!|NUM!|VALUE!|SPILL!|CALC!|#{3,})|Err:\d+")

Line = tuple[int, list[str]]  # A row's number, and the text of each of its cells, blanks included.


class Stored(str):
    """The text of a workbook's cell, with what a CSV file could not say of it. See `Cell`."""

    fault = ""
    is_number = False
    is_scaled = False


class Cell(NamedTuple):
    """A cell. A workbook's number has the unit of its format in its text, as in `1.5 MW`."""

    place: Place
    text: str = ""
    fault: str = ""  # Why its value cannot be trusted, with the remedy.
    is_number: bool = False  # Whether it is stored as one, so that its decimal mark is beyond doubt.
    is_scaled: bool = False  # Whether its format shows the value in thousands or millions.

    @property
    def is_blank(self) -> bool:
        return not self.text and not self.fault

    def trusted(self) -> str:
        """The cell's text. Raises ValueError, with a remedy, if it is faulty."""
        if ERROR.fullmatch(self.text):
            raise ValueError(f"The cell holds the error {quoted(self.text)}. Mend its formula.")
        if self.fault:
            raise ValueError(self.fault)
        return self.text


Row = dict[int, Cell]  # The filled cells by column, from left to right. Columns count from 1.


def first(row: Row) -> Cell:
    return next(iter(row.values()))


class BadCellError(ValueError):
    """Why the cell at `index` of a column cannot be read, as a clause that follows its text."""

    def __init__(self, index: int, clause: str) -> None:
        super().__init__(clause)
        self.index = index


class Sheet:
    """A sheet or a CSV file, which is read on demand."""

    separator = ""  # That of a CSV file, once its first line has been read.
    is_hidden = False

    def __init__(self, name: str, place: Place) -> None:
        self.name, self.place = name, place

    def lines(self) -> Iterator[Line]:
        """Each row that is not empty, as a stream. Raises FileError."""
        raise NotImplementedError

    def row(self, line: Line) -> Row:
        row = {}
        for column, text in enumerate(line[1], 1):
            place = Place(self.place.file, self.place.sheet, line[0], column)
            if isinstance(text, Stored):
                row[column] = Cell(place, str(text), text.fault, text.is_number, text.is_scaled)
            elif stripped := text.strip():
                row[column] = Cell(place, unescape_formula(stripped))
        return row

    def cells(self) -> Iterator[Cell]:
        return (cell for line in self.lines() for cell in self.row(line).values())

    def rows(self, lines: Iterable[Line]) -> list[Row]:
        """Some of its lines as cells. Raises FileError past MAX_CELLS, where long text counts as several."""
        rows, left = [], MAX_CELLS
        for row in filter(None, map(self.row, lines)):
            rows.append(row)
            if (left := left - sum(1 + len(cell.text) // 100 for cell in row.values())) < 0:
                description = f"The table passes {MAX_CELLS:,} filled cells here. Merge rows that are alike."
                raise FileError(description, first(row).place, "TOO_LARGE")
        return rows
