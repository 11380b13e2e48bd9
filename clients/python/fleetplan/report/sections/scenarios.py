"""A plan over scenarios: what is signed in all of them, what waits for news, and what each costs."""

from collections.abc import Iterable, Sequence
from itertools import accumulate

from fleetplan.report import column
from fleetplan.report.blocks import AnyBlock, Charts, Medium, Paragraph, Section, Table
from fleetplan.report.charts import FanChart, ScatterChart, Trace
from fleetplan.report.facts import triggers, wording
from fleetplan.report.facts.commitments import commitments, short_rentals
from fleetplan.report.facts.figures import HALF_CENT
from fleetplan.report.facts.names import capitalized, exact_percent
from fleetplan.report.facts.steps import short_step
from fleetplan.report.sections import orders
from fleetplan.schema.chances import likeliest_scenario, quantile
from fleetplan.schema.words import count, listing, number, percent
from fleetplan.v1 import Plan
from fleetplan.v1.futures import future_plan

_FORESIGHT = (
    "Once a scenario stands alone, it is planned as if the rest of its path were known. A stress test has no "
    "such foresight."
)
_MOST_BRANCHES = 13  # In a page: the first two reviews of a tree that branches three ways.
# A few scenarios are too smooth to stand for the percentiles of real futures.
_FAN_LINES = {"lowest": 0, "1st quartile": 0.25, "median": 0.5, "3rd quartile": 0.75, "highest": 1}


def sections(plan: Plan) -> list[Section]:
    if not plan.scenarios:
        return []
    shared = wording.span(plan, plan.outlook.commit_periods)
    intro = f"What is signed in {shared} is the same in every scenario, and the rest adapts as news comes."
    columns = [
        column.text("Scenario", "id"),
        column.share("Chance", "probability"),
        column.money("Net present cost", "summary.npv_cost"),
        column.money("Penalties", lambda row: row.summary.penalty or None),
        column.money("Capex", "summary.capex"),
        column.money("Cash paid", lambda row: round(row.summary.capex + row.summary.opex, 2)),
        column.count("GPUs at the end", lambda row: row.periods[-1].owned_gpus + row.periods[-1].rented_gpus),
        column.share("Unserved", lambda row: row.shortfall or None),
        column.share("Buffer missing", lambda row: row.buffer_shortfall or None),
        column.text("Its first step after news", lambda row: triggers.next_step(plan, row), Medium.FILES),
    ]
    signed = commitments(plan)
    signed_columns = orders.columns_without("Vendor", "Price each", "Discount") + orders.label_columns(signed)
    costs = [(row.summary.npv_cost, row.probability) for row in plan.scenarios]
    blocks: list[AnyBlock] = [
        Paragraph(f"{intro} {outlook(plan)}", media=Medium.PAGE),
        Table("To sign in every scenario", signed, signed_columns, media=Medium.PAGE),
        _triggers(plan),
        Charts(_fans(plan)),
        Table("Each scenario", plan.scenarios, columns, note=_FORESIGHT, key_columns=1, sheet="Futures"),
        cost_curve(plan, costs, plan.summary.npv_cost),
    ]
    return [Section("If the forecast is wrong", blocks, anchor="risk")]


def _triggers(plan: Plan) -> Table:
    rows = triggers.branches(plan)
    columns = [
        column.text("Branch", "trigger.id"),
        column.prose("If", lambda row: f"{capitalized(row.news)}."),
        column.share("Chance", "trigger.probability"),
        column.prose("Then", lambda row: f"{capitalized(row.steps)}."),
        column.money("Signed in all", lambda row: round(row.value, 2)),
        column.money("Net present cost", lambda row: round(row.mean_cost, 2)),
        column.text("Scenarios", lambda row: ", ".join(row.trigger.scenarios), Medium.WORKBOOK),
    ]
    note = (
        "Branch 1.2 can follow only branch 1. A chance is as seen from today. Whichever branch fits the "
        "news, plan again on the latest forecast before you sign."
    )
    return Table(
        "What to sign as news comes",
        sorted(rows, key=lambda row: row.trigger.id.count(".")),  # The earliest news first.
        columns,
        intro=triggers.until_the_news(plan),
        note=note,
        most=_MOST_BRANCHES,
        key_columns=1,
        sheet="Triggers",
    )


def _fans(plan: Plan) -> list[FanChart]:
    if len(plan.scenarios) < 2:
        return []
    labels = [row.period for row in plan.scenarios[0].periods]
    chances = [scenario.probability for scenario in plan.scenarios]
    fleets = [
        [row.owned_gpus + row.rented_gpus + row.hourly_gpus for row in scenario.periods]
        for scenario in plan.scenarios
    ]
    cash = [list(accumulate(row.capex + row.opex for row in scenario.periods)) for scenario in plan.scenarios]

    def lines(paths: Sequence[Sequence[float]]) -> dict[str, list[float]]:
        by_period = list(zip(*paths, strict=True))
        return {
            name: [quantile(values, chances, share) for values in by_period]
            for name, share in _FAN_LINES.items()
        }

    return [
        FanChart("The fleet, over the scenarios", "GPUs owned and rented", labels, lines(fleets)),
        FanChart("Cash paid so far", plan.currency_code, labels, lines(cash), is_money=True),
    ]


def cost_curve(plan: Plan, costs_and_chances: Iterable[tuple[float, float]], planned: float) -> Charts:
    """A chart of the chance of passing each cost."""
    ranked = sorted(costs_and_chances)
    if len(ranked) < 2:
        return Charts([])
    chance_of_more = sum(chance for _, chance in ranked)
    points = [(ranked[0][0], chance_of_more)]
    for cost, chance in ranked:
        chance_of_more -= chance
        points.append((cost, chance_of_more))
    traces = [Trace("", "steps", points), Trace("The plan", "rule", [(planned, 0)])]
    title = "The chance of costing more than each amount"
    return Charts([ScatterChart(title, plan.currency_code, traces, y_is_share=True)])


def likeliest_plan(plan: Plan) -> Plan:
    """The plan whose tables are shown: the likeliest scenario's, or the plan itself if it has none."""
    return future_plan(plan, likeliest_scenario(plan)) if plan.scenarios else plan


def why(plan: Plan) -> str:
    """The heading over a plan's main reasons."""
    return "Why, in the likeliest scenario" if plan.scenarios else "Why"


def likeliest_note(plan: Plan) -> str:
    scenario = likeliest_scenario(plan)
    return (
        f"show the likeliest scenario, {scenario.id}, which has a chance of {percent(scenario.probability)}"
    )


def left_open(plan: Plan) -> str:
    """What is rented at once, beside the commitments."""
    if not (rentals := short_rentals(plan)):
        return ""
    now, step = plan.horizon.start, short_step(plan, priced=True)
    if len({rental.gpus for rental in rentals}) == 1:
        return f"For {now} alone, also {step}."
    return f"Left open until the need is known: for {now} alone, {step}."


def outlook(plan: Plan) -> str:
    """How the plan fares over its scenarios, in a paragraph."""
    sentences = [_spread(plan), _shortfall(plan), _saving(plan)]
    if len(plan.scenarios) > 1 and not plan.HasField("stress_test"):
        sentences.append("A real future can cost more, so take a P90 from a stress test.")
    return " ".join(filter(None, sentences))


def _spread(plan: Plan) -> str:
    found, cost = plan.outlook, wording.money_of(plan)
    text = (
        f"Over {count(len(plan.scenarios), 'scenario')}, the net present cost is "
        f"{cost(plan.summary.npv_cost)} on average, and runs from {cost(found.npv_cost.least)} to "
        f"{cost(found.npv_cost.most)}."
    )
    cash = [row.summary.capex + row.summary.opex for row in plan.scenarios]
    if cost(min(cash)) != cost(max(cash)):
        end = plan.scenarios[0].periods[-1].period
        text += f" The cash paid by {end} is {cost(min(cash))} to {cost(max(cash))}."
    dearest = max(plan.scenarios, key=lambda row: row.summary.npv_cost).summary
    if dearest.capex + dearest.opex < plan.summary.capex + plan.summary.opex - 1:
        text += " The dearest scenario pays less cash than most, but what it leaves is worth less."
    if found.risk_weight:
        text += (
            f" The worst {exact_percent(1 - found.risk_level)} cost {cost(found.tail_objective)} "
            f"on average, and have a weight of {number(found.risk_weight)}."
        )
    return text


def _shortfall(plan: Plan) -> str:
    found = plan.outlook
    if found.shortfall_probability:
        return (
            f"The chance of unserved demand is {percent(found.shortfall_probability)}. It is then "
            f"{percent(found.mean_shortfall)} of the worst period's on average, and at most "
            f"{percent(found.worst_shortfall)}."
        )
    text = "Demand is served in every one of them."
    thin = found.buffer_shortfall_probability
    return f"{text} The chance of a thin buffer is {percent(thin)}." if thin else text


def _saving(plan: Plan) -> str:
    saving, cost = plan.outlook.saving, wording.money_of(plan)
    if saving.failed_scenarios:
        failed = listing(saving.failed_scenarios, most=3)
        chance = percent(saving.failure_probability)
        return f"A plan for the mean scenario would break a limit in {failed}, with a chance of {chance}."
    if not saving.HasField("amount"):
        return ""
    amount = cost(saving.amount) if saving.amount >= HALF_CENT else "nothing"
    text = f"In these scenarios it saves {amount} over planning for their mean at each review."
    if saving.HasField("low") and saving.HasField("high") and cost(saving.low) != cost(saving.high):
        text += f" Allowing for the gaps, the saving is {cost(saving.low)} to {cost(saving.high)}."
    return text
