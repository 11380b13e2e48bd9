"""What more flexible terms, and measuring first, are worth."""

from fleetplan.report.blocks import Paragraph, Section
from fleetplan.report.sections.studies import StudySections, why
from fleetplan.v1 import Plan, PriceFlexibilityResponse

_NOTE = (
    "A saving is the most that a term is worth paying for. Where the gaps hide it, go by the estimate, which "
    "takes racks in fractions and the builds as they are. The right to defer or cancel is free to use, and "
    "lasts until an order is due."
)


def findings(plan: Plan) -> list[Section]:
    if not plan.HasField("flexibility"):
        return []
    values = plan.flexibility.values
    nothing = Paragraph("The plan has no lead time to shorten, no long cloud term, and no estimated rate.")
    measuring = [row.variant.description for row in values if not row.subject]
    table = why.savings(plan, values, "", "Term", " ".join([_NOTE, *measuring]), "Flexibility")
    return [
        Section("What to negotiate for", [table if values else nothing], anchor="flexibility", in_paper=True)
    ]


STUDY = StudySections(PriceFlexibilityResponse, findings, ("flexibility.values",))
