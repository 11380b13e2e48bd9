"""When each site is open: after its build, and until it is replaced or left."""

from typing import NamedTuple

import numpy as np

from fleetplan.solver.arrays import PERIOD, SITE, Axis, Bools, Floats, Ints
from fleetplan.solver.inputs.resolve.inputs import Inputs
from fleetplan.solver.matrix import Role
from fleetplan.solver.model.builder import ModelBuilder
from fleetplan.solver.model.linear import Linear
from fleetplan.solver.model.variables.works import CapitalWorks


class SiteStates(NamedTuple):
    """What a site can be in a period."""

    open: Linear  # It pays its fixed costs.
    live: Linear  # It can run units.
    accepts: Linear  # New units may be due.
    waiting: Linear  # It is late, or shut for a retrofit, so its units wait.


class Sites:
    """The state of each site. Expressions are [site, period], and 0 or 1."""

    def __init__(self, model: ModelBuilder, inputs: Inputs) -> None:
        sites, terms = inputs.sites, inputs.sites.part("build")
        self.axes = (sites.axis, inputs.periods)
        delay = inputs.periods_up(terms.whole("delay_months"))
        self.builds = CapitalWorks(model, inputs, "builds", terms, sites.given("build"), delay)
        self._contract(model, inputs)

        self.replaces: Ints = terms.among(sites, "replaces")  # [site], or -1
        self.is_replaced: Bools = np.isin(np.arange(len(sites)), self.replaces)
        # [site]: the site that it replaces, or else itself.
        self.family: Ints = np.where(self.replaces >= 0, self.replaces, np.arange(len(sites)))
        self._downtime = inputs.periods_up(terms.whole("downtime_months"))[:, None]
        self.open, self.live, self.accepts, self.waiting = self.states(inputs.horizon)
        # [site]: whether it may close or be late, so that its limits alone do not say when it holds units.
        self.is_unsteady: Bools = self.is_replaced | sites.given("contract") | (delay > 0)
        model.oblige("the open sites", applies=not sites.given("build").all())
        model.may_waive(
            "problem.sites[{}].build.earliest_start",
            "{subject}'s earliest start",
            "start {subject} before {value}",
        )
        model.may_waive(
            "problem.sites[{}].build.downtime_months",
            "{subject}'s downtime",
            "keep the site running while {subject} is built",
        )
        model.may_waive(
            "problem.sites[{}].build.delay_months", "{subject}'s delay", "{subject} must open on time"
        )

    def states(self, count: int) -> SiteStates:
        """The states of the sites over so many periods. No site is left after the horizon."""
        builds, sites = self.builds, len(self.replaces)
        due = builds.due_since(0, count)
        ready = builds.due_since(builds.delay, count)
        taken_over = builds.due_since(-self._downtime, count)
        left = self.exited.take(np.minimum(np.arange(count), self.exited.shape[PERIOD] - 1), axis=PERIOD)
        dark = ((taken_over - ready) * (self._downtime > 0)).group(self.replaces, sites)
        is_open = ready - left - ready.group(self.replaces, sites)
        return SiteStates(
            open=is_open,
            live=is_open - dark,
            accepts=due - left - taken_over.group(self.replaces, sites),
            waiting=(due - ready) * (builds.delay > 0) + dark,
        )

    def _contract(self, model: ModelBuilder, inputs: Inputs) -> None:
        self.contracts = terms = inputs.sites.part("contract")
        bound, candidate = (inputs.sites.given(field)[:, None] for field in ("contract", "build"))
        self.term = inputs.periods_up(terms.whole("term_months"))[:, None]
        self.term_end = terms.period("start_period")[:, None] + self.term  # Unless it is a candidate.
        may_be_over = bound & (candidate | (inputs.now >= self.term_end))
        self.term_is_over = self.builds.due_since(self.builds.delay + self.term) * may_be_over
        self.must_leave: Bools = bound & (terms.number("renews") == 0)[:, None]
        self.has_exit_fee = np.array([bool(row.exit_fee) for row in terms.rows], dtype=bool)[:, None]
        may_leave = may_be_over | (bound & self.has_exit_fee)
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

    def _rent_owed(self, model: ModelBuilder, inputs: Inputs) -> Linear:
        """The least rent of the sites that are open at the horizon's end, by [site, period after it]."""
        horizon, bill = inputs.horizon, self.least_rent[:, -1:]
        if not bill.any():
            return Linear.zeros(len(bill), 0)
        count, opens = int(self.term.max()), self.builds.due + self.builds.delay
        axes = (inputs.sites.axis, Axis("period", inputs.period_axis(horizon + count).labels[horizon:]))
        term_runs = (self.builds.done * (opens < horizon)).spread(
            PERIOD, 0, opens + self.term - horizon, count
        )
        standing = ~inputs.sites.given("build")[:, None]
        term_runs += Linear.constant(standing & (horizon + np.arange(count) < self.term_end))
        left = (self.exited * (inputs.now == horizon - 1)).spread(PERIOD, 0, count, count)
        in_last_period = horizon - 1 - np.arange(count)
        return model.positive_part("term_left", axes, (term_runs - left) * (bill > 0), in_last_period) * bill

    def of_family(self, amounts: Linear) -> Linear:
        """Sum amounts by [kind, site, period] over each site and its retrofits, in the place of that site."""
        return amounts.group(self.family, len(self.family), axis=SITE)
