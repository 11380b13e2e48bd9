"""What is printed of a pack: the first page of its paper, on one screen."""

from fleetplan.report.blocks import AnyBlock, Bullets, Paragraph, Section
from fleetplan.report.facts import wording
from fleetplan.report.facts.reasons import main_reasons
from fleetplan.report.sections import cash, opening, rates, screen
from fleetplan.report.sections.studies import StudySections, comparison
from fleetplan.v1 import MakePackResponse


def _own_text(response: MakePackResponse) -> list[Section]:
    plan = response.plan
    if not plan.periods:
        return screen.summary(plan)
    risks = opening.risks(plan, [*cash.sections(plan), *rates.sections(plan)])[: opening.LARGEST_RISKS]
    cost = f"Its net present cost is {wording.money_of(plan)(plan.summary.npv_cost)}."
    proof = " ".join(
        filter(None, (wording.outcome(plan), cost, comparison.headline(plan), wording.proof(plan)))
    )
    blocks: list[AnyBlock] = [
        Paragraph(wording.alerts(plan)),
        Paragraph(wording.recommendation(plan)),
        Paragraph(proof),
        Bullets("Why", main_reasons(plan)),
        cash.by_year(plan),
        Bullets("The largest risks", [risk if isinstance(risk, str) else risk.text for risk in risks]),
    ]
    return [Section("", blocks)]


STUDY = StudySections(MakePackResponse, own_text=_own_text)
