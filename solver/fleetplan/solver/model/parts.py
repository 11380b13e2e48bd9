"""What a model is made of, besides its matrix: the records by which a plan is read out of it."""

from dataclasses import dataclass

import numpy as np

from fleetplan.solver.arrays import Axis, Bools, Ints
from fleetplan.solver.model.linear import Linear
from fleetplan.v1 import LedgerCategory

Axes = tuple[Axis, ...]
ONCE = Axis("period", [""])  # The last axis of what is decided or paid only once.


@dataclass(frozen=True, eq=False)
class Block:
    """A run of columns or rows, one for each of some cells of a grid."""

    name: str
    axes: Axes
    cells: Ints
    start: int

    @property
    def positions(self) -> Ints:
        return np.arange(self.start, self.start + len(self.cells))

    @property
    def indexes(self) -> tuple[Ints, ...]:
        """The position of each column or row on each axis."""
        return np.unravel_index(self.cells, shape_of(self.axes))


@dataclass(frozen=True, eq=False)
class Spending:
    """Amounts of one category, undiscounted. The last axis is the period in which they are paid."""

    category: LedgerCategory.ValueType
    memo: str
    axes: Axes
    amounts: Linear

    @property
    def by_period(self) -> Linear:
        return self.amounts.by_period()


@dataclass(frozen=True, eq=False)
class Decision:
    """Columns that a table of the plan states. Given them all, the rest is allocation."""

    table: str
    axes: Axes
    amounts: Linear  # The columns themselves, from `add_columns`.
    taken: Ints  # The period in which each cell is decided.
    binds: Bools  # Whether it ties the buyer down beyond that period.


def shape_of(axes: Axes) -> tuple[int, ...]:
    return tuple(len(axis.labels) for axis in axes)
