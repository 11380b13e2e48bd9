"""Writes cells and tables. Text is only ever written as text, and a formula only from a `Formula`."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

from xlsxwriter.utility import quote_sheetname, xl_range_abs, xl_rowcol_to_cell

from fleetplan.files.outputs.listings import MONEY, SHARE
from fleetplan.files.outputs.looks import INK, MUTED, RULE, WASH
from fleetplan.files.outputs.tables import Cell, Column
from fleetplan.files.saving import SaveError

Style: TypeAlias = dict[str, Any]

TITLE: Style = {"bold": True, "font_size": 16}
NOTE: Style = {"font_color": MUTED}
HEADER: Style = {
    "bold": True,
    "font_color": "#ffffff",
    "bg_color": INK,
    "text_wrap": True,
    "valign": "vcenter",
}
BODY: Style = {"bottom": 1, "bottom_color": RULE}
TOTAL: Style = BODY | {"bold": True, "bg_color": WASH}
LINE_HEIGHT = 15
FIRST_ROW = 3  # Below a title, a note and the header.
_WIDEST = 60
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
    return math.ceil(len(text) / (1.05 * width)) or 1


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

    def style_of(self, column: Column, largest: float = math.inf) -> Style:
        if not column.is_number:
            return {"align": "left", "indent": 1}
        if column.unit.startswith(MONEY):
            digits = f"{self._symbol}#,##0.00"
            code = f'{digits};-{digits};"-"'
        elif column.unit == SHARE:
            code = "0.0%"
        else:
            code = (
                "#,##0"
                if column.kind is int or largest >= 1000
                else "#,##0.00"
                if largest >= 10
                else "0.0000"
            )
        return {"num_format": code, "align": "right", "indent": 1}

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
            largest = max((abs(value) for value in values if isinstance(value, int | float)), default=0)
            longest = max((len(value) for value in values if isinstance(value, str)), default=0)
            digits = len(f"{largest:,.0f}") + (8 if column.unit.startswith(MONEY) else 5) if largest else 0
            width = min(
                max(
                    longest,
                    digits,
                    *(len(word) + 3 for word in column.name.split()),
                    len(column.name) / 2 + 4,
                )
                + 3,
                _WIDEST,
            )
            style = self.style_of(column, largest) | {"text_wrap": width == _WIDEST}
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
