"""Writes cells. Text is only ever written as text, and a formula only from a `Quantity`."""

import math
import re
from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

from xlsxwriter.utility import quote_sheetname, xl_range_abs, xl_rowcol_to_cell

from fleetplan.report.blocks import CellType, CellValue, Quantity, Table
from fleetplan.report.charts import INK, MUTED, RULE, WASH

CellStyle: TypeAlias = dict[str, Any]

TITLE: CellStyle = {"bold": True, "font_size": 16}
NOTE: CellStyle = {"font_color": MUTED}
HEADER: CellStyle = {"bold": True, "font_color": "#ffffff", "bg_color": INK, "text_wrap": True}
BODY: CellStyle = {"bottom": 1, "bottom_color": RULE}
TOTAL: CellStyle = BODY | {"bold": True, "bg_color": WASH}
TOP_ROW = 2  # Below a title and a note.
MONEY_TYPES = (CellType.MONEY, CellType.PRICE, CellType.CHANGE)
_DECIMALS = ((100, "#,##0"), (10, "#,##0.0"), (1, "#,##0.00"), (0, "#,##0.000"))  # By the smallest number.
_A4 = 9
_REFERENCE = re.compile(r"\{(?:(?P<table>[^!{}]+)!)?(?P<column>[^:{}]+)(?::(?P<row>[^{}]+))?\}")


class PlacedTable(NamedTuple):
    """A table, with the sheet's rows at which its body and its totals start."""

    table: Table
    sheet: Any
    first_row: int
    first_total: int

    def address(self, heading: str, row_name: str | None, own_row: int) -> str:
        """The cells that a reference in a formula means. `Quantity` gives the names of rows."""
        column = [each.heading for each in self.table.columns].index(heading)
        if row_name == "all":
            last_row = self.first_row + len(self.table.rows) - 1
            return str(xl_range_abs(self.first_row, column, last_row, column)) if self.table.rows else "0"
        rows: dict[Any, int] = {None: own_row, "above": own_row - 1, "first": self.first_row}
        if row_name not in rows:
            rows = {cells[0]: row for row, cells in enumerate(self.table.rows, self.first_row)}
            rows |= {total.label: row for row, total in enumerate(self.table.totals, self.first_total)}
        return str(xl_rowcol_to_cell(rows[row_name], column))


class CellWriter:
    """A workbook's sheets, styles and cells. Formulas are written last, when every table has its place."""

    def __init__(self, workbook: Any, currency: str) -> None:
        self.workbook = workbook
        self.tables: dict[str, PlacedTable] = {}
        self._formats: dict[tuple[Any, ...], Any] = {}
        self._formulas: list[tuple[PlacedTable, int, int, Quantity, Any]] = []
        # A saved plan's currency is not checked, and this goes inside a number format.
        self._symbol = '"$"' if currency == "USD" else f'"{"".join(filter(str.isalpha, currency))[:3]} "'

    def add_sheet(self, name: str, title: str = "", note: str = "") -> Any:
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

    def format(self, style: CellStyle) -> Any:
        key = tuple(sorted(style.items()))
        if key not in self._formats:
            self._formats[key] = self.workbook.add_format({"font_color": INK, "valign": "top"} | style)
        return self._formats[key]

    def style_of(self, type: CellType, numbers: Sequence[float]) -> CellStyle:
        """The style for numbers of a type, with as many decimals as the smallest of them needs."""
        if type in (CellType.TEXT, CellType.PROSE):
            return {"align": "left", "indent": 1}
        if type in MONEY_TYPES:
            is_fine = type is CellType.PRICE and any(value != round(value, 2) for value in numbers)
            digits = f"{self._symbol}#,##0.{'00##' if is_fine else '00'}_)"
            return {"num_format": f'{digits};-{digits};"-"_)', "align": "right"}
        if type == CellType.ERROR_BAND:
            return {"num_format": '0.0"x"_)', "align": "right"}
        if type == CellType.SHARE:
            return {"num_format": "0.0%_)" if len(numbers) > 1 else "0.00%_)", "align": "right"}
        fractional = [abs(value) for value in numbers if abs(value - round(value)) > 1e-6]
        least = math.inf if type is CellType.COUNT else min(fractional, default=math.inf)
        code = next(code for size, code in _DECIMALS if least >= size)
        return {"num_format": f"{code}_)", "align": "right"}

    def put(self, sheet: Any, row: int, column: int, value: str | float | None, format: Any) -> None:
        if value is None or value == "":
            sheet.write_blank(row, column, None, format)
        elif isinstance(value, bool):
            sheet.write_boolean(row, column, value, format)
        elif isinstance(value, str):
            sheet.write_string(row, column, value, format)
        else:
            sheet.write_number(row, column, value, format)

    def put_quantity(
        self, place: PlacedTable, row: int, column: int, cell: Quantity, style: CellStyle
    ) -> None:
        if cell.type:
            style = style | self.style_of(cell.type, [cell.value])
        if cell.input_name:
            style = style | {"font_color": "#0000ff"}
            address = xl_rowcol_to_cell(row, column, row_abs=True, col_abs=True)
            self.workbook.define_name(cell.input_name, f"={quote_sheetname(place.sheet.name)}!{address}")
        if cell.formula:
            self._formulas.append((place, row, column, cell, self.format(style)))
        else:
            self.put(place.sheet, row, column, cell.value, self.format(style))

    def write_formulas(self) -> None:
        for place, row, column, cell, format in self._formulas:
            place.sheet.write_formula(
                row, column, self._resolved(cell.formula, place, row), format, cell.value
            )

    def _resolved(self, formula: str, own: PlacedTable, row: int) -> str:
        def address(reference: re.Match[str]) -> str:
            place = self.tables[reference["table"]] if reference["table"] else own
            cells = place.address(reference["column"], reference["row"], row)
            return cells if place.sheet is own.sheet else f"{quote_sheetname(place.sheet.name)}!{cells}"

        return "=" + _REFERENCE.sub(address, formula)


def numbers_in(cells: Sequence[CellValue]) -> list[float]:
    values = (cell.value if isinstance(cell, Quantity) else cell for cell in cells)
    return [value for value in values if isinstance(value, int | float)]
