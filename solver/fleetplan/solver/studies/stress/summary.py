"""Sums up the futures of a stress test."""

from collections.abc import Sequence

import numpy as np

from fleetplan.schema.periods import Calendar
from fleetplan.solver.arrays import Floats
from fleetplan.solver.studies.stress.outcome import Fate, Paths
from fleetplan.solver.studies.stress.statistics import Sample
from fleetplan.v1 import FanMeasure, Margin, Plan, StressTest

_FAN = {"p1": 0.01, "p10": 0.1, "p50": 0.5, "p90": 0.9, "p99": 0.99}
_NOISE = 1e-9  # Of an amount of money.


def sum_up(test: StressTest, fates: Sequence[Fate], plan: Plan, planned: Paths, held_buffer: float) -> None:
    """`test` already says how it was run."""
    weights = np.array([fate.outcome.probability for fate in fates])
    sample = Sample(weights / weights.sum(), test.drawn)
    test.futures, test.planned_cost = len(fates), _cost_of(plan)
    test.outcomes.extend(fate.outcome for fate in fates)
    for outcome, weight in zip(test.outcomes, sample.weights, strict=True):
        outcome.probability = weight

    def column(name: str) -> Floats:
        return np.array([getattr(outcome, name) for outcome in test.outcomes])

    dearer = test.planned_cost + _NOISE * abs(test.planned_cost) + 0.01
    test.cost.CopyFrom(sample.distribution(column("cost"), dearer))
    for name in ("shortfall", "buffer_shortfall", "budget_overrun", "idle_capital"):
        getattr(test, name).CopyFrom(sample.distribution(column(name)))
    test.mean_absolute_gap = float(sample.weights @ column("absolute_gap"))

    test.buffer.CopyFrom(_margin(sample, column("needed_buffer"), held_buffer, test.confidence))
    capex, cash = plan.summary.capex, plan.summary.capex + plan.summary.opex
    extra = np.maximum(np.round([fate.call_on_reserve - cash for fate in fates], 2), 0)
    test.needed_reserve.CopyFrom(sample.percentile(extra, test.confidence))
    if capex > 0:
        test.contingency.CopyFrom(_margin(sample, extra / capex, plan.policy.contingency, test.confidence))

    for measure in FanMeasure.values()[1:]:
        paths = np.array([fate.paths[measure] for fate in fates])
        for period, label in enumerate(Calendar.of(plan.horizon).labels):
            point = test.fans.add(measure=measure, period=label)
            for name, share in _FAN.items():
                setattr(point, name, sample.quantile(paths[:, period], share))
            if measure in planned:
                point.planned = planned[measure][period]


def _cost_of(plan: Plan) -> float:
    return plan.summary.npv_cost + plan.summary.penalty


def _margin(sample: Sample, needs: Floats, held: float, confidence: float) -> Margin:
    needed = sample.percentile(np.maximum(needs, 0), confidence)
    return Margin(held=held, needed=needed, probability=sample.chance(needs <= held + _NOISE))
