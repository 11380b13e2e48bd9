"""Checks the dates and figures that a plan states beside each decision."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from fleetplan.solver.audit.estate import Estate
from fleetplan.solver.audit.facts import HALF_A_CENT, Facts, Misstatement, Violation, at, compare
from fleetplan.solver.audit.purchases import change_fee
from fleetplan.v1 import Plan


class ExpectedFigures(NamedTuple):
    """The figures that one row of decisions should state, by field."""

    table: str
    position: int  # In its table.
    name: object  # What a message calls the row.
    figures: dict[str, Any]
    tolerance: float = HALF_A_CENT


def check_stated(facts: Facts, estate: Estate, plan: Plan) -> Iterator[Violation]:
    yield from _check_dates(facts, estate, plan)
    for table, position, name, figures, tolerance in figures_due(facts, estate, plan):
        yield from compare(table, name, getattr(plan, table)[position], tolerance, **figures)


def figures_due(facts: Facts, estate: Estate, plan: Plan) -> Iterator[ExpectedFigures]:
    """The figures that follow from each decision. All the decisions must be on offer."""
    yield from _of_orders(facts, estate, plan)
    yield from _of_projects(facts, plan)
    yield from _of_rentals(facts, estate, plan)
    yield from _of_changes(facts, estate, plan)
    yield from _of_departures(facts, estate, plan)
    for position, row in enumerate(plan.equipment_orders):
        capex = row.pods * facts.equipment[row.equipment].cost
        name = row.period, row.equipment, row.site
        yield ExpectedFigures("equipment_orders", position, name, {"capex": capex})


def _check_dates(facts: Facts, estate: Estate, plan: Plan) -> Iterator[Violation]:
    dates = [
        (f"The order of {order.name} in {row.order_period}", row.delivery_period, order.arrives)
        for row, order in zip(plan.orders, estate.purchases, strict=True)
    ]
    dates += [(row.site, row.ready_period, estate.timelines[row.site].opens) for row in plan.builds]
    for bought in plan.power_purchases:
        dates.append((bought.power_option, bought.ready_period, estate.options[bought.power_option].ready))
    for what, stated, period in dates:
        if stated != (label := facts.calendar.label(period)):
            yield Misstatement("lead_time_months", f"{what} is ready in {label}, and not in {stated}.")


def _of_orders(facts: Facts, estate: Estate, plan: Plan) -> Iterator[ExpectedFigures]:
    for position, (row, order) in enumerate(zip(plan.orders, estate.purchases, strict=True)):
        net = order.price - order.discount
        lease_end = facts.calendar.label(order.end - 1) if order.lease_term else ""
        figures = {
            "gpus": order.gpus,
            "it_kw": order.units * order.system.power_kw,
            "vendor": order.terms.vendor,
            "unit_price": order.price / order.units,
            "discount": order.discount,
            "capex": net,
            "deposit": net * order.terms.deposit_fraction,
            "lease_cost": order.lease_bill * order.lease_term,
            "lease_last_period": lease_end,
        }
        name = f"the order of {order.name} in {row.order_period}"
        yield ExpectedFigures("orders", position, name, figures, 2 * HALF_A_CENT)


def _of_projects(facts: Facts, plan: Plan) -> Iterator[ExpectedFigures]:
    for position, build in enumerate(plan.builds):
        terms = facts.sites[build.site].build
        yield ExpectedFigures(
            "builds", position, build.site, {"cost": terms.cost, "replaces": terms.replaces}
        )
    for position, row in enumerate(plan.power_purchases):
        option = facts.options[row.power_option]
        figures = {"campus": option.campus, "power_kw": option.power_kw, "cost": option.cost}
        yield ExpectedFigures("power_purchases", position, option.id, figures)


def _of_rentals(facts: Facts, estate: Estate, plan: Plan) -> Iterator[ExpectedFigures]:
    # The estate's signed rentals come last, and have no row.
    for position, (row, rental) in enumerate(zip(plan.rentals, estate.rentals, strict=False)):
        cost = rental.bill * len(rental.term)
        figures = {
            "system": rental.offer.system,
            "last_period": facts.calendar.label(rental.term[-1]),
            "price_per_gpu_hour": at(rental.offer.price_per_gpu_hour, rental.term[0]),
            "cost": cost,
            "prepayment": cost * rental.prepaid_fraction,
            "released_gpu_hours": rental.released_gpus * facts.hours_of(rental.block),
        }
        name = f"the rental from {row.offer} in {row.start_period}"
        yield ExpectedFigures("rentals", position, name, figures)


def _of_changes(facts: Facts, estate: Estate, plan: Plan) -> Iterator[ExpectedFigures]:
    arrivals = {order.terms.id: order.arrives for order in estate.signed}
    for position, row in enumerate(plan.order_changes):
        order = facts.signed_orders[row.signed_order]
        arrives = "" if row.cancelled else facts.calendar.label(arrivals[order.id])
        figures = {"fee": change_fee(order, row), "delivery_period": arrives}
        yield ExpectedFigures("order_changes", position, order.id, figures)


def _of_departures(facts: Facts, estate: Estate, plan: Plan) -> Iterator[ExpectedFigures]:
    for position, retired in enumerate(plan.retirements):
        row = facts.existing[retired.existing]
        figures = {
            "system": row.system,
            "site": row.site,
            "it_kw": retired.units * facts.systems[row.system].power_kw,
            "resale_value": retired.units * at(row.resale_value, facts.period_of[retired.period]),
            "removal_cost": retired.units * row.removal_cost,
        }
        yield ExpectedFigures("retirements", position, f"{row.id} in {retired.period}", figures)
    for position, left in enumerate(plan.exits):
        timeline = estate.timelines[left.site]
        figures = {"early": timeline.left < timeline.term.stop, "fee": timeline.leaving_fee}
        yield ExpectedFigures("exits", position, left.site, figures)
