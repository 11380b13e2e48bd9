"""Finds the measurements that apply to a job."""

import math
from collections.abc import Iterable

from fleetplan.solver.inputs.sizing.gpu import format_on
from fleetplan.solver.inputs.sizing.serving import USUAL_TOKENS_PER_SECOND_PER_USER, changed, tpot_limit_ms
from fleetplan.v1 import Catalog, Inference, Measurement, System

_MATCH = math.log(1.25)  # Lengths and limits within a quarter of each other count as the same job.


def job_of(row: Measurement, rest: Inference) -> Inference:
    """What was measured, with all that the row does not state taken from `rest`."""
    return changed(
        rest,
        input_tokens=row.input_tokens,
        output_tokens=row.output_tokens,
        max_ttft_ms=row.max_ttft_ms or None,
        max_tpot_ms=row.max_tpot_ms or None,
        min_tokens_per_second_per_user=None,
        max_gpus_per_replica=row.max_gpus_per_replica or rest.max_gpus_per_replica or None,
    )


def gaps(row: Measurement, job: Inference) -> list[float]:
    """How far apart their lengths and their limits on each token are, as logarithms.

    A measurement with no limit also applies to a job with the default one. Without it, the estimate would
    go uncorrected, and the limit could seem to raise the rate.
    """
    limit = min(tpot_limit_ms(job), 1e9)
    unstated = limit if limit == 1000 / USUAL_TOKENS_PER_SECOND_PER_USER else 1e9
    pairs = (
        (row.input_tokens, job.input_tokens),
        (row.output_tokens, job.output_tokens),
        (row.max_tpot_ms or unstated, limit),
    )
    return [abs(math.log(measured / asked)) for measured, asked in pairs]


def nearest(rows: Iterable[Measurement], job: Inference, system: System) -> Measurement | None:
    """The closest measurement of the job's model, in the format that the system runs it in."""
    wanted = (job.model, system.id, format_on(system, job.precision))
    same = [row for row in rows if (row.model, row.system, format_on(system, row.precision)) == wanted]

    def distance(row: Measurement) -> tuple[float, bool, float, bool]:
        too_large = row.gpus_per_replica > (job.max_gpus_per_replica or math.inf)
        return sum(gaps(row, job)), not row.max_tpot_ms, abs(row.max_ttft_ms - job.max_ttft_ms), too_large

    return min(reversed(same), key=distance, default=None)  # Of equals, the last wins.


def matching_round(catalog: Catalog, job: Inference) -> list[tuple[System, Measurement]]:
    """The catalog's measurements at these lengths and limits, one for each system, from one round.

    Software can double a rate between rounds, so results of two rounds would misrank their systems. The last
    round with the job's precision is taken, or else the last. A system's row may be of another precision.
    """
    close = [row for row in catalog.measurements if row.model == job.model and max(gaps(row, job)) <= _MATCH]
    names = dict.fromkeys(row.benchmark_round for row in reversed(close))
    rounds = [[row for row in close if row.benchmark_round == name] for name in names]
    rows = max(
        rounds, key=lambda rows: any(nearest(rows, job, system) for system in catalog.systems), default=[]
    )
    last = {row.system: row for row in rows}
    return [
        (system, nearest(rows, job, system) or last[system.id])
        for system in catalog.systems
        if system.id in last
    ]
