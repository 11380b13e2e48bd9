"""The array types that the solver passes around."""

from collections.abc import Mapping, Sequence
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
    # For each label, the rows of the problem that it stands for, if that is more than its own.
    details: Sequence[Mapping[str, str]] = ()

    def ids(self, position: int) -> Mapping[str, str]:
        """By the name of the field that a plan's rows hold them in."""
        return self.details[position] if self.details else {self.name: self.labels[position]}

    def take(self, positions: Ints) -> "Axis":
        chosen = positions.tolist()
        return Axis(self.name, [self.labels[i] for i in chosen], [self.ids(i) for i in chosen])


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


def tidy(values: Floats) -> Floats:
    """Drop the noise of floating point, so that 3 * 14.3 reads 42.9."""
    return np.round(values, 9) + 0.0
