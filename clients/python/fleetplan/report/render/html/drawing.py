"""What every chart of a page shares: matplotlib's style, boxes, axes, and the SVG that goes in the page."""

import io
import re
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, Literal, NamedTuple, TypeAlias

import matplotlib.style
from markupsafe import Markup, escape
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.patches import PathPatch
from matplotlib.path import Path
from matplotlib.ticker import MaxNLocator
from matplotlib.transforms import offset_copy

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
    "axes.titley": 1.0,  # Otherwise each drawing looks for room for a title.
    **{f"axes.spines.{side}": False for side in ("top", "right", "left")},
}
Side: TypeAlias = Literal["left", "bottom", "top"]
# How far a label stands from its place, in points, and its alignment.
_LABEL_PLACES = {
    "left": (-3.5, 0, "right", "center_baseline"),
    "bottom": (0, -3.5, "center", "top"),
    "top": (0, 3.5, "center", "bottom"),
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
    """Bare axes at a place that is given in inches. `label_axis` gives them their labels."""
    whole = figure.get_figheight()
    axes = figure.add_axes((left / WIDTH, bottom / whole, width / WIDTH, height / whole))
    axes.xaxis.set_visible(False)
    axes.yaxis.set_visible(False)
    return axes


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


def label_axis(axes: Axes, side: Side, labels: Mapping[float, str], *, ruled: bool = False) -> None:
    """Writes labels along one side of the axes, perhaps each with a line across. Set the limits first.

    Matplotlib's own ticks would take half of the time of a page.
    """
    is_upright = side == "left"
    low, high = sorted(axes.get_ylim() if is_upright else axes.get_xlim())
    places = [place for place in labels if low <= place <= high]
    along = axes.get_yaxis_transform() if is_upright else axes.get_xaxis_transform()
    right, up, across, down = _LABEL_PLACES[side]
    beside = offset_copy(along, axes.get_figure(root=True), right, up, units="points")
    for place in places:
        x, y = (0, place) if is_upright else (place, 1 if side == "top" else 0)
        axes.text(x, y, labels[place], transform=beside, ha=across, va=down, color=MUTED)
    if ruled:
        lines = [[(0, place), (1, place)] if is_upright else [(place, 0), (place, 1)] for place in places]
        axes.add_artist(
            LineCollection(lines, transform=along, color=RULE, linewidth=0.5, zorder=0, clip_on=False)
        )


def round_places(limits: tuple[float, float], most: int = 5, *, whole: bool = False) -> list[float]:
    """Round numbers that part a range into at most about so many steps."""
    return list(map(float, MaxNLocator(most, steps=[1, 2, 5, 10], integer=whole).tick_values(*limits)))


def period_labels(axes: Axes, labels: Sequence[str]) -> dict[float, str]:
    """As many periods as fit, by their places, at steps that keep to the same part of each year."""
    fit = max(axes.get_position().width * WIDTH // _PERIOD_LABEL, 1)
    step = next(step for step in (1, 2, 4, 6, 12, 24, 48, len(labels)) if len(labels) / step <= fit)
    return {place: labels[place] for place in range(0, len(labels), step)}
