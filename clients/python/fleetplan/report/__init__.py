"""An answer, which is a plan or any study's response, as text, as a page or as a workbook.

`sections.sections(answer, medium)` says what there is to tell, in the vocabulary of `blocks` and `charts`.
The renderers in `render` lay that out, and know nothing of plans. The functions here join the two.
"""

from google.protobuf.message import Message

from fleetplan.report.blocks import Medium
from fleetplan.report.facts import wording
from fleetplan.report.facts.vocabulary import Vocabulary
from fleetplan.report.render import text
from fleetplan.report.sections import DATA_SHEETS, SHEETS_TO_READ, currency_of, sections
from fleetplan.v1 import Plan

PAPER, WORKBOOK = "board-paper.html", "workbook.xlsx"  # The files of a pack.


def text_of(answer: Message, *, details: bool = False) -> str:
    """What a command prints of a plan or a study's response. With `details`, every table is in full."""
    medium = Medium.DETAILS if details else Medium.SCREEN
    return text.render(sections(answer, medium), currency_of(answer), medium)


def report_of(plan: Plan) -> str:
    """A plan as one HTML page: a board paper, and its appendix."""
    from fleetplan.report.render import html  # It loads matplotlib, which takes a second.

    return html.render(sections(plan, Medium.PAGE), plan.currency_code, _title(plan), wording.made_by(plan))


def workbook_of(plan: Plan) -> bytes:
    """A plan as an Excel workbook. Raises TooManyRowsError if a table does not fit a sheet."""
    from fleetplan.report.render import xlsx

    sheets = sections(plan, Medium.WORKBOOK)
    title, made_by = _title(plan), wording.made_by(plan)
    return xlsx.render(sheets, plan.currency_code, title, made_by, SHEETS_TO_READ, DATA_SHEETS)


def pack_of(plan: Plan) -> dict[str, bytes]:
    """The board paper and the workbook, by the names of their files."""
    return {PAPER: report_of(plan).encode(), WORKBOOK: workbook_of(plan)}


def _title(plan: Plan) -> str:
    return Vocabulary(plan).in_words(wording.title(plan))
