"""Capital works: building candidate sites, and power options."""

import numpy as np

from fleetplan.solver.arrays import ROW, SYSTEM
from fleetplan.solver.inputs.resolve.inputs import Inputs
from fleetplan.solver.model import categories
from fleetplan.solver.model.assets import Asset
from fleetplan.solver.model.booking import milestones
from fleetplan.solver.model.builder import ModelBuilder
from fleetplan.solver.model.variables.fleet import Fleet


def keep_built_sites_open(model: ModelBuilder, inputs: Inputs, fleet: Fleet) -> None:
    """A work is done at most once, and then stays done.

    started[s, t - 1] <= started[s, t]                                               (0 or 1)
    """
    for works in (fleet.sites.builds, fleet.power_options):
        both = works.columns.lag(1).varies() & works.columns.varies()
        model.require(f"{works.axes[ROW].name}_stays", works.axes, -works.newly_chosen, where=both)


def deliver_to_open_sites(model: ModelBuilder, inputs: Inputs, fleet: Fleet) -> None:
    """No order or pod is due at a site that is not due to be open.

    lots[q, s, o] <= most_lots[q, s, o] * accepts[s, o + lead[q]]                    (lots)

    The limits of a plain candidate say the same of units. There these rows are kept only where they say it
    more tightly, which is where the site is larger than demand could fill.
    """
    bought, pods, sites = fleet.purchases, fleet.pods, fleet.sites
    accepts = sites.accepts.repeat(len(inputs.order_terms)).lag(-bought.lead)
    may_wait = (bought.delivery > bought.due) | sites.is_unsteady[:, None]
    loose = may_wait | (bought.useful_lots < bought.fitting_lots)
    where = accepts.varies() & (bought.most_lots > 0) & loose
    model.require("open_on_delivery", bought.axes, bought.lots - accepts * bought.most_lots, where=where)
    accepts = sites.accepts.repeat(len(inputs.equipment))
    where = accepts.varies() & (pods.most > 0)
    model.require("open_for_pods", pods.axes, pods.bought - accepts * pods.most, where=where)


def build_for_signed_orders(model: ModelBuilder, inputs: Inputs, fleet: Fleet) -> None:
    """A candidate is due to be open when a signed order is due there, however late that order then comes.

    signed units due[s, t] <= most * built[s, t]                                     (units)
    """
    due = fleet.signed.when_due.sum(SYSTEM)
    built = fleet.sites.builds.due_since(0)
    most = model.most(due) * (built.fixed_part() < 1)
    model.require("built_for_signed", fleet.sites.axes, due - built * most, where=most > 0)


def build_in_order(model: ModelBuilder, inputs: Inputs, fleet: Fleet) -> None:
    """A phase is due no earlier than the one that it requires.

    built[s, t] <= built[requires[s], t]                                             (0 or 1)
    """
    builds = fleet.sites.builds
    required = builds.terms.among(inputs.sites, "requires")
    due = builds.due_since(0, builds.reach)
    axes = (inputs.sites.axis, inputs.period_axis(builds.reach))
    model.require("phases", axes, due * (required >= 0)[:, None] - due.take(required))
    model.may_waive(
        "problem.sites[{}].build.requires",
        "the order of {subject}'s phases",
        "let {subject} open without {value}",
    )


def pay_for_builds(model: ModelBuilder, inputs: Inputs, fleet: Fleet) -> None:
    """A work is paid for by its stages, and the rest when it starts.

    value[s, o] = cost[s] * (started[s, o] - started[s, o - 1])                      (money)
    """
    for works, category, memo in (
        (fleet.sites.builds, categories.BUILD, "build"),
        (fleet.power_options, categories.POWER, "power"),
    ):
        terms = works.terms
        model.oblige("the works that have started", applies=any(row.started for row in terms.rows))
        start, ready = works.due - works.lead, works.due + works.delay
        cost = terms.number("cost")[:, None]
        value = works.done * cost
        rest = np.ones(1)
        for share, when in milestones(inputs, [row.payments for row in terms.rows], start, ready):
            fleet.books.pay(category, works.axes, value * share, when, "milestone")
            rest = np.round(rest - share, 14)
        fleet.books.pay(category, works.axes, value * rest, start)
        life, months = inputs.service_life(terms)[:, None], inputs.depreciation_months(terms)[:, None]
        fleet.books.own(Asset(memo, works.axes, value, ready, life, months, is_hardware=False))
        model.sign(works.newly_chosen * cost, capex=True)


RULES = (
    keep_built_sites_open,
    deliver_to_open_sites,
    build_for_signed_orders,
    build_in_order,
    pay_for_builds,
)
