"""The plan's orders as their vendors will see them: what is signed together, when it comes and is paid."""

from collections import Counter
from contextlib import suppress
from datetime import date, timedelta
from typing import TypeAlias

from fleetplan.report import column
from fleetplan.report.blocks import CellValue, Medium, Section, Table, TotalRow
from fleetplan.report.facts.commitments import as_signed
from fleetplan.report.facts.figures import grouped
from fleetplan.report.facts.vocabulary import Vocabulary
from fleetplan.report.sections.cash import MOST_YEARS
from fleetplan.schema.periods import Calendar
from fleetplan.schema.words import money
from fleetplan.v1 import LedgerCategory, Order, Plan

_PurchaseOrder: TypeAlias = tuple[Order, ...]  # The rows of one quote that are signed in one period.
_NO_VENDOR = "No vendor named"
_PERIODS_IN_PAPER = 2
_FOR_UNITS = (LedgerCategory.LEDGER_CATEGORY_HARDWARE, LedgerCategory.LEDGER_CATEGORY_LEASE)


def sections(plan: Plan, likeliest: Plan) -> list[Section]:
    """The paper has the orders that are signed soonest. The appendix and the workbook have them all."""
    signed = as_signed(plan, likeliest)
    together = grouped(signed.orders, lambda row: (_vendor(row), row.order_period, row.quote, row.system))
    orders = [tuple(together[key]) for key in sorted(together)]
    soonest = sorted({row.order_period for row in likeliest.orders})[:_PERIODS_IN_PAPER]
    first = [its for its in orders if its[0].order_period in soonest]
    later = [its for its in orders if its[0].order_period not in soonest]
    tables = [
        _orders(plan, "", orders, Medium.DATA),
        _orders(plan, "The first orders, by vendor", first, Medium.PAGE, most=10),
        _payments(likeliest, _later_discount(signed, likeliest)),
    ]
    return [
        Section("Purchase orders", tables, anchor="purchase-orders", sheet="Purchase orders", in_paper=True),
        Section(
            "Later purchase orders", [_orders(plan, "", later, Medium.PAGE, most=40)], anchor="later-orders"
        ),
    ]


def _later_discount(signed: Plan, likeliest: Plan) -> str:
    """A sentence on why the payments come to less than the orders, if they do."""
    further = sum(row.discount for row in likeliest.orders) - sum(row.discount for row in signed.orders)
    if further < 1:
        return ""
    amount = money(further, signed.currency_code)
    return f"In this scenario, the first orders earn a further {amount} of discount."


def _vendor(order: Order) -> str:
    return order.vendor or _NO_VENDOR


def _orders(plan: Plan, title: str, orders: list[_PurchaseOrder], media: Medium, most: int = 20) -> Table:
    """A row for each purchase order."""
    words = Vocabulary(plan)
    columns = [
        column.text("Vendor", lambda its: _vendor(its[0])),
        column.text("Quote", lambda its: its[0].quote, Medium.WORKBOOK),
        column.text("What", lambda its: words.units(sum(row.units for row in its), its[0].system)),
        column.text("Signed in", lambda its: its[0].order_period),
        column.text("Last date to sign", lambda its: _last_date_to_sign(plan, its)),
        column.text("Deliveries", _schedule),
        column.money("Discount", lambda its: sum(row.discount for row in its) or None, Medium.WORKBOOK),
        column.money("Deposit", lambda its: sum(row.deposit for row in its) or None),
        column.money("Value", lambda its: sum(row.capex + row.lease_cost for row in its)),
    ]
    note = (
        "Signed after its last date, an order would come late or lose its price. Values are net of discounts."
    )
    return Table(title, orders, columns, note=note, most=most, media=media)


def _schedule(orders: _PurchaseOrder) -> str:
    units: Counter[str] = Counter()
    for row in orders:
        units[row.delivery_period] += row.units
    if len(units) == 1:
        return f"all in {orders[0].delivery_period}"
    return ", ".join(f"{units[period]:,} in {period}" for period in sorted(units))


def _last_date_to_sign(plan: Plan, orders: _PurchaseOrder) -> str:
    """The last day of its period from which the lead time still reaches its first delivery."""
    calendar = Calendar.of(plan.horizon)
    problem = plan.provenance.problem
    order = orders[0]
    terms = [row for row in problem.quotes if row.id == order.quote] if order.quote else []
    systems = [row for row in problem.systems if row.id == order.system]
    lead = next((row.lead_time_months for rows in (terms, systems) for row in rows), 0)
    slack = calendar.periods_up(lead) * calendar.months - lead + min(row.staged_months for row in orders)
    with suppress(ValueError):  # A year that no date can hold.
        signed = calendar.index(order.order_period)
        start = calendar.first_day(signed)
        year, month = divmod(start.year * 12 + start.month - 1 + slack, 12)
        day = min(date(year, month + 1, 1), calendar.first_day(signed + 1) - timedelta(days=1))
        return f"{day.day} {day:%b %Y}"
    return ""


def _payments(plan: Plan, note: str) -> Table:
    """What each vendor is paid for the plan's orders: by year in a page, and by period too in a workbook."""
    calendar, words = Calendar.of(plan.horizon), Vocabulary(plan)
    vendors = {(row.system, row.quote): _vendor(row) for row in plan.orders}
    lines = [line for line in plan.ledger if line.category in _FOR_UNITS and not line.signed]
    years = dict(list(words.years().items())[:MOST_YEARS])
    headings = [*years.values(), "Later", "Total"]
    columns = [column.text("Vendor"), *map(column.money, headings)]
    periods = sorted({line.period for line in lines}) if calendar.months < 12 else []
    columns += [column.money(period, media=Medium.WORKBOOK) for period in periods]
    paid: dict[str, Counter[str]] = {vendor: Counter() for vendor in sorted(vendors.values()) if lines}
    for line in lines:
        period = calendar.index(line.period)
        year = years.get(calendar.year_of(period), "Later") if period < calendar.periods else "Later"
        for heading in (year, "Total", line.period) if periods else (year, "Total"):
            paid[vendors[line.system, line.quote]][heading] += round(100 * line.amount)
    rows: list[list[CellValue]] = [
        [vendor, *(cents[each.heading] / 100 or None for each in columns[1:])]
        for vendor, cents in paid.items()
    ]
    sums = {each.heading: sum(cents[each.heading] for cents in paid.values()) / 100 for each in columns[1:]}
    totals = [TotalRow("All vendors", sums)] if len(rows) > 1 else []
    return Table("Payments to each vendor, for all orders", rows, columns, note=note, totals=totals, most=10)
