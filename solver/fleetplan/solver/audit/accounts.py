"""Checks the ledger against the audit's own pricing, each total against the ledger, and the budgets."""

import math
from collections import defaultdict
from collections.abc import Container, Iterator

from fleetplan.solver.audit.costs import Payment, payments, penalty
from fleetplan.solver.audit.decisions import Estate
from fleetplan.solver.audit.demand import Days
from fleetplan.solver.audit.facts import Facts, Violation, compare, compare_table
from fleetplan.v1 import BudgetKind, Plan
from fleetplan.v1 import LedgerCategory as Category
from fleetplan.v1.words import number

_CAPEX = (Category.LEDGER_CATEGORY_HARDWARE, Category.LEDGER_CATEGORY_BUILD)
_CREDIT = Category.LEDGER_CATEGORY_TERMINAL_VALUE
_HALF_A_CENT = 0.00501


def check_accounts(facts: Facts, estate: Estate, days: Days, plan: Plan) -> Iterator[Violation]:
    priced = payments(facts, estate, days, plan)
    try:
        index = {label: facts.calendar.index(label) for label in {line.period for line in plan.ledger}}
    except ValueError as error:
        yield Violation("ledger", f"{error}.")
        return
    booked = [
        Payment(line.category, index[line.period], line.site or line.offer or line.workload, line.amount)
        for line in plan.ledger
    ]
    yield from _check_ledger(facts, priced, booked, plan)
    yield from _check_totals(facts, booked, plan)
    yield from _check_budgets(facts, priced, booked, plan)
    yield from _check_objective(facts, days, priced, plan)


def _by_period(entries: list[Payment]) -> tuple[defaultdict[int, float], defaultdict[int, float]]:
    """Capex, and all other cash."""
    capex: defaultdict[int, float] = defaultdict(float)
    other: defaultdict[int, float] = defaultdict(float)
    for entry in entries:
        if entry.category != _CREDIT:
            (capex if entry.category in _CAPEX else other)[entry.period] += entry.amount
    return capex, other


def _check_ledger(
    facts: Facts, priced: list[Payment], booked: list[Payment], plan: Plan
) -> Iterator[Violation]:
    due: defaultdict[tuple[int, int, str], float] = defaultdict(float)
    stated: defaultdict[tuple[int, int, str], list[float]] = defaultdict(list)
    for payment in priced:
        due[payment[:3]] += payment.amount
    discounts = {period: facts.discount(period) for period in {entry.period for entry in booked}}
    ids: tuple[Container[str], ...] = (
        facts.systems,
        facts.sites,
        {*facts.offers, *facts.serverless},
        facts.workloads,
    )
    for entry, line in zip(booked, plan.ledger, strict=True):
        stated[entry[:3]].append(entry.amount)
        present = entry.amount * discounts[entry.period]
        if not math.isclose(line.present_value, present, rel_tol=1e-12, abs_tol=2 * _HALF_A_CENT):
            yield Violation("ledger", f"A line for {entry.owner} in {line.period} is wrongly discounted.")
        names = (line.system, line.site, line.offer, line.workload)
        if any(name and name not in known for name, known in zip(names, ids, strict=True)):
            yield Violation("ledger", f"A line in {line.period} names something that the problem lacks.")
        if round(entry.amount, 2) != entry.amount:
            yield Violation("ledger", f"A line for {entry.owner} in {line.period} is not in whole cents.")
    for key in due.keys() | stated.keys():
        # A line that rounds to nothing is left out. A site has at most two lines for each system, and a
        # serverless offer one for each workload.
        slack = _HALF_A_CENT * max(
            len(stated[key]), 2 * len(facts.systems), len(facts.workloads) * bool(facts.serverless)
        )
        if not math.isclose(sum(stated[key]), due[key], rel_tol=1e-10, abs_tol=slack):
            category, period, owner = key
            yield Violation(
                "ledger",
                f"Category {category} for {owner} in {facts.calendar.label(period)} is booked at "
                f"{sum(stated[key]):,.2f}, and it should be {due[key]:,.2f}.",
            )


def _check_totals(facts: Facts, booked: list[Payment], plan: Plan) -> Iterator[Violation]:
    capex, other = _by_period(booked)
    categories: defaultdict[int, dict[str, float]] = defaultdict(lambda: {"amount": 0, "present_value": 0})
    for line in plan.ledger:
        categories[line.category]["amount"] += line.amount
        categories[line.category]["present_value"] += line.present_value
    yield from compare_table("summary", [(row.category, row) for row in plan.summary.categories], categories)
    yield from compare(
        "summary",
        "the plan",
        plan.summary,
        _HALF_A_CENT,
        npv_cost=math.fsum(line.present_value for line in plan.ledger),
        capex=sum(capex.values()),
        opex=sum(other[period] for period in facts.periods),
        contingency_reserve=sum(capex.values()) * facts.problem.policy.contingency,
        terminal_value=-sum(entry.amount for entry in booked if entry.category == _CREDIT),
        commitments_past_horizon=sum(
            amount for period, amount in other.items() if period not in facts.periods
        ),
    )
    for row in plan.periods:
        period = facts.period_of[row.period]
        yield from compare("periods", row.period, row, _HALF_A_CENT, capex=capex[period], opex=other[period])


def _check_budgets(
    facts: Facts, priced: list[Payment], booked: list[Payment], plan: Plan
) -> Iterator[Violation]:
    budgets = facts.problem.finance.budgets
    if len(plan.budgets) != len(budgets):
        yield Violation("budgets", "budgets lacks a row, or has one too many.")
        return
    exact, rounded = _by_period(priced), _by_period(booked)
    for budget, row in zip(budgets, plan.budgets, strict=True):
        window = facts.calendar.window(budget.first_period, budget.last_period)
        name = f"the budget for {facts.calendar.span(window)}"
        share = facts.problem.policy.contingency if budget.includes_reserve else 0
        takes = []
        for capex, other in (exact, rounded):
            spent = sum(capex[period] for period in window)
            cash = (
                sum(other[period] for period in window) if budget.kind == BudgetKind.BUDGET_KIND_CASH else 0
            )
            takes.append((spent + cash, spent * share))
        if sum(takes[0]) > budget.amount * (1 + 1e-12) + _HALF_A_CENT:
            yield Violation("budgets", f"The plan passes {name} by {number(sum(takes[0]) - budget.amount)}.")
        spent, reserve = takes[1]
        free = budget.amount - spent - reserve
        yield from compare(
            "budgets",
            name,
            row,
            2 * _HALF_A_CENT,
            first_period=budget.first_period,
            last_period=budget.last_period,
            kind=budget.kind,
            amount=budget.amount,
            spent=spent,
            reserve=reserve,
            free=free,
        )


def _check_objective(facts: Facts, days: Days, priced: list[Payment], plan: Plan) -> Iterator[Violation]:
    summary = plan.summary
    discounts = {period: facts.discount(period) for period in {payment.period for payment in priced}}
    cost = math.fsum(payment.amount * discounts[payment.period] for payment in priced)
    owed, ceiling = penalty(facts, days, plan)
    slack = 1e-9 * ceiling + 1e-12 * math.fsum(abs(payment.amount) for payment in priced) + 1e-9
    yield from compare("summary", "the plan", summary, slack, objective=cost + owed, penalty=owed)
    if summary.HasField("lower_bound"):
        gap = summary.objective - summary.lower_bound
        relative = gap / max(abs(summary.objective), 1)
        yield from compare("summary", "the plan", summary, 1e-12, absolute_gap=gap, relative_gap=relative)
        if gap < 0:
            yield Violation("summary", "The lower bound lies above the plan's own objective.")
