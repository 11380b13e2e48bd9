"""Every decision of a plan as one kind of row, so that each output can list them all by date."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from copy import deepcopy
from types import MappingProxyType
from typing import NamedTuple

from fleetplan.report.facts.names import power
from fleetplan.schema.words import count, money, percent
from fleetplan.v1 import Order, Plan, Rental
from fleetplan.v1.futures import future_plan

ORDERS = ("Order", "Lease")
CHANGES = ("Defer", "Cancel", "Retire", "Leave")
# In the order in which they are listed.
ACTIONS = (*ORDERS, "Adopt", "Build", "Contract", "Add power", "Install", "Rent", *CHANGES)
_CAPEX = ("Order", "Build", "Add power", "Install")
_LEAST_CONTRACT = 1  # Less is left by rounding.


class Commitment(NamedTuple):
    """A decision to sign. `value` is what it binds the buyer to pay, whenever that is paid."""

    start: str
    action: str
    value: float
    place: str = ""
    ready: str = ""
    system: str = ""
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
        """The quote, vendor, discount and details together, for a table that has one column for them all."""
        seller = self.quote + (f" ({self.vendor})" if self.vendor != self.quote else "")
        off = f"{percent(self.discount / (self.discount + self.value))} off" if self.discount else ""
        return ", ".join(filter(None, [seller, off, self.details]))


class ShortRental(NamedTuple):
    """What one scenario rents for the first period alone. That binds nobody, so it is no commitment."""

    gpus: int
    cost: float


def commitments(plan: Plan) -> list[Commitment]:
    """Every commitment, by the period in which it is signed, and then by action, hour and value."""
    rows = [*map(_order, plan.orders), *_works(plan), *map(_rental, plan.rentals)]
    rows += [*_contracts(plan, rows), *_adoptions(plan), *_changes(plan)]
    return sorted(rows, key=lambda row: (row.start, ACTIONS.index(row.action), row.block, -row.value))


def signed_now(plan: Plan) -> list[Commitment]:
    return [row for row in commitments(plan) if row.start == plan.horizon.start]


def short_rentals(plan: Plan) -> list[ShortRental]:
    """One for each scenario, or none at all if no scenario has one."""
    rentals = []
    for scenario in plan.scenarios:
        rows = [row for row in scenario.rentals if row.last_period == plan.horizon.start and not row.block]
        rentals.append(ShortRental(sum(row.gpus for row in rows), sum(row.cost for row in rows)))
    return rentals if any(rental.gpus for rental in rentals) else []


def as_signed(plan: Plan, scenario: Plan) -> Plan:
    """One scenario of a plan, with the orders to sign now at the discount that every scenario earns."""
    in_all = {row.order_period for row in plan.orders}
    signed = deepcopy(scenario)
    signed.ClearField("orders")
    signed.orders.extend([*plan.orders, *(row for row in scenario.orders if row.order_period not in in_all)])
    return signed


def signed_capex(plan: Plan) -> list[float]:
    """The capex that is signed for in each period."""
    totals = dict.fromkeys((row.period for row in plan.periods), 0.0)
    for row in commitments(plan):
        if row.action in _CAPEX and row.start in totals:
            totals[row.start] += row.value
    return list(totals.values())


def most_gpus(rentals: Sequence[Commitment]) -> int:
    """The most GPUs that are rented in one period and block of hours. Labels sort as periods do."""
    starts = {row.start for row in rentals}
    gpus: Counter[tuple[str, str]] = Counter()
    for row in rentals:
        for period in starts:
            if row.start <= period <= row.through:
                gpus[period, row.block] += row.gpus or 0
    return max(gpus.values(), default=0)


def units_of(rows: Iterable[Order | Commitment], times: str = " x ", *, sellers: bool = False) -> list[str]:
    """The units of each system, as in `3 x b200`, or with `sellers` of each system and vendor."""
    units: Counter[str] = Counter()
    for row in rows:
        units[f"{row.system} from {row.vendor}" if sellers and row.vendor else row.system] += row.units or 0
    return [f"{total:,}{times}{system}" for system, total in units.items()]


def _order(row: Order) -> Commitment:
    is_lease = bool(row.lease_last_period)
    return Commitment(
        start=row.order_period,
        action="Lease" if is_lease else "Order",
        value=row.lease_cost if is_lease else row.capex,
        place=row.site,
        ready=row.delivery_period,
        system=row.system,
        through=row.lease_last_period,
        units=row.units,
        gpus=row.gpus,
        it_kw=row.it_kw,
        price=None if is_lease else row.unit_price,
        deposit=None if is_lease else row.deposit,
        quote=row.quote,
        vendor=row.vendor,
        discount=row.discount or None,
        labels=row.labels,
    )


def _rental(row: Rental) -> Commitment:
    released = f"less {count(round(row.released_gpu_hours), 'GPU-hour')} that runs release"
    return Commitment(
        start=row.start_period,
        action="Rent",
        value=row.cost,
        place=row.offer,
        ready=row.start_period,
        system=row.system,
        through=row.last_period,
        gpus=row.gpus,
        price=row.price_per_gpu_hour,
        deposit=row.prepayment or None,
        block=row.block,
        details=released if row.released_gpu_hours else "",
        labels=row.labels,
    )


def _works(plan: Plan) -> Iterator[Commitment]:
    for build in plan.builds:
        work = Commitment(build.start_period, "Build", build.cost, build.site, build.ready_period)
        yield work._replace(details=build.replaces and f"retrofit of {build.replaces}", labels=build.labels)
    for option in plan.power_purchases:
        work = Commitment(option.start_period, "Add power", option.cost, option.campus, option.ready_period)
        yield work._replace(
            details=f"{power(option.power_kw)} of {option.power_option}", labels=option.labels
        )
    for pods in plan.equipment_orders:
        work = Commitment(pods.period, "Install", pods.capex, pods.site, pods.period)
        yield work._replace(details=f"{count(pods.pods, 'pod')} of {pods.equipment}", labels=pods.labels)


def _contracts(plan: Plan, others: list[Commitment]) -> Iterator[Commitment]:
    """The least rent of new colocation sites, which is what a period signs beyond its other commitments."""
    if plan.scenarios:  # Only a scenario has periods, and all agree on the builds that are commitments.
        starts = {row.start_period for row in plan.builds}
        signed = commitments(future_plan(plan, plan.scenarios[0]))
        yield from (row for row in signed if row.action == "Contract" and row.start in starts)
    for period in plan.periods:
        sites = [row.site for row in plan.builds if row.start_period == period.period]
        rent = period.signed_value - sum(row.value for row in others if row.start == period.period)
        if sites and rent >= _LEAST_CONTRACT:
            place = sites[0] if len(sites) == 1 else "new sites"
            yield Commitment(
                period.period, "Contract", round(rent, 2), place, details="least rent of the term"
            )


def _adoptions(plan: Plan) -> Iterator[Commitment]:
    """The one-time costs that the first orders of new systems bring with them."""
    ordered = {(row.order_period, row.system) for row in plan.orders}
    # All scenarios agree on the orders that are commitments.
    for line in (plan.scenarios[0] if plan.scenarios else plan).ledger:
        if line.memo == "adoption" and (line.period, line.system) in ordered:
            yield Commitment(line.period, "Adopt", line.amount, details=line.system)


def _changes(plan: Plan) -> Iterator[Commitment]:
    for row in plan.order_changes:
        action = "Cancel" if row.cancelled else "Defer"
        months = "" if row.cancelled else f" by {count(row.deferral_months, 'month')}"
        change = Commitment(plan.horizon.start, action, row.fee, ready=row.delivery_period, labels=row.labels)
        yield change._replace(details=row.signed_order + months)
    for old in plan.retirements:
        sold = f"sold for {money(old.resale_value, plan.currency_code)}" if old.resale_value else ""
        change = Commitment(old.period, "Retire", old.removal_cost, old.site, details=sold, labels=old.labels)
        yield change._replace(system=old.system, units=old.units, it_kw=old.it_kw)
    for site in plan.exits:
        when = "before its term is over" if site.early else "after its term"
        yield Commitment(site.period, "Leave", site.fee, site.site, details=when, labels=site.labels)
