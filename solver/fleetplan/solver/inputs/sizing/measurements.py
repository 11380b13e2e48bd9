"""Finds the measurements that apply to a job."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

from fleetplan.solver.inputs.sizing.gpu import format_on
from fleetplan.solver.inputs.sizing.serving import USUAL_TOKENS_PER_SECOND_PER_USER, changed, tpot_limit_ms
from fleetplan.v1 import Inference, Measurement, System

_MATCH = math.log(1.25)  # Lengths and limits within a quarter of each other count as the same job.
_SAME_LENGTH = math.log(1.05)  # The mean lengths of the runs in one sweep differ a little.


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
        speculation=row.speculation or rest.speculation,
        serving=row.serving or rest.serving,
    )


def gaps(row: Measurement, job: Inference) -> list[float]:
    """How far apart their lengths and their limits on each token are, as logarithms.

    A measurement with no limit also applies to a job with the default one, or a looser one. Otherwise the
    estimate would go uncorrected, and the limit could seem to raise the rate.
    """
    limit = min(tpot_limit_ms(job), 1e9)
    unstated = limit if limit >= 1000 / USUAL_TOKENS_PER_SECOND_PER_USER else 1e9
    return [*_length_gaps(row, job), abs(math.log((row.max_tpot_ms or unstated) / limit))]


def has_lengths_of(row: Measurement, job: Inference) -> bool:
    return max(_length_gaps(row, job)) <= _MATCH


def _length_gaps(row: Measurement, other: Inference | Measurement) -> tuple[float, float]:
    prompts, answers = row.input_tokens / other.input_tokens, row.output_tokens / other.output_tokens
    return abs(math.log(prompts)), abs(math.log(answers))


def with_curves_read(rows: Sequence[Measurement], job: Inference) -> list[Measurement]:
    """The rows, after one more for each curve that passes the job's limit on each token.

    Between two of its points, the logarithm of a curve's rate is taken to fall in step with the speed.
    """
    limit, read = tpot_limit_ms(job), []
    for curve in _curves(rows):
        for fast, slow in pairwise(curve):
            if fast.max_tpot_ms < limit < slow.max_tpot_ms:
                share = (1 / limit - 1 / slow.max_tpot_ms) / (1 / fast.max_tpot_ms - 1 / slow.max_tpot_ms)
                fall = fast.output_tokens_per_second_per_gpu / slow.output_tokens_per_second_per_gpu
                point = Measurement()
                point.CopyFrom(slow)
                point.max_tpot_ms = limit
                point.output_tokens_per_second_per_gpu *= fall**share
                read.append(point)
    return [*sorted(read, key=lambda row: row.output_tokens_per_second_per_gpu), *rows]


def _curves(rows: Iterable[Measurement]) -> Iterator[list[Measurement]]:
    """The sets of rows that differ only in their limit on each token, each from its fastest."""
    setups: defaultdict[tuple[object, ...], list[list[Measurement]]] = defaultdict(list)
    for row in sorted((row for row in rows if row.max_tpot_ms), key=lambda row: row.max_tpot_ms):
        work = row.model, row.system, row.precision, row.benchmark_round, row.max_ttft_ms
        curves = setups[*work, row.gpus_per_replica, row.speculation, row.serving]
        if same := [curve for curve in curves if max(_length_gaps(row, curve[0])) <= _SAME_LENGTH]:
            same[0].append(row)
        else:
            curves.append([row])
    return (curve for curves in setups.values() for curve in curves if len(curve) > 1)


def nearest(rows: Iterable[Measurement], job: Inference, system: System) -> Measurement | None:
    """The closest measurement of the job's model, in the format that the system runs it in."""
    wanted = (job.model, system.id, format_on(system, job.precision))
    same = [row for row in rows if (row.model, row.system, format_on(system, row.precision)) == wanted]

    def distance(row: Measurement) -> tuple[float, bool, float, bool]:
        too_large = row.gpus_per_replica > (job.max_gpus_per_replica or math.inf)
        return sum(gaps(row, job)), not row.max_tpot_ms, abs(row.max_ttft_ms - job.max_ttft_ms), too_large

    return min(reversed(same), key=distance, default=None)  # Of equals, the last wins.


def matching_round(
    published: Sequence[Measurement], systems: Sequence[System], job: Inference
) -> list[tuple[System, Measurement]]:
    """Of the job's model's measurements, those at its lengths and limits: one round's, one for each system.

    Software can double a rate between rounds, so results of two rounds would misrank their systems. The last
    round with the job's precision is taken, or else the last. A system's row may be of another precision.
    """
    of_job = [row for row in published if has_lengths_of(row, job)]
    close = [row for row in with_curves_read(of_job, job) if max(gaps(row, job)) <= _MATCH]
    names = dict.fromkeys(row.benchmark_round for row in reversed(of_job))
    rounds = [rows for name in names if (rows := [row for row in close if row.benchmark_round == name])]
    rows = max(rounds, key=lambda rows: any(nearest(rows, job, system) for system in systems), default=[])
    of_system = {row.system: row for row in sorted(rows, key=lambda row: -sum(gaps(row, job)))}
    return [
        (system, nearest(rows, job, system) or of_system[system.id])
        for system in systems
        if system.id in of_system
    ]
