"""Estimates each cell by fits that left it out, and tells the errors, the bands and the picks."""

import math
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from concurrent.futures import Executor
from itertools import repeat
from typing import NamedTuple

import numpy as np

from fleetplan.solver.inputs.sizing import owning_cost_per_gpu_hour, usual_pue
from fleetplan.solver.inputs.sizing.fitted import serving_band
from fleetplan.solver.inputs.sizing.serving import changed, tpot_limit_ms
from fleetplan.v1 import Speculation
from tools.calibrate.cells import BestRate, Source
from tools.calibrate.records import SYSTEMS
from tools.calibrate.serving import fit_serving

_COVERED = 0.9
_WIDEST_BAND = 4
_FEWEST_FOR_A_BAND = 10
_SYSTEM_FOLDS = 4


class Trial(NamedTuple):
    """A cell, and its estimates over its measurement by a fit that left it out."""

    cell: BestRate
    ratio: float
    default_ratio: float  # With a workload's default settings, whatever was tried and whenever.
    was_measured: bool  # Whether the fit had seen its architecture on other systems.

    @property
    def band_name(self) -> str:
        speed = 1000 / tpot_limit_ms(self.cell.job)
        return serving_band(self.cell.shape, speed, was_measured=self.was_measured)


def trials_on_new_models(cells: Sequence[BestRate], date: str, pool: Executor) -> list[Trial]:
    """Leave out each architecture in turn."""
    return _trials(cells, [cell.shape.architecture for cell in cells], date, pool)


def trials_on_new_systems(cells: Sequence[BestRate], date: str, pool: Executor) -> list[Trial]:
    """Leave out each pair of architecture and system, a quarter of the pairs at a time."""
    pairs = sorted({(cell.shape.architecture, cell.system) for cell in cells})
    folds = [pairs.index((cell.shape.architecture, cell.system)) % _SYSTEM_FOLDS for cell in cells]
    return [trial for trial in _trials(cells, folds, date, pool) if trial.was_measured]


def _trials(cells: Sequence[BestRate], folds: Sequence[Hashable], date: str, pool: Executor) -> list[Trial]:
    found = pool.map(_trials_of_fold, dict.fromkeys(folds), repeat(cells), repeat(folds), repeat(date))
    return [trial for trials in found for trial in trials]


def _trials_of_fold(
    fold: Hashable, cells: Sequence[BestRate], folds: Sequence[Hashable], date: str
) -> list[Trial]:
    model = fit_serving([cell for cell, own in zip(cells, folds, strict=True) if own != fold], date)
    return [
        Trial(
            cell,
            ratio=model.rate(cell) / cell.rate,
            default_ratio=model.rate(_with_defaults(cell, date)) / cell.rate,
            was_measured=cell.shape.architecture in model.factors,
        )
        for cell, own in zip(cells, folds, strict=True)
        if own == fold and cell.source != Source.NARROWER_FRONTIER
    ]


def _with_defaults(cell: BestRate, date: str) -> BestRate:
    can_draft = cell.shape.model.draft_layers
    speculation = Speculation.SPECULATION_ON if can_draft else Speculation.SPECULATION_OFF
    job = changed(cell.job, speculation=speculation, serving=None, max_gpus_per_replica=None)
    return cell._replace(job=job, date=date)


def band_of(ratios: Iterable[float]) -> float:
    """The ratio, times or divided by, that nine of these in ten lie within."""
    return min(float(np.quantile([_either_way(ratio) for ratio in ratios], _COVERED)), _WIDEST_BAND)


def _either_way(ratio: float) -> float:
    return max(ratio, 1 / max(ratio, 1e-9))


def serving_bands(trials: Sequence[Trial]) -> dict[str, float]:
    """The band of each kind of model and speed, and of each system that has no NVLink.

    A kind with few trials gets the band of all kinds together, and such a system the widest of any.
    """
    groups = defaultdict(list)
    for trial in trials:
        groups[trial.band_name if trial.cell.has_nvlink else trial.cell.system].append(trial.ratio)
    bands = {name: band_of(ratios) for name, ratios in groups.items() if len(ratios) >= _FEWEST_FOR_A_BAND}
    overall = band_of(trial.ratio for trial in trials)
    widest = max([overall, *bands.values()])
    few = {name: widest if name in SYSTEMS else overall for name in groups}
    return dict(sorted((few | bands).items()))


def share_inside_bands(judged: Sequence[Trial], trials: Sequence[Trial]) -> float:
    """The share of the `judged` that lie inside bands which come from the trials of other architectures."""
    inside = 0
    for architecture in {trial.cell.shape.architecture for trial in judged}:
        bands = serving_bands([trial for trial in trials if trial.cell.shape.architecture != architecture])
        for trial in judged:
            if trial.cell.shape.architecture == architecture:
                band = bands.get(trial.band_name) or max(bands.values())
                inside += _either_way(trial.ratio) <= max(band, bands.get(trial.cell.system, 1))
    return inside / len(judged)


def extra_costs(trials: Iterable[Trial]) -> list[float]:
    """For each case with several systems, what the one that looks cheapest costs over the one that is."""
    cases = defaultdict(list)
    for trial in trials:
        if _hourly_cost(trial.cell.system) < math.inf:
            cases[trial.cell.case].append(trial)

    def true_cost(trial: Trial) -> float:
        return _hourly_cost(trial.cell.system) / trial.cell.rate

    extra = []
    for rivals in cases.values():
        if len({trial.cell.system for trial in rivals}) > 1:
            picked = max(rivals, key=lambda trial: trial.ratio / true_cost(trial)).cell.system
            paid = min(true_cost(trial) for trial in rivals if trial.cell.system == picked)
            extra.append(paid / min(map(true_cost, rivals)) - 1)
    return extra


def _hourly_cost(system: str) -> float:
    row = SYSTEMS[system]
    cost = owning_cost_per_gpu_hour(
        row, electricity_price_per_kwh=0.08, pue=usual_pue(row), discount_rate=0.1
    )
    return cost or math.inf
