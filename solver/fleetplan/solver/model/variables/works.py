"""Capital works, which are done at most once: the builds of sites, or power options."""

import numpy as np
from numpy.typing import ArrayLike

from fleetplan.solver.arrays import PERIOD, Bools, Ints
from fleetplan.solver.inputs.resolve.inputs import NEVER, Inputs
from fleetplan.solver.inputs.resolve.table import InputTable
from fleetplan.solver.matrix import Role
from fleetplan.solver.model.builder import ModelBuilder
from fleetplan.solver.model.linear import Linear


class CapitalWorks:
    """When each work is started. Arrays are [row, period]. A row that needs no work counts as done.

    Where what is left is valued, a work may start in the horizon and be due after it.
    """

    def __init__(
        self, model: ModelBuilder, inputs: Inputs, table: str, terms: InputTable, needed: Bools, delay: Ints
    ) -> None:
        now, horizon = inputs.now, inputs.horizon
        self.terms, self._horizon = terms, horizon
        self.axes = (terms.axis, inputs.periods)
        started = np.array([bool(row.started) for row in terms.rows], dtype=bool)[:, None]
        self.lead = inputs.periods_up(terms.whole("lead_time_months"))[:, None]
        self.delay = delay[:, None]
        self.needless, self._started = ~needed[:, None], started
        self._due_if_started = terms.period("started")[:, None] + self.lead
        earliest = terms.period("earliest_start", -NEVER)[:, None]
        self.first_due: Ints = np.where(started, self._due_if_started, earliest + self.lead)  # [row, 1]
        last = horizon - 1 - (np.zeros_like(self.lead) if inputs.values_what_is_left else self.lead)
        may_choose = needed[:, None] & ~started & (now >= earliest) & (now <= last)
        self._last_due = int(((last + self.lead) * may_choose).max(initial=0))

        # Whether it has started by then. After the last period in which it may, that stays as it is.
        self.columns = model.add_columns(table, self.axes, Role.BINARY, may_choose, delay=self.lead)
        model.decide(table, self.axes, self.columns)
        self.chosen = self.columns.spread(PERIOD, now, np.where(now == last, horizon, 1), horizon)
        self.newly_chosen = (self.chosen - self.chosen.lag(1)) * may_choose

        # A 1 in one cell of each work that is done, and when the work of each cell is due.
        self.done = self.newly_chosen + Linear.constant(started & (now == 0))
        self.due: Ints = np.where(started, self._due_if_started, now + self.lead)
        self.ready = self.due_since(self.delay)

    @property
    def reach(self) -> int:
        """The periods of the horizon, and any later ones in which a work that it starts can fall due."""
        return max(self._horizon, self._last_due + 1)

    def due_since(self, periods: ArrayLike, count: int = 0) -> Linear:
        """Whether each work has been due for so many periods, by [row, period]. A negative count looks ahead.

        It covers `count` periods, or else the horizon's.
        """
        count, starts = count or self._horizon, np.arange(self._horizon)
        since = starts + self.lead + np.asarray(periods)
        chosen = self.chosen.spread(PERIOD, since, np.where(starts == starts[-1], count - since, 1), count)
        in_time = np.arange(count) >= self._due_if_started + np.asarray(periods)
        return chosen + Linear.constant(self.needless | (self._started & in_time))
