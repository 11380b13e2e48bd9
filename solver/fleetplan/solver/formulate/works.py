"""Works that are done at most once: the builds of sites, or power options."""

import numpy as np
from numpy.typing import ArrayLike

from fleetplan.solver.arrays import Bools, Ints
from fleetplan.solver.formulate.linear import Linear
from fleetplan.solver.formulate.model import Model
from fleetplan.solver.matrix import Role
from fleetplan.solver.resolve.inputs import Inputs
from fleetplan.solver.resolve.table import Table


class Works:
    """Arrays are [row, period]. A row that needs no work was always done."""

    def __init__(
        self, model: Model, inputs: Inputs, table: str, terms: Table, needed: Bools, delay: Ints
    ) -> None:
        self.terms, self.axes, self._now = terms, (terms.axis, inputs.periods), inputs.now
        started = np.array([bool(row.started) for row in terms.rows], dtype=bool)[:, None]
        self.lead = inputs.periods_up(terms.whole("lead_time_months"))[:, None]
        self.delay = delay[:, None]
        self.needless, self._started = ~needed[:, None], started
        self._bound_for = terms.period("started")[:, None] + self.lead
        first = np.maximum(terms.period("earliest_start"), 0)[:, None] + self.lead
        self.first_due: Ints = np.where(started, self._bound_for, first)  # [row, 1]
        self.may_choose: Bools = needed[:, None] & ~started & (inputs.now >= first)
        self.chosen = model.add_columns(table, self.axes, Role.GATE, self.may_choose)  # Due by then.
        model.decide(table, self.axes, self.chosen, self.lead)
        self.newly_chosen = self.chosen - self.chosen.lag(1)

        # A 1 in one cell of each work that is done, and when the work of each cell is due.
        self.done = self.newly_chosen + Linear.constant(started * (inputs.now == 0) * 1.0)
        self.due: Ints = np.where(started, self._bound_for, inputs.now)
        self.ready = self.due_since(self.delay)

    def due_since(self, periods: ArrayLike) -> Linear:
        """Whether it has been due for so many periods, or with a negative count will be within so many."""
        horizon, now = len(self._now), self._now
        start = now + np.asarray(periods)
        chosen = self.chosen.spread(1, start, np.where(now == horizon - 1, horizon - start, 1), horizon)
        certain = self.needless | (self._started & (now >= self._bound_for + np.asarray(periods)))
        return chosen + Linear.constant(certain * 1.0)
