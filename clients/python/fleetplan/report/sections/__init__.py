"""What there is to tell of an answer. Each module gives the sections of one topic, or of one study."""

from typing import Any

from google.protobuf.message import Message

from fleetplan.report.blocks import Medium, Paragraph, Section, Tone, shown_in
from fleetplan.report.facts.commitments import as_signed
from fleetplan.report.facts.vocabulary import Vocabulary
from fleetplan.report.rewording import reworded
from fleetplan.report.sections import (
    assumptions,
    cash,
    cash_flow,
    deals,
    demand,
    fleet,
    limits,
    opening,
    orders,
    purchase_orders,
    rates,
    raw_tables,
    scenarios,
    screen,
    sites,
    totals,
)
from fleetplan.report.sections.studies import all_studies, comparison, study_of
from fleetplan.schema.studies import plan_in
from fleetplan.v1 import Plan

# The anchors of the board paper's sections, in order.
_PAPER = (
    *("variances", "purchase-orders", "firmness", "flexibility", "risks", "timeline", "fleet"),
    *("cash", "accounts", "unit-costs", "comparison"),
)
SHEETS_TO_READ = {
    "Summary": "The recommendation, its reasons and risks, and the totals.",
    "Purchase orders": "What is signed with each vendor, by when, and when it is delivered and paid for.",
    "Firm and soft": "Which of the things to sign now would stay if the forecast is wrong.",
    "Triggers": "What to watch for, and what to sign if it comes.",
    "Flexibility": "What the right to cancel, shorter lead times and terms, and measuring first are worth.",
    "Statements": "Income, cash flow and assets, by fiscal year and by period.",
    "Comparison": "The plan against other ways to plan.",
}
DATA_SHEETS = {  # Those whose names do not say enough.
    "Order book": "Every decision, in the period in which it is signed.",
    "Capacity": "Each workload's demand, buffer and capacity in each period.",
    "Racks and power": "Each site's racks and power against its limits.",
    "Cash flow": "The ledger summed by period, and discounted.",
    "Ledger": "Every payment and credit.",
    "Depreciation": "Each asset, and what it is written down by in each period.",
    "Past the horizon": "What is still to be paid when the plan ends.",
    "Returns": "The flows behind the NPV, the IRR and the payback.",
    "Rates": "The throughput of each system for each workload, and how sure it is.",
    "Assumptions": "The defaults and catalog values that the plan relied on.",
    "Placements": "The units that stand in each site.",
    "Allocations": "The GPUs that serve each workload.",
}


def sections(answer: Message, medium: Medium) -> list[Section]:
    """The sections of a plan, or of a study's response, for a medium.

    The screen has a plan's summary, or what a study found. Every other medium has all that the plan holds.
    """
    study = study_of(answer)
    if study and study.own_text:
        return study.own_text(answer)
    plan = plan_in(answer) or Plan()
    if medium is not Medium.SCREEN:
        return _whole_plan(plan, medium)
    if study and (sentences := study.opening(plan)):
        return screen.around_findings(plan, sentences, study.findings(plan))
    return screen.summary(plan) + comparison.findings(plan)


def currency_of(answer: Any) -> str:
    """The currency of an answer's money. A response states it in the message that holds its findings."""
    messages = [answer, *(value for _, value in answer.ListFields())]
    return next((each.currency_code for each in messages if hasattr(each, "currency_code")), "USD")


def _whole_plan(plan: Plan, medium: Medium) -> list[Section]:
    likeliest = scenarios.likeliest_plan(plan)
    has_decisions = plan.HasField("summary")
    leading = scenarios.sections(plan)
    leading += [section for study in all_studies() if study.leads for section in study.findings(plan)]
    if plan.scenarios:
        note = f"The fleet, sites and cash below {scenarios.likeliest_note(plan)}."
        leading.append(Section("", [Paragraph(note, Tone.CAUTION)], anchor="likeliest"))
    body = list(leading)
    if has_decisions:
        for topic in (demand, fleet, sites, orders):
            body += topic.sections(likeliest)
        body += purchase_orders.sections(plan, likeliest) + deals.sections(likeliest)
        body += cash.sections(plan, likeliest) + limits.bottlenecks(likeliest)
    if has_decisions and medium is Medium.WORKBOOK:
        body += cash_flow.sections(likeliest)
    body += [section for study in all_studies() if not study.leads for section in study.findings(plan)]
    body += limits.warnings(plan) + rates.sections(likeliest) + assumptions.sections(likeliest)
    if medium is Medium.DETAILS:
        return screen.in_full(plan) + limits.remedies(plan) + body
    front = opening.sections(plan, body) + limits.conflicts(plan) + limits.remedies(plan)
    risks = opening.other_risks(plan, body) if has_decisions else []
    words = Vocabulary(plan).in_words
    if medium is Medium.PAGE:
        whole = front + leading + _paper_and_appendix(body[len(leading) :] + risks)
        return reworded(shown_in(whole, medium), words)
    front += totals.sections(likeliest) + orders.order_book(as_signed(plan, likeliest))
    laid_out = [table for study in all_studies() for table in study.tables]
    sheets = front + body + raw_tables.sections(plan, likeliest, laid_out)
    # Other sheets keep the ids and labels that a problem uses, so that they can be read back.
    return [reworded(section, words) if section.sheet in SHEETS_TO_READ else section for section in sheets]


def _paper_and_appendix(body: list[Section]) -> list[Section]:
    paper = sorted((each for each in body if each.in_paper), key=lambda each: _PAPER.index(each.anchor))
    appendix = [each for each in body if not each.in_paper]
    opens = Paragraph("The paper ends here. What follows is the detail behind it.", Tone.NOTE)
    return [*paper, Section("Appendix", [opens], anchor="appendix"), *appendix] if paper else appendix
