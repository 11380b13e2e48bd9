"""Moves a problem to a later start, once a plan has been followed until then."""

from collections import Counter
from collections.abc import Sequence

from fleetplan.solver.studies.roll.cloud import carry_commitments, carry_rentals
from fleetplan.solver.studies.roll.limits import (
    carry_budgets,
    carry_carbon,
    carry_pins,
    carry_reviews,
    carry_totals,
)
from fleetplan.solver.studies.roll.orders import carry_adoptions, carry_orders, use_allocations
from fleetplan.solver.studies.roll.sites import carry_contracts, carry_existing, carry_pods, carry_works
from fleetplan.solver.studies.roll.state import Roll
from fleetplan.solver.studies.roll.workloads import carry_past_demand, carry_workloads, make_changes
from fleetplan.solver.studies.shared.series import shift_series
from fleetplan.v1 import Delivery, Problem, Trend

# Anything that accumulates, but a cumulative limit, needs an opening balance and a function here to write it.
_CARRIERS = (
    carry_adoptions,
    carry_rentals,
    carry_commitments,
    carry_works,
    carry_contracts,
    carry_pods,
    carry_existing,
    carry_workloads,
    carry_budgets,
    carry_carbon,
    carry_pins,
    carry_reviews,
)
TRENDS = {
    Trend.TREND_LINEAR: "goes on by its mean step over the last year",
    Trend.TREND_COMPOUND: "goes on at its rate of growth over the last year",
    Trend.TREND_FLAT: "stays at its last value",
}


def forward(roll: Roll, trend: Trend.ValueType, deliveries: Sequence[Delivery] = ()) -> Problem:
    """The new problem, with no intended orders yet. Raises InvalidInputError for unmatched deliveries."""
    old, new = range(roll.calendar.periods), range(roll.now, roll.now + roll.periods)
    roll.notes.append(f"The horizon is now {roll.calendar.span(new)}.")
    carry_totals(roll)
    carry_orders(roll, deliveries)
    for carry in _CARRIERS:
        carry(roll)
    extended = shift_series(roll.next, roll.now, roll.periods, trend)
    use_allocations(roll)
    carry_past_demand(roll)
    make_changes(roll)
    added = roll.calendar.span([period for period in new if period not in old])
    roll.tell(f"In {added}, demand {TRENDS[trend]}: {{}}.", extended[True])
    roll.tell(f"In {added}, these keep their last value: {{}}.", extended[False])
    if roll.next.HasField("intentions"):
        roll.next.intentions.ClearField("orders")
    return roll.next


def intend(roll: Roll, problem: Problem) -> None:
    """The plan's later orders become the problem's intentions, as far as it still has their rows."""
    sites = {row.id for row in problem.sites}
    quotes = {"", *(row.id for row in problem.quotes)}
    intentions = problem.intentions
    intentions.last_period = roll.label(roll.calendar.periods - 1)
    units: Counter[tuple[str, str, str, str]] = Counter()  # An order's stages count together.
    for row in roll.plan.orders:
        if roll.when("orders", row) >= roll.now and row.site in sites and row.quote in quotes:
            units[row.system, row.site, row.order_period, row.quote] += row.units
    for (system, site, period, quote), count in units.items():
        intentions.orders.add(system=system, site=site, order_period=period, units=count, quote=quote)
    roll.notes.append(
        f"Each GPU more or fewer than the plan's later orders, up to {intentions.last_period}, counts for "
        f"{roll.money(intentions.change_cost_per_gpu)}."
    )
