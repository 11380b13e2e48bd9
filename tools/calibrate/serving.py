"""Fits the estimate of serving to cells.

The unknowns are the logarithms of the shared figures, of three factors for each system, architecture and
format, and of the yearly gain from software. Each is held near its start by a prior. A round of the fit lets
the product's own search choose each cell's replica, and then takes one Gauss-Newton step on those replicas.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fleetplan.solver.arrays import Floats
from fleetplan.solver.inputs.sizing.fitted import Factors, ServingFit, model_factors
from fleetplan.solver.inputs.sizing.roofline import Roofline
from fleetplan.solver.inputs.sizing.serving import ReplicaSearch, batch_within, prefill_step
from tools.calibrate.cells import BestRate, Source
from tools.calibrate.records import GPUS

# Every fit starts from these round figures, so that none inherits what another learnt of a model.
_START = ServingFit(
    matmul=0.6,
    narrowing=0.8,
    expert_width=5000,
    attention=0.4,
    bandwidth=0.8,
    activation_bytes=50,
    imbalance=1.4,
    request_us=10,
    layer_us=40,
    expert_us=2,
    indexer_us=50,
    reduce_us=5,
    dispatch_us=50,
    mixed_dispatch_us=50,
    draft_us=1000,
)
_SHARED = len(_START)
# The deviations of the priors, in logarithms.
_SHARED_PRIOR, _MODEL_PRIOR, _NVLINK_SYSTEM_PRIOR, _OTHER_SYSTEM_PRIOR = 0.5, 0.15, 0.03, 0.5
_WEIGHTS = {Source.FRONTIER: 1, Source.NARROWER_FRONTIER: 0.1, Source.NO_LIMIT: 1.2, Source.MLPERF_LIMIT: 0.5}
_AMD_WEIGHT = 0.3
_SCATTER = 0.2  # Errors past this count by their size, not their square, so that odd cells cannot lead.
_ALIKE_CELLS = 6  # The cells of one sweep err alike, so this many count as one observation.
_USUAL_CELLS = 60  # An architecture with n times as many cells counts the root of n times as much.
_ROUNDS = 7
_NUDGE = 0.01
_LONGEST_STEP = 0.5


class ServingModel(NamedTuple):
    """The outcome of a fit."""

    date: str
    shared: ServingFit
    factors: dict[str, Factors]
    yearly_gain: float  # How much faster a year of software makes the kernels for experts.

    def fit_for(self, cell: BestRate) -> ServingFit:
        """The figures for a cell, with the software of its date."""
        fit = self.shared
        for name in _factor_names(cell):
            fit = fit.times(self.factors.get(name, Factors(1, 1, 1)))
        dated = self.yearly_gain ** -_age(cell, self.date)
        return fit.times(Factors(dated, dated, dated))

    def search(self, cell: BestRate) -> ReplicaSearch:
        return ReplicaSearch(cell.shape, GPUS[cell.system], cell.job, self.fit_for(cell))

    def rate(self, cell: BestRate) -> float:
        """The estimate, or 0 where it says that the job cannot be done."""
        best = self.search(cell).best()
        return best.rate if best else 0.0


def fit_serving(cells: Sequence[BestRate], date: str) -> ServingModel:
    """The model that fits the cells best, for the software of `date`."""
    priors = {name: _MODEL_PRIOR for cell in cells for name in _factor_names(cell)}
    priors |= {
        cell.system: _NVLINK_SYSTEM_PRIOR if cell.has_nvlink else _OTHER_SYSTEM_PRIOR for cell in cells
    }
    names = sorted(priors)
    deviations = [
        *[_SHARED_PRIOR] * (_SHARED + 1),
        *(priors[name] for name in names for _ in Factors._fields),
    ]
    pull = 1 / np.array(deviations) ** 2
    uses = np.array([[name in _factor_names(cell) for name in names] for cell in cells])
    ages = np.array([_age(cell, date) for cell in cells])
    measured, weights = np.log([cell.rate for cell in cells]), _weights(cells)

    def model_of(logs: Floats) -> ServingModel:
        shared, (gain,), factors = np.split(np.exp(logs), [_SHARED, _SHARED + 1])
        by_name = zip(names, factors.reshape(len(names), -1).tolist(), strict=True)
        figures = ServingFit(*(np.array(_START) * shared).tolist())
        return ServingModel(date, figures, {name: Factors(*row) for name, row in by_name}, float(gain))

    logs = np.zeros(len(pull))
    for _ in range(_ROUNDS):
        model = model_of(logs)
        estimated, by_figure = map(
            np.array, zip(*(_linearized(model.search(cell)) for cell in cells), strict=True)
        )
        by_factor = by_figure @ _figures_by_factor()
        by_named_factor = (uses[:, :, None] * by_factor[:, None, :]).reshape(len(cells), -1)
        slopes = np.column_stack([by_figure, -ages * by_factor.sum(axis=1), by_named_factor])
        step = _robust_step(estimated - measured, slopes, weights, logs, pull)
        logs += 0.8 * np.clip(step, -_LONGEST_STEP, _LONGEST_STEP)
    return model_of(logs)


def _factor_names(cell: BestRate) -> tuple[str, ...]:
    return cell.system, *model_factors(cell.shape, cell.job.precision)


def _age(cell: BestRate, date: str) -> float:
    """The years from a cell's software to `date`. It is 0 for a dense model, whose kernels are mature."""
    months = np.datetime64(date, "M") - np.datetime64(cell.date, "M")
    return int(months.astype(int)) / 12 if cell.shape.routed else 0


def _weights(cells: Sequence[BestRate]) -> Floats:
    weights = [_WEIGHTS[cell.source] * (_AMD_WEIGHT if cell.is_amd else 1) for cell in cells]
    totals: defaultdict[str, float] = defaultdict(float)
    for cell, weight in zip(cells, weights, strict=True):
        totals[cell.shape.architecture] += weight
    shares = np.sqrt([_USUAL_CELLS / totals[cell.shape.architecture] for cell in cells])
    return np.asarray(np.array(weights) * shares / _ALIKE_CELLS)


def _figures_by_factor() -> Floats:
    """[figure, factor]: the power of each factor in each figure."""
    ones = ServingFit(*[1.0] * _SHARED)
    return np.log([ones.times(Factors(*row)) for row in np.exp(np.eye(len(Factors._fields)))]).T


def _robust_step(errors: Floats, slopes: Floats, weights: Floats, logs: Floats, pull: Floats) -> Floats:
    """The change in `logs` that is best if the errors are linear in it, by reweighted least squares."""
    step: Floats = np.zeros(len(logs))
    for _ in range(6):
        weighted = slopes.T * weights / np.hypot(1, (errors + slopes @ step) / _SCATTER) / _SCATTER**2
        step = np.asarray(
            np.linalg.solve(weighted @ slopes + np.diag(pull), -weighted @ errors - pull * logs)
        )
    return step


def _linearized(search: ReplicaSearch) -> tuple[float, Floats]:
    """The logarithm of the best rate, and its slope in that of each shared figure.

    The slopes come from one roofline that has the best layout many times, each with one figure nudged. A
    job that is refused as too slow gets its fastest layout, at a rate that falls steeply with the excess.
    """
    best, every = search.best(), search.roofline
    if not every.layouts:
        return 0.0, np.zeros(_SHARED)
    nudges = np.exp(_NUDGE * np.eye(_SHARED, _SHARED + 1, k=1))  # [figure, layout]
    nudged = ServingFit(*(np.array(every.fit)[:, None] * nudges)[:, :, None])
    layout = (
        best.layout if best else every.layouts[int(every.token(every.groups, together=True).seconds.argmin())]
    )
    together = not (best and best.disaggregated)

    roofline = Roofline(every.shape, every.gpu, every.job, [layout] * (_SHARED + 1), nudged)
    batch = np.maximum(batch_within(roofline, search.max_tpot, together=together), roofline.groups)
    seconds = roofline.token(batch, together=together).seconds
    gpu_seconds = roofline.width * seconds / batch * np.maximum(1, seconds / search.max_tpot / 1.02) ** 4
    if best and best.prefill_layout:
        prefill = Roofline(every.shape, every.gpu, every.job, [best.prefill_layout] * (_SHARED + 1), nudged)
        prompts, seconds = prefill_step(prefill, search.max_ttft)
        gpu_seconds += prefill.width * seconds / prompts / every.job.output_tokens
    plain, *others = -np.log(gpu_seconds[:, 0])
    return np.log(best.rate) if best else plain, (np.array(others) - plain) / _NUDGE
