"""Reads a model's shape from a Hugging Face config.json, and counts its parameters.

The count is of the language model's matrices. It leaves out norms and biases (under 0.1%), vision towers and
multi-token prediction layers. What cannot be counted is refused.
"""

import json
import os
from pathlib import Path
from typing import Any

from fleetplan.files.model_families import FAMILIES, beyond_a_model, family_of, unfamiliar
from fleetplan.schema.words import quoted
from fleetplan.v1 import Diagnostic, InvalidInputError, Model, Precision

_MAX_BYTES = 2**24
_MOST_LAYERS = 10_000
_BY_HAND = "State its shape under `models:` in the problem or a catalog, with the counts from its model card."
_WINDOWED = ("sliding_attention", "chunked_attention")


class _UncountableError(Exception):
    pass


class _Config:
    """A config over its family's defaults. It remembers which keys were read."""

    def __init__(self, whole: dict[str, Any]) -> None:
        nested = (whole.get(key) for key in ("text_config", "llm_config", "language_config"))
        own = next((part for part in nested if isinstance(part, dict)), whole)
        inherited = ("model_type", "tie_word_embeddings", "quantization_config")
        outer = {key: whole[key] for key in inherited if key in whole}
        self.family = family_of(str((outer | own).get("model_type", "")))
        self.values = FAMILIES.get(self.family, {}) | outer | own
        self.read: set[str] = set()

    def get(self, key: str) -> Any:
        self.read.add(key)
        return self.values.get(key)

    def size(self, *keys: str) -> int:
        """The first of these that is set, or 0."""
        self.read.update(keys)
        for key in keys:
            if value := self.values.get(key):
                if type(value) is not int or not 0 < value < 2**30:
                    raise _UncountableError(
                        f"{key} is {quoted(str(value))}, and not one whole number. {_BY_HAND}"
                    )
                return value
        return 0

    def required(self, *keys: str) -> int:
        if value := self.size(*keys):
            return value
        raise _UncountableError(f"It does not give {keys[0]}. Add that, if this is a model's config.json.")

    def per_layer(self, key: str) -> list[Any] | None:
        value = self.get(key)
        return value if isinstance(value, list) else None


def read_model(path: str | os.PathLike[str], id: str | None = None) -> Model:
    """`path` is a config.json or its folder, which also gives the default id. Raises InvalidInputError."""
    file = Path(path, "config.json") if os.path.isdir(path) else Path(path)  # noqa: PTH112
    try:
        model = _model(_Config(_load(file)))
    except _UncountableError as error:
        raise InvalidInputError(
            [Diagnostic(code="BAD_FILE", field="model", description=f"{file}: {error}")]
        ) from None
    model.id, model.citation = id or _name(file), f"Counted from {file.name}"
    return model


def _load(file: Path) -> dict[str, Any]:
    try:
        with file.open("rb") as stream:
            whole = json.loads(stream.read(_MAX_BYTES))
    except OSError as error:
        raise _UncountableError(f"The file cannot be read: {error.strerror}. Check its path.") from None
    except (ValueError, RecursionError) as error:
        where = f" at line {error.lineno}" if isinstance(error, json.JSONDecodeError) else ""
        raise _UncountableError(f"Not valid JSON{where}. Give the model's config.json.") from None
    if not isinstance(whole, dict):
        raise _UncountableError("It holds no settings. Give the model's config.json.")
    return whole


def _name(file: Path) -> str:
    if file.name != "config.json":
        return file.stem.removesuffix("config").rstrip("_-.") or file.stem
    folder = file.parent.resolve()
    if folder.parent.name == "snapshots":  # The hub's cache: models--owner--name/snapshots/commit.
        return folder.parent.parent.name.rpartition("--")[2]
    return folder.name


def _model(config: _Config) -> Model:
    if what := beyond_a_model(config.values):
        raise _UncountableError(f"The model has {what}, which cannot be counted. {_BY_HAND}")
    model = Model(
        layers=config.required("num_hidden_layers"),
        hidden_size=config.required("hidden_size"),
        attention_heads=config.required("num_attention_heads"),
        vocab_size=config.required("vocab_size"),
        max_context_tokens=config.size("max_position_embeddings") or None,
    )
    if model.layers > _MOST_LAYERS:
        raise _UncountableError(f"num_hidden_layers is over {_MOST_LAYERS:,}. Check it.")
    attention = (_latent_attention if config.size("kv_lora_rank") else _grouped_attention)(config, model)
    _window(config, model)
    always, routed = _feed_forward(config, model)
    tables = 1 if config.get("tie_word_embeddings") else 2
    always += model.layers * attention + tables * model.vocab_size * model.hidden_size
    if config.family not in FAMILIES and (key := unfamiliar(config.values, config.read)):
        raise _UncountableError(
            f"The architecture {quoted(config.family)} is not known, and its {quoted(key)} may change the "
            f"count. {_BY_HAND}"
        )
    model.total_params_billions = round((always + routed * model.experts) / 1e9, 4)
    model.active_params_billions = round((always + routed * model.experts_per_token) / 1e9, 4)
    return model


def _grouped_attention(config: _Config, model: Model) -> int:
    """The weights of one layer's attention."""
    model.kv_heads = config.size("num_key_value_heads") or model.attention_heads
    model.head_dim = config.size("head_dim") or model.hidden_size // model.attention_heads
    return 2 * model.hidden_size * model.head_dim * (model.attention_heads + model.kv_heads)


def _latent_attention(config: _Config, model: Model) -> int:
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


def _window(config: _Config, model: Model) -> None:
    """A chunk of attention caches no more than a window of its size does."""
    window = config.size("sliding_window", "attention_chunk_size")
    every_full, first_windowed = config.size("sliding_window_pattern"), config.size("max_window_layers")
    switch = config.get("use_sliding_window")
    if kinds := config.per_layer("layer_types"):
        if other := [kind for kind in kinds if kind not in ("full_attention", *_WINDOWED)]:
            raise _UncountableError(
                f"The model has {quoted(str(other[0]))} layers, which cannot be counted. {_BY_HAND}"
            )
        layers = sum(kind in _WINDOWED for kind in kinds[: model.layers])
    elif switch is not None:
        layers = model.layers - first_windowed if switch else 0
    else:
        layers = model.layers - (model.layers // every_full if every_full else 0)
    if window and layers > 0 and not 0 < model.max_context_tokens <= window:
        model.sliding_window_tokens, model.sliding_layers = window, layers


def _feed_forward(config: _Config, model: Model) -> tuple[int, int]:
    """Over all layers: the weights that every token passes through, and those of one routed expert."""
    gated = 3 * model.hidden_size
    experts = config.size("n_routed_experts", "num_local_experts", "num_experts")
    sparse = _expert_layers(config, model.layers) if experts else 0
    config.read.add("intermediate_size")
    dense = model.layers - sparse
    dense_width = config.size("intermediate_size_mlp")  # Llama 4 gives the usual name to its experts.
    always = dense * gated * (dense_width or config.required("intermediate_size")) if dense else 0
    if not sparse:
        return always, 0
    model.experts = experts
    model.experts_per_token = config.required("num_experts_per_tok", "experts_per_token")
    quantization = config.get("quantization_config")
    if isinstance(quantization, dict) and quantization.get("quant_method") == "mxfp4":
        model.expert_precision = Precision.PRECISION_FP4
    width = config.required("moe_intermediate_size", "intermediate_size")
    shared = config.size("shared_expert_intermediate_size", "shared_intermediate_size")
    shared = shared or config.size("n_shared_experts", "num_shared_experts") * width
    router = model.hidden_size * experts
    return always + sparse * (gated * shared + router), sparse * gated * width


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
