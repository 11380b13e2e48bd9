"""The accounts and the comparison on the screen. Each gives no sections for a plan without them."""

from fleetplan.report import books, comparison
from fleetplan.report.facts import wording
from fleetplan.report.layout import Sections, bullets, paragraph
from fleetplan.report.listings import Listing
from fleetplan.report.render.text.listings import listed
from fleetplan.report.render.text.study import study_page
from fleetplan.schema.words import money
from fleetplan.v1 import Plan


def accounts_of(plan: Plan) -> str:
    cost = f"Net present cost, {wording.span(plan)}: {money(plan.summary.npv_cost, plan.currency_code)}."
    return study_page(
        plan,
        (
            "",
            paragraph(f"{cost} {wording.proof(plan)}") + bullets([row.description for row in plan.conflicts]),
        ),
        *accounts(plan),
    )


def accounts(plan: Plan) -> Sections:
    if not plan.HasField("accounts"):
        return []
    by_workload, by_system = (
        _listed(plan, books.unit_costs(plan, by).without("Busy", "Per busy GPU-hour"))
        for by in ("workload", "system")
    )
    own_or_rent = _listed(plan, books.break_evens(plan))
    return [
        ("", paragraph(books.headline(plan))),
        ("", paragraph(books.returns(plan))),
        ("Cash flow", _listed(plan, books.years(plan, books.CASH))),
        ("Book value and profit", _listed(plan, books.years(plan, books.BOOKS))),
        ("Still to pay after the horizon", _listed(plan, books.commitments(plan))),
        ("Unit costs", [*by_workload, "", *by_system, *paragraph(books.LEVELIZED, "  ")]),
        ("Own or rent", own_or_rent and own_or_rent + paragraph(books.BREAK_EVEN, "  ")),
    ]


def compared(plan: Plan) -> Sections:
    if not (rows := plan.evaluation.comparison):
        return []
    figures = _listed(plan, comparison.listing(plan).without("What it does"))
    return [
        ("Against other ways to plan", [*paragraph(comparison.verdict(plan), "  "), "", *figures]),
        ("", bullets([f"{comparison.name_of(row)}: {row.description}" for row in rows])),
        ("", paragraph(comparison.NOTE, "  ")),
    ]


def _listed(plan: Plan, whole: Listing) -> list[str]:
    return listed(whole.without(), plan.currency_code, narrow=True)
