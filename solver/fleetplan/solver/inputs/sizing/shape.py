"""What a model's shape means in parameters, bytes and arithmetic."""

from dataclasses import dataclass

from fleetplan.v1 import Model, Precision

FP4, FP8, BF16 = Precision.PRECISION_FP4, Precision.PRECISION_FP8, Precision.PRECISION_BF16
BYTES = {FP4: 4.5 / 8, FP8: 1.0, BF16: 2.0}  # Sixteen 4-bit values share an 8-bit scale.
NAMES = {FP4: "FP4", FP8: "FP8", BF16: "BF16"}


def usual_kv_precision(weights: Precision.ValueType) -> Precision.ValueType:
    return BF16 if weights == BF16 else FP8


@dataclass(frozen=True)
class Shape:
    """A model's parameters fall in three parts, and its layers in two."""

    model: Model
    table: float  # Parameters of the input embedding. The output layer has as many.
    shared: float  # The others that every token passes through.
    routed: float  # Those of the routed experts.
    routed_share: float  # The share of them that one token passes through.
    head_dim: float
    kv_heads: int
    sliding_layers: int

    @classmethod
    def of(cls, model: Model) -> "Shape":
        total = model.total_params_billions * 1e9
        active = model.active_params_billions * 1e9 or total
        share = model.experts_per_token / model.experts if model.experts else 1.0
        routed = (total - active) / (1 - share) if share < 1 else 0.0
        table = min(model.vocab_size * model.hidden_size, (total - routed) / 3)
        sliding = model.sliding_layers if model.HasField("sliding_layers") else model.layers
        return cls(
            model,
            table=table,
            shared=total - routed - 2 * table,
            routed=routed,
            routed_share=share,
            head_dim=model.head_dim or model.hidden_size / model.attention_heads,
            kv_heads=1 if model.mla_latent_dim else model.kv_heads or model.attention_heads,
            sliding_layers=sliding if model.sliding_window_tokens else 0,
        )

    @property
    def experts_per_token(self) -> int:
        return self.model.experts_per_token if self.routed else 0

    def expert_format(self, precision: Precision.ValueType) -> Precision.ValueType:
        return min(precision, self.model.expert_precision or precision, key=BYTES.__getitem__)

    def weight_bytes(self, precision: Precision.ValueType) -> float:
        experts = self.routed * BYTES[self.expert_format(precision)]
        return (self.shared + 2 * self.table) * BYTES[precision] + experts

    def _attended(self, context: float) -> float:
        """The earlier tokens that one token attends to, summed over the layers."""
        window = min(context, self.model.sliding_window_tokens)
        return (self.model.layers - self.sliding_layers) * context + self.sliding_layers * window

    def kv_elements(self, context: float) -> float:
        """The KV cache of one request."""
        return self._attended(context) * (self.model.mla_latent_dim or 2 * self.kv_heads * self.head_dim)

    def attention_flops(self, context: float, *, decoding: bool = False) -> float:
        """The FLOPs for one token. Latent attention decodes on the latent, which is wider than a head."""
        width = self.model.mla_latent_dim if decoding and self.model.mla_latent_dim else self.head_dim
        return 4 * self.model.attention_heads * width * self._attended(context)
