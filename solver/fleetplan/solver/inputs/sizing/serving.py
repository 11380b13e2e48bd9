"""Finds the best replica for a job: each layout at the largest batch that memory and latency allow."""

import math
import pickle
from collections.abc import Iterator
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np

from fleetplan.solver.arrays import Floats
from fleetplan.solver.inputs.sizing.fitted import ServingFit, fitted
from fleetplan.solver.inputs.sizing.gpu import Gpu
from fleetplan.solver.inputs.sizing.roofline import ReplicaLayout, Roofline
from fleetplan.solver.inputs.sizing.shape import Shape
from fleetplan.v1 import Bound, Inference, Serving, Speculation, System

_NEAR_ENOUGH = 0.95  # A large replica is hard to place and to spare, so a small one this near the best wins.
_WORTH_LISTING = 1.05  # What a size that takes most of a rack must gain over smaller ones in its GPUs.
_WORTH_SPANNING = 1.25  # What spanning domains must gain over a replica that keeps to one.
USUAL_TOKENS_PER_SECOND_PER_USER = 20  # For a workload that gives no limit on each token.
HEADROOM = 0.8  # For nearly every request to keep a limit, the mean must stay at this share of it.
_POOL_BALANCE = 0.9  # Separate pools for prefill and decode are never both full.
_MAX_BATCH_PER_GPU = 2048
_PREFILL_TOKENS = 8192  # What a group in a prefill pool takes in one step.
_POOL_SIZES = (16, 32, 48, 64)  # A pool lies inside a replica, so it need not tile a domain.
_DRAFTS = (0, 1, 3)  # The numbers of drafted tokens to try.
_STEPS = np.linspace(0, 1, 16)


class Replica(NamedTuple):
    """One copy of a model, at the batch at which it runs."""

    gpus: int
    rate: float  # Output tokens a second for each GPU.
    bound: Bound.ValueType
    requests: float
    ttft: float  # Seconds, as is `tpot`.
    tpot: float
    offloading: float  # The share of the time that moving KV cache to and from a slower tier takes.
    fewest: int  # The GPUs that would merely hold the model.
    layout: ReplicaLayout  # With separate pools, that of a decode pool.
    prefill_layout: ReplicaLayout | None = None

    @property
    def disaggregated(self) -> bool:
        return self.prefill_layout is not None


def changed(job: Inference, **fields: Any) -> Inference:
    """A copy with these fields set, or cleared by None."""
    return Inference(**{field.name: value for field, value in job.ListFields()} | fields)


def tpot_limit_ms(job: Inference) -> float:
    speed = job.min_tokens_per_second_per_user
    return job.max_tpot_ms or (1000 / speed if speed else math.inf)


def batch_within(roofline: Roofline, limit: Floats | float, *, together: bool) -> Floats:
    """The largest batch of each layout that takes no more than `limit` seconds for a token, or 0."""
    batches = roofline.groups * (_most_requests(roofline) / roofline.groups) ** _STEPS
    times = roofline.token(batches, together=together).seconds
    # The time rises with the batch, so this adds up the part of each interval that keeps the limit.
    kept = np.clip((limit - times[:, :-1]) / np.maximum(np.diff(times), 1e-12), 0, 1)
    batch = roofline.groups + (kept * np.diff(batches)).sum(axis=1, keepdims=True)
    return np.where(times[:, :1] <= limit, batch, 0)


def prefill_step(roofline: Roofline, max_ttft: float) -> tuple[Floats, Floats]:
    """The prompts that a prefill pool reads in one step, and the seconds that this takes."""
    in_time = max_ttft / roofline.step(0.0, roofline.groups).seconds / 2
    prompts = roofline.groups * np.maximum(1, np.minimum(_PREFILL_TOKENS / roofline.new_tokens, in_time))
    return prompts, roofline.step(0.0, prompts).seconds


def _requests_held(roofline: Roofline) -> Floats:
    return np.asarray(np.maximum(roofline.groups, roofline.free_bytes / roofline.request_bytes))


def _most_requests(roofline: Roofline) -> Floats:
    """The largest batch of each layout, if nobody waits."""
    return np.asarray(np.minimum(_requests_held(roofline), _MAX_BATCH_PER_GPU * roofline.width))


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
        drafts = _DRAFTS if job.speculation == Speculation.SPECULATION_ON else (0,)
        layouts = [row._replace(drafts=count) for row in layouts if row.gpus <= largest for count in drafts]
        self.roofline = Roofline(shape, gpu, job, layouts, fit)
        self.max_tpot = tpot_limit_ms(job) / 1000 * HEADROOM
        self.max_ttft = (job.max_ttft_ms or math.inf) / 1000 * HEADROOM

    def best(self) -> Replica | None:
        """The smallest replica that comes near the best rate."""
        replicas = self.replicas
        top = max((row.rate for row in replicas), default=0)
        inside = max((row.rate for row in replicas if row.gpus <= self.gpu.domain), default=0)
        enough = _NEAR_ENOUGH * (top if top > _WORTH_SPANNING * inside else inside)
        near = [row for row in replicas if row.rate >= enough]
        return min(near, key=lambda row: (row.gpus, row.disaggregated), default=None)

    def menu(self, largest: int) -> dict[int, float]:
        """By size up to the largest, its rate as a share of that one's.

        A size is listed if it does more than smaller ones would in the same GPUs. So 64 GPUs at 0.9 are worth
        listing beside 48 at 1, if the 16 that those leave could only run at 0.3.
        """
        part_racks = [size for size in self.gpu.part_rack_sizes() if size < largest]
        replicas = sorted([*self.replicas, *self._replicas_of(part_racks)], key=lambda row: row.rate)
        rates = {row.gpus: row.rate for row in replicas}
        menu: dict[int, float] = {}
        for size in sorted(size for size in rates if size <= largest and largest in rates):
            share = min(round(rates[size] / rates[largest], 3), 1)
            margin = _WORTH_LISTING if size in part_racks else 1
            if share > round(_most_work(menu, size) / size, 6) * margin:
                menu[size] = share
        return menu or {largest: 1}

    @cached_property
    def replicas(self) -> list[Replica]:
        return self._replicas_of(self.sizes)

    def _replicas_of(self, sizes: list[int]) -> list[Replica]:
        """The best replica of each size, with prefill and decode together, and apart."""
        replicas = []
        if sizes and self.job.serving != Serving.SERVING_DISAGGREGATED:
            replicas += [row for row in self._decoders(together=True) if row.gpus in sizes]
        if sizes and self.job.serving != Serving.SERVING_TOGETHER and sizes[-1] > 1:
            replicas += self._disaggregated(sizes)
        return replicas

    def least_limits_ms(self) -> tuple[float, float]:
        """The lowest limits on the first token, and on each token, that any layout could keep."""
        each = self.roofline.token(self.roofline.groups, together=False).seconds
        return self._reading.min() * 1000 / HEADROOM, each.min() * 1000 / HEADROOM

    @cached_property
    def _reading(self) -> Floats:
        """The seconds in which each group reads one prompt."""
        return self.roofline.step(0.0, self.roofline.groups).seconds

    def _decoders(self, *, together: bool) -> list[Replica]:
        """The best layout of each size, which reads its own prompts if prefill and decode are `together`."""
        roofline = self.roofline
        reading = self._reading if together else 0.0
        # A new request waits for the step that is under way.
        limit = np.minimum(self.max_tpot, self.max_ttft - reading) if together else self.max_tpot
        held, largest = _requests_held(roofline), _most_requests(roofline)
        batch = batch_within(roofline, limit, together=together)

        # Memory is what bounds the rate if it caps the batch, and twice the batch would be more efficient.
        token = roofline.token(np.maximum(batch, 1) * (1, 2), together=together)
        seconds, doubled = token.seconds[:, :1], token.seconds[:, 1:]
        bound = np.where(token.computing[:, :1] > seconds / 2, Bound.BOUND_COMPUTE, Bound.BOUND_BANDWIDTH)
        bound[(batch >= held * 0.999) & (2 * seconds > 1.1 * doubled)] = Bound.BOUND_MEMORY
        bound[batch < largest * 0.999] = Bound.BOUND_LATENCY
        rate = batch / seconds / roofline.width
        prompts = batch * roofline.gained / self.job.output_tokens if together else 0.0
        offloading = roofline.offloading(batch, prompts) / roofline.gained / seconds
        figures = np.hstack([rate, batch * roofline.stages, seconds + reading, seconds, offloading])
        rows = np.argsort(rate[:, 0])[np.count_nonzero(rate == 0) :].tolist()
        best = {roofline.layouts[row].gpus: row for row in rows}
        replicas = []
        for gpus, row in best.items():
            per_gpu, requests, ttft, tpot, offloaded = figures[row].tolist()
            why, layout = Bound.ValueType(int(bound[row, 0])), roofline.layouts[row]
            replicas.append(Replica(gpus, per_gpu, why, requests, ttft, tpot, offloaded, self.fewest, layout))
        return replicas

    def _disaggregated(self, sizes: list[int]) -> Iterator[Replica]:
        """For each size, the best split into whole decode and prefill pools. The slower side counts."""
        job = self.job
        if not (decoders := self._decoders(together=False)):
            return
        size, made = np.array([(row.gpus, row.gpus * row.rate) for row in decoders]).T
        layouts = [layout for layout in self.roofline.layouts if not layout.drafts]
        roofline = Roofline(self.roofline.shape, self.gpu, job, layouts, self.roofline.fit)
        prompts, prefill = prefill_step(roofline, self.max_ttft)
        handed_over = prompts * roofline.kv_bytes(job.input_tokens)
        for gpus in sizes:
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
                    prefill_layout=layouts[layout],
                )


def _most_work(menu: dict[int, float], gpus: int) -> float:
    """The most that replicas from a menu can do in so many GPUs, in GPUs at the best rate."""
    most = [0.0]
    for room in range(1, gpus + 1):
        ways = [most[room - size] + size * share for size, share in menu.items() if size <= room]
        most.append(max(ways, default=0.0))
    return most[gpus]


def _layouts(shape: Shape, gpu: Gpu, gpus: int) -> Iterator[ReplicaLayout]:
    """The layouts to try: one stage, or a stage in each domain. Only experts gain from several groups."""
    for stages in {1, gpu.domains(gpus)}:
        width = gpus / stages
        if stages <= shape.model.layers:
            grouped = [size for size in (1, 2, 4, 8) if shape.routed and size < width and width % size == 0]
            yield from (ReplicaLayout(gpus, tensor, stages) for tensor in (*grouped, width))


def replica_search(shape: Shape, system: System, job: Inference, gpus: int) -> ReplicaSearch:
    """The search for a job on a system, with that system's fitted efficiencies."""
    fit = fitted().serving_on(system.id, shape, job.precision)
    return _search_of(pickle.dumps((shape, Gpu.of(system), job, fit, gpus)))


@lru_cache(maxsize=256)
def _search_of(pickled: bytes) -> ReplicaSearch:
    """The search with these arguments. It is cached because a study sizes its workloads for each variant."""
    return ReplicaSearch(*pickle.loads(pickled))
