"""The benchmark rate of a training run on a system, and what its GPUs count for against another's."""

from fleetplan.schema.fields import rule_of
from fleetplan.schema.words import count, number, percent
from fleetplan.solver.inputs.sizing.fitted import fitted
from fleetplan.solver.inputs.sizing.gpu import Gpu, format_on, missing_figures
from fleetplan.solver.inputs.sizing.refusals import Refusal, lacks_figures
from fleetplan.solver.inputs.sizing.shape import NAMES, Shape
from fleetplan.solver.inputs.sizing.training import (
    YARDSTICK,
    YARDSTICK_RUN,
    Pace,
    fewest_gpus,
    kind_of,
    pace,
    run_bytes,
)
from fleetplan.v1 import Basis, Estimate, Model, System, Training, Workload

_MOST_GPUS = rule_of(Workload.DESCRIPTOR.fields_by_name["gpus_per_replica"]).max


def training_rate(model: Model, run: Training, system: System, gpus: int = 0) -> Estimate | Refusal:
    """`gpus` fixes the size of the replica."""
    shape, run = Shape.of(model), _as_run_on(system, run)
    if missing := missing_figures(system, run.precision):
        return lacks_figures(system, missing)
    gpu = Gpu.of(system)
    fewest = fewest_gpus(shape, gpu, run)
    size, remedy = gpus or fewest, ""
    if fewest > _MOST_GPUS:
        remedy = "Choose a smaller model, or shorter sequences."
    elif size * gpu.memory < run_bytes(shape, run):
        remedy = f"Raise gpus_per_replica to {fewest}."
    elif 0 < run.max_gpus < size:
        remedy = f"Raise max_gpus to {size}."
    if remedy:
        needs = f"{number(round(run_bytes(shape, run) / 1e9))} GB, on {count(fewest, 'GPU')}"
        return Refusal("DOES_NOT_FIT", f"The run takes {needs}. {remedy}", fewest)
    found = _pace_on(system, shape, run)
    return Estimate(
        basis=Basis.BASIS_ESTIMATED,
        benchmark_tokens_per_second_per_gpu=found.rate,
        error_band=fitted().bands.training,
        bound=found.bound,
        gpus_per_replica=size,
        min_gpus_per_replica=min(size, fewest),
        nvlink_domains=gpu.domains(size),
        precision=run.precision,
        note=f"It reaches {percent(found.utilization)} of peak {NAMES[run.precision]} FLOPS.",
    )


def equivalents(reference: System, system: System) -> Estimate | Refusal:
    if system.id == reference.id:
        return Estimate(basis=Basis.BASIS_USER, throughput_per_gpu=1, note="Demand counts these GPUs.")
    rates = []
    for side in (reference, system):
        run = _as_run_on(side, YARDSTICK_RUN)
        if missing := missing_figures(side, run.precision):
            return lacks_figures(side, missing)
        rates.append(_pace_on(side, YARDSTICK, run).rate)
    return Estimate(
        basis=Basis.BASIS_ESTIMATED,
        throughput_per_gpu=rates[1] / rates[0],
        error_band=fitted().bands.equivalents,
        note=f"Its rate over that of {reference.id} in training a dense 70B model, going by measured runs.",
    )


def _pace_on(system: System, shape: Shape, run: Training) -> Pace:
    factor = fitted().training_factors[kind_of(shape)].get(system.id, 1.0)
    return pace(shape, Gpu.of(system), run, fitted().training, factor)


def _as_run_on(system: System, run: Training) -> Training:
    copy = Training()
    copy.CopyFrom(run)
    copy.precision = format_on(system, run.precision)
    return copy
