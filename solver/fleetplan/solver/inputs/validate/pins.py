"""Checks that each pin has a count and fields that suit its decision, and that intentions hold together."""

from fleetplan.schema.fields import default_of, fields_of, rows_of, short_name
from fleetplan.schema.words import listing, quoted
from fleetplan.solver.inputs.validate.deals import check_quoted_system
from fleetplan.solver.inputs.validate.findings import Findings
from fleetplan.v1 import DecisionKind, Pin, Problem

_FILTERS = {
    DecisionKind.DECISION_KIND_ORDERS: ("system", "site", "quote"),
    DecisionKind.DECISION_KIND_BUILDS: ("site",),
    DecisionKind.DECISION_KIND_RENTALS: ("system", "offer"),
    DecisionKind.DECISION_KIND_RETIREMENTS: ("system", "site"),
    DecisionKind.DECISION_KIND_EXITS: ("site",),
    DecisionKind.DECISION_KIND_POWER_PURCHASES: ("power_option",),
}
_ALL_FILTERS = dict.fromkeys(name for names in _FILTERS.values() for name in names)
_SITE_NEEDS = {DecisionKind.DECISION_KIND_BUILDS: "build", DecisionKind.DECISION_KIND_EXITS: "contract"}


def check_pins(problem: Problem, findings: Findings) -> None:
    quotes = {quote.id: quote for _, quote in findings.sound(problem, "quotes")}
    rented = {offer.id: offer.system for _, offer in findings.sound(problem, "cloud_offers")}
    sites = {site.id: site for _, site in rows_of(problem, "sites")}
    for path, pin in findings.sound(problem, "pins"):
        _check_count(pin, path, findings)
        if not _check_filters(pin, path, findings):
            continue
        check_quoted_system(pin, path, quotes.get(pin.quote), findings)
        if pin.system and rented.get(pin.offer, pin.system) != pin.system:
            description = f"{quoted(pin.offer)} does not rent {quoted(pin.system)}. Remove this, or system."
            findings.add("CONTRADICTION", f"{path}.offer", description)
        if pin.site and (part := _SITE_NEEDS.get(pin.decision)) and not sites[pin.site].HasField(part):
            description = f"{quoted(pin.site)} has no {part}. Name a site that has one."
            findings.add("CONTRADICTION", f"{path}.site", description)
    for index, order in enumerate(problem.intentions.orders):
        if findings.clean(path := f"problem.intentions.orders[{index}]"):
            check_quoted_system(order, path, quotes.get(order.quote), findings)


def _check_count(pin: Pin, path: str, findings: Findings) -> None:
    ranged = pin.HasField("at_least") or pin.HasField("at_most")
    if not ranged and not pin.HasField("exactly"):
        findings.add("MISSING", f"{path}.exactly", "Give the count: exactly, at_least or at_most.")
    elif ranged and pin.HasField("exactly"):
        findings.add("CONTRADICTION", f"{path}.exactly", "Give this, or at_least and at_most, not both.")
    elif pin.HasField("at_most") and pin.at_most < pin.at_least:
        findings.add("CONTRADICTION", f"{path}.at_most", f"It is below at_least, {pin.at_least}. Swap them.")


def _check_filters(pin: Pin, path: str, findings: Findings) -> bool:
    kind = pin.decision or default_of(fields_of(pin)["decision"])
    unsuited = [name for name in _ALL_FILTERS if getattr(pin, name) and name not in _FILTERS[kind]]
    for name in unsuited:
        description = (
            f"A pin on {short_name(DecisionKind.DESCRIPTOR, kind)} goes by {listing(_FILTERS[kind])}. "
            "Remove this, or set decision."
        )
        findings.add("CONTRADICTION", f"{path}.{name}", description)
    return not unsuited
