"""Colocation contracts."""

import numpy as np

from fleetplan.solver.arrays import Axis
from fleetplan.solver.formulate.fleet import Fleet
from fleetplan.solver.formulate.linear import Linear
from fleetplan.solver.formulate.model import Model
from fleetplan.solver.resolve.inputs import Inputs
from fleetplan.v1 import LedgerCategory


def leave_when_allowed(model: Model, inputs: Inputs, fleet: Fleet) -> None:
    """A hall is left once, after it has opened. Without an exit fee that waits for the end of the term.

    left[s, t - 1] <= left[s, t] <= ready[s, t - 1]
    left[s, t] <= term_is_over[s, t]  without an exit fee,  and >= for a contract that does not renew
    """
    sites = fleet.sites
    may, opened = sites.left.varies(), sites.builds.due_since(sites.builds.delay + 1)
    early = sites.left - sites.term_is_over
    model.require("stays_left", sites.axes, sites.leaving * -1.0, where=sites.left.lag(1).varies())
    model.require("left_after_opening", sites.axes, sites.left - opened, where=may)
    model.require("term_binds", sites.axes, early, where=may & ~sites.has_exit_fee)
    model.require("term_ends", sites.axes, early * -1.0, where=may & sites.must_leave)


def pay_for_leaving(model: Model, inputs: Inputs, fleet: Fleet) -> None:
    """Leaving costs the exit fee while the term runs, and the end fee after it.

    fee = leaving[s, t] * (end_fee[s] if term_is_over[s, t] else exit_fee[s, t])     (money)
    """
    sites = fleet.sites
    for memo, fee, unless in (
        ("exit", sites.contracts.series("exit_fee"), sites.term_is_over),
        (
            "end",
            sites.contracts.number("end_fee")[:, None],
            Linear.constant(np.ones(sites.left.shape)) - sites.term_is_over,
        ),
    ):
        owed = model.positive_part(f"{memo}_fee", sites.axes, (sites.leaving - unless) * (fee > 0))
        model.spend(LedgerCategory.LEDGER_CATEGORY_FEE, sites.axes, owed * fee, memo)


def pay_least_rent(model: Model, inputs: Inputs, fleet: Fleet) -> None:
    """An open hall pays rent on its least billed power.

    top-up = max(0, min_billed_kw[s, t] * open[s, t] - it_kw[s, t]) * m * rent_per_kw_month   (money)
    """
    sites, builds = fleet.sites, fleet.sites.builds
    if not (least := sites.contracts.series("min_billed_kw")).any():
        return
    rent = inputs.sites.series("rent_per_kw_month") * inputs.months
    used = fleet.power.load(fleet.halls.it_kw, fleet.halls.pod_kw) * (least > 0)
    unused = model.positive_part("unused_kw", sites.axes, sites.open * least - used)
    model.spend(LedgerCategory.LEDGER_CATEGORY_RENT, sites.axes, unused * rent, "minimum")
    model.sign((builds.newly_chosen * (least * rent * sites.term)).lag(-builds.lead), capex=False)


def owe_the_rest_of_the_term(model: Model, inputs: Inputs, fleet: Fleet) -> None:
    """A hall that is open at the end owes, and is credited, the least rent for the rest of its term.

    bill in u = max(0, term_runs[s, u] - left[s, T - 1]) * min_billed_kw * m * rent_per_kw_month   (money)
    """
    sites, builds, horizon = fleet.sites, fleet.sites.builds, inputs.horizon
    monthly = sites.contracts.series("min_billed_kw") * inputs.sites.series("rent_per_kw_month")
    if not (bill := monthly[:, -1:] * inputs.months).any():
        return
    count = int(sites.term.max())
    later, opens = horizon + np.arange(count), builds.due + builds.delay
    axes = (inputs.sites.axis, Axis("period", inputs.period_axis(horizon + count).labels[horizon:]))
    term_runs = (builds.done * (opens < horizon)).spread(1, 0, opens + sites.term - horizon, count)
    term_runs += Linear.constant((~fleet.halls.candidate[:, None] & (later < sites.term_end)).astype(float))
    left = (sites.left * (inputs.now == horizon - 1)).spread(1, 0, count, count)
    in_last_period = horizon - 1 - np.arange(count)
    owed = model.positive_part("term_left", axes, (term_runs - left) * (bill > 0), in_last_period) * bill
    fleet.books.pay(LedgerCategory.LEDGER_CATEGORY_RENT, axes, owed, later, "minimum")
    fleet.books.credit(axes, owed, later, "contract")
