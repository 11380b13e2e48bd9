"""Orders, builds and rentals on a time axis, in one band for each system."""

from typing import NamedTuple

from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from fleetplan.report import looks
from fleetplan.report.facts.commitments import Commitment, commitments, most_gpus
from fleetplan.report.facts.figures import Supply, grouped
from fleetplan.report.looks import Look, Palette
from fleetplan.report.render.html.drawing import (
    LETTER,
    WIDTH,
    clipped,
    draw_boxes,
    label_periods,
    styled,
    svg_of,
)
from fleetplan.schema.periods import Calendar
from fleetplan.schema.words import count
from fleetplan.v1 import Plan

_LEFT, _RIGHT, _ABOVE, _LANE, _TALLEST = 1.25, 0.5, 0.25, 0.15, 7.5  # Inches
_DONE = {"Lease": " leased", "Retire": " retired"}


class _Bar(NamedTuple):
    start: int
    end: int
    label: str


def timeline(plan: Plan) -> Markup:
    """What starts and ends together is one bar, whatever its site."""
    calendar, palette = Calendar.of(plan.horizon), Palette(plan)
    signed = grouped(
        (row for row in commitments(plan) if row.action != "Contract"),
        lambda row: palette.shown_as(Supply(row.action == "Rent", row.system)) if row.system else None,
    )
    if not signed:
        return Markup()
    works = "Hall builds" if all(row.action == "Build" for row in signed.get(None, [])) else "Works, changes"
    inches = WIDTH - _LEFT - _RIGHT
    bands = [
        (supply, _lanes(_bars(signed[supply], calendar), LETTER * calendar.periods / inches))
        for supply in sorted(signed, key=lambda supply: (bool(supply), supply))
    ]
    depth = sum(len(lanes) + 0.6 for _, lanes in bands)
    height = min(depth * _LANE, _TALLEST)
    with styled():
        figure = Figure(figsize=(WIDTH, whole := height + _ABOVE + 0.02))
        axes = figure.add_axes((_LEFT / WIDTH, 0.02 / whole, inches / WIDTH, height / whole))
        top = 0.0
        for supply, lanes in bands:
            name = clipped(supply.label, 20) if supply else works
            axes.text(
                -_LEFT / inches,
                top + 0.8,
                name,
                transform=axes.get_yaxis_transform(),
                va="center",
                weight="bold",
            )
            axes.axhline(
                top, -_LEFT / inches, 1 + _RIGHT / inches, color=looks.MUTED, linewidth=0.5, clip_on=False
            )
            look = palette.look(supply) if supply else looks.DARK
            _draw(axes, lanes, top + 0.8, look, min(7, 50 * height / depth))
            top += len(lanes) + 0.6
        axes.set(xlim=(0, calendar.periods), ylim=(depth, 0), yticks=[])
        axes.xaxis.tick_top()
        axes.spines["bottom"].set_visible(False)
        axes.grid(axis="x")
        label_periods(axes, calendar.labels, inches)
        return svg_of(figure, "A timeline of orders, builds, deliveries and rentals")


def _bars(rows: list[Commitment], calendar: Calendar) -> list[_Bar]:
    bars = []
    groups = grouped(
        rows,
        lambda row: (row.start, row.ready, row.action == "Rent" and row.through, row.action, bool(row.block)),
    )
    for (start, ready, through, *_), alike in groups.items():
        last = calendar.index(through) + 1 if through else calendar.index(ready or start)
        bars.append(_Bar(max(calendar.index(start), 0), min(last, calendar.periods), _label(alike)))
    return sorted(bars)


def _label(alike: list[Commitment]) -> str:
    row = alike[0]
    if row.action == "Rent":
        return f"{most_gpus(alike):,}{'*' * bool(row.block)}"
    if row.system:
        return f"{sum(each.units or 0 for each in alike):,}{_DONE.get(row.action, '')}"
    if row.action == "Build":
        return clipped(row.place, 16) if len(alike) == 1 else count(len(alike), "hall")
    what = row.place if row.action == "Leave" else row.details
    return clipped(f"{row.action.split()[0].lower()} {what}", 26) + (
        f" +{len(alike) - 1}" if alike[1:] else ""
    )


def _lanes(bars: list[_Bar], letter: float) -> list[list[_Bar]]:
    """Each bar goes in the first lane that has room for it after the last label."""
    lanes: list[list[_Bar]] = []
    for bar in bars:
        free = (lane for lane in lanes if lane[-1].end + (len(lane[-1].label) + 2) * letter <= bar.start)
        if (lane := next(free, None)) is None:
            lanes.append(lane := [])
        lane.append(bar)
    return lanes


def _draw(axes: Axes, lanes: list[list[_Bar]], top: float, look: Look, text_size: float) -> None:
    placed = [(top + depth, bar) for depth, lane in enumerate(lanes) for bar in lane]
    draw_boxes(axes, [(bar.start, bar.end, y - 0.3, y + 0.3) for y, bar in placed], look)
    if not look.pale:
        ends, depths = zip(*((bar.end, y) for y, bar in placed), strict=True)
        axes.plot(
            ends,
            depths,
            "D",
            color=looks.INK,
            markeredgecolor="white",
            markeredgewidth=0.5,
            markersize=0.75 * text_size,
            clip_on=False,
        )
    for y, bar in placed:
        axes.annotate(
            bar.label,
            (bar.end, y),
            (2 if look.pale else 5, -0.5),
            textcoords="offset points",
            va="center",
            size=text_size,
            annotation_clip=False,
        )
