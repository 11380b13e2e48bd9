"""A plan over scenarios: what is signed in all of them, what each costs, and what each does next."""

from collections.abc import Iterable

from fleetplan.report import column
from fleetplan.report.blocks import AnyBlock, Charts, Medium, Paragraph, Section, Table
from fleetplan.report.charts import ScatterChart, Trace
from fleetplan.report.facts import wording
from fleetplan.report.facts.commitments import commitments, units_of
from fleetplan.report.facts.figures import HALF_CENT
from fleetplan.report.facts.names import exact_percent
from fleetplan.report.sections import orders
from fleetplan.schema.periods import Calendar
from fleetplan.schema.words import count, listing, number, percent
from fleetplan.v1 import Plan, ScenarioPlan
from fleetplan.v1.futures import future_plan

FORESIGHT = "Once news sets a scenario apart, it is planned as if its whole path were known."
_MOST_GROUPS = 3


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
        column.count("GPUs at the end", lambda row: row.periods[-1].owned_gpus + row.periods[-1].rented_gpus),
        column.share("Unserved", lambda row: row.shortfall or None),
        column.share("Buffer missing", lambda row: row.buffer_shortfall or None),
        column.text("Its next step", lambda row: next_step(plan, row), Medium.FILES),
    ]
    signed = commitments(plan)
    signed_columns = orders.columns_without("Vendor", "Price each", "Discount") + orders.label_columns(signed)
    note = f"{FORESIGHT} So these costs are optimistic."
    costs = [(row.summary.npv_cost, row.probability) for row in plan.scenarios]
    blocks: list[AnyBlock] = [
        Paragraph(f"{intro} {outlook(plan)}", media=Medium.PAGE),
        Table("To sign in every scenario", signed, signed_columns, media=Medium.PAGE),
        Table(
            "What each scenario does next", plan.scenarios, columns, note=note, key_columns=1, sheet="Futures"
        ),
        cost_curve(plan, costs, plan.summary.npv_cost),
    ]
    return [Section("If the forecast is wrong", blocks, anchor="risk")]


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
    return future_plan(plan, _likeliest(plan)) if plan.scenarios else plan


def likeliest_note(plan: Plan) -> str:
    scenario = _likeliest(plan)
    return (
        f"show the likeliest scenario, {scenario.id}, which has a chance of {percent(scenario.probability)}"
    )


def _likeliest(plan: Plan) -> ScenarioPlan:
    """The likeliest scenario. Of several as likely, it is the one whose cost is nearest the mean."""
    mean = plan.summary.npv_cost
    return max(plan.scenarios, key=lambda row: (row.probability, -abs(row.summary.npv_cost - mean)))


def left_open(plan: Plan) -> str:
    """What is rented at once and binds nobody, so that it is no commitment."""
    now = plan.horizon.start
    gpus = [
        sum(row.gpus for row in scenario.rentals if row.last_period == now and not row.block)
        for scenario in plan.scenarios
    ]
    return (
        f"Left open: rent {wording.gpu_range(gpus)} for {now} alone, as demand turns out."
        if any(gpus)
        else ""
    )


def next_step(plan: Plan, scenario: ScenarioPlan) -> str:
    """The first thing that a scenario signs after the commitments."""
    for period in Calendar.of(plan.horizon).labels[plan.outlook.commit_periods :]:
        ordered = units_of(row for row in scenario.orders if row.order_period == period)
        rented = sum(row.gpus for row in scenario.rentals if row.start_period == period)
        steps = [f"order {listing(ordered, most=3)}"] if ordered else []
        steps += [f"build {row.site}" for row in scenario.builds if row.start_period == period]
        steps += [f"add {row.power_option}" for row in scenario.power_purchases if row.start_period == period]
        steps += [f"leave {row.site}" for row in scenario.exits if row.period == period]
        steps += [
            f"retire {count(row.units, 'unit')}" for row in scenario.retirements if row.period == period
        ]
        steps += [f"rent {count(rented, 'GPU')}"] if rented else []
        if steps:
            return f"{period}: {', '.join(steps)}"
    return "Nothing more"


def outlook(plan: Plan) -> str:
    """How the plan fares over its scenarios, in a paragraph."""
    return " ".join(filter(None, (_spread(plan), _shortfall(plan), _saving(plan), _groups(plan))))


def _spread(plan: Plan) -> str:
    found, cost = plan.outlook, wording.money_of(plan)
    text = (
        f"Over {count(len(plan.scenarios), 'scenario')}, the net present cost is "
        f"{cost(plan.summary.npv_cost)} on average, and runs from {cost(found.npv_cost.least)} to "
        f"{cost(found.npv_cost.most)}. P50 is {cost(found.npv_cost.p50)}, and P90 is "
        f"{cost(found.npv_cost.p90)}."
    )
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
    text = f"It saves {amount} over a plan for the mean scenario."
    if saving.HasField("low") and saving.HasField("high") and cost(saving.low) != cost(saving.high):
        text += f" Allowing for the gaps, the saving is {cost(saving.low)} to {cost(saving.high)}."
    return text


def _groups(plan: Plan) -> str:
    """Until when scenarios sign the same, if that is longer than `commit_periods`."""
    clauses = []
    for group in plan.outlook.groups[:_MOST_GROUPS]:
        is_all = len(group.scenarios) == len(plan.scenarios)
        who = "all scenarios" if is_all else listing(group.scenarios, most=3)
        clauses.append(f"{who} sign the same through {group.last_period}")
    if more := len(plan.outlook.groups) - len(clauses):
        clauses.append(f"outlook.groups lists {more:,} more")
    return f"Until news tells them apart, {'; '.join(clauses)}." if clauses else ""
