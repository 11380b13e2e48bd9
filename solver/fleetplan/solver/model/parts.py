"""What a model is made of, besides its matrix: the records by which a plan is read out of it."""

import dataclasses
from dataclasses import dataclass

import numpy as np

from fleetplan.solver.arrays import Axis, Bools, Floats, Ints
from fleetplan.solver.model.linear import Linear
from fleetplan.v1 import LedgerCategory

Axes = tuple[Axis, ...]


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
        """For each axis, where each column or row lies on it."""
        return np.unravel_index(self.cells, shape_of(self.axes))


@dataclass(frozen=True, eq=False)
class Limit:
    """Rows that hold a quantity to a field of the problem. A conflict can offer to raise that field.

    The block's first axis runs over the rows of the field's list, and its last, if it has more, over periods.
    """

    block: Block
    field: str  # With a place for the row's index: "problem.sites[{}].it_power_kw".
    title: str  # "{subject}'s IT power"
    remedy: str  # "{subject} needs {amount} kW more IT power". `{money}` is the amount as money.
    used: Linear
    allowed: Floats  # [row of the list], or [row of the list, period] for a series.

    def most_used(self, x: Floats) -> Floats:
        """In the shape of `allowed`."""
        return np.asarray(self.used.value(x).max(axis=covered_axes(self.used, self.allowed)))


def covered_axes(used: Linear, allowed: Floats) -> tuple[int, ...]:
    """The axes along which one value of a limit holds throughout."""
    return tuple(range(1, 1 + len(used.shape) - allowed.ndim))


@dataclass(frozen=True, eq=False)
class Spending:
    """Amounts of one category, undiscounted. The last axis is the period in which they are paid."""

    category: LedgerCategory.ValueType
    memo: str
    axes: Axes
    amounts: Linear

    @property
    def by_period(self) -> Linear:
        return self.amounts.sum(*range(len(self.axes) - 1))


@dataclass(frozen=True, eq=False)
class Decision:
    """Columns that a table of the plan states. Given them all, the rest is allocation."""

    table: str
    axes: Axes
    amounts: Linear  # As `add_columns` gave them.
    taken: Ints  # The period in which each cell is decided.
    binds: Bools  # Whether it ties the buyer down beyond that period.


@dataclass(eq=False)
class Section:
    """The columns and rows of some periods apart from the horizon, and what is spent in those periods."""

    columns: range = range(0)
    rows: range = range(0)
    spending: list[Spending] = dataclasses.field(default_factory=list)
    penalties: list[Linear] = dataclasses.field(default_factory=list)
    limits: list[Limit] = dataclasses.field(default_factory=list)


def shape_of(axes: Axes) -> tuple[int, ...]:
    return tuple(len(axis.labels) for axis in axes)
