"""Native charts, and the sheet of figures behind them."""

from collections.abc import Sequence
from typing import Any

from fleetplan.report import charts
from fleetplan.report.blocks import Charts
from fleetplan.report.charts import INK, MID, MUTED, RULE, BarChart, ChartSeries, FanChart, Look, Tornado
from fleetplan.report.render.xlsx.cells import BODY, HEADER, TOP_ROW, CellWriter
from fleetplan.schema.words import escaped

_WIDTH, _HEIGHT = 640, 340  # Pixels
_DATA = "Chart data"
_ROWS_PER_CHART = 18
_FONT = {"size": 9, "color": MUTED}
_FAN_LOOKS = (Look(MID.colour), charts.LINE, Look(MID.colour), Look(MID.colour, dashed=True))
_PATTERNS = {  # LibreOffice draws the plain horizontal and vertical ones on white.
    "/": "light_upward_diagonal",
    ".": "percent_10",
    "\\": "light_downward_diagonal",
    "x": "outlined_diamond",
    "-": "dashed_horizontal",
    "|": "dashed_vertical",
    "+": "large_grid",
}


def can_draw(block: Charts) -> bool:
    return isinstance(block.charts[0], BarChart | FanChart | Tornado)


class ChartWriter:
    """Draws charts. Every title and label is a reference to a cell, so that none is read as a formula."""

    def __init__(self, writer: CellWriter) -> None:
        self._writer = writer
        self._data: list[tuple[int, BarChart]] = []  # Each chart's figures, with their row on the data sheet.
        self._next_row = TOP_ROW + 1

    def write_gallery(self, name: str, blocks: Sequence[Charts]) -> None:
        """Writes a sheet of charts, two across, and two rows of them to a page."""
        sheet = self._writer.add_sheet(name, note=" ".join(block.note for block in blocks if block.note))
        sheet.set_column_pixels(0, 1, _WIDTH + 16)
        for index, chart in enumerate(chart for block in blocks for chart in block.charts):
            down, across = divmod(index, 2)
            self._insert(sheet, TOP_ROW + down * _ROWS_PER_CHART, across, chart)
        end = TOP_ROW + (down + 1) * _ROWS_PER_CHART
        sheet.print_area(0, 0, end - 1, 1)
        sheet.set_h_pagebreaks(list(range(TOP_ROW + 2 * _ROWS_PER_CHART, end, 2 * _ROWS_PER_CHART)))

    def write_beside(self, sheet: Any, free_column: int, blocks: Sequence[Charts]) -> None:
        """Writes charts one under another, to the right of a sheet's cells. It then prints on one page."""
        for index, chart in enumerate(chart for block in blocks for chart in block.charts):
            self._insert(sheet, TOP_ROW, free_column + 1, chart, y_offset=index * (_HEIGHT + 12))
        if blocks:
            sheet.set_column(free_column, free_column, 3)
            sheet.set_column_pixels(free_column + 1, free_column + 1, _WIDTH + 8)
            sheet.fit_to_pages(1, 1)

    def write_data(self) -> None:
        if not self._data:
            return
        writer = self._writer
        sheet = writer.add_sheet(_DATA, note="The figures behind the charts. No formula changes them.")
        sheet.set_column(0, 0, 42)
        sheet.set_column(1, max(len(chart.bars) + len(chart.lines) for _, chart in self._data), 23)
        body = writer.format(BODY | {"num_format": "#,##0.00"})
        for top, chart in self._data:
            writer.put(sheet, top, 0, chart.title, writer.format({"bold": True}))
            writer.put(sheet, top, 1, chart.unit, writer.format({}))
            columns = [(each.label, each.values) for each in (*chart.bars, *chart.lines)]
            for index, (label, values) in enumerate([("", chart.periods), *columns]):
                writer.put(sheet, top + 1, index, label, writer.format(HEADER | {"align": "right"}))
                for row, value in enumerate(values, top + 2):
                    writer.put(sheet, row, index, value, body)

    def _insert(self, sheet: Any, row: int, column: int, chart: Any, y_offset: int = 6) -> None:
        placing = {"description": escaped(chart.title), "y_offset": y_offset, "object_position": 2}
        sheet.insert_chart(row, column, self._draw(_as_bars(chart), isinstance(chart, Tornado)), placing)

    def _draw(self, chart: BarChart, sideways: bool) -> Any:
        top, workbook = self._next_row, self._writer.workbook
        self._data.append((top, chart))
        first, last = top + 2, top + 1 + len(chart.periods)
        self._next_row = last + 2
        bars = workbook.add_chart({"type": "bar" if sideways else "column", "subtype": "stacked"})
        lines = workbook.add_chart({"type": "line"})
        for index, series in enumerate([*chart.bars, *chart.lines], 1):
            places = {"name": [_DATA, top + 1, index], "categories": [_DATA, first, 0, last, 0]}
            places["values"] = [_DATA, first, index, last, index]
            if index <= len(chart.bars):
                bars.add_series(places | _bar_style(series.look))
            else:
                lines.add_series(places | _line_style(series.look, is_one_point=first == last))
        if chart.bars and chart.lines:
            bars.combine(lines)
        whole = bars if chart.bars else lines
        categories = {"num_font": _FONT, "line": {"color": RULE}, "text_axis": True}
        if sideways:
            whole.set_y_axis(categories | {"reverse": True, "label_position": "low"})
            whole.set_x_axis(_value_axis(chart))
        else:
            whole.set_x_axis(categories)
            unit = {"name": [_DATA, top, 1], "name_font": _FONT | {"bold": False}}
            whole.set_y_axis(_value_axis(chart) | unit | {"min": 0})
        whole.set_title({"name": [_DATA, top, 0], "name_font": {"size": 12, "color": INK}})
        whole.set_legend({"position": "bottom", "font": _FONT})
        whole.set_chartarea({"border": {"color": RULE}})
        whole.set_size({"width": _WIDTH, "height": 140 + 32 * len(chart.periods) if sideways else _HEIGHT})
        return whole


def _as_bars(chart: BarChart | FanChart | Tornado) -> BarChart:
    """A chart's figures as bars and lines."""
    if isinstance(chart, FanChart):
        _, *above_the_lowest = chart.lines
        looks = zip(above_the_lowest, _FAN_LOOKS, strict=True)
        lines = [ChartSeries(name, look, chart.lines[name]) for name, look in looks]
        return BarChart(
            chart.title, chart.unit, chart.periods, [], [*lines, *filter(None, [chart.reference])]
        )
    if isinstance(chart, Tornado):
        lowest, highest = zip(*(row.ends for row in chart.rows), strict=True)
        bars = [ChartSeries("Lowest", Look(MID.colour), lowest), ChartSeries("Highest", charts.DARK, highest)]
        return BarChart(chart.title, "", [row.name for row in chart.rows], bars)
    return chart


def _value_axis(chart: BarChart) -> dict[str, Any]:
    peak = max(abs(value or 0) for series in (*chart.bars, *chart.lines) for value in series.values)
    whole_numbers = "#,##0" if peak >= 10 else "General"
    return {
        "num_font": _FONT,
        "num_format": '#,##0.0,,"M"' if peak >= 2e6 else whole_numbers,
        "line": {"none": True},
        "major_gridlines": {"visible": True, "line": {"color": RULE}},
    }


def _bar_style(look: Look) -> dict[str, Any]:
    common = {"gap": 40, "border": {"color": look.colour, "width": 0.5}}
    if not look.hatch:
        return common | {"fill": {"color": look.fill}}
    pattern = {"pattern": _PATTERNS[look.hatch[0]], "fg_color": look.hatch_colour, "bg_color": look.fill}
    return common | {"pattern": pattern}


def _line_style(look: Look, *, is_one_point: bool) -> dict[str, Any]:
    """A line's style. A line through one point shows only by its marker."""
    line = {"color": look.colour, "width": 1.75, "dash_type": "dash" if look.dashed else "solid"}
    marker = {"type": "long_dash" if look.dashed else "circle", "size": 9, "fill": {"color": look.colour}}
    return {"line": line, "marker": marker if is_one_point else {"type": "none"}}
