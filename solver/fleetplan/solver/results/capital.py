"""Writes the capital decisions: what to order, defer, cancel, retire, build, supply with power and leave."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from fleetplan.schema.periods import Calendar
from fleetplan.solver.arrays import PERIOD, Floats, cents
from fleetplan.solver.model import Formulation
from fleetplan.solver.model.variables.works import CapitalWorks
from fleetplan.v1 import Order, Plan, Quote


def write_capital(plan: Plan, formulation: Formulation, x: Floats) -> None:
    _write_orders(plan, formulation, x)
    _write_order_changes(plan, formulation, x)
    _write_retirements(plan, formulation, x)
    _write_equipment(plan, formulation, x)
    _write_works(plan, formulation, x)


def _write_equipment(plan: Plan, formulation: Formulation, x: Floats) -> None:
    pods, inputs = formulation.fleet.pods, formulation.inputs
    bought = np.rint(pods.bought.value(x))
    for period, e, s in np.argwhere(np.moveaxis(bought, PERIOD, 0)).tolist():
        kind, count = inputs.equipment.rows[e], int(bought[e, s, period])
        plan.equipment_orders.add(
            equipment=kind.id,
            site=inputs.sites.rows[s].id,
            period=inputs.periods.labels[period],
            pods=count,
            capex=round(count * kind.cost, 2),
        )


def _write_orders(plan: Plan, formulation: Formulation, x: Floats) -> None:
    inputs, bought, label = formulation.inputs, formulation.fleet.purchases, formulation.inputs.calendar.label
    ordered = np.rint(bought.units.value(x))
    share_off = formulation.fleet.discounts.share_off(x)
    terms = inputs.order_terms
    for period, q, s in np.argwhere(np.moveaxis(ordered, PERIOD, 0)).tolist():
        quote, system = terms.rows[q], inputs.systems.rows[bought.system[q]]
        units, price = int(ordered[q, s, period]), float(bought.price[q, 0, period])
        delivery = int(bought.delivery[q, 0, period])
        order = plan.orders.add(
            system=system.id,
            quote=quote.id,
            vendor=quote.vendor,
            site=inputs.sites.rows[s].id,
            order_period=label(period),
            delivery_period=label(delivery),
            staged_months=int(terms.stage[q]) * inputs.months,
            units=units,
            gpus=units * system.gpus_per_unit,
            unit_price=price,
            it_kw=round(units * system.power_kw, 9),
        )
        write_price(order, quote, share_off[q, 0, period])
        if terms.is_lease[q]:
            term = int(bought.life[q, 0, 0])
            order.lease_cost = round(units * bought.lease_bill[q, 0, period] * term, 2)
            order.lease_last_period = label(delivery + term - 1)


def write_price(order: Order, quote: Quote, share_off: float) -> None:
    """Write an order's discount, and what is then paid for it."""
    listed = order.units * order.unit_price
    discount = listed * share_off
    deposit, rest = cents(
        (listed - discount) * np.array([quote.deposit_fraction, 1 - quote.deposit_fraction])
    )
    order.discount, order.capex, order.deposit = round(discount, 2), round(deposit + rest, 2), deposit


def _write_order_changes(plan: Plan, formulation: Formulation, x: Floats) -> None:
    inputs, signed = formulation.inputs, formulation.fleet.signed
    for n, deferral in np.argwhere(signed.changed.value(x) > 0.5).tolist():
        order, months = inputs.signed_orders.rows[n], deferral * inputs.months
        plan.order_changes.add(
            signed_order=order.id,
            cancelled=not deferral,
            deferral_months=months,
            delivery_period=inputs.calendar.label(int(signed.delivery[n, deferral])) if deferral else "",
            fee=round(months * order.deferral_fee_per_month if deferral else order.cancellation_fee, 2),
        )


def _write_retirements(plan: Plan, formulation: Formulation, x: Floats) -> None:
    inputs, existing = formulation.inputs, formulation.fleet.existing
    retired = np.rint(existing.retired.value(x))
    resale = existing.table.series("resale_value")
    for period, r in np.argwhere(retired.T).tolist():
        row, units = existing.table.rows[r], int(retired[r, period])
        plan.retirements.add(
            existing=row.id,
            period=inputs.periods.labels[period],
            units=units,
            system=row.system,
            site=row.site,
            it_kw=round(units * inputs.systems.rows[inputs.systems.index[row.system]].power_kw, 9),
            resale_value=round(units * resale[r, period], 2),
            removal_cost=round(units * row.removal_cost, 2),
        )


def _write_works(plan: Plan, formulation: Formulation, x: Floats) -> None:
    inputs, sites = formulation.inputs, formulation.fleet.sites
    for name, terms, figures in _chosen(sites.builds, inputs.calendar, x):
        plan.builds.add(site=name, replaces=terms.replaces, **figures)
    for name, terms, figures in _chosen(formulation.fleet.power_options, inputs.calendar, x):
        plan.power_purchases.add(power_option=name, campus=terms.campus, power_kw=terms.power_kw, **figures)
    is_over = sites.term_is_over.value(x) > 0.5
    exit_fee = sites.contracts.series("exit_fee")
    for period, s in np.argwhere(sites.leaving.value(x).T > 0.5).tolist():
        site = inputs.sites.rows[s]
        early = not is_over[s, period]
        fee = exit_fee[s, period] if early else site.contract.end_fee
        plan.exits.add(site=site.id, period=inputs.periods.labels[period], early=early, fee=round(fee, 2))


def _chosen(works: CapitalWorks, calendar: Calendar, x: Floats) -> Iterator[tuple[str, Any, dict[str, Any]]]:
    """The id, terms and figures of each build or power option that is chosen, in order of their starts."""
    for start, row in np.argwhere(works.newly_chosen.value(x).T > 0.5).tolist():
        terms = works.terms.rows[row]
        ready = calendar.label(int(works.due[row, start] + works.delay[row, 0]))
        figures = {"start_period": calendar.label(start), "ready_period": ready, "cost": round(terms.cost, 2)}
        yield works.terms.axis.labels[row], terms, figures
