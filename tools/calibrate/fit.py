"""Fits the efficiencies, and estimates each model with a fit that left it out."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import combinations
from statistics import geometric_mean
from typing import NamedTuple, TypeVar

import numpy as np
from scipy.optimize import least_squares

from fleetplan.solver.arrays import Floats
from fleetplan.solver.inputs.sizing.fitted import ServingFit, TrainingFit
from tools.calibrate.rows import MeasuredSeries, siblings

Fit = TypeVar("Fit", ServingFit, TrainingFit)

# Every fit starts from these round figures, so that none inherits what another learnt of a model.
SERVING_START = ServingFit(0.6, 0.8, 0.3, 0.4, 0.8, 50, 10, 40, 10)
TRAINING_START = TrainingFit(0.6, 0.8, 0.3, 20, 0.3)
_SCATTER = 0.2  # Errors past this count by their size, not their square, so that odd rows cannot lead.
_PULL = 0.05  # Holds a figure near its start when the remaining models say nothing of it.


class Comparison(NamedTuple):
    model: str
    case: tuple[str, ...]
    ratio: float  # The estimate over the measurement.


def fit(start: Fit, weighted: Sequence[tuple[Sequence[MeasuredSeries], float]]) -> Fit:
    """The figures that fit the rows best. Each set of rows counts by its weight, however many it has."""

    def figures(logs: Floats) -> Fit:
        return type(start)(*(np.array(start) * np.exp(logs)).tolist())

    def residuals(logs: Floats) -> Floats:
        parts = [_PULL * logs]
        for rows, weight in weighted:
            errors = np.log(np.clip([result.ratio for result in results(rows, figures(logs))], 0.1, 10))
            losses = 2 * (np.hypot(1, errors / _SCATTER) - 1) * weight / max(1, len(errors))
            parts.append(np.sign(errors) * np.sqrt(losses))
        return np.concatenate(parts)

    return figures(least_squares(residuals, np.zeros(len(start)), ftol=1e-3, max_nfev=15).x)


def results(
    rows: Iterable[MeasuredSeries], figures: ServingFit | TrainingFit, factor: float = 1.0
) -> list[Comparison]:
    return [
        Comparison(row.model, case, estimate * factor / measured)
        for row in rows
        for case, estimate, measured in zip(row.cases, row.estimate(figures), row.measured, strict=True)
    ]


def training_factors(runs: Sequence[MeasuredSeries], figures: TrainingFit) -> dict[str, dict[str, float]]:
    """Each system's measured speed over the estimate. One with no runs takes a sibling's, as H200 does."""
    ratios: dict[tuple[str, str], list[float]] = defaultdict(list)
    for run in runs:
        ratios[run.kind, run.system.lower()] += [1 / result.ratio for result in results([run], figures)]
    factors: dict[str, dict[str, float]] = {"dense": {}, "experts": {}}
    for (kind, system), found in sorted(ratios.items()):
        factors[kind][system] = geometric_mean(found)
        for sibling in siblings(system):
            if (kind, sibling) not in ratios:
                factors[kind][sibling] = factors[kind][system]
    return factors


def serving_held_out(weighted: Sequence[tuple[Sequence[MeasuredSeries], float]]) -> list[list[Comparison]]:
    """For each set of rows, how each model compares with a fit that left that model out."""
    found: list[list[Comparison]] = [[] for _ in weighted]
    for model in sorted({row.model for rows, _ in weighted for row in rows}):
        others = [([row for row in rows if row.model != model], weight) for rows, weight in weighted]
        figures = fit(SERVING_START, others)
        for into, (rows, _) in zip(found, weighted, strict=True):
            into += results([row for row in rows if row.model == model], figures)
    return found


def training_held_out(runs: Sequence[MeasuredSeries]) -> list[Comparison]:
    found = []
    for model in sorted({run.model for run in runs}):
        others = [run for run in runs if run.model != model]
        figures = fit(TRAINING_START, [(others, 1)])
        factors = training_factors(others, figures)
        for run in runs:
            if run.model == model:
                found += results([run], figures, factors[run.kind].get(run.system.lower(), 1))
    return found


def ratio_errors(found: Iterable[Comparison]) -> list[float]:
    """For each two systems in one case, the error in their ratio, taken the way round that is larger."""
    cases = defaultdict(list)
    for result in found:
        cases[result.case].append(max(result.ratio, 1e-9))
    return [max(pair) / min(pair) - 1 for ratios in cases.values() for pair in combinations(ratios, 2)]
