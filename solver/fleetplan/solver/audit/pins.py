"""Checks the counts that the buyer has pinned, and prices departures from an earlier plan."""

from collections import Counter
from collections.abc import Iterator

from fleetplan.schema.words import count, listing
from fleetplan.solver.audit.facts import Facts, Violation
from fleetplan.v1 import DecisionKind as Kind
from fleetplan.v1 import Pin, Plan

_FILTERS = ("system", "site", "quote", "offer", "power_option")
_NOUNS = {
    Kind.DECISION_KIND_ORDERS: "ordered unit",
    Kind.DECISION_KIND_BUILDS: "build",
    Kind.DECISION_KIND_RENTALS: "rented GPU",
    Kind.DECISION_KIND_RETIREMENTS: "retired unit",
    Kind.DECISION_KIND_EXITS: "exit",
    Kind.DECISION_KIND_POWER_PURCHASES: "power purchase",
}


def _taken(facts: Facts, plan: Plan) -> Iterator[tuple[int, str, int, dict[str, str]]]:
    """Each decision's kind, period, count and names."""
    for order in plan.orders:
        names = {"system": order.system, "site": order.site, "quote": order.quote}
        yield Kind.DECISION_KIND_ORDERS, order.order_period, order.units, names
    for build in plan.builds:
        yield Kind.DECISION_KIND_BUILDS, build.start_period, 1, {"site": build.site}
    for rental in plan.rentals:
        names = {"system": facts.offers[rental.offer].system, "offer": rental.offer}
        yield Kind.DECISION_KIND_RENTALS, rental.start_period, rental.gpus, names
    for retired in plan.retirements:
        row = facts.existing[retired.existing]
        names = {"system": row.system, "site": row.site}
        yield Kind.DECISION_KIND_RETIREMENTS, retired.period, retired.units, names
    for left in plan.exits:
        yield Kind.DECISION_KIND_EXITS, left.period, 1, {"site": left.site}
    for power in plan.power_purchases:
        yield Kind.DECISION_KIND_POWER_PURCHASES, power.start_period, 1, {"power_option": power.power_option}


def check_pins(facts: Facts, plan: Plan) -> Iterator[Violation]:
    taken = list(_taken(facts, plan)) if facts.problem.pins else []
    for index, pin in enumerate(facts.problem.pins):
        wanted = {field: name for field in _FILTERS if (name := getattr(pin, field))}
        window = facts.window_of(pin)
        found = sum(
            number
            for kind, label, number, names in taken
            if kind == pin.decision and facts.period_of[label] in window and wanted.items() <= names.items()
        )
        if bound := _broken_bound(pin, found):
            what = count(found, _NOUNS[pin.decision])
            what += f" for {listing(list(wanted.values()))}" if wanted else ""
            what += f" in {facts.calendar.span(window)}" if window and window != facts.periods else ""
            yield Violation("pins", f"The plan has {what}, and pins[{index}] asks for {bound}.")


def _broken_bound(pin: Pin, found: int) -> str:
    if pin.HasField("exactly") and found != pin.exactly:
        return f"exactly {pin.exactly}"
    if found < pin.at_least:
        return f"at least {pin.at_least}"
    return f"at most {pin.at_most}" if pin.HasField("at_most") and found > pin.at_most else ""


def change_penalty(facts: Facts, plan: Plan) -> float:
    """The discounted price of departing from the orders that an earlier plan intended."""
    intentions = facts.problem.intentions
    if not intentions.change_cost_per_gpu:
        return 0
    difference: Counter[tuple[str, str, str, str]] = Counter()
    for order in plan.orders:
        difference[order.order_period, order.system, order.quote, order.site] += order.units
    for intended in intentions.orders:
        difference[intended.order_period, intended.system, intended.quote, intended.site] -= intended.units
    covered = facts.calendar.window("", intentions.last_period)
    return intentions.change_cost_per_gpu * sum(
        abs(units) * facts.systems[system].gpus_per_unit * facts.discount(period)
        for (label, system, _, _), units in difference.items()
        if (period := facts.calendar.index(label)) in covered
    )
