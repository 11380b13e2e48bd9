"""What is left of budgets, of the year's carbon, of pins and of reviews."""

import math

from fleetplan.schema.decisions import DECISION_TABLES
from fleetplan.schema.fields import keep_rows, locate, short_name
from fleetplan.schema.words import number
from fleetplan.solver.inputs.resolve.inputs import Inputs
from fleetplan.solver.inputs.validate.currencies import usd_rate
from fleetplan.solver.inputs.validate.slips import TINY_BUDGET_USD
from fleetplan.solver.pipeline.start import with_room_for
from fleetplan.solver.results.decisions import columns_of
from fleetplan.solver.studies.roll.state import Roll
from fleetplan.solver.studies.shared.series import denoised
from fleetplan.v1 import BudgetKind, DecisionKind, Pin

_COUNTS = {table.name: table.quantity for table in DECISION_TABLES}
_SIGNED_CAPEX = {"orders": "capex", "builds": "cost", "equipment_orders": "capex", "power_purchases": "cost"}
_FILTERS = ("system", "site", "quote", "offer", "power_option")


def carry_totals(roll: Roll) -> None:
    """Take what has been used off each limit that its rule declares to be cumulative."""
    formulation = with_room_for(Inputs(roll.filled), roll.plan, with_tail=False)
    for limit in formulation.model.limits:
        if not limit.cumulative:
            continue
        used = limit.used.value(columns_of(formulation, roll.plan))[:, roll.now - 1]
        for subject, allowed in enumerate(limit.allowed.tolist()):
            if used[subject] and 0 < allowed < math.inf:
                row, field = locate(roll.next, limit.field.format(subject))
                stated = getattr(row, field.name)  # Unlike `allowed`, it is in the row's own currency.
                left = denoised(stated * max(allowed - used[subject], 0) / allowed)
                setattr(row, field.name, type(stated)(left))
                roll.notes.append(f"Of {limit.name(subject)}, {number(left)} of {number(stated)} is left.")


def carry_budgets(roll: Roll) -> None:
    table = roll.next.finance.budgets
    new_end = roll.now + roll.periods
    for budget, filled in zip(table, roll.filled.finance.budgets, strict=True):
        passed = roll.passed(filled.first_period, filled.last_period)
        span = roll.calendar.span(roll.calendar.window(filled.first_period, filled.last_period))
        name = f"The {short_name(BudgetKind.DESCRIPTOR, filled.kind)} budget for {span}"
        reserve = roll.filled.policy.contingency if filled.includes_reserve else 0
        taken = sum(_counted(roll, filled.kind, period, reserve) for period in passed)
        budget.amount = max(round(filled.amount - taken, 2), 0)
        is_nearly_spent = taken and 0 < budget.amount < TINY_BUDGET_USD * usd_rate(roll.filled)
        if is_nearly_spent and "budgets" not in roll.next.confirmed_figures:
            roll.next.confirmed_figures.append("budgets")
        budget.last_period = filled.last_period
        if passed and budget.first_period:
            budget.first_period = roll.label(roll.now)
        if roll.index(filled.last_period) < roll.now:
            roll.notes.append(f"{name} is over, with {roll.money(budget.amount)} unspent, and is removed.")
        elif passed:
            roll.notes.append(f"{name} has {roll.money(budget.amount)} left of {roll.money(filled.amount)}.")
    if table and new_end > roll.calendar.periods:
        span = roll.calendar.span(range(roll.calendar.periods, new_end))
        roll.notes.append(f"No budget covers {span}. Add one if spending is capped then.")
    keep_rows(table, [roll.index(budget.last_period) >= roll.now for budget in table])


def _counted(roll: Roll, kind: int, period: int, reserve: float) -> float:
    if kind == BudgetKind.BUDGET_KIND_SIGNED:
        capex: float = sum(
            getattr(row, field)
            for table, field in _SIGNED_CAPEX.items()
            for row in roll.taken(table)
            if roll.when(table, row) == period
        )
        return roll.plan.periods[period].signed_value + reserve * capex
    capex = 0 if kind == BudgetKind.BUDGET_KIND_OPEX else roll.capex[period] * (1 + reserve)
    opex = 0 if kind == BudgetKind.BUDGET_KIND_CAPEX else roll.opex[period]
    return capex + opex


def carry_carbon(roll: Roll) -> None:
    carbon, year_of = roll.next.carbon, roll.calendar.year_of
    if not carbon.HasField("max_tonnes_per_year"):
        return
    share = carbon.max_tonnes_per_year * roll.calendar.months / 12
    year = year_of(roll.now)
    passed = [period for period in range(roll.now) if year_of(period) == year]
    carried = sum(share - roll.plan.periods[period].carbon_tonnes for period in passed)
    if year == year_of(0):
        carried += carbon.carried_tonnes
    carbon.ClearField("carried_tonnes")
    if carried:
        carbon.carried_tonnes = denoised(carried)
        roll.notes.append(f"{carried:+,.1f} tonnes of carbon are carried into the rest of {year}.")


def carry_pins(roll: Roll) -> None:
    left = {row.site for row in roll.taken("exits")}
    kept = []
    lowered = 0
    for pin, filled in roll.pairs("pins"):
        table = short_name(DecisionKind.DESCRIPTOR, filled.decision)
        if done := _done(roll, pin, table):
            for name in ("exactly", "at_least", "at_most"):
                if pin.HasField(name):
                    setattr(pin, name, max(getattr(pin, name) - done, 0))
        binds = pin.at_least or pin.HasField("exactly") or pin.HasField("at_most")
        over = pin.last_period and roll.index(pin.last_period) < roll.now
        kept.append(bool(binds) and not over and not (table == "exits" and pin.site in left))
        lowered += bool(done and kept[-1])
    keep_rows(roll.next.pins, kept)
    if lowered or not all(kept):
        roll.notes.append(
            f"Pins: {kept.count(False)} met and removed, and {lowered} lowered by what was done."
        )


def _done(roll: Roll, pin: Pin, table: str) -> int:
    return sum(
        getattr(row, _COUNTS[table]) if _COUNTS[table] else 1
        for row in roll.taken(table)
        if roll.when(table, row) in roll.passed(pin.first_period, pin.last_period)
        and all(getattr(pin, name) in ("", getattr(row, name, "")) for name in _FILTERS)
    )


def carry_reviews(roll: Roll) -> None:
    if reviews := roll.next.uncertainty.review_periods:
        roll.tell(
            "These reviews are past, and are removed: {}.", (p for p in reviews if roll.index(p) < roll.now)
        )
        reviews[:] = [label for label in reviews if roll.index(label) >= roll.now]
