"""What `size` tells besides the rates: what was counted of the model, and the rate at each speed."""

from collections.abc import Iterator, Sequence

from fleetplan.solver.inputs.sizing.gpu import format_on
from fleetplan.solver.inputs.sizing.inference import InferenceRates
from fleetplan.solver.inputs.sizing.measurements import has_lengths_of
from fleetplan.solver.inputs.sizing.serving import changed
from fleetplan.solver.inputs.sizing.shape import Shape
from fleetplan.v1 import (
    Catalog,
    Estimate,
    Inference,
    Measurement,
    Model,
    ModelFootprint,
    SpeedCurve,
    SpeedPoint,
    System,
    Workload,
)

_SPEEDS = (10, 20, 30, 40, 50, 60, 80, 100, 120, 140, 160)


def footprint(model: Model, workload: Workload) -> ModelFootprint:
    shape, job = Shape.of(model), workload.inference
    counted = ModelFootprint(
        total_params_billions=model.total_params_billions,
        active_params_billions=model.active_params_billions or model.total_params_billions,
        weights_gb=shape.weight_bytes(job.precision or workload.training.precision) / 1e9,
    )
    if workload.HasField("inference"):
        length = job.input_tokens + job.output_tokens
        counted.kv_bytes_per_request = shape.kv_bytes(length, job.kv_precision)
        counted.kv_bytes_per_token = (
            shape.kv_bytes(length + 1, job.kv_precision) - counted.kv_bytes_per_request
        )
    return counted


def speed_curves(
    model: Model, job: Inference, own: Sequence[Measurement], catalog: Catalog, systems: Sequence[System]
) -> Iterator[SpeedCurve]:
    """For each system, the rates that the job would be given at other speeds, and those measured."""
    at_speeds = {
        speed: InferenceRates(
            model, changed(job, max_tpot_ms=None, min_tokens_per_second_per_user=speed), own, catalog
        )
        for speed in _SPEEDS
    }
    rows = [*own, *at_speeds[_SPEEDS[0]].published_rows]
    rows = [row for row in rows if row.model == job.model and row.max_tpot_ms and has_lengths_of(row, job)]
    for system in systems:
        curve = SpeedCurve(system=system.id)
        for speed, rates in at_speeds.items():
            if isinstance(found := rates.on(system), Estimate):
                curve.estimated.append(_point(speed, found.benchmark_tokens_per_second_per_gpu))
        curve.measured.extend(
            _point(1000 / row.max_tpot_ms, row.output_tokens_per_second_per_gpu)
            for row in rows
            if row.system == system.id
            and format_on(system, row.precision) == format_on(system, job.precision)
        )
        if curve.estimated or curve.measured:
            yield curve


def _point(speed: float, rate: float) -> SpeedPoint:
    return SpeedPoint(tokens_per_second_per_user=speed, tokens_per_second_per_gpu=rate)
