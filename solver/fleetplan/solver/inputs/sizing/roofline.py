"""What fits in a GPU, and how long one step through the model takes, for many layouts at once.

A layout cuts the layers into `stages`. In each stage, attention and the shared weights are split over
`tensor` GPUs. Several such groups serve different requests, and the routed experts are spread over them all.
Arrays are [layout, 1], so that they broadcast against batches. Bytes are those of one GPU.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from fleetplan.solver.arrays import Bools, Floats
from fleetplan.solver.inputs.sizing.fitted import ServingFit
from fleetplan.solver.inputs.sizing.gpu import Gpu
from fleetplan.solver.inputs.sizing.shape import BF16, BYTES, FP4, FP8, Shape
from fleetplan.v1 import Inference, KvOffload

# The public data cannot tell these apart from the fitted figures, so they are assumed.
_LINK_EFFICIENCY = 0.7
_SCALE_OUT_DELAY = 3  # An exchange between domains waits this many times as long.
_PIPELINE_EFFICIENCY = 0.85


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


class StepTime(NamedTuple):
    seconds: Floats
    computing: Floats  # The part of it that arithmetic bounds.


class Roofline:
    """The roofline model of a job: each kernel is bound by its arithmetic or by the bytes that it reads."""

    def __init__(
        self, shape: Shape, gpu: Gpu, job: Inference, layouts: Sequence[ReplicaLayout], fit: ServingFit
    ) -> None:
        self.shape, self.gpu, self.job, self.fit = shape, gpu, job, fit
        self.gpus, self.tensor, self.stages = np.array(layouts, float).reshape(-1, 3).T[:, :, None]
        self.width = self.gpus / self.stages
        self.groups = self.width / self.tensor
        self.new_tokens = max(1.0, job.input_tokens * (1 - job.cached_prompt_fraction))
        self.tier = TIERS.get(job.kv_offload)

        self.shared_bytes = (shape.shared + shape.table) * BYTES[job.precision] / self.tensor
        self.routed_bytes = shape.routed * BYTES[shape.expert_format(job.precision)] / self.width
        weights = self.shared_bytes + self.routed_bytes + shape.table * BYTES[job.precision] / self.tensor
        self.free_bytes = gpu.memory - weights / self.stages
        # A head's cache cannot be split, so a group with more GPUs than KV heads holds copies.
        self.copies = np.maximum(1, self.tensor / shape.kv_heads)
        self.request_bytes = self.kv_bytes(job.input_tokens + job.output_tokens)
        asked = job.min_kv_cache_gb * 1e9 * self.copies / self.gpus
        self.spill = np.maximum(asked, self.groups * self.request_bytes) - self.free_bytes
        self.fits: Bools = (self.free_bytes > 0) & (self.spill <= (self.tier.size if self.tier else 0))

    def kv_bytes(self, context: float) -> Floats:
        """What one request takes, on average over the GPUs."""
        size = self.shape.kv_elements(context) * BYTES[self.job.kv_precision]
        return np.asarray(size * self.copies / self.width)

    def step(self, decoding: Floats, prompts: Floats) -> StepTime:
        """A step that adds a token to `decoding` requests, and reads `prompts` prompts or a part of one."""
        shape, job, fit = self.shape, self.job, self.fit
        matmul, experts, attention = self._speeds
        prefill = prompts * self.new_tokens
        tokens = decoding + prefill
        context = job.input_tokens + job.output_tokens / 2
        touched = 1 - (1 - shape.routed_share) ** tokens
        kernels = (  # Seconds of arithmetic, and bytes read.
            ((2 * shape.shared * tokens + 2 * shape.table * decoding) / matmul, self.shared_bytes),
            (2 * shape.routed * shape.routed_share * tokens / experts, self.routed_bytes * touched),
            (
                shape.attention_flops(context, decoding=True) * decoding / attention,
                self.kv_bytes(context) * decoding,
            ),
        )
        computing = shape.attention_flops(job.input_tokens - self.new_tokens / 2) * prefill / attention
        scheduling = fit.request_us * 1e-6 * decoding / self.groups
        seconds = computing + scheduling + self._waiting + self._moving * tokens
        for arithmetic, read in kernels:
            # Real kernels round the roofline's corner.
            both = np.hypot(arithmetic, read / (self.gpu.bandwidth * fit.bandwidth))
            seconds = seconds + both
            computing = computing + arithmetic * arithmetic / (both + 1e-30)
        return StepTime(seconds / self._busy + self.offloading(decoding, prompts), computing)

    def offloading(self, decoding: Floats, prompts: Floats) -> Floats | float:
        """The seconds spent on KV cache. It crosses once, and what a GPU cannot hold in every step."""
        if not self.tier:
            return 0.0
        streamed = np.maximum(0, decoding * self.request_bytes - self.free_bytes)
        return np.where(self.spill > 0, (prompts * self.request_bytes + streamed) / self.tier.bandwidth, 0)

    @cached_property
    def _speeds(self) -> list[Floats]:
        """The FLOPS that a stage reaches in shared weights, in routed experts and in attention."""
        gpu, job, fit = self.gpu, self.job, self.fit
        # Where 4-bit experts meet a GPU without FP4, they are unpacked to 16 bits.
        unpacked = self.shape.expert_format(job.precision) == FP4 and not gpu.flops[FP4]
        scattered = max(1, self.shape.model.experts) ** fit.scattering
        shares = (
            (job.precision, fit.matmul),
            (BF16 if unpacked else job.precision, fit.matmul / scattered),
            (FP8 if job.kv_precision != BF16 and gpu.flops[FP8] else BF16, fit.attention),
        )
        return [gpu.speed(precision, fit.narrowing) * share * self.width for precision, share in shares]

    @cached_property
    def _moving(self) -> Floats:
        """Seconds for each token, whose activations pass through memory and between GPUs in every layer."""
        gpu, model = self.gpu, self.shape.model
        memory = self.tensor * self.fit.activation_bytes / gpu.bandwidth
        # Two all-reduces of 16-bit values in a group. Between groups, 8 bits go to an expert and 16 return.
        reducing = 8 * (self.tensor - 1) / np.where(self.tensor > gpu.domain, gpu.scale_out, gpu.nvlink)
        inside = np.minimum(1, gpu.domain / self.width)
        routed = 3 * self.shape.experts_per_token * (1 - 1 / self.groups)
        links = (reducing + routed * (inside / gpu.nvlink + (1 - inside) / gpu.scale_out)) / _LINK_EFFICIENCY
        return np.asarray(model.layers * model.hidden_size * (memory + links) / self.width)

    @cached_property
    def _waiting(self) -> Floats:
        """Seconds that a step takes however little it does."""
        exchanges = np.log2(self.width) * np.where(self.width > self.gpu.domain, _SCALE_OUT_DELAY, 1)
        layer_us = self.fit.layer_us + self.fit.exchange_us * exchanges
        return np.asarray(self.shape.model.layers * layer_us * 1e-6)

    @cached_property
    def _busy(self) -> Floats:
        return np.where(self.stages > 1, _PIPELINE_EFFICIENCY, 1.0)
