"""Draws a tornado chart."""

from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from fleetplan.report.charts import ALERT, INK, Look, Tornado, TornadoBar, clipped
from fleetplan.report.column import signed
from fleetplan.report.render.html import drawing
from fleetplan.report.render.html.drawing import WIDTH

_MOST_ROWS = 20
_ROW, _ABOVE, _BELOW, _LABEL = 0.3, 0.3, 0.55, 1.15  # Inches


def tornado(chart: Tornado, currency: str) -> Markup:
    rows = chart.rows[:_MOST_ROWS]
    names = [clipped(row.name, 44) for row in rows]
    left = 0.2 + drawing.LETTER * max(map(len, names))
    width, height = WIDTH - left - 0.1, _ABOVE + _ROW * len(rows) + _BELOW
    with drawing.new_figure(height) as figure:
        figure.text(0, 1 - 0.16 / height, chart.title, weight="bold", size=9)
        axes = drawing.add_axes(figure, left, _BELOW, width, _ROW * len(rows))
        reach = [0.0]
        tooltips = []
        for y, row in enumerate(rows):
            for bar in filter(None, (row.left, row.right)):
                _draw_bar(axes, y, bar, chart.legend[bar.kind], currency)
                reach += bar.range
                least, most = (signed(end, currency) for end in bar.range)
                lines = [f"{row.name} {bar.label}", signed(bar.value, currency), f"From {least} to {most}"]
                box = (min(*bar.range, 0), max(*bar.range, 0), y - 0.5, y + 0.5)
                tooltips.append(drawing.Tooltip(axes, box, lines))
        low, high = min(reach), max(reach)
        margin = (high - low or 1) * _LABEL / (width - 2 * _LABEL)  # Room for the labels.
        axes.set(xlim=(low - margin, high + margin), ylim=(len(rows) - 0.5, -0.5))
        drawing.label_axis(axes, "left", dict(enumerate(names)))
        amounts = {
            amount: signed(amount, currency) for amount in drawing.round_places(axes.get_xlim(), whole=True)
        }
        drawing.label_axis(axes, "bottom", amounts, ruled=True)
        axes.axvline(0, color=INK, linewidth=0.8)
        keys = [
            *(Patch(**drawing.painted(look)) for look in chart.legend.values()),
            Line2D([], [], color=ALERT),
        ]
        figure.legend(keys, [*chart.legend, chart.range_label], loc="lower center", ncols=4, frameon=False)
        return drawing.svg_of(figure, chart.title, tooltips)


def _draw_bar(axes: Axes, y: int, bar: TornadoBar, look: Look, currency: str) -> None:
    """Draws a bar, its range, and its label beyond both."""
    drawing.draw_boxes(axes, [(min(bar.value, 0), max(bar.value, 0), y - 0.3, y + 0.3)], look)
    axes.plot(bar.range, [y, y], color=ALERT, linewidth=1.2, marker="|", markersize=5, zorder=3)
    label = ": ".join(filter(None, [clipped(bar.label, 8), signed(bar.value, currency)]))
    x, offset, align = (min(bar.range), -4, "right") if bar.value < 0 else (max(bar.range), 4, "left")
    axes.annotate(label, (x, y), (offset, 0), textcoords="offset points", ha=align, va="center")
