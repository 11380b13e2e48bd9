"""The linear relaxation of the extensive form. It gives a bound, commitments to try, and prices for them.

The CVaR's rows are dense, and are left out. A CVaR is the largest of many weighted means, so any one of them
gives a bound, and a few rounds of cutting planes find the weights that give nearly the best.
"""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
from scipy import sparse

from fleetplan.solver.arrays import Bools, Floats, Ints
from fleetplan.solver.matrix import Matrix, Role
from fleetplan.solver.search.clock import Clock
from fleetplan.solver.search.heuristic.binaries import Binaries
from fleetplan.solver.search.heuristic.lp import LpBasis, WarmLp, fractional
from fleetplan.solver.search.heuristic.reduction import Reduction
from fleetplan.solver.search.stochastic.extensive_form import ExtensiveForm, Risk

_MOST_ROUNDS = 12
_CLOSE_ENOUGH = 3e-4  # A share of the objective.


class Relaxation:
    """The LP, whose first columns are the commitments. Its objective is in units of `scale`."""

    def __init__(self, form: ExtensiveForm, weights: Floats, scale: float, clock: Clock) -> None:
        parts = [part.without_lazy() for part in form.parts]
        reductions = [Reduction(part, part.hints) for part in parts if part.hints]
        assert len(reductions) == len(parts)
        kept = [
            np.flatnonzero(~part.lazy)[each.kept] for part, each in zip(form.parts, reductions, strict=True)
        ]
        shared = [
            own._replace(columns=np.searchsorted(columns, own.columns))
            for columns, own in zip(kept, form.shared, strict=True)
        ]
        self._reduced = ExtensiveForm([each.reduced for each in reductions], shared, Risk(weights))
        self._in_form = np.zeros(self._reduced.columns, dtype=np.int64)  # Each column's place in `form`.
        for place, whole, columns in zip(self._reduced.places, form.places, kept, strict=True):
            self._in_form[place] = whole[columns]
        self._risk, self._scale, self._clock = form.risk, scale, clock
        self._shared = np.arange(form.commitments)
        self._costs = self._reduced.costs / scale
        matrix = replace(self._reduced.matrix, cost=self._cost(weights))
        self._lp = WarmLp(matrix, clock)
        self._lp.never_pause()
        self._binaries = Binaries(matrix.restricted(matrix.lower, self._shared))
        self._lot_size = np.zeros(form.commitments)
        for each, (columns, commitments) in zip(reductions, shared, strict=True):
            self._lot_size[commitments] = each.hints.lot_size[columns]
        self.is_binary = matrix.role[self._shared] == Role.BINARY
        # What the last solve ended with, and the next starts from.
        self._weights = weights
        self._duals = np.zeros(0)
        self._commitments = matrix.lower[self._shared]
        sharing = self._reduced.by_commitment([np.ones(len(part.cost)) for part in self._reduced.parts])
        self.is_shared_by_all: Bools = sharing == len(parts)

    def basis_near(self, x: Floats) -> LpBasis:
        """A basis from each scenario's own LP, with x's commitments. It saves most of the first solve."""
        reduced, in_reduced = self._reduced, x[self._in_form]
        columns, rows = np.empty(reduced.columns, dtype=object), []
        for part, shared, place in zip(reduced.parts, reduced.shared, reduced.places, strict=True):
            held = part.fixed(np.isin(np.arange(len(place)), shared.columns), in_reduced[place])
            lp = WarmLp(replace(held, cost=part.cost / self._scale), self._clock)
            lp.optimum()
            statuses = lp.basis().statuses
            columns[place] = statuses.col_status
            rows += statuses.row_status
        statuses.col_status, statuses.row_status = list(columns), rows
        statuses.alien = True  # HiGHS then checks the basis before it uses it.
        return LpBasis(statuses, len(rows))

    @property
    def work(self) -> int:
        return self._lp.work

    def basis(self) -> LpBasis:
        return self._lp.basis()

    def start_from(self, basis: LpBasis) -> None:
        self._lp.start_from(basis)

    def solve(self, lower: Floats, upper: Floats, cutoff: float) -> float:
        """A bound, with the commitments in these limits. Infinity if no solution is under `cutoff`."""
        lp, weights = self._lp, self._weights
        best = -math.inf
        lp.bound(self._shared, lower, upper)
        costs, commitments = [], []
        for _ in range(_MOST_ROUNDS):
            lp.set_cost(self._cost(weights))
            if (value := lp.solve(cutoff)) == math.inf:
                return value
            if value > best:
                best, self._weights, self._duals = value, weights, lp.duals()
            costs.append(self._costs @ lp.x)
            commitments.append(lp.x[self._shared])
            weights, blend = _worst_weights(self._risk, np.array(costs), self._clock)
            self._commitments = blend @ np.array(commitments)
            if self._risk.objective(blend @ np.array(costs)) - best <= _CLOSE_ENOUGH * abs(best):
                break
        return best

    def candidates(self, *, of_all: bool = False) -> Ints:
        """The shared binaries that the last solve left undecided, those with most at stake first.

        With `of_all`, only those that all scenarios share.
        """
        candidates = self._binaries.candidates(self._commitments)
        return candidates[self.is_shared_by_all[candidates]] if of_all else candidates

    def dive(self, cutoff: float) -> Floats | None:
        """Integer commitments near the last solve's. It rounds the binaries, and then large lots first."""
        lp, shared = self._lp, self._shared
        lower, upper = lp.lower[shared], lp.upper[shared]
        while len(candidates := self.candidates()):
            if not self._round_binary(int(candidates[0]), lower, upper, cutoff):
                return None
        # Where one set of weights has many solutions, only those near the blend are good for the CVaR.
        reach = np.where(self.is_binary, 0, 1 if self._risk.weight else np.inf)
        lower = np.maximum(lower, np.floor(self._commitments + 1e-6) - reach)
        lp.bound(shared, lower, np.minimum(upper, np.ceil(self._commitments - 1e-6) + reach))
        lp.set_cost(self._cost(self._weights))
        value = lp.solve(cutoff)
        while value < cutoff and (is_fractional := fractional(lp.x[shared])).any():
            value = self._round_next(is_fractional, value)
        return np.round(lp.x[shared]) if value < cutoff else None

    def dive_like(self, x: Floats, is_kept: Bools, cutoff: float) -> Floats | None:
        """A dive that keeps x's values of some commitments."""
        matrix, shared = self._lp.matrix, self._shared
        lower, upper = (np.where(is_kept, x[shared], ends[shared]) for ends in (matrix.lower, matrix.upper))
        return self.dive(cutoff) if self.solve(lower, upper, cutoff) < math.inf else None

    def value_with(self, commitments: Floats) -> float:
        """The objective with these commitments, at the last solve's weights. The LP is left as it was."""
        lp = self._lp
        basis, lower, upper = lp.basis(), lp.lower.copy(), lp.upper.copy()
        lp.fix(self._shared, commitments)
        value = lp.optimum()
        lp.bound_all(lower, upper)
        lp.start_from(basis)
        return value

    @contextmanager
    def holding_binaries(self, x: Floats) -> Iterator[bool]:
        """Solve with most binaries held as in x, and say if that was feasible. Meanwhile it gives no bound.

        Only those that some scenarios share, and not all, stay free.
        """
        lp, shared = self._lp, self._shared
        basis, lower, upper = lp.basis(), lp.lower.copy(), lp.upper.copy()
        is_held = lp.matrix.role == Role.BINARY
        is_held[shared] &= self.is_shared_by_all
        held = lp.matrix.fixed(is_held, x[self._in_form])
        lp.bound_all(held.lower, held.upper)
        yield self.solve(held.lower[shared], held.upper[shared], math.inf) < math.inf
        lp.bound_all(lower, upper)
        lp.start_from(basis)

    def prices(self) -> tuple[Floats, list[Floats]]:
        """A weight for each scenario, and its prices for its commitments, from the last solve's duals.

        The weighted prices of a commitment add up to its weighted costs. So however inexact the duals are,
        the weighted sum of the scenarios' optima at their own prices is a bound.
        """
        reduced, weights = self._reduced, self._weights
        by_scenario = np.split(self._duals * self._scale, reduced.row_starts[1:-1])
        worth, unpaid, sharing = [], [], []
        for part, duals, weight in zip(reduced.parts, by_scenario, weights, strict=True):
            worth.append(duals @ part.rows)
            unpaid.append(weight * part.cost - worth[-1])
            sharing.append(np.full(len(part.cost), weight))
        rest = reduced.by_commitment(unpaid) / reduced.by_commitment(sharing)
        return weights, [
            own[shared.columns] / weight + rest[shared.commitments]
            for own, shared, weight in zip(worth, reduced.shared, weights, strict=True)
        ]

    def _cost(self, weights: Floats) -> Floats:
        return np.asarray(weights @ self._costs)

    def _round_binary(self, column: int, lower: Floats, upper: Floats, cutoff: float) -> bool:
        """Fix a binary in `lower` and `upper`, and say whether either value will do.

        It takes the nearer value if it can. One that all scenarios share takes the cheaper.
        """
        near = round(self._commitments[column])

        def value_at(side: int, most: float) -> float:
            lower[column] = upper[column] = side
            return self.solve(lower, upper, most)

        far_value = value_at(1 - near, cutoff) if self.is_shared_by_all[column] else math.inf
        return value_at(near, min(far_value, cutoff)) < math.inf or value_at(1 - near, cutoff) < math.inf

    def _round_next(self, is_fractional: Bools, value: float) -> float:
        """Round the earliest fraction of the largest size, and give the LP's new value.

        The whole lots of that size up to then stay as they are if they can, or the fraction would just move.
        """
        lp, period = self._lp, self._lp.matrix.period[self._shared]
        is_alike = self._lot_size == self._lot_size[is_fractional].max()
        candidates = np.flatnonzero(is_fractional & is_alike)
        column = candidates[[period[candidates].argmin()]]
        whole = np.flatnonzero(is_alike & ~is_fractional & (period <= period[column]))
        x, both = lp.x, np.append(whole, column)
        lower, upper = lp.lower[both], lp.upper[both]
        lp.fix(whole, np.round(x[whole]))
        if (rounded := lp.round_cheaper_way(column, value)) < math.inf:
            return rounded
        lp.bound(both, lower, upper)
        lp.x = x
        return lp.round_cheaper_way(column, value)


def _worst_weights(risk: Risk, costs: Floats, clock: Clock) -> tuple[Floats, Floats]:
    """The scenarios' weights under which the best of some solutions is dearest, and the best blend of those.

    It is a zero-sum game, with `costs` by [solution, scenario]. The LP's columns are each scenario's share
    in the CVaR, and the game's value.
    """
    solutions, scenarios = costs.shape
    if solutions == 1:
        return risk.weights(costs[0]), np.ones(1)
    costs = (costs - costs.min()) / (np.ptp(costs) or 1)
    rows = np.block([[-risk.weight * costs, np.ones((solutions, 1))], [np.ones(scenarios), 0]])
    zeros = np.zeros(scenarios + 1, dtype=np.int64)
    game = Matrix(
        sparse.csr_array(rows),
        row_lower=np.append(np.full(solutions, -np.inf), 1),
        row_upper=np.append((1 - risk.weight) * costs @ risk.probabilities, 1),
        cost=np.append(np.zeros(scenarios), -1),
        lower=np.zeros(scenarios + 1),
        upper=np.append(risk.probabilities / (1 - risk.level), 1),
        role=zeros + Role.FLOW,
        period=zeros,
    )
    lp = WarmLp(game, clock)
    lp.solve()
    tail, blend = np.maximum(lp.x[:-1], 0), np.abs(lp.duals()[:-1]) + 1e-15
    return (1 - risk.weight) * risk.probabilities + risk.weight * tail / tail.sum(), blend / blend.sum()
