"""A stress test: how a plan's commitments fare over many scenarios."""

from fleetplan.report import column
from fleetplan.report.blocks import (
    AnyBlock,
    Bullets,
    CellType,
    Charts,
    Link,
    Medium,
    Paragraph,
    Quantity,
    Section,
    Table,
)
from fleetplan.report.charts import LIMIT, ChartSeries, FanChart
from fleetplan.report.facts import wording
from fleetplan.report.facts.differences import optional
from fleetplan.report.facts.figures import HALF_CENT, grouped
from fleetplan.report.facts.names import exact_percent
from fleetplan.report.sections import scenarios
from fleetplan.report.sections.studies import StudySections
from fleetplan.schema.words import count, listing, money, percent
from fleetplan.v1 import FanMeasure, Plan, Sampled, StressTestPlanResponse

_MONEY, _SHARE = CellType.MONEY, CellType.SHARE
# Each fan's title and unit. No unit means money. A terminal draws only the first.
_FANS = {
    FanMeasure.FAN_MEASURE_CASH: ("Cash paid so far", ""),
    FanMeasure.FAN_MEASURE_IDLE_CAPITAL: ("Idle capital", ""),
    FanMeasure.FAN_MEASURE_DEMAND: ("Demand", "GPUs of each workload's fastest system"),
    FanMeasure.FAN_MEASURE_FLEET: ("Fleet", "GPUs owned and rented"),
}
_FEWEST_FOR_A_P99 = 100  # Among fewer drawn scenarios, it is just the dearest.
_WALK = "In each, the buyer sees only the past, and plans again every period."
_FORESIGHT = "These figures are optimistic, since each scenario was planned with foresight. Test it again."
_OUTCOME_COLUMNS = [
    column.text("Scenario", "id"),
    column.share("Probability"),
    column.money("Cost"),
    column.money("Of which spending", "npv_cost"),
    *map(column.money, ("Cash", "Budget overrun", "Idle capital")),
    column.money("Gap", "absolute_gap"),
    column.share("Unserved, worst period", "shortfall"),
    column.share("Buffer missing", "buffer_shortfall"),
    column.share("Buffer needed", "needed_buffer"),
    column.text("Limits broken", lambda row: "; ".join(row.broken_limits)),
]


def findings(plan: Plan) -> list[Section]:
    if not plan.HasField("stress_test"):
        return []
    test = plan.stress_test
    note = "Each scenario of the stress test."
    blocks: list[AnyBlock] = [
        Paragraph(headline(plan)),
        _statistics(plan),
        Bullets("Margins", margins(plan)),
        _margin_figures(plan),
        Charts(_fans(plan)),
        scenarios.cost_curve(plan, [(row.cost, row.probability) for row in test.outcomes], test.planned_cost),
        Bullets("How to read it", _caveats(plan)),
        Table.for_sheet("Stress futures", test.outcomes, _OUTCOME_COLUMNS, note, key_columns=1),
    ]
    caution = Link(alarm(plan), "the stress test", "stress") if alarm(plan) else ""
    return [Section("Stress test", blocks, anchor="stress", sheet="Stress test", caution=caution)]


def _is_walked(plan: Plan) -> bool:
    """Whether the test had no foresight. One that the first release saved had."""
    return plan.stress_test.HasField("forecast_cash")


def _quantity(plan: Plan, figure: Sampled, type: CellType) -> Quantity:
    """A figure, with its confidence interval if the scenarios were drawn."""
    interval = (optional(figure, "low"), optional(figure, "high")) if plan.stress_test.drawn else None
    return Quantity(figure.value, type=type, range=interval)


def _with_range(plan: Plan, figure: Sampled, type: CellType = _SHARE) -> str:
    """A figure in words, as in `12% (9% to 16%)`."""
    cell = _quantity(plan, figure, type)
    value = column.in_words(cell, type, plan.currency_code)
    interval = column.range_in_words(cell, type, plan.currency_code)
    return f"{value} ({interval})" if interval else value


def headline(plan: Plan) -> str:
    test, cost = plan.stress_test, wording.money_of(plan)
    tried = count(test.futures, "fresh scenario" if test.drawn else "listed scenario")
    p50, p90, p99 = (cost(figure.value) for figure in (test.cost.p50, test.cost.p90, test.cost.p99))
    highest = "at worst" if test.drawn and test.futures < _FEWEST_FOR_A_P99 else "at P99"
    overrun = test.budget_overrun.probability
    budgets = f", and that of passing a budget is {_with_range(plan, overrun)}" if overrun.value else ""
    return (
        f"Over {tried}, with what is signed in {wording.span(plan, test.commit_periods)} held, the cost is "
        f"{p50} at P50, {p90} at P90 and {p99} {highest}. The plan says {cost(test.planned_cost)}"
        f"{' on average' if plan.scenarios else ''}. The chance of unserved demand is "
        f"{_with_range(plan, test.shortfall.probability)}{budgets}. "
        f"{_WALK if _is_walked(plan) else _FORESIGHT}"
    )


def _statistics(plan: Plan) -> Table:
    test = plan.stress_test
    rows = []
    for name, found, type in (
        ("Cost", test.cost, _MONEY),
        ("Unserved, worst period", test.shortfall, _SHARE),
        ("Buffer missing, worst period", test.buffer_shortfall, _SHARE),
        ("Budget overrun", test.budget_overrun, _MONEY),
        ("Idle capital", test.idle_capital, _MONEY),
    ):
        figures = [_quantity(plan, figure, type) for figure in (found.mean, found.p50, found.p90, found.p99)]
        rows.append([name, *figures, _quantity(plan, found.probability, _SHARE)])
    columns = [
        column.text("Measure"),
        *map(column.money, ("Mean", "P50", "P90", "P99")),
        column.share("Chance"),
    ]
    return Table("", rows, columns, sheet="Stress test")


def _margin_figures(plan: Plan) -> Table:
    """The figures of `margins`, as numbers for the workbook."""
    test = plan.stress_test
    rows = [["Contingency, as an amount", _quantity(plan, test.needed_reserve, _MONEY), None, None]]
    for name in ("contingency", "buffer"):
        if test.HasField(name):
            margin = getattr(test, name)
            needed, enough = (
                _quantity(plan, figure, _SHARE) for figure in (margin.needed, margin.probability)
            )
            rows.append([name.capitalize(), needed, margin.held, enough])
    columns = [column.text("Margin"), *map(column.share, ("Needed", "Held", "Enough in"))]
    return Table("Margins in figures", rows, columns, media=Medium.WORKBOOK)


def margins(plan: Plan) -> list[str]:
    """The buffer and the contingency that the scenarios need, against those that the policy holds."""
    test, sure = plan.stress_test, exact_percent(plan.stress_test.confidence)
    held, spike = percent(test.buffer.held), percent(plan.policy.spike_buffer)
    if held != spike:
        held += f" (its spike buffer is {spike}, but target utilization and overrides count too)"
    made = f"{count(test.lead_periods, 'period')} before" if test.lead_periods else "at its start"
    peak = f"the peak that was forecast for a period {made}" if _is_walked(plan) else "the forecast peak"
    buffer = (
        f"Buffer: {_with_range(plan, test.buffer.needed)} above {peak} is enough through "
        f"{test.buffer_last_period} in {sure} of scenarios. The policy holds {held}. That is enough in "
        f"{_with_range(plan, test.buffer.probability)}."
    )
    needed, cash = _with_range(plan, test.needed_reserve, _MONEY), "the plan's cash"
    if _is_walked(plan):
        cash = f"the {money(test.forecast_cash, plan.currency_code)} that is paid if the forecast holds"
    contingency = f"Contingency: {needed} above {cash} covers {sure} of scenarios."
    if test.HasField("contingency"):
        reserve = money(plan.summary.contingency_reserve, plan.currency_code)
        contingency += (
            f" That is {percent(test.contingency.needed.value)} of capex. The policy holds "
            f"{percent(test.contingency.held)}, or {reserve}. "
            f"That is enough in {_with_range(plan, test.contingency.probability)}."
        )
    return [buffer, contingency]


def alarm(plan: Plan) -> str:
    """What the person who signs must know, if anything."""
    test = plan.stress_test
    chances = {
        "leave demand unserved": test.shortfall.probability.value,
        "run on a thin buffer": test.buffer_shortfall.probability.value,
        "pass a budget": test.budget_overrun.probability.value,
    }
    if test.HasField("contingency"):
        chances["need more than the contingency"] = 1 - test.contingency.probability.value
    tolerated = 1 - test.confidence + 1e-9
    found = [f"{percent(chance)} {what}" for what, chance in chances.items() if chance > tolerated]
    return f"Of the scenarios in the stress test, {listing(found)}." if found else ""


def _caveats(plan: Plan) -> list[str]:
    test, cost = plan.stress_test, wording.money_of(plan)
    notes = []
    if test.futures < test.futures_asked:
        notes.append(
            f"The test was cut short: {test.futures:,} of {count(test.futures_asked, 'scenario')} were "
            "solved."
        )
    if test.drawn:
        notes.append("Ranges are 95% confidence intervals for the sampling alone, and trust the spreads.")
    else:
        notes.append(
            "These are the problem's own scenarios, which the first commitments may have been made for. Give "
            "`uncertainty.demand_spreads` to draw fresh ones."
        )
    notes.append(
        "The buffer needed is for a wrong forecast alone. Daily peaks that the forecast leaves out, and any "
        "room that latency needs, come on top."
    )
    if _is_walked(plan) and scenarios.likeliest_plan(plan).budgets:
        notes.append(
            "Budgets hold back no later order, so the figures show what the scenarios call for. The overrun "
            "is how far surprises would take spending past one."
        )
    if test.mean_absolute_gap >= HALF_CENT:
        gap = cost(test.mean_absolute_gap)
        notes.append(f"Each plan is made to a gap. A scenario's widest is {gap} on average.")
    if test.shortfall.probability.value > 0:
        price = cost(test.unserved_cost_per_gpu_hour)
        notes.append(
            f"Cost counts unserved demand at the workload's own price, or else at {price} a GPU-hour."
        )
    if broken := [row.broken_limits for row in test.outcomes if row.broken_limits]:
        limits = listing(sorted(set().union(*broken)), most=3)
        notes.append(f"In {count(len(broken), 'scenario')} what was signed breaks a limit: {limits}.")
    return [
        *notes,
        "Chance is the share of scenarios in which surprises take the cost past the plan's, or a figure "
        "above 0.",
    ]


def _fans(plan: Plan) -> list[FanChart]:
    by_measure = grouped(plan.stress_test.fans, lambda row: row.measure)
    fans = []
    for measure, (title, unit) in _FANS.items():
        if rows := by_measure[measure]:
            percentiles = {
                f"P{rank}": [getattr(row, f"p{rank}") for row in rows] for rank in (1, 10, 50, 90, 99)
            }
            planned = ChartSeries("The plan", LIMIT, [row.planned for row in rows])
            reference = planned if rows[0].HasField("planned") else None
            periods = [row.period for row in rows]
            name, caption = f"{title}, under stress", unit or plan.currency_code
            fans.append(FanChart(name, caption, periods, percentiles, reference, is_money=not unit))
    return fans


def _opening(plan: Plan) -> str:
    return f"{wording.decision(plan)} {wording.proof(plan)}" if plan.HasField("stress_test") else ""


def _lacks_findings(response: StressTestPlanResponse) -> bool:
    return not response.plan.HasField("stress_test")


STUDY = StudySections(
    StressTestPlanResponse,
    findings,
    ("stress_test.outcomes",),
    _opening,
    leads=True,
    lacks_findings=_lacks_findings,
)
