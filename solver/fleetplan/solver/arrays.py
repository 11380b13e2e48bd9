"""The array types that the solver passes around."""

from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.int64]
Bools: TypeAlias = NDArray[np.bool_]

_ROUNDING = 1e-9


class Axis(NamedTuple):
    """What one dimension of an array runs over: sites, say, and their ids."""

    name: str
    labels: Sequence[str]


def floor(values: Floats) -> Floats:
    """Round down, but let an exact fit count: 42.9 / 14.3 is 3, whatever floating point says."""
    return np.floor(values + _ROUNDING)


def ceil(values: Floats) -> Floats:
    return np.ceil(values - _ROUNDING)


def ratio(top: Floats, bottom: Floats, otherwise: float) -> Floats:
    """top / bottom, and `otherwise` where bottom is 0."""
    result = np.full(np.broadcast_shapes(top.shape, bottom.shape), otherwise, dtype=float)
    np.divide(top, bottom, out=result, where=bottom != 0)
    return result


def cents(amounts: Floats) -> list[float]:
    return [round(amount, 2) + 0.0 for amount in amounts.tolist()]
