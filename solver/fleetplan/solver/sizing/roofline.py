"""What fits in a GPU, and how long one step through the model takes, for many layouts at once.

A layout cuts the layers into `stages`. In each, attention and the shared weights are split over `tensor` GPUs.
Several such groups serve different requests, and the routed experts are spread over them all.
Arrays are [layout, 1], so that they broadcast against batches.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fleetplan.solver.arrays import Bools, Floats
from fleetplan.solver.sizing.fitted import ServingFit
from fleetplan.solver.sizing.gpu import Gpu
from fleetplan.solver.sizing.shape import BF16, BYTES, FP4, FP8, Shape
from fleetplan.v1 import Inference, KvOffload

# Nothing in the public data measures these, so they are assumed.
_LINK_EFFICIENCY = 0.7
_SCALE_OUT_DELAY = 3  # An exchange between domains waits this many times as long.
_PIPELINE_EFFICIENCY = 0.85


class Tier(NamedTuple):
    """One GPU's share of a place for KV cache."""

    name: str
    size: float
    bandwidth: float


TIERS = {
    KvOffload.KV_OFFLOAD_CPU: Tier("CPU memory", 200e9, 50e9),
    KvOffload.KV_OFFLOAD_NVME: Tier("NVMe", 3000e9, 6e9),
}


class Layout(NamedTuple):
    gpus: int
    tensor: float
    stages: int = 1


@dataclass(frozen=True)
class Step:
    seconds: Floats
    computing: Floats  # The part of it that arithmetic bounds.


class Roofline:
    def __init__(
        self, shape: Shape, gpu: Gpu, job: Inference, layouts: Sequence[Layout], fit: ServingFit
    ) -> None:
        self.shape, self.gpu, self.job, self.fit = shape, gpu, job, fit
        self.gpus, self.tensor, self.stages = np.array(layouts, float).T[:, :, None]
        self.width = self.gpus / self.stages
        self.groups = self.width / self.tensor
        self.new_tokens = max(1.0, job.input_tokens * (1 - job.cached_prompt_fraction))
        self.tier = TIERS.get(job.kv_offload)

        self.expert_format = shape.expert_format(job.precision)
        self.shared_bytes = (shape.shared + shape.table) * BYTES[job.precision] / self.tensor
        self.routed_bytes = shape.routed * BYTES[self.expert_format] / self.width
        weights = self.shared_bytes + self.routed_bytes + shape.table * BYTES[job.precision] / self.tensor
        self.room = gpu.memory - weights / self.stages
        # A head's cache cannot be split, so a group with more GPUs than KV heads holds copies.
        self.copies = np.maximum(1, self.tensor / shape.kv_heads)

    def kv_bytes(self, context: float) -> Floats:
        """What a request takes of each GPU, on average."""
        return self.shape.kv_elements(context) * BYTES[self.job.kv_precision] * self.copies / self.width

    @property
    def request_bytes(self) -> Floats:
        return self.kv_bytes(self.job.input_tokens + self.job.output_tokens)

    @property
    def spill(self) -> Floats:
        """The KV cache that a GPU must have room for, less the room that it has."""
        asked = self.job.min_kv_cache_gb * 1e9 * self.copies / self.gpus
        return np.maximum(asked, self.groups * self.request_bytes) - self.room

    @property
    def fits(self) -> Bools:
        return (self.room > 0) & (self.spill <= (self.tier.size if self.tier else 0))

    def step(self, decoding: Floats, prompts: Floats) -> Step:
        """A step that adds a token to `decoding` requests, and reads `prompts` prompts or a part of one."""
        shape, gpu, job, fit = self.shape, self.gpu, self.job, self.fit
        prefill = prompts * self.new_tokens
        tokens = decoding + prefill
        context = job.input_tokens + job.output_tokens / 2

        # Where 4-bit weights meet a GPU without FP4, they are unpacked to 16 bits.
        unpacked = self.expert_format == FP4 and not gpu.flops[FP4]
        matmul = gpu.flops[job.precision] * fit.matmul * self.width
        experts = gpu.flops[BF16 if unpacked else job.precision] * fit.expert_matmul * self.width
        attention = (
            ((job.kv_precision != BF16 and gpu.flops[FP8]) or gpu.flops[BF16]) * fit.attention * self.width
        )
        touched = 1 - (1 - shape.routed_share) ** tokens
        kernels = (  # Seconds of arithmetic, and bytes read.
            (2 * (shape.shared * tokens + shape.table * decoding) / matmul, self.shared_bytes),
            (2 * shape.routed * shape.routed_share * tokens / experts, self.routed_bytes * touched),
            (
                decoding * shape.attention_flops(context, decoding=True) / attention,
                decoding * self.kv_bytes(context),
            ),
        )
        computing = prefill * shape.attention_flops(job.input_tokens - self.new_tokens / 2) / attention
        seconds = computing + self._moving(tokens) + self.offloading(decoding, prompts)
        for arithmetic, read in kernels:
            # Real kernels round the roofline's corner.
            both = np.hypot(arithmetic, read / (gpu.bandwidth * fit.bandwidth))
            seconds = seconds + both
            computing = computing + arithmetic**2 / np.maximum(both, 1e-30)
        return Step(seconds / np.where(self.stages > 1, _PIPELINE_EFFICIENCY, 1), computing)

    def _moving(self, tokens: Floats) -> Floats:
        """Activations pass through memory, and between GPUs, in every layer."""
        gpu, fit, model, chosen = self.gpu, self.fit, self.shape.model, self.shape.experts_per_token
        elements = tokens * model.hidden_size / self.width
        memory = elements * (self.tensor + chosen) * fit.activation_bytes / gpu.bandwidth

        # Two all-reduces of 16-bit values in a group. Between groups, 8 bits go to each expert and 16 return.
        reducing = 8 * (self.tensor - 1) / np.where(self.tensor > gpu.domain, gpu.scale_out, gpu.nvlink)
        outside = np.maximum(0, 1 - gpu.domain / self.width)
        routing = 3 * chosen * (1 - 1 / self.groups) * ((1 - outside) / gpu.nvlink + outside / gpu.scale_out)
        links = elements * (reducing + routing) / _LINK_EFFICIENCY

        waiting = fit.exchange_us * np.log2(self.width) * np.where(outside > 0, _SCALE_OUT_DELAY, 1)
        seconds: Floats = model.layers * (memory + links + (fit.layer_us + waiting) * 1e-6)
        return seconds

    def offloading(self, decoding: Floats, prompts: Floats) -> Floats | float:
        """Each request's cache crosses to the tier once. What GPU memory cannot hold crosses in every step."""
        if not self.tier:
            return 0.0
        streamed = np.maximum(0, decoding * self.request_bytes - self.room)
        return np.where(self.spill > 0, (prompts * self.request_bytes + streamed) / self.tier.bandwidth, 0)
