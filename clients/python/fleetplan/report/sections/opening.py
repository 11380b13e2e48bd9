"""How a page or a workbook opens: the decision, its proof, and what to know before signing."""

from fleetplan.report import column
from fleetplan.report.blocks import AnyBlock, Bullets, KeyFigures, Link, Medium, Paragraph, Section, Tone
from fleetplan.report.facts import figures, wording
from fleetplan.report.facts.commitments import signed_now
from fleetplan.report.facts.names import exact_percent
from fleetplan.report.sections import orders, scenarios
from fleetplan.schema.words import count, money
from fleetplan.v1 import Plan

_MOST_WARNINGS = 2


def sections(plan: Plan, later: list[Section]) -> list[Section]:
    """The opening. It repeats the cautions of the `later` sections."""
    blocks: list[AnyBlock] = [Paragraph(lead=wording.alerts(plan), tone=Tone.ALERT)]
    if plan.HasField("summary"):
        blocks += _decision(plan) + _cautions(plan, later)
        blocks += [orders.to_sign_now(plan), Paragraph(scenarios.left_open(plan), media=Medium.PAGE)]
    else:
        blocks.append(Paragraph(lead=wording.no_plan(plan), tone=Tone.HEADLINE | Tone.ALERT))
        blocks.append(Paragraph(wording.fiscal_dates(plan), Tone.NOTE))
    return [Section("", blocks, sheet="Summary")]


def _decision(plan: Plan) -> list[AnyBlock]:
    now, *outcome = wording.three_sentences(plan)
    basis = [
        f"The net present cost is discounted at {exact_percent(plan.discount_rate)} a year.",
        wording.residual_assumption(plan),
        wording.fiscal_dates(plan),
    ]
    blocks: list[AnyBlock] = [
        Paragraph(" ".join(outcome), Tone.HEADLINE | Tone.ALERT if plan.conflicts else Tone.HEADLINE, now),
        Paragraph(_most_to_save(plan), lead=wording.proof(plan)),
        _key_figures(plan),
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
    if (
        not summary.HasField("lower_bound")
        or not summary.relative_gap
        or summary.penalty >= figures.HALF_CENT
    ):
        return ""
    demand = "these scenarios" if plan.scenarios else "this forecast"
    gap = money(summary.absolute_gap, plan.currency_code)
    return f"On {demand} and these prices, no plan can save more than {gap}."


def _key_figures(plan: Plan) -> KeyFigures:
    mean = ", on average" if plan.scenarios else ""
    amounts = {
        "To sign now": sum(row.value for row in signed_now(plan)),
        f"Capex{mean or ', whole plan'}": plan.summary.capex,
        f"Running costs{mean}": plan.summary.opex,
        f"Cash to be paid{mean}": figures.cash_to_pay(plan),
        f"Net present cost{mean}": plan.summary.npv_cost,
    }
    return KeyFigures("", [list(amounts.values())], list(map(column.money, amounts)), media=Medium.PAGE)


def _cautions(plan: Plan, later: list[Section]) -> list[AnyBlock]:
    """What to know before signing. A workbook lists the warnings further down the same sheet."""
    cautions = [section.caution for section in reversed(later) if section.caution]
    warnings: list[str | Link] = list(wording.cautions(plan))
    if len(warnings) > _MOST_WARNINGS:
        more = count(len(warnings) - _MOST_WARNINGS, "more warning")
        warnings = [*warnings[:_MOST_WARNINGS], Link("", more, "warnings")]
    texts = [caution.text if isinstance(caution, Link) else caution for caution in cautions]
    return [
        Bullets("Before you sign", cautions + warnings, Tone.CAUTION, media=Medium.PAGE),
        Bullets("Before you sign", texts, Tone.CAUTION, media=Medium.WORKBOOK),
    ]
