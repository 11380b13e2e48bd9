"""What was done to roll a problem forward."""

from fleetplan.report.blocks import Bullets, Paragraph, Section
from fleetplan.report.facts import wording
from fleetplan.report.sections.studies import StudySections
from fleetplan.v1 import Plan, RollProblemResponse


def sections(response: RollProblemResponse) -> list[Section]:
    """The notes, between the alerts and the other warnings of the plan that was followed."""
    followed = Plan(warnings=response.warnings)
    warnings = Bullets("Warnings of the plan that was followed", wording.cautions(followed))
    return [Section("", [Paragraph(wording.alerts(followed)), Bullets("", response.notes), warnings])]


STUDY = StudySections(RollProblemResponse, own_text=sections)
