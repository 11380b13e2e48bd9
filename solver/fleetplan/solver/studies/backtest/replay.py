"""Replays a history under one policy: forecast from the past, plan, sign, and meet the demand that comes."""

import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile

from fleetplan.schema.fields import fields_of, rule_of
from fleetplan.schema.outcomes import was_interrupted
from fleetplan.schema.paths import by_id
from fleetplan.schema.words import listing
from fleetplan.solver.executor import Threads
from fleetplan.solver.inputs.sampling.bands import high_factors
from fleetplan.solver.pipeline.audited import audited
from fleetplan.solver.pipeline.prepare import Prepared, prepare
from fleetplan.solver.pipeline.solve import solve
from fleetplan.solver.pipeline.start import Start
from fleetplan.solver.results import evaluate
from fleetplan.solver.search import FULL_EFFORT, QUICK_EFFORT, Goal
from fleetplan.solver.search.clock import OutOfTimeError
from fleetplan.solver.studies.backtest.history import History
from fleetplan.solver.studies.backtest.score import score
from fleetplan.solver.studies.backtest.terms import best_rate, with_demand
from fleetplan.solver.studies.shared.series import continued, resized
from fleetplan.solver.studies.shared.single_scenario import PlainCase
from fleetplan.solver.studies.walk import Walk
from fleetplan.v1 import (
    BacktestPolicy,
    Catalog,
    DemandSpread,
    InvalidInputError,
    Plan,
    PolicyResult,
    Problem,
    SolveOptions,
    Trend,
    Uncertainty,
)

FEWEST_FOR_A_SPREAD = 4
_WIDEST = rule_of(fields_of(DemandSpread())["high_factor"]).max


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
    seconds: float  # For all the solves of one policy.

    def run(self, policy: BacktestPolicy.ValueType, cancel: threading.Event) -> PolicyResult:
        return _PolicyReplay(self, policy, cancel).result()


class _PolicyReplay:
    """One policy's replay, while it is under way."""

    def __init__(self, terms: Replay, policy: BacktestPolicy.ValueType, cancel: threading.Event) -> None:
        self._terms, self._history, self._cancel = terms, terms.history, cancel
        self._periods = terms.history.calendar.periods
        self._deadline = time.monotonic() + terms.seconds
        self._result = PolicyResult(policy=policy)
        self._now = 0

    def result(self) -> PolicyResult:
        result = self._result
        has_foresight = result.policy == BacktestPolicy.BACKTEST_POLICY_FORESIGHT
        try:
            actual = self._with_foresight() if has_foresight else self._walked()
        except OutOfTimeError:
            return self._failed("It was stopped, or its time ran out.", cut_short=True)
        except _StuckError as stuck:
            return self._failed(str(stuck), cut_short=result.cut_short)
        score(result, actual, self._history.calendar)
        replayed = [row for row in actual.problem.workloads if row.id in self._history.records]
        for now, period in enumerate(() if has_foresight else result.periods):
            for row in replayed:
                error = self._forecast(row.id, now, 1)[0] - self._history.actual(row.id, now)
                period.forecast_gpus += error / best_rate(row)
        return result

    def _failed(self, why: str, *, cut_short: bool) -> PolicyResult:
        label = self._history.calendar.label(min(self._now, self._periods - 1))
        return PolicyResult(policy=self._result.policy, failure=f"In {label}: {why}", cut_short=cut_short)

    def _with_foresight(self) -> PlainCase:
        prepared = self._prepared(self._as_known(self._periods))
        return PlainCase(prepared.problem, self._solved(prepared, self._terms.seconds / 2))

    def _walked(self) -> PlainCase:
        options, result = self._terms.options, self._result
        over_scenarios = result.policy == BacktestPolicy.BACKTEST_POLICY_SCENARIOS
        goal = Goal(options.relative_gap, QUICK_EFFORT if options.relative_gap else FULL_EFFORT)
        # On equal terms every shortfall has a price of its own, so there is no emergency price.
        walk = Walk(options.backend, goal, 0, self._terms.seconds)
        signer = self._over_scenarios if over_scenarios else None
        for step in walk.steps(self._known, range(self._periods), Plan(), self._cancel, signer):
            if broken := step.found.broken_limits:
                raise _StuckError(f"What is signed cannot keep to {listing(broken)}.")
            result.relative_gap = max(result.relative_gap, step.relative_gap)
        plan = audited(evaluate(step.formulation, step.decisions), "The replayed plan")
        return PlainCase(step.formulation.inputs.problem, plan)

    def _known(self, now: int) -> Problem:
        self._now = now
        return self._prepared(self._as_known(now)).problem

    def _as_known(self, now: int) -> Problem:
        """The problem with the demand before a period, and the forecast for as far on as a plan looks."""
        terms, history = self._terms, self._history
        ahead = min(terms.problem.horizon.periods, self._periods - now)
        demands = {
            name: [*(history.actual(name, past) for past in range(now)), *self._forecast(name, now, ahead)]
            for name in history.records
        }
        buffer = terms.buffer if self._result.policy == BacktestPolicy.BACKTEST_POLICY_BUFFER else 0
        return with_demand(resized(terms.problem, now + ahead), demands, [0] * now + [buffer] * ahead)

    def _forecast(self, workload: str, now: int, periods: int) -> list[float]:
        past = self._history.known(workload, now)
        return continued(past, periods, self._terms.trend, self._history.calendar.months)

    def _over_scenarios(self, now: int, signed: Plan) -> Plan:
        """The plan over a tree that branches from now on, as widely as the past has strayed."""
        problem = self._as_known(now)
        for name in self._history.records:
            if past := spread_in(self._history.known(name, now)):
                ahead = high_factors(past, problem.horizon.periods - now).clip(max=_WIDEST)
                high = [1] * now + ahead.tolist()
                low = [1 / factor for factor in high]
                problem.uncertainty.demand_spreads.add(workloads=[name], low_factor=low, high_factor=high)
        if not problem.uncertainty.demand_spreads:
            return signed
        problem.uncertainty.MergeFrom(self._terms.uncertainty)
        problem.uncertainty.commit_periods = now + 1
        # Most solves need far less than their share of the time.
        seconds = (self._deadline - time.monotonic()) / (self._periods - now + 1)
        return self._solved(self._prepared(problem), seconds, Start(signed, hold_periods=now))

    def _prepared(self, problem: Problem) -> Prepared:
        try:
            return prepare(problem, self._terms.options, self._terms.catalog, is_derived=True)
        except InvalidInputError as invalid:
            error = invalid.errors[0]
            raise _StuckError(f"{by_id(problem, error.field)}: {error.description}") from None

    def _solved(self, prepared: Prepared, seconds: float, start: Start | None = None) -> Plan:
        cancel, result = self._cancel, self._result
        if not cancel.is_set():
            deadline = time.monotonic() + seconds
            plan = solve(prepared, deadline=deadline, cancel=cancel, start=start, executor=Threads(1))
            result.cut_short |= was_interrupted(plan)
        if cancel.is_set():
            raise OutOfTimeError
        if not plan.HasField("summary"):
            raise _StuckError(
                plan.conflicts[0].description if plan.conflicts else "No plan was found in time."
            )
        result.relative_gap = max(result.relative_gap, plan.summary.relative_gap)
        return plan


def spread_in(past: Sequence[float]) -> list[float]:
    """The values since the last 0, if they are enough to take a spread from."""
    recent = list(takewhile(bool, reversed(past)))
    recent.reverse()
    return recent if len(recent) >= FEWEST_FOR_A_SPREAD else []
