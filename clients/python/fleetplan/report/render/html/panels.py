"""Draws bar, fan and scatter charts side by side, above one legend."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from fleetplan.report.charts import LIMIT, LINE, MUTED, BarChart, FanChart, Look, ScatterChart, clipped
from fleetplan.report.column import about
from fleetplan.report.render.html import drawing
from fleetplan.report.render.html.drawing import WIDTH, Tooltip
from fleetplan.schema.words import percent

_LEFT, _RIGHT, _ABOVE, _BELOW = 0.5, 0.12, 0.42, 0.3  # Inches around each panel.
_LEGEND_ROW, _LEGEND_KEY = 0.18, 0.5  # Inches
_TITLE_LETTERS_PER_INCH = 13
_FEWEST_SLOTS = 4  # Fewer bars than this would be slabs.
_POINT_REACH, _MOST_POINTS = 0.015, 40  # Of tooltips: a share of the axes' width, and a count.
_OUTER_BAND, _INNER_BAND = "#dfe4ea", "#aab4c2"
_SUFFIXES = ((1e12, 1e12, "T"), (1e9, 1e9, "B"), (1e6, 1e6, "M"), (1e4, 1e3, "k"))  # From, size and suffix.


def panels(charts: Sequence[BarChart | FanChart | ScatterChart], height: float) -> Markup:
    """Charts two across, or one at full width. `height` is that of each plot, in inches."""
    keys = _bar_keys([chart for chart in charts if isinstance(chart, BarChart)])
    longest_label = max((len(clipped(label, 30)) for label in keys), default=0)
    legend_columns = int(WIDTH / (_LEGEND_KEY + drawing.LETTER * longest_label))
    # Other charts' keys take one row, and leave room above it for the label of an x axis.
    legend_height = (math.ceil(len(keys) / legend_columns) or 1.5) * _LEGEND_ROW + 0.08
    across = min(len(charts), 2)
    panel_width, panel_height = WIDTH / across, _ABOVE + height + _BELOW
    plot_width = panel_width - _LEFT - _RIGHT
    letters = round(panel_width * _TITLE_LETTERS_PER_INCH)
    whole = math.ceil(len(charts) / across) * panel_height + legend_height
    tooltips: list[Tooltip] = []
    with drawing.new_figure(whole) as figure:
        for index, chart in enumerate(charts):
            row, place = divmod(index, across)
            left, top = place * panel_width, whole - row * panel_height
            title = clipped(chart.title, letters)
            figure.text(left / WIDTH, (top - 0.16) / whole, title, weight="bold", size=9)
            figure.text(left / WIDTH, (top - 0.31) / whole, clipped(chart.unit, letters), color=MUTED)
            axes = drawing.add_axes(figure, left + _LEFT, top - _ABOVE - height, plot_width, height)
            if isinstance(chart, BarChart):
                _draw_bars(axes, chart)
            elif isinstance(chart, FanChart):
                _draw_fan(axes, chart)
            else:
                _draw_scatter(axes, chart)
            tooltips += _tooltips(axes, chart)
            handles, labels = axes.get_legend_handles_labels()
            keys.update(zip(labels, handles, strict=True))
        placing: dict[str, Any] = {"loc": "lower center", "ncols": legend_columns, "borderaxespad": 0}
        labels = [clipped(label, 30) for label in keys]
        figure.legend(list(keys.values()), labels, frameon=False, handleheight=1.1, **placing)
        return drawing.svg_of(figure, "; ".join(chart.title for chart in charts), tooltips)


def _tooltips(axes: Axes, chart: BarChart | FanChart | ScatterChart) -> Iterator[Tooltip]:
    """The figures of each period, or of each marked point."""
    if isinstance(chart, ScatterChart):
        yield from _point_tooltips(axes, chart)
        return
    series: list[tuple[str, Sequence[float | None]]]
    if isinstance(chart, BarChart):
        series = [(each.label, each.values) for each in (*chart.bars, *chart.lines)]
    else:
        series = list(chart.lines.items())
        series += [(chart.reference.label, chart.reference.values)] if chart.reference else []
    left, right = axes.get_xlim()
    for x, period in enumerate(chart.periods):
        figures = [f"{label}: {about(value)}" for label, values in series if (value := values[x])]
        box = (max(x - 0.5, left), min(x + 0.5, right), *axes.get_ylim())
        yield Tooltip(axes, box, [f"{period}, in {chart.unit}", *(figures or ["None"])])


def _point_tooltips(axes: Axes, chart: ScatterChart) -> Iterator[Tooltip]:
    width, height = (_POINT_REACH * (high - low) for low, high in (axes.get_xlim(), axes.get_ylim()))
    for trace in chart.traces:
        for x, y in trace.points[:: max(len(trace.points) // _MOST_POINTS, 1)]:
            figure = percent(y) if chart.y_is_share else about(y)
            lines = [trace.label, f"{chart.x_label}: {about(x)}", f"{chart.unit}: {figure}"]
            yield Tooltip(axes, (x - width, x + width, y - 3 * height, y + 3 * height), lines)


def _bar_keys(charts: Sequence[BarChart]) -> dict[str, Any]:
    """The legend's keys by label: solid bars, pale bars, and then lines."""
    bars = sorted((series for chart in charts for series in chart.bars), key=lambda series: series.look.pale)
    keys: dict[str, Any] = {series.label: Patch(**drawing.painted(series.look)) for series in bars}
    return keys | {
        line.label: Line2D([], [], **_stroked(line.look)) for each in charts for line in each.lines
    }


def _stroked(look: Look) -> dict[str, Any]:
    return {"color": look.colour, "linewidth": 1.4, "linestyle": (0, (3, 1.5)) if look.dashed else "-"}


def _number_axis(axes: Axes, side: drawing.Side, most: int = 5) -> None:
    """Gives a side round labels such as `1.5M`, all with the suffix that suits the largest."""
    limits = axes.get_ylim() if side == "left" else axes.get_xlim()
    peak = max(map(abs, limits))
    size, suffix = next(((size, suffix) for least, size, suffix in _SUFFIXES if peak >= least), (1, ""))
    places = drawing.round_places(limits, most)
    labels = {place: f"{place / size:,.4g}{suffix}" if place else "0" for place in places}
    drawing.label_axis(axes, side, labels, ruled=True)


def _draw_bars(axes: Axes, chart: BarChart) -> None:
    tops = [0.0] * len(chart.periods)
    for series in chart.bars:
        boxes = []
        for x, value in enumerate(series.values):
            if value:
                boxes.append((x - 0.38, x + 0.38, tops[x], tops[x] + value))
                tops[x] += value
        drawing.draw_boxes(axes, boxes, series.look)
    edges = [x - 0.5 for x in range(len(tops) + 1)]
    for series in chart.lines:
        heights = [math.nan if value is None else value for value in series.values]
        if not series.look.dashed:  # A halo keeps it in view over dark bars.
            axes.stairs(heights, edges, baseline=None, color="white", linewidth=2.8, zorder=3)
        axes.stairs(heights, edges, baseline=None, zorder=3, **_stroked(series.look))
    peak = max(*tops, *(value or 0 for series in chart.lines for value in series.values), 0)
    margin = max(_FEWEST_SLOTS - len(tops), 0) / 2
    axes.set(xlim=(edges[0] - margin, edges[-1] + margin), ylim=(0, 1.06 * peak or 1))
    _number_axis(axes, "left")
    drawing.label_axis(axes, "bottom", drawing.period_labels(axes, chart.periods))


def _draw_fan(axes: Axes, fan: FanChart) -> None:
    # A lone period is drawn as a level stretch, since a point has no area.
    places, repeats = (list(range(len(fan.periods))), 1) if len(fan.periods) > 1 else ([-0.5, 0.5], 2)
    line = {name: list(values) * repeats for name, values in fan.lines.items()}
    lowest, low, middle, high, highest = line
    for lower, upper, colour in ((lowest, highest, _OUTER_BAND), (low, high, _INNER_BAND)):
        axes.fill_between(
            places, line[lower], line[upper], color=colour, linewidth=0, label=f"{lower} to {upper}"
        )
    axes.plot(places, line[middle], label=middle, **_stroked(LINE))
    peak = max(line[highest])
    if fan.reference:
        reference = [value or 0 for value in fan.reference.values] * repeats
        axes.plot(places, reference, label=fan.reference.label, **_stroked(fan.reference.look))
        peak = max(peak, *reference)
    axes.set(xlim=(places[0], places[-1]), ylim=(0, 1.05 * peak or 1))
    _number_axis(axes, "left")
    drawing.label_axis(axes, "bottom", drawing.period_labels(axes, fan.periods))


def _draw_scatter(axes: Axes, chart: ScatterChart) -> None:
    for label, style, points in chart.traces:
        xs, ys = [x for x, _ in points], [y for _, y in points]
        if not points:
            continue
        if style == "steps":
            axes.fill_between(xs, ys, step="post", color=_OUTER_BAND, linewidth=0)
            axes.step(xs, ys, where="post", label=label, **_stroked(LINE))
        elif style == "line":
            axes.plot(xs, ys, marker="o", label=label, **_stroked(LINE))
        elif style == "crosses":
            axes.plot(xs, ys, "x", color=MUTED, label=label)
        elif style == "rule":
            axes.axvline(xs[0], label=label, **_stroked(LIMIT))
        else:
            starts_and_ends = [xs[0::2], xs[1::2]], [ys[0::2], ys[1::2]]
            axes.plot(*starts_and_ends, color=_INNER_BAND, linewidth=2.5, zorder=1)[0].set_label(label)
    for point, note in chart.notes:
        axes.annotate(note, point, xytext=(5, 4), textcoords="offset points", color=MUTED)
    axes.annotate(
        chart.x_label,
        (0.5, 0),
        (0, -16),
        "axes fraction",
        "offset points",
        ha="center",
        va="top",
        color=MUTED,
    )
    if chart.y_is_share:
        axes.set_ylim(0, 1.03)
        shares = {share: percent(share) for share in drawing.round_places((0, 1))}
        drawing.label_axis(axes, "left", shares, ruled=True)
    else:
        axes.margins(0.18)
        if chart.corner:
            axes.set(xlim=(0, 1.05 * chart.corner[0]), ylim=(0, 1.08 * chart.corner[1]))
        _number_axis(axes, "left")
    _number_axis(axes, "bottom", most=8)
