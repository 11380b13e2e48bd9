"""Finds the best replica for a job: each layout at the largest batch that memory and latency allow."""

import math
from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from fleetplan.solver.arrays import Floats
from fleetplan.solver.inputs.sizing.fitted import ServingFit
from fleetplan.solver.inputs.sizing.gpu import Gpu
from fleetplan.solver.inputs.sizing.roofline import ReplicaLayout, Roofline
from fleetplan.solver.inputs.sizing.shape import Shape
from fleetplan.v1 import Bound, Inference, Serving

_NEAR_ENOUGH = 0.95  # A large replica is hard to place and to spare, so a small one this near the best wins.
_WORTH_SPANNING = 1.25  # What spanning domains must gain over a replica that keeps to one.
USUAL_TOKENS_PER_SECOND_PER_USER = 20  # For a workload that gives no limit on each token.
_HEADROOM = 0.8  # For nearly every request to keep a limit, the mean must stay at this share of it.
_POOL_BALANCE = 0.9  # Separate pools for prefill and decode are never both full.
_MAX_BATCH_PER_GPU = 2048
_PREFILL_TOKENS = 8192  # What a group in a prefill pool takes in one step.
_POOL_SIZES = (16, 32, 48, 64)  # A pool lies inside a replica, so it need not tile a domain.
_STEPS = np.linspace(0, 1, 25)


class Replica(NamedTuple):
    gpus: int
    rate: float  # Output tokens a second for each GPU.
    bound: Bound.ValueType
    requests: float
    ttft: float  # Seconds, as is `tpot`.
    tpot: float
    offloading: float  # The share of the time that moving KV cache to and from a slower tier takes.
    fewest: int  # The GPUs that would merely hold the model.
    disaggregated: bool = False


def changed(job: Inference, **fields: Any) -> Inference:
    """A copy with these fields set, or cleared by None."""
    return Inference(**{field.name: value for field, value in job.ListFields()} | fields)


def tpot_limit_ms(job: Inference) -> float:
    speed = job.min_tokens_per_second_per_user
    return job.max_tpot_ms or (1000 / speed if speed else math.inf)


class ReplicaSearch:
    """Tries every layout for one job on one kind of GPU. `gpus` fixes the size of the replica."""

    def __init__(self, shape: Shape, gpu: Gpu, job: Inference, fit: ServingFit, gpus: int = 0) -> None:
        self.gpu, self.job = gpu, job
        most = gpus or job.max_gpus_per_replica or math.inf
        sizes = [gpus] if gpus else [size for size in gpu.replica_sizes() if size <= most]
        pools = {*sizes, *(size for size in (*gpu.replica_sizes(), *_POOL_SIZES) if size < sizes[-1])}
        layouts = [layout for size in sorted(pools) for layout in _layouts(shape, gpu, size)]
        fits = Roofline(shape, gpu, job, layouts, fit).fits[:, 0]
        layouts = [layout for layout, holds in zip(layouts, fits, strict=True) if holds]
        fitting = {layout.gpus for layout in layouts}
        self.fewest = min(fitting & {*sizes, *gpu.replica_sizes()}, default=0)
        largest = max(gpu.domain, 32, 2 * self.fewest, gpus)  # Past this, more domains only add traffic.
        self.sizes = [size for size in sizes if size in fitting and size <= largest]
        layouts = [layout for layout in layouts if layout.gpus <= largest]
        self.roofline = Roofline(shape, gpu, job, layouts, fit)
        self.max_tpot = tpot_limit_ms(job) / 1000 * _HEADROOM
        self.max_ttft = (job.max_ttft_ms or math.inf) / 1000 * _HEADROOM

    def best(self) -> Replica | None:
        """The smallest replica that comes near the best rate."""
        replicas = self.replicas
        top = max((row.rate for row in replicas), default=0)
        inside = max((row.rate for row in replicas if row.gpus <= self.gpu.domain), default=0)
        enough = _NEAR_ENOUGH * (top if top > _WORTH_SPANNING * inside else inside)
        near = [row for row in replicas if row.rate >= enough]
        return min(near, key=lambda row: (row.gpus, row.disaggregated), default=None)

    def menu(self, largest: int) -> dict[int, float]:
        """By size up to the largest, its rate as a share of that one's. Each beats all smaller ones."""
        rates = {row.gpus: row.rate for row in sorted(self.replicas, key=lambda row: row.rate)}
        menu: dict[int, float] = {}
        for size in sorted(size for size in rates if size <= largest and largest in rates):
            share = min(round(rates[size] / rates[largest], 3), 1)
            if share > max(menu.values(), default=0):
                menu[size] = share
        return menu or {largest: 1}

    @cached_property
    def replicas(self) -> list[Replica]:
        if not self.sizes:
            return []
        roofline = self.roofline
        replicas = []
        reading = roofline.step(0 * roofline.groups, roofline.groups).seconds  # Each group reads one prompt.
        if self.job.serving != Serving.SERVING_DISAGGREGATED:
            replicas += [row for row in self._decoders(reading) if row.gpus in self.sizes]
        if self.job.serving != Serving.SERVING_TOGETHER and self.sizes[-1] > 1:
            replicas += self._disaggregated(reading)
        return replicas

    def least_limits_ms(self) -> tuple[float, float]:
        """The lowest limits on the first token, and on each token, that any layout could keep."""
        one, none = self.roofline.groups, 0 * self.roofline.groups
        first, each = self.roofline.step(none, one).seconds.min(), self.roofline.step(one, none).seconds.min()
        return first * 1000 / _HEADROOM, each * 1000 / _HEADROOM

    def _decoders(self, reading: Floats | None) -> list[Replica]:
        """The best layout of each size. Given the time to read a prompt, every step reads its share too."""
        roofline = self.roofline
        prompts = 0.0 if reading is None else 1 / self.job.output_tokens
        held = np.maximum(roofline.groups, roofline.free_bytes / roofline.request_bytes)
        batch = largest = np.minimum(held, _MAX_BATCH_PER_GPU * roofline.width)
        if min(self.max_tpot, self.max_ttft) < math.inf:
            # A new request waits for the step that is under way.
            spare = np.full_like(held, np.inf) if reading is None else self.max_ttft - reading
            batches = roofline.groups * (largest / roofline.groups) ** _STEPS
            times = roofline.step(batches, batches * prompts).seconds
            rows = zip(np.minimum(self.max_tpot, spare)[:, 0], times, batches, strict=True)
            batch = np.array([[np.interp(*row, left=0)] for row in rows])

        # Memory is what bounds the rate if it caps the batch, and twice the batch would be more efficient.
        both = batch * (1, 2)
        step = roofline.step(both, both * prompts)
        seconds, doubled = step.seconds[:, :1], step.seconds[:, 1:]
        bound = np.where(step.computing[:, :1] > seconds / 2, Bound.BOUND_COMPUTE, Bound.BOUND_BANDWIDTH)
        bound[(batch >= held * 0.999) & (2 * seconds > 1.1 * doubled)] = Bound.BOUND_MEMORY
        bound[batch < largest * 0.999] = Bound.BOUND_LATENCY
        rate = batch / seconds / roofline.width
        ttft = seconds if reading is None else seconds + reading
        offloading = roofline.offloading(batch, batch * prompts) / seconds
        table = np.hstack([roofline.gpus, rate, bound, batch * roofline.stages, ttft, seconds, offloading])
        best = {row[0]: row for row in table[np.argsort(rate[:, 0])].tolist() if row[1] > 0}
        return [
            Replica(
                int(gpus), rate, Bound.ValueType(int(bound)), requests, ttft, tpot, offloading, self.fewest
            )
            for gpus, rate, bound, requests, ttft, tpot, offloading in best.values()
        ]

    def _disaggregated(self, reading: Floats) -> Iterator[Replica]:
        """For each size, the best split into whole decode and prefill pools. The slower side counts."""
        roofline, job = self.roofline, self.job
        if not (decoders := self._decoders(None)):
            return
        size, made = np.array([(row.gpus, row.gpus * row.rate) for row in decoders]).T
        prompts = roofline.groups * np.maximum(
            1, np.minimum(_PREFILL_TOKENS / roofline.new_tokens, self.max_ttft / reading / 2)
        )
        prefill = roofline.step(0 * prompts, prompts).seconds
        handed_over = prompts * roofline.kv_bytes(job.input_tokens)
        for gpus in self.sizes:
            link = self.gpu.nvlink if gpus <= self.gpu.domain else self.gpu.scale_out
            ttft = prefill + handed_over / link
            fed = np.where(ttft <= self.max_ttft, prompts * roofline.stages * job.output_tokens / ttft, 0)
            # The decode pools that would balance the two sides: [rounded down or up, prefill layout, decoder]
            pools = gpus * fed // (fed * size + made * roofline.gpus) + np.array([[[0]], [[1]]])
            total = np.minimum(pools * made, (gpus - pools * size) // roofline.gpus * fed) * _POOL_BALANCE
            rounding, layout, decoder = np.unravel_index(total.argmax(), total.shape)
            if (tokens := float(total.max())) > 0:
                pool = decoders[decoder]
                if pools[rounding, layout, decoder] * pool.gpus < gpus / 2:  # Most of its GPUs read prompts.
                    most_efficient = (prompts * roofline.stages / ttft / roofline.gpus).argmax()
                    is_late = not fed[most_efficient, 0] or pool.bound == Bound.BOUND_LATENCY
                    pool = pool._replace(bound=Bound.BOUND_LATENCY if is_late else Bound.BOUND_COMPUTE)
                yield pool._replace(
                    gpus=gpus,
                    rate=tokens / gpus,
                    requests=tokens * pool.tpot,
                    ttft=ttft[layout, 0],
                    disaggregated=True,
                )


def _layouts(shape: Shape, gpu: Gpu, gpus: int) -> Iterator[ReplicaLayout]:
    """The layouts to try: one stage, or a stage in each domain. Only experts gain from several groups."""
    for stages in {1, gpu.domains(gpus)}:
        width = gpus / stages
        if stages <= shape.model.layers:
            grouped = [size for size in (1, 2, 4, 8) if shape.routed and size < width and width % size == 0]
            yield from (ReplicaLayout(gpus, tensor, stages) for tensor in (*grouped, width))
