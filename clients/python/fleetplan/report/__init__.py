"""An answer, which is a plan or any study's response, as text, as a page or as a workbook.

`sections.sections(answer, medium)` says what there is to tell, in the vocabulary of `blocks` and `charts`.
The renderers in `render` lay that out, and know nothing of plans. The functions here join the two.
"""

from google.protobuf.message import Message

from fleetplan.report.blocks import Medium
from fleetplan.report.facts import wording
from fleetplan.report.render import text
from fleetplan.report.sections import currency_of, sections
from fleetplan.v1 import Plan


def text_of(answer: Message, *, details: bool = False) -> str:
    """What a command prints of a plan or a study's response. With `details`, every table is in full."""
    medium = Medium.DETAILS if details else Medium.SCREEN
    return text.render(sections(answer, medium), currency_of(answer), medium)


def report_of(plan: Plan) -> str:
    """A plan as one HTML page."""
    from fleetplan.report.render import html  # It loads matplotlib, which takes a second.

    return html.render(
        sections(plan, Medium.PAGE), plan.currency_code, wording.title(plan), wording.made_by(plan)
    )


def workbook_of(plan: Plan) -> bytes:
    """A plan as an Excel workbook. Raises TooManyRowsError if a table does not fit a sheet."""
    from fleetplan.report.render import xlsx

    return xlsx.render(
        sections(plan, Medium.WORKBOOK), plan.currency_code, wording.title(plan), wording.made_by(plan)
    )
