"""A frontier in words and tables, for the screen, the report and the workbook."""

from functools import partial

from fleetplan.report.facts.differences import span
from fleetplan.report.facts.names import exact_percent
from fleetplan.report.listings import MONEY, SHARE, Listing, amounts, counts, texts
from fleetplan.schema.words import money, number
from fleetplan.v1 import FrontierPoint, Plan


def tail(plan: Plan) -> str:
    return f"the worst {exact_percent(1 - plan.frontier.risk_level)} of futures"


def headline(plan: Plan) -> str:
    """What the safest plan gains over the cheapest, unless the gaps could account for it."""
    cost = partial(money, currency=plan.currency_code)
    sound = [point for point in plan.frontier.points if not point.dominated]
    if len(plan.frontier.points) < 2:
        return "Fewer than two risk weights got a plan, so there is nothing to compare."
    cheapest = min(sound, key=lambda point: point.expected_cost)
    safest = min(sound, key=lambda point: point.tail_cost)
    saved, paid = cheapest.tail_cost - safest.tail_cost, safest.expected_cost - cheapest.expected_cost
    gap = max(point.absolute_gap for point in plan.frontier.points)
    if saved < 0.005:
        text = f"No trade-off was found: one plan is the cheapest both on average and in {tail(plan)}."
    else:
        text = (
            f"A risk weight of {number(safest.risk_weight)} saves {cost(saved)} in {tail(plan)}, and costs "
            f"{cost(paid)} more on average than a weight of {number(cheapest.risk_weight)}."
        )
    if not all(point.HasField("absolute_gap") for point in plan.frontier.points):
        return f"{text} That is not settled, since not every point has a proven gap. Give it more time."
    if gap >= max(saved, 0.005):
        ends = span(saved - gap, saved + gap, plan.currency_code)
        return (
            f"{text} That is not settled: gaps of up to {cost(gap)} could hide more, and put the saving at "
            f"about {ends}. Ask for a smaller gap."
        )
    return text + " The risk weight makes no difference." * (saved < 0.005)


def points(plan: Plan) -> Listing:
    columns = [
        *amounts("Weight"),
        *amounts("Mean cost", "Tail cost", "Gap", unit=MONEY),
        *amounts("Shortfall", unit=SHARE),
        *amounts("Signs", unit=MONEY),
        *counts("GPUs ordered", "Reserved"),
        *texts("Builds", "Note"),
    ]
    rows = [
        (
            *(row.risk_weight, row.expected_cost, row.tail_cost, _gap(row), row.shortfall_probability),
            *(row.committed_value, row.ordered_gpus, row.reserved_gpus),
            *(", ".join(row.builds), "dominated" * row.dominated),
        )
        for row in plan.frontier.points
    ]
    return Listing(columns, rows)


def legend(plan: Plan) -> str:
    dominated = " A dominated plan is beaten by another, as its gap allows."
    return (
        f"Tail cost is the mean over {tail(plan)}, and shortfall is the chance of one. To plan at a weight, "
        "set `uncertainty.risk_weight`." + dominated * any(row.dominated for row in plan.frontier.points)
    )


def _gap(point: FrontierPoint) -> float | None:
    return point.absolute_gap if point.HasField("absolute_gap") else None
