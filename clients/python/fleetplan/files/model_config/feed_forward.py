"""Counts a model's feed-forward blocks and experts."""

import re

from fleetplan.files.model_config.config import Config
from fleetplan.files.reading import FileError
from fleetplan.schema.words import quoted
from fleetplan.v1 import Model

_EXPERT_WORD = re.compile(r"(^|_)(experts?|moe)(_|$)")


def count_feed_forward(config: Config, model: Model) -> tuple[int, int]:
    """Sets the experts. Gives, over all layers, the weights that every token uses, and one expert's."""
    hidden = model.hidden_size
    matrices = 2 if config.get("mlp_hidden_act") == "relu2" else 3  # All others are gated.
    experts = _experts(config)
    if blocks := config.blocks():
        dense, sparse = blocks["mlp"], blocks["moe"]
    else:
        sparse = _expert_layers(config, model.layers) if experts else 0
        # Gemma keeps its dense block beside the experts.
        dense = model.layers if config.get("enable_moe_block") else model.layers - sparse
    config.read.add("intermediate_size")
    # Llama 4 and MiniMax give the usual name to their experts.
    dense_width = config.size("intermediate_size_mlp", "dense_intermediate_size")
    shared = dense * matrices * hidden * (dense_width or config.required("intermediate_size")) if dense else 0
    if not (sparse and experts):
        return shared, 0

    model.experts = experts
    model.experts_per_token = config.required(
        "num_experts_per_tok", "num_experts_per_token", "experts_per_token", "top_k_experts"
    )
    width = config.required("moe_intermediate_size", "expert_intermediate_size", "intermediate_size")
    shared_width = config.size(
        "shared_expert_intermediate_size", "shared_intermediate_size", "moe_shared_expert_intermediate_size"
    )
    shared_width = shared_width or config.size("n_shared_experts", "num_shared_experts") * width
    # Latent experts work on a narrower state, which takes a matrix each way.
    latent = config.size("moe_latent_size", "routed_expert_hidden_size")
    shared += sparse * hidden * (matrices * shared_width + experts + 2 * latent)
    return shared, sparse * matrices * (latent or hidden) * width


def _experts(config: Config) -> int:
    """The routed experts of a layer. A config that speaks of experts must say how many it has."""
    experts = config.size("n_routed_experts", "num_local_experts", "num_experts")
    counts = [key for key, value in config.values.items() if isinstance(value, int) and value > 1]
    signs = [key for key in counts if _EXPERT_WORD.search(key)]
    if signs and not experts:
        raise FileError(
            f"It has {quoted(signs[-1])}, but does not give the number of experts under a known name. "
            "Add it as num_experts."
        )
    return experts


def _expert_layers(config: Config, layers: int) -> int:
    if (listed := config.per_layer("moe_layers")) is not None:
        return min(len(listed), layers)
    if (kinds := config.per_layer("mlp_layer_types")) is not None:
        return kinds[:layers].count("sparse")
    if (marks := config.per_layer("moe_layer_freq")) is not None:
        return sum(map(bool, marks[:layers]))
    every = config.size("moe_layer_freq") or 1
    last_of = config.size("decoder_sparse_step", "interleave_moe_layer_step") or 1
    dense = config.per_layer("mlp_only_layers") or []
    return sum(
        layer % every == 0 and (layer + 1) % last_of == 0 and layer not in dense
        for layer in range(config.size("first_k_dense_replace"), layers)
    )
