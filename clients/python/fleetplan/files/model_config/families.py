"""The architectures whose parameters can be counted from a Hugging Face config.json."""

import re
from typing import Any

_GEMMA = {"tie_word_embeddings": True, "head_dim": 256}
_GEMMA3 = _GEMMA | {"vocab_size": 262_208, "num_attention_heads": 8, "num_key_value_heads": 4}

# By `model_type`, what a family's code takes for granted where its config.json is silent. All have gated
# feed-forward blocks and attention in every layer.
FAMILIES: dict[str, dict[str, Any]] = {
    "cohere": {"tie_word_embeddings": True},
    "cohere2": {"tie_word_embeddings": True, "sliding_window_pattern": 4},
    "deepseek_v2": {},
    "deepseek_v3": {},
    "gemma": _GEMMA,
    "gemma2": _GEMMA | {"sliding_window_pattern": 2},
    "gemma3": _GEMMA3 | {"sliding_window_pattern": 6},
    "glm4": {},
    "glm4_moe": {},
    "gpt_oss": {"sliding_window_pattern": 2, "head_dim": 64},
    "granite": {},
    "kimi_k2": {},
    "llama": {},
    "llama4": {"n_shared_experts": 1, "sliding_window_pattern": 4, "attention_chunk_size": 8192},
    "minimax_m2": {},
    "mistral": {"num_key_value_heads": 8},
    "mixtral": {"num_key_value_heads": 8},
    "olmo2": {},
    "olmoe": {},
    "phi3": {},
    "qwen2": {"use_sliding_window": False},
    "qwen2_moe": {"use_sliding_window": False},
    "qwen3": {"use_sliding_window": False, "head_dim": 128},
    "qwen3_moe": {"use_sliding_window": False},
}

# Keys that mark, in any family, something that a Model cannot state.
_UNCOUNTABLE = {
    r"mamba|ssm_|state_size|linear_(key|value|conv|attn|num)|hybrid_|layers_block_type|full_attention_": (
        "state-space, linear-attention or other hybrid layers"
    ),
    r"block_configs|global_head_dim|swa_(num|head)|num_kv_shared|cross_attention_layers": (
        "layers of several shapes"
    ),
    r"index_topk|compress_ratios": "sparse or compressed attention",
    r"is_encoder_decoder": "an encoder",
}
_SHAPE_WORD = re.compile(
    r"(^|_)(experts?|moe|ffn|mlp|lora|rank|heads?|dim|size|layers?|window|shared?|kv|attn|dense)(_|$)"
)
_NOT_SHAPE = re.compile(r"eps|dropout|bias|rope|rotary|loss|chunk_size_feed|ep_size|nextn|mtp|router")


def family_of(model_type: str) -> str:
    """The family of a model type. A multimodal one has its text model's: `qwen3_vl_moe` is `qwen3_moe`."""
    return re.sub(r"(_5)?_vl|_text$", "", model_type)


def uncountable_feature(config: dict[str, Any]) -> str | None:
    """What the config has that cannot be counted, in words."""
    for pattern, feature in _UNCOUNTABLE.items():
        for key, value in config.items():
            if value and re.match(pattern, key):
                return f"{feature} ({key[:60]!r})"
    return None


def unfamiliar_key(config: dict[str, Any], read: set[str]) -> str | None:
    """A key which suggests that the layers of an unlisted family are not the usual ones."""
    if config.get("hidden_act", None if "model_type" in config else "silu") not in ("silu", "swiglu"):
        return "hidden_act"  # Others may or may not be gated, which is a third of the feed-forward weights.
    keys = (key for key, value in config.items() if value and key not in read)
    return next((key for key in keys if _SHAPE_WORD.search(key) and not _NOT_SHAPE.search(key)), None)
