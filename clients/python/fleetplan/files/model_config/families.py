"""The architectures whose parameters can be counted from a Hugging Face config.json."""

import re
from typing import Any

_GEMMA = {"tie_word_embeddings": True, "head_dim": 256}
_GEMMA3 = _GEMMA | {"vocab_size": 262_208, "num_attention_heads": 8, "num_key_value_heads": 4}
_QWEN = {"use_sliding_window": False, "sliding_window": 4096, "max_window_layers": 28}
_QWEN_LINEAR = {"attn_output_gate": True, "head_dim": 256, "full_attention_interval": 4}
_GPT_OSS = {"sliding_window_pattern": 2, "head_dim": 64}

# By `model_type`, what a family's code takes for granted where its config.json is silent.
FAMILIES: dict[str, dict[str, Any]] = {
    "cohere": {"tie_word_embeddings": True},
    "cohere2": {"tie_word_embeddings": True, "sliding_window_pattern": 4},
    "deepseek_v2": {},
    "deepseek_v3": {},
    "deepseek_v32": {},
    "deepseek_v4": {},
    "gemma": _GEMMA,
    "gemma2": _GEMMA | {"sliding_window_pattern": 2},
    "gemma3": _GEMMA3 | {"sliding_window_pattern": 6},
    "gemma4": _GEMMA | {"sliding_window_pattern": 6, "global_head_dim": 512},
    "glm4": {},
    "glm4_moe": {},
    "glm_moe_dsa": {},
    "gpt_oss": _GPT_OSS,
    "gpt_oss_original": _GPT_OSS | {"expert_dtype": "fp4", "max_position_embeddings": 131_072},
    "granite": {},
    "kimi_k2": {},
    "kimi_linear": {},
    "llama": {},
    "llama4": {"n_shared_experts": 1, "sliding_window_pattern": 4, "attention_chunk_size": 8192},
    "mimo_v2_flash": {},
    "minimax_m2": {},
    "minimax_m3": {},
    "mistral": {"num_key_value_heads": 8},
    "mixtral": {"num_key_value_heads": 8},
    "nemotron_h": {"mlp_hidden_act": "relu2"},
    "olmo2": {},
    "olmoe": {},
    "phi3": {},
    "qwen2": _QWEN,
    "qwen2_moe": _QWEN,
    "qwen3": _QWEN | {"head_dim": 128},
    "qwen3_5": _QWEN_LINEAR,
    "qwen3_5_moe": _QWEN_LINEAR,
    "qwen3_moe": _QWEN,
    "qwen3_next": _QWEN_LINEAR,
    "step3p7": {},
}

# Keys that mark something that cannot be counted, except in the families that follow its description.
_UNCOUNTABLE: dict[str, tuple[str, ...]] = {
    r"mamba(?!_ssm_dtype)|ssm_|state_size|hybrid_override|layers_block_type": (
        "state-space layers",
        "nemotron_h",
    ),
    r"linear_(key|value|conv|num)|full_attention_": (
        "linear attention of an unknown kind",
        *("qwen3_5", "qwen3_5_moe", "qwen3_next"),
    ),
    r"linear_attn": ("linear attention of an unknown kind", "kimi_linear"),
    r"hybrid_(?!override)|swa_(num|head)": ("layers of several shapes", "mimo_v2_flash"),
    r"compress_ratios": ("compressed attention of an unknown kind", "deepseek_v4"),
    r"block_configs|num_kv_shared|hidden_size_per_layer|cross_attention_layers": (
        "layers of several shapes",
    ),
    r"is_encoder_decoder": ("an encoder",),
}
_SHAPE_WORD = re.compile(
    r"(^|_)(experts?|moe|ffn|mlp|lora|rank|heads?|dim|size|layers?|window|shared?|kv|attn|dense)(_|$)"
)
_NOT_SHAPE = re.compile(r"eps|dropout|bias|rope|rotary|loss|chunk_size_feed|ep_size|nextn|mtp|router")


def family_of(config: dict[str, Any]) -> str:
    """The family of a config. A multimodal one has its text model's: `qwen3_vl_moe` is `qwen3_moe`."""
    if "model_type" not in config and {"initial_context_length", "swiglu_limit"} <= config.keys():
        return "gpt_oss_original"  # OpenAI's own format names no type.
    if {"compress_ratios", "o_lora_rank"} <= config.keys():
        return "deepseek_v4"  # Some copies of it name an earlier type.
    return re.sub(r"(_5)?_vl|_text$", "", str(config.get("model_type", "")))


def uncountable_feature(family: str, config: dict[str, Any]) -> str | None:
    """What the config has that cannot be counted, in words."""
    for pattern, (feature, *counted_in) in _UNCOUNTABLE.items():
        for key, value in config.items():
            if value and family not in counted_in and re.match(pattern, key):
                return f"{feature} ({key[:60]!r})"
    return None


def unfamiliar_key(config: dict[str, Any], read: set[str]) -> str | None:
    """A key which suggests that the layers of an unlisted family are not the usual ones."""
    if config.get("hidden_act", None if "model_type" in config else "silu") not in ("silu", "swiglu"):
        return "hidden_act"  # Others may or may not be gated, which is a third of the feed-forward weights.
    keys = (key for key, value in config.items() if value and key not in read)
    return next((key for key in keys if _SHAPE_WORD.search(key) and not _NOT_SHAPE.search(key)), None)
