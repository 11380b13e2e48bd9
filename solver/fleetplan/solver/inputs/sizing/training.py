"""The rate of a training run, and GPU equivalents, from the share of peak FLOPS that measured runs reach."""

import math
from dataclasses import dataclass

from fleetplan.solver.inputs.sizing.fitted import TrainingFit
from fleetplan.solver.inputs.sizing.gpu import MAX_DOMAINS, Gpu
from fleetplan.solver.inputs.sizing.shape import BF16, BYTES, FP8, Shape
from fleetplan.v1 import Bound, Model, Training, TrainingMethod

_STATE_BYTES = 16  # For each trained parameter: its weight, gradient, master copy and Adam's two moments.

# GPU equivalents compare systems on this run, which has been measured on more of them than any other.
YARDSTICK = Shape.of(
    Model(total_params_billions=70, layers=80, hidden_size=8192, attention_heads=64, vocab_size=128_000)
)
YARDSTICK_RUN = Training(precision=FP8, sequence_tokens=8192)


@dataclass(frozen=True)
class Pace:
    rate: float  # Tokens a second for each GPU.
    utilization: float  # Of peak FLOPS in the run's format.
    bound: Bound.ValueType


def kind_of(shape: Shape) -> str:
    return "experts" if shape.routed else "dense"


def run_bytes(shape: Shape, run: Training) -> float:
    """The least memory that a run takes: its state, and each layer's input for one sequence."""
    model = shape.model
    each = BYTES[run.precision] if run.method == TrainingMethod.TRAINING_METHOD_LORA else _STATE_BYTES
    return (
        model.total_params_billions * 1e9 * each + 2 * run.sequence_tokens * model.hidden_size * model.layers
    )


def fewest_gpus(shape: Shape, gpu: Gpu, run: Training) -> int:
    """The smallest usual replica that holds the run, or just enough whole domains if `max_gpus` bars it."""
    needed = math.ceil(run_bytes(shape, run) / gpu.memory)
    size = next((size for size in gpu.replica_sizes() if size >= needed), gpu.domain * MAX_DOMAINS)
    while size < needed:
        size *= 2
    return min(size, gpu.domains(needed) * gpu.domain) if 0 < run.max_gpus < size else size


def pace(shape: Shape, gpu: Gpu, run: Training, fit: TrainingFit, factor: float = 1.0) -> Pace:
    """`factor` is what measured runs on this very system have shown."""
    model, speed = shape.model, gpu.speed(run.precision, fit.narrowing)
    # Forward, and backward to the inputs. Weights that are trained take a third pass.
    passes = 2 if run.method == TrainingMethod.TRAINING_METHOD_LORA else 3
    shared = 2 * passes * (shape.shared + shape.table)
    routed = 2 * passes * shape.routed * shape.routed_share
    attention = 3 * shape.attention_flops(run.sequence_tokens / 2)
    scattered = routed * max(1, model.experts) ** fit.scattering
    computing = ((shared + scattered) / speed + attention / gpu.flops[BF16]) / fit.matmul

    # A token goes to each expert and back, forward and backward, in 16 bits.
    link = gpu.nvlink if run_bytes(shape, run) <= gpu.domain * gpu.memory else gpu.scale_out
    moving = model.layers * model.hidden_size * shape.experts_per_token * 8 * fit.exposed_exchange / link

    seconds = (computing + moving) * (1 + fit.crowding_gb * 1e9 / gpu.memory) / factor
    bound = Bound.BOUND_COMPUTE if computing > moving else Bound.BOUND_BANDWIDTH
    return Pace(1 / seconds, (shared + routed + attention) / seconds / gpu.flops[run.precision], bound)
