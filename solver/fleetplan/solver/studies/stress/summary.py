"""Sums up the scenarios of a stress test."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fleetplan.schema.periods import Calendar
from fleetplan.solver.arrays import Floats
from fleetplan.solver.studies.stress.outcome import Paths, ScenarioResult
from fleetplan.solver.studies.stress.statistics import Sample
from fleetplan.v1 import FanMeasure, Margin, Plan, StressTest

_FAN = {"p1": 0.01, "p10": 0.1, "p50": 0.5, "p90": 0.9, "p99": 0.99}
_NOISE = 1e-9  # Of an amount of money.


@dataclass(frozen=True, eq=False)
class Expected:
    """What the futures are set against."""

    paths: Paths  # The plan's.
    held_buffer: float
    budgets: Floats
    # The walk in which the forecast comes true. What a future takes beyond it is down to surprises alone.
    as_forecast: ScenarioResult


def sum_up(test: StressTest, results: Sequence[ScenarioResult], plan: Plan, expected: Expected) -> None:
    """Write the findings into `test`, which already says how it was run."""
    weights = np.array([result.outcome.probability for result in results])
    sample = Sample(weights / weights.sum(), test.drawn)
    test.futures = len(results)
    test.planned_cost = plan.summary.npv_cost + plan.summary.penalty
    test.outcomes.extend(result.outcome for result in results)
    allowed = np.maximum(expected.budgets, expected.as_forecast.budgets_used)
    for outcome, result, weight in zip(test.outcomes, results, sample.weights, strict=True):
        outcome.probability = weight
        outcome.budget_overrun = np.round(result.budgets_used - allowed, 2).max(initial=0)

    def column(name: str) -> Floats:
        return np.array([getattr(outcome, name) for outcome in test.outcomes])

    unsurprising = max(test.planned_cost, expected.as_forecast.outcome.cost)
    dearer = unsurprising + _NOISE * abs(unsurprising) + 0.01
    test.cost.CopyFrom(sample.distribution(column("cost"), dearer))
    for name in ("shortfall", "buffer_shortfall", "budget_overrun", "idle_capital"):
        getattr(test, name).CopyFrom(sample.distribution(column(name)))
    test.mean_absolute_gap = float(sample.weights @ column("absolute_gap"))

    test.buffer.CopyFrom(_margin(sample, column("needed_buffer"), expected.held_buffer, test.confidence))
    test.forecast_cash = round(expected.as_forecast.outcome.cash, 2)
    capex, cash = plan.summary.capex, expected.as_forecast.call_on_reserve
    extra = np.maximum(np.round([result.call_on_reserve - cash for result in results], 2), 0)
    test.needed_reserve.CopyFrom(sample.percentile(extra, test.confidence))
    if capex > 0:
        test.contingency.CopyFrom(_margin(sample, extra / capex, plan.policy.contingency, test.confidence))

    for measure in FanMeasure.values()[1:]:
        paths = np.array([result.paths[measure] for result in results])
        for period, label in enumerate(Calendar.of(plan.horizon).labels):
            point = test.fans.add(measure=measure, period=label)
            for name, share in _FAN.items():
                setattr(point, name, sample.quantile(paths[:, period], share))
            if measure in expected.paths:
                point.planned = expected.paths[measure][period]


def _margin(sample: Sample, needs: Floats, held: float, confidence: float) -> Margin:
    needed = sample.percentile(np.maximum(needs, 0), confidence)
    return Margin(held=held, needed=needed, probability=sample.chance(needs <= held + _NOISE))
