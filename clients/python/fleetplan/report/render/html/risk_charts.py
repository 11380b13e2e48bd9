"""Fan charts, the cost of each future, and the frontier."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from fleetplan.report.facts.figures import grouped
from fleetplan.report.frontier import tail
from fleetplan.report.looks import ALERT, INK, MUTED
from fleetplan.report.render.html.drawing import WIDTH, label_periods, short, styled, svg_of
from fleetplan.report.stress import FAN_TITLES, fan_unit
from fleetplan.schema.words import number
from fleetplan.v1 import Plan

_OUTER, _INNER = "#dfe4ea", "#aab4c2"
_PLANNED: dict[str, Any] = {"color": ALERT, "linewidth": 1.2, "linestyle": (0, (3, 1.5))}


def fans(plan: Plan) -> Markup:
    measures = grouped(
        (row for row in plan.stress_test.fans if row.measure in FAN_TITLES), lambda row: row.measure
    )
    if not measures:
        return Markup()
    with styled():
        figure = Figure(figsize=(WIDTH, 1.75 * -(-len(measures) // 2) + 0.25), layout="constrained")
        for axes, (measure, rows) in zip(_panels(figure, len(measures)), measures.items(), strict=True):
            # A lone period is drawn as a level stretch, since a point has no area.
            places = range(len(rows)) if len(rows) > 1 else (-0.5, 0.5)
            p1, p10, p50, p90, p99, planned = (
                [getattr(row, name) for row in rows] * (len(places) // len(rows))
                for name in ("p1", "p10", "p50", "p90", "p99", "planned")
            )
            axes.fill_between(places, p1, p99, color=_OUTER, linewidth=0, label="P1 to P99")
            axes.fill_between(places, p10, p90, color=_INNER, linewidth=0, label="P10 to P90")
            axes.plot(places, p50, color=INK, linewidth=1.4, label="P50")
            if rows[0].HasField("planned"):
                axes.plot(places, planned, label="The plan", **_PLANNED)
            axes.margins(x=0)
            axes.set_ylim(0, 1.05 * max(*p99, *planned) or 1)
            _title(axes, FAN_TITLES[measure], fan_unit(plan, measure))
            _count(axes.yaxis, max(*p99, *planned))
            label_periods(axes, [row.period for row in rows], WIDTH / 2 - 0.7)
        figure.legend(
            *figure.axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=4, frameon=False
        )
        return svg_of(figure, "Fan charts: " + ", ".join(FAN_TITLES[measure] for measure in measures))


def cost_curve(plan: Plan) -> Markup:
    """The chance of passing each cost, in the stress test's futures or else in the plan's own."""
    ranked = sorted((row.cost, row.probability) for row in plan.stress_test.outcomes)
    planned = plan.stress_test.planned_cost if ranked else plan.summary.npv_cost
    ranked = ranked or sorted((row.summary.npv_cost, row.probability) for row in plan.scenarios)
    if len(ranked) < 2:
        return Markup()
    chances = [sum(chance for _, chance in ranked)]
    for _, chance in ranked:
        chances.append(chances[-1] - chance)
    with styled():
        figure = Figure(figsize=(WIDTH, 1.7), layout="constrained")
        axes = figure.add_subplot()
        values = [ranked[0][0], *(cost for cost, _ in ranked)]
        axes.fill_between(values, chances, step="post", color=_OUTER, linewidth=0)
        axes.step(values, chances, where="post", color=INK, linewidth=1.4)
        axes.axvline(planned, label="The plan", **_PLANNED)
        axes.set_ylim(0, 1.03)
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        axes.grid(axis="y")
        axes.legend(frameon=False, loc="upper right")
        _title(axes, "The chance of costing more than each amount", plan.currency_code)
        _count(axes.xaxis, max(map(abs, values)), 8)
        return svg_of(figure, "The chance of costing more than each amount")


def frontier(plan: Plan) -> Markup:
    """Weights that give the same plan share a point."""
    spots = grouped(plan.frontier.points, lambda row: (round(row.expected_cost), round(row.tail_cost)))
    if not spots:
        return Markup()
    with styled():
        figure = Figure(figsize=(WIDTH, 2.1), layout="constrained")
        axes = figure.add_subplot()
        sound = sorted(spot for spot, rows in spots.items() if not rows[0].dominated)
        axes.plot([x for x, _ in sound], [y for _, y in sound], "-o", color=INK, linewidth=1.2, label="Plans")
        if beaten := [spot for spot in spots if spot not in sound]:
            axes.plot(*zip(*beaten, strict=True), "x", color=MUTED, label="Dominated")
        gaps = [max(row.absolute_gap for row in rows) for rows in spots.values()]
        if any(gaps):  # A plan that is cheaper by its gap in both would meet the bound, at any weight.
            for place, ((x, y), gap) in enumerate(zip(spots, gaps, strict=True)):
                label = "" if place else "Room that the gap leaves"
                axes.plot([x - gap, x], [y - gap, y], color=_INNER, linewidth=2.5, zorder=1, label=label)
        for spot, rows in spots.items():
            weights = ", ".join(number(row.risk_weight) for row in rows)
            axes.annotate(weights, spot, xytext=(5, 4), textcoords="offset points", color=MUTED)
        axes.margins(0.18)
        _title(axes, f"Cost in {tail(plan)}", f"{plan.currency_code}, by risk weight")
        axes.set_xlabel("Mean cost", color=MUTED)
        _count(axes.xaxis, max(abs(x) for x, _ in spots), 8)
        _count(axes.yaxis, max(abs(y) for _, y in spots))
        figure.legend(loc="outside lower center", ncols=3, frameon=False)
        return svg_of(figure, "Cost against risk")


def _panels(figure: Figure, count: int) -> Iterator[Axes]:
    return (figure.add_subplot(-(-count // 2), 2, place + 1) for place in range(count))


def _title(axes: Axes, title: str, unit: str) -> None:
    axes.set_title(title, loc="left", weight="bold", size=9, pad=15)
    axes.annotate(
        unit, (0, 1), xytext=(0, 4), xycoords="axes fraction", textcoords="offset points", color=MUTED
    )


def _count(axis: Any, peak: float, ticks: int = 5) -> None:
    shown = partial(short, peak=peak)
    axis.set_major_locator(MaxNLocator(ticks, steps=[1, 2, 5, 10]))
    axis.set_major_formatter(lambda value, _: shown(value))
    axis.grid()
