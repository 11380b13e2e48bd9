"""Writes cells and tables. Text is only ever written as text, and a formula only from a `Formula`."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

from xlsxwriter.utility import quote_sheetname, xl_range_abs, xl_rowcol_to_cell

from fleetplan.files.saving import SaveError
from fleetplan.report.listings import MONEY, SHARE
from fleetplan.report.looks import INK, MUTED, RULE, WASH
from fleetplan.schema.tables import Cell, Column

Style: TypeAlias = dict[str, Any]

TITLE: Style = {"bold": True, "font_size": 16}
NOTE: Style = {"font_color": MUTED}
HEADER: Style = {
    "bold": True,
    "font_color": "#ffffff",
    "bg_color": INK,
    "text_wrap": True,
    "valign": "top",
}
BODY: Style = {"bottom": 1, "bottom_color": RULE}
TOTAL: Style = BODY | {"bold": True, "bg_color": WASH}
LINE_HEIGHT = 15
FIRST_ROW = 3  # Below a title, a note and the header.
_WIDEST = 52
_MOST_LINES = 27  # Excel's tallest row is 409 points.
_A4 = 9
_MOST_ROWS = 2**20 - 20  # A sheet's, less room for a header and totals.


class Formula(NamedTuple):
    """`value` is saved with it, for readers that do not calculate."""

    text: str
    value: float


Entry: TypeAlias = Cell | Formula


def at(row: int, column: int) -> str:
    cell: str = xl_rowcol_to_cell(row, column)
    return cell


def total(cells: Sequence[str], value: float) -> Formula:
    return Formula(f"=ROUND(SUM({','.join(cells) or 0}),2)", value)


def lines_in(text: str, width: float) -> int:
    """How many lines wrapped text takes. No spreadsheet works that out for a merged cell."""
    return min(math.ceil(len(text) / (1.12 * width)) or 1, _MOST_LINES)


def _width(column: Column, cells: Sequence[Cell]) -> float:
    """Room for every cell, and for the header on two lines."""
    largest = max((abs(cell) for cell in cells if isinstance(cell, int | float)), default=0)
    longest = max((len(cell) for cell in cells if isinstance(cell, str)), default=0)
    header = max(len(column.name) / 2 + 3, *(len(word) + 2 for word in column.name.split()))
    return min(
        max(longest + 1, len(f"{largest:,.0f}") + (7 if column.unit.startswith(MONEY) else 4), header) + 2,
        _WIDEST,
    )


@dataclass(frozen=True)
class Grid:
    """Where a table's rows were written."""

    sheet: Any
    names: list[str]
    rows: int

    def column(self, name: str) -> str:
        index = self.names.index(name)
        return self.qualified(xl_range_abs(FIRST_ROW, index, FIRST_ROW + max(self.rows, 1) - 1, index))

    def qualified(self, cells: str) -> str:
        return f"{quote_sheetname(self.sheet.name)}!{cells}"


class Book:
    def __init__(self, workbook: Any, currency: str) -> None:
        self.workbook, self._formats = workbook, dict[tuple[Any, ...], Any]()
        # A saved plan's currency is not checked, and this goes inside a number format.
        self._symbol = '"$"' if currency == "USD" else f'"{"".join(filter(str.isalpha, currency))[:3]} "'

    def sheet(self, name: str, title: str = "", note: str = "") -> Any:
        sheet = self.workbook.add_worksheet(name)
        sheet.hide_gridlines(2)
        sheet.set_landscape()
        sheet.set_paper(_A4)
        sheet.set_margins(0.5, 0.5, 0.5, 0.7)
        sheet.fit_to_pages(1, 0)
        sheet.set_footer("&L&A&RPage &P of &N")
        sheet.set_row(0, 26)
        sheet.set_row(1, 22)
        self.put(sheet, 0, 0, title or name, self.format(TITLE))
        self.put(sheet, 1, 0, note, self.format(NOTE))
        return sheet

    def format(self, style: Style) -> Any:
        if (key := tuple(sorted(style.items()))) not in self._formats:
            self._formats[key] = self.workbook.add_format({"font_color": INK, "valign": "top"} | style)
        return self._formats[key]

    def style_of(self, column: Column, numbers: Sequence[float] = ()) -> Style:
        """A column has as many decimals as its smallest number needs."""
        if not column.is_number:
            return {"align": "left", "indent": 1}
        if column.unit.startswith(MONEY):
            fine = column.unit != MONEY and any(value != round(value, 2) for value in numbers)  # A price
            digits = f"{self._symbol}#,##0.00{'##' * fine}_)"
            return {"num_format": f'{digits};-{digits};"-"_)', "align": "right"}
        least = min((abs(value) for value in numbers if abs(value - round(value)) > 1e-6), default=math.inf)
        code = (
            "#,##0"
            if least >= 100 or column.kind is int
            else "#,##0.0"
            if least >= 10
            else "#,##0.00"
            if least >= 1
            else "#,##0.000"
        )
        return {"num_format": f"{'0.0%' if column.unit == SHARE else code}_)", "align": "right"}

    def put(self, sheet: Any, row: int, column: int, entry: Entry, format: Any) -> None:
        if isinstance(entry, Formula):
            sheet.write_formula(row, column, entry.text, format, entry.value)
        elif entry is None or entry == "":
            sheet.write_blank(row, column, None, format)
        elif isinstance(entry, bool):
            sheet.write_boolean(row, column, entry, format)
        elif isinstance(entry, str):
            sheet.write_string(row, column, entry, format)
        else:
            sheet.write_number(row, column, entry, format)

    def table(
        self,
        sheet: Any,
        columns: Sequence[Column],
        rows: Sequence[Sequence[Entry]],
        totals: Sequence[Sequence[Entry]] = (),
        *,
        frozen: int = 0,
    ) -> Grid:
        """A sheet's one table, with a frozen header and filters. `frozen` columns stay in view too."""
        if len(rows) > _MOST_ROWS:
            raise SaveError(
                f"{sheet.name} has {len(rows):,} rows, more than a sheet holds. Write a folder of CSV files."
            )
        heights = [1] * len(rows)
        for index, column in enumerate(columns):
            entries = [row[index] for row in rows]
            values = [
                each.value if isinstance(each, Formula) else each
                for each in (*entries, *(row[index] for row in totals))
            ]
            width = _width(column, values)
            style = self.style_of(column, [each for each in values if isinstance(each, int | float)])
            style |= {"text_wrap": width == _WIDEST}
            sheet.set_column(index, index, width)
            self.put(sheet, FIRST_ROW - 1, index, column.name, self.format(style | HEADER))
            format = self.format(style | BODY)
            for row, entry in enumerate(entries):
                self.put(sheet, FIRST_ROW + row, index, entry, format)
                if width == _WIDEST and isinstance(entry, str):
                    heights[row] = max(heights[row], lines_in(entry, width - 3))
            # The empty row keeps the totals out of sorting and filtering.
            for row, footer in enumerate(totals, FIRST_ROW + len(rows) + 1):
                self.put(sheet, row, index, footer[index], self.format(style | TOTAL))
        for row, lines in enumerate(heights, FIRST_ROW):
            if lines > 1:
                sheet.set_row(row, lines * LINE_HEIGHT)
        sheet.set_row(FIRST_ROW - 1, 2 * LINE_HEIGHT + 4)
        sheet.freeze_panes(FIRST_ROW, frozen)
        sheet.repeat_rows(FIRST_ROW - 1)
        if rows:
            sheet.autofilter(FIRST_ROW - 1, 0, FIRST_ROW + len(rows) - 1, len(columns) - 1)
        return Grid(sheet, [column.name for column in columns], len(rows))
