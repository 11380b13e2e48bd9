"""The systems and models of the built-in catalog. `make generate` writes this file."""

GPUS_PER_UNIT = {
    "h100": 8,
    "h200": 8,
    "b200": 8,
    "b300": 8,
    "gb200": 72,
    "gb300": 72,
    "vera-rubin": 72,
}
MODELS = (
    "llama3.1-8b",
    "llama3.1-70b",
    "llama3.1-405b",
    "llama3.3-70b",
    "llama2-70b",
    "mixtral-8x7b",
    "deepseek-r1",
    "qwen3-235b-a22b",
    "qwen3-30b-a3b",
    "qwen3-32b",
    "gpt-oss-120b",
    "gpt-oss-20b",
    "kimi-k2",
    "llama4-maverick",
)
