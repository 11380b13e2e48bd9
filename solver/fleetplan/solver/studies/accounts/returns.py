"""The plan as an investment: its NPV, IRR and payback."""

import numpy as np

from fleetplan.schema.words import listing, money, percent
from fleetplan.solver.arrays import Floats, cents
from fleetplan.solver.context import RunContext
from fleetplan.solver.inputs.resolve.inputs import Inputs
from fleetplan.solver.pipeline.prepare import Prepared
from fleetplan.solver.pipeline.pricing.restricted import RestrictedSearch
from fleetplan.solver.pipeline.status import note_cut_short
from fleetplan.solver.studies.accounts.means import mean_ledger
from fleetplan.solver.studies.shared.baselines import baselines_for
from fleetplan.v1 import Plan, ReturnBasis, Returns, Workload

_GROWTH = np.geomspace(1e-3, 1e6, 4000)  # 1 + each yearly rate that is tried as an IRR.


def has_revenue(workload: Workload) -> bool:
    return bool(workload.revenue_per_demand_hour or workload.revenue_per_million_tokens)


def against_revenue(inputs: Inputs, plan: Plan, revenue: Floats) -> Returns:
    returns = Returns(basis=ReturnBasis.RETURN_BASIS_REVENUE)
    _appraise(returns, inputs, np.round(revenue, 2) * (1 - inputs.problem.finance.tax_rate), plan)
    if free := [row.id for row in inputs.workloads.rows if not has_revenue(row)]:
        returns.notes.append(
            f"No revenue is given for {listing(free, most=3)}, whose cost counts all the same."
        )
    return returns


def against_renting(prepared: Prepared, plan: Plan, context: RunContext) -> Returns:
    returns = Returns(basis=ReturnBasis.RETURN_BASIS_RENTING)
    searcher = RestrictedSearch(prepared, context.cancel, context.deadline)
    baseline = baselines_for(prepared, searcher).rent_everything()
    if searcher.clock.ran_out.is_set():
        missing = "the cost of renting, which returns rest on, is not proven"
        note_cut_short(plan, "accounts", missing)
    if (rented := baseline.plan) is None:
        why = "no plan that rents everything was found"
        if baseline.infeasible:
            why = "renting everything cannot keep every limit"
        sentences = (
            f"There is no NPV, IRR or payback, since {why}.",
            baseline.note,
            "Give the workloads a revenue_per_demand_hour to set the plan against its revenue.",
        )
        returns.notes.append(" ".join(filter(None, sentences)))
        return returns
    inputs = Inputs(prepared.problem)
    _appraise(returns, inputs, _by_period(inputs, rented), plan)
    returns.notes.append(
        f"Renting everything would cost {money(rented.summary.npv_cost, plan.currency_code)}."
    )
    if max(plan.summary.penalty, rented.summary.penalty) >= 0.005:
        returns.notes.append("The two may serve different demand, and the prices of shortfalls are left out.")
    return returns


def _by_period(inputs: Inputs, plan: Plan) -> Floats:
    ledger = mean_ledger(plan)
    periods = np.array([inputs.calendar.index(line.period) for line in ledger], dtype=np.int64)
    return np.bincount(periods, [line.amount for line in ledger], inputs.horizon).astype(float)


def _appraise(returns: Returns, inputs: Inputs, benefit: Floats, plan: Plan) -> None:
    cost = _by_period(inputs, plan)
    length = max(len(benefit), len(cost))
    benefit, cost = (np.array(cents(np.pad(each, (0, length - len(each))))) for each in (benefit, cost))
    net = np.array(cents(benefit - cost))
    for at, span in enumerate(inputs.period_axis(length).labels):
        returns.flows.add(span=span, benefit=benefit[at], cost=cost[at], net=net[at])
    returns.npv = round(float(net @ inputs.discount(np.arange(length))), 2) + 0.0
    _write_irr(returns, net, inputs.months)
    so_far = np.cumsum(net[: inputs.horizon])
    # Against renting the opening value cancels, since both have the same.
    if returns.basis == ReturnBasis.RETURN_BASIS_REVENUE:
        so_far += plan.summary.opening_value
    behind = np.flatnonzero(so_far < -0.005)
    if not len(behind):
        returns.notes.append("There is nothing to pay back: cumulative cash is never below 0.")
    elif behind[-1] == inputs.horizon - 1:
        lack = money(-so_far[-1], plan.currency_code)
        returns.notes.append(f"There is no payback in the horizon: cash is still {lack} behind at its end.")
    else:
        returns.payback_period = inputs.calendar.label(int(behind[-1]) + 1)
    if plan.summary.opening_value and returns.basis == ReturnBasis.RETURN_BASIS_REVENUE:
        returns.notes.append(
            "NPV and IRR count the opening and residual values, which are not cash. Payback does not."
        )
    elif plan.summary.terminal_value:
        returns.notes.append("NPV and IRR count the residual value, which is not cash. Payback does not.")


def _write_irr(returns: Returns, net: Floats, months: int) -> None:
    """Write the IRR: the only rate at which the NPV is 0, with a gain below it and a loss above."""
    from scipy.optimize import brentq  # It would slow every start.

    paid = np.flatnonzero(net)
    years = (paid - paid.min(initial=len(net))) * months / 12  # Since the first flow.

    def value(growth: float) -> float:
        powers = -years * np.log(growth)
        return float(net[paid] @ np.exp(powers - powers.max(initial=0)))  # Scaled, so as not to overflow.

    pays = np.array([value(growth) > 0 for growth in _GROWTH])
    rates = [
        brentq(value, float(_GROWTH[at]), float(_GROWTH[at + 1]), xtol=1e-14) - 1
        for at in np.flatnonzero(pays[:-1] != pays[1:])
    ]
    if len(rates) > 1:
        roots = [percent(rate) if rate >= 0 else f"-{percent(-rate)}" for rate in rates]
        returns.notes.append(f"There is no single IRR: the NPV is 0 at {listing(roots)}.")
    elif rates and pays[0]:
        returns.irr = rates[0]
    elif rates:
        returns.notes.append("There is no IRR: the gains come before the outlay, as in a loan.")
    elif not len(paid):
        returns.notes.append("There is no IRR: the plan changes nothing.")
    else:
        returns.notes.append(f"There is no IRR: the plan gains at {'every' if pays.all() else 'no'} rate.")
