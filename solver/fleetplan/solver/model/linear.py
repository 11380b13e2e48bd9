"""Arrays of linear expressions, so that a rule reads like its inequality."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse

from fleetplan.solver.arrays import PERIOD, ROW, Bools, Floats, Ints, at_cells

ONE = 0  # The column that is fixed at 1. Constants are terms in it.


@dataclass(frozen=True, eq=False)
class Linear:
    """An array whose cells are linear expressions in the model's columns.

    Term i adds weights[i] * x[columns[i]] to the cell whose flat index is cells[i].
    """

    shape: tuple[int, ...]
    cells: Ints
    columns: Ints
    weights: Floats

    @staticmethod
    def constant(amounts: ArrayLike) -> "Linear":
        values = np.asarray(amounts, dtype=float)
        cells = np.flatnonzero(values)
        return Linear(values.shape, cells, np.full(len(cells), ONE), values.ravel()[cells])

    @staticmethod
    def zeros(*shape: int) -> "Linear":
        return Linear(shape, np.zeros(0, dtype=np.int64), np.zeros(0, dtype=np.int64), np.zeros(0))

    def __bool__(self) -> bool:
        """Whether it has any term."""
        return bool(len(self.cells))

    def __add__(self, other: "Linear") -> "Linear":
        if other.shape != self.shape:
            raise ValueError(f"cannot add shapes {self.shape} and {other.shape}")
        if not (self and other):
            return self or other
        return Linear(
            self.shape,
            np.concatenate([self.cells, other.cells]),
            np.concatenate([self.columns, other.columns]),
            np.concatenate([self.weights, other.weights]),
        )

    def __neg__(self) -> "Linear":
        return self * -1.0

    def __sub__(self, other: "Linear") -> "Linear":
        return self + -other

    def __mul__(self, factor: ArrayLike) -> "Linear":
        """Scale each cell. The factor must broadcast to this shape, and a mask of booleans picks cells."""
        weights = self.weights * self._per_term(factor)
        kept = weights != 0
        return Linear(self.shape, self.cells[kept], self.columns[kept], weights[kept])

    def complement(self) -> "Linear":
        """One less each cell: the opposite of a yes or no."""
        return Linear.constant(np.ones(self.shape)) - self

    def capped(self, columns: Ints, most: Floats) -> "Linear":
        """The same expressions, with the weights of these columns cut to their cell's `most`."""
        limits = np.where(np.isin(self.columns, columns), self._per_term(most), np.inf)
        return Linear(self.shape, self.cells, self.columns, np.minimum(self.weights, limits))

    def sum(self, *axes: int) -> "Linear":
        summed = {axis % len(self.shape) for axis in axes}
        shape = tuple(size for axis, size in enumerate(self.shape) if axis not in summed)
        targets = np.expand_dims(np.arange(math.prod(shape)).reshape(shape), axes)
        return Linear(shape, self._per_term(targets), self.columns, self.weights)

    def by_period(self) -> "Linear":
        """The sum over every axis but the last."""
        return self.sum(*range(len(self.shape) - 1))

    def total(self) -> "Linear":
        """The sum of all cells, with no axis."""
        return self.by_period().sum(PERIOD)

    def reshape(self, *shape: int) -> "Linear":
        return Linear(shape, self.cells, self.columns, self.weights)

    def move(self, axis: int, targets: ArrayLike, size: int) -> "Linear":
        """Send each cell to another place on one axis, which gets a new size. Cells that meet add up.

        `targets` broadcasts to this shape. A cell whose target is off the axis is dropped.
        """
        return self.spread(axis, targets, 1, size)

    def spread(self, axis: int, starts: ArrayLike, lengths: ArrayLike, size: int) -> "Linear":
        """Repeat each cell over `lengths` places from `starts`: a delivery over its service life, say."""
        axis %= len(self.shape)
        shape = (*self.shape[:axis], size, *self.shape[axis + 1 :])
        if not self:
            return Linear.zeros(*shape)
        first = self._per_term(starts)
        end = np.minimum(first + self._per_term(lengths), size)
        first = np.maximum(first, 0)
        counts = np.maximum(end - first, 0)
        terms = np.repeat(np.arange(len(counts)), counts)
        places = np.arange(len(terms)) + np.repeat(first - (np.cumsum(counts) - counts), counts)
        inner = max(math.prod(self.shape[axis + 1 :]), 1)
        outer = self.cells // max(inner * self.shape[axis], 1)
        cells = (outer[terms] * size + places) * inner + (self.cells % inner)[terms]
        return Linear(shape, cells, self.columns[terms], self.weights[terms])

    def repeat(self, times: int, axis: int = ROW) -> "Linear":
        """The same expressions `times` over, along a new axis."""
        axis %= len(self.shape) + 1
        return self.reshape(*self.shape[:axis], 1, *self.shape[axis:]).spread(axis, 0, times, times)

    def lag(self, periods: ArrayLike) -> "Linear":
        """Move each cell so many periods later."""
        size = self.shape[PERIOD]
        return self.move(PERIOD, np.arange(size) + np.asarray(periods), size)

    def so_far(self) -> "Linear":
        """The running totals over the periods."""
        size = self.shape[PERIOD]
        return self.spread(PERIOD, np.arange(size), size, size)

    def group(self, targets: Ints, size: int, axis: int = ROW) -> "Linear":
        """Add up one axis into groups, given the group of each place on it: quotes by system, say."""
        return self.move(axis, self._along(axis, targets), size)

    def take(self, places: Ints, axis: int = ROW) -> "Linear":
        """Pick places on one axis, like `np.take`. A place of -1 gives empty cells."""
        counts = np.bincount(places + 1, minlength=self.shape[axis] + 1)
        starts = self._along(axis, np.cumsum(counts)[:-1])
        in_order = self.spread(axis, starts, self._along(axis, counts[1:]), len(places))
        return in_order.group(np.argsort(places, kind="stable"), len(places), axis)

    def fixed_part(self) -> Floats:
        """What each cell is with every decision at 0."""
        fixed = self.columns == ONE
        totals = np.bincount(self.cells[fixed], self.weights[fixed], math.prod(self.shape))
        return totals.astype(float, copy=False).reshape(self.shape)

    def varies(self) -> Bools:
        """Which cells depend on a decision."""
        varying = np.zeros(math.prod(self.shape), dtype=bool)
        varying[self.cells[self.columns != ONE]] = True
        return varying.reshape(self.shape)

    def value(self, x: Floats) -> Floats:
        """What each cell comes to in a solution."""
        totals = np.bincount(self.cells, self.weights * x[self.columns], math.prod(self.shape))
        return totals.astype(float, copy=False).reshape(self.shape)

    def coefficients(self, columns: int) -> Floats:
        """The weight of each column in the sum of all cells."""
        return np.bincount(self.columns, self.weights, columns).astype(float, copy=False)

    def as_rows(self, columns: int) -> sparse.csr_array:
        """The weights as a matrix of [cell, column]."""
        return sparse.csr_array(
            (self.weights, (self.cells, self.columns)), shape=(math.prod(self.shape), columns)
        )

    def column_grid(self) -> Ints:
        """The column that each cell is a multiple of, or -1 for an empty cell."""
        grid = np.full(self.shape, -1)
        grid.flat[self.cells] = self.columns
        return grid

    def assign(self, x: Floats, values: Floats) -> None:
        """Set x so that these cells, each a multiple of one column, take the given values."""
        x[self.columns] = values.ravel()[self.cells] / self.weights

    def _along(self, axis: int, values: Ints) -> Ints:
        """A vector, shaped so that it broadcasts along one axis."""
        return np.expand_dims(values, tuple(range(1, len(self.shape) - axis % len(self.shape))))

    def _per_term(self, values: ArrayLike) -> NDArray[Any]:
        """The value at each term's cell, of values that broadcast to this shape."""
        array = np.asarray(values)
        if not self:
            return np.zeros(0, dtype=array.dtype)
        return at_cells(array, self.shape, self.cells)
