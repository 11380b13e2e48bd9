"""Fits the estimate of training to measured runs."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import combinations
from pathlib import Path
from statistics import geometric_mean
from typing import NamedTuple

import numpy as np
from scipy.optimize import least_squares

from fleetplan.solver.arrays import Floats
from fleetplan.solver.inputs.sizing.fitted import TrainingFit
from fleetplan.solver.inputs.sizing.shape import BF16, Shape
from fleetplan.solver.inputs.sizing.training import training_speed
from fleetplan.v1 import Training, TrainingMethod
from tools.calibrate.records import GPUS, SHAPES, format_of, read

_START = TrainingFit(matmul=0.6, narrowing=0.8, scattering=0.3, crowding_gb=20, exposed_exchange=0.3)
_SCATTER = 0.2  # Errors past this count by their size, not their square, so that odd runs cannot lead.
_PULL = 0.05  # Holds a figure near its start when the remaining models say nothing of it.


class TrainingRun(NamedTuple):
    """The best measured rate of one run on one system."""

    system: str
    run: Training
    rate: float
    case: tuple[object, ...]  # Runs that differ only in their system share a case.

    @property
    def shape(self) -> Shape:
        return SHAPES[self.run.model]

    def ratio(self, fit: TrainingFit, factor: float = 1.0) -> float:
        """The estimate over the measurement."""
        return training_speed(self.shape, GPUS[self.system], self.run, fit, factor).rate / self.rate


def read_runs(folder: Path) -> Iterator[TrainingRun]:
    """For each task, model, GPU and precision that is stated, the best result of its newest release."""
    groups = defaultdict(list)
    for row in read(folder / "training_benchmarks.csv"):
        groups[row["task"], row["model"], row["system"], format_of(row)].append(row)
    for (task, model, system, precision), rows in groups.items():
        row = max(rows, key=lambda row: (row["release"], float(row["tokens_per_s_per_gpu"])))
        method = (
            TrainingMethod.TRAINING_METHOD_LORA if task == "LoRA" else TrainingMethod.TRAINING_METHOD_FULL
        )
        run = Training(model=model, precision=precision, method=method, sequence_tokens=int(row["seq_len"]))
        yield TrainingRun(
            system, run, float(row["tokens_per_s_per_gpu"]), (model, row["release"], task, precision)
        )


def fit_training(runs: Sequence[TrainingRun]) -> TrainingFit:
    def figures(logs: Floats) -> TrainingFit:
        return TrainingFit(*(np.array(_START) * np.exp(logs)).tolist())

    def residuals(logs: Floats) -> Floats:
        errors = np.log([run.ratio(figures(logs)) for run in runs])
        losses = 2 * (np.hypot(1, errors / _SCATTER) - 1) / len(errors)
        return np.concatenate([_PULL * logs, np.sign(errors) * np.sqrt(losses)])

    return figures(least_squares(residuals, np.zeros(len(_START)), ftol=1e-3, max_nfev=15).x)


def training_factors(runs: Sequence[TrainingRun], fit: TrainingFit) -> dict[str, dict[str, float]]:
    """Each system's measured speed over the estimate. One with no runs takes a sibling's, as H200 does."""
    ratios: dict[tuple[str, str], list[float]] = defaultdict(list)
    for run in runs:
        ratios[run.shape.kind, run.system].append(1 / run.ratio(fit))
    factors: dict[str, dict[str, float]] = {"dense": {}, "experts": {}}
    for (kind, system), found in sorted(ratios.items()):
        factors[kind][system] = geometric_mean(found)
        for sibling in _siblings(system):
            if (kind, sibling) not in ratios:
                factors[kind][sibling] = factors[kind][system]
    return factors


def held_out_ratios(runs: Sequence[TrainingRun]) -> list[float]:
    """Each run's estimate over its measurement, by a fit that left its architecture out."""
    ratios = [0.0] * len(runs)
    for architecture in {run.shape.architecture for run in runs}:
        others = [run for run in runs if run.shape.architecture != architecture]
        fit = fit_training(others)
        factors = training_factors(others, fit)
        for index, run in enumerate(runs):
            if run.shape.architecture == architecture:
                ratios[index] = run.ratio(fit, factors[run.shape.kind].get(run.system, 1))
    return ratios


def ratios_between_systems(runs: Sequence[TrainingRun], ratios: Sequence[float]) -> list[float]:
    """For each two systems in one case, the estimate of their ratio over the measured one."""
    cases = defaultdict(list)
    for run, ratio in zip(runs, ratios, strict=True):
        cases[run.case].append(ratio)
    return [one / other for found in cases.values() for one, other in combinations(found, 2)]


def _siblings(system: str) -> list[str]:
    """The systems with the same BF16 peak and NVLink domain, which differ mostly in memory."""
    family = {name: (gpu.flops[BF16], gpu.domain) for name, gpu in GPUS.items()}
    return [name for name in family if family[name] == family[system]]
