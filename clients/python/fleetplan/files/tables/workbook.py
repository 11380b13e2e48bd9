"""The sheets of an .xlsx file, with what their formats say: units, and what is hidden or struck through."""

import io
import re
import warnings
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime, time
from decimal import Decimal
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

from openpyxl import load_workbook
from openpyxl.cell.rich_text import CellRichText
from openpyxl.utils.escape import unescape
from openpyxl.worksheet.cell_range import CellRange

from fleetplan.files.reading import FileError, Place, in_file
from fleetplan.files.tables.cells import Line, Sheet, Stored

_MAX_BYTES = 32 * 2**20  # Unpacked, and without the cells and rows that have only a format.
_MAX_FORMATTED_BYTES = 2**30
_BLANK_CELL = re.compile(rb'<c r="[^>/]*(?:/>|></c>)')
_BLANK_ROW = re.compile(rb'<row r="[^>/]*(?:/>|></row>)')
_PADDING = re.compile(r"[_*].|\[[^$\]][^\]]*\]|General", re.IGNORECASE)
_LITERAL = re.compile(r'"([^"]*)"|\\(.)|\[\$([^\]-]*)[^\]]*\]|([$€£¥₹₩])')
_UNCALCULATED = "The formula was never calculated. Open the workbook, recalculate it and save it."
_STRUCK = "The cell is struck through, so it may not be meant. Delete it, or clear its format."
_HIDDEN = "This {} is hidden, so it may not be meant. Unhide it or delete it, and clear any filter."


def workbook_sheets(path: Path) -> list[Sheet]:
    with in_file(path), path.open("rb") as file, warnings.catch_warnings(action="ignore"):
        try:
            slim = _without_blanks(zipfile.ZipFile(file))
            values = load_workbook(io.BytesIO(slim), data_only=True, rich_text=True, keep_links=False)
            has_formulas = re.search(rb"<(\w+:)?f[ >]", slim)
            formulas = load_workbook(io.BytesIO(slim), keep_links=False) if has_formulas else values
        except FileError:
            raise
        except Exception:  # openpyxl lets through whatever a damaged part makes it raise.
            fault = "This is no .xlsx workbook, or it is damaged or has a password."
            raise FileError(f"{fault} Save it again as .xlsx.") from None
    # A script that writes formulas stores 0 for each, and asks for a calculation on opening.
    zero_is_unsaved = bool(re.search(rb'fullCalcOnLoad="(1|true)"', slim))
    return [
        WorkbookSheet(str(path), sheet, formulas[sheet.title], zero_is_unsaved) for sheet in values.worksheets
    ]


def _without_blanks(archive: zipfile.ZipFile) -> bytes:
    """The workbook uncompressed, without empty cells and rows. Formatting can leave millions of them."""
    slim, unpacked = io.BytesIO(), 0
    with zipfile.ZipFile(slim, "w") as copy:
        for name in archive.namelist():
            with archive.open(name) as source, copy.open(name, "w") as target:
                for chunk in iter(partial(source.read, 2**22), b""):
                    target.write(_BLANK_ROW.sub(b"", _BLANK_CELL.sub(b"", chunk)))
                    if slim.tell() > _MAX_BYTES or (unpacked := unpacked + len(chunk)) > _MAX_FORMATTED_BYTES:
                        fault = f"The workbook unpacks to over {_MAX_BYTES // 2**20} MiB."
                        raise FileError(f"{fault} Copy its tables to a new one.", code="TOO_LARGE")
    return slim.getvalue()


class WorkbookSheet(Sheet):
    """A worksheet, given once with its saved values and once with its formulas."""

    def __init__(self, file: str, values: Any, formulas: Any, zero_is_unsaved: bool) -> None:
        super().__init__(values.title, Place(file, values.title))
        self._values, self._formulas, self._zero_is_unsaved = values, formulas, zero_is_unsaved
        self.is_hidden = values.sheet_state != "visible"

    def lines(self) -> Iterator[Line]:
        # `iter_rows` would make every cell between A1 and the furthest one.
        texts = {
            at: text for at, cell in self._values._cells.items() if (text := self._read(cell)) is not None
        }
        self._leave_out_totals(texts)
        self._unmerge(texts)
        hidden = {
            column
            for group in self._values.column_dimensions.values()
            if group.hidden or not group.width
            for column in range(group.min, group.max + 1)
        }
        rows: dict[int, list[str]] = defaultdict(list)
        for (number, column), text in sorted(texts.items()):
            row = self._values.row_dimensions.get(number)
            if (in_hidden_row := row and (row.hidden or row.ht == 0)) or column in hidden:
                text.fault = _HIDDEN.format("row" if in_hidden_row else "column")
            rows[number] += [*[""] * (column - 1 - len(rows[number])), text]
        return iter(rows.items())

    def _read(self, cell: Any) -> Stored | None:
        if self._is_uncalculated(cell):
            text = Stored()
            text.fault = _UNCALCULATED
            return text
        if cell.value is None or not (text := _text(cell.value, cell.number_format)):
            return None
        if cell.font.strike and not isinstance(cell.value, CellRichText):
            text.fault = _STRUCK
        return text

    def _is_uncalculated(self, cell: Any) -> bool:
        if self._formulas.cell(cell.row, cell.column).data_type != "f":
            return False
        options = self._values.parent.calculation
        is_stale = options is not None and options.calcMode == "manual" and options.calcOnSave is False
        is_missing = cell.value is None and cell.data_type == "n"
        return is_stale or is_missing or (cell.value == 0 and self._zero_is_unsaved)

    def _leave_out_totals(self, texts: dict[tuple[int, int], Stored]) -> None:
        """Drops the row that Excel adds under a table, which only sums the others."""
        for table in self._values.tables.values():
            for at in CellRange(table.ref).bottom if table.totalsRowCount else ():
                texts.pop(at, None)

    def _unmerge(self, texts: dict[tuple[int, int], Stored]) -> None:
        """Repeats words that are merged downwards. A merged figure may be each cell's, or their sum."""
        for span in self._values.merged_cells.ranges:
            if not (text := texts.get((span.min_row, span.min_col))):
                continue
            if span.min_col == span.max_col and text[0].isalpha():
                texts |= dict.fromkeys(span.left, text)
            else:
                fault = f"The cells {span} are merged, so it is unclear which have the value."
                text.fault = f"{fault} Unmerge and fill them."


def _text(value: Any, number_format: str) -> Stored:
    """A value as it would be typed."""
    shown, is_percent, is_scaled, code = _format(number_format)
    if isinstance(value, CellRichText):
        runs = (run for run in value if isinstance(run, str) or not run.font.strike)
        if not (text := Stored(unescape("".join(map(str, runs))).strip())):
            text = Stored(str(value).strip())
            text.fault = _STRUCK
        return text
    if isinstance(value, datetime):
        is_month = "m" in code and "y" in code and "d" not in code
        return Stored(str(value)[: 7 if is_month else 10 if value.time() == time() else None])
    if isinstance(value, bool):
        return Stored(str(value).lower())
    if not isinstance(value, int | float):
        return Stored(unescape(str(value)).strip())
    digits = repr(value).removesuffix(".0")
    is_percent = is_percent and "e" not in digits
    text = Stored(f"{Decimal(digits).scaleb(2):f}%" if is_percent else f"{digits} {shown}".strip())
    text.is_number, text.is_scaled = True, is_scaled
    return text


@lru_cache
def _format(number_format: str) -> tuple[str, bool, bool, str]:
    """The unit that a format adds, whether it shows hundredths, or thousands, and its code without words."""
    positive = _PADDING.sub("", number_format.split(";")[0])
    code = _LITERAL.sub("", positive).lower()
    shown = "".join("".join(groups) for groups in _LITERAL.findall(positive)).strip(" ()+-\xa0")
    # A format that ends in commas shows thousands or millions, so its `M` is no part of the value.
    if is_scaled := bool(re.search(r"[0#],+(?![,0#])", code)):
        shown = "".join(re.findall(r"[$€£¥₹₩]|\b[A-Z]{3}\b|/.*", shown))
    return shown, "%" in code, is_scaled, code
