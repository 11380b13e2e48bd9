"""Colocation contracts."""

import numpy as np

from fleetplan.solver.arrays import PERIOD
from fleetplan.solver.inputs.resolve.inputs import Inputs
from fleetplan.solver.model import categories
from fleetplan.solver.model.builder import ModelBuilder
from fleetplan.solver.model.variables.fleet import Fleet
from fleetplan.solver.model.variables.operations import Operations


def leave_when_allowed(model: ModelBuilder, inputs: Inputs, fleet: Fleet) -> None:
    """A site is left once, after it has opened. Without an exit fee that waits for the end of the term.

    left[s, t - 1] <= left[s, t] <= ready[s, t - 1]                                  (0 or 1)
    left[s, t] <= term_is_over[s, t]  without an exit fee,  and >= for a contract that does not renew
    """
    sites = fleet.sites
    may = sites.exited.varies()
    opened = sites.builds.due_since(sites.builds.delay + 1)
    early = sites.exited - sites.term_is_over
    model.require("stays_left", sites.axes, -sites.leaving, where=sites.exited.lag(1).varies())
    model.require("left_after_opening", sites.axes, sites.exited - opened, where=may)
    model.require("term_binds", sites.axes, early, where=may & ~sites.has_exit_fee)
    model.require("term_ends", sites.axes, -early, where=may & sites.must_leave)
    model.may_waive(
        "problem.sites[{}].contract.renews",
        "the end of {subject}'s contract",
        "renew {subject}'s contract",
        to=1,
        where=sites.must_leave,
    )


def pay_for_leaving(model: ModelBuilder, inputs: Inputs, fleet: Fleet) -> None:
    """Leaving costs the exit fee while the term runs, and the end fee after it.

    fee = leaving[s, t] * (end_fee[s] if term_is_over[s, t] else exit_fee[s, t])     (money)
    """
    sites = fleet.sites
    for memo, fee, unless in (
        ("exit", sites.contracts.series("exit_fee"), sites.term_is_over),
        ("end", sites.contracts.number("end_fee")[:, None], sites.term_is_over.complement()),
    ):
        owed = model.positive_part(f"{memo}_fee", sites.axes, (sites.leaving - unless) * (fee > 0))
        model.spend(categories.FEE, sites.axes, owed * fee, memo)


def pay_least_rent(model: ModelBuilder, inputs: Inputs, fleet: Operations) -> None:
    """An open site pays rent on its least billed power.

    top-up = max(0, min_billed_kw[s, t] * open[s, t] - it_kw[s, t]) * m * rent_per_kw_month   (money)
    """
    if not (least := inputs.sites.part("contract").series("min_billed_kw")).any():
        return
    rent = inputs.sites.series("rent_per_kw_month") * inputs.months
    used = fleet.power.load(fleet.capacity.it_kw, fleet.capacity.pod_kw) * (least > 0)
    unused = model.positive_part("unused_kw", fleet.site_axes, fleet.running.open * least - used)
    model.spend(categories.RENT, fleet.site_axes, unused * rent, "minimum")


def owe_the_rest_of_the_term(model: ModelBuilder, inputs: Inputs, fleet: Fleet) -> None:
    """A contract is signed for the least rent of its whole term, and a site open at the end owes the rest.

    bill in u = max(0, term_runs[s, u] - left[s, T - 1]) * min_billed_kw * m * rent_per_kw_month   (money)
    """
    sites, builds = fleet.sites, fleet.sites.builds
    when_due = np.take_along_axis(sites.least_rent, builds.due.clip(0, inputs.horizon - 1), axis=PERIOD)
    model.sign(builds.newly_chosen * (when_due * sites.term), capex=False)
    later = inputs.horizon + np.arange(sites.rent_owed.shape[PERIOD])
    fleet.books.pay(categories.RENT, sites.axes, sites.rent_owed, later, "minimum")


RULES = (leave_when_allowed, pay_for_leaving, pay_least_rent, owe_the_rest_of_the_term)
