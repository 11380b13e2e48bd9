"""A model's shape and parameter counts, from a Hugging Face config.json."""

import json

import pytest

from fleetplan.files.model_config import read_model
from fleetplan.v1 import InvalidInputError, Precision
from tests.support.model_configs import LLAMA, config


def experts(key, count, chosen, width=None):
    return {key: count, "num_experts_per_tok": chosen, "moe_intermediate_size": width}


LATENT = {
    "kv_lora_rank": 512,
    "q_lora_rank": 1536,
    "qk_nope_head_dim": 128,
    "qk_rope_head_dim": 64,
    "v_head_dim": 128,
    "n_shared_experts": 1,
}
MIXTRAL = config("mixtral", 32, 4096, 32, 8, 14336, 32000, **experts("num_local_experts", 8, 2))
DEEPSEEK = config("deepseek_v3", 61, 7168, 128, 128, 18432, 129280, first_k_dense_replace=3, **LATENT)
DEEPSEEK |= experts("n_routed_experts", 256, 8, 2048)
KIMI = config("kimi_k2", 61, 7168, 64, 64, 18432, 163840, first_k_dense_replace=1, **LATENT)
KIMI |= experts("n_routed_experts", 384, 8, 2048)
QWEN = config("qwen3_moe", 94, 4096, 64, 4, 12288, 151936, head_dim=128)
QWEN |= experts("num_experts", 128, 8, 1536)
GPT_OSS = config("gpt_oss", 36, 2880, 64, 8, 2880, 201088, **experts("num_local_experts", 128, 4))
GPT_OSS |= {"sliding_window": 128, "layer_types": ["sliding_attention", "full_attention"] * 18}
MAVERICK = config("llama4_text", 48, 5120, 40, 8, 8192, 202048, **experts("num_local_experts", 128, 1))
MAVERICK |= {"interleave_moe_layer_step": 2, "intermediate_size_mlp": 16384}
GEMMA = config("gemma2", 42, 3584, 16, 8, 14336, 256000, sliding_window=4096)


@pytest.fixture
def read(tmp_path):
    def read(data):
        (tmp_path / "config.json").write_text(data if isinstance(data, str) else json.dumps(data))
        return read_model(tmp_path)

    return read


@pytest.mark.parametrize(
    ("data", "total", "active"),
    [
        (LLAMA, 70.55, 70.55),
        (config("qwen3", 64, 5120, 64, 8, 25600, 151936), 32.76, 32.76),
        (MIXTRAL, 46.70, 12.88),
        (DEEPSEEK, 671.03, 37.55),
        (KIMI, 1026.41, 32.86),
        (QWEN, 235.09, 22.19),
        (GPT_OSS, 116.79, 5.71),
        ({"model_type": "llama4", "text_config": MAVERICK}, 400.71, 17.18),
        (GEMMA, 9.24, 9.24),
        (LLAMA | {"model_type": "brand_new", "hidden_act": "silu"}, 70.55, 70.55),
    ],
)
def test_the_counts_are_the_published_ones(read, data, total, active):
    model = read(data)
    counts = model.total_params_billions, model.active_params_billions
    assert counts == pytest.approx((total, active), abs=0.011)


def test_experts_that_were_released_in_fp4_stay_in_it(read):
    assert not read(GPT_OSS).expert_precision
    model = read(GPT_OSS | {"quantization_config": {"quant_method": "mxfp4"}})
    assert (model.expert_precision, model.vocab_size) == (Precision.PRECISION_FP4, 201088)


def test_latent_attention_caches_its_rank_and_rotary_part(read):
    model = read(DEEPSEEK)
    assert (model.mla_latent_dim, model.head_dim, model.HasField("kv_heads")) == (576, 192, False)
    assert (model.experts, model.experts_per_token) == (256, 8)


@pytest.mark.parametrize(
    ("data", "window", "layers"),
    [
        (GPT_OSS, 128, 18),
        (GEMMA, 4096, 21),
        (MAVERICK, 8192, 36),
        (MIXTRAL | {"sliding_window": 4096}, 4096, 32),
        (LLAMA | {"sliding_window": 131072}, 0, 0),
        (QWEN | {"sliding_window": 4096}, 0, 0),
        (QWEN | {"sliding_window": 4096, "use_sliding_window": True, "max_window_layers": 90}, 4096, 4),
    ],
)
def test_only_the_layers_that_slide_have_a_window(read, data, window, layers):
    model = read(data)
    assert (model.sliding_window_tokens, model.sliding_layers) == (window, layers)


@pytest.mark.parametrize(
    ("path", "name"),
    [
        ("ours/config.json", "ours"),
        ("tuned_config.json", "tuned"),
        ("models--lab--big-70b/snapshots/0a1b/config.json", "big-70b"),
    ],
)
def test_a_model_is_named_after_its_file_or_folder(tmp_path, path, name):
    file = tmp_path / path
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(json.dumps(LLAMA))
    assert (read_model(file).id, read_model(file, "given").id) == (name, "given")


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (LLAMA | {"mamba_d_state": 16}, "state-space.*`models:`"),
        (QWEN | {"layer_types": ["linear_attention"] * 94}, "'linear_attention' layers"),
        (DEEPSEEK | {"index_topk": 2048}, "sparse"),
        (LLAMA | {"model_type": "starcoder2", "hidden_act": "gelu"}, "'starcoder2' is not known"),
        (LLAMA | {"model_type": "new", "hidden_act": "silu", "moe_num_experts": 64}, "'moe_num_experts'"),
        (LLAMA | {"intermediate_size": [1, 2]}, "not one whole number"),
        (LLAMA | {"vocab_size": None}, "does not give vocab_size"),
        (MIXTRAL | {"num_experts_per_tok": None}, "does not give num_experts_per_tok"),
        ("{\n,", "Not valid JSON at line 2"),
        ("[]", "no settings"),
    ],
)
def test_what_cannot_be_counted_is_refused(read, data, message):
    with pytest.raises(InvalidInputError, match=rf"config\.json: .*{message}"):
        read(data)
