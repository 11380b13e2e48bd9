"""Reads the measurements. The rules here choose rows by what they state, and never by how well they fit."""

import csv
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from fleetplan.solver import get_catalog
from fleetplan.solver.inputs.sizing.fitted import ServingFit, TrainingFit
from fleetplan.solver.inputs.sizing.gpu import Gpu, format_on
from fleetplan.solver.inputs.sizing.roofline import ReplicaLayout, Roofline
from fleetplan.solver.inputs.sizing.serving import ReplicaSearch
from fleetplan.solver.inputs.sizing.shape import BF16, FP4, FP8, Shape, usual_kv_precision
from fleetplan.solver.inputs.sizing.training import kind_of, training_speed
from fleetplan.v1 import Inference, Precision, Training, TrainingMethod

_CATALOG = get_catalog()
_SHAPES = {model.id: Shape.of(model) for model in _CATALOG.models}
_SYSTEMS = {system.id.upper(): system for system in _CATALOG.systems}
_GPUS = {name: Gpu.of(system) for name, system in _SYSTEMS.items()}
_FORMATS = {"fp4": FP4, "fp8": FP8, "bf16": BF16}
# Models of one shape count as one, so that neither can vouch for the other. A key is how a name starts.
_SAME_SHAPE = {
    "llama3.3-70b": "llama3.1-70b",
    "llama-3.1-70b": "llama3.1-70b",
    "llama3-70b": "llama3.1-70b",
    "llama-3.1-8b": "llama3.1-8b",
    "llama3-8b": "llama3.1-8b",
    "deepseek-v3": "deepseek-r1",
    "deepseekv3": "deepseek-r1",
}

Record = dict[str, str]


@dataclass(frozen=True)
class MeasuredSeries:
    """Measurements of one model on one system, which one call estimates."""

    model: str
    system: str
    cases: list[tuple[str, ...]]  # Measurements that differ only in their system share a case.
    measured: list[float]
    estimate: Callable[[Any], list[float]]  # 0 where the estimate says that it cannot be done.

    @property
    def kind(self) -> str:
        return kind_of(_SHAPES[self.model])


def benchmarks(folder: Path, *, limited: bool) -> Iterator[MeasuredSeries]:
    """The best result of each round, model, GPU, scenario and lengths, if it states lengths and precision."""
    for row in _stated(folder):
        if row["best_in_group"] == "1" and bool(row["tpot_limit_ms"]) == limited:
            job = _job(row, "mean_input_tokens", "mean_output_tokens")
            job.max_gpus_per_replica = int(row["gpu_count"])
            if limited:
                job.max_ttft_ms, job.max_tpot_ms = float(row["ttft_limit_ms"]), float(row["tpot_limit_ms"])
            measured = [float(row["output_tokens_per_s_per_gpu"])]
            yield MeasuredSeries(
                job.model, row["gpu"], [_case(row)], measured, partial(_rate, row["gpu"], job)
            )


def shortfalls(folder: Path) -> list[float]:
    """How far each other submission falls below the best of its kind."""
    rates = defaultdict(list)
    for row in _stated(folder):
        rates[_case(row), row["gpu"]].append(float(row["output_tokens_per_s_per_gpu"]))
    return [1 - rate / max(group) for group in rates.values() for rate in sorted(group)[:-1]]


def curves(folder: Path) -> Iterator[MeasuredSeries]:
    """Tokens a second for each user, without separate pools: the best at each layout and concurrency."""
    points: dict[tuple[str, bytes], dict[tuple[int, ...], float]] = defaultdict(dict)
    for row in _read(folder / "inference_latency_curves.csv"):
        if row["mode"] == "agg" and _is_known(row):
            curve = points[row["gpu"], _job(row, "isl", "osl").SerializeToString()]
            point = tuple(int(row[name]) for name in ("gpu_count", "tp", "concurrency"))
            curve[point] = max(curve.get(point, 0), 1000 / float(row["mean_tpot_ms"]))
    for (gpu, text), curve in points.items():
        job = Inference.FromString(text)
        cases = [tuple(map(str, (job.model, job.input_tokens, job.output_tokens, *point))) for point in curve]
        yield MeasuredSeries(
            job.model, gpu, cases, list(curve.values()), partial(_speeds, gpu, job, list(curve))
        )


def runs(folder: Path) -> Iterator[MeasuredSeries]:
    """For each task, model, GPU and precision that is stated, the best result of its newest release."""
    groups = defaultdict(list)
    for row in _read(folder / "training_benchmarks.csv"):
        if _is_known(row):
            groups[row["task"], _model(row), row["gpu"], _format(row)].append(row)
    for (task, model, gpu, precision), rows in groups.items():
        row = max(rows, key=lambda row: (row["release"], float(row["tokens_per_s_per_gpu"])))
        method = (
            TrainingMethod.TRAINING_METHOD_LORA if task == "LoRA" else TrainingMethod.TRAINING_METHOD_FULL
        )
        run = Training(model=model, precision=precision, method=method, sequence_tokens=int(row["seq_len"]))
        case = (model, row["release"], task, str(precision))
        yield MeasuredSeries(
            model, gpu, [case], [float(row["tokens_per_s_per_gpu"])], partial(_training_rate, gpu, run)
        )


def siblings(system: str) -> list[str]:
    """The systems with the same BF16 peak and NVLink domain, which differ mostly in memory."""
    family = {name.lower(): (gpu.flops[BF16], gpu.domain) for name, gpu in _GPUS.items()}
    return [name for name in family if family[name] == family[system]]


def _rate(gpu: str, job: Inference, fit: ServingFit) -> list[float]:
    replica = ReplicaSearch(_SHAPES[job.model], _GPUS[gpu], job, fit).best()
    return [replica.rate if replica else 0.0]


def _speeds(gpu: str, job: Inference, points: list[tuple[int, ...]], fit: ServingFit) -> list[float]:
    layouts = [ReplicaLayout(gpus, tensor) for gpus, tensor, _ in points]
    roofline = Roofline(_SHAPES[job.model], _GPUS[gpu], job, layouts, fit)
    batch = np.maximum(
        roofline.groups, np.minimum(np.array(points)[:, 2:], roofline.free_bytes / roofline.request_bytes)
    )
    return list(1 / roofline.step(batch, batch / job.output_tokens).seconds[:, 0])


def _training_rate(gpu: str, run: Training, fit: TrainingFit) -> list[float]:
    return [training_speed(_SHAPES[run.model], _GPUS[gpu], run, fit).rate]


def _read(path: Path) -> list[Record]:
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def _stated(folder: Path) -> list[Record]:
    rows = _read(folder / "inference_benchmarks.csv")
    return [row for row in rows if _is_known(row) and row["mean_input_tokens"] and row["mean_output_tokens"]]


def _is_known(row: Record) -> bool:
    return bool(_model(row) and _format(row)) and row["gpu"] in _SYSTEMS


def _model(row: Record) -> str:
    name = row["model"].lower().replace("_", "-").replace(" ", "-")
    names = _SAME_SHAPE | {model: model for model in _SHAPES if model not in _SAME_SHAPE}
    return next((model for start, model in names.items() if name.startswith(start)), "")


def _format(row: Record) -> Precision.ValueType:
    found = (precision for name, precision in _FORMATS.items() if name in row["precision"].lower())
    return next(found, Precision.PRECISION_UNSPECIFIED)


def _job(row: Record, input_column: str, output_column: str) -> Inference:
    precision = format_on(_SYSTEMS[row["gpu"]], _format(row))
    return Inference(
        model=_model(row),
        input_tokens=float(row[input_column]),
        output_tokens=float(row[output_column]),
        precision=precision,
        kv_precision=usual_kv_precision(precision),
    )


def _case(row: Record) -> tuple[str, ...]:
    """What was measured, apart from the system. An MLPerf scenario is one case, whatever its lengths."""
    lengths = (row["mean_input_tokens"], row["mean_output_tokens"])
    return (_model(row), row["release"], row["scenario"], *(() if "MLPerf" in row["suite"] else lengths))
