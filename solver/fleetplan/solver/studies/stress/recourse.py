"""The best that can still be done in one scenario, once a plan's commitments are signed.

It keeps every rule if it can. If not, it gives up as little as it must, in this order: the buffer, the
budgets, demand, and last any other limit, which only the commitments themselves can break.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import IntEnum

import numpy as np
from scipy import sparse

from fleetplan.solver.arrays import Floats, Ints
from fleetplan.solver.matrix import Matrix
from fleetplan.solver.model import Formulation
from fleetplan.solver.model.linear import ONE
from fleetplan.solver.search import Outcome

Search = Callable[[Matrix, Floats | None], Outcome]  # From a start, if there is one.
_TOLERANCE = 1e-6


class Loss(IntEnum):
    """What may be given up, from the least serious to the most."""

    NOTHING = 0
    BUFFER = 1
    BUDGET = 2
    DEMAND = 3
    LIMIT = 4


@dataclass(frozen=True, eq=False)
class Recourse:
    """The best solution in one scenario, and the limits that it has to break."""

    x: Floats
    absolute_gap: float
    broken_limits: list[str]


def recourse(
    formulation: Formulation, held: Matrix, emergency: Floats, search: Search, gap: float
) -> Recourse | None:
    """The solution that gives up least, or None if there is none even so.

    `held` is the formulation's matrix, which must allow any shortfall, with the commitments fixed.
    `emergency` is the price of a missing GPU in each period.
    """
    relaxations = _Relaxations(formulation, held, emergency)
    for loss in relaxations.losses:
        if (found := relaxations.solve(loss, search, gap)) is not None:
            return found
    return None


class _Relaxations:
    """The held matrix, loosened step by step to allow each kind of loss."""

    def __init__(self, formulation: Formulation, held: Matrix, emergency: Floats) -> None:
        self._held = held
        self._limits = formulation.model.limits
        self._residual = formulation.residual
        service, share = formulation.fleet.service, formulation.inputs.loads.share
        columns = len(held.cost)
        unserved = service.unserved * (service.must_serve * share)
        missing = service.missing_buffer * (service.must_buffer * share)
        self._unserved, self._missing = unserved.coefficients(columns), missing.coefficients(columns)
        self._price = ((missing + unserved) * emergency).coefficients(columns)
        self._usual_demand = float((service.demand * share).sum() / formulation.inputs.horizon)
        self._owner = np.repeat(np.arange(len(self._limits)), [len(row.block.cells) for row in self._limits])
        self._rows = np.array([row for limit in self._limits for row in limit.block.positions], dtype=int)
        self._is_budget = np.array([self._limits[each].is_budget for each in self._owner], bool)
        self._money = formulation.row_scale[self._rows]
        possible = (True, self._missing.any(), self._is_budget.any(), self._unserved.any(), True)
        self.losses = [loss for loss in Loss if possible[loss]]

    def solve(self, loss: Loss, search: Search, gap: float) -> Recourse | None:
        """Minimize each loss up to this one, the most serious first, and then the cost."""
        soft = np.flatnonzero(np.where(self._is_budget, loss >= Loss.BUDGET, loss >= Loss.LIMIT))
        matrix = self._loosened(loss, soft)
        start = None
        for amounts, scale in self._objectives(loss, soft):
            # A gap relative to a small loss would take an age to prove, so it is made relative to `scale`.
            aim = amounts.copy()
            aim[ONE] = scale
            if (start := search(replace(matrix, cost=aim), start).x) is None:
                return None
            reached = float(amounts @ start) * (1 + gap / 2 + _TOLERANCE * _TOLERANCE)
            matrix = matrix.with_rows(sparse.csr_array(amounts[None]), np.array([reached]))
        outcome = search(matrix, start)
        if outcome.x is None:
            return None
        x, excess = np.split(outcome.x, [len(self._held.cost)])
        broken = soft[(excess > _TOLERANCE) & ~self._is_budget[soft]]
        return Recourse(x, max(outcome.objective - outcome.bound, 0), self._names(broken))

    def _loosened(self, loss: Loss, soft: Ints) -> Matrix:
        """The matrix that allows this loss, with a column for the excess of each `soft` limit."""
        held = self._held
        forbidden = (self._missing > 0) & (loss < Loss.BUFFER) | (self._unserved > 0) & (loss < Loss.DEMAND)
        matrix = replace(held, upper=np.where(forbidden, 0, held.upper), cost=held.cost + self._price)
        if loss >= Loss.LIMIT and self._residual:  # The units of an overfilled site cannot all keep a place.
            upper = held.row_upper.copy()
            upper[self._residual.tail.place_rows] = np.inf
            matrix = replace(matrix, row_upper=upper)
        places = (self._rows[soft], np.arange(len(soft)))
        excess = sparse.csr_array((-np.ones(len(soft)), places), shape=(len(held.row_upper), len(soft)))
        return matrix.with_columns(excess, np.zeros(len(soft)), np.full(len(soft), np.inf))

    def _objectives(self, loss: Loss, soft: Ints) -> list[tuple[Floats, float]]:
        """The weight of each column in each loss, and the size that makes a loss large."""
        before, is_budget = (len(self._held.cost), 0), self._is_budget[soft]
        allowed = np.abs(self._held.row_upper[self._rows[soft]])
        money = self._money[soft] * is_budget / self._money[self._is_budget].max(initial=1)
        losses = {
            Loss.LIMIT: (np.pad(~is_budget * 1.0, before), 0.0),
            Loss.DEMAND: (np.pad(self._unserved, (0, len(soft))), self._usual_demand),
            Loss.BUDGET: (np.pad(money, before), float((money * allowed).max(initial=0))),
        }
        return [aim for kind, aim in losses.items() if kind <= loss and aim[0].any()]

    def _names(self, broken: Ints) -> list[str]:
        names = []
        for place in broken:
            limit = self._limits[self._owner[place]]
            subject = limit.block.indexes[0][self._rows[place] - limit.block.start]
            names.append(limit.name(subject))
        return list(dict.fromkeys(names))
