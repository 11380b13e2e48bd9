"""The things that a plan signs in its first period, each for all sites together."""

from collections.abc import Iterator
from copy import deepcopy
from typing import NamedTuple

from fleetplan.schema.fields import keep_rows
from fleetplan.v1 import DecisionKind, Plan, SignedLine


class LineKey(NamedTuple):
    """What a line is for."""

    decision: DecisionKind.ValueType
    system: str
    subject: str


class _Part(NamedTuple):
    """A row of a plan's table that belongs to a line."""

    key: LineKey
    period: str  # In which it is signed.
    table: str
    position: int
    quantity: int
    value: float


def lines_of(plan: Plan) -> dict[LineKey, SignedLine]:
    """The plan's lines, the largest first."""
    lines: dict[LineKey, SignedLine] = {}
    for part in (part for part in _parts(plan) if part.period == plan.horizon.start):
        line = lines.setdefault(part.key, SignedLine(**part.key._asdict()))
        line.count += part.quantity
        line.value = round(line.value + part.value, 2)
    return dict(sorted(lines.items(), key=lambda item: -item[1].value))


def whole_count(plan: Plan, key: LineKey) -> int:
    """How much of a line's kind a plan signs in all its periods."""
    return sum(part.quantity for part in _parts(plan) if part.key == key)


def without(plan: Plan, key: LineKey) -> Plan:
    """The plan's decisions, less one line."""
    rest = deepcopy(plan)
    parts = [part for part in _parts(plan) if (part.key, part.period) == (key, plan.horizon.start)]
    rows = getattr(rest, parts[0].table)
    dropped = {part.position for part in parts}
    keep_rows(rows, [position not in dropped for position in range(len(rows))])
    return rest


def _parts(plan: Plan) -> Iterator[_Part]:
    for position, order in enumerate(plan.orders):
        key = LineKey(DecisionKind.DECISION_KIND_ORDERS, order.system, order.quote)
        yield _Part(key, order.order_period, "orders", position, order.units, order.capex + order.lease_cost)
    for position, build in enumerate(plan.builds):
        key = LineKey(DecisionKind.DECISION_KIND_BUILDS, "", build.site)
        yield _Part(key, build.start_period, "builds", position, 1, build.cost)
    for position, option in enumerate(plan.power_purchases):
        key = LineKey(DecisionKind.DECISION_KIND_POWER_PURCHASES, "", option.power_option)
        yield _Part(key, option.start_period, "power_purchases", position, 1, option.cost)
    for position, rental in enumerate(plan.rentals):
        if rental.start_period != rental.last_period:  # A rental of one period binds nobody.
            key = LineKey(DecisionKind.DECISION_KIND_RENTALS, rental.system, rental.offer)
            yield _Part(key, rental.start_period, "rentals", position, rental.gpus, rental.cost)
