"""RunBacktest: compares four ways of planning on a history of demand."""

from collections.abc import Iterator

from fleetplan.schema.outcomes import study_status
from fleetplan.schema.words import count, listing, number, percent
from fleetplan.solver.context import RunContext
from fleetplan.solver.inputs.resolve.catalog import laid_over
from fleetplan.solver.pipeline.prepare import prepare
from fleetplan.solver.studies.backtest.history import history_of
from fleetplan.solver.studies.backtest.replay import FEWEST_FOR_A_SPREAD, Replay, spread_in
from fleetplan.solver.studies.backtest.terms import on_equal_terms
from fleetplan.solver.studies.roll.forward import TRENDS
from fleetplan.solver.studies.shared.request import with_defaults
from fleetplan.v1 import (
    Backtest,
    BacktestPolicy,
    PlanView,
    Problem,
    RunBacktestRequest,
    RunBacktestResponse,
    Uncertainty,
)

# The slowest goes first, to keep the workers even.
_POLICIES = (
    BacktestPolicy.BACKTEST_POLICY_SCENARIOS,
    BacktestPolicy.BACKTEST_POLICY_FORECAST,
    BacktestPolicy.BACKTEST_POLICY_BUFFER,
    BacktestPolicy.BACKTEST_POLICY_FORESIGHT,
)
_KEPT = ("risk_weight", "risk_level", "demand_correlation", "scenario_count", "seed")


def run_backtest(request: RunBacktestRequest, context: RunContext) -> RunBacktestResponse:
    settings = with_defaults(request)
    catalog = laid_over(context.catalog, request.catalog)
    prepared = prepare(request.problem, request.options, catalog)
    history = history_of(request.history, prepared.problem, settings.known_periods)
    price = settings.unserved_cost_per_gpu_hour if settings.HasField("unserved_cost_per_gpu_hour") else None
    problem = on_equal_terms(request.problem, prepared.problem, history.records, price)
    kept = {
        field.name: value for field, value in request.problem.uncertainty.ListFields() if field.name in _KEPT
    }
    replay = Replay(
        problem,
        history,
        prepared.with_options(view=PlanView.PLAN_VIEW_FULL, best_effort=False).options,
        catalog,
        settings.trend,
        settings.buffer,
        Uncertainty(**kept),
        context.seconds_each(1),
    )
    results = context.executor.map(replay.run, _POLICIES, context.cancel)
    backtest = Backtest(
        results=sorted(results, key=lambda result: result.policy),
        first_period=history.calendar.labels[0],
        last_period=history.calendar.labels[-1],
        currency_code=prepared.problem.currency_code,
        notes=_notes(replay, request.problem, prepared.problem.currency_code),
        study_status=study_status(is_cut_short=any(result.cut_short for result in results)),
    )
    return RunBacktestResponse(backtest=backtest)


def _notes(replay: Replay, given: Problem, currency: str) -> Iterator[str]:
    history, calendar = replay.history, replay.history.calendar
    yield (
        f"Each plan sees only the past, and looks up to {count(given.horizon.periods, 'period')} ahead. "
        f"In its forecast, demand {TRENDS[replay.trend]}. Rentals of one period follow the demand that comes."
    )
    yield f"The flat buffer is {percent(replay.buffer)}. No policy keeps the problem's own margins."
    prices = [
        f"{currency} {number(row.unserved_cost_per_demand_hour)} for {row.id}"
        for row, own in zip(replay.problem.workloads, given.workloads, strict=True)
        if not own.HasField("unserved_cost_per_demand_hour")
    ]
    if prices:
        yield f"An hour of one unit of unserved demand counts for {listing(prices)}."
    if others := [row.id for row in given.workloads if row.id not in history.records]:
        yield f"With no history, these keep their own demand and margins, known to all: {listing(others)}."
    if history.part_periods:
        yield f"Left out, as the history covers only a part: {listing(history.part_periods)}."
    if gaps := history.gaps:
        yield f"The history has gaps in {calendar.span(gaps)}. Demand is taken to have stayed as it was."
    if blind := [
        period
        for period in range(calendar.periods)
        if not all(spread_in(history.known(name, period)) for name in history.records)
    ]:
        yield (
            f"A spread needs {FEWEST_FOR_A_SPREAD} periods in a row with demand. For want of them, the "
            f"scenario plans took a forecast as sure in {calendar.span(blind)}."
        )
    if given.finance.budgets and calendar.periods > given.horizon.periods:
        yield f"The problem's budgets cover only the first {count(given.horizon.periods, 'period')}."
    if any(field.name not in _KEPT for field, _ in given.uncertainty.ListFields()):
        yield "The problem's own scenarios, spreads, reviews and commit_periods are left out."
    yield "One history is one draw, and another may rank the policies differently."
