"""A model's shape and parameter counts, from a Hugging Face config.json."""

import json
import random
from contextlib import suppress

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
INDEXER = {"index_topk": 2048, "index_n_heads": 64, "index_head_dim": 128}
DEEPSEEK_32 = DEEPSEEK | INDEXER | {"model_type": "deepseek_v32", "num_nextn_predict_layers": 1}
DEEPSEEK_4 = config("deepseek_v4", 43, 4096, 64, 1, None, 129280, head_dim=512, sliding_window=128)
DEEPSEEK_4 |= experts("n_routed_experts", 256, 6, 2048) | INDEXER | {"index_topk": 512, "n_shared_experts": 1}
DEEPSEEK_4 |= {
    "q_lora_rank": 1024,
    "o_lora_rank": 1024,
    "o_groups": 8,
    "compress_ratios": [0, 0, *[4, 128] * 21],
}
QWEN_35 = config("qwen3_5_moe_text", 60, 4096, 32, 2, None, 248320, **experts("num_experts", 512, 10, 1024))
QWEN_35 |= {"linear_num_key_heads": 16, "linear_num_value_heads": 64, "linear_conv_kernel_dim": 4}
QWEN_35 |= {"linear_key_head_dim": 128, "linear_value_head_dim": 128, "shared_expert_intermediate_size": 1024}
GEMMA_4 = config("gemma4_text", 30, 2816, 16, 8, 2112, 262144, sliding_window=1024, attention_k_eq_v=True)
GEMMA_4 |= {"num_experts": 128, "top_k_experts": 8, "moe_intermediate_size": 704, "enable_moe_block": True}
GEMMA_4 |= {"num_global_key_value_heads": 2}
NEMOTRON = config("nemotron_h", 88, 4096, 32, 2, 2688, 131072, **experts("n_routed_experts", 512, 22, 2688))
NEMOTRON |= {"hybrid_override_pattern": "ME" * 40 + "*" * 8, "mamba_num_heads": 128, "mamba_head_dim": 64}
NEMOTRON |= {"ssm_state_size": 128, "n_groups": 8, "conv_kernel": 4, "moe_latent_size": 1024}
NEMOTRON |= {"moe_shared_expert_intermediate_size": 5376}
KIMI_3 = config("kimi_linear", 93, 7168, 96, 96, 33792, 163840, first_k_dense_replace=1, **LATENT)
KIMI_3 |= experts("num_experts", 896, 16, 3072) | {"n_shared_experts": 2, "routed_expert_hidden_size": 3584}
DELTA = {"num_heads": 96, "head_dim": 128, "short_conv_kernel_size": 4, "use_full_rank_gate": True}
KIMI_3 |= {"mla_use_output_gate": True, "linear_attn_config": DELTA | {"kda_layers": list(range(69))}}
MINIMAX_3 = config("minimax_m3", 60, 6144, 64, 4, 3072, 200064, **experts("num_local_experts", 128, 4))
MINIMAX_3 |= {
    "head_dim": 128,
    "dense_intermediate_size": 12288,
    "n_shared_experts": 1,
    "first_k_dense_replace": 3,
}
BLOCKS = {
    "sparse_topk_blocks": 16,
    "sparse_block_size": 128,
    "sparse_num_index_heads": 4,
    "sparse_index_dim": 128,
}
MINIMAX_3 |= {
    "sparse_attention_config": BLOCKS
    | {"use_sparse_attention": True, "sparse_attention_freq": [0] * 3 + [1] * 57}
}
FP4, FP8 = Precision.PRECISION_FP4, Precision.PRECISION_FP8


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


@pytest.mark.parametrize(
    ("data", "total", "sliding", "sparse", "linear"),
    [
        (DEEPSEEK_32, 671, 0, 61, 0),
        (DEEPSEEK_4, 284, 2, 21, 0),
        (QWEN_35, 397, 0, 0, 45),
        (GEMMA_4, 25.2, 25, 0, 0),
        (NEMOTRON, 120.6, 0, 0, 40),
        (KIMI_3, 2780, 0, 0, 69),
        (MINIMAX_3, 428, 0, 57, 0),
    ],
)
def test_hybrids_have_the_total_of_their_model_cards_and_their_kinds_of_layer(
    read, data, total, sliding, sparse, linear
):
    model = read(data)
    assert model.total_params_billions == pytest.approx(total, rel=0.005)
    assert (model.sliding_layers, model.sparse_layers, model.linear_layers) == (sliding, sparse, linear)


def test_a_linear_layer_keeps_its_matrices_in_32_bits_and_three_steps_of_its_convolution(read):
    assert read(QWEN_35).linear_state_bytes == 64 * 128 * 128 * 4 + (64 + 2 * 16) * 128 * 3 * 2


def test_gemmas_sliding_layers_have_heads_of_their_own_and_its_embeddings_are_tied(read):
    model = read(GEMMA_4)
    assert (model.kv_heads, model.head_dim, model.sliding_kv_heads, model.sliding_head_dim) == (
        2,
        512,
        8,
        256,
    )
    assert (model.tied_embeddings, read(LLAMA).tied_embeddings) == (True, False)


def test_draft_layers_are_noted_but_not_counted(read):
    drafting = read(DEEPSEEK | {"num_nextn_predict_layers": 1})
    assert (drafting.draft_layers, drafting.total_params_billions) == (
        1,
        read(DEEPSEEK).total_params_billions,
    )


def test_openais_own_config_of_gpt_oss_reads_as_the_hubs_does(read):
    original = {key: value for key, value in GPT_OSS.items() if key not in ("model_type", "layer_types")}
    model = read(original | {"initial_context_length": 4096, "swiglu_limit": 7.0})
    assert (model.sliding_layers, model.expert_precision) == (18, FP4)
    assert model.total_params_billions == read(GPT_OSS).total_params_billions


FOUR_BITS = {"quant_method": "compressed-tensors", "config_groups": {"all": {"weights": {"num_bits": 4}}}}
MIXED = {"quantized_layers": {"attention": {"quant_algo": "FP8"}, "experts": {"quant_algo": "NVFP4"}}}


@pytest.mark.parametrize(
    ("data", "quantization", "weights", "of_experts"),
    [
        (KIMI, FOUR_BITS | {"ignore": ["re:.*self_attn.*"]}, 0, FP4),
        (KIMI, FOUR_BITS, FP4, FP4),
        (KIMI, {"quant_method": "fp8"}, FP8, 0),
        (KIMI, MIXED, FP8, FP4),
        (LLAMA, {"quant_method": "awq", "bits": 4}, FP4, 0),
        (LLAMA, {"quant_method": "bitsandbytes", "load_in_8bit": True}, FP8, 0),
        (LLAMA, {"quant_algo": "NVFP4", "ignore": ["model.layers.0.self_attn*"]}, FP8, 0),
    ],
)
def test_a_quantized_checkpoint_keeps_its_formats(read, data, quantization, weights, of_experts):
    model = read({"text_config": data, "quantization_config": quantization})
    assert (model.weight_precision, model.expert_precision) == (weights, of_experts)


def test_quantization_may_be_stated_in_a_file_beside_the_config(read, tmp_path):
    (tmp_path / "hf_quant_config.json").write_text('{"quantization": {"quant_algo": "NVFP4"}}')
    assert read(LLAMA).weight_precision == FP4


@pytest.mark.parametrize("seed", range(10))
def test_a_config_with_odd_values_is_read_or_refused_and_never_crashes(read, seed):
    draw = random.Random(seed)
    odd = [None, 0, 1, -1, 2**24, 2**40, 1.5, "x", True, [], [[1]], [{}], {}, {"a": 1}]
    for data in (DEEPSEEK_32, DEEPSEEK_4, QWEN_35, GEMMA_4, NEMOTRON, KIMI_3, MINIMAX_3) * 5:
        keys = draw.sample([*data, "layer_types", "quantization_config", "indexer_types"], 2)
        with suppress(InvalidInputError):
            assert read(data | {key: draw.choice(odd) for key in keys}).layers > 0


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
        (config("qwen3", 36, 4096, 32, 8, 12288, 151936, use_sliding_window=True), 4096, 8),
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
        (QWEN | {"layer_types": ["lightning"] * 94}, "'lightning' layers"),
        (DEEPSEEK | {"index_topk": 2048}, "does not give index_n_heads"),
        (DEEPSEEK | {"n_routed_experts": None, "routed_experts": 256}, "'routed_experts'.*as num_experts"),
        (LLAMA | {"quantization_config": {"quant_method": "new"}}, "how many bits"),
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
