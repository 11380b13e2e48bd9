"""Why a system cannot run a workload, and the nearest thing that it can run."""

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

from fleetplan.schema.words import count, listing, number
from fleetplan.solver.inputs.sizing.gpu import MAX_DOMAINS, Gpu, format_on, missing_figures
from fleetplan.solver.inputs.sizing.serving import ReplicaSearch, changed, replica_search, tpot_limit_ms
from fleetplan.solver.inputs.sizing.shape import BYTES, FP4, FP8, NAMES, Shape
from fleetplan.v1 import Inference, KvOffload, Serving, System


class Refusal(NamedTuple):
    code: str
    description: str
    distance: float = 0  # How many times too slow or too large.

    @property
    def kind(self) -> int:
        """The code's rank, which is low for those that are nearest to working."""
        return ("TOO_SLOW", "DOES_NOT_FIT", "MISSING_FIGURES", "RULED_OUT").index(self.code)


def lacks_figures(system: System, missing: list[str]) -> Refusal:
    description = (
        f"{system.id} has no {listing(missing, most=8, joiner='or')}, so its rate cannot be estimated. "
        "Add them to the system, or give its throughput_per_gpu."
    )
    return Refusal("MISSING_FIGURES", description)


def cannot_serve(shape: Shape, system: System, job: Inference, gpus: int) -> Refusal:
    """Why a job has no replica on this system. A setting is suggested only if it was tried, and works."""
    finder = _RemedyFinder(shape, system, job, gpus)
    any_latency = changed(job, max_ttft_ms=None, max_tpot_ms=None, min_tokens_per_second_per_user=None)
    return finder.too_slow() if finder.search(any_latency, gpus).best() else finder.too_large(any_latency)


class _RemedyFinder:
    """Tries a refused job with other settings, to find those that would let it run."""

    def __init__(self, shape: Shape, system: System, job: Inference, gpus: int) -> None:
        self.shape, self.system, self.job, self.gpus = shape, system, job, gpus
        self.gpu = Gpu.of(system)
        self.cap = gpus or job.max_gpus_per_replica
        self.cap_field = "gpus_per_replica" if gpus else "max_gpus_per_replica"

    def search(self, job: Inference, gpus: int) -> ReplicaSearch:
        return replica_search(self.shape, self.system, job, gpus)

    def uncapped(self, job: Inference) -> int:
        """The smallest replica that serves the job, or 0."""
        replicas = self.search(changed(job, max_gpus_per_replica=None), 0).replicas if self.cap else []
        return min((replica.gpus for replica in replicas), default=0)

    def too_slow(self) -> Refusal:
        job = self.job
        asked = (job.max_ttft_ms or math.inf, tpot_limit_ms(job))
        floors = self.search(job, self.gpus).least_limits_ms()
        slack = 1.05
        while True:
            ttft, tpot = (
                max(limit, _round(low * slack, math.ceil)) for limit, low in zip(asked, floors, strict=True)
            )
            if self.search(changed(job, max_ttft_ms=ttft, max_tpot_ms=tpot), self.gpus).best():
                break
            slack *= 1.2
        limits = [f"max_ttft_ms {number(ttft)}"] if ttft > asked[0] else []
        if tpot > asked[1]:
            speed = f"min_tokens_per_second_per_user {number(_round(1000 / tpot, math.floor))}"
            limits.append(f"max_tpot_ms {number(tpot)}" if job.max_tpot_ms else speed)
        description = f"It is too slow even at its smallest batch. It can keep {listing(limits)}."
        if larger := self.uncapped(job):
            description += f" Or keep the limit, and raise {self.cap_field} to {larger}."
        distance = max(kept / limit for kept, limit in zip((ttft, tpot), asked, strict=True) if kept > limit)
        return Refusal("TOO_SLOW", description, distance)

    def too_large(self, job: Inference) -> Refusal:
        shape, gpu = self.shape, self.gpu
        most = self.gpus or max(size for size in gpu.replica_sizes() if size <= (self.cap or math.inf))
        one = shape.kv_bytes(job.input_tokens + job.output_tokens, job.kv_precision)
        weights = shape.weight_bytes(job.precision)
        cache = max(one, job.min_kv_cache_gb * 1e9)
        where = count(most, "GPU") if self.cap else f"{MAX_DOMAINS} NVLink domains"
        description = (
            f"Its {_gb(weights)} of {NAMES[job.precision]} weights and {_gb(cache)} of KV cache do not fit "
            f"{where}, with {_gb(most * gpu.memory)} to use."
        )
        if job.serving == Serving.SERVING_DISAGGREGATED:
            description += " Prefill and decode each need a copy."
        elif weights + cache < most * gpu.memory:
            description += f" A request's cache can be split over only {count(shape.kv_heads, 'GPU')}."
        larger = self.uncapped(job)
        remedies = [f"{self.cap_field} {larger}"] if larger else []
        remedies += [words for words, other in self._smaller(job) if self.search(other, self.gpus).best()][:2]
        if remedies:
            description += f" It fits with {listing(remedies, joiner='or')}."
        elif weights > most * gpu.memory:
            largest = most * gpu.memory / weights * shape.model.total_params_billions
            description += f" Choose a model of under {number(math.floor(largest))} billion parameters."
        else:
            description += " Shorten the requests, or ask for less KV cache."
        return Refusal("DOES_NOT_FIT", description, (weights + cache) / (most * gpu.memory))

    def _smaller(self, job: Inference) -> Iterator[tuple[str, Inference]]:
        for precision in (FP8, FP4):
            has_format = format_on(self.system, precision) == precision
            usable = has_format and not missing_figures(self.system, precision)
            if usable and BYTES[precision] < BYTES[job.precision]:
                yield f"precision {NAMES[precision].lower()}", changed(job, precision=precision)
        if job.serving == Serving.SERVING_DISAGGREGATED:
            yield "serving together", changed(job, serving=Serving.SERVING_TOGETHER)
        yield "kv_offload cpu", changed(job, kv_offload=KvOffload.KV_OFFLOAD_CPU)
        yield "kv_offload nvme", changed(job, kv_offload=KvOffload.KV_OFFLOAD_NVME)


def _round(value: float, direction: Callable[[float], int]) -> float:
    """The value, rounded up or down to two digits."""
    step = 10.0 ** (math.floor(math.log10(value)) - 1)
    return direction(value / step) * step


def _gb(size: float) -> str:
    return f"{number(round(size / 1e9, 0 if size > 1e10 else 2))} GB"
