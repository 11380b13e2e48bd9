"""The array types that the solver passes around, the names of their axes, and some arithmetic on them."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.int64]
Bools: TypeAlias = NDArray[np.bool_]

# Axes always come in the order workload, system, place, block, period, so each can be named by its position.
ROW = WORKLOAD = SYSTEM = QUOTE = OFFER = 0  # What the array is about.
ON_SYSTEM = 1  # The system, after a workload or a run.
POOL = SOURCE = -3  # The place, in an array that has blocks of hours.
SITE = PLACE = -2  # The place, in one that has none.
BLOCK = -2
PERIOD = -1  # Or the tail's step.

_ROUNDING = 1e-9


class Axis(NamedTuple):
    """What one dimension of an array runs over: sites, say, and their ids."""

    name: str
    labels: Sequence[str]
    # For each label, the rows of the problem that it stands for, if that is more than its own.
    details: Sequence[Mapping[str, str]] = ()

    def ids(self, position: int) -> Mapping[str, str]:
        """The ids of the rows that a position stands for, by the field that a plan holds each in."""
        return self.details[position] if self.details else {self.name: self.labels[position]}

    def take(self, positions: Ints) -> "Axis":
        """The axis with only these positions."""
        chosen = positions.tolist()
        return Axis(self.name, [self.labels[i] for i in chosen], [self.ids(i) for i in chosen])


def floor(values: Floats) -> Floats:
    """Round down, but let an exact fit count: 42.9 / 14.3 is 3, whatever floating point says."""
    return np.floor(values + _ROUNDING)


def ceil(values: Floats) -> Floats:
    """Round up, but leave an exact fit as it is."""
    return np.ceil(values - _ROUNDING)


def later_max(values: Floats) -> Floats:
    """For each period, the greatest value of that period and all later ones."""
    return np.flip(np.maximum.accumulate(np.flip(values, PERIOD), axis=PERIOD), PERIOD)


def ratio(top: Floats, bottom: Floats, otherwise: float) -> Floats:
    """The quotient top / bottom, and `otherwise` where bottom is 0."""
    result = np.full(np.broadcast_shapes(top.shape, bottom.shape), otherwise, dtype=float)
    np.divide(top, bottom, out=result, where=bottom != 0)
    return result


def cents(amounts: Floats) -> list[float]:
    """Amounts rounded to the cent. Adding 0.0 turns -0.0 into 0.0."""
    return [round(amount, 2) + 0.0 for amount in amounts.tolist()]


def tidy(values: Floats) -> Floats:
    """Drop the noise of floating point, so that 3 * 14.3 reads 42.9."""
    return np.round(values, 9) + 0.0


def at_cells(values: NDArray[Any], shape: tuple[int, ...], cells: Ints) -> NDArray[Any]:
    """The values at some flat indices of a grid, to whose shape they broadcast."""
    if values.ndim == 0:
        return np.full(len(cells), values)
    if values.shape == shape:
        return values.ravel()[cells]
    grid = np.empty(shape, values.dtype)
    grid[...] = values  # This takes a quarter as long as `np.broadcast_to`, which matters in a small model.
    return grid.ravel()[cells]


def row_of_each_term(matrix: sparse.csr_array) -> Ints:
    return np.repeat(np.arange(matrix.shape[0]), np.diff(matrix.indptr))
