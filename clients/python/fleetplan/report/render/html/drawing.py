"""What every chart of a page shares: matplotlib's style, boxes, axes, and the SVG that goes in the page."""

import io
import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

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


def svg_of(figure: Figure, description: str) -> Markup:
    file = io.StringIO()
    figure.savefig(file, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")))
    # Group ids would recur from chart to chart. Text is escaped, so this matches only real tags.
    text = re.sub(r'<g id="[^"]*"', "<g", file.getvalue().partition("<svg ")[2])
    return Markup(f'<svg role="img" aria-label="{escape(description)}" {text}')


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
