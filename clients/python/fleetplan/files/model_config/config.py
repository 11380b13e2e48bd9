"""The settings of a config.json, each checked as it is read."""

from collections import Counter
from typing import Any

from fleetplan.files.model_config.families import FAMILIES, family_of
from fleetplan.files.reading import FileError
from fleetplan.schema.words import quoted

REMEDY = "State its shape under `models:` in the problem or a catalog, with the counts from its model card."
_MOST_LAYERS = 10_000
_LARGEST_SIZE = 2**24
_BLOCKS = {"M": "mamba", "*": "attention", "-": "mlp", "E": "moe"}


class Config:
    """A config.json laid over its family's defaults. It remembers which keys were read."""

    def __init__(self, settings: dict[str, Any]) -> None:
        nested = (settings.get(key) for key in ("text_config", "llm_config", "language_config"))
        own = next((part for part in nested if isinstance(part, dict)), settings)
        inherited = ("model_type", "tie_word_embeddings", "quantization_config")
        outer = {key: settings[key] for key in inherited if key in settings}
        self.family = family_of(outer | own)
        self.values = FAMILIES.get(self.family, {}) | outer | own
        self.read: set[str] = set()

    def get(self, key: str) -> Any:
        self.read.add(key)
        return self.values.get(key)

    def size(self, *keys: str) -> int:
        """The value of the first of these keys that is set, or 0."""
        self.read.update(keys)
        return next((whole(key, self.values[key]) for key in keys if self.values.get(key)), 0)

    def required(self, *keys: str) -> int:
        if value := self.size(*keys):
            return value
        raise FileError(f"It does not give {keys[0]}. Add that, if this is a model's config.json.")

    def per_layer(self, key: str) -> list[Any] | None:
        value = self.get(key)
        return value if isinstance(value, list) else None

    def part(self, key: str) -> "Config | None":
        """The settings that are nested under a key."""
        value = self.get(key)
        return Config(value) if isinstance(value, dict) else None

    def blocks(self) -> Counter[str]:
        """For a model that lists each mixer and feed-forward block as a layer, the count of each kind."""
        letters = str(self.get("hybrid_override_pattern") or "")
        kinds = self.per_layer("layers_block_type") or [_BLOCKS.get(letter, letter) for letter in letters]
        blocks = Counter(map(str, kinds))
        if other := blocks.keys() - _BLOCKS.values():
            raise FileError(f"The model has {quoted(min(other))} layers, which cannot be counted. {REMEDY}")
        return blocks

    def layers(self) -> int:
        """The layers that mix tokens. A feed-forward block counts with the one before it."""
        blocks = self.blocks()
        layers = blocks["mamba"] + blocks["attention"] or self.required("num_hidden_layers")
        if layers > _MOST_LAYERS:
            raise FileError(f"num_hidden_layers is over {_MOST_LAYERS:,}. Check it.")
        return layers


def whole(key: str, value: Any) -> int:
    if type(value) is not int or not 0 <= value <= _LARGEST_SIZE:
        raise FileError(f"{key} is {quoted(str(value))}, and not one whole number. {REMEDY}")
    return value
