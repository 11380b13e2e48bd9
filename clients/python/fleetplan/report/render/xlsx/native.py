"""Native charts, and the sheet of figures behind them."""

from typing import Any

from fleetplan.report.charts import Chart
from fleetplan.report.looks import INK, MUTED, RULE, Look
from fleetplan.report.render.xlsx.cells import BODY, FIRST_ROW, HEADER, Book

WIDTH, HEIGHT = 640, 340  # Pixels
_DATA = "Chart data"
_ROWS_PER_CHART = 18
_PATTERNS = {  # LibreOffice draws the plain horizontal and vertical ones on white.
    "/": "light_upward_diagonal",
    ".": "percent_10",
    "\\": "light_downward_diagonal",
    "x": "outlined_diamond",
    "-": "dashed_horizontal",
    "|": "dashed_vertical",
    "+": "large_grid",
}


class NativeCharts:
    """Every title and label is a reference to a cell, so that none is ever read as a formula."""

    def __init__(self, book: Book) -> None:
        self._book = book
        self._placed: list[tuple[int, Chart]] = []
        self._next_row = FIRST_ROW

    def draw(self, chart: Chart) -> Any:
        top, workbook = self._row_of(chart), self._book.workbook
        first, last = top + 2, top + 1 + len(chart.periods)
        bars, lines = (
            workbook.add_chart({"type": "column", "subtype": "stacked"}),
            workbook.add_chart({"type": "line"}),
        )
        for column, series in enumerate([*chart.bars, *chart.lines], 1):
            is_bar = column <= len(chart.bars)
            (bars if is_bar else lines).add_series(
                {
                    "name": [_DATA, top + 1, column],
                    "categories": [_DATA, first, 0, last, 0],
                    "values": [_DATA, first, column, last, column],
                }
                | (_bar(series.look) if is_bar else _line(series.look, alone=first == last))
            )
        if chart.bars and chart.lines:
            bars.combine(lines)
        whole, font = bars if chart.bars else lines, {"size": 9, "color": MUTED}
        peak = max(abs(value or 0) for series in (*chart.bars, *chart.lines) for value in series.values)
        whole.set_title({"name": [_DATA, top, 0], "name_font": {"size": 12, "color": INK}})
        whole.set_x_axis({"num_font": font, "line": {"color": RULE}, "text_axis": True})
        whole.set_y_axis(
            {
                "name": [_DATA, top, 1],
                "name_font": font | {"bold": False},
                "num_font": font,
                "num_format": '#,##0.0,,"M"' if peak >= 2e6 else "#,##0" if peak >= 10 else "General",
                "min": 0,
                "line": {"none": True},
                "major_gridlines": {"visible": True, "line": {"color": RULE}},
            }
        )
        whole.set_legend({"position": "bottom", "font": font})
        whole.set_chartarea({"border": {"color": RULE}})
        whole.set_size({"width": WIDTH, "height": HEIGHT})
        return whole

    def write_gallery(self, charts: list[Chart], note: str) -> None:
        """Two charts across, and two rows of them to a page."""
        sheet = self._book.sheet("Charts", note=note)
        sheet.set_column_pixels(0, 1, WIDTH + 16)
        for index, chart in enumerate(charts):
            row = FIRST_ROW - 1 + index // 2 * _ROWS_PER_CHART
            sheet.insert_chart(row, index % 2, self.draw(chart), {"description": chart.title, "y_offset": 6})
        end = FIRST_ROW - 1 + (len(charts) + 1) // 2 * _ROWS_PER_CHART
        sheet.print_area(0, 0, end - 1, 1)
        sheet.set_h_pagebreaks(list(range(FIRST_ROW - 1, end, 2 * _ROWS_PER_CHART))[1:])

    def write_data(self) -> None:
        if not self._placed:
            return
        book = self._book
        sheet = book.sheet(_DATA, note="The figures behind the charts, as planned.")
        sheet.set_column(0, 0, 42)
        sheet.set_column(1, max(len(chart.bars + chart.lines) for _, chart in self._placed), 23)
        body = book.format(BODY | {"num_format": "#,##0.00"})
        for top, chart in self._placed:
            book.put(sheet, top, 0, chart.title, book.format({"bold": True}))
            book.put(sheet, top, 1, chart.unit, book.format({}))
            columns = [
                ("Period", chart.periods),
                *((each.label, each.values) for each in chart.bars + chart.lines),
            ]
            for column, (label, values) in enumerate(columns):
                book.put(
                    sheet,
                    top + 1,
                    column,
                    label,
                    book.format(HEADER | {"align": "right" if column else "left"}),
                )
                for row, value in enumerate(values, top + 2):
                    book.put(sheet, row, column, value, body)

    def _row_of(self, chart: Chart) -> int:
        for top, placed in self._placed:
            if placed == chart:
                return top
        self._placed.append((self._next_row, chart))
        self._next_row += len(chart.periods) + 3
        return self._placed[-1][0]


def _bar(look: Look) -> dict[str, Any]:
    common = {"gap": 40, "border": {"color": look.colour, "width": 0.5}}
    if not look.hatch:
        return common | {"fill": {"color": look.fill}}
    return common | {
        "pattern": {"pattern": _PATTERNS[look.hatch[0]], "fg_color": look.stroke, "bg_color": look.fill}
    }


def _line(look: Look, *, alone: bool) -> dict[str, Any]:
    """A line through one point shows only by its marker."""
    line = {"color": look.colour, "width": 1.75, "dash_type": "dash" if look.dashed else "solid"}
    marker = {"type": "long_dash" if look.dashed else "circle", "size": 9, "fill": {"color": look.colour}}
    return {"line": line, "marker": marker if alone else {"type": "none"}}
