"""What changed, and the findings of a backtest, on the screen."""

from fleetplan.report import changes
from fleetplan.report.facts import differences, wording
from fleetplan.report.layout import Sections, bullets, left_out, page, paragraph, table
from fleetplan.report.listings import Listing
from fleetplan.report.render.text.listings import listed
from fleetplan.report.render.text.study import study_page
from fleetplan.schema.words import listing, money, number, percent
from fleetplan.v1 import Backtest, BacktestPolicy, Plan, PolicyResult

_MOST_ROWS = 15
_POLICIES = {
    BacktestPolicy.BACKTEST_POLICY_FORECAST: "The forecast alone",
    BacktestPolicy.BACKTEST_POLICY_BUFFER: "A flat buffer",
    BacktestPolicy.BACKTEST_POLICY_SCENARIOS: "Scenarios",
    BacktestPolicy.BACKTEST_POLICY_FORESIGHT: "Perfect foresight",
}


def diff_text(plan: Plan, most: int | None = _MOST_ROWS) -> str:
    standing = wording.proof(plan) if plan.HasField("summary") else wording.no_plan(plan) * bool(plan.status)
    return study_page(plan, *diff_sections(plan, most), ("The later plan", paragraph(standing, "  ")))


def diff_sections(plan: Plan, most: int | None = None) -> Sections:
    def first_rows(whole: Listing, most: int | None) -> list[str]:
        shown = Listing(whole.columns, whole.rows[:most]).without()
        rest = len(whole.rows) - len(shown.rows)
        return listed(shown, plan.currency_code, clip=most is not None, whole=1) + [left_out(rest)] * bool(
            rest
        )

    if not plan.HasField("diff"):
        return []
    return [
        ("", paragraph(changes.headline(plan))),
        ("Changed inputs", first_rows(changes.inputs(plan), most)),
        ("Changed decisions", first_rows(changes.decisions(plan), most)),
        (f"Cost, as present values at {plan.diff.first_period}", first_rows(changes.costs(plan), None)),
        ("How they were compared", bullets(plan.diff.notes)),
    ]


def backtest_text(backtest: Backtest, *, details: bool) -> str:
    done = [row for row in backtest.results if not row.failure]
    failures = [f"{_name(row)}. {row.failure}" for row in backtest.results if row.failure]
    opening = f"Replayed {backtest.first_period} to {backtest.last_period}. {_verdict(backtest, done)}"
    short = listing([_name(row).lower() for row in backtest.results if row.cut_short])
    alert = f"The study was cut short: the search did not finish for {short}. Give it more time."
    return page(
        ("", paragraph(alert) if short else []),
        ("", paragraph(opening)),
        ("", _totals(done, backtest.currency_code) if done else []),
        ("Not replayed to the end", bullets(failures)),
        *(
            (_name(row), _periods(row, backtest.currency_code))
            for row in backtest.results
            if details and row.periods
        ),
        ("Method", bullets(backtest.notes)),
    )


def _name(row: PolicyResult) -> str:
    return _POLICIES.get(row.policy, "Another policy")


def _verdict(backtest: Backtest, done: list[PolicyResult]) -> str:
    real = [row for row in done if row.policy != BacktestPolicy.BACKTEST_POLICY_FORESIGHT]
    if len(real) < 2:
        return ""
    best, second, *_ = sorted(real, key=lambda row: row.objective)
    lead = second.objective - best.objective
    least, most = (
        lead - second.relative_gap * abs(second.objective),
        lead + best.relative_gap * abs(best.objective),
    )
    pair = f"{_name(best).lower()} and {_name(second).lower()}"
    if differences.around_zero(least, most) == differences.NO_DIFFERENCE:
        return f"There is no difference between {pair}."
    if least <= 0:
        ends = differences.span(least, most, backtest.currency_code)
        return f"The lead between {pair} is not settled: the gaps of their plans allow about {ends}."
    amount = money(round(lead), backtest.currency_code)
    return f"Without foresight, {_name(best).lower()} did best, by {amount} over {_name(second).lower()}."


def _totals(done: list[PolicyResult], currency: str) -> list[str]:
    ideal = next((row.objective for row in done if row.policy == BacktestPolicy.BACKTEST_POLICY_FORESIGHT), 0)
    rows = [["", "Cost", "Unserved", "Its price", "Total", "Over foresight", "Utilization", "Gap"]]
    for row in done:
        cost, penalty, total = (
            money(round(each), currency) for each in (row.npv_cost, row.penalty, row.objective)
        )
        over = f"{row.objective / ideal - 1:+z.1%}" if ideal > 0 else ""
        shares = map(percent, (row.utilization, round(row.relative_gap, 4)))
        rows.append([_name(row), cost, percent(round(row.shortfall, 9)), penalty, total, over, *shares])
    return table("<>>>>>>>", rows)


def _periods(result: PolicyResult, currency: str) -> list[str]:
    rows = [["In GPUs", "Forecast", "Demand", "Unserved", "Ordered", "Reserved", "Owned", "Rented", "Paid"]]
    for row in result.periods:
        demand = (row.forecast_gpus, row.demand_gpus, row.unserved_gpus)
        supply = (row.ordered_gpus, row.reserved_gpus, row.owned_gpus, row.rented_gpus)
        rows.append(
            [row.period, *(number(round(each, 1)) for each in (*demand, *supply)), money(row.paid, currency)]
        )
    return table("<>>>>>>>>", rows)
