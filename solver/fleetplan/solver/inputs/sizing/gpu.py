"""One GPU of a system, in bytes and seconds, and the sizes that a replica on it may have."""

import math
from dataclasses import dataclass

from fleetplan.solver.inputs.sizing.shape import BF16, FP4, FP8
from fleetplan.v1 import Precision, System

FIGURES = (
    "hbm_gb_per_gpu",
    "hbm_tb_per_second",
    "bf16_pflops_per_gpu",
    "fp8_pflops_per_gpu",
    "fp4_pflops_per_gpu",
    "nvlink_domain_gpus",
    "nvlink_gb_per_second",
    "scale_out_gbit_per_second",
)
MAX_DOMAINS = 16
_TRAY = 4  # The GPUs in a compute tray of a rack.
_HBM_GB = 2**30  # Memory is sold in binary units: a GPU of 186 GB reports 189,471 MiB.
_USABLE_MEMORY = 0.92
_WORKING_BYTES = 4e9  # Activations, buffers and the runtime.


def missing_figures(system: System, precision: Precision.ValueType) -> list[str]:
    """The figures that an estimate needs and a system lacks. Only a narrow format may be given as 0."""
    narrow = {"fp8_pflops_per_gpu": precision != BF16, "fp4_pflops_per_gpu": precision == FP4}

    def lacks(name: str) -> bool:
        if name in narrow:
            return narrow[name] and name not in {field.name for field, _ in system.ListFields()}
        is_unused = name == "nvlink_gb_per_second" and system.nvlink_domain_gpus == 1
        return not getattr(system, name) and not is_unused

    return list(filter(lacks, FIGURES))


def format_on(system: System, wanted: Precision.ValueType) -> Precision.ValueType:
    """The format asked for, or the next wider one if the GPU is known to lack it."""
    if wanted == FP4 and system.HasField("fp4_pflops_per_gpu") and not system.fp4_pflops_per_gpu:
        wanted = FP8
    if wanted == FP8 and system.HasField("fp8_pflops_per_gpu") and not system.fp8_pflops_per_gpu:
        wanted = BF16
    return wanted


@dataclass(frozen=True)
class Gpu:
    memory: float  # What is left for weights and KV cache.
    bandwidth: float
    flops: dict[Precision.ValueType, float]
    domain: int  # The GPUs that share one NVLink domain.
    nvlink: float  # One way, as is `scale_out`.
    scale_out: float

    @classmethod
    def of(cls, system: System) -> "Gpu":
        peaks = {
            FP4: system.fp4_pflops_per_gpu,
            FP8: system.fp8_pflops_per_gpu,
            BF16: system.bf16_pflops_per_gpu,
        }
        memory, scale_out = system.hbm_gb_per_gpu * _HBM_GB, system.scale_out_gbit_per_second * 1e9 / 8
        return cls(
            memory=max(memory * _USABLE_MEMORY - _WORKING_BYTES, memory / 2),
            bandwidth=system.hbm_tb_per_second * 1e12,
            flops={precision: peak * 1e15 for precision, peak in peaks.items()},
            domain=system.nvlink_domain_gpus,
            nvlink=system.nvlink_gb_per_second * 1e9 / 2 or scale_out,
            scale_out=scale_out,
        )

    def speed(self, precision: Precision.ValueType, narrowing: float) -> float:
        """FLOPS in a format. Power and scaling keep a narrow one further from its peak."""
        boost: float = (self.flops[precision] / self.flops[BF16]) ** narrowing
        return self.flops[BF16] * boost

    def domains(self, gpus: int) -> int:
        return math.ceil(gpus / self.domain)

    def replica_sizes(self) -> list[int]:
        """The sizes to try. Each divides the next, so replicas fit a site whenever their GPUs add up.

        With 72 GPUs in a domain they are 1, 2, 4, 8, 24, 72, 144, 288 and so on.
        """
        sizes = [1]
        factor = 2
        while sizes[-1] < self.domain:
            if self.domain % (sizes[-1] * factor):
                factor += 1
            else:
                sizes.append(sizes[-1] * factor)
        return sizes + [self.domain * 2**power for power in range(1, MAX_DOMAINS.bit_length())]

    def part_rack_sizes(self) -> list[int]:
        """The sizes that take most of a domain, in whole trays: 40, 44 and so on to 68, of 72."""
        return [size for size in range(_TRAY, self.domain, _TRAY) if 2 * size > self.domain]
