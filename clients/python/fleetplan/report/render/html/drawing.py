"""What every chart of a page shares: matplotlib's style, boxes, axes, and the SVG that goes in the page."""

import io
import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import matplotlib.style
from markupsafe import Markup, escape
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import PathPatch
from matplotlib.path import Path

from fleetplan.report.charts import INK, MUTED, RULE, Look

WIDTH = 7.2  # Inches, the text width of a printed page.
LETTER = 0.058  # Inches, the mean width of a letter.
_PERIOD_LABEL = 0.56  # Inches
_POINTS_PER_INCH = 72
_STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",  # Text stays text, and the browser finds its glyphs.
    "svg.hashsalt": "fleetplan",  # The same chart gives the same page.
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


class Tooltip(NamedTuple):
    """The lines to show while the pointer is over a box: left, right, bottom and top in the axes' data."""

    axes: Axes
    box: tuple[float, float, float, float]
    lines: Sequence[str]


@contextmanager
def new_figure(height: float) -> Iterator[Figure]:
    """A figure as wide as the page, in our style whatever the user's matplotlibrc says."""
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield Figure(figsize=(WIDTH, height))


def add_axes(figure: Figure, left: float, bottom: float, width: float, height: float) -> Axes:
    """Axes at a place that is given in inches."""
    whole = figure.get_figheight()
    return figure.add_axes((left / WIDTH, bottom / whole, width / WIDTH, height / whole))


def svg_of(figure: Figure, description: str, tooltips: Sequence[Tooltip]) -> Markup:
    """The figure as SVG. It has no inline styles, which a strict content security policy would block."""
    file = io.StringIO()
    figure.savefig(file, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")))
    # Group ids would recur from chart to chart. Text is escaped, so this matches only real tags.
    text = re.sub(r'<g id="[^"]*"', "<g", file.getvalue().partition("<svg ")[2])
    text = re.sub(r"<style .*?</style>", "", text, flags=re.DOTALL)
    text = re.sub(r'(<\w+ [^>]*?)style="([^"]*)"', _with_attributes, text).rpartition("</svg>")[0]
    targets = "".join(_target(figure, tooltip) for tooltip in tooltips)
    return Markup(f'<svg class="chart" role="img" aria-label="{escape(description)}" {text}{targets}</svg>')


def _with_attributes(tag: re.Match[str]) -> str:
    """The start of a tag, with each property of its style as an attribute. The page sets the font."""
    properties = dict(re.findall(r"([\w-]+): ([^;]+)", tag[2]))
    properties.pop("font-family", None)
    return tag[1] + " ".join(f'{name}="{value}"' for name, value in properties.items())


def _target(figure: Figure, tooltip: Tooltip) -> str:
    """An invisible box whose title is the tooltip."""
    left, right, bottom, top = tooltip.box
    corners = tooltip.axes.transData.transform([(left, bottom), (right, top)]) * _POINTS_PER_INCH / figure.dpi
    (x, low), (end, high) = corners.min(axis=0), corners.max(axis=0)
    y = figure.get_figheight() * _POINTS_PER_INCH - high
    place = f'x="{x:.1f}" y="{y:.1f}" width="{end - x:.1f}" height="{high - low:.1f}"'
    title = escape("\n".join(tooltip.lines))
    return f'<rect class="tip" fill-opacity="0" {place}><title>{title}</title></rect>'


def painted(look: Look) -> dict[str, Any]:
    """A look as the properties of a patch."""
    colours = {"facecolor": look.fill, "edgecolor": look.colour, "hatchcolor": look.hatch_colour}
    return colours | {"hatch": look.hatch or None, "linewidth": 0.5}


def draw_boxes(axes: Axes, boxes: Sequence[tuple[float, float, float, float]], look: Look) -> None:
    """Draws boxes as one path, since a PDF repeats the hatch for every path."""
    outlines = [
        Path([(left, bottom), (right, bottom), (right, top), (left, top), (left, bottom)], closed=True)
        for left, right, bottom, top in boxes
    ]
    if outlines:
        axes.add_artist(PathPatch(Path.make_compound_path(*outlines), **painted(look)))


def label_periods(axes: Axes, labels: Sequence[str]) -> None:
    """Labels as many periods as fit, at steps that keep to the same part of each year."""
    fit = max(axes.get_position().width * WIDTH // _PERIOD_LABEL, 1)
    step = next(step for step in (1, 2, 4, 6, 12, 24, 48, len(labels)) if len(labels) / step <= fit)
    axes.set_xticks(range(0, len(labels), step), labels[::step])
