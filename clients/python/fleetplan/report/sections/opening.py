"""How a page or a workbook opens: what to sign, why, what it costs each year, and what could go wrong."""

from fleetplan.report import column
from fleetplan.report.blocks import AnyBlock, Bullets, KeyFigures, Link, Medium, Paragraph, Section, Tone
from fleetplan.report.facts import figures, triggers, wording
from fleetplan.report.facts.commitments import signed_now
from fleetplan.report.facts.names import exact_percent
from fleetplan.report.facts.reasons import main_reasons
from fleetplan.report.facts.risks import case_risks
from fleetplan.report.sections import cash, orders, scenarios
from fleetplan.report.sections.studies import comparison
from fleetplan.schema.words import count, money
from fleetplan.v1 import Plan

LARGEST_RISKS = 3
_MOST_OTHER_RISKS = 6
_MOST_NEWS = 4
_PRESSING = (*wording.ABOUT_THE_WHOLE, *wording.SHORTFALLS)


def sections(plan: Plan, later: list[Section]) -> list[Section]:
    """The first page. Its risks draw on the cautions of the `later` sections."""
    blocks: list[AnyBlock] = [
        Paragraph(wording.byline(plan), Tone.NOTE),
        Paragraph(lead=wording.alerts(plan), tone=Tone.ALERT),
    ]
    if not plan.HasField("summary"):
        blocks.append(Paragraph(lead=wording.no_plan(plan), tone=Tone.HEADLINE | Tone.ALERT))
        blocks.append(Paragraph(wording.fiscal_dates(plan), Tone.NOTE))
        return [Section("", blocks, sheet="Summary")]
    tone = Tone.HEADLINE | Tone.ALERT if plan.conflicts else Tone.HEADLINE
    ranked = risks(plan, later)
    warnings = {
        row.description for row in plan.warnings
    }  # A workbook lists them further down the same sheet.
    for_workbook = [risk.text if isinstance(risk, Link) else risk for risk in ranked if risk not in warnings]
    blocks += [
        Paragraph(wording.outcome(plan), tone, lead=wording.recommendation(plan)),
        _key_figures(plan),
        Paragraph(_most_to_save(plan), lead=f"{comparison.headline(plan)} {wording.proof(plan)}".strip()),
        Bullets(scenarios.why(plan), main_reasons(scenarios.likeliest_plan(plan)), numbered=True),
        orders.to_sign(plan),
        Paragraph(scenarios.left_open(plan), media=Medium.PAGE),
        Bullets("What to sign as news comes", triggers.as_news_comes(plan), most=_MOST_NEWS),
        cash.by_year(plan),
        Bullets("The largest risks", ranked[:LARGEST_RISKS], Tone.CAUTION, numbered=True, media=Medium.PAGE),
        Bullets("Before you sign", for_workbook, Tone.CAUTION, media=Medium.WORKBOOK),
        *_fine_print(plan),
    ]
    return [Section("", blocks, sheet="Summary")]


def risks(plan: Plan, later: list[Section]) -> list[str | Link]:
    """All that should be known before signing, the most pressing first."""
    warnings = wording.ranked_warnings(plan)
    return [
        *(row.description for row in warnings if row.code in _PRESSING),
        *case_risks(plan),
        *(section.caution for section in reversed(later) if section.caution),
        *(row.description for row in warnings if row.code not in _PRESSING),
    ]


def other_risks(plan: Plan, later: list[Section]) -> list[Section]:
    """The paper's section of the risks for which the first page has no room."""
    rest = [risk for risk in risks(plan, later)[LARGEST_RISKS:] if risk not in case_risks(plan)]
    if (more := len(rest) - _MOST_OTHER_RISKS) > 0:
        rest = [*rest[:_MOST_OTHER_RISKS], Link("", count(more, "more warning"), "warnings")]
    return [Section("Also to know before signing", [Bullets("", rest)], anchor="risks", in_paper=True)]


def _fine_print(plan: Plan) -> list[AnyBlock]:
    basis = [
        f"The net present cost is discounted at {exact_percent(plan.discount_rate)} a year.",
        wording.values_in_net_cost(plan),
        wording.residual_assumption(plan),
        wording.fiscal_dates(plan),
    ]
    blocks: list[AnyBlock] = [
        Paragraph(" ".join(filter(None, basis)), Tone.NOTE),
        Paragraph(wording.rounding(scenarios.likeliest_plan(plan)), media=Medium.WORKBOOK),
    ]
    if plan.scenarios:
        note = f"The totals below, and sheets that name no scenario, {scenarios.likeliest_note(plan)}."
        blocks.append(Paragraph(scenarios.outlook(plan), media=Medium.WORKBOOK))
        blocks.append(Paragraph(lead=note, media=Medium.WORKBOOK))
    return blocks


def _most_to_save(plan: Plan) -> str:
    summary = plan.summary
    is_priced_alone = summary.penalty < figures.HALF_CENT
    if not (summary.HasField("lower_bound") and summary.relative_gap and is_priced_alone):
        return ""
    demand = "these scenarios" if plan.scenarios else "this forecast"
    gap = money(summary.absolute_gap, plan.currency_code)
    return f"On {demand} and these prices, no plan can be cheaper by more than {gap}."


def key_amounts(plan: Plan) -> dict[str, float]:
    """The amounts that a plan is signed on, by their names."""
    mean = ", on average" if plan.scenarios else ""
    return {
        "To sign now": sum(row.value for row in signed_now(plan)),
        f"Capex{mean or ', whole plan'}": plan.summary.capex,
        f"Reserve{mean}": plan.summary.contingency_reserve,
        f"Cash to be paid{mean}": figures.cash_to_pay(plan),
        f"Net present cost{mean}": plan.summary.npv_cost,
    }


def _key_figures(plan: Plan) -> KeyFigures:
    amounts = key_amounts(plan)
    return KeyFigures("", [list(amounts.values())], list(map(column.money, amounts)), media=Medium.PAGE)
