"""Replays a history under one policy: plan on the past, sign, meet the demand that comes, and roll."""

import math
import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile

from fleetplan.schema.outcomes import was_interrupted
from fleetplan.schema.paths import by_id
from fleetplan.solver.executor import Threads
from fleetplan.solver.pipeline.prepare import prepare
from fleetplan.solver.pipeline.solve import solve
from fleetplan.solver.pipeline.start import Start
from fleetplan.solver.studies.backtest.history import History
from fleetplan.solver.studies.backtest.score import Score
from fleetplan.solver.studies.backtest.terms import best_rate, with_demand
from fleetplan.solver.studies.roll.forward import forward
from fleetplan.solver.studies.roll.state import Roll
from fleetplan.solver.studies.shared.series import continued, resized
from fleetplan.solver.studies.shared.single_scenario import PlainCase
from fleetplan.v1 import (
    BacktestPolicy,
    Catalog,
    InvalidInputError,
    PolicyResult,
    Problem,
    SolveOptions,
    Trend,
    Uncertainty,
)

FEWEST_FOR_A_SPREAD = 4


class _StuckError(Exception):
    """Why a replay cannot go on."""


@dataclass(frozen=True)
class Replay:
    """A history and the terms on which every policy is replayed on it."""

    problem: Problem  # On equal terms.
    history: History
    options: SolveOptions
    catalog: Catalog
    trend: Trend.ValueType
    buffer: float
    uncertainty: Uncertainty  # How to plan over scenarios, without any.
    seconds: float = math.inf  # For all the solves of one policy.

    def run(self, policy: BacktestPolicy.ValueType, cancel: threading.Event) -> PolicyResult:
        result = PolicyResult(policy=policy)
        score = Score(result, self.history.calendar)
        try:
            if policy == BacktestPolicy.BACKTEST_POLICY_FORESIGHT:
                self._with_foresight(result, score, cancel)
            else:
                self._replay(result, score, cancel)
        except _StuckError as stuck:
            failure = f"In {self.history.calendar.label(len(result.periods))}: {stuck}"
            return PolicyResult(
                policy=policy, failure=failure, periods=result.periods, cut_short=result.cut_short
            )
        score.close()
        return result

    def _with_foresight(self, result: PolicyResult, score: Score, cancel: threading.Event) -> None:
        history = self.history
        periods = range(history.calendar.periods)
        demands = {name: [history.actual(name, period) for period in periods] for name in history.records}
        problem = with_demand(resized(self.problem, len(periods)), demands)
        actual = self._solved(problem, result, self.seconds / 2, cancel)
        result.relative_gap = actual.plan.summary.relative_gap
        for period in periods:
            score.add(actual, period)

    def _replay(self, result: PolicyResult, score: Score, cancel: threading.Event) -> None:
        history = self.history
        periods, reach = history.calendar.periods, self.problem.horizon.periods
        problem = resized(self.problem, min(reach, periods))
        deadline = time.monotonic() + self.seconds
        for now in range(periods):
            seconds = (deadline - time.monotonic()) / (periods - now)  # Most solves need far less.
            pasts = {name: history.known(name, now) for name in history.records}
            forecasts = {
                name: continued(past, problem.horizon.periods, self.trend, history.calendar.months)
                for name, past in pasts.items()
            }
            seen = self._as_seen_by(result.policy, problem, pasts, forecasts)
            signed = self._solved(seen, result, seconds, cancel).plan
            result.relative_gap = max(result.relative_gap, signed.summary.relative_gap)
            # Only now does the period's demand become known, when all that binds is signed.
            came = {name: history.actual(name, now) for name in pasts}
            known = with_demand(problem, {name: [came[name], *forecasts[name][1:]] for name in pasts})
            actual = self._solved(known, result, seconds, cancel, Start(signed, hold_periods=1))
            score.add(actual, 0)
            for row in actual.problem.workloads:
                if row.id in came:
                    error = forecasts[row.id][0] - came[row.id]
                    result.periods[now].forecast_gpus += error / best_rate(row)
            if left := periods - now - 1:
                problem = forward(Roll(problem, actual, 1, min(reach, left)), Trend.TREND_FLAT)

    def _as_seen_by(
        self, policy: int, problem: Problem, pasts: dict[str, list[float]], forecasts: dict[str, list[float]]
    ) -> Problem:
        buffer = self.buffer if policy == BacktestPolicy.BACKTEST_POLICY_BUFFER else 0
        seen = with_demand(problem, forecasts, buffer)
        if policy == BacktestPolicy.BACKTEST_POLICY_SCENARIOS:
            for name, past in pasts.items():
                if spread := spread_in(past):
                    seen.uncertainty.MergeFrom(self.uncertainty)
                    seen.uncertainty.demand_spreads.add(workloads=[name], history=spread)
        return seen

    def _solved(
        self,
        problem: Problem,
        result: PolicyResult,
        seconds: float,
        cancel: threading.Event,
        start: Start | None = None,
    ) -> PlainCase:
        """The problem with its plan. A search that is cut short is noted in `result`."""
        try:
            prepared = prepare(problem, self.options, self.catalog, is_derived=True)
        except InvalidInputError as invalid:
            error = invalid.errors[0]
            raise _StuckError(f"{by_id(problem, error.field)}: {error.description}") from None
        if not cancel.is_set():
            deadline = time.monotonic() + seconds
            plan = solve(prepared, deadline=deadline, cancel=cancel, start=start, executor=Threads(1))
            result.cut_short |= was_interrupted(plan)
        if cancel.is_set():
            result.cut_short = True
            raise _StuckError("It was stopped, or its time ran out.")
        if not plan.HasField("summary"):
            why = plan.conflicts[0].description if plan.conflicts else "No plan was found in time."
            raise _StuckError(why)
        return PlainCase(prepared.problem, plan)


def spread_in(past: Sequence[float]) -> list[float]:
    """The values since the last 0, if they are enough to take a spread from."""
    recent = list(takewhile(bool, reversed(past)))
    recent.reverse()
    return recent if len(recent) >= FEWEST_FOR_A_SPREAD else []
