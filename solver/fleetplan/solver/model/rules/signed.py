"""Orders that are already signed. n is one of them, and j the periods by which it is deferred."""

import numpy as np

from fleetplan.solver.arrays import PERIOD, ROW
from fleetplan.solver.inputs.resolve.inputs import Inputs
from fleetplan.solver.inputs.resolve.table import InputTable
from fleetplan.solver.model import categories
from fleetplan.solver.model.assets import Asset
from fleetplan.solver.model.builder import ModelBuilder
from fleetplan.solver.model.variables.fleet import Fleet


def pay_for_signed_orders(model: ModelBuilder, inputs: Inputs, fleet: Fleet) -> None:
    """What is still due is paid, unless the order is cancelled.

    paid on delivery = kept[n, j] * (units * unit_price - paid - sum of due + delivery_cost)   (money)

    A payment that is due on or after the promised delivery moves with the delivery, unless it is fixed.
    """
    signed, orders, books = fleet.signed, inputs.signed_orders, fleet.books
    if not len(orders):
        return
    model.oblige("what is already signed", applies=True)
    dues = InputTable("due", [due for row in orders.rows for due in row.due], inputs.calendar, [""])
    owner = np.repeat(np.arange(len(orders)), [len(row.due) for row in orders.rows])
    period, amount = dues.period("period")[:, None], dues.number("amount")[:, None]
    is_fixed = np.array([due.fixed for due in dues.rows], dtype=bool)[:, None]
    slip = (signed.delivery - signed.promised)[owner] * ((period >= signed.promised[owner]) & ~is_fixed)
    axes = (signed.axes[ROW].take(owner), signed.axes[PERIOD])
    books.pay(categories.HARDWARE, axes, signed.kept.take(owner) * amount, period + slip, "milestone")

    price = signed.units * orders.number("unit_price")[:, None]
    paid = orders.number("paid")[:, None]
    balance = np.maximum(price - paid - np.bincount(owner, amount[:, 0], len(orders))[:, None], 0)
    books.pay(categories.HARDWARE, signed.axes, signed.kept * balance, signed.delivery, "balance")
    delivery_cost = signed.kept * orders.number("delivery_cost")[:, None]
    books.pay(categories.ORDER, signed.axes, delivery_cost, signed.delivery)
    bill = signed.kept * (signed.units * inputs.months * orders.number("lease_price_per_month")[:, None])
    books.bill(categories.LEASE, signed.axes, bill, signed.delivery, signed.life)

    months = inputs.depreciation_months(inputs.systems)[signed.system, None]
    books.own(Asset("units", signed.axes, signed.kept * price, signed.delivery, signed.life, months))
    if lost := signed.cancelled * paid:
        at_once = np.zeros(1, dtype=np.int64)
        model.assets.append(Asset("cancelled", signed.axes, lost, at_once, at_once, months))


def pay_for_order_changes(model: ModelBuilder, inputs: Inputs, fleet: Fleet) -> None:
    """An order is deferred once or cancelled, for a fee in the first period.

    cancelled[n] + sum_j deferred[n, j] <= 1
    fee = cancelled[n] * cancellation_fee + deferred[n, j] * j * m * deferral_fee_per_month   (money)
    """
    signed, orders = fleet.signed, inputs.signed_orders
    model.require("one_change", signed.axes[:1], -signed.changed.sum(PERIOD).complement())
    cancellation_fee = orders.number("cancellation_fee")[:, None]
    deferral_fee = signed.deferral * inputs.months * orders.number("deferral_fee_per_month")[:, None]
    fleet.books.pay(categories.FEE, signed.axes, signed.cancelled * cancellation_fee, 0, "cancellation")
    fleet.books.pay(categories.FEE, signed.axes, signed.deferred * deferral_fee, 0, "deferral")
    model.may_waive(
        "problem.signed_orders[{}].cancellation_fee",
        "the signed order {subject}",
        "get the right to cancel {subject}",
        to=0,
        where=(signed.promised[:, 0] >= 0) & ~orders.given("cancellation_fee"),
    )


RULES = (pay_for_signed_orders, pay_for_order_changes)
