"""Draws what each change does to the cost, the widest swing on top."""

from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from fleetplan.report import looks
from fleetplan.report.facts.differences import signed
from fleetplan.report.questions import Swing, given, swings
from fleetplan.report.render.html.drawing import LETTER, WIDTH, clipped, draw_boxes, styled, svg_of
from fleetplan.v1 import Plan, Verdict

MOST_SWINGS = 20
_ROW, _ABOVE, _BELOW = 0.3, 0.3, 0.55  # Inches
_LOOKS = {"Cheaper": looks.MID, "Dearer": looks.DARK, "Not settled": looks.LIGHT}
_NAMES = {Verdict.VERDICT_CHEAPER: "Cheaper", Verdict.VERDICT_DEARER: "Dearer"}


def tornado(plan: Plan) -> Markup:
    if not (rows := swings(plan)[:MOST_SWINGS]):
        return Markup()
    names, title = [clipped(row.name, 44) for row in rows], "Change in cost against the plan"
    left, height = 0.2 + LETTER * max(map(len, names)), _ABOVE + _ROW * len(rows) + _BELOW
    with styled():
        figure = Figure(figsize=(WIDTH, height))
        figure.text(0, 1 - 0.16 / height, title, weight="bold", size=9)
        axes = figure.add_axes(
            (left / WIDTH, _BELOW / height, 1 - (left + 0.1) / WIDTH, _ROW * len(rows) / height)
        )
        reach = [_draw(axes, y, row, plan.currency_code) for y, row in enumerate(rows)]
        low, high = min(end for end, _ in reach), max(end for _, end in reach)
        margin = (high - low or 1) * 1.15 / (WIDTH - left - 2.4)  # Room for the labels.
        axes.set(xlim=(low - margin, high + margin), ylim=(len(rows) - 0.5, -0.5))
        axes.set_yticks(range(len(rows)), names, color=looks.INK)
        axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10], integer=True))
        axes.xaxis.set_major_formatter(lambda value, _: signed(value, plan.currency_code))
        axes.grid(axis="x")
        axes.axvline(0, color=looks.INK, linewidth=0.8)
        keys = [
            Patch(facecolor=look.fill, edgecolor=look.colour, hatch=look.hatch, hatchcolor=look.stroke)
            for look in _LOOKS.values()
        ]
        whisker = Line2D([], [], color=looks.ALERT, linewidth=1.2)
        figure.legend([*keys, whisker], [*_LOOKS, "Proven range"], loc="lower center", ncols=4, frameon=False)
        return svg_of(figure, title)


def _draw(axes: Axes, y: int, swing: Swing, currency: str) -> tuple[float, float]:
    """The case at each end of a swing. Gives how far they reach."""
    reach = [0.0, 0.0]
    for side, case in enumerate((swing.cases[0], swing.cases[-1])):
        variant, amount = case.variant, case.variant.difference
        if (amount < 0) == bool(side):
            continue
        look = _LOOKS[_NAMES.get(variant.verdict, "Not settled")]
        draw_boxes(axes, [(min(amount, 0), max(amount, 0), y - 0.3, y + 0.3)], look)
        ends = (given(variant, "least_difference"), given(variant, "greatest_difference"))
        least, most = (amount if end is None else end for end in ends)
        axes.plot([least, most], [y, y], color=looks.ALERT, linewidth=1.2, marker="|", markersize=5, zorder=3)
        reach = [min(reach[0], least), max(reach[1], most)]
        axes.annotate(
            ": ".join(filter(None, [clipped(case.value, 8), signed(amount, currency)])),
            (most if side else least, y),
            xytext=(4 if side else -4, 0),
            textcoords="offset points",
            ha="left" if side else "right",
            va="center",
        )
    return reach[0], reach[1]
