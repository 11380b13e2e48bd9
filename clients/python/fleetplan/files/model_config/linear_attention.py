"""Counts the layers that keep a state of fixed size in place of a KV cache."""

from typing import NamedTuple

from fleetplan.files.model_config.config import REMEDY, Config
from fleetplan.files.reading import FileError
from fleetplan.v1 import Model

_STATE_BYTES, _CONVOLUTION_BYTES = 4, 2  # For each element. Servers keep the state in 32 bits.
_LARGEST_STATE = 10**9


class _Layer(NamedTuple):
    weights: int
    state: int  # Elements for each request, as is the next.
    convolution: int


def count_linear_layers(config: Config, model: Model) -> int:
    """Sets the model's linear layers, and gives the weights of them all."""
    kinds = config.per_layer("layer_types")
    every_full = config.size("full_attention_interval")
    if layers := config.blocks()["mamba"]:
        layer = _mamba(config, model.hidden_size)
    elif kimi := config.part("linear_attn_config"):
        layers = len(kimi.per_layer("kda_layers") or [])
        layer = _kimi_delta(kimi, model.hidden_size)
    elif kinds and "linear_attention" in kinds:
        layers = kinds[: model.layers].count("linear_attention")
        layer = _gated_delta(config, model.hidden_size)
    elif every_full and not kinds:
        layers = model.layers - model.layers // every_full
        layer = _gated_delta(config, model.hidden_size)
    if not layers:
        return 0
    state = layer.state * _STATE_BYTES + layer.convolution * _CONVOLUTION_BYTES
    if state > _LARGEST_STATE or layers > model.layers:
        raise FileError(f"The figures of its linear layers cannot be right. {REMEDY}")
    model.linear_layers, model.linear_state_bytes = layers, state
    return layers * layer.weights


def _mamba(config: Config, hidden: int) -> _Layer:
    """Mamba-2, as in Nemotron."""
    heads, depth = config.required("mamba_num_heads"), config.required("ssm_state_size")
    inner = heads * config.required("mamba_head_dim")
    convolved = inner + 2 * config.required("n_groups") * depth
    weights = hidden * (convolved + 2 * inner + heads)
    return _Layer(weights, inner * depth, convolved * (config.required("conv_kernel") - 1))


def _gated_delta(config: Config, hidden: int) -> _Layer:
    """Gated DeltaNet, as in Qwen."""
    heads, depth = config.required("linear_num_value_heads"), config.required("linear_key_head_dim")
    values = heads * config.required("linear_value_head_dim")
    convolved = values + 2 * config.required("linear_num_key_heads") * depth
    weights = hidden * (convolved + 2 * values + 2 * heads)
    return _Layer(weights, values * depth, convolved * (config.required("linear_conv_kernel_dim") - 1))


def _kimi_delta(config: Config, hidden: int) -> _Layer:
    """Kimi Delta Attention. It has two gates, which are of low rank unless it says otherwise."""
    heads, depth = config.required("num_heads"), config.required("head_dim")
    width = heads * depth
    low_rank = depth * (hidden + width)
    gates = low_rank + (hidden * width if config.get("use_full_rank_gate") else low_rank)
    weights = hidden * (4 * width + heads) + gates
    return _Layer(weights, width * depth, 3 * width * (config.required("short_conv_kernel_size") - 1))
