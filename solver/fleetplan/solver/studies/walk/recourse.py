"""The best that can still be done, once some commitments are signed.

It keeps every rule if it can. If not, it gives up as little as it must, in this order: the buffer, demand,
and last any limit, which only the commitments themselves can break.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import IntEnum
from typing import NamedTuple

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
    DEMAND = 2
    LIMIT = 3


class Shortfalls(NamedTuple):
    """Amounts by [workload, block, period], in GPUs of each workload's fastest system."""

    unserved: Floats
    missing_buffer: Floats


@dataclass(frozen=True, eq=False)
class Recourse:
    """The best solution, and the limits that it has to break."""

    x: Floats
    absolute_gap: float
    broken_limits: list[str]


def recourse(
    formulation: Formulation, held: Matrix, past: Shortfalls, emergency: Floats, search: Search, gap: float
) -> Recourse | None:
    """The solution that gives up least, or None if there is none even so.

    `held` is the formulation's matrix, which must allow any shortfall, with the commitments fixed.
    `past` is what has been missed already, and `emergency` the price of a missing GPU in each period.
    """
    relaxations = _Relaxations(formulation, held, past, emergency)
    for loss in relaxations.losses:
        if (found := relaxations.solve(loss, search, gap)) is not None:
            return found
    return None


class _Relaxations:
    """The held matrix, loosened step by step to allow each kind of loss."""

    def __init__(self, formulation: Formulation, held: Matrix, past: Shortfalls, emergency: Floats) -> None:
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
        self._missed = np.zeros(columns)
        service.unserved.assign(self._missed, past.unserved)
        service.missing_buffer.assign(self._missed, past.missing_buffer)
        possible = (True, self._missing.any(), self._unserved.any(), True)
        self.losses = [loss for loss in Loss if possible[loss]]

    def solve(self, loss: Loss, search: Search, gap: float) -> Recourse | None:
        """Minimize each loss up to this one, the most serious first, and then the cost."""
        soft = np.arange(len(self._rows) if loss >= Loss.LIMIT else 0)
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
        broken = soft[excess > _TOLERANCE]
        return Recourse(x, max(outcome.objective - outcome.bound, 0), self._names(broken))

    def _loosened(self, loss: Loss, soft: Ints) -> Matrix:
        """The matrix that allows this loss, with a column for the excess of each `soft` limit."""
        held = self._held
        forbidden = (self._missing > 0) & (loss < Loss.BUFFER) | (self._unserved > 0) & (loss < Loss.DEMAND)
        matrix = replace(
            held, upper=np.where(forbidden, self._missed, held.upper), cost=held.cost + self._price
        )
        if loss >= Loss.LIMIT and self._residual:  # The units of an overfilled site cannot all keep a place.
            upper = held.row_upper.copy()
            upper[self._residual.tail.place_rows] = np.inf
            matrix = replace(matrix, row_upper=upper)
        places = (self._rows[soft], np.arange(len(soft)))
        excess = sparse.csr_array((-np.ones(len(soft)), places), shape=(len(held.row_upper), len(soft)))
        return matrix.with_columns(excess, np.zeros(len(soft)), np.full(len(soft), np.inf))

    def _objectives(self, loss: Loss, soft: Ints) -> list[tuple[Floats, float]]:
        """The weight of each column in each loss, and the size that makes a loss large."""
        losses = {
            Loss.LIMIT: (np.pad(np.ones(len(soft)), (len(self._held.cost), 0)), 0.0),
            Loss.DEMAND: (np.pad(self._unserved, (0, len(soft))), self._usual_demand),
        }
        return [aim for kind, aim in losses.items() if kind <= loss and aim[0].any()]

    def _names(self, broken: Ints) -> list[str]:
        names = []
        for place in broken:
            limit = self._limits[self._owner[place]]
            subject = limit.block.indexes[0][self._rows[place] - limit.block.start]
            names.append(limit.name(subject))
        return list(dict.fromkeys(names))
