"""The things that a plan signs in its first period, each for all sites together."""

from collections.abc import Iterator
from copy import deepcopy
from typing import NamedTuple

from fleetplan.solver.studies.shared.series import keep_rows
from fleetplan.v1 import DecisionKind, Plan, SignedLine


class LineKey(NamedTuple):
    """What a line is for."""

    decision: DecisionKind.ValueType
    system: str
    subject: str


class _Part(NamedTuple):
    """A row of a plan's table that belongs to a line."""

    key: LineKey
    table: str
    position: int
    quantity: int
    value: float


def lines_of(plan: Plan) -> dict[LineKey, SignedLine]:
    """The plan's lines, the largest first."""
    lines: dict[LineKey, SignedLine] = {}
    for part in _parts(plan):
        line = lines.setdefault(part.key, SignedLine(**part.key._asdict()))
        line.count += part.quantity
        line.value = round(line.value + part.value, 2)
    return dict(sorted(lines.items(), key=lambda item: -item[1].value))


def without(plan: Plan, key: LineKey) -> Plan:
    """The plan's decisions, less one line."""
    rest = deepcopy(plan)
    parts = [part for part in _parts(plan) if part.key == key]
    rows, dropped = getattr(rest, parts[0].table), {part.position for part in parts}
    keep_rows(rows, [position not in dropped for position in range(len(rows))])
    return rest


def _parts(plan: Plan) -> Iterator[_Part]:
    now = plan.horizon.start
    for position, order in enumerate(plan.orders):
        if order.order_period == now:
            key = LineKey(DecisionKind.DECISION_KIND_ORDERS, order.system, order.quote)
            yield _Part(key, "orders", position, order.units, order.capex + order.lease_cost)
    for position, build in enumerate(plan.builds):
        if build.start_period == now:
            key = LineKey(DecisionKind.DECISION_KIND_BUILDS, "", build.site)
            yield _Part(key, "builds", position, 1, build.cost)
    for position, option in enumerate(plan.power_purchases):
        if option.start_period == now:
            key = LineKey(DecisionKind.DECISION_KIND_POWER_PURCHASES, "", option.power_option)
            yield _Part(key, "power_purchases", position, 1, option.cost)
    for position, rental in enumerate(plan.rentals):
        if rental.start_period == now != rental.last_period:
            key = LineKey(DecisionKind.DECISION_KIND_RENTALS, rental.system, rental.offer)
            yield _Part(key, "rentals", position, rental.gpus, rental.cost)
