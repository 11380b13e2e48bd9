"""Counts a model's attention. Each function sets its fields of the model, and gives a number of weights."""

from fleetplan.files.model_config.config import REMEDY, Config, whole
from fleetplan.files.model_config.linear_attention import count_linear_layers
from fleetplan.files.reading import FileError
from fleetplan.schema.words import quoted
from fleetplan.v1 import Model

_WINDOWED = ("sliding_attention", "chunked_attention")
_LAYER_TYPES = ("full_attention", "linear_attention", "deepseek_sparse_attention", *_WINDOWED)
_SPARSE_COMPRESSION = 4  # DeepSeek V4 gives an indexer to the layers that compress by this much.


def count_attention(config: Config, model: Model) -> int:
    """The weights of all layers."""
    if other := [kind for kind in config.per_layer("layer_types") or [] if kind not in _LAYER_TYPES]:
        raise FileError(f"The model has {quoted(str(other[0]))} layers, which cannot be counted. {REMEDY}")
    if config.per_layer("compress_ratios"):
        return _compressed(config, model)
    linear = count_linear_layers(config, model)
    _set_sliding_window(config, model)
    attending = model.layers - model.linear_layers
    if config.size("kv_lora_rank"):
        return linear + attending * _latent(config, model) + _indexers(config, model)
    return linear + _grouped(config, model) + _indexers(config, model)


def _grouped(config: Config, model: Model) -> int:
    """Grouped-query attention, whose sliding layers may have heads of their own."""
    heads, hidden = model.attention_heads, model.hidden_size
    kv_heads = config.size("num_key_value_heads") or heads
    key = config.size("head_dim", "attention_head_dim") or hidden // heads
    value = config.size("v_head_dim") or key
    is_gated = config.get("attn_output_gate") or config.get("attention_output_gate")

    def weights(kv_heads: int, key: int, value: int, *, values_are_keys: bool = False) -> int:
        queries = heads * key * (2 if is_gated else 1)
        return hidden * (queries + kv_heads * (key if values_are_keys else key + value) + heads * value)

    full = config.size("num_global_key_value_heads") or kv_heads, key, value
    if wider := config.size("global_head_dim"):
        full = full[0], wider, wider
    sliding = (
        config.size("swa_num_key_value_heads") or kv_heads,
        config.size("swa_head_dim") or key,
        config.size("swa_v_head_dim") or value,
    )
    model.kv_heads, model.head_dim = full[0], (full[1] + full[2]) // 2
    if model.sliding_layers and sliding != full:
        model.sliding_kv_heads = sliding[0]
        model.sliding_head_dim = (sliding[1] + sliding[2]) // 2
    full_layers = model.layers - model.linear_layers - model.sliding_layers
    in_full = weights(*full, values_are_keys=bool(config.get("attention_k_eq_v")))
    return full_layers * in_full + model.sliding_layers * weights(*sliding)


def _latent(config: Config, model: Model) -> int:
    """One layer of latent attention."""
    rank, rotary = config.required("kv_lora_rank"), config.required("qk_rope_head_dim")
    plain, value = config.required("qk_nope_head_dim"), config.required("v_head_dim")
    config.read.update(("num_key_value_heads", "head_dim", "qk_head_dim"))  # These only repeat the above.
    model.head_dim, model.mla_latent_dim = plain + rotary, rank + rotary
    hidden, heads = model.hidden_size, model.attention_heads
    outputs = heads * value * hidden * (2 if config.get("mla_use_output_gate") else 1)
    return _queries(config, model) + hidden * model.mla_latent_dim + rank * heads * (plain + value) + outputs


def _queries(config: Config, model: Model) -> int:
    rank = config.size("q_lora_rank")
    width = model.attention_heads * model.head_dim
    return rank * (model.hidden_size + width) if rank else model.hidden_size * width


def _indexers(config: Config, model: Model) -> int:
    """The indexers of sparse attention, which pick single tokens or whole blocks of them."""
    if config.size("index_topk"):
        model.sparse_layers = model.layers - model.linear_layers - model.sliding_layers
        # A layer may reuse the picks of the one before it.
        kinds = config.per_layer("indexer_types") or []
        indexers = model.sparse_layers - kinds[: model.sparse_layers].count("shared")
        one = _token_indexer(config, model)
        model.indexer_dim *= indexers / max(1, model.sparse_layers)
        return indexers * one
    if (blocks := config.part("sparse_attention_config")) and blocks.get("use_sparse_attention"):
        marks = blocks.per_layer("sparse_attention_freq") or [True] * model.layers
        model.sparse_layers = sum(map(bool, marks[: model.layers]))
        picked = blocks.required("sparse_topk_blocks") * blocks.required("sparse_block_size")
        model.sparse_attended_tokens = whole("sparse_topk_blocks times sparse_block_size", picked)
        model.indexer_heads = blocks.required("sparse_num_index_heads")
        model.indexer_dim = width = blocks.required("sparse_index_dim")
        return model.sparse_layers * model.hidden_size * width * (model.indexer_heads + 1)
    return 0


def _token_indexer(config: Config, model: Model) -> int:
    """One indexer as DeepSeek builds it."""
    model.sparse_attended_tokens = config.required("index_topk")
    model.indexer_heads = heads = config.required("index_n_heads")
    model.indexer_dim = width = config.required("index_head_dim")
    queries = (config.size("q_lora_rank") or model.hidden_size) * heads * width
    return queries + model.hidden_size * (width + heads)


def _compressed(config: Config, model: Model) -> int:
    """Attention as in DeepSeek V4: one cached vector is key and value, and several tokens share it."""
    ratios = [whole("compress_ratios", ratio) for ratio in config.get("compress_ratios")[: model.layers]]
    strong = {ratio for ratio in ratios if ratio not in (0, _SPARSE_COMPRESSION)}
    if len(strong) > 1:
        raise FileError(f"The model has over two compress_ratios, which cannot be counted. {REMEDY}")
    model.head_dim = model.mla_latent_dim = config.required("head_dim")
    model.sliding_window_tokens = config.required("sliding_window")
    model.sliding_layers = ratios.count(0)
    model.sparse_layers = ratios.count(_SPARSE_COMPRESSION)
    model.sparse_kv_compression = _SPARSE_COMPRESSION
    model.kv_compression = max(strong, default=1)

    hidden = model.hidden_size
    width = model.head_dim
    output_rank = config.required("o_lora_rank")
    outputs = output_rank * (model.attention_heads * width + config.required("o_groups") * hidden)
    each = _queries(config, model) + hidden * width + outputs
    compressor = 2 * hidden * width  # One of a sparse layer overlaps its spans, and so is twice as large.
    indexer = _token_indexer(config, model) + 3 * hidden * config.required("index_head_dim")
    compressed = model.layers - model.sliding_layers
    return model.layers * each + compressed * compressor + model.sparse_layers * (compressor + indexer)


def _set_sliding_window(config: Config, model: Model) -> None:
    """Sets the window and its layers. Chunked attention counts, as it caches no more than a window does."""
    window = config.size("sliding_window", "attention_chunk_size")
    every_full, first_windowed = config.size("sliding_window_pattern"), config.size("max_window_layers")
    switch = config.get("use_sliding_window")
    if kinds := config.per_layer("layer_types"):
        layers = sum(kind in _WINDOWED for kind in kinds[: model.layers])
    elif marks := config.per_layer("hybrid_layer_pattern"):
        layers = sum(map(bool, marks[: model.layers]))
    elif switch is not None:
        layers = model.layers - first_windowed if switch else 0
    else:
        layers = model.layers - model.linear_layers - (model.layers // every_full if every_full else 0)
    if window and layers > 0 and not 0 < model.max_context_tokens <= window:
        model.sliding_window_tokens, model.sliding_layers = window, layers
