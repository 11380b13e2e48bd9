"""The figures that are fitted to measurements. `python -m tools.calibrate` writes them."""

import json
from functools import cache
from importlib.resources import files
from typing import NamedTuple


class ServingFit(NamedTuple):
    matmul: float  # The share of peak BF16 FLOPS that a large matrix product reaches.
    narrowing: float  # A format whose peak is n times that of BF16 runs n to this power as fast.
    scattering: float  # A product that is scattered over n experts takes n to this power as long.
    attention: float  # The share of peak that attention reaches.
    bandwidth: float  # The share of peak bandwidth that reading weights and KV cache reaches.
    activation_bytes: float  # Moved through memory for each element of a token's state, in each layer.
    request_us: float  # What scheduling and sampling take of a step, for each request.
    layer_us: float  # What a layer takes however little it does.
    exchange_us: float  # What a layer waits for other GPUs, for each doubling of their number.


class TrainingFit(NamedTuple):
    matmul: float  # As in serving, and so are the next two.
    narrowing: float
    scattering: float
    crowding_gb: float  # A GPU with this much memory loses half of its rate to splitting and recomputing.
    exposed_exchange: float  # The share of the experts' traffic that arithmetic does not hide.


class Bands(NamedTuple):
    """The error bands of each kind of estimate. Nine measurements in ten lie within this share of it."""

    throughput: float
    latency_limited: float
    training: float
    equivalents: float
    measured: float


class Fitted(NamedTuple):
    serving: ServingFit
    training: TrainingFit
    # What measured runs reach over what `training` gives: by the kind of model, and then by system id.
    training_factors: dict[str, dict[str, float]]
    bands: Bands


@cache
def fitted() -> Fitted:
    saved = json.loads(files(__package__).joinpath("fitted.json").read_text(encoding="utf-8"))
    return Fitted(
        ServingFit(**saved["serving"]),
        TrainingFit(**saved["training"]),
        saved["training_factors"],
        Bands(**saved["bands"]),
    )
