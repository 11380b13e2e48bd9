"""When sites are open in the tail, and when power options supply."""

import numpy as np
from numpy.typing import ArrayLike

from fleetplan.solver.arrays import PERIOD, Axis, Bools, Floats, Ints
from fleetplan.solver.inputs.resolve.inputs import NEVER
from fleetplan.solver.matrix import Role
from fleetplan.solver.model.builder import ModelBuilder
from fleetplan.solver.model.linear import Linear
from fleetplan.solver.model.parts import ONCE
from fleetplan.solver.model.tail.left import FleetLeft, over_steps
from fleetplan.solver.model.tail.prices import TailPrices
from fleetplan.solver.model.variables.sites import Sites
from fleetplan.solver.model.variables.works import CapitalWorks


class TailWorks:
    """Works that the plan did, and those that the tail does: whole or not at all, and ready in any year.

    `done`, `lapsed` and the dates are [row, choice]: the horizon's periods, and then the tail's years.
    """

    def __init__(
        self,
        model: ModelBuilder,
        prices: TailPrices,
        works: CapitalWorks,
        done: Linear,
        dark: Ints,
        longest_use: Ints,
        waits: bool,
        may_lapse: ArrayLike = True,
    ) -> None:
        """Add the columns. If the tail `waits`, it starts no work inside the horizon.

        By row, `dark` is for how many periods the work shuts another site, `longest_use` for how many it can
        be used, and `may_lapse` whether the tail may do without it once it is worn out.
        """
        inputs, terms = prices.inputs, works.terms
        self.steps = steps = inputs.steps
        self.works = works
        self.axes = (terms.axis, steps.years)
        self.longest_use = longest_use[:, None]
        self.annuity: Floats = prices.works(terms, works.delay[:, 0], longest_use)[:, None]

        wait = np.maximum(dark[:, None], (works.lead + works.delay) * waits)
        earliest = np.maximum(works.first_due + works.delay, steps.first + wait)
        self.opens: Ints = steps.next_start(np.maximum(steps.year_start, earliest))  # [row, year]
        self.needless: Bools = works.needless
        undone = ~self.needless & (done.sum(PERIOD).fixed_part() < 1)[:, None]
        may_choose = undone & (self.opens < steps.year_end)
        self.chosen = model.add_columns(terms.axis.name, self.axes, Role.BINARY, may_choose)
        self.newly_chosen = self.chosen - self.chosen.lag(1)
        # [row, year]: whether it is there by then, or on its way.
        self.had = self.chosen + done.sum(PERIOD).repeat(len(steps.year_start), axis=PERIOD)
        self.had += Linear.constant(self.needless * np.ones(self.chosen.shape))

        periods = done.shape[PERIOD]
        choices = done.shape[PERIOD] + len(steps.year_start)
        self.done = done.group(np.arange(periods), choices, axis=PERIOD)
        self.done += self.newly_chosen.group(np.arange(periods, choices), choices, axis=PERIOD)
        built = works.due + works.delay
        self.ready: Ints = np.hstack([built, self.opens])
        self.worn_out: Ints = self.ready + inputs.service_life(terms)[:, None]
        self.paid_until: Ints = np.hstack([self.worn_out[:, :periods], self.opens])

        possible = self.done.varies() | (self.done.fixed_part() > 0)
        # [row, choice]: whether it would cost anything to renew within the tail.
        self.wears: Bools = possible & (self.worn_out < steps.last_end) & (terms.number("cost") > 0)[:, None]
        may = self.wears & np.reshape(may_lapse, (-1, 1))
        self.choice_axes = (terms.axis, Axis("choice", [str(choice) for choice in range(choices)]))
        name, may_ever = terms.axis.name, may.any(axis=PERIOD, keepdims=True)
        self.lapsed = model.add_columns(
            f"{name}_lapsed", self.choice_axes, Role.FLOW, may, -np.arange(choices)
        )
        self.lapses = model.add_columns(f"{name}_lapses", (terms.axis, ONCE), Role.BINARY, may_ever)

    def between(self, first: ArrayLike, end: ArrayLike = NEVER) -> Linear:
        """The share of each step that lies between two dates of a work that is done, by [row, step]."""
        return over_steps(self.steps, self.done, np.asarray(first), np.asarray(end))

    def lapsed_since(self, first: Ints) -> Linear:
        """The share of each step from a date on, for a work that is not renewed."""
        return over_steps(self.steps, self.lapsed, first, np.asarray(NEVER))

    def lost(self, first: Ints) -> Linear:
        """The steps that a work which lapses is lost for: all from the one in which it does, or `first`.

        With a share of that step, a work that has room to spare would serve for all of it.
        """
        starts = self.steps.start
        wears_in = starts[np.maximum(np.searchsorted(starts, self.worn_out, "right") - 1, 0)]
        return self.lapsed_since(np.maximum(wears_in, first))

    def supplying(self) -> Linear:
        """Whether each power option is there for all of a step, by [row, step]."""
        first = self.steps.next_start(self.ready)
        return self.since(first) - self.lost(first)

    def since(self, first: ArrayLike) -> Linear:
        """The share of each step from a date on, and all of each step for a row that needs no work."""
        return self.between(first) + Linear.constant(self.needless * np.ones(len(self.steps)))


class TailSites:
    """The state of each site in the tail. Expressions are the share of a step, by [site, step]."""

    def __init__(self, model: ModelBuilder, prices: TailPrices, sites: Sites, left: FleetLeft) -> None:
        inputs, steps, count = prices.inputs, prices.inputs.steps, len(sites.family)
        self.horizon, self.axes = sites, (inputs.sites.axis, inputs.periods)
        downtime = inputs.periods_up(sites.builds.terms.whole("downtime_months"))
        dark_for = (downtime + sites.builds.delay[:, 0]) * (downtime > 0)
        longest_use = np.where(sites.must_leave, sites.term, NEVER)[:, 0]
        # A site with a contract is given up by that, and one with a retrofit on offer stays for it.
        may_lapse = ~inputs.sites.given("contract") & ~sites.is_replaced
        self.builds = builds = TailWorks(
            model, prices, sites.builds, left.builds, dark_for, longest_use, left.has_caps, may_lapse
        )

        ready = builds.since(builds.ready)
        self.exited = left.exited.repeat(len(steps), axis=PERIOD)
        lapsed = builds.lapsed_since(builds.worn_out)
        gone = ready.group(sites.replaces, count) + self.exited + lapsed
        self.there = ready - gone  # Unless its contract has ended.
        dark = builds.between(builds.ready - dark_for[:, None], builds.ready)

        self.has_contract: Bools = inputs.sites.given("contract")[:, None]
        standing = Linear.constant(steps.share(0, sites.term_end[:, 0]) * builds.needless)
        built = builds.between(builds.ready, builds.ready + sites.term)
        self.in_term = (built + standing) * self.has_contract
        self.binds: Bools = ~builds.needless | left.has_contracts
        self.held = model.add_columns("hall_held", self.axes, Role.FLOW, self.has_contract)
        self.open = self.there * ~self.has_contract + self.held
        self.live = self.open - dark.group(sites.replaces, count) - (builds.lost(builds.ready) - lapsed)

        # [site, year]: whether it is held where its term does not bind. A site that is free to hold is kept.
        costs = (sites.least_rent[:, -1:] > 0) | (inputs.sites.series("fixed_cost_per_month")[:, :1] > 0)
        costs |= builds.wears.any(axis=PERIOD, keepdims=True)
        self.may_give_up: Bools = self.has_contract & costs & ~(sites.must_leave & self.binds)
        self.stays = model.add_columns("hall_stays", builds.axes, Role.BINARY, self.may_give_up)
        years = len(steps.year_start)
        ever_had = (builds.had * (np.arange(years) == years - 1)).sum(PERIOD) - left.exited
        before = self.stays.lag(1) + ever_had.repeat(1, axis=PERIOD).move(PERIOD, 0, years)
        self.leaving = (before - self.stays) * self.may_give_up
