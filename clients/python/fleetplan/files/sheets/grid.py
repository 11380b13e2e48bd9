"""A sheet as rows of filled cells, whatever kind of file it came from."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import date
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from fleetplan.files.delimited import open_delimited
from fleetplan.files.reading import Place, RefusedError, unreadable
from fleetplan.files.tree import MAX_BYTES, MAX_VALUES, UnreadableError
from fleetplan.schema.tables import unescape_formula

CSV_ENDINGS = (".csv", ".tsv")
WORKBOOK_ENDINGS = (".xlsx", ".xlsm")
MONTH = "month"  # As `shown`: a date that is shown without its day.

Value = str | float | bool | date


class Cell(NamedTuple):
    """`shown` is the unit that its number format adds. `fault` says why its value cannot be trusted.

    `is_scaled` is for a format that shows the value in thousands or millions.
    """

    place: Place
    value: Value = ""
    shown: str = ""
    fault: str = ""
    is_scaled: bool = False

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


@dataclass(frozen=True)
class Grid:
    rows: list[Row]
    comma_separated: bool = False
    widths: Mapping[int, int] = field(default_factory=dict)  # Of each row of a CSV file, with its blanks.


@dataclass(frozen=True)
class Sheet:
    """`load` raises RefusedError. Given a number, it only looks at that many rows, hidden or not."""

    name: str
    place: Place
    load: Callable[[int | None], Grid]


class Allowance:
    """Bounds the cells of all the sheets of one problem."""

    def __init__(self) -> None:
        self._left = MAX_VALUES

    def spend(self, cell: Cell) -> Cell:
        self._left -= 1 + len(cell.value) // 100 if isinstance(cell.value, str) else 1
        if self._left < 0:
            description = f"The problem passes {MAX_VALUES:,} filled cells here. Merge rows that are alike."
            raise RefusedError("TOO_LARGE", cell.place, description)
        return cell


def csv_sheet(path: Path, allowance: Allowance) -> Sheet:
    name = str(path)

    def load(most_rows: int | None) -> Grid:
        spend = (Allowance() if most_rows else allowance).spend
        try:
            if not path.is_file() and path.exists():
                raise OSError(0, "It is not a plain file")
            if not most_rows and path.stat().st_size > 2 * MAX_BYTES:  # UTF-16 takes two for a character.
                raise UnreadableError("TOO_LARGE", 0, f"The file is larger than {MAX_BYTES // 2**19} MiB.")
            with open_delimited(path) as file:
                rows, widths = [], {}
                for number, texts in islice(file.rows, most_rows):
                    widths[number] = len(texts)
                    cells = {
                        column: spend(Cell(Place(name, "", number, column), unescape_formula(text)))
                        for column, text in enumerate(map(str.strip, texts), 1)
                        if text
                    }
                    rows += [cells] if cells else []
                return Grid(rows, file.separator == ",", widths)
        except OSError as error:
            raise unreadable(path, error) from None
        except UnreadableError as error:
            raise RefusedError(error.code, Place(name, "", error.line), str(error)) from None

    return Sheet(path.stem, Place(name), load)
