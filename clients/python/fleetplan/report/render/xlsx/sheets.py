"""Lays out a sheet's tables and prose, from the top down."""

import math
from collections.abc import Sequence
from itertools import zip_longest
from typing import Any

from fleetplan.report.blocks import (
    AnyBlock,
    Bullets,
    CellValue,
    Column,
    Medium,
    Paragraph,
    Quantity,
    Table,
    Tone,
)
from fleetplan.report.charts import ALERT
from fleetplan.report.render import TooManyRowsError
from fleetplan.report.render.xlsx import cells
from fleetplan.report.render.xlsx.cells import BODY, HEADER, NOTE, TOP_ROW, TOTAL, CellStyle, CellWriter

MOST_ROWS = 2**20 - 20  # A table's. It is what a sheet holds, less room for a header and totals.
_WIDEST_COLUMN = 52  # Letters. Longer text is wrapped.
_NARROWEST_PROSE = 86
_LINE_HEIGHT = 15  # Points
_MOST_LINES = 27  # Excel's tallest row is 409 points.


class SheetWriter:
    """Writes blocks one under another. Their tables share the sheet's columns, and prose spans them all."""

    def __init__(self, writer: CellWriter, sheet: Any, blocks: Sequence[AnyBlock]) -> None:
        self._writer, self._sheet, self._row = writer, sheet, TOP_ROW
        self._blocks = [
            block.shown_in(Medium.WORKBOOK)[0].with_range_rows() if isinstance(block, Table) else block
            for block in blocks
        ]
        tables = [block for block in self._blocks if isinstance(block, Table)]
        self._widths = [max(widths) for widths in zip_longest(*map(_widths, tables), fillvalue=0.0)] or [0.0]
        if len(tables) < len(blocks):
            self._widths[0] += max(_NARROWEST_PROSE - sum(self._widths), 0)

    def write(self) -> int:
        """Writes the sheet, and gives the count of columns that it takes."""
        for index, width in enumerate(self._widths):
            self._sheet.set_column(index, index, width)
        for block in self._blocks:
            if isinstance(block, Table):
                self._table(block)
            elif isinstance(block, Bullets):
                self._bullets(block)
            elif isinstance(block, Paragraph):
                self._prose(block.lead, _style_of(block.tone) | {"bold": True})
                self._prose(block.text, _style_of(block.tone))
        return len(self._widths)

    def _bullets(self, block: Bullets) -> None:
        if block.title:
            self._skip_a_row()
            self._prose(block.title, HEADER)
        for number, item in enumerate(block.items, 1):
            self._prose(f"{number}. {item}" if block.numbered else str(item), BODY | _style_of(block.tone))

    def _prose(self, text: str, style: CellStyle) -> None:
        if not text:
            return
        format = self._writer.format(style | {"text_wrap": True})
        if len(self._widths) > 1:
            self._sheet.merge_range(self._row, 0, self._row, len(self._widths) - 1, "", format)
        self._writer.put(self._sheet, self._row, 0, text, format)
        self._sheet.set_row(self._row, _lines_in(text, sum(self._widths)) * _LINE_HEIGHT + 3)
        self._row += 1

    def _skip_a_row(self) -> None:
        if self._row > TOP_ROW:
            self._row += 1

    def _table(self, table: Table) -> None:
        if len(table.rows) > MOST_ROWS:
            raise TooManyRowsError(
                f"{self._sheet.name} has {len(table.rows):,} rows, more than a sheet holds."
            )
        if table.sheet:  # Its note goes under the sheet's title.
            self._row = TOP_ROW - 1
            self._prose(f"{table.intro} {table.note}".strip(), NOTE)
            self._row = TOP_ROW
        self._skip_a_row()
        header, first_row = self._row, self._row + 1
        # Under filters, an empty row keeps the totals out of sorting and filtering.
        first_total = first_row + len(table.rows) + (1 if table.sheet else 0)
        place = cells.PlacedTable(table, self._sheet, first_row, first_total)
        self._writer.tables[table.sheet or table.title] = place
        for index in range(len(self._widths)):
            if index < len(table.columns):
                self._column(place, index)
            else:  # The band of a narrow table is as wide as the others.
                self._writer.put(self._sheet, header, index, None, self._writer.format(HEADER))
        wrapped = [index for index in range(len(table.columns)) if self._widths[index] == _WIDEST_COLUMN]
        for row, values in enumerate(table.rows if wrapped else (), first_row):
            lines = max(_lines_in(str(values[index] or ""), _WIDEST_COLUMN - 3) for index in wrapped)
            self._sheet.set_row(row, lines * _LINE_HEIGHT)
        self._row = first_total + len(table.totals)
        if not table.sheet:
            self._prose(f"{table.intro} {table.note}".strip(), NOTE)
            return
        self._sheet.set_row(header, 2 * _LINE_HEIGHT + 4)
        self._sheet.freeze_panes(first_row, table.key_columns)
        if len(self._blocks) == 1:
            self._sheet.repeat_rows(header)
        if table.rows:
            self._sheet.autofilter(header, 0, header + len(table.rows), len(table.columns) - 1)

    def _column(self, place: cells.PlacedTable, index: int) -> None:
        table, writer = place.table, self._writer
        body, totals = [row[index] for row in table.rows], [row[index] for row in table.total_rows()]
        style = writer.style_of(table.columns[index].type, cells.numbers_in(body + totals))
        style |= {"text_wrap": self._widths[index] == _WIDEST_COLUMN}
        # Among other blocks, a table's title stands in for its first heading.
        stands_in = table.title and not (index or table.sheet)
        heading = table.title if stands_in else table.columns[index].heading
        writer.put(self._sheet, place.first_row - 1, index, heading, writer.format(style | HEADER))
        rows = enumerate(table.rows if table.strong_rows else (), place.first_row)
        stand_out = {row for row, cells in rows if cells[0] in table.strong_rows}
        for first_row, values, look in ((place.first_row, body, BODY), (place.first_total, totals, TOTAL)):
            usual, strong = writer.format(style | look), writer.format(style | TOTAL)
            for row, cell in enumerate(values, first_row):
                if isinstance(cell, Quantity):
                    writer.put_quantity(
                        place, row, index, cell, style | (TOTAL if row in stand_out else look)
                    )
                else:
                    writer.put(self._sheet, row, index, cell, strong if row in stand_out else usual)


def _style_of(tone: Tone) -> CellStyle:
    if Tone.ALERT in tone or Tone.CAUTION in tone:
        return {"font_color": ALERT}
    return NOTE if Tone.NOTE in tone else {}


def _lines_in(text: str, width: float) -> int:
    """How many lines wrapped text takes. No spreadsheet works that out for a merged cell."""
    return min(math.ceil(len(text) / (1.12 * width)) or 1, _MOST_LINES)


def _widths(table: Table) -> list[float]:
    rows = table.rows + table.total_rows()
    return [_width(column, [row[index] for row in rows]) for index, column in enumerate(table.columns)]


def _width(column: Column, values: Sequence[CellValue]) -> float:
    """Room for every cell of a column, and for its heading on two lines."""
    text = max((len(cell) + 1 for cell in values if isinstance(cell, str)), default=0)
    largest = max(map(abs, cells.numbers_in(values)), default=0)
    number = len(f"{largest:,.0f}") + (7 if column.type in cells.MONEY_TYPES else 4)
    heading = max([len(column.heading) / 2 + 3, *(len(word) + 2 for word in column.heading.split())])
    return min(max(text, number, heading) + 2, _WIDEST_COLUMN)
