"""A backtest: how each way to plan would have done against the demand that came."""

from fleetplan.report import column
from fleetplan.report.blocks import AnyBlock, Bullets, Medium, Paragraph, Section, Table
from fleetplan.report.facts import differences
from fleetplan.report.sections.studies import StudySections
from fleetplan.schema.words import listing, money
from fleetplan.v1 import BacktestPolicy, PolicyResult, RunBacktestResponse

_FORESIGHT = BacktestPolicy.BACKTEST_POLICY_FORESIGHT
_POLICIES = {
    BacktestPolicy.BACKTEST_POLICY_FORECAST: "The forecast alone",
    BacktestPolicy.BACKTEST_POLICY_BUFFER: "A flat buffer",
    BacktestPolicy.BACKTEST_POLICY_SCENARIOS: "Scenarios",
    _FORESIGHT: "Perfect foresight",
}
_GPU_COUNTS = ("Forecast", "Demand", "Unserved", "Ordered", "Reserved", "Owned", "Rented")


def _own_text(response: RunBacktestResponse) -> list[Section]:
    backtest = response.backtest
    done = [row for row in backtest.results if not row.failure]
    short = listing([_name(row).lower() for row in backtest.results if row.cut_short])
    alert = f"The study was cut short: the search did not finish for {short}. Give it more time."
    verdict = _verdict(done, backtest.currency_code)
    blocks: list[AnyBlock] = [
        Paragraph(alert if short else ""),
        Paragraph(f"Replayed {backtest.first_period} to {backtest.last_period}. {verdict}"),
        _totals(done),
        Bullets(
            "Not replayed to the end",
            [f"{_name(row)}. {row.failure}" for row in backtest.results if row.failure],
        ),
        *map(_periods, backtest.results),
        Bullets("Method", backtest.notes),
    ]
    return [Section("", blocks)]


def _name(row: PolicyResult) -> str:
    return _POLICIES.get(row.policy, "Another policy")


def _verdict(done: list[PolicyResult], currency: str) -> str:
    real = sorted((row for row in done if row.policy != _FORESIGHT), key=lambda row: row.objective)
    if len(real) < 2:
        return ""
    best, second = real[:2]
    lead = second.objective - best.objective
    least = lead - second.relative_gap * abs(second.objective)
    most = lead + best.relative_gap * abs(best.objective)
    pair = f"{_name(best).lower()} and {_name(second).lower()}"
    if differences.around_zero(least, most) == differences.NO_DIFFERENCE:
        return f"There is no difference between {pair}."
    if least <= 0:
        ends = differences.span(least, most, currency)
        return f"The lead between {pair} is not settled: the gaps of their plans allow about {ends}."
    amount = money(round(lead), currency)
    return f"Without foresight, {_name(best).lower()} did best, by {amount} over {_name(second).lower()}."


def _totals(done: list[PolicyResult]) -> Table:
    ideal = next((row.objective for row in done if row.policy == _FORESIGHT), 0)
    columns = [
        column.text("", _name),
        column.money("Cost", lambda row: round(row.npv_cost)),
        column.share("Unserved", lambda row: round(row.shortfall, 9)),
        column.money("Its price", lambda row: round(row.penalty)),
        column.money("Total", lambda row: round(row.objective)),
        column.share("Over foresight", lambda row: f"{row.objective / ideal - 1:+z.1%}" if ideal > 0 else ""),
        column.share("Utilization", lambda row: row.utilization),
        column.share("Gap", lambda row: round(row.relative_gap, 4)),
    ]
    return Table("", done, columns)


def _periods(result: PolicyResult) -> Table:
    rows = [
        [row.period, *(round(getattr(row, f"{name.lower()}_gpus"), 1) for name in _GPU_COUNTS), row.paid]
        for row in result.periods
    ]
    columns = [column.text("In GPUs"), *map(column.decimal, _GPU_COUNTS), column.money("Paid")]
    return Table(_name(result), rows, columns, media=Medium.DETAILS)


def _lacks_findings(response: RunBacktestResponse) -> bool:
    return any(row.failure for row in response.backtest.results)


STUDY = StudySections(RunBacktestResponse, own_text=_own_text, lacks_findings=_lacks_findings)
