"""What fits in a GPU, and how long one step through the model takes, for many layouts at once.

A layout cuts the layers into `stages`. In each stage, attention and the shared weights are split over
`tensor` GPUs. Several such groups serve different requests, and the routed experts are spread over them all.
Arrays are [layout, 1], so that they broadcast against batches. Bytes are those of one GPU.
"""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from fleetplan.solver.arrays import Bools, Floats
from fleetplan.solver.inputs.sizing.fitted import ServingFit
from fleetplan.solver.inputs.sizing.gpu import Gpu
from fleetplan.solver.inputs.sizing.shape import BF16, BYTES, FP4, FP8, KvCache, Shape
from fleetplan.v1 import Inference, KvOffload, Precision

# The public data cannot tell these apart from the fitted figures, so they are assumed.
_LINK_EFFICIENCY = 0.7
_SCALE_OUT_DELAY = 3  # An exchange between domains waits this many times as long.
_PIPELINE_EFFICIENCY = 0.85
_ACCEPTED = 0.75  # The chance that a drafted token is right, if those before it were.


class OffloadTier(NamedTuple):
    """One GPU's share of a place for KV cache."""

    name: str
    size: float
    bandwidth: float


TIERS = {
    KvOffload.KV_OFFLOAD_CPU: OffloadTier("CPU memory", 200e9, 50e9),
    KvOffload.KV_OFFLOAD_NVME: OffloadTier("NVMe", 3000e9, 6e9),
}


class ReplicaLayout(NamedTuple):
    gpus: int
    tensor: float
    stages: int = 1
    drafts: int = 0  # The drafted tokens that a step checks for each request.


class StepTime(NamedTuple):
    seconds: Floats
    computing: Floats  # The part of it that arithmetic bounds.


class Roofline:
    """The roofline model of a job: each kernel is bound by its arithmetic or by the bytes that it reads."""

    def __init__(
        self, shape: Shape, gpu: Gpu, job: Inference, layouts: Sequence[ReplicaLayout], fit: ServingFit
    ) -> None:
        self.shape, self.gpu, self.job, self.layouts, self.fit = shape, gpu, job, layouts, fit
        columns = np.array(layouts, float).reshape(-1, len(ReplicaLayout._fields)).T[:, :, None]
        self.gpus, self.tensor, self.stages, self.drafts = columns
        self.width = self.gpus / self.stages
        self.groups = self.width / self.tensor
        self.gained = (1 - _ACCEPTED ** (1 + self.drafts)) / (1 - _ACCEPTED)  # By a request in a step.
        self.new_tokens = max(1.0, job.input_tokens * (1 - job.cached_prompt_fraction))
        self.tier = TIERS.get(job.kv_offload)

        each = BYTES[shape.weight_format(job.precision)] / self.tensor
        self.shared_bytes = (shape.shared + shape.table) * each  # A step reads no more of the embedding.
        self.routed_bytes = shape.routed * BYTES[shape.expert_format(job.precision)] / self.width
        self.free_bytes = gpu.memory - (shape.unrouted * each + self.routed_bytes) / self.stages
        length = job.input_tokens + job.output_tokens
        self.request_bytes = self.kv_bytes(length)
        asked = job.min_kv_cache_gb * 1e9 / shape.kv_bytes(length, job.kv_precision) / self.stages
        self.spill = np.maximum(asked, self.groups) * self.request_bytes - self.free_bytes
        self.fits: Bools = (self.free_bytes > 0) & (self.spill <= (self.tier.size if self.tier else 0))

    def kv_bytes(self, context: float, entries: Callable[[KvCache, float], float] = KvCache.kept) -> Floats:
        """What one request keeps, on average over the GPUs.

        A head's cache cannot be split, so a group with more GPUs than KV heads holds copies.
        """
        elements = sum(
            entries(cache, context) * cache.width * np.maximum(1, self.tensor / cache.heads)
            for cache in self.shape.caches
        )
        return np.asarray((elements * BYTES[self.job.kv_precision] + self.shape.state_bytes) / self.width)

    def token(self, batch: Floats, *, together: bool) -> StepTime:
        """The mean time for each token of a request. If `together`, prompts are read on the same GPUs.

        A prompt is read whole in one step, so only some steps pay for the experts that it touches.
        """
        plain = self.step(batch, 0.0)
        with_drafting = 1 + self.drafts / self.shape.model.layers
        seconds = plain.seconds * with_drafting + self.drafts * self.fit.draft_us * 1e-6
        computing = plain.computing
        if together:
            arrivals = batch * self.gained / self.job.output_tokens
            has_prompt = -np.expm1(-arrivals)  # The share of the steps, since requests end at random.
            mixed = self.step(batch, arrivals / has_prompt)
            # Only GPUs that never read prompts can use the all-to-all that is tuned for latency.
            slower_dispatch = (self.groups > 1) * self.shape.model.layers * self.fit.mixed_dispatch_us * 1e-6
            seconds = seconds + has_prompt * (mixed.seconds - plain.seconds) + slower_dispatch
            computing = computing + has_prompt * (mixed.computing - plain.computing)
        return StepTime(seconds / self.gained, computing / self.gained)

    def step(self, decoding: Floats | float, prompts: Floats | float) -> StepTime:
        """A step that checks the next tokens of `decoding` requests, and reads `prompts` prompts."""
        shape, job = self.shape, self.job
        matmul, experts, attention = self._speeds
        checked = decoding * (1 + self.drafts)
        tokens = checked + prompts * self.new_tokens
        # Groups keep in step, so those with no prompt take as long as one that has a prompt.
        prefill = np.where(prompts > 0, np.maximum(prompts, self.groups), 0) * self.new_tokens
        touched = 1 - (1 - shape.routed_share) ** tokens
        busiest = self._imbalance(touched)
        context = job.input_tokens + job.output_tokens / 2
        kernels = (  # Seconds of arithmetic, and bytes read.
            (2 * (shape.shared * (checked + prefill) + shape.table * checked) / matmul, self.shared_bytes),
            (
                2 * shape.routed * shape.routed_share * tokens * busiest / experts,
                self.routed_bytes * np.minimum(1, touched * busiest),
            ),
            (shape.attention_flops(context, decoding=True) * checked / attention, self._kv_read * decoding),
        )
        computing = shape.attention_flops(job.input_tokens - self.new_tokens / 2) * prefill / attention
        scheduling = self.fit.request_us * 1e-6 * decoding / self.groups
        seconds = computing + scheduling + self._waiting + self._moving * tokens
        for arithmetic, read in kernels:
            # Real kernels round the roofline's corner.
            both = np.sqrt(arithmetic**2 + (read / self._bandwidth) ** 2)
            seconds = seconds + both
            computing = computing + arithmetic**2 / (both + 1e-30)
        return StepTime(seconds / self._busy + self.offloading(decoding, prompts), computing)

    def offloading(self, decoding: Floats | float, prompts: Floats | float) -> Floats | float:
        """The seconds spent on KV cache. It crosses once, and what a GPU cannot hold in every step."""
        if not self.tier:
            return 0.0
        streamed = np.maximum(0, decoding * self.request_bytes - self.free_bytes)
        return np.where(self.spill > 0, (prompts * self.request_bytes + streamed) / self.tier.bandwidth, 0)

    def _imbalance(self, touched: Floats) -> Floats:
        """The work of the GPU with the busiest experts, over the mean. All the others wait for it.

        The largest of n random loads lies about sqrt(2 ln n) deviations above the mean, and a GPU's load
        deviates the more, the fewer experts it has at work.
        """
        at_work = max(1, self.shape.model.experts) * touched / self.width
        return np.asarray(1 + self.fit.imbalance * np.sqrt(np.log(self.groups) / at_work))

    @cached_property
    def _speeds(self) -> list[Floats]:
        """The FLOPS that a stage reaches in shared weights, in routed experts and in attention."""
        shape, gpu, job, fit = self.shape, self.gpu, self.job, self.fit

        def format_for(stored: Precision.ValueType) -> Precision.ValueType:
            # Where 4-bit weights meet a GPU without FP4, they are unpacked to 16 bits.
            return BF16 if stored == FP4 and not gpu.flops[FP4] else job.precision

        narrow_experts = 1 + fit.expert_width / shape.model.hidden_size
        shares = (
            (format_for(shape.weight_format(job.precision)), fit.matmul),
            (format_for(shape.expert_format(job.precision)), fit.matmul / narrow_experts),
            (FP8 if job.kv_precision != BF16 and gpu.flops[FP8] else BF16, fit.attention),
        )
        return [gpu.speed(precision, fit.narrowing) * share * self.width for precision, share in shares]

    @cached_property
    def _bandwidth(self) -> float:
        return self.gpu.bandwidth * self.fit.bandwidth

    @cached_property
    def _kv_read(self) -> Floats:
        """The bytes that a step moves for one request. A linear layer's state is also written back."""
        context = self.job.input_tokens + self.job.output_tokens / 2
        return np.asarray(self.kv_bytes(context, KvCache.read) + self.shape.state_bytes / self.width)

    @cached_property
    def _moving(self) -> Floats:
        """Seconds for each token, whose activations pass through memory and between GPUs in every layer."""
        gpu, model = self.gpu, self.shape.model
        memory = self.tensor * self.fit.activation_bytes / self._bandwidth
        # Two all-reduces of 16-bit values in a group.
        reducing = 8 * (self.tensor - 1) / np.where(self.tensor > gpu.domain, gpu.scale_out, gpu.nvlink)
        # To each other group that has one of the token's experts, 8 bits go and 16 return.
        routed = 3 * np.minimum(self.shape.experts_per_token, self.groups) * (1 - 1 / self.groups)
        inside = np.minimum(1, gpu.domain / self.width)
        links = (reducing + routed * (inside / gpu.nvlink + (1 - inside) / gpu.scale_out)) / _LINK_EFFICIENCY
        return np.asarray(model.layers * model.hidden_size * (memory + links) / self.width)

    @cached_property
    def _waiting(self) -> Floats:
        """Seconds that a step takes however little it does."""
        fit, model, domain = self.fit, self.shape.model, self.gpu.domain
        reduces = np.log2(self.tensor) * np.where(self.tensor > domain, _SCALE_OUT_DELAY, 1)
        dispatches = np.where(self.groups > 1, np.where(self.width > domain, _SCALE_OUT_DELAY, 1), 0)
        own_us = fit.layer_us + fit.expert_us * self.shape.experts_per_token
        layer_us = own_us + fit.reduce_us * reduces + fit.dispatch_us * dispatches
        return np.asarray((model.layers * layer_us + model.sparse_layers * fit.indexer_us) * 1e-6)

    @cached_property
    def _busy(self) -> Floats:
        return np.where(self.stages > 1, _PIPELINE_EFFICIENCY, 1.0)
