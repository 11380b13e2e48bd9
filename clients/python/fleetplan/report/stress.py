"""A stress test in words and tables, for the screen, the report and the workbook."""

from collections.abc import Callable
from functools import partial

from fleetplan.report.facts.names import exact_percent
from fleetplan.report.listings import MONEY, SHARE, Listing, amounts, texts
from fleetplan.report.outlook import in_detail
from fleetplan.schema.periods import Calendar
from fleetplan.schema.words import count, listing, money, percent
from fleetplan.v1 import BudgetKind, Distribution, FanMeasure, Plan, Sampled, StressTest

Shown = Callable[[float], str]
FAN_TITLES = {
    FanMeasure.FAN_MEASURE_DEMAND: "Demand",
    FanMeasure.FAN_MEASURE_FLEET: "Fleet",
    FanMeasure.FAN_MEASURE_CASH: "Cash paid so far",
    FanMeasure.FAN_MEASURE_IDLE_CAPITAL: "Idle capital",
}
STATISTICS = {"mean": "Mean", "p50": "P50", "p90": "P90", "p99": "P99", "probability": "Chance"}


def measures(test: StressTest) -> list[tuple[str, Distribution, str]]:
    """Each with its name and unit."""
    return [
        ("Cost", test.cost, MONEY),
        ("Unserved, worst period", test.shortfall, SHARE),
        ("Buffer missing, worst period", test.buffer_shortfall, SHARE),
        ("Budget overrun", test.budget_overrun, MONEY),
        ("Idle capital", test.idle_capital, MONEY),
    ]


def ends(figure: Sampled) -> tuple[float | None, float | None]:
    return figure.low if figure.HasField("low") else None, figure.high if figure.HasField("high") else None


def interval(figure: Sampled, shown: Shown) -> str:
    low, high = ("" if end is None else shown(end) for end in ends(figure))
    if low and high:
        return "" if low == high else f"{low} to {high}"
    return f"{low} or more" if low else f"up to {high}" if high else ""


def ranged(figure: Sampled, shown: Shown) -> str:
    """`12% (9% to 16%)`"""
    between = interval(figure, shown)
    return shown(figure.value) + (f" ({between})" if between else "")


def headline(plan: Plan) -> str:
    test, cost = plan.stress_test, _cost(plan)
    held = Calendar.of(plan.horizon).span(range(min(test.commit_periods, plan.horizon.periods)))
    futures = count(test.futures, "fresh future" if test.drawn else "listed scenario")
    return (
        f"Over {futures}, with what is signed in {held} held, the cost is {cost(test.cost.p50.value)} at "
        f"P50, {cost(test.cost.p90.value)} at P90 and {cost(test.cost.p99.value)} at P99. The plan says "
        f"{cost(test.planned_cost)}{' on average' * bool(plan.scenarios)}. "
        "The chance of unserved demand is "
        f"{ranged(test.shortfall.probability, percent)}. These figures are optimistic: each future is "
        "planned with foresight of its whole path, and you will learn yours a period at a time."
    )


def figures(plan: Plan) -> list[tuple[str, list[tuple[Sampled, Shown]]]]:
    """For each measure, each of its statistics and how to word it."""
    rows = []
    for name, distribution, unit in measures(plan.stress_test):
        shown = {"probability": percent} if unit == MONEY else dict.fromkeys(STATISTICS, percent)
        rows.append((name, [(getattr(distribution, key), shown.get(key, _cost(plan))) for key in STATISTICS]))
    return rows


def margins(plan: Plan) -> list[str]:
    test, cost = plan.stress_test, _cost(plan)
    buffer, reserve, sure = test.buffer, test.contingency, exact_percent(test.confidence)
    own = plan.policy.spike_buffer
    source = f" (its spike buffer is {percent(own)}, but target utilization and overrides count too)"
    sentences = [
        f"Buffer: {ranged(buffer.needed, percent)} above the forecast peak covers {sure} of futures through "
        f"{test.buffer_last_period}, after which a new order can arrive. The policy holds "
        f"{percent(buffer.held)}{source * (percent(own) != percent(buffer.held))}. "
        f"That is enough in {ranged(buffer.probability, percent)}.",
        f"Contingency: {ranged(test.needed_reserve, cost)} above the plan's cash covers {sure} of futures.",
    ]
    if test.HasField("contingency"):
        sentences[1] += (
            f" That is {percent(reserve.needed.value)} of capex. The policy holds {percent(reserve.held)}, "
            f"or {cost(plan.summary.contingency_reserve)}. That is enough in "
            f"{ranged(reserve.probability, percent)}."
        )
    if (thin := test.buffer_shortfall.probability.value) and in_detail(plan).budgets:
        sentences[1] += (
            f" But {percent(thin)} of futures run on a thin buffer, and none passes a budget to restore it. "
            "To see what that would cost, test again without the budgets."
        )
    return sentences


def alarm(plan: Plan) -> str:
    """What the person who signs must know, if anything."""
    test = plan.stress_test
    chances = {
        "leave demand unserved": test.shortfall.probability.value,
        "run on a thin buffer": test.buffer_shortfall.probability.value,
        "pass a budget": test.budget_overrun.probability.value,
        "need more than the contingency": test.HasField("contingency")
        * (1 - test.contingency.probability.value),
    }
    found = [
        f"{percent(chance)} {what}" for what, chance in chances.items() if chance > 1 - test.confidence + 1e-9
    ]
    return f"Of the futures in the stress test, {listing(found)}." if found else ""


def caveats(plan: Plan) -> list[str]:
    test, cost = plan.stress_test, _cost(plan)
    broken = sorted({name for row in test.outcomes for name in row.broken_limits})
    notes = {
        f"The test was cut short: {test.futures:,} of {count(test.futures_asked, 'future')} were solved. "
        "Those under way were dropped, and hard futures take longest.": test.futures < test.futures_asked,
        "These are the problem's own scenarios, so a plan that was made for them meets no surprise. Give "
        "`uncertainty.demand_spreads` to draw fresh futures.": not test.drawn,
        "The buffer needed is for a wrong forecast alone. Daily peaks that the forecast leaves out, and any "
        "room that latency needs, come on top.": True,
        "Later decisions are made anew in each future, so it may cost less than the plan even if the "
        "forecast holds. That saving lowers the contingency needed.": not plan.summary.HasField(
            "lower_bound"
        ),
        "A future rents at any price before it passes a capex budget, so raising that budget may cost less "
        "than the contingency shown.": any(
            row.kind == BudgetKind.BUDGET_KIND_CAPEX for row in in_detail(plan).budgets
        ),
        "Ranges are 95% confidence intervals for the sampling alone, and trust the spreads.": test.drawn,
        f"Futures are solved to a gap, so the mean cost may be as much as {cost(test.mean_absolute_gap)} "
        "too high.": test.mean_absolute_gap >= 0.005,
        "Cost counts unserved demand at the workload's own price, or else at "
        f"{cost(test.unserved_cost_per_gpu_hour)} a GPU-hour.": test.shortfall.probability.value > 0,
        f"In {count(sum(bool(row.broken_limits) for row in test.outcomes), 'future')} the commitments alone "
        f"break a limit: {listing(broken, most=3)}.": bool(broken),
        "Chance is the share of futures that cost more than the plan, or in which a figure is above 0.": True,
    }
    return [note for note, applies in notes.items() if applies]


def outcomes(plan: Plan) -> Listing:
    columns = [
        *texts("Future"),
        *amounts("Probability", unit=SHARE),
        *amounts("Cost", "Of which spending", "Cash", "Budget overrun", "Idle capital", "Gap", unit=MONEY),
        *amounts("Unserved, worst period", "Buffer missing", "Buffer needed", unit=SHARE),
        *texts("Limits broken"),
    ]
    rows = [
        (
            *(row.id, row.probability, row.cost, row.npv_cost, row.cash, row.budget_overrun),
            *(row.idle_capital, row.absolute_gap, row.shortfall, row.buffer_shortfall, row.needed_buffer),
            "; ".join(row.broken_limits),
        )
        for row in plan.stress_test.outcomes
    ]
    return Listing(columns, rows)


def fan_unit(plan: Plan, measure: FanMeasure.ValueType) -> str:
    units = {
        FanMeasure.FAN_MEASURE_DEMAND: "GPUs of each workload's fastest system",
        FanMeasure.FAN_MEASURE_FLEET: "GPUs owned and rented",
    }
    return units.get(measure, plan.currency_code)


def _cost(plan: Plan) -> Shown:
    return partial(money, currency=plan.currency_code)
