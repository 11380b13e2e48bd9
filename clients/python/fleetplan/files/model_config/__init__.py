"""Reads a model's shape from a Hugging Face config.json, and counts its parameters.

The count is of the language model's matrices. It leaves out norms and biases (under 0.1%), vision towers and
multi-token prediction layers. What cannot be counted is refused.
"""

import json
import os
from pathlib import Path
from typing import Any

from fleetplan.files.model_families import FAMILIES, family_of, uncountable_feature, unfamiliar_key
from fleetplan.files.reading import FileError, in_file
from fleetplan.schema.words import quoted
from fleetplan.v1 import InvalidInputError, Model, Precision

_MAX_BYTES = 2**24
_MOST_LAYERS = 10_000
_REMEDY = "State its shape under `models:` in the problem or a catalog, with the counts from its model card."
_WINDOWED = ("sliding_attention", "chunked_attention")


class _Config:
    """A config.json laid over its family's defaults. It remembers which keys were read."""

    def __init__(self, settings: dict[str, Any]) -> None:
        nested = (settings.get(key) for key in ("text_config", "llm_config", "language_config"))
        own = next((part for part in nested if isinstance(part, dict)), settings)
        inherited = ("model_type", "tie_word_embeddings", "quantization_config")
        outer = {key: settings[key] for key in inherited if key in settings}
        self.family = family_of(str((outer | own).get("model_type", "")))
        self.values = FAMILIES.get(self.family, {}) | outer | own
        self.read: set[str] = set()

    def get(self, key: str) -> Any:
        self.read.add(key)
        return self.values.get(key)

    def size(self, *keys: str) -> int:
        """The value of the first of these keys that is set, or 0."""
        self.read.update(keys)
        for key in keys:
            if value := self.values.get(key):
                if type(value) is not int or not 0 < value < 2**30:
                    raise FileError(f"{key} is {quoted(str(value))}, and not one whole number. {_REMEDY}")
                return value
        return 0

    def required(self, *keys: str) -> int:
        if value := self.size(*keys):
            return value
        raise FileError(f"It does not give {keys[0]}. Add that, if this is a model's config.json.")

    def per_layer(self, key: str) -> list[Any] | None:
        value = self.get(key)
        return value if isinstance(value, list) else None


def read_model(path: str | os.PathLike[str], id: str | None = None) -> Model:
    """Reads a config.json, or the one in a folder, which gives the default id. Raises InvalidInputError."""
    file = Path(path, "config.json") if os.path.isdir(path) else Path(path)  # noqa: PTH112
    try:
        with in_file(file):
            model = _model(_Config(_load(file)))
    except FileError as error:
        raise InvalidInputError([error.diagnostic("model")]) from None
    model.id = id or _default_id(file)
    model.citation = f"Counted from {file.name}"
    return model


def _load(file: Path) -> dict[str, Any]:
    try:
        with file.open("rb") as stream:
            settings = json.loads(stream.read(_MAX_BYTES))
    except (ValueError, RecursionError) as error:
        where = f" at line {error.lineno}" if isinstance(error, json.JSONDecodeError) else ""
        raise FileError(f"Not valid JSON{where}. Give the model's config.json.") from None
    if not isinstance(settings, dict):
        raise FileError("It holds no settings. Give the model's config.json.")
    return settings


def _default_id(file: Path) -> str:
    if file.name != "config.json":
        return file.stem.removesuffix("config").rstrip("_-.") or file.stem
    folder = file.parent.resolve()
    if folder.parent.name == "snapshots":  # The hub's cache: models--owner--name/snapshots/commit.
        return folder.parent.parent.name.rpartition("--")[2]
    return folder.name


def _model(config: _Config) -> Model:
    if feature := uncountable_feature(config.values):
        raise FileError(f"The model has {feature}, which cannot be counted. {_REMEDY}")
    model = Model(
        layers=config.required("num_hidden_layers"),
        hidden_size=config.required("hidden_size"),
        attention_heads=config.required("num_attention_heads"),
        vocab_size=config.required("vocab_size"),
        max_context_tokens=config.size("max_position_embeddings") or None,
    )
    if model.layers > _MOST_LAYERS:
        raise FileError(f"num_hidden_layers is over {_MOST_LAYERS:,}. Check it.")
    count_attention = _latent_attention if config.size("kv_lora_rank") else _grouped_attention
    attention = count_attention(config, model)
    _set_sliding_window(config, model)
    dense_weights, expert_weights = _feed_forward(config, model)
    embedding_tables = 1 if config.get("tie_word_embeddings") else 2
    dense_weights += model.layers * attention + embedding_tables * model.vocab_size * model.hidden_size
    if config.family not in FAMILIES and (key := unfamiliar_key(config.values, config.read)):
        raise FileError(
            f"The architecture {quoted(config.family)} is not known, and its {quoted(key)} may change the "
            f"count. {_REMEDY}"
        )
    model.total_params_billions = round((dense_weights + expert_weights * model.experts) / 1e9, 4)
    model.active_params_billions = round((dense_weights + expert_weights * model.experts_per_token) / 1e9, 4)
    return model


def _grouped_attention(config: _Config, model: Model) -> int:
    """Sets the model's attention heads, and gives the weights of one layer's attention."""
    model.kv_heads = config.size("num_key_value_heads") or model.attention_heads
    model.head_dim = config.size("head_dim") or model.hidden_size // model.attention_heads
    return 2 * model.hidden_size * model.head_dim * (model.attention_heads + model.kv_heads)


def _latent_attention(config: _Config, model: Model) -> int:
    """Sets the model's latent attention, and gives the weights of one layer's attention."""
    rank, rotary = config.required("kv_lora_rank"), config.required("qk_rope_head_dim")
    plain, value = config.required("qk_nope_head_dim"), config.required("v_head_dim")
    config.read.update(("num_key_value_heads", "head_dim", "qk_head_dim"))  # These only repeat the above.
    model.head_dim, model.mla_latent_dim = plain + rotary, rank + rotary
    hidden, heads, query_rank = model.hidden_size, model.attention_heads, config.size("q_lora_rank")
    queries = heads * model.head_dim
    return (
        (query_rank * (hidden + queries) if query_rank else hidden * queries)
        + hidden * model.mla_latent_dim
        + rank * heads * (plain + value)
        + heads * value * hidden
    )


def _set_sliding_window(config: _Config, model: Model) -> None:
    """Sets the window and its layers. Chunked attention counts, as it caches no more than a window does."""
    window = config.size("sliding_window", "attention_chunk_size")
    every_full, first_windowed = config.size("sliding_window_pattern"), config.size("max_window_layers")
    switch = config.get("use_sliding_window")
    if kinds := config.per_layer("layer_types"):
        if other := [kind for kind in kinds if kind not in ("full_attention", *_WINDOWED)]:
            raise FileError(
                f"The model has {quoted(str(other[0]))} layers, which cannot be counted. {_REMEDY}"
            )
        layers = sum(kind in _WINDOWED for kind in kinds[: model.layers])
    elif switch is not None:
        layers = model.layers - first_windowed if switch else 0
    else:
        layers = model.layers - (model.layers // every_full if every_full else 0)
    if window and layers > 0 and not 0 < model.max_context_tokens <= window:
        model.sliding_window_tokens, model.sliding_layers = window, layers


def _feed_forward(config: _Config, model: Model) -> tuple[int, int]:
    """Sets the experts. Gives, over all layers, the weights that every token uses, and one expert's."""
    gated = 3 * model.hidden_size
    experts = config.size("n_routed_experts", "num_local_experts", "num_experts")
    sparse = _expert_layers(config, model.layers) if experts else 0
    config.read.add("intermediate_size")
    dense = model.layers - sparse
    dense_width = config.size("intermediate_size_mlp")  # Llama 4 gives the usual name to its experts.
    dense_weights = dense * gated * (dense_width or config.required("intermediate_size")) if dense else 0
    if not sparse:
        return dense_weights, 0
    model.experts = experts
    model.experts_per_token = config.required("num_experts_per_tok", "experts_per_token")
    quantization = config.get("quantization_config")
    if isinstance(quantization, dict) and quantization.get("quant_method") == "mxfp4":
        model.expert_precision = Precision.PRECISION_FP4
    width = config.required("moe_intermediate_size", "intermediate_size")
    shared = config.size("shared_expert_intermediate_size", "shared_intermediate_size")
    shared = shared or config.size("n_shared_experts", "num_shared_experts") * width
    router = model.hidden_size * experts
    return dense_weights + sparse * (gated * shared + router), sparse * gated * width


def _expert_layers(config: _Config, layers: int) -> int:
    if (listed := config.per_layer("moe_layers")) is not None:
        return min(len(listed), layers)
    if (marks := config.per_layer("moe_layer_freq")) is not None:
        return sum(map(bool, marks[:layers]))
    every = config.size("moe_layer_freq") or 1
    last_of = config.size("decoder_sparse_step", "interleave_moe_layer_step") or 1
    dense = config.per_layer("mlp_only_layers") or []
    return sum(
        layer % every == 0 and (layer + 1) % last_of == 0 and layer not in dense
        for layer in range(config.size("first_k_dense_replace"), layers)
    )
