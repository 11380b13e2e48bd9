"""Checks the dates and figures that a plan states beside each decision."""

from collections.abc import Iterator

from fleetplan.solver.audit.estate import Estate
from fleetplan.solver.audit.facts import HALF_A_CENT, Facts, Misstatement, Violation, at, compare
from fleetplan.solver.audit.purchases import change_fee
from fleetplan.v1 import Plan


def check_stated(facts: Facts, estate: Estate, plan: Plan) -> Iterator[Violation]:
    yield from _check_orders(facts, estate, plan)
    yield from _check_works(facts, estate, plan)
    yield from _check_rentals(facts, estate, plan)
    yield from _check_changes(facts, estate, plan)
    yield from _check_departures(facts, estate, plan)
    for row in plan.equipment_orders:
        capex = row.pods * facts.equipment[row.equipment].cost
        yield from compare(
            "equipment_orders", (row.period, row.equipment, row.site), row, HALF_A_CENT, capex=capex
        )


def _check_date(facts: Facts, what: str, stated: str, period: int) -> Iterator[Violation]:
    if stated != (label := facts.calendar.label(period)):
        yield Misstatement("lead_time_months", f"{what} is ready in {label}, and not in {stated}.")


def _check_orders(facts: Facts, estate: Estate, plan: Plan) -> Iterator[Violation]:
    for row, order in zip(plan.orders, estate.purchases, strict=True):
        name, net = f"order of {order.name} in {row.order_period}", order.price - order.discount
        yield from _check_date(facts, f"The {name}", row.delivery_period, order.arrives)
        yield from compare(
            "orders",
            f"the {name}",
            row,
            2 * HALF_A_CENT,
            gpus=order.gpus,
            it_kw=order.units * order.system.power_kw,
            vendor=order.terms.vendor,
            unit_price=order.price / order.units,
            discount=order.discount,
            capex=net,
            deposit=net * order.terms.deposit_fraction,
            lease_cost=order.lease_bill * order.lease_term,
            lease_last_period=facts.calendar.label(order.arrives + order.life - 1)
            if order.lease_term
            else "",
        )


def _check_works(facts: Facts, estate: Estate, plan: Plan) -> Iterator[Violation]:
    for build in plan.builds:
        terms = facts.sites[build.site].build
        yield from _check_date(facts, build.site, build.ready_period, estate.halls[build.site].opens)
        yield from compare("builds", build.site, build, HALF_A_CENT, cost=terms.cost, replaces=terms.replaces)
    for row in plan.power_purchases:
        option = facts.options[row.power_option]
        yield from _check_date(facts, option.id, row.ready_period, estate.options[option.id].ready)
        figures = {"campus": option.campus, "power_kw": option.power_kw, "cost": option.cost}
        yield from compare("power_purchases", option.id, row, HALF_A_CENT, **figures)


def _check_rentals(facts: Facts, estate: Estate, plan: Plan) -> Iterator[Violation]:
    for row, rental in zip(plan.rentals, estate.rentals, strict=False):  # Signed ones come last.
        cost = rental.bill * len(rental.term)
        yield from compare(
            "rentals",
            f"the rental from {row.offer} in {row.start_period}",
            row,
            HALF_A_CENT,
            system=rental.offer.system,
            last_period=facts.calendar.label(rental.term[-1]),
            price_per_gpu_hour=at(rental.offer.price_per_gpu_hour, rental.term[0]),
            cost=cost,
            prepayment=cost * rental.prepaid_fraction,
            released_gpu_hours=rental.released_gpus * facts.hours_of(rental.block),
        )


def _check_changes(facts: Facts, estate: Estate, plan: Plan) -> Iterator[Violation]:
    arrivals = {order.terms.id: order.arrives for order in estate.signed}
    for row in plan.order_changes:
        order = facts.signed_orders[row.signed_order]
        fee = change_fee(order, row)
        arrives = "" if row.cancelled else facts.calendar.label(arrivals[order.id])
        yield from compare("order_changes", order.id, row, HALF_A_CENT, fee=fee, delivery_period=arrives)


def _check_departures(facts: Facts, estate: Estate, plan: Plan) -> Iterator[Violation]:
    for retired in plan.retirements:
        row = facts.existing[retired.existing]
        yield from compare(
            "retirements",
            f"{row.id} in {retired.period}",
            retired,
            HALF_A_CENT,
            system=row.system,
            site=row.site,
            it_kw=retired.units * facts.systems[row.system].power_kw,
            resale_value=retired.units * at(row.resale_value, facts.period_of[retired.period]),
            removal_cost=retired.units * row.removal_cost,
        )
    for left in plan.exits:
        hall = estate.halls[left.site]
        early = hall.left < hall.term.stop
        yield from compare("exits", left.site, left, HALF_A_CENT, early=early, fee=hall.leaving_fee)
