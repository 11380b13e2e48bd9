"""Sets aside the decisions that cannot even be read: an unknown id or period, or a count below 1."""

from collections.abc import Collection, Iterator, Mapping
from typing import Any

from fleetplan.schema.decisions import DECISION_TABLES
from fleetplan.schema.words import quoted, suggest
from fleetplan.solver.audit.facts import Facts, NotOffered, Violation
from fleetplan.v1 import Plan

_COUNTS = {table.name: table.quantity for table in DECISION_TABLES if table.quantity}
_OPTIONAL = {("orders", "quote"), ("runs", "site"), ("runs", "offer")}


def _choices(facts: Facts) -> Mapping[str, Mapping[str, Collection[str]]]:
    """What each field of each table of decisions may name."""
    periods, sites, systems = facts.period_of, facts.sites, facts.systems
    candidates = {name: site for name, site in sites.items() if site.HasField("build")}
    contracted = {name: site for name, site in sites.items() if site.HasField("contract")}
    return {
        "orders": {"system": systems, "quote": facts.quotes, "site": sites, "order_period": periods},
        "builds": {"site": candidates, "start_period": periods},
        "rentals": {"offer": facts.offers, "start_period": periods},
        "runs": {
            "workload": facts.runs,
            "period": periods,
            "system": systems,
            "site": sites,
            "offer": facts.offers,
        },
        "order_changes": {"signed_order": facts.signed_orders},
        "retirements": {"existing": facts.existing, "period": periods},
        "exits": {"site": contracted, "period": periods},
        "equipment_orders": {"equipment": facts.equipment, "site": sites, "period": periods},
        "power_purchases": {"power_option": facts.options, "start_period": periods},
    }


def known_decisions(facts: Facts, plan: Plan) -> tuple[Plan, list[Violation]]:
    """The decisions that can be read, and what is wrong with the others."""
    known, violations = Plan(), list[Violation]()
    for table, fields in _choices(facts).items():
        for index, row in enumerate(getattr(plan, table)):
            faults = list(_unknown(facts, table, row, fields)) or list(_contradictions(facts, table, row))
            violations += [NotOffered(table, f"{table}[{index}]{fault}") for fault in faults]
            if not faults:
                getattr(known, table).append(row)
    return known, violations


def _unknown(facts: Facts, table: str, row: Any, fields: Mapping[str, Collection[str]]) -> Iterator[str]:
    for field, choices in fields.items():
        name = getattr(row, field)
        if name in choices or (not name and (table, field) in _OPTIONAL):
            continue
        if choices is facts.period_of:
            yield f".{field} is {quoted(name)}, and the horizon is {facts.calendar.span(facts.periods)}."
        else:
            yield f".{field} cannot be {quoted(name)}. {suggest(name, list(choices))}"
    if table in _COUNTS and getattr(row, _COUNTS[table]) < 1:
        yield f".{_COUNTS[table]} must be at least 1."


def _contradictions(facts: Facts, table: str, row: Any) -> Iterator[str]:
    if table == "orders" and row.quote and (system := facts.quotes[row.quote].system) != row.system:
        yield f" is for {row.system}, and the quote {row.quote} is for {system}."
    elif table == "runs" and bool(row.site) == bool(row.offer):
        yield " must name a site or an offer, and not both."
    elif table == "runs" and row.offer and (system := facts.offers[row.offer].system) != row.system:
        yield f" is on {row.system}, and {row.offer} rents {system}."
    elif table == "rentals" and row.block and row.block not in facts.blocks:
        choices = "Leave it empty." if "" in facts.blocks else suggest(row.block, list(facts.blocks))
        yield f".block cannot be {quoted(row.block)}. {choices}"
