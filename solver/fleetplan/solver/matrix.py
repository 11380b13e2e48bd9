"""A mixed-integer program as plain arrays: all that the search and the back ends see of a problem."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from enum import IntEnum
from itertools import pairwise

import numpy as np
from scipy import sparse

from fleetplan.solver.arrays import Bools, Floats, Ints

FEW_COUNTS = 60  # With no more than this in a period, a MIP settles them in a moment.


class Role(IntEnum):
    """What kind of choice a column stands for. The search tells columns apart by this, never by rule."""

    FLOW = 0  # Continuous, and chosen once the decisions are known.
    BINARY = 1  # Yes or no, and other decisions hang on it.
    LOT = 2  # A whole number of lots.
    CEILING = 3  # A whole number that follows from the decisions.
    CONSTANT = 4
    COUNT = 5  # A whole number that shares out what the lots bring, and so can be rounded after them.
    # These cost nothing, and only have to exist. The rows that hold them are lazy, and lie in one period.
    LAZY_FLOW = 6
    LAZY_COUNT = 7


@dataclass(frozen=True, eq=False)
class Hints:
    """What the formulation knows of its integer columns. A solver is free to ignore it."""

    amounts: sparse.csr_array  # [column, column]: what each CEILING column rounds up.
    aggregates: sparse.csr_array  # [aggregate, column]: sums of lots that are worth branching and cutting on.
    lot_size: Floats  # [column]: how much one lot brings. The search rounds large lots first.
    adds_to_last: Bools  # [column]: whether it adds to what the column before it brought.

    def of(self, columns: Ints) -> "Hints":
        amounts = self.amounts[columns][:, columns]
        return Hints(amounts, self.aggregates[:, columns], self.lot_size[columns], self.adds_to_last[columns])

    def widened(self, extra: int) -> "Hints":
        amounts = sparse.block_diag([self.amounts, sparse.csr_array((extra, extra))], format="csr")
        aggregates = sparse.hstack(
            [self.aggregates, sparse.csr_array((self.aggregates.shape[0], extra))], format="csr"
        )
        return Hints(
            amounts, aggregates, np.pad(self.lot_size, (0, extra)), np.pad(self.adds_to_last, (0, extra))
        )


@dataclass(frozen=True, eq=False)
class Matrix:
    """A program: minimize cost @ x, with row_lower <= rows @ x <= row_upper and lower <= x <= upper."""

    rows: sparse.csr_array
    row_lower: Floats
    row_upper: Floats
    cost: Floats
    lower: Floats
    upper: Floats
    role: Ints
    period: Ints  # When each column takes effect.
    hints: Hints | None = None

    @property
    def whole(self) -> Ints:
        """The integer columns, but for the lazy ones."""
        return np.flatnonzero((self.role != Role.FLOW) & (self.role != Role.CONSTANT) & ~self.lazy)

    @property
    def lazy(self) -> Bools:
        """Whether each column is lazy."""
        return np.asarray(self.role >= Role.LAZY_FLOW)

    def with_lazy_rows(self, periods: Iterable[int] | None = None) -> "Matrix":
        """The program with the lazy rows of these periods, or of all, in force, and the others lifted."""
        chosen = self.lazy & (periods is None or np.isin(self.period, list(periods)))
        role = np.where(chosen, np.where(self.role == Role.LAZY_COUNT, Role.COUNT, Role.FLOW), self.role)
        lifted = abs(self.rows) @ (self.lazy & ~chosen) > 0
        return replace(self, role=role, row_upper=np.where(lifted, np.inf, self.row_upper))

    def lazy_programs(self, x: Floats) -> dict[int, tuple[Ints, "Matrix"]]:
        """Each period's lazy columns, and the program in them alone, with all other columns held at x."""
        columns = np.flatnonzero(self.lazy)
        together = self.restricted(x, columns).with_lazy_rows()
        programs = {}
        for period in np.unique(together.period).tolist():
            own = np.flatnonzero(together.period == period)
            programs[period] = columns[own], together.restricted(np.zeros(len(columns)), own)
        return programs

    def without_lazy(self) -> "Matrix":
        """The program with no lazy column, and no row that holds one."""
        kept = np.flatnonzero(~self.lazy)
        program = self.only_rows(abs(self.rows) @ self.lazy == 0)
        parts = {name: getattr(self, name)[kept] for name in ("cost", "lower", "upper", "role", "period")}
        return replace(program, rows=program.rows[:, kept], hints=self.hints and self.hints.of(kept), **parts)

    def with_lazy_zeros(self, x: Floats) -> Floats:
        """A solution of `without_lazy()` in this matrix's columns, with the lazy ones at 0."""
        wide = np.zeros(len(self.cost))
        wide[~self.lazy] = x
        return wide

    @property
    def decision_periods(self) -> int:
        """How many periods there are until the last lot or count takes effect. Later ones only follow."""
        return int(self.period[np.isin(self.role, (Role.LOT, Role.COUNT))].max(initial=0)) + 1

    def row_lists(self) -> Iterator[tuple[float, float, list[int], list[float]]]:
        """The bounds, columns and weights of each row that has any, for solvers that take a row at a time."""
        starts = self.rows.indptr.tolist()
        columns, weights = self.rows.indices.tolist(), self.rows.data.tolist()
        bounds = zip(self.row_lower.tolist(), self.row_upper.tolist(), strict=True)
        for (lower, upper), (start, end) in zip(bounds, pairwise(starts), strict=True):
            if start < end:
                yield lower, upper, columns[start:end], weights[start:end]

    def relaxed(self) -> "Matrix":
        """The same program with fractions allowed."""
        return replace(self, role=np.where(self.role == Role.CONSTANT, Role.CONSTANT, Role.FLOW), hints=None)

    def fixed(self, columns: Bools, x: Floats) -> "Matrix":
        """The same program with these columns held at x."""
        return replace(self, lower=np.where(columns, x, self.lower), upper=np.where(columns, x, self.upper))

    def restricted(self, x: Floats, free: Ints) -> "Matrix":
        """The program in the `free` columns alone, with the others held at x, less rows that they miss."""
        held = x.copy()
        held[free] = 0
        part = self.rows[:, free]
        touched = np.flatnonzero(np.diff(part.indptr))
        taken = (self.rows @ held)[touched]
        return Matrix(
            part[touched],
            self.row_lower[touched] - taken,
            self.row_upper[touched] - taken,
            self.cost[free],
            self.lower[free],
            self.upper[free],
            self.role[free],
            self.period[free],
        )

    def only_rows(self, kept: Bools) -> "Matrix":
        return replace(
            self, rows=self.rows[kept], row_lower=self.row_lower[kept], row_upper=self.row_upper[kept]
        )

    def with_rows(self, rows: sparse.csr_array, upper: Floats, lower: Floats | float = -np.inf) -> "Matrix":
        """The program with lower <= rows @ x <= upper added."""
        return replace(
            self,
            rows=sparse.vstack([self.rows, rows], format="csr"),
            row_lower=np.concatenate([self.row_lower, np.full(len(upper), lower)]),
            row_upper=np.concatenate([self.row_upper, upper]),
        )

    def with_columns(self, columns: sparse.csr_array, cost: Floats, upper: Floats) -> "Matrix":
        """The program with continuous columns added, each from 0 to `upper`."""
        return replace(
            self,
            rows=sparse.hstack([self.rows, columns], format="csr"),
            cost=np.concatenate([self.cost, cost]),
            lower=np.concatenate([self.lower, np.zeros(len(cost))]),
            upper=np.concatenate([self.upper, upper]),
            role=np.concatenate([self.role, np.full(len(cost), Role.FLOW)]),
            period=np.concatenate([self.period, np.zeros(len(cost), dtype=np.int64)]),
            hints=self.hints and self.hints.widened(len(cost)),
        )

    def cost_scale(self) -> float:
        """The power of two to divide costs by, so that solvers' tolerances suit money of any size."""
        sizes = np.abs(self.cost[(self.cost != 0) & (self.lower < self.upper)])
        if not len(sizes):
            return 1.0
        return float(np.exp2(np.round(np.log2(max(np.median(sizes) / 64, sizes.max() / 1e9)))))
