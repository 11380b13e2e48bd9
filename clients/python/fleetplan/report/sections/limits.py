"""What stands in a plan's way: conflicts with their remedies, the limits that bind, and warnings."""

from collections.abc import Sequence

from fleetplan.report import column
from fleetplan.report.blocks import AnyBlock, Bullets, Medium, Paragraph, Section, Table, Tone
from fleetplan.report.facts.differences import optional
from fleetplan.v1 import Plan, Remedy

_MOST_IN_SUMMARY = 6


def conflicts(plan: Plan) -> list[Section]:
    sections = []
    for number, conflict in enumerate(plan.conflicts, 1):
        title = f"Conflict {number}" if len(plan.conflicts) > 1 else "The conflict"
        opening = Paragraph(lead=conflict.description)
        offer = Paragraph("Any one of these would mend it:" if conflict.remedies else "")
        remedies = Bullets("", [_remedy(row) for row in conflict.remedies], numbered=True)
        sections.append(Section(title, [opening, offer, remedies], sheet="Summary"))
    return sections


def _remedy(row: Remedy) -> str:
    return f"{row.description}. No smaller change would do." if row.least else f"{row.description}."


def remedies(plan: Plan) -> list[Section]:
    """What each remedy of each conflict would change."""
    rows = []
    for conflict_number, conflict in enumerate(plan.conflicts, 1):
        for remedy_number, remedy in enumerate(conflict.remedies, 1):
            for row in remedy.changes:
                place = [row.subject, row.field.rpartition(".")[2], row.period]
                values = [optional(row, "current"), optional(row, "needed"), row.added_id]
                rows.append([conflict_number, remedy_number, *place, *values])
    columns = [*map(column.count, ("Conflict", "Remedy")), *map(column.text, ("Of", "Field", "Period"))]
    columns += [column.number("Now"), column.number("Needed"), column.text("Add")]
    note = "Any one remedy mends its conflict."
    table = Table("The remedies, field by field", rows, columns, note=note, most=24, sheet="Remedies")
    return [Section("", [table])]


def bottlenecks(plan: Plan) -> list[Section]:
    """The limits that bind. The few budgets and allocations go before the many sites."""
    if not plan.bottlenecks:
        return [
            Section("What binds", [Paragraph("No limit is reached.", media=Medium.PAGE)], anchor="limits")
        ]
    sites = {row.site for row in plan.site_usage}
    texts = [row.description for row in sorted(plan.bottlenecks, key=lambda row: row.subject in sites)]
    worth = " What raising one would save is under Why this plan." if plan.reasons.marginal_values else ""
    intro = Paragraph(f"These limits leave no room for one more unit or rental.{worth}", media=Medium.PAGE)
    return [
        Section("What binds", [intro, *_listed(texts, 20, "Bottlenecks")], anchor="limits", sheet="Summary")
    ]


def warnings(plan: Plan) -> list[Section]:
    texts = [row.description for row in plan.warnings]
    return [Section("Warnings", _listed(texts, 40, "Warnings"), anchor="warnings", sheet="Summary")]


def _listed(texts: Sequence[str], most_in_page: int, full_sheet: str) -> list[AnyBlock]:
    """A list for the page, and its start for the workbook's summary. The screen has its own."""
    more = len(texts) - _MOST_IN_SUMMARY
    rest = f"{more:,} more are on the sheet {full_sheet}." if more > 0 else ""
    return [
        Bullets("", texts, most=most_in_page, media=Medium.PAGE),
        Bullets("", texts[:_MOST_IN_SUMMARY], media=Medium.WORKBOOK),
        Paragraph(rest, Tone.NOTE, media=Medium.WORKBOOK),
    ]
