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
    """An open hall pays rent on its least billed power. For the term past the horizon that is credited too.

    top-up = max(0, min_billed_kw[s, t] * open[s, t] - it_kw[s, t]) * m * rent_per_kw_month   (money)
    """
    sites, builds, horizon = fleet.sites, fleet.sites.builds, inputs.horizon
    least, rent = (
        sites.contracts.series("min_billed_kw"),
        inputs.sites.series("rent_per_kw_month") * inputs.months,
    )
    if not least.any():
        return
    used = fleet.power.load(fleet.halls.it_kw, fleet.halls.pod_kw) * (least > 0)
    unused = model.positive_part("unused_kw", sites.axes, sites.open * least - used)
    model.spend(LedgerCategory.LEDGER_CATEGORY_RENT, sites.axes, unused * rent, "minimum")
    model.sign((builds.newly_chosen * (least * rent * sites.term)).lag(-builds.lead), capex=False)

    # One cell for each period past the horizon: 1 if the hall is open at the end, and its term still runs.
    candidate, later = fleet.halls.candidate[:, None], horizon + np.arange(sites.term.max())
    axes = (inputs.sites.axis, Axis("period", inputs.period_axis(later[-1] + 1).labels[horizon:]))
    opens = builds.due + builds.delay
    running = (builds.done * (opens < horizon)).spread(1, 0, opens + sites.term - horizon, len(later))
    running += Linear.constant((~candidate & (later < sites.term_end)).astype(float))
    left = (sites.left * (inputs.now == horizon - 1)).spread(1, 0, len(later), len(later))
    bill = (least * rent)[:, -1:]
    owed = (
        model.positive_part(
            "term_left", axes, (running - left) * (bill > 0), horizon - 1 - np.arange(len(later))
        )
        * bill
    )
    fleet.books.pay(LedgerCategory.LEDGER_CATEGORY_RENT, axes, owed, later, "minimum")
    fleet.books.credit(axes, owed, later, "contract")
