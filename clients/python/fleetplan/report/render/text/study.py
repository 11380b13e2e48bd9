"""The frame of every study's screen, so that none can drop what was said of its plan."""

from fleetplan.report.facts import wording
from fleetplan.report.layout import bullets, page, paragraph
from fleetplan.v1 import Plan


def study_page(plan: Plan, *sections: tuple[str, list[str]]) -> str:
    """The plan's alerts, the study's sections, and then every other warning."""
    return page(
        ("", paragraph(wording.alerts(plan))), *sections, ("Warnings", bullets(wording.cautions(plan)))
    )
