"""When each site is open: after its build, and until it is replaced or left."""

from typing import NamedTuple

import numpy as np

from fleetplan.solver.arrays import Axis, Bools, Floats, Ints
from fleetplan.solver.inputs.resolve.inputs import Inputs
from fleetplan.solver.matrix import Role
from fleetplan.solver.model.builder import Model
from fleetplan.solver.model.linear import Linear
from fleetplan.solver.model.variables.works import CapitalWorks


class SiteStates(NamedTuple):
    open: Linear
    live: Linear  # It can run units.
    accepts: Linear  # New ones may be due.
    waiting: Linear  # Those that it has wait.


class Sites:
    """Expressions are [site, period], and 0 or 1."""

    def __init__(self, model: Model, inputs: Inputs) -> None:
        sites, terms = inputs.sites, inputs.sites.part("build")
        self.axes, count = (sites.axis, inputs.periods), len(sites)
        delay = inputs.periods_up(terms.whole("delay_months"))
        self.builds = CapitalWorks(model, inputs, "builds", terms, sites.given("build"), delay)
        self._contract(model, inputs)

        self.replaces: Ints = terms.among(sites, "replaces")  # [site], or -1
        self.is_replaced: Bools = np.isin(np.arange(count), self.replaces)
        self.family: Ints = np.where(self.replaces >= 0, self.replaces, np.arange(count))
        self._downtime = inputs.periods_up(terms.whole("downtime_months"))[:, None]
        self.open, self.live, self.accepts, self.waiting = self.states(inputs.horizon)
        # [site]: whether it may close or be late, so that its limits alone do not say when it holds units.
        self.is_unsteady: Bools = self.is_replaced | sites.given("contract") | (delay > 0)
        model.may_waive(
            "problem.sites[{}].build.earliest_start",
            "{subject}'s earliest start",
            "start {subject} before {value}",
        )
        model.may_waive(
            "problem.sites[{}].build.downtime_months",
            "{subject}'s downtime",
            "keep the hall running while {subject} is built",
        )
        model.may_waive(
            "problem.sites[{}].build.delay_months", "{subject}'s delay", "{subject} must open on time"
        )

    def states(self, count: int) -> SiteStates:
        """For so many periods. No hall is left after the horizon."""
        builds, sites = self.builds, len(self.replaces)
        due, ready, taken_over = (
            builds.due_since(wait, count) for wait in (0, builds.delay, -self._downtime)
        )
        left = self.exited.take(np.minimum(np.arange(count), self.exited.shape[1] - 1), axis=1)
        dark = ((taken_over - ready) * (self._downtime > 0)).group(self.replaces, sites)
        is_open = ready - left - ready.group(self.replaces, sites)
        return SiteStates(
            open=is_open,
            live=is_open - dark,
            accepts=due - left - taken_over.group(self.replaces, sites),
            waiting=(due - ready) * (builds.delay > 0) + dark,
        )

    def _contract(self, model: Model, inputs: Inputs) -> None:
        self.contracts = terms = inputs.sites.part("contract")
        bound, candidate = (inputs.sites.given(field)[:, None] for field in ("contract", "build"))
        self.term = inputs.periods_up(terms.whole("term_months"))[:, None]
        self.term_end = terms.period("start_period")[:, None] + self.term  # Unless it is a candidate.
        self.term_is_over = self.builds.due_since(self.builds.delay + self.term) * (
            bound & (candidate | (inputs.now >= self.term_end))
        )
        self.must_leave: Bools = bound & (terms.number("renews") == 0)[:, None]
        self.has_exit_fee = np.array([bool(row.exit_fee) for row in terms.rows], dtype=bool)[:, None]
        may_leave = bound & (self.has_exit_fee | candidate | (inputs.now >= self.term_end))
        self.exited = model.add_columns("exits", self.axes, Role.BINARY, may_leave)  # By then.
        model.decide("exits", self.axes, self.exited)
        model.derive(
            self.exited,
            lambda x: np.maximum(self.exited.value(x), self.term_is_over.value(x) * self.must_leave),
        )
        self.leaving = self.exited - self.exited.lag(1)
        rent = inputs.sites.series("rent_per_kw_month") * inputs.months
        self.least_rent: Floats = terms.series("min_billed_kw") * rent
        self.rent_owed = self._rent_owed(model, inputs)

    def _rent_owed(self, model: Model, inputs: Inputs) -> Linear:
        """[site, period after the horizon]: the least rent of the halls that are open at its end."""
        horizon, bill = inputs.horizon, self.least_rent[:, -1:]
        if not bill.any():
            return Linear.zeros(len(bill), 0)
        count, opens = int(self.term.max()), self.builds.due + self.builds.delay
        axes = (inputs.sites.axis, Axis("period", inputs.period_axis(horizon + count).labels[horizon:]))
        term_runs = (self.builds.done * (opens < horizon)).spread(1, 0, opens + self.term - horizon, count)
        standing = ~inputs.sites.given("build")[:, None]
        term_runs += Linear.constant((standing & (horizon + np.arange(count) < self.term_end)).astype(float))
        left = (self.exited * (inputs.now == horizon - 1)).spread(1, 0, count, count)
        in_last_period = horizon - 1 - np.arange(count)
        return model.positive_part("term_left", axes, (term_runs - left) * (bill > 0), in_last_period) * bill

    def of_family(self, amounts: Linear) -> Linear:
        """[anything, site, period], summed for each hall and its retrofits, in the place of that hall."""
        return amounts.group(self.family, len(self.family), axis=1)
