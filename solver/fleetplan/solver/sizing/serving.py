"""Finds the replica that serves a job best: each layout at the largest batch that memory and latency allow."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from fleetplan.solver.arrays import Floats
from fleetplan.solver.sizing.fitted import ServingFit
from fleetplan.solver.sizing.gpu import Gpu
from fleetplan.solver.sizing.roofline import Layout, Roofline
from fleetplan.solver.sizing.shape import Shape
from fleetplan.v1 import Bound, Inference, Serving

NEAR_ENOUGH = 0.95  # A larger replica is harder to place and to spare, so it must gain more than this leaves.
HEADROOM = 0.8  # For nearly every request to keep a limit, the mean must stay at this share of it.
_POOL_BALANCE = 0.9  # Separate pools for prefill and decode are never both full.
_MAX_BATCH_PER_GPU = 2048
_PREFILL_TOKENS = 8192  # What a group in a prefill pool takes in one step.
_STEPS = np.linspace(0, 1, 25)


@dataclass(frozen=True)
class Replica:
    gpus: int
    fewest: int  # The GPUs that would merely hold it.
    rate: float  # Output tokens a second for each GPU.
    bound: Bound.ValueType
    requests: float
    ttft: float  # Seconds, as is `tpot`.
    tpot: float
    offloaded: float  # The share of the time that moving KV cache to and from a slower tier takes.
    disaggregated: bool = False


def tpot_limit_ms(job: Inference) -> float:
    speed = job.min_tokens_per_second_per_user
    return job.max_tpot_ms or (1000 / speed if speed else math.inf)


class Server:
    """One job on one kind of GPU. `gpus` fixes the size of the replica."""

    def __init__(self, shape: Shape, gpu: Gpu, job: Inference, fit: ServingFit, gpus: int = 0) -> None:
        self.gpu, self.job = gpu, job
        most = gpus or job.max_gpus_per_replica or math.inf
        sizes = [gpus] if gpus else [size for size in gpu.replica_sizes() if size <= most]
        pools = {*sizes, *(size for size in (*gpu.replica_sizes(), 16, 32, 64) if size < sizes[-1])}
        layouts = [layout for size in sorted(pools) for layout in _layouts(shape, gpu, size)]
        fits = Roofline(shape, gpu, job, layouts, fit).fits[:, 0]
        layouts = [layout for layout, fitting in zip(layouts, fits, strict=True) if fitting]
        self.fewest = min((layout.gpus for layout in layouts if layout.gpus in sizes), default=0)
        # Past this, more domains only add traffic.
        largest = max(gpus, gpu.domain, 32, 3 * self.fewest)
        self.sizes = [size for size in sizes if self.fewest and self.fewest <= size <= largest]
        layouts = [layout for layout in layouts if layout.gpus <= largest]
        self.line = Roofline(shape, gpu, job, layouts or [Layout(1, 1)], fit)
        self.max_tpot = tpot_limit_ms(job) / 1000 * HEADROOM
        self.max_ttft = (job.max_ttft_ms or math.inf) / 1000 * HEADROOM

    def replicas(self) -> list[Replica]:
        if not self.sizes:
            return []
        if self.job.serving == Serving.SERVING_DISAGGREGATED:
            return list(self._disaggregated())
        together = [row for row in self._decoders(together=True) if row.gpus in self.sizes]
        # Separate pools keep prompts from delaying tokens, which gains nothing without a limit.
        if self.job.serving == Serving.SERVING_TOGETHER or self.max_tpot == self.max_ttft == math.inf:
            return together
        return [*together, *self._disaggregated()]

    def least_limits_ms(self) -> tuple[float, float]:
        """No layout can keep lower limits on the first token, and on each token."""
        one, none = self.line.groups, 0 * self.line.groups
        first, each = self.line.step(none, one).seconds.min(), self.line.step(one, none).seconds.min()
        return first * 1000 / HEADROOM, each * 1000 / HEADROOM

    def best(self) -> Replica | None:
        """The smallest replica that comes near the best rate."""
        replicas = self.replicas()
        enough = NEAR_ENOUGH * max((row.rate for row in replicas), default=0)
        near = [row for row in replicas if row.rate >= enough]
        return min(near, key=lambda row: (row.gpus, row.disaggregated, -row.rate), default=None)

    def _decoders(self, *, together: bool) -> list[Replica]:
        """The best layout of each size. Together, every step also reads its share of the prompts."""
        line = self.line
        prompts = 1 / self.job.output_tokens if together else 0.0
        reading = line.step(0 * line.groups, line.groups).seconds if together else 0 * line.groups
        limit = np.minimum(self.max_tpot, self.max_ttft - reading if together else np.inf) + 0 * reading

        held = np.maximum(line.groups, line.room / line.request_bytes)
        largest = np.minimum(held, _MAX_BATCH_PER_GPU * line.width)
        batch = largest
        if np.isfinite(limit).any():
            batches = line.groups * (largest / line.groups) ** _STEPS
            times = line.step(batches, batches * prompts).seconds
            batch = np.array(
                [[np.interp(*row, left=0)] for row in zip(limit[:, 0], times, batches, strict=True)]
            )
        step = line.step(batch, batch * prompts)
        rate = batch / step.seconds / line.width
        doubled = 2 * batch / line.step(2 * batch, 2 * batch * prompts).seconds / line.width

        def bound(k: int) -> Bound.ValueType:
            if batch[k, 0] < largest[k, 0] * 0.999:
                return Bound.BOUND_LATENCY
            if batch[k, 0] >= held[k, 0] * 0.999 and doubled[k, 0] > 1.1 * rate[k, 0]:
                return Bound.BOUND_MEMORY
            computing = step.computing[k, 0] > step.seconds[k, 0] / 2
            return Bound.BOUND_COMPUTE if computing else Bound.BOUND_BANDWIDTH

        offloaded = line.offloading(batch, batch / self.job.output_tokens) / step.seconds
        return [
            Replica(
                gpus=int(line.gpus[k, 0]),
                fewest=self.fewest,
                rate=rate[k, 0],
                bound=bound(k),
                requests=batch[k, 0] * line.stages[k, 0],
                ttft=reading[k, 0] + step.seconds[k, 0],
                tpot=step.seconds[k, 0],
                offloaded=offloaded[k, 0],
            )
            for k in _best_of_each_size(line.gpus, rate)
        ]

    def _disaggregated(self) -> Iterator[Replica]:
        """For each size, the best split into whole decode and prefill pools. The slower side sets the rate."""
        line, job = self.line, self.job
        decoders = self._decoders(together=False)
        one = line.step(0 * line.groups, line.groups).seconds
        prompts = line.groups * np.maximum(
            1, np.minimum(_PREFILL_TOKENS / line.new_tokens, self.max_ttft / one / 2)
        )
        step = line.step(0 * prompts, prompts).seconds
        for gpus in self.sizes if decoders else ():
            link = self.gpu.nvlink if gpus <= self.gpu.domain else self.gpu.scale_out
            ttft = step + prompts * line.kv_bytes(job.input_tokens) / link  # The cache is then handed over.
            supply = np.where(ttft <= self.max_ttft, prompts * line.stages * job.output_tokens / ttft, 0)
            # [prefill layout, decoder, rounding]
            size, made = np.array([[[row.gpus], [row.gpus * row.rate]] for row in decoders]).swapaxes(0, 1)
            pool, fed = line.gpus[:, :, None], supply[:, :, None]
            count = np.floor(gpus * fed / (fed * size + made * pool)) + np.array([0, 1])
            total = np.minimum(count * made, np.floor((gpus - count * size) / pool) * fed)
            p, d, r = np.unravel_index(total.argmax(), total.shape)
            if total[p, d, r] > 0:
                yield replace(
                    decoders[d],
                    gpus=gpus,
                    rate=total[p, d, r] / gpus * _POOL_BALANCE,
                    requests=total[p, d, r] * _POOL_BALANCE * decoders[d].tpot,
                    ttft=ttft[p, 0],
                    disaggregated=True,
                )


def _layouts(shape: Shape, gpu: Gpu, gpus: int) -> Iterator[Layout]:
    for stages in {1, gpu.domains(gpus)}:
        width = gpus / stages
        if stages <= shape.model.layers:
            grouped = [size for size in (1, 2, 4, 8) if shape.routed and size < width and width % size == 0]
            yield from (Layout(gpus, tensor, stages) for tensor in (*grouped, width))


def _best_of_each_size(gpus: Floats, rate: Floats) -> Sequence[int]:
    best = {gpus[k, 0]: int(k) for k in np.argsort(rate[:, 0]) if rate[k, 0] > 0}
    return list(best.values())
