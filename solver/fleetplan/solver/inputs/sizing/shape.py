"""What a model's shape means in parameters, bytes and arithmetic."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from fleetplan.v1 import Model, Precision

FP4, FP8, BF16 = Precision.PRECISION_FP4, Precision.PRECISION_FP8, Precision.PRECISION_BF16
BYTES = {FP4: 4.5 / 8, FP8: 1.0, BF16: 2.0}  # Sixteen 4-bit values share an 8-bit scale.
NAMES = {FP4: "FP4", FP8: "FP8", BF16: "BF16"}


def usual_kv_precision(weights: Precision.ValueType) -> Precision.ValueType:
    return BF16 if weights == BF16 else FP8


class KvCache(NamedTuple):
    """One kind of cache, and how the layers that keep it attend to it."""

    layers: float
    heads: int  # It can be split over this many GPUs.
    width: float  # The elements of one entry.
    flops: float  # For one token to attend to one entry, in decoding.
    prefill_flops: float  # The same, in a prompt.
    tokens_per_entry: int = 1
    most_kept: float = math.inf  # Entries, as is `most_read`.
    most_read: float = math.inf

    def kept(self, context: float) -> float:
        """The entries that one request keeps, over all these layers."""
        return self.layers * min(context / self.tokens_per_entry, self.most_kept)

    def read(self, context: float) -> float:
        """The entries that one token attends to, over all these layers."""
        return min(self.kept(context), self.layers * self.most_read)


@dataclass(frozen=True)
class Shape:
    """A model's parameters in their parts, and its KV cache in its kinds."""

    model: Model
    table: float  # Parameters of the output layer. The input embedding has as many, unless they are tied.
    shared: float  # The others that every token passes through.
    routed: float  # Those of the routed experts.
    routed_share: float  # The share of them that one token passes through.
    caches: tuple[KvCache, ...]

    @classmethod
    def of(cls, model: Model) -> "Shape":
        total = model.total_params_billions * 1e9
        active = model.active_params_billions * 1e9 or total
        share = model.experts_per_token / model.experts if model.experts else 1.0
        routed = (total - active) / (1 - share) if share < 1 else 0.0
        tables = 1 if model.tied_embeddings else 2
        table = min(model.vocab_size * model.hidden_size, 2 / 3 * (total - routed) / tables)
        caches = tuple(cache for cache in _caches(model) if cache.layers > 0)
        return cls(model, table, total - routed - tables * table, routed, share, caches)

    @property
    def kind(self) -> str:
        return "experts" if self.routed else "dense"

    @property
    def architecture(self) -> str:
        """A name that the models which run on the same kernels share, such as a model and its fine-tunes."""
        model = self.model
        parts = {
            "layers": model.layers,
            "wide": model.hidden_size,
            "heads": model.attention_heads,
            "experts": model.experts,
            "sparse": model.sparse_layers,
            "linear": model.linear_layers,
        }
        return ", ".join(f"{number} {name}" for name, number in parts.items() if number)

    @property
    def experts_per_token(self) -> int:
        return self.model.experts_per_token if self.routed else 0

    @property
    def unrouted(self) -> float:
        """All parameters but those of the routed experts."""
        return self.model.total_params_billions * 1e9 - self.routed

    @property
    def state_bytes(self) -> float:
        """What the linear layers keep for one request, however long it is."""
        return self.model.linear_layers * self.model.linear_state_bytes

    def weight_format(self, precision: Precision.ValueType) -> Precision.ValueType:
        return _narrower(precision, self.model.weight_precision)

    def expert_format(self, precision: Precision.ValueType) -> Precision.ValueType:
        return _narrower(self.weight_format(precision), self.model.expert_precision)

    def weight_bytes(self, precision: Precision.ValueType) -> float:
        experts = self.routed * BYTES[self.expert_format(precision)]
        return self.unrouted * BYTES[self.weight_format(precision)] + experts

    @property
    def kv_heads(self) -> int:
        """The most GPUs that the largest part of a request's cache can be split over."""
        return self.caches[0].heads if self.caches else self.model.attention_heads

    def kv_bytes(self, context: float, precision: Precision.ValueType) -> float:
        """One copy of the KV cache and the state of one request."""
        elements = sum(cache.kept(context) * cache.width for cache in self.caches)
        return elements * BYTES[precision] + self.state_bytes

    def attention_flops(self, context: float, *, decoding: bool = False) -> float:
        """The FLOPs for one token. Each 32-bit value of a state is decayed, updated and read."""
        attending = (
            row.read(context) * (row.flops if decoding else row.prefill_flops) for row in self.caches
        )
        return sum(attending) + 6 * self.state_bytes / 4


def _narrower(wanted: Precision.ValueType, released: Precision.ValueType) -> Precision.ValueType:
    return min(wanted, released or wanted, key=BYTES.__getitem__)


def _caches(model: Model) -> Iterator[KvCache]:
    queries, latent, window = model.attention_heads, model.mla_latent_dim, model.sliding_window_tokens
    head_dim, heads = model.head_dim or model.hidden_size / queries, model.kv_heads or queries

    def cache(layers: int, heads: int = heads, head_dim: float = head_dim) -> KvCache:
        flops = 4 * queries * head_dim
        if latent:  # It decodes on the latent, which is wider than a head.
            return KvCache(layers, 1, latent, 4 * queries * latent, flops)
        return KvCache(layers, heads, 2 * heads * head_dim, flops, flops)

    others = model.layers - model.sparse_layers - model.linear_layers
    sliding = (model.sliding_layers if model.HasField("sliding_layers") else others) if window else 0
    full = cache(others - sliding)._replace(tokens_per_entry=model.kv_compression or 1)
    sparse = cache(model.sparse_layers)._replace(tokens_per_entry=model.sparse_kv_compression or 1)
    yield full
    # Each token of a prompt picks its own entries, so it attends to them as in decoding.
    yield sparse._replace(most_read=model.sparse_attended_tokens, prefill_flops=sparse.flops)
    scoring = 2 * (model.indexer_heads or 1) * model.indexer_dim
    yield KvCache(sparse.layers, 1, model.indexer_dim, scoring, scoring, sparse.tokens_per_entry)
    if window:
        compressed = sum(int(row.layers) for row in (full, sparse) if row.tokens_per_entry > 1)
        shape = model.sliding_kv_heads or heads, model.sliding_head_dim or head_dim
        yield cache(sliding + compressed, *shape)._replace(most_kept=window)
