"""The figures that are fitted to measurements. `python -m tools.calibrate` writes them."""

import json
from functools import cache
from importlib.resources import files
from typing import NamedTuple

from fleetplan.solver.inputs.sizing.shape import NAMES, Shape
from fleetplan.v1 import Precision

_FAST_FROM = 45  # Tokens a second for each user. Past this a small error in a step's time is a large one.

DEVIATIONS_IN_A_BAND = 1.645  # Nine errors in ten lie within an error band.


class Factors(NamedTuple):
    """How much faster than usual the kernels for one system, or for one architecture, have been."""

    compute: float
    memory: float
    latency: float  # Divides the fixed times.


class ServingFit(NamedTuple):
    """The efficiencies and the fixed times of the roofline model."""

    matmul: float  # The share of peak BF16 FLOPS that a large matrix product reaches.
    narrowing: float  # A format whose peak is n times that of BF16 runs n to this power as fast.
    expert_width: float  # The experts of a model with this hidden size reach half of `matmul`.
    attention: float  # The share of peak that attention reaches.
    bandwidth: float  # The share of peak bandwidth that reading weights and KV cache reaches.
    activation_bytes: float  # Moved through memory for each element of a token's state, in each layer.
    imbalance: float  # How far the busiest GPU's experts lie above the mean. Random routing gives about 1.4.
    request_us: float  # What scheduling and sampling take of a step, for each request.
    layer_us: float  # What a layer takes however little it does.
    expert_us: float  # What it takes besides, for each expert of a token.
    indexer_us: float  # What a sparse layer takes besides.
    reduce_us: float  # What a layer waits for its all-reduces, for each doubling of the GPUs in a group.
    dispatch_us: float  # What a layer waits for the all-to-alls to its experts and back.
    mixed_dispatch_us: float  # What it waits besides, on GPUs that also read prompts.
    draft_us: float  # What drafting one token takes, besides the draft layer's own work.

    def times(self, factors: Factors) -> "ServingFit":
        """The fit, with kernels that are faster by these factors."""
        waits = [name for name in self._fields if name.endswith("_us") and name != "request_us"]
        return self._replace(
            matmul=self.matmul * factors.compute,
            attention=self.attention * factors.compute,
            bandwidth=self.bandwidth * factors.memory,
            **{name: getattr(self, name) / factors.latency for name in waits},
        )


class TrainingFit(NamedTuple):
    """The efficiencies of a training run."""

    matmul: float  # As in serving, and so is the next.
    narrowing: float
    scattering: float  # A product that is scattered over n experts takes n to this power as long.
    crowding_gb: float  # A GPU with this much memory loses half of its rate to splitting and recomputing.
    exposed_exchange: float  # The share of the experts' traffic that arithmetic does not hide.


class Fitted(NamedTuple):
    """Everything that was fitted."""

    software_date: str  # The month whose serving software the estimate stands for.
    serving: ServingFit
    serving_factors: dict[str, Factors]  # By system id, and by the names that `model_factors` gives.
    cautious: Factors  # For a system that has none.
    training: TrainingFit
    # What measured runs reach over what `training` gives: by the kind of model, and then by system id.
    training_factors: dict[str, dict[str, float]]
    # Nine measurements in ten lie within this ratio of an estimate. The keys are `training`, `equivalents`,
    # `measured`, those of `serving_band`, and the ids of the systems that are known less well.
    bands: dict[str, float]

    @property
    def widest_band(self) -> float:
        return max(self.bands.values())

    def is_erratic(self, system: str) -> bool:
        """Whether a system's errors are so unlike the others' that it has a band of its own."""
        return system in self.bands

    def serving_on(self, system: str, shape: Shape, precision: Precision.ValueType) -> ServingFit:
        """The fit for one model in one format on one system."""
        fit = self.serving.times(self.serving_factors.get(system, self.cautious))
        for name in model_factors(shape, precision):
            if name in self.serving_factors:
                fit = fit.times(self.serving_factors[name])
        return fit

    def band_on(self, system: str, shape: Shape, speed: float) -> float:
        """The band of an estimate of serving at `speed` tokens a second for each user, or 0 for no limit."""
        if system not in self.serving_factors:
            return self.widest_band
        name = serving_band(shape, speed, was_measured=shape.architecture in self.serving_factors)
        return max(self.bands[name], self.bands["measured"], self.bands.get(system, 1))


def model_factors(shape: Shape, precision: Precision.ValueType) -> tuple[str, str]:
    """The names of a model's factors. Kernels are written for an architecture, and tuned for a format."""
    return shape.architecture, f"{shape.architecture} in {NAMES[precision]}"


def serving_band(shape: Shape, speed: float, *, was_measured: bool) -> str:
    """The name of the band for this kind of model and speed."""
    pace = "fast" if speed >= _FAST_FROM else "slow" if speed else "no limit"
    return f"{'measured' if was_measured else 'new'}, {shape.kind}, {pace}"


@cache
def fitted() -> Fitted:
    saved = json.loads(files(__package__).joinpath("fitted.json").read_text(encoding="utf-8"))
    return Fitted(
        saved["software_date"],
        ServingFit(**saved["serving"]),
        {name: Factors(**factors) for name, factors in saved["serving_factors"].items()},
        Factors(**saved["cautious"]),
        TrainingFit(**saved["training"]),
        saved["training_factors"],
        saved["bands"],
    )
