"""Reads the formats in which a checkpoint's weights are stored."""

import re
from collections.abc import Iterator
from typing import Any

from fleetplan.files.model_config.config import REMEDY, Config
from fleetplan.files.reading import FileError
from fleetplan.v1 import Model, Precision

_BITS_IN_NAME = re.compile(r"(?:fp|int|^w)([2-8])", re.IGNORECASE)  # As in NVFP4, int8 and W4A16.
_LEFT_OUT = ("ignore", "exclude", "exclude_modules", "modules_to_not_convert", "ignored_layers")


def set_precisions(config: Config, model: Model) -> None:
    """Sets the formats. Where only some weights have 4 bits, those are the experts, and the rest have 8."""
    quantization = config.part("quantization_config")
    bits = set(_bits(quantization)) if quantization else set()
    if quantization and not bits:
        raise FileError(f"Its quantization_config does not say how many bits a weight has. {REMEDY}")
    has_four = min(bits, default=16) <= 4
    if model.experts and (has_four or config.get("expert_dtype") == "fp4"):
        model.expert_precision = Precision.PRECISION_FP4
    if not quantization or min(bits) > 8:
        return
    left_out = str([quantization.get(key) for key in _LEFT_OUT])
    spares_attention = quantization.get("quant_method") == "mxfp4" or bool(
        re.search(r"attn\W|\.q_proj", left_out)
    )
    if max(bits) <= 4 and not spares_attention:
        model.weight_precision = Precision.PRECISION_FP4
    elif max(bits) > 4 or not model.experts:
        model.weight_precision = Precision.PRECISION_FP8


def _bits(quantization: Config) -> Iterator[int]:
    """Every width of a weight that the settings state."""
    if bits := quantization.size("bits", "w_bit"):
        yield bits
    yield from (bits for bits in (4, 8) if quantization.get(f"load_in_{bits}bit"))
    for group in _parts(quantization.get("config_groups")):
        if (weights := group.part("weights")) and (bits := weights.size("num_bits")):
            yield bits
    names = [quantization.get("quant_method"), quantization.get("quant_algo")]
    names += {str(layer.get("quant_algo")) for layer in _parts(quantization.get("quantized_layers"))}
    if (overall := quantization.part("global_quant_config")) and (weight := overall.part("weight")):
        names.append(weight.get("dtype"))
    yield from (int(found[1]) for name in names if (found := _BITS_IN_NAME.search(str(name))))


def _parts(by_name: Any) -> list[Config]:
    parts = by_name.values() if isinstance(by_name, dict) else ()
    return [Config(part) for part in parts if isinstance(part, dict)]
