"""Checks what a plan pays and signs against each budget."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from fleetplan.solver.audit.estate import Estate
from fleetplan.solver.audit.facts import HALF_A_CENT, Facts, Violation, at
from fleetplan.solver.audit.payments import CAPEX, NOT_SPENDING, Payment
from fleetplan.v1 import Budget, BudgetKind


class Totals(NamedTuple):
    """Capex and all other spending, each by period."""

    capex: defaultdict[int, float]
    other: defaultdict[int, float]


def paid(entries: list[Payment]) -> Totals:
    """What is paid in each period."""
    totals = Totals(defaultdict(float), defaultdict(float))
    for entry in entries:
        if entry.category not in NOT_SPENDING:
            by_period = totals.capex if entry.category in CAPEX else totals.other
            by_period[entry.period] += entry.amount
    return totals


def signed(facts: Facts, estate: Estate) -> Totals:
    """What is signed for in each period, whenever it is to be paid."""
    capex, other = totals = Totals(defaultdict(float), defaultdict(float))
    for order in estate.purchases:
        capex[order.placed] += order.price - order.discount
        other[order.placed] += order.lease_bill * order.lease_term
    for rental in estate.rentals:
        if rental.is_new:
            other[rental.term.start] += rental.bill * len(rental.term)
    for equipment, _, pods, since in estate.batches:
        if since is not None:  # Installed pods date from before the horizon.
            capex[since] += pods * equipment.cost
    for project in estate.options.values():
        if not project.terms.started:
            capex[project.starts] += project.terms.cost
    for timeline in estate.timelines.values():
        if timeline.project and not timeline.project.terms.started:
            site = timeline.site
            due = min(timeline.due, facts.periods[-1])
            monthly = at(site.contract.min_billed_kw, due) * at(site.rent_per_kw_month, due)
            capex[timeline.project.starts] += site.build.cost
            other[timeline.project.starts] += monthly * facts.months * len(timeline.term)
    return totals


def taken(facts: Facts, budget: Budget, payments: Totals, signings: Totals) -> tuple[float, float]:
    """What counts against a budget, and the reserve that does."""
    totals = signings if budget.kind == BudgetKind.BUDGET_KIND_SIGNED else payments
    window = facts.window_of(budget)
    capex = 0 if budget.kind == BudgetKind.BUDGET_KIND_OPEX else sum(totals.capex[t] for t in window)
    other = 0 if budget.kind == BudgetKind.BUDGET_KIND_CAPEX else sum(totals.other[t] for t in window)
    reserve = capex * facts.problem.policy.contingency if budget.includes_reserve else 0
    return capex + other, reserve


def name_of(facts: Facts, budget: Budget) -> str:
    return f"the budget for {facts.calendar.span(facts.window_of(budget))}"


def check_budgets(facts: Facts, estate: Estate, priced: list[Payment]) -> Iterator[Violation]:
    if not facts.problem.finance.budgets:
        return
    payments, signings = paid(priced), signed(facts, estate)
    for index, budget in enumerate(facts.problem.finance.budgets):
        spent, reserve = taken(facts, budget, payments, signings)
        if spent + reserve > budget.amount * (1 + 1e-12) + HALF_A_CENT:
            over = facts.money(spent + reserve - budget.amount)
            kind = BudgetKind.Name(budget.kind).removeprefix("BUDGET_KIND_").lower()
            yield Violation(
                "budgets",
                f"The plan passes {name_of(facts, budget)} by {over}: "
                f"finance.budgets[{index}] ({kind}) allows {facts.money(budget.amount)}"
                f"{', with the reserve' if reserve else ''}.",
            )
