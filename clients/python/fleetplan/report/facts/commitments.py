"""Every decision of a plan as one kind of row, so that each output can list them all by date."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from types import MappingProxyType
from typing import NamedTuple

from fleetplan.report.facts.names import power
from fleetplan.schema.words import count, money, percent
from fleetplan.v1 import Order, Plan
from fleetplan.v1.futures import future_plan

ORDERS = ("Order", "Lease")
CHANGES = ("Defer", "Cancel", "Retire", "Leave")
ACTIONS = (*ORDERS, "Build", "Contract", "Add power", "Install", "Rent", *CHANGES)  # As they are listed.
_CAPEX = ("Order", "Build", "Add power", "Install")
_LEAST_CONTRACT = 1  # Less is left by rounding.


class Commitment(NamedTuple):
    """`value` is what it binds the buyer to pay, whenever that is paid."""

    start: str
    action: str
    value: float
    system: str = ""
    place: str = ""
    ready: str = ""
    through: str = ""
    units: int | None = None
    gpus: int | None = None
    it_kw: float | None = None
    price: float | None = None
    deposit: float | None = None
    block: str = ""
    quote: str = ""
    vendor: str = ""
    discount: float | None = None
    details: str = ""
    labels: Mapping[str, str] = MappingProxyType({})

    @property
    def terms(self) -> str:
        """Its quote, vendor, discount and details, for an output that has one column for them all."""
        seller = self.quote + (f" ({self.vendor})" if self.vendor != self.quote else "")
        off = f"{percent(self.discount / (self.discount + self.value))} off" if self.discount else ""
        return ", ".join(filter(None, [seller, off, self.details]))


def commitments(plan: Plan) -> list[Commitment]:
    """By the period in which each is signed, and then by action, hour and value."""
    rows = [*map(_order, plan.orders), *_works(plan), *_rentals(plan)]
    rows += [*_contracts(plan, rows), *_changes(plan)]
    return sorted(rows, key=lambda row: (row.start, ACTIONS.index(row.action), row.block, -row.value))


def signed_now(plan: Plan) -> list[Commitment]:
    return [row for row in commitments(plan) if row.start == plan.horizon.start]


def signed_capex(plan: Plan) -> list[float]:
    """By period."""
    totals = dict.fromkeys((row.period for row in plan.periods), 0.0)
    for row in commitments(plan):
        if row.action in _CAPEX and row.start in totals:
            totals[row.start] += row.value
    return list(totals.values())


def most_gpus(rentals: Iterable[Commitment]) -> int:
    """Those of the block of hours that has the most."""
    gpus: Counter[str] = Counter()
    for row in rentals:
        gpus[row.block] += row.gpus or 0
    return max(gpus.values(), default=0)


def _order(row: Order) -> Commitment:
    bought = Commitment(
        *(
            row.order_period,
            "Order",
            row.capex,
            row.system,
            row.site,
            row.delivery_period,
            row.lease_last_period,
        ),
        *(row.units, row.gpus, row.it_kw, row.unit_price, row.deposit),
        quote=row.quote,
        vendor=row.vendor,
        discount=row.discount or None,
        labels=row.labels,
    )
    if row.lease_last_period:
        return bought._replace(action="Lease", value=row.lease_cost, price=None, deposit=None)
    return bought


def _works(plan: Plan) -> Iterator[Commitment]:
    for build in plan.builds:
        yield Commitment(
            *(build.start_period, "Build", build.cost, "", build.site, build.ready_period),
            details=build.replaces and f"retrofit of {build.replaces}",
            labels=build.labels,
        )
    for option in plan.power_purchases:
        yield Commitment(
            *(option.start_period, "Add power", option.cost, "", option.campus, option.ready_period),
            details=f"{power(option.power_kw)} of {option.power_option}",
            labels=option.labels,
        )
    for pods in plan.equipment_orders:
        yield Commitment(
            *(pods.period, "Install", pods.capex, "", pods.site, pods.period),
            details=f"{count(pods.pods, 'pod')} of {pods.equipment}",
            labels=pods.labels,
        )


def _rentals(plan: Plan) -> Iterator[Commitment]:
    for row in plan.rentals:
        yield Commitment(
            *(row.start_period, "Rent", row.cost, row.system, row.offer, row.start_period, row.last_period),
            gpus=row.gpus,
            price=row.price_per_gpu_hour,
            deposit=row.prepayment or None,
            block=row.block,
            details=f"less {count(round(row.released_gpu_hours), 'GPU-hour')} that runs release"
            if row.released_gpu_hours
            else "",
            labels=row.labels,
        )


def _contracts(plan: Plan, others: list[Commitment]) -> Iterator[Commitment]:
    """A new colocation hall's least rent is what a period signs beyond its other rows."""
    if plan.scenarios:  # Only a future has periods, and all agree on the builds that are commitments.
        starts, signed = {row.start_period for row in plan.builds}, future_plan(plan, plan.scenarios[0])
        yield from (row for row in commitments(signed) if row.action == "Contract" and row.start in starts)
    for period in plan.periods:
        if halls := [row.site for row in plan.builds if row.start_period == period.period]:
            rent = period.signed_value - sum(row.value for row in others if row.start == period.period)
            if rent >= _LEAST_CONTRACT:
                place = halls[0] if len(halls) == 1 else "new halls"
                yield Commitment(
                    period.period, "Contract", round(rent, 2), "", place, details="least rent of the term"
                )


def _changes(plan: Plan) -> Iterator[Commitment]:
    for change in plan.order_changes:
        by = "" if change.cancelled else f" by {count(change.deferral_months, 'month')}"
        yield Commitment(
            *(plan.horizon.start, "Cancel" if change.cancelled else "Defer", change.fee),
            ready=change.delivery_period,
            details=change.signed_order + by,
            labels=change.labels,
        )
    for row in plan.retirements:
        yield Commitment(
            *(row.period, "Retire", row.removal_cost, row.system, row.site),
            units=row.units,
            it_kw=row.it_kw,
            details=f"sold for {money(row.resale_value, plan.currency_code)}" if row.resale_value else "",
            labels=row.labels,
        )
    for hall in plan.exits:
        when = "before its term is over" if hall.early else "after its term"
        yield Commitment(hall.period, "Leave", hall.fee, "", hall.site, details=when, labels=hall.labels)
