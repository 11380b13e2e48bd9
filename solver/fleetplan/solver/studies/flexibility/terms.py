"""The more flexible terms that a buyer could negotiate for."""

from collections.abc import Iterator
from dataclasses import dataclass

from fleetplan.schema.paths import selector_of
from fleetplan.schema.periods import Calendar
from fleetplan.schema.words import count
from fleetplan.solver.studies.shared.scenario_parts import ways_ordered
from fleetplan.v1 import Plan, Problem

_MOST_WAYS_TO_ORDER = 3


@dataclass(frozen=True)
class Term:
    """One change of terms. It is a setting, or else the right to revoke the orders under one quote."""

    description: str
    subject: str
    setting: str = ""
    revocable: tuple[str, str] | None = None  # A system, and a quote's id or "" for its own price.


def terms_for(filled: Problem, plan: Plan) -> Iterator[Term]:
    """Terms for the ways to order on which the plan spends most, and for every long cloud term."""
    calendar = Calendar.of(filled.horizon)
    systems, quotes = ({row.id: row for row in rows} for rows in (filled.systems, filled.quotes))
    for system, quote in ways_ordered(plan)[:_MOST_WAYS_TO_ORDER]:
        name, path = (quote, "quotes") if quote else (system, "systems")
        months = (quotes if quote else systems)[name].lead_time_months
        if months:
            description = f"The right to defer or cancel {name}"
            yield Term(description, name, revocable=(system, quote))
            shorter = (calendar.periods_up(months) - 1) * calendar.months
            yield Term(
                f"A lead time of {count(shorter, 'month')} for {name}, not {months}",
                name,
                f"{path}{selector_of(name)}.lead_time_months={shorter}",
            )
    for offer in filled.cloud_offers:
        if not offer.hourly and (periods := calendar.periods_up(offer.term_months)) > 1:
            shorter = periods // 2 * calendar.months
            yield Term(
                f"A term of {count(shorter, 'month')} for {offer.id}, not {offer.term_months}",
                offer.id,
                f"cloud_offers{selector_of(offer.id)}.term_months={shorter}",
            )
