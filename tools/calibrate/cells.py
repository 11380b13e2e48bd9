"""Turns measurements of serving into cells: the best rate that a system is known to reach on a job.

The rules here choose rows by what they state, and never by how well they fit.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from enum import Enum, auto
from pathlib import Path
from typing import NamedTuple

import numpy as np

from fleetplan.solver.inputs.sizing.gpu import format_on
from fleetplan.solver.inputs.sizing.serving import HEADROOM
from fleetplan.solver.inputs.sizing.shape import Shape, usual_kv_precision
from fleetplan.v1 import Inference, Precision, Serving, Speculation
from tools.calibrate.records import GPUS, SHAPES, SYSTEMS, Record, format_of, read

_SPEEDS = (20, 30, 50, 75, 100, 125, 150)  # Tokens a second for the median user.
# A system can do whatever a lesser one was measured to do.
_LESSER = {
    "h200": ("h100",),
    "b300": ("b200",),
    "gb200": ("b200",),
    "gb300": ("gb200", "b300", "b200"),
    "mi325x": ("mi300x",),
}
_TRUE_LENGTHS = {"1024": 922.0, "8192": 7373.0}  # InferenceX draws from 80 to 100% of the nominal length.
_DERIVED_EXCESS = 1.03  # A rate that is derived from latencies reads this much too high.
_RELEASED = {"v4.1": "2024-08", "v5.1": "2025-09", "v6.0": "2026-04", "v6.1": "2026-09"}
_UNDATED = "2026-03"  # About when the undated rows were published.


class Source(Enum):
    """What a cell was read from."""

    FRONTIER = auto()  # The best of all sweeps over concurrency, at one speed.
    NARROWER_FRONTIER = auto()  # The same without speculation, separate pools or this year's software.
    NO_LIMIT = auto()  # A benchmark with no limit on the speed.
    MLPERF_LIMIT = auto()


class Run(NamedTuple):
    """One point of a sweep over concurrency."""

    model: str
    system: str
    precision: Precision.ValueType
    lengths: tuple[float, float]
    gpus: int
    disaggregated: bool
    speculative: bool
    date: str
    speed: float
    rate: float


class BestRate(NamedTuple):
    """The best rate that was measured for one job on one system."""

    source: Source
    system: str
    job: Inference  # It allows only what was tried: speculation, separate pools and that many GPUs.
    rate: float
    date: str
    case: tuple[object, ...]  # Cells that differ only in their system or format share a case.

    @property
    def shape(self) -> Shape:
        return SHAPES[self.job.model]

    @property
    def is_amd(self) -> bool:
        return self.system.startswith("mi")

    @property
    def has_nvlink(self) -> bool:
        return not self.is_amd and self.system not in ("rtx-pro-6000", "l40s")


def read_cells(folder: Path) -> list[BestRate]:
    labelled = labelled_runs(folder)
    frontiers = list(_frontier_cells([*labelled, *_unlabelled_runs(folder)], Source.FRONTIER))
    return [*frontiers, *_narrower_cells(labelled, frontiers), *_benchmark_cells(folder)]


def labelled_runs(folder: Path) -> list[Run]:
    return [
        Run(
            row["model"],
            row["system"],
            format_of(row),
            lengths=(float(row["input_tokens"]), float(row["output_tokens"])),
            gpus=int(row["gpus"]),
            disaggregated=row["disaggregated"] == "1",
            speculative=row["speculative"] == "1",
            date=row["date"][:7] if "-" in row["date"] else _UNDATED,
            speed=float(row["tokens_per_second_per_user"]),
            rate=float(row["output_tokens_per_s_per_gpu"]),
        )
        for row in read(folder / "serving_measurements.csv")
        if row["tokens_per_second_per_user"] and not row["tpot_limit_ms"]
    ]


def _unlabelled_runs(folder: Path) -> Iterator[Run]:
    """The latency curves, taken to be without speculation. DeepSeek's are in the labelled file too.

    Their rates are derived for a steady state, which a run was not in if requests mostly waited to start.
    """
    for row in read(folder / "inference_latency_curves.csv"):
        is_steady = float(row["mean_ttft_ms"]) < float(row["mean_tpot_ms"]) * float(row["osl"])
        if row["model"] != "deepseek-r1" and is_steady:
            lengths = (row["isl"], row["osl"])
            is_nominal = set(lengths) <= set(_TRUE_LENGTHS)
            prompt, answer = (_TRUE_LENGTHS[text] if is_nominal else float(text) for text in lengths)
            yield Run(
                row["model"],
                row["system"],
                format_of(row),
                lengths=(prompt, answer),
                gpus=int(row["gpu_count"]),
                disaggregated=row["mode"] != "agg",
                speculative=False,
                date=row["date"][:7] or _UNDATED,
                speed=1000 / float(row["mean_tpot_ms"]),
                rate=float(row["derived_output_tokens_per_s_per_gpu"]) / _DERIVED_EXCESS,
            )


def frontier(runs: Iterable[Run]) -> list[Run]:
    """The runs that no other beats in both speed and rate, from the slowest."""
    best: list[Run] = []
    for run in sorted(runs, key=lambda run: (-run.speed, -run.rate)):
        if not best or run.rate > best[-1].rate:
            best.append(run)
    return best[::-1]


def _read_at(points: Sequence[Run], speed: float) -> tuple[float, str] | None:
    """A frontier's rate at a speed that lies between two of its points, and the date of the nearer."""
    if not points[0].speed <= speed <= points[-1].speed:
        return None
    logs = [math.log(run.rate) for run in points]
    rate = math.exp(np.interp(speed, [run.speed for run in points], logs))
    return rate, min(points, key=lambda run: abs(run.speed - speed)).date


def _frontier_cells(runs: Iterable[Run], source: Source) -> Iterator[BestRate]:
    sweeps: dict[tuple[str, str, Precision.ValueType, tuple[float, float]], list[Run]] = defaultdict(list)
    for run in runs:
        sweeps[run.system, run.model, run.precision, run.lengths].append(run)
    for (system, model, precision, lengths), own in sweeps.items():
        lesser = [sweeps.get((other, model, precision, lengths), []) for other in _LESSER.get(system, ())]
        tried = own + [run for sweep in lesser for run in sweep]
        joint = frontier(tried)
        frontiers = [joint, *(frontier(sweep) for sweep in (own, *lesser) if sweep)]
        for speed in _SPEEDS:
            if _read_at(joint, speed):
                rate, date = max(filter(None, (_read_at(points, speed) for points in frontiers)))
                job = _job(model, system, precision, lengths)
                job.min_tokens_per_second_per_user = speed * HEADROOM
                most = max(run.gpus for run in tried)
                job.max_gpus_per_replica = min(size for size in GPUS[system].replica_sizes() if size >= most)
                if any(run.speculative for run in tried):
                    job.speculation = Speculation.SPECULATION_ON
                if not any(run.disaggregated for run in tried):
                    job.serving = Serving.SERVING_TOGETHER
                yield BestRate(source, system, job, rate, date, (model, lengths, speed))


def _narrower_cells(runs: Sequence[Run], whole: Sequence[BestRate]) -> Iterator[BestRate]:
    """The narrower frontiers, where they differ from `whole`. They let the fit tell three gains apart."""
    parts: tuple[Callable[[Run], bool], ...] = (
        lambda run: not run.speculative,
        lambda run: not run.disaggregated,
        lambda run: not run.speculative and not run.disaggregated,
        lambda run: run.date < "2026",
    )
    seen = {(cell.system, cell.case, cell.rate) for cell in whole}
    for part in parts:
        for cell in _frontier_cells(filter(part, runs), Source.NARROWER_FRONTIER):
            if (cell.system, cell.case, cell.rate) not in seen:
                seen.add((cell.system, cell.case, cell.rate))
                yield cell


def _benchmark_cells(folder: Path) -> list[BestRate]:
    """The best result of each round, model, GPU, scenario and lengths, from MLPerf and TensorRT-LLM."""
    cells = [_benchmark_cell(row) for row in _benchmarks(folder) if row["best_in_group"] == "1"]
    best: dict[tuple[object, ...], BestRate] = {}
    for row in read(folder / "serving_measurements.csv"):  # It adds AMD and the PCIe cards.
        if row["input_tokens"] and (row["tpot_limit_ms"] or not row["tokens_per_second_per_user"]):
            renamed = {
                "release": row["suite"].rpartition("-")[2],
                "scenario": row["framework"],
                "gpu_count": row["gpus"],
                "mean_input_tokens": row["input_tokens"],
                "mean_output_tokens": row["output_tokens"],
            }
            cell = _benchmark_cell(row | renamed)
            key = (cell.system, cell.case)
            if not cell.has_nvlink and (key not in best or cell.rate > best[key].rate):
                best[key] = cell
    return [*cells, *best.values()]


def shortfalls(folder: Path) -> list[float]:
    """The best submission of each kind over each of the others."""
    rates = defaultdict(list)
    for cell in map(_benchmark_cell, _benchmarks(folder)):
        rates[cell.system, cell.case].append(cell.rate)
    return [max(group) / rate for group in rates.values() for rate in sorted(group)[:-1]]


def _benchmarks(folder: Path) -> list[Record]:
    rows = read(folder / "inference_benchmarks.csv")
    return [row for row in rows if row["mean_input_tokens"] and row["mean_output_tokens"]]


def _benchmark_cell(row: Record) -> BestRate:
    lengths = (float(row["mean_input_tokens"]), float(row["mean_output_tokens"]))
    job = _job(row["model"], row["system"], format_of(row), lengths)
    job.max_gpus_per_replica = int(row["gpu_count"])
    if row["tpot_limit_ms"]:
        job.max_ttft_ms, job.max_tpot_ms = float(row["ttft_limit_ms"]), float(row["tpot_limit_ms"])
    if row["scenario"] == "Interactive" and job.model in ("deepseek-r1", "gpt-oss-120b"):
        job.speculation = Speculation.SPECULATION_ON  # MLPerf's rules allow it only there.
    # An MLPerf scenario is one case, whatever its lengths.
    case = (job.model, row["release"], row["scenario"], None if row["release"] in _RELEASED else lengths)
    source = Source.MLPERF_LIMIT if job.max_tpot_ms else Source.NO_LIMIT
    rate = float(row["output_tokens_per_s_per_gpu"])
    return BestRate(source, row["system"], job, rate, _RELEASED.get(row["release"], _UNDATED), case)


def _job(model: str, system: str, wanted: Precision.ValueType, lengths: tuple[float, float]) -> Inference:
    precision = format_on(SYSTEMS[system], wanted)
    return Inference(
        model=model,
        input_tokens=lengths[0],
        output_tokens=lengths[1],
        precision=precision,
        kv_precision=usual_kv_precision(precision),
        speculation=Speculation.SPECULATION_OFF,
    )
