"""The benchmark rate of a training run on a system, and what its GPUs count for against another's."""

from fleetplan.solver.sizing.fitted import fitted
from fleetplan.solver.sizing.gpu import Gpu, format_on, missing_figures
from fleetplan.solver.sizing.refusals import Refusal, lacks_figures
from fleetplan.solver.sizing.shape import NAMES, Shape
from fleetplan.solver.sizing.training import YARDSTICK, YARDSTICK_RUN, fewest_gpus, pace, run_bytes
from fleetplan.v1 import Basis, Estimate, Model, System, Training
from fleetplan.v1.words import count, number, percent


def training_rate(model: Model, run: Training, system: System, gpus: int = 0) -> Estimate | Refusal:
    """`gpus` fixes the size of the replica."""
    shape, run = Shape.of(model), _as_run_on(system, run)
    if missing := missing_figures(system, run.precision):
        return lacks_figures(system, missing)
    gpu = Gpu.of(system)
    fewest = fewest_gpus(shape, gpu, run)
    for field, most in (("max_gpus", run.max_gpus or fewest), ("gpus_per_replica", gpus or fewest)):
        if not 0 < fewest <= most:
            needs = f"It takes {number(round(run_bytes(shape, run) / 1e9))} GB to hold the run"
            remedy = (
                f"{count(fewest, 'GPU')}. Raise {field} to {fewest}"
                if fewest
                else "more than these GPUs have"
            )
            return Refusal((1 if fewest else 2, fewest), "DOES_NOT_FIT", f"{needs}, which is {remedy}.")
    found = pace(shape, gpu, run, fitted().training)
    return Estimate(
        basis=Basis.BASIS_ESTIMATED,
        benchmark_tokens_per_second_per_gpu=found.rate,
        error_band=fitted().bands.training,
        bound=found.bound,
        gpus_per_replica=gpus or fewest,
        min_gpus_per_replica=fewest,
        nvlink_domains=gpu.domains(gpus or fewest),
        precision=run.precision,
        note=f"It reaches {percent(found.utilization)} of peak {NAMES[run.precision]} FLOPS, going by measured runs.",
    )


def equivalents(reference: System, system: System) -> Estimate | Refusal:
    if system.id == reference.id:
        return Estimate(basis=Basis.BASIS_USER, throughput_per_gpu=1, note="Demand counts these GPUs.")
    rates = []
    for side in (reference, system):
        run = _as_run_on(side, YARDSTICK_RUN)
        if missing := missing_figures(side, run.precision):
            return lacks_figures(side, missing)
        rates.append(pace(YARDSTICK, Gpu.of(side), run, fitted().training).rate)
    return Estimate(
        basis=Basis.BASIS_ESTIMATED,
        throughput_per_gpu=rates[1] / rates[0],
        error_band=fitted().bands.equivalents,
        note=f"Its rate over that of {reference.id} in training a dense 70B model, going by measured runs.",
    )


def _as_run_on(system: System, run: Training) -> Training:
    copy = Training()
    copy.CopyFrom(run)
    copy.precision = format_on(system, run.precision)
    return copy
