"""Draws charts with matplotlib, as SVG to go inside a page."""

import io
import math
import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import matplotlib.style
from markupsafe import Markup, escape
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch, PathPatch
from matplotlib.path import Path
from matplotlib.ticker import MaxNLocator

from fleetplan.report.charts import Chart, Series
from fleetplan.report.looks import INK, MUTED, RULE, Look

WIDTH = 7.2  # Inches: the text width of a printed page.
_STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",  # Text stays text, and the browser finds its glyphs.
    "svg.hashsalt": "fleetplan",  # The same plan gives the same page.
    "text.parse_math": False,
    "font.size": 8,
    "text.color": INK,
    "hatch.linewidth": 0.6,
    "axes.edgecolor": MUTED,
    "axes.axisbelow": True,
    "grid.color": RULE,
    "grid.linewidth": 0.5,
    **{f"axes.spines.{side}": False for side in ("top", "right", "left")},
    **{f"{axis}tick.color": MUTED for axis in "xy"},
    **{f"{axis}tick.major.size": 0 for axis in "xy"},
}
_LEFT, _RIGHT, _ABOVE, _BELOW = 0.5, 0.12, 0.42, 0.3  # Inches around each panel.
_LEGEND_ROW, _LEGEND_KEY, LETTER = 0.18, 0.5, 0.058
_FEWEST_SLOTS = 4  # Fewer bars than this would be slabs.


@contextmanager
def styled() -> Iterator[None]:
    """Our style, whatever the user's matplotlibrc says."""
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield


def svg_of(figure: Figure, description: str) -> Markup:
    file = io.StringIO()
    figure.savefig(file, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")))
    # Group ids would recur from chart to chart. Text is escaped, so this matches only real tags.
    text = re.sub(r'<g id="[^"]*"', "<g", file.getvalue().partition("<svg ")[2])
    return Markup(f'<svg role="img" aria-label="{escape(description)}" {text}')


def clipped(text: str, most: int) -> str:
    """Shortened in the middle, since names often differ only at their ends."""
    return text if len(text) <= most else f"{text[: most // 2 - 1]}…{text[-most // 2 :]}"


def short(value: float, peak: float) -> str:
    """`1.5M`, with one suffix for a whole axis."""
    for least, size, suffix in ((1e12, 1e12, "T"), (1e9, 1e9, "B"), (1e6, 1e6, "M"), (1e4, 1e3, "k")):
        if value and peak >= least:
            return f"{value / size:,.4g}{suffix}"
    return f"{value:,.4g}"


def _painted(look: Look) -> dict[str, Any]:
    return {
        "facecolor": look.fill,
        "edgecolor": look.colour,
        "hatch": look.hatch or None,
        "hatchcolor": look.stroke,
        "linewidth": 0.5,
    }


def draw_boxes(axes: Axes, boxes: Sequence[tuple[float, float, float, float]], look: Look) -> None:
    """Each is left, right, bottom and top. They make one path, as a PDF repeats the hatch for every path."""
    outlines = (Path([(x, y), (xx, y), (xx, yy), (x, yy), (x, y)], closed=True) for x, xx, y, yy in boxes)
    if boxes:
        axes.add_artist(PathPatch(Path.make_compound_path(*outlines), **_painted(look)))


def label_periods(axes: Axes, labels: Sequence[str], inches: float) -> None:
    """As many labels as fit, at steps that keep to the same part of each year."""
    fit = max(inches // 0.56, 1)
    step = next(step for step in (1, 2, 4, 6, 12, 24, 48, len(labels)) if len(labels) / step <= fit)
    axes.set_xticks(range(0, len(labels), step), labels[::step])


def panels(charts: Sequence[Chart], height: float = 1.35) -> Markup:
    """Charts two across, or one at full width, above one legend."""
    if not charts:
        return Markup()
    across = min(len(charts), 2)
    bars = {series.label: series.look for chart in charts for series in chart.bars}
    lines = {series.label: series.look for chart in charts for series in chart.lines}
    order = sorted(bars, key=lambda label: bars[label].pale)
    labels = [clipped(label, 30) for label in (*order, *lines)]
    columns = int(WIDTH / (_LEGEND_KEY + LETTER * max(map(len, labels))))
    legend = math.ceil(len(labels) / columns) * _LEGEND_ROW + 0.08
    cell_width, cell_height = WIDTH / across, _ABOVE + height + _BELOW
    whole, inner = math.ceil(len(charts) / across) * cell_height + legend, cell_width - _LEFT - _RIGHT
    with styled():
        figure = Figure(figsize=(WIDTH, whole))
        for index, chart in enumerate(charts):
            left, top = index % across * cell_width, whole - index // across * cell_height
            axes = figure.add_axes(
                ((left + _LEFT) / WIDTH, (top - _ABOVE - height) / whole, inner / WIDTH, height / whole)
            )
            most = round(cell_width * 13)
            figure.text(left / WIDTH, (top - 0.16) / whole, clipped(chart.title, most), weight="bold", size=9)
            figure.text(left / WIDTH, (top - 0.31) / whole, clipped(chart.unit, most), color=MUTED)
            _draw(axes, chart, inner)
        figure.legend(
            [Patch(**_painted(bars[label])) for label in order]
            + [Line2D([], [], **_stroked(look)) for look in lines.values()],
            labels,
            loc="lower center",
            ncols=columns,
            frameon=False,
            borderaxespad=0,
            handleheight=1.1,
        )
        return svg_of(figure, "; ".join(chart.title for chart in charts))


def _stroked(look: Look) -> dict[str, Any]:
    return {"color": look.colour, "linewidth": 1.4, "linestyle": (0, (3, 1.5)) if look.dashed else "-"}


def _heights(series: Series) -> list[float]:
    return [math.nan if value is None else value for value in series.values]


def _draw(axes: Axes, chart: Chart, inches: float) -> None:
    tops = [0.0] * len(chart.periods)
    for series in chart.bars:
        boxes = []
        for x, value in enumerate(series.values):
            if value:
                low, tops[x] = tops[x], tops[x] + value
                boxes.append((x - 0.38, x + 0.38, low, tops[x]))
        draw_boxes(axes, boxes, series.look)
    edges = [x - 0.5 for x in range(len(tops) + 1)]
    for series in chart.lines:
        if not series.look.dashed:  # A halo keeps it in view over dark bars.
            axes.stairs(_heights(series), edges, baseline=None, color="white", linewidth=2.8, zorder=3)
        axes.stairs(_heights(series), edges, baseline=None, zorder=3, **_stroked(series.look))
    peak = max(*tops, *(value or 0 for series in chart.lines for value in series.values), 0)
    margin = max(_FEWEST_SLOTS - len(tops), 0) / 2
    axes.set(xlim=(edges[0] - margin, edges[-1] + margin), ylim=(0, 1.06 * peak or 1))
    axes.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    axes.yaxis.set_major_formatter(lambda value, _: short(value, peak))
    axes.grid(axis="y")
    label_periods(axes, chart.periods, inches)
