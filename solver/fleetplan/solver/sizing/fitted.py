"""The figures that are fitted to measurements. `python -m tools.calibrate` writes them."""

import json
from functools import cache
from importlib.resources import files
from typing import NamedTuple


class ServingFit(NamedTuple):
    matmul: float  # The share of peak FLOPS that a large matrix product reaches.
    expert_matmul: float  # The same for routed experts, whose products are small and uneven.
    attention: float  # The same for attention.
    bandwidth: float  # The share of peak bandwidth that reading weights and KV cache reaches.
    activation_bytes: float  # Moved through memory for each element of a token's state, in each layer.
    layer_us: float  # What a layer takes however little it does.
    exchange_us: float  # What a layer waits for other GPUs, for each doubling of their number.


class TrainingFit(NamedTuple):
    matmul: float
    expert_matmul: float
    activation_bytes: float
    crowding_gb: float  # A GPU with this much memory loses half of its rate to splitting and recomputing.
    exposed_exchange: float  # The share of the experts' traffic that arithmetic does not hide.


class Bands(NamedTuple):
    """Nine measurements in ten lie within this share of the rate."""

    throughput: float
    latency_limited: float
    training: float
    equivalents: float
    measured: float


class Fitted(NamedTuple):
    serving: ServingFit
    training: TrainingFit
    bands: Bands


@cache
def fitted() -> Fitted:
    saved = json.loads(files(__package__).joinpath("fitted.json").read_text(encoding="utf-8"))
    return Fitted(ServingFit(**saved["serving"]), TrainingFit(**saved["training"]), Bands(**saved["bands"]))
