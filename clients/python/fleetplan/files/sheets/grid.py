"""A sheet as rows of filled cells, whatever kind of file it came from."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import date
from functools import partial
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from fleetplan.files.delimited import open_delimited
from fleetplan.files.reading import FileError, Place, in_file
from fleetplan.files.tables.numbers import Notation
from fleetplan.files.yaml_tree import MAX_BYTES, MAX_VALUES
from fleetplan.schema.tables import unescape_formula

CSV_ENDINGS = (".csv", ".tsv")
WORKBOOK_ENDINGS = (".xlsx", ".xlsm")
MONTH = "month"  # As `shown`: a date that is shown without its day.
MAX_CELLS = MAX_VALUES  # The filled cells that all the sheets of one problem may have.
_MAX_CSV_BYTES = 2 * MAX_BYTES  # UTF-16 takes two bytes for a character.

Value = str | float | bool | date


class Cell(NamedTuple):
    """A cell's place and value, and what its format says about that value."""

    place: Place
    value: Value = ""
    shown: str = ""  # The unit that its number format adds.
    fault: str = ""  # Why its value cannot be trusted.
    is_scaled: bool = False  # Whether its format shows the value in thousands or millions.

    @property
    def is_blank(self) -> bool:
        return self.value == "" and not self.fault

    @property
    def text(self) -> str:
        if isinstance(self.value, str):
            return self.value
        if isinstance(self.value, date):
            return self.value.isoformat()[: 7 if self.shown == MONTH else 10]
        return repr(self.value).removesuffix(".0").lower()


Row = dict[int, Cell]  # By column, from left to right. It is never empty.


def first(row: Row) -> Cell:
    return next(iter(row.values()))


@dataclass(frozen=True)
class CellGrid:
    rows: list[Row]
    comma_separated: bool = False
    widths: Mapping[int, int] = field(default_factory=dict)  # Of each row of a CSV file, with its blanks.

    def notation(self) -> Notation:
        return Notation.of((cell.text for row in self.rows for cell in row.values()), self.comma_separated)


@dataclass(frozen=True)
class Sheet:
    """A sheet that is read on demand. `load` takes a number of rows to peek at, hidden or not, or None."""

    name: str
    place: Place
    load: Callable[[int | None], CellGrid]


class CellLimit:
    """Counts filled cells against MAX_CELLS. Long text counts as several."""

    def __init__(self) -> None:
        self._left = MAX_CELLS

    def spend(self, cell: Cell) -> Cell:
        self._left -= 1 + len(cell.value) // 100 if isinstance(cell.value, str) else 1
        if self._left < 0:
            description = f"The problem passes {MAX_CELLS:,} filled cells here. Merge rows that are alike."
            raise FileError(description, cell.place, "TOO_LARGE")
        return cell


def csv_sheet(path: Path, cell_limit: CellLimit) -> Sheet:
    return Sheet(path.stem, Place(str(path)), partial(_load_csv, path, cell_limit))


def _load_csv(path: Path, cell_limit: CellLimit, most_rows: int | None) -> CellGrid:
    name = str(path)
    spend = CellLimit().spend if most_rows else cell_limit.spend  # A peek takes nothing from the limit.
    rows, widths = [], {}
    with in_file(path):
        if not path.is_file() and path.exists():
            raise OSError(0, "It is not a plain file")
        if not most_rows and path.stat().st_size > _MAX_CSV_BYTES:
            raise FileError(f"The file is larger than {_MAX_CSV_BYTES // 2**20} MiB.", code="TOO_LARGE")
        with open_delimited(path) as file:
            for number, texts in islice(file.rows, most_rows):
                widths[number] = len(texts)
                cells = {
                    column: spend(Cell(Place(name, "", number, column), unescape_formula(text)))
                    for column, text in enumerate(map(str.strip, texts), 1)
                    if text
                }
                if cells:
                    rows.append(cells)
    return CellGrid(rows, file.separator == ",", widths)
