"""What is printed of a pack: the first page of its paper, on one screen."""

from fleetplan.report.blocks import AnyBlock, Bullets, Paragraph, Section
from fleetplan.report.facts import triggers, wording
from fleetplan.report.facts.reasons import main_reasons
from fleetplan.report.sections import cash, opening, rates, scenarios, screen
from fleetplan.report.sections.studies import StudySections, comparison
from fleetplan.v1 import MakePackResponse


def _own_text(response: MakePackResponse) -> list[Section]:
    plan = response.plan
    if not plan.HasField("summary"):
        return screen.summary(plan)
    likeliest = scenarios.likeliest_plan(plan)
    risks = opening.risks(plan, [*cash.sections(plan, likeliest), *rates.sections(likeliest)])[
        : opening.LARGEST_RISKS
    ]
    what = "mean net present cost" if plan.scenarios else "net present cost"
    cost = f"Its {what} is {wording.money_of(plan)(plan.summary.npv_cost)}."
    proof = " ".join(
        filter(None, (wording.outcome(plan), cost, comparison.headline(plan), wording.proof(plan)))
    )
    blocks: list[AnyBlock] = [
        Paragraph(wording.alerts(plan)),
        Paragraph(wording.recommendation(plan)),
        Paragraph(proof),
        Bullets(scenarios.why(plan), main_reasons(likeliest)),
        Bullets("What to sign as news comes", triggers.as_news_comes(plan)),
        cash.by_year(plan),
        Bullets("The largest risks", [risk if isinstance(risk, str) else risk.text for risk in risks]),
    ]
    return [Section("", blocks)]


STUDY = StudySections(MakePackResponse, own_text=_own_text)
