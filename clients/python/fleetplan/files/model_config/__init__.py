"""Reads a model's shape from a Hugging Face config.json, and counts its parameters.

The count is of the language model's matrices. It leaves out norms and biases (under 0.1%), vision towers and
multi-token prediction layers. What cannot be counted is refused.
"""

import json
import os
from pathlib import Path
from typing import Any

from fleetplan.files.model_config.attention import count_attention
from fleetplan.files.model_config.config import REMEDY, Config
from fleetplan.files.model_config.families import FAMILIES, uncountable_feature, unfamiliar_key
from fleetplan.files.model_config.feed_forward import count_feed_forward
from fleetplan.files.model_config.quantization import set_precisions
from fleetplan.files.reading import FileError, in_file
from fleetplan.schema.words import quoted
from fleetplan.v1 import InvalidInputError, Model

_MAX_BYTES = 2**24


def read_model(path: str | os.PathLike[str], id: str | None = None) -> Model:
    """Reads a config.json, or the one in a folder, which gives the default id. Raises InvalidInputError."""
    file = Path(path, "config.json") if os.path.isdir(path) else Path(path)  # noqa: PTH112
    try:
        with in_file(file):
            settings = _load(file)
        # NVIDIA's checkpoints state their quantization in a file of its own.
        beside = file.with_name(file.name.removesuffix("config.json") + "hf_quant_config.json")
        if os.path.isfile(beside):  # noqa: PTH113 (Path's own raises on a long name)
            with in_file(beside):
                settings.setdefault("quantization_config", _load(beside).get("quantization"))
        with in_file(file):
            model = _model(Config(settings))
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


def _model(config: Config) -> Model:
    if feature := uncountable_feature(config.family, config.values):
        raise FileError(f"The model has {feature}, which cannot be counted. {REMEDY}")
    model = Model(
        layers=config.layers(),
        hidden_size=config.required("hidden_size"),
        attention_heads=config.required("num_attention_heads"),
        vocab_size=config.required("vocab_size"),
        max_context_tokens=config.size("max_position_embeddings") or None,
        tied_embeddings=bool(config.get("tie_word_embeddings")) or None,
        draft_layers=config.size("num_nextn_predict_layers", "mtp_num_hidden_layers") or None,
    )
    embeddings = (1 if model.tied_embeddings else 2) * model.vocab_size * model.hidden_size
    attention = count_attention(config, model)
    feed_forward, one_expert = count_feed_forward(config, model)
    set_precisions(config, model)
    if config.family not in FAMILIES and (key := unfamiliar_key(config.values, config.read)):
        raise FileError(
            f"The architecture {quoted(config.family)} is not known, and its {quoted(key)} may change the "
            f"count. {REMEDY}"
        )
    shared = embeddings + attention + feed_forward
    model.total_params_billions = round((shared + one_expert * model.experts) / 1e9, 4)
    model.active_params_billions = round((shared + one_expert * model.experts_per_token) / 1e9, 4)
    return model
