"""The rate of a training run, and GPU equivalents, from the share of peak FLOPS that measured runs reach."""

import math
from dataclasses import dataclass

from fleetplan.schema.fields import rule_of
from fleetplan.schema.words import count, number, percent
from fleetplan.solver.inputs.sizing.fitted import TrainingFit, fitted
from fleetplan.solver.inputs.sizing.gpu import MAX_DOMAINS, Gpu, format_on, missing_figures
from fleetplan.solver.inputs.sizing.refusals import Refusal, lacks_figures
from fleetplan.solver.inputs.sizing.shape import BF16, BYTES, FP8, NAMES, Shape
from fleetplan.v1 import Basis, Bound, Estimate, Model, System, Training, TrainingMethod, Workload

_MOST_GPUS = rule_of(Workload.DESCRIPTOR.fields_by_name["gpus_per_replica"]).max
_STATE_BYTES = 16  # For each trained parameter: its weight, gradient, master copy and Adam's two moments.

# GPU equivalents compare systems on this run, which has been measured on more of them than any other.
_REFERENCE_MODEL = Shape.of(
    Model(total_params_billions=70, layers=80, hidden_size=8192, attention_heads=64, vocab_size=128_000)
)
_REFERENCE_RUN = Training(precision=FP8, sequence_tokens=8192)


@dataclass(frozen=True)
class TrainingSpeed:
    rate: float  # Tokens a second for each GPU.
    utilization: float  # Of peak FLOPS in the run's format.
    bound: Bound.ValueType


def _run_bytes(shape: Shape, run: Training) -> float:
    """The least memory that a run takes: its state, and each layer's input for one sequence."""
    model = shape.model
    each = BYTES[run.precision] if run.method == TrainingMethod.TRAINING_METHOD_LORA else _STATE_BYTES
    activations = 2 * run.sequence_tokens * model.hidden_size * model.layers
    return model.total_params_billions * 1e9 * each + activations


def _fewest_gpus(shape: Shape, gpu: Gpu, run: Training) -> int:
    """The smallest usual replica that holds the run, or just enough whole domains if `max_gpus` bars it."""
    needed = math.ceil(_run_bytes(shape, run) / gpu.memory)
    size = next((size for size in gpu.replica_sizes() if size >= needed), gpu.domain * MAX_DOMAINS)
    while size < needed:
        size *= 2
    return min(size, gpu.domains(needed) * gpu.domain) if 0 < run.max_gpus < size else size


def training_speed(
    shape: Shape, gpu: Gpu, run: Training, fit: TrainingFit, factor: float = 1.0
) -> TrainingSpeed:
    """The roofline's estimate for a run, times the `factor` that measured runs on this system have shown."""
    model = shape.model
    speed = gpu.speed(run.precision, fit.narrowing)
    # Forward, and backward to the inputs. Weights that are trained take a third pass.
    passes = 2 if run.method == TrainingMethod.TRAINING_METHOD_LORA else 3
    shared = 2 * passes * (shape.shared + shape.table)
    routed = 2 * passes * shape.routed * shape.routed_share
    attention = 3 * shape.attention_flops(run.sequence_tokens / 2)
    scattered = routed * max(1, model.experts) ** fit.scattering
    computing = ((shared + scattered) / speed + attention / gpu.flops[BF16]) / fit.matmul

    # A token goes to each expert and back, forward and backward, in 16 bits.
    link = gpu.nvlink if _run_bytes(shape, run) <= gpu.domain * gpu.memory else gpu.scale_out
    moving = model.layers * model.hidden_size * shape.experts_per_token * 8 * fit.exposed_exchange / link

    seconds = (computing + moving) * (1 + fit.crowding_gb * 1e9 / gpu.memory) / factor
    bound = Bound.BOUND_COMPUTE if computing > moving else Bound.BOUND_BANDWIDTH
    return TrainingSpeed(
        1 / seconds, (shared + routed + attention) / seconds / gpu.flops[run.precision], bound
    )


def training_rate(model: Model, run: Training, system: System, gpus: int = 0) -> Estimate | Refusal:
    """The benchmark rate of a run on a system. `gpus` fixes the size of the replica."""
    shape, run = Shape.of(model), _as_run_on(system, run)
    if missing := missing_figures(system, run.precision):
        return lacks_figures(system, missing)
    gpu = Gpu.of(system)
    fewest = _fewest_gpus(shape, gpu, run)
    size = gpus or fewest
    remedy = ""
    if fewest > _MOST_GPUS:
        remedy = "Choose a smaller model, or shorter sequences."
    elif size * gpu.memory < _run_bytes(shape, run):
        remedy = f"Raise gpus_per_replica to {fewest}."
    elif 0 < run.max_gpus < size:
        remedy = f"Raise max_gpus to {size}."
    if remedy:
        needs = f"{number(round(_run_bytes(shape, run) / 1e9))} GB, on {count(fewest, 'GPU')}"
        return Refusal("DOES_NOT_FIT", f"The run takes {needs}. {remedy}", fewest)
    found = _speed_on(system, shape, run)
    return Estimate(
        basis=Basis.BASIS_ESTIMATED,
        benchmark_tokens_per_second_per_gpu=found.rate,
        error_ratio=_band("training", system),
        bound=found.bound,
        gpus_per_replica=size,
        min_gpus_per_replica=min(size, fewest),
        nvlink_domains=gpu.domains(size),
        precision=run.precision,
        note=f"It reaches {percent(found.utilization)} of peak {NAMES[run.precision]} FLOPS.",
    )


def equivalents(reference: System, system: System) -> Estimate | Refusal:
    """How many of the reference's GPUs one GPU of a system counts for."""
    if system.id == reference.id:
        return Estimate(basis=Basis.BASIS_USER, throughput_per_gpu=1, note="Demand counts these GPUs.")
    rates = []
    for side in (reference, system):
        run = _as_run_on(side, _REFERENCE_RUN)
        if missing := missing_figures(side, run.precision):
            return lacks_figures(side, missing)
        rates.append(_speed_on(side, _REFERENCE_MODEL, run).rate)
    return Estimate(
        basis=Basis.BASIS_ESTIMATED,
        throughput_per_gpu=rates[1] / rates[0],
        error_ratio=_band("equivalents", reference, system),
        note=f"Its rate over that of {reference.id} in training a dense 70B model, going by measured runs.",
    )


def _speed_on(system: System, shape: Shape, run: Training) -> TrainingSpeed:
    factor = fitted().training_factors[shape.kind].get(system.id, fitted().cautious.compute)
    return training_speed(shape, Gpu.of(system), run, fitted().training, factor)


def _band(name: str, *systems: System) -> float:
    """The band of this name, or the widest if no runs were measured on one of the systems."""
    were_measured = all(system.id in fitted().training_factors["dense"] for system in systems)
    return fitted().bands[name] if were_measured else fitted().widest_band


def _as_run_on(system: System, run: Training) -> Training:
    copy = Training()
    copy.CopyFrom(run)
    copy.precision = format_on(system, run.precision)
    return copy
