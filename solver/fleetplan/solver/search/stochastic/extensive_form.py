"""The extensive form of a stochastic program, and the measure of risk that is its objective."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from fleetplan.solver.arrays import Floats, Ints
from fleetplan.solver.matrix import Matrix, Role


@dataclass(frozen=True, eq=False)
class Risk:
    """How the scenarios' costs make one objective: (1 - weight) * mean + weight * CVaR at the level."""

    probabilities: Floats
    weight: float = 0.0
    level: float = 0.0

    def chance_of(self, scenarios: ArrayLike) -> float:
        """The probability of the scenarios that are marked."""
        return min(float(self.probabilities @ np.asarray(scenarios)), 1)

    def tail_shares(self, costs: Floats) -> Floats:
        """Each scenario's share in the dearest (1 - level) of them."""
        order = np.argsort(-costs, kind="stable")
        shares = np.zeros(len(costs))
        shares[order] = np.diff(np.minimum(np.cumsum(self.probabilities[order]), 1 - self.level), prepend=0)
        return np.asarray(shares / shares.sum())

    def weights(self, costs: Floats) -> Floats:
        """The weights whose mean of these costs is the objective. On other costs they give a lower bound."""
        return (1 - self.weight) * self.probabilities + self.weight * self.tail_shares(costs)

    def objective(self, costs: Floats) -> float:
        return float(self.weights(costs) @ costs) if np.isfinite(costs).all() else float(costs.sum())


class SharedColumns(NamedTuple):
    """The columns that one scenario shares with others, and the commitment that each of them is."""

    columns: Ints  # In the scenario's own matrix.
    commitments: Ints  # In the extensive form.


@dataclass(frozen=True, eq=False)
class ExtensiveForm:
    """All scenarios as one program. The commitments come first, then each one's own columns, then the CVaR's.

    A commitment is a column that two or more scenarios share, and not always all of them.
    """

    parts: Sequence[Matrix]  # For each scenario.
    shared: Sequence[SharedColumns]  # For each scenario.
    risk: Risk

    @cached_property
    def commitments(self) -> int:
        """The number of commitments."""
        return 1 + max(int(shared.commitments.max(initial=-1)) for shared in self.shared)

    @cached_property
    def places(self) -> list[Ints]:
        """For each scenario, where its columns are in the extensive form."""
        places = []
        end = self.commitments
        for part, shared in zip(self.parts, self.shared, strict=True):
            own = np.ones(len(part.cost), dtype=bool)
            own[shared.columns] = False
            place = end + np.cumsum(own) - 1
            place[shared.columns] = shared.commitments
            places.append(place)
            end += int(own.sum())
        return places

    def by_commitment(self, values: Sequence[Floats]) -> Floats:
        """[commitment]: the sum, over the scenarios that share it, of a value for each of their columns."""
        totals = np.zeros(self.commitments)
        for own, shared in zip(values, self.shared, strict=True):
            totals[shared.commitments] += own[shared.columns]
        return totals

    @cached_property
    def row_starts(self) -> Ints:
        return np.cumsum([0, *(len(part.row_upper) for part in self.parts)])

    @cached_property
    def columns(self) -> int:
        """The number of columns, without those of the CVaR."""
        pairs = zip(self.parts, self.shared, strict=True)
        return self.commitments + sum(len(part.cost) - len(shared.columns) for part, shared in pairs)

    @cached_property
    def cvar_unit(self) -> float:
        """The amount of money that 1 stands for in the CVaR's columns and rows."""
        return 64 * max(part.cost_scale() for part in self.parts)

    @cached_property
    def costs(self) -> sparse.csr_array:
        """[scenario, column]: each scenario's objective."""
        return self.stacked([sparse.csr_array(part.cost[None]) for part in self.parts])

    @cached_property
    def matrix(self) -> Matrix:
        lower, upper = np.zeros(self.columns), np.full(self.columns, np.inf)
        role, period = np.zeros((2, self.columns), dtype=np.int64)
        for part, place in zip(self.parts, self.places, strict=True):
            lower[place] = np.maximum(lower[place], part.lower)
            upper[place] = np.minimum(upper[place], part.upper)
            role[place], period[place] = part.role, part.period
        matrix = Matrix(
            self.stacked([part.rows for part in self.parts]),
            np.concatenate([part.row_lower for part in self.parts]),
            np.concatenate([part.row_upper for part in self.parts]),
            (1 - self.risk.weight) * (self.risk.probabilities @ self.costs),
            lower,
            upper,
            role,
            period,
            self.parts[0].hints if len(self.parts) == 1 and not self.commitments else None,
        )
        return self._with_cvar(matrix) if self.risk.weight else matrix

    def stacked(self, blocks: Sequence[sparse.csr_array]) -> sparse.csr_array:
        """Rows in each scenario's columns, as rows in the extensive form's."""
        moved = [
            sparse.csr_array(
                (rows.data, place[rows.indices], rows.indptr), shape=(rows.shape[0], self.columns)
            )
            for rows, place in zip(blocks, self.places, strict=True)
        ]
        return sparse.vstack(moved, format="csr")

    def split(self, x: Floats) -> list[Floats]:
        return [x[place] for place in self.places]

    def joined(self, solutions: Sequence[Floats]) -> Floats:
        """One solution from those of the scenarios, which must agree on the shared columns."""
        x = np.zeros(self.columns)
        for solution, place in zip(solutions, self.places, strict=True):
            x[place] = solution
        if not self.risk.weight:
            return x
        costs = self.costs @ x / self.cvar_unit
        threshold = costs[self.risk.tail_shares(costs) > 0].min()
        return np.concatenate([x, [max(threshold, 0), max(-threshold, 0)], np.maximum(costs - threshold, 0)])

    def _with_cvar(self, matrix: Matrix) -> Matrix:
        """The matrix with the CVaR's columns and rows, after Rockafellar and Uryasev.

        CVaR is the least, over thresholds, of the threshold plus the mean excess over it / (1 - level).
        No column may be negative, so the threshold is one column less another.
        """
        risk, count = self.risk, len(self.parts)
        costs = self.costs / self.cvar_unit
        constants = costs @ (matrix.role == Role.CONSTANT)
        gains = costs.minimum(0)
        greatest_gain = -min((gains @ np.where(gains.sum(axis=0) < 0, matrix.upper, 0)).min(), 0)
        wide = matrix.with_columns(
            sparse.csr_array((len(matrix.row_upper), 2 + count)),
            risk.weight * self.cvar_unit * np.array([1, -1, *risk.probabilities / (1 - risk.level)]),
            np.append([np.inf, greatest_gain], np.full(count, np.inf)),
        )
        varying = costs @ sparse.diags_array((matrix.role != Role.CONSTANT) * 1.0)
        threshold = sparse.csr_array(np.tile([-1.0, 1.0], (count, 1)))
        rows = sparse.hstack([varying, threshold, -sparse.eye_array(count)], format="csr")
        return wide.with_rows(rows, -constants)
