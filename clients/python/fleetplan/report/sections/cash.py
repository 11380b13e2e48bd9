"""What is paid and when: against each budget, by category and by label."""

from collections import defaultdict
from itertools import accumulate

from fleetplan.report import charts, column
from fleetplan.report.blocks import AnyBlock, Charts, Medium, Paragraph, Section, Table, TotalRow
from fleetplan.report.charts import BarChart, ChartSeries
from fleetplan.report.facts import figures, wording
from fleetplan.report.facts.names import budget_kind, category_name
from fleetplan.report.facts.series import PlanSeries, left_out
from fleetplan.report.facts.vocabulary import Vocabulary
from fleetplan.schema.periods import Calendar
from fleetplan.schema.words import money
from fleetplan.v1 import BudgetKind, BudgetUsage, Plan

_MOST_BUDGETS = 6
MOST_YEARS = 6  # That fit across a page or a screen.
CATEGORY_COLUMNS = [
    column.text("Category", lambda row: category_name(row.category)),
    column.money("Amount"),
    column.money("Present value"),
]
_BUDGET_COLUMNS = [
    column.text("Kind", lambda row: budget_kind(row).capitalize()),
    column.text("From", "first_period"),
    column.text("Through", "last_period"),
    column.money("Budget", "amount"),
    column.money("Spent"),
]


def sections(whole: Plan, plan: Plan) -> list[Section]:
    """The tables show `plan`, the likeliest scenario of `whole`. The caution is about every scenario."""
    series = PlanSeries(plan)
    paid = [
        series.of_field("Capex", charts.DARK, "capex"),
        series.of_field("Running costs", charts.MID, "opex"),
    ]
    chart = series.chart_if_any("Cash paid in each period", plan.currency_code, paid)
    uncovered = wording.uncovered_reserve(whole)
    intro = wording.beyond_capex_and_opex(plan)
    if plan.summary.categories and not plan.budgets:
        intro.append("No budget is set.")
    total = TotalRow("Net present cost", {"Present value": plan.summary.npv_cost})
    categories = figures.categories(plan)
    blocks: list[AnyBlock] = [
        _budgets(plan),
        Paragraph(" ".join(intro), media=Medium.PAGE),
    ]
    detail: list[AnyBlock] = [
        Charts(chart, height=1.35, sheet="Summary"),
        budget_charts(plan),
        by_label(plan),
    ]
    table = Table("Cost by category", categories, CATEGORY_COLUMNS, totals=[total], most=50, to_the_cent=True)
    if plan.HasField("accounts"):  # The statements take its place in the paper.
        detail.append(table)
    else:
        blocks.append(table)
    return [
        Section("Cash against budget", blocks, anchor="cash", caution=uncovered, in_paper=True),
        Section("Cash in each period", detail, anchor="spending"),
    ]


def _budgets(plan: Plan) -> Table:
    def short_of_reserve(row: BudgetUsage) -> float | None:
        return max(round(figures.reserve_for(plan, row) - row.reserve - row.free, 2), 0) or None

    columns = [
        *_BUDGET_COLUMNS,
        column.money("Reserve", lambda row: figures.reserve_for(plan, row)),
        column.text("Held in it", lambda row: "yes" if row.reserve else "no"),
        column.money("Left", "free"),
        column.money("Reserve not covered", short_of_reserve),
    ]
    note = "The reserve is the contingency on capex. It comes out of what is left only where it is held."
    return Table("Budgets", plan.budgets, columns, note=note, most=12, to_the_cent=True, sheet="Budgets")


def by_year(plan: Plan) -> Table:
    """What is paid in each fiscal year, and after the horizon."""
    calendar, summary = Calendar.of(plan.horizon), plan.summary
    years = Vocabulary(plan).years()
    weighted = [(1.0, row) for row in plan.periods]
    weighted += [(scenario.probability, row) for scenario in plan.scenarios for row in scenario.periods]
    periods = figures.grouped(weighted, lambda pair: calendar.year_of(calendar.index(pair[1].period)))
    capex = [round(sum(chance * row.capex for chance, row in periods[year]), 2) for year in years]
    running = [round(sum(chance * row.opex for chance, row in periods[year]), 2) for year in years]
    headings = list(years.values())
    if len(years) > MOST_YEARS:
        headings[MOST_YEARS - 1 :] = ["The other years"]
        for amounts in (capex, running):
            amounts[MOST_YEARS - 1 :] = [sum(amounts[MOST_YEARS - 1 :])]
    if summary.commitments_past_horizon:
        late_capex = round(sum(row.amount for row in summary.categories if row.is_capex) - summary.capex, 2)
        headings.append("Later commitments")
        capex.append(late_capex)
        running.append(round(summary.commitments_past_horizon - late_capex, 2))
    paid = [one + other for one, other in zip(capex, running, strict=True)]
    lines = {"Capex": capex, "Running costs": running, "Cash paid": paid}
    rows = [[name, *amounts, sum(amounts)] for name, amounts in lines.items()]
    columns = [column.text(""), *map(column.money, (*headings, "Total"))]
    title = "Cash by year, on average" if plan.scenarios else "Cash by year"
    return Table(title, rows, columns, strong_rows=["Cash paid"])


def budget_charts(plan: Plan) -> Charts:
    """The budgets with the least share left, in the problem's order."""
    shares_left = [budget.free / (budget.amount or 1) for budget in plan.budgets]
    tightest = sorted(range(len(plan.budgets)), key=shares_left.__getitem__)[:_MOST_BUDGETS]
    note = left_out(len(plan.budgets), "budgets", _MOST_BUDGETS, "tightest")
    return Charts([_budget_chart(plan, plan.budgets[index]) for index in sorted(tightest)], note=note)


def _budget_chart(plan: Plan, budget: BudgetUsage) -> BarChart:
    calendar = Calendar.of(plan.horizon)
    window = calendar.window(budget.first_period, budget.last_period)
    rows = [plan.periods[period] for period in window]
    capex = list(accumulate(figures.capex_held_against(plan, budget)))
    bars = [] if budget.kind == BudgetKind.BUDGET_KIND_OPEX else [ChartSeries("Capex", charts.DARK, capex)]
    if budget.kind == BudgetKind.BUDGET_KIND_SIGNED:
        signed = accumulate(row.signed_value for row in rows)
        rest = [max(round(whole - part, 2), 0) for whole, part in zip(signed, capex, strict=True)]
        bars.append(ChartSeries("Leases and rents signed", charts.LIGHT, rest))
    elif budget.kind != BudgetKind.BUDGET_KIND_CAPEX:
        bars.append(ChartSeries("Running costs", charts.MID, list(accumulate(row.opex for row in rows))))
    if figures.reserve_for(plan, budget):
        bars.append(ChartSeries("Reserve", charts.DOTTED, [paid * plan.policy.contingency for paid in capex]))
    title = f"{budget_kind(budget).capitalize()} budget, {calendar.span(window)}"
    unit = f"{plan.currency_code} so far; {money(budget.free, plan.currency_code)} is left"
    limit = ChartSeries("Budget", charts.LIMIT, [budget.amount] * len(rows))
    return BarChart(title, unit, [row.period for row in rows], bars, [limit])


def by_label(plan: Plan) -> Table:
    """What is paid inside the horizon. The rows of each key add up to the plan's capex and running costs."""
    inside = {row.period for row in plan.periods}
    assets = {row.category for row in plan.summary.categories if row.is_capex}
    paid = [line for line in plan.ledger if line.period in inside and line.category not in figures.NOT_PAID]
    rows = []
    for key in sorted({key for line in paid for key in line.labels}):
        by_value = defaultdict(list)
        for line in paid:
            by_value[line.labels.get(key, "")].append(line)
        for value, lines in sorted(by_value.items(), key=lambda item: (not item[0], item[0])):
            capex = sum(line.amount for line in lines if line.category in assets)
            running = sum(line.amount for line in lines if line.category not in assets)
            rows.append([key, value or "(none)", round(capex, 2), round(running, 2)])
    columns = [
        column.text("Label"),
        column.text("Value"),
        column.money("Capex"),
        column.money("Running costs"),
    ]
    return Table("By label", rows, columns, note="What is paid inside the horizon.", sheet="By label")
