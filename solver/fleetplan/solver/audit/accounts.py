"""Checks the ledger against the audit's own pricing, and each total against the ledger."""

import math
from collections import defaultdict
from collections.abc import Iterator

from fleetplan.solver.audit.budgets import Totals, name_of, paid, signed, taken
from fleetplan.solver.audit.costs import penalty
from fleetplan.solver.audit.demand import Days
from fleetplan.solver.audit.estate import Estate
from fleetplan.solver.audit.facts import HALF_A_CENT, Facts, Misstatement, Violation, compare, compare_table
from fleetplan.solver.audit.payments import OPENING_VALUE, RESIDUAL_VALUE, Payment
from fleetplan.v1 import LedgerCategory as Category
from fleetplan.v1 import LedgerLine, Plan

_CATEGORY_NAMES: dict[int, str] = {number: name for name, number in Category.items()}


def check_accounts(
    facts: Facts, estate: Estate, days: Days, priced: list[Payment], plan: Plan
) -> Iterator[Violation]:
    try:
        index = {label: facts.calendar.index(label) for label in {line.period for line in plan.ledger}}
    except ValueError as error:
        yield Misstatement("ledger", f"{error}.")
        return
    booked = [Payment(line.category, index[line.period], _owner(line), line.amount) for line in plan.ledger]
    payments, signings = paid(booked), signed(facts, estate)
    yield from _check_lines(facts, booked, plan)
    yield from _check_ledger(facts, priced, booked)
    yield from _check_totals(facts, payments, signings, plan)
    yield from _check_budget_usage(facts, payments, signings, plan)
    yield from _check_objective(facts, days, priced, plan)


def _owner(line: LedgerLine) -> str:
    """The id of the row that a line is booked to, if any."""
    if line.memo == "discount":  # It is earned under a quote, at whichever sites.
        return line.quote
    fields = ("site", "offer", "workload", "quote", "equipment", "power_option", "commitment")
    return next(filter(None, (getattr(line, field) for field in fields)), "")


def _check_lines(facts: Facts, booked: list[Payment], plan: Plan) -> Iterator[Violation]:
    discounts = {period: facts.discount(period) for period in {entry.period for entry in booked}}
    for entry, line in zip(booked, plan.ledger, strict=True):
        present = entry.amount * discounts[entry.period]
        if not math.isclose(line.present_value, present, rel_tol=1e-12, abs_tol=2 * HALF_A_CENT):
            yield Misstatement("ledger", f"A line for {entry.owner} in {line.period} is wrongly discounted.")
        if round(entry.amount, 2) != entry.amount:
            yield Misstatement("ledger", f"A line for {entry.owner} in {line.period} is not in whole cents.")


def _check_ledger(facts: Facts, priced: list[Payment], booked: list[Payment]) -> Iterator[Violation]:
    due: defaultdict[tuple[int, int, str], list[float]] = defaultdict(list)
    stated = due.copy()
    for table, entries in ((due, priced), (stated, booked)):
        for entry in entries:
            table[entry.category, entry.period, entry.owner].append(entry.amount)
    # A line that rounds to nothing is left out, and the audit prices a site's systems and pods together.
    merged = len(facts.systems) + len(facts.equipment) + len(facts.options) + 1
    for key in sorted(due.keys() | stated.keys()):
        found, expected = sum(stated[key]), sum(due[key])
        tolerance = HALF_A_CENT * max(len(stated[key]), len(due[key]) + merged)
        if not abs(found - expected) <= tolerance + 1e-10 * sum(map(abs, due[key])):
            category, period, owner = key
            kind = _CATEGORY_NAMES.get(category, "A line")
            yield Misstatement(
                "ledger",
                f"{kind} for {owner or 'the plan'} in {facts.calendar.label(period)} is booked at "
                f"{found:,.2f}, and it should be {expected:,.2f}.",
            )


def _check_totals(facts: Facts, payments: Totals, signings: Totals, plan: Plan) -> Iterator[Violation]:
    categories: defaultdict[int, dict[str, float]] = defaultdict(lambda: {"amount": 0, "present_value": 0})
    for line in plan.ledger:
        categories[line.category]["amount"] += line.amount
        categories[line.category]["present_value"] += line.present_value
    yield from compare_table("summary", [(row.category, row) for row in plan.summary.categories], categories)
    capex = sum(payments.capex[period] for period in facts.periods)
    all_payments = (*payments.capex.items(), *payments.other.items())
    past_horizon = [amount for period, amount in all_payments if period not in facts.periods]
    yield from compare(
        "summary",
        "the plan",
        plan.summary,
        HALF_A_CENT,
        npv_cost=math.fsum(line.present_value for line in plan.ledger),
        capex=capex,
        opex=sum(payments.other[period] for period in facts.periods),
        contingency_reserve=capex * facts.problem.policy.contingency,
        terminal_value=-categories[RESIDUAL_VALUE]["amount"],
        opening_value=categories[OPENING_VALUE]["amount"],
        resale_value=-categories[Category.LEDGER_CATEGORY_RESALE]["amount"],
        tax_saved=-categories[Category.LEDGER_CATEGORY_TAX]["amount"],
        commitments_past_horizon=sum(past_horizon),
    )
    for row in plan.periods:
        period = facts.period_of[row.period]
        figures = {
            "capex": payments.capex[period],
            "opex": payments.other[period],
            "signed_value": signings.capex[period] + signings.other[period],
        }
        yield from compare("periods", row.period, row, HALF_A_CENT, **figures)


def _check_budget_usage(facts: Facts, payments: Totals, signings: Totals, plan: Plan) -> Iterator[Violation]:
    budgets = facts.problem.finance.budgets
    if len(plan.budgets) != len(budgets):
        yield Misstatement("budgets", "budgets lacks a row, or has one too many.")
        return
    for budget, row in zip(budgets, plan.budgets, strict=True):
        spent, reserve = taken(facts, budget, payments, signings)
        terms = {name: getattr(budget, name) for name in ("first_period", "last_period", "kind", "amount")}
        usage = {"spent": spent, "reserve": reserve, "free": budget.amount - spent - reserve}
        yield from compare("budgets", name_of(facts, budget), row, 2 * HALF_A_CENT, **terms, **usage)


def _check_objective(facts: Facts, days: Days, priced: list[Payment], plan: Plan) -> Iterator[Violation]:
    summary = plan.summary
    discounts = {period: facts.discount(period) for period in {payment.period for payment in priced}}
    cost = math.fsum(payment.amount * discounts[payment.period] for payment in priced)
    penalties, ceiling = penalty(facts, days, plan)
    tolerance = 1e-9 * ceiling + 1e-12 * (abs(plan.tail.cost) + abs(plan.tail.cost_with_nothing_left))
    tolerance += 1e-12 * math.fsum(abs(payment.amount) for payment in priced) + 1e-9
    # The model charges a cancelled order and credits it again, which leaves its rounding error behind.
    tolerance += 1e-14 * math.fsum(order.units * order.unit_price for order in facts.problem.signed_orders)
    objective = cost + penalties
    yield from compare("summary", "the plan", summary, tolerance, objective=objective, penalty=penalties)
    if summary.HasField("lower_bound"):
        gap = summary.objective - summary.lower_bound
        relative = gap / max(abs(summary.objective), 1)
        yield from compare("summary", "the plan", summary, 1e-12, absolute_gap=gap, relative_gap=relative)
        if gap < 0:
            yield Misstatement("summary", "The lower bound lies above the plan's own objective.")
