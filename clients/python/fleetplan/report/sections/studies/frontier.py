"""The frontier of cost against risk: a plan for each risk weight."""

from fleetplan.report import column
from fleetplan.report.blocks import AnyBlock, Charts, Paragraph, Section, Table
from fleetplan.report.charts import ScatterChart, Trace
from fleetplan.report.facts import differences, wording
from fleetplan.report.facts.figures import HALF_CENT, grouped
from fleetplan.report.facts.names import exact_percent
from fleetplan.report.sections.studies import StudySections
from fleetplan.schema.words import number
from fleetplan.v1 import Plan, TraceFrontierResponse

_COLUMNS = [
    column.number("Weight", "risk_weight"),
    column.money("Mean cost", "expected_cost"),
    column.money("Tail cost"),
    column.money("Gap", "absolute_gap"),
    column.share("Shortfall", "shortfall_probability"),
    column.money("Signs", "committed_value"),
    column.count("GPUs ordered", "ordered_gpus"),
    column.count("Reserved", "reserved_gpus"),
    column.text("Builds", lambda row: ", ".join(row.builds)),
    column.text("Note", lambda row: "dominated" if row.dominated else ""),
]


def findings(plan: Plan) -> list[Section]:
    if not plan.HasField("frontier"):
        return []
    points = plan.frontier.points
    note = (
        f"Tail cost is the mean over {_worst(plan)}, and shortfall is the chance of one. To plan at a "
        "weight, set `uncertainty.risk_weight`."
    )
    if any(point.dominated for point in points):
        note += " A dominated plan is beaten by another, as its gap allows."
    blocks: list[AnyBlock] = [
        Paragraph(headline(plan)),
        Charts([_chart(plan)] if points else [], height=1.4),
        Table("", points, _COLUMNS, note=note, sheet="Frontier"),
    ]
    return [Section("Cost against risk", blocks, anchor="frontier")]


def _worst(plan: Plan) -> str:
    return f"the worst {exact_percent(1 - plan.frontier.risk_level)} of scenarios"


def headline(plan: Plan) -> str:
    """What the safest plan gains over the cheapest, unless the gaps could account for it."""
    points, cost = plan.frontier.points, wording.money_of(plan)
    if len(points) < 2:
        return "Fewer than two risk weights got a plan, so there is nothing to compare."
    sound = [point for point in points if not point.dominated]
    cheapest = min(sound, key=lambda point: point.expected_cost)
    safest = min(sound, key=lambda point: point.tail_cost)
    saved = cheapest.tail_cost - safest.tail_cost
    gap = max(point.absolute_gap for point in points)
    if saved < HALF_CENT:
        text = f"No trade-off was found: one plan is the cheapest both on average and in {_worst(plan)}."
    else:
        text = (
            f"A risk weight of {number(safest.risk_weight)} saves {cost(saved)} in {_worst(plan)}, and costs "
            f"{cost(safest.expected_cost - cheapest.expected_cost)} more on average than a weight of "
            f"{number(cheapest.risk_weight)}."
        )
    if not all(point.HasField("absolute_gap") for point in points):
        return f"{text} That is not settled, since not every point has a proven gap. Give it more time."
    if gap >= max(saved, HALF_CENT):
        return (
            f"{text} That is not settled: gaps of up to {cost(gap)} could hide more, and put the saving at "
            f"about {differences.span(saved - gap, saved + gap, plan.currency_code)}. Ask for a smaller gap."
        )
    return f"{text} The risk weight makes no difference." if saved < HALF_CENT else text


def _chart(plan: Plan) -> ScatterChart:
    """Mean cost against tail cost. Weights that give the same plan share a point."""
    spots = grouped(plan.frontier.points, lambda row: (round(row.expected_cost), round(row.tail_cost)))
    sound = sorted(spot for spot, rows in spots.items() if not rows[0].dominated)
    room: list[tuple[float, float]] = []
    for (mean, tail), rows in spots.items():
        # A plan that is cheaper by its gap in both would meet the bound, at any weight.
        if gap := max(row.absolute_gap for row in rows):
            room += [(mean - gap, tail - gap), (mean, tail)]
    traces = [
        Trace("Plans", "line", sound),
        Trace("Dominated", "crosses", [spot for spot in spots if spot not in sound]),
        Trace("Room that the gap leaves", "strokes", room),
    ]
    weights = [(spot, ", ".join(number(row.risk_weight) for row in rows)) for spot, rows in spots.items()]
    return ScatterChart(
        f"Cost in {_worst(plan)}", f"{plan.currency_code}, by risk weight", traces, "Mean cost", weights
    )


def _opening(plan: Plan) -> str:
    return f"{wording.decision(plan)} {wording.proof(plan)}" if plan.HasField("frontier") else ""


def _lacks_findings(response: TraceFrontierResponse) -> bool:
    return len(response.plan.frontier.points) < 2


STUDY = StudySections(
    TraceFrontierResponse,
    findings,
    ("frontier.points",),
    _opening,
    leads=True,
    lacks_findings=_lacks_findings,
)
