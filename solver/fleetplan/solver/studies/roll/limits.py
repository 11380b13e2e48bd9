"""What is left of budgets, of the year's carbon, and of pins."""

import math

from fleetplan.schema.decisions import DECISION_TABLES
from fleetplan.schema.fields import locate, short_name
from fleetplan.schema.words import number
from fleetplan.solver.inputs.resolve.inputs import Inputs
from fleetplan.solver.model import Leeway, formulate
from fleetplan.solver.results.decisions import columns_of
from fleetplan.solver.studies.roll.state import Step
from fleetplan.solver.studies.shared.series import drop_rows, tidy
from fleetplan.v1 import BudgetKind, DecisionKind, Pin

_COUNTS = {table.name: table.quantity for table in DECISION_TABLES}
_SIGNED_CAPEX = {"orders": "capex", "builds": "cost", "equipment_orders": "capex", "power_purchases": "cost"}
_FILTERS = ("system", "site", "quote", "offer", "power_option")


def carry_totals(step: Step) -> None:
    """Take what has been used off each limit that its rule declares to be cumulative."""
    formulation = formulate(Inputs(step.filled), Leeway(holding=step.plan), with_tail=False)
    for limit in formulation.model.limits:
        if not limit.cumulative:
            continue
        used = limit.used.value(columns_of(formulation, step.plan))[:, step.now - 1]
        for subject, allowed in enumerate(limit.allowed.tolist()):
            if used[subject] and 0 < allowed < math.inf:
                row, field = locate(step.next, limit.field.format(subject))
                stated = getattr(row, field.name)  # Unlike `allowed`, it is in the row's own currency.
                left = tidy(stated * max(allowed - used[subject], 0) / allowed)
                setattr(row, field.name, type(stated)(left))
                step.notes.append(f"Of {limit.name(subject)}, {number(left)} of {number(stated)} is left.")


def carry_budgets(step: Step) -> None:
    table, new_end = step.next.finance.budgets, step.now + step.periods
    for budget, filled in zip(table, step.filled.finance.budgets, strict=True):
        passed = step.passed(filled.first_period, filled.last_period)
        span = step.calendar.span(step.calendar.window(filled.first_period, filled.last_period))
        name = f"The {short_name(BudgetKind.DESCRIPTOR, filled.kind)} budget for {span}"
        reserve = step.filled.policy.contingency * filled.includes_reserve
        taken = sum(_counted(step, filled.kind, period, reserve) for period in passed)
        budget.amount, budget.last_period = max(round(filled.amount - taken, 2), 0), filled.last_period
        if passed and budget.first_period:
            budget.first_period = step.label(step.now)
        if step.index(filled.last_period) < step.now:
            step.notes.append(f"{name} is over, with {step.money(budget.amount)} unspent, and is removed.")
        elif passed:
            step.notes.append(f"{name} has {step.money(budget.amount)} left of {step.money(filled.amount)}.")
    if table and new_end > step.calendar.periods:
        span = step.calendar.span(range(step.calendar.periods, new_end))
        step.notes.append(f"No budget covers {span}. Add one if spending is capped then.")
    drop_rows(table, [step.index(budget.last_period) >= step.now for budget in table])


def _counted(step: Step, kind: int, period: int, reserve: float) -> float:
    if kind == BudgetKind.BUDGET_KIND_SIGNED:
        capex: float = sum(
            getattr(row, field)
            for table, field in _SIGNED_CAPEX.items()
            for row in step.taken(table)
            if step.when(table, row) == period
        )
        return step.plan.periods[period].signed_value + reserve * capex
    capex = step.capex[period] * (1 + reserve) * (kind != BudgetKind.BUDGET_KIND_OPEX)
    return capex + step.opex[period] * (kind != BudgetKind.BUDGET_KIND_CAPEX)


def carry_carbon(step: Step) -> None:
    carbon, year_of = step.next.carbon, step.calendar.year_of
    if not carbon.HasField("max_tonnes_per_year"):
        return
    share, year = carbon.max_tonnes_per_year * step.calendar.months / 12, year_of(step.now)
    carried = carbon.carried_tonnes * (year == year_of(0)) + sum(
        share - step.plan.periods[period].carbon_tonnes
        for period in range(step.now)
        if year_of(period) == year
    )
    carbon.ClearField("carried_tonnes")
    if carried:
        carbon.carried_tonnes = tidy(carried)
        step.notes.append(f"{carried:+,.1f} tonnes of carbon are carried into the rest of {year}.")


def carry_pins(step: Step) -> None:
    left, kept, lowered = {row.site for row in step.taken("exits")}, [], 0
    for pin, filled in step.pairs("pins"):
        table = short_name(DecisionKind.DESCRIPTOR, filled.decision)
        if done := _done(step, pin, table):
            for name in ("exactly", "at_least", "at_most"):
                if pin.HasField(name):
                    setattr(pin, name, max(getattr(pin, name) - done, 0))
        binds = pin.at_least or pin.HasField("exactly") or pin.HasField("at_most")
        over = pin.last_period and step.index(pin.last_period) < step.now
        kept.append(bool(binds) and not over and not (table == "exits" and pin.site in left))
        lowered += bool(done and kept[-1])
    drop_rows(step.next.pins, kept)
    if lowered or not all(kept):
        step.notes.append(
            f"Pins: {kept.count(False)} met and removed, and {lowered} lowered by what was done."
        )


def _done(step: Step, pin: Pin, table: str) -> int:
    return sum(
        getattr(row, _COUNTS[table]) if _COUNTS[table] else 1
        for row in step.taken(table)
        if step.when(table, row) in step.passed(pin.first_period, pin.last_period)
        and all(getattr(pin, name) in ("", getattr(row, name, "")) for name in _FILTERS)
    )
