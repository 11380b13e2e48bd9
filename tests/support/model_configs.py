"""A model's config.json, as Hugging Face publishes it."""


def config(family, layers, hidden, heads, kv_heads, ffn, vocab, **more):
    return {
        "model_type": family,
        "num_hidden_layers": layers,
        "hidden_size": hidden,
        "num_attention_heads": heads,
        "num_key_value_heads": kv_heads,
        "intermediate_size": ffn,
        "vocab_size": vocab,
    } | more


LLAMA = config("llama", 80, 8192, 64, 8, 28672, 128256, max_position_embeddings=131072)
