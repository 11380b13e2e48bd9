"""Spends what is left of the gap on a plan that is simpler to sign.

It has fewer kinds of system, signs later, and has fewer and larger orders, in that order of preference.
"""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

import numpy as np

from fleetplan.solver.arrays import Bools, Floats, at_cells
from fleetplan.solver.highs import in_own_thread
from fleetplan.solver.matrix import Role
from fleetplan.solver.model import Formulation
from fleetplan.solver.results import decisions_of, evaluate
from fleetplan.solver.results.trim import trimmed
from fleetplan.solver.search import Clock
from fleetplan.solver.search.warm_start import Reoptimizer
from fleetplan.v1 import Plan

_WORK = 200_000  # Tries, times the terms of the matrix.
_MOST_TRIES = 40
_MINOR_SYSTEM = 0.2  # Of the GPUs ordered. A system with more is kept.
_SHARE_OF_VALUE = 0.25  # Doing without some orders may cost at most this share of what they are worth,
_SHARE_OF_GAP = 0.25  # and at most this share of the gap asked for.
_NOISE = 1e-9


def tidied(
    formulation: Formulation, x: Floats, objective: float, bound: float, gap: float, clock: Clock
) -> Plan | None:
    """An audited plan that is simpler than the solution x, and within the gap of `bound` or no dearer.

    None if none was found. Only x's decisions are read, and `objective` is what they cost.
    """
    if not x[formulation.fleet.purchases.lots.columns].any():
        return None
    most = max(bound / (1 - gap * (1 - 1e-6)) if gap < 1 and bound > 0 else -math.inf, objective)

    def simpler() -> Floats | None:
        return _Tidying(formulation, x, objective, clock).run(most, _SHARE_OF_GAP * gap * abs(objective))

    if (found := in_own_thread(simpler)) is None:
        return None
    plan, violations = evaluate(formulation, decisions_of(formulation, trimmed(formulation, found)), bound)
    if violations or plan.summary.objective > most + 2 * _NOISE * abs(most):  # Its replicas may not fit.
        return None
    plan.summary.tidying_cost = round(max(plan.summary.objective - objective, 0), 2)
    return plan


class _Tidying:
    """Tries to do without small orders. A line is one quote, site and period, and arrays go by line."""

    def __init__(self, formulation: Formulation, x: Floats, objective: float, clock: Clock) -> None:
        fleet, whole = formulation.fleet, formulation.matrix
        self._kept = np.flatnonzero(~whole.lazy)
        self._whole = whole
        self._scale = whole.cost_scale()
        matrix = whole.without_lazy()
        self._matrix = matrix = replace(matrix, cost=matrix.cost / self._scale)
        assert matrix.hints
        self._reoptimizer = Reoptimizer(matrix, matrix.hints, clock)
        self._x = x[self._kept]
        self._cost = objective
        self._clock = clock

        bought = fleet.purchases
        self._lines = np.searchsorted(self._kept, bought.lots.columns)
        quote, _, self._period = np.unravel_index(bought.lots.cells, bought.lots.shape)
        self._series = bought.lots.cells // bought.lots.shape[-1]  # The same for one quote and site.
        self._system = bought.system[quote]
        self._gpus = (bought.multiple * bought.gpus_per_unit).ravel()[quote]
        value = (bought.price + bought.lease_bill * bought.life) * bought.multiple
        self._value = at_cells(value, bought.lots.shape, bought.lots.cells)
        self._rentals = np.isin(self._kept, fleet.rentals.gpus.columns)
        # Binaries that follow from the orders, such as a discount's, are no decisions of their own.
        decided = np.concatenate([decision.amounts.columns for decision in formulation.model.decisions])
        derived = [columns.columns for columns, _ in formulation.model.derived]
        follows = np.isin(self._kept, np.setdiff1d(np.concatenate([decided, *derived]), decided))
        self._follows = follows & (matrix.role == Role.BINARY)

    def run(self, most: float, most_for_one: float) -> Floats | None:
        """A simpler solution that costs at most `most`, if one is found. Its lazy columns are left at 0."""
        tries = min(_WORK // (self._matrix.rows.nnz or 1), _MOST_TRIES)
        changed = False
        for unwanted, may_open in islice(self._changes(), tries):
            if self._clock.expired():
                break
            worth = _SHARE_OF_VALUE * float(self._value[unwanted] @ self._x[self._lines[unwanted]])
            changed |= self._try(unwanted, may_open, min(self._cost + min(worth, most_for_one), most))
        return self._whole.with_lazy_zeros(self._x) if changed else None

    @property
    def _ordered_gpus(self) -> Floats:
        return np.asarray(self._x[self._lines] * self._gpus)

    def _changes(self) -> Iterator[tuple[Bools, Bools]]:
        """Lines to do without, and unused ones that may take their place. The smallest go first."""
        now = self._period == 0
        by_system = np.bincount(self._system, self._ordered_gpus)
        for system in np.argsort(by_system, kind="stable"):
            if 0 < by_system[system] < _MINOR_SYSTEM * by_system.sum():
                others = np.isin(self._system, self._system[self._ordered_gpus > 0]) & (
                    self._system != system
                )
                yield (self._system == system) & (self._ordered_gpus > 0), others
        for line in np.lexsort((self._ordered_gpus, ~now)):
            if self._ordered_gpus[line]:
                next_period = (self._series == self._series[line]) & (self._period == 1) & now[line]
                yield np.arange(len(now)) == line, next_period

    def _try(self, unwanted: Bools, may_open: Bools, most: float) -> bool:
        """Drop the unwanted lines, if other orders and rentals of about that time make up for them."""
        matrix, x = self._matrix, self._x.copy()
        times = matrix.period[self._lines[unwanted]]
        about_then = np.isin(matrix.period, [*(times - 1), *times, *(times + 1)])
        free = self._follows | (self._rentals & about_then)
        free[self._lines] = ((self._ordered_gpus > 0) | may_open) & about_then[self._lines] & ~unwanted
        x[self._lines[unwanted]] = 0
        found = self._reoptimizer.solve(x, free, (most + _NOISE * abs(most)) / self._scale)
        if found is not None:
            self._x, self._cost = found, float(matrix.cost @ found) * self._scale
        return found is not None
