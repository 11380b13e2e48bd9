"""Draws a timeline."""

from collections.abc import Sequence
from typing import Any

from markupsafe import Markup
from matplotlib.axes import Axes

from fleetplan.report.charts import INK, MUTED, Look, TimelineBar, TimelineChart, clipped
from fleetplan.report.render.html import drawing

_LEFT, _RIGHT, _ABOVE, _BELOW, _LANE, _TALLEST = 1.25, 0.5, 0.25, 0.02, 0.15, 7.5  # Inches
_BAND_PADDING = 0.6  # Lanes
_DIAMOND: dict[str, Any] = {"color": INK, "markeredgecolor": "white", "markeredgewidth": 0.5}


def timeline(chart: TimelineChart) -> Markup:
    width = drawing.WIDTH - _LEFT - _RIGHT
    periods_per_letter = drawing.LETTER * len(chart.periods) / width
    bands = [(name, look, _lanes(bars, periods_per_letter)) for name, look, bars in chart.bands]
    depth = sum(len(lanes) + _BAND_PADDING for _, _, lanes in bands)
    height = min(depth * _LANE, _TALLEST)
    with drawing.new_figure(_ABOVE + height + _BELOW) as figure:
        axes = drawing.add_axes(figure, _LEFT, _BELOW, width, height)
        margin, top = -_LEFT / width, 0.0
        tooltips = []
        for name, look, lanes in bands:
            beside_axes = axes.get_yaxis_transform()
            axes.text(margin, top + 0.8, clipped(name, 20), transform=beside_axes, va="center", weight="bold")
            axes.axhline(top, margin, 1 + _RIGHT / width, color=MUTED, linewidth=0.5, clip_on=False)
            _draw_lanes(axes, lanes, top + 0.8, look, text_size=min(7, 50 * height / depth))
            for y, lane in enumerate(lanes):
                for bar in lane:
                    box = (bar.start - 0.2, bar.end + 0.2, top + y + 0.3, top + y + 1.3)
                    tooltips.append(drawing.Tooltip(axes, box, [name, bar.label, _dates(bar, chart.periods)]))
            top += len(lanes) + _BAND_PADDING
        axes.set(xlim=(0, len(chart.periods)), ylim=(depth, 0))
        axes.spines["bottom"].set_visible(False)
        drawing.label_axis(axes, "top", drawing.period_labels(axes, chart.periods), ruled=True)
        return drawing.svg_of(figure, chart.title, tooltips)


def _dates(bar: TimelineBar, periods: Sequence[str]) -> str:
    start = f"From the start of {periods[bar.start]}" if 0 <= bar.start < len(periods) else "From earlier"
    end = f"to that of {periods[bar.end]}" if 0 <= bar.end < len(periods) else "to the plan's end, or later"
    return f"{start} {end}"


def _lanes(bars: Sequence[TimelineBar], periods_per_letter: float) -> list[list[TimelineBar]]:
    """The bars in lanes. Each goes in the first lane that has room for it after the last label."""
    lanes: list[list[TimelineBar]] = []
    for bar in sorted(bars):
        for lane in lanes:
            if lane[-1].end + (len(lane[-1].label) + 2) * periods_per_letter <= bar.start:
                lane.append(bar)
                break
        else:
            lanes.append([bar])
    return lanes


def _draw_lanes(axes: Axes, lanes: list[list[TimelineBar]], top: float, look: Look, text_size: float) -> None:
    placed = [(top + depth, bar) for depth, lane in enumerate(lanes) for bar in lane]
    drawing.draw_boxes(axes, [(bar.start, bar.end, y - 0.3, y + 0.3) for y, bar in placed], look)
    if not look.pale:
        ends, depths = [bar.end for _, bar in placed], [y for y, _ in placed]
        axes.plot(ends, depths, "D", markersize=0.75 * text_size, clip_on=False, **_DIAMOND)
    style: dict[str, Any] = {"textcoords": "offset points", "va": "center", "annotation_clip": False}
    for y, bar in placed:
        axes.annotate(bar.label, (bar.end, y), (2 if look.pale else 5, -0.5), size=text_size, **style)
