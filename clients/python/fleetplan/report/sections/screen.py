"""A plan on one screen: the decision first, then its cost, its limits and its course over time.

It is laid out here and not by the renderer, because it must count its lines.
"""

from typing import NamedTuple

from fleetplan.report import layout
from fleetplan.report.blocks import Bullets, Paragraph, Preformatted, Section
from fleetplan.report.facts import figures, triggers, wording
from fleetplan.report.facts.commitments import Commitment, commitments, signed_now, units_of
from fleetplan.report.facts.figures import grouped
from fleetplan.report.layout import INDENT, bullets, paragraph
from fleetplan.report.sections import scenarios
from fleetplan.schema.words import count, listing, money, number, percent
from fleetplan.v1 import Plan

SCREEN_LINES = 40
_FEWEST_TO_SIGN = 3
_READY = {"Build": "opens", "Add power": "ready", "Defer": "arrives"}
_Parts = list[tuple[str, list[str]]]  # Each has a title and lines.


class _LineLimits(NamedTuple):
    """The most lines for each part of the screen. None is no limit."""

    to_sign: int | None = None
    bottlenecks: int | None = None
    periods: int | None = None
    warnings: int | None = None
    conflicts: int | None = None  # This counts whole conflicts, and not lines.


_FROM_LONGEST_TO_SHORTEST = (
    _LineLimits(7, 5, 12, 5),
    _LineLimits(6, 4, 12, 3),
    _LineLimits(6, 3, 12, 3),
    _LineLimits(6, 4, 8, 4),
    _LineLimits(6, 3, 8, 3),
    _LineLimits(6, 3, 5, 3),
    _LineLimits(6, 2, 3, 3),
    _LineLimits(_FEWEST_TO_SIGN, 2, 3, 2),
    _LineLimits(_FEWEST_TO_SIGN, 2, 3, 2, conflicts=4),
    _LineLimits(_FEWEST_TO_SIGN, 2, 3, 2, conflicts=1),
)


def summary(plan: Plan) -> list[Section]:
    """The screen. Its parts give up lines, the least pressing first, until the whole fits."""
    rare_steps = sum(row.action not in ("Order", "Build", "Rent") for row in signed_now(plan))
    for most in _FROM_LONGEST_TO_SHORTEST:
        if most.to_sign and most.to_sign > _FEWEST_TO_SIGN:  # Rare steps are the last to go.
            most = most._replace(to_sign=most.to_sign + rare_steps)
        lines = layout.page(*_parts(plan, most)).split("\n")
        if len(lines) <= SCREEN_LINES:
            break
    return [Section("", [Preformatted(_capped(lines, SCREEN_LINES))])]


def in_full(plan: Plan) -> list[Section]:
    """The screen with nothing left out, which opens the details."""
    return [Section(title, [Preformatted(lines)]) for title, lines in _parts(plan, _LineLimits())]


def around_findings(plan: Plan, opening: str, findings: list[Section]) -> list[Section]:
    """A study's screen: alerts, a few sentences on the plan, the findings, and every other warning."""
    conflicts = Bullets("", [conflict.description for conflict in plan.conflicts])
    first = Section("", [Paragraph(wording.alerts(plan)), Paragraph(opening), conflicts])
    return [first, *findings, Section("", [Bullets("Warnings", wording.cautions(plan))])]


def _parts(plan: Plan, most: _LineLimits) -> _Parts:
    warnings = ("Warnings", bullets(wording.cautions(plan), most.warnings))
    if not plan.HasField("summary"):
        why = paragraph(f"{wording.alerts(plan)} {wording.no_plan_with_advice(plan)}".strip())
        return [("", why), *_conflicts(plan, most.conflicts, most.periods and 3 * most.periods), warnings]
    cash = wording.money_of(plan)(figures.cash_to_pay(plan))
    cost = f"{wording.net_cost(plan)} Cash to be paid: {cash}. {wording.proof(plan)}"
    likeliest = scenarios.likeliest_plan(plan)
    sentences = (wording.decision(plan), cost, wording.reliance(likeliest), wording.fiscal_dates(plan))
    parts = [
        ("", paragraph(wording.alerts(plan))),
        ("", [line for text in sentences for line in paragraph(text)]),
        *_conflicts(plan, most.conflicts, most.periods and most.periods + 4),
    ]
    to_sign = _capped(_commitments(plan), most.to_sign)
    if plan.scenarios:
        to_sign = (to_sign or ["  Nothing."]) + paragraph(scenarios.left_open(plan), INDENT)
        parts.append(
            (f"To sign in {wording.span(plan, plan.outlook.commit_periods)}, whatever comes", to_sign)
        )
        news = triggers.as_news_comes(plan)
        parts.append(("What to sign as news comes", bullets(news, most.periods and most.periods + 6)))
        parts.append(("What it costs, on average", _costs(plan)))
        parts.append(("How it fares", paragraph(scenarios.outlook(plan), INDENT)))
        # The triggers say more than a few rows of this table would.
        has_room = not plan.outlook.triggers or most.periods is None or most.periods >= len(plan.scenarios)
        return [*parts, ("", _scenarios(plan, most.periods) if has_room else []), warnings]
    mix = _capped(_mix(plan), most.warnings) + paragraph(wording.rounding(plan), INDENT)
    bottlenecks = bullets([row.description for row in plan.bottlenecks], most.bottlenecks)
    return [
        *parts,
        (f"To sign now, in {plan.horizon.start}", to_sign),
        ("What it costs", _costs(plan)),
        (f"What runs on what, by {plan.periods[-1].period}", mix),
        ("What limits growth", bottlenecks or ["  No limit is reached."]),
        ("", _capped(_periods(plan), most.periods and most.periods + 1)),
        warnings,
    ]


def _capped(lines: list[str], most: int | None) -> list[str]:
    if most is None or len(lines) <= most:
        return lines
    return [*lines[: most - 1], layout.left_out(len(lines) - most + 1)]


def _conflicts(plan: Plan, most: int | None, most_lines: int | None) -> _Parts:
    if wording.is_given(plan):
        return [("Limits that it breaks", bullets([row.description for row in plan.conflicts]))]
    parts = []
    for position, conflict in enumerate(plan.conflicts[:most], 1):
        share = most_lines and max(most_lines // len(plan.conflicts), 4)
        lines = _capped(paragraph(conflict.description, INDENT), share and share // 2)
        if conflict.remedies:
            remedies = [remedy.description for remedy in conflict.remedies]
            lines += [
                "  Any one of these would mend it:",
                *bullets(remedies, share and share - len(lines) - 1),
            ]
        parts.append((f"Conflict {position}" if len(plan.conflicts) > 1 else "Conflict", lines))
    if more := len(plan.conflicts) - len(parts):
        parts.append(("", [f"... and {count(more, 'more conflict')} (see --details)"]))
    return parts


def _commitments(plan: Plan) -> list[str]:
    signed = commitments(plan) if plan.scenarios else signed_now(plan)
    has_terms = any(row.terms for row in signed if row.action != "Rent" and (row.system or row.place))
    aligns = "<<<<<>" if has_terms else "<<<>><>"
    rows = [_commitment(row, plan.currency_code, has_terms) for row in signed]
    if plan.outlook.commit_periods > 1:
        aligns = f"<{aligns}"
        rows = [[commitment.start, *row] for commitment, row in zip(signed, rows, strict=True)]
    return layout.table(aligns, rows, clip=True)


def _commitment(row: Commitment, currency: str, has_terms: bool) -> list[str]:
    """A commitment's cells. If there are terms to show, they take the place of its GPUs and power."""
    gpus = count(row.gpus, "GPU") if row.gpus else ""
    if row.action == "Rent":
        what, where, size = row.system, f"from {row.place}", [gpus, row.block]
        terms = " ".join(size).strip()
        when = f"in part of {row.through}" if row.details else f"through {row.through}"
    elif row.system:
        what = f"{row.units:,} x {row.system}"
        where = f"in {row.place}" if row.action == "Retire" else f"for {row.place}"
        size = [gpus, f"{number(round(row.it_kw or 0))} kW"]
        terms = row.terms
        when = f"{row.ready} to {row.through}" if row.through else row.ready and f"arrives {row.ready}"
    else:
        what, where, size = row.place or row.details, "", ["", ""]
        terms = row.details if row.place else ""
        when = f"{_READY[row.action]} {row.ready}" if row.action in _READY else ""
    return [row.action, what, where, *([terms] if has_terms else size), when, money(row.value, currency)]


def _costs(plan: Plan) -> list[str]:
    summary, cost = plan.summary, wording.money_of(plan)
    sentences = [
        f"Capex {cost(summary.capex)}, plus a contingency reserve of {cost(summary.contingency_reserve)}.",
        wording.uncovered_reserve(plan),
        f"Running costs and cloud {cost(summary.opex)}.",
        *wording.beyond_capex_and_opex(plan),
        wording.residual_assumption(plan),
        wording.emissions(plan),
    ]
    return paragraph(" ".join(filter(None, sentences)), INDENT)


def _mix(plan: Plan) -> list[str]:
    sentences = []
    if last := figures.last_allocations(plan):
        unit = "GPUs, as a mean over the day" if any(row.block for row in plan.allocations) else "GPUs"
        served = [f"{workload} on {figures.served_by(plan, rows)}" for workload, rows in last.items()]
        sentences.append(f"{unit}: {'; '.join(served)}.")
    if runs := grouped(plan.runs, lambda row: row.workload):
        ends = [f"{name} on {rows[-1].system} until {rows[-1].period}" for name, rows in runs.items()]
        sentences.append(f"Training: {listing(ends, most=3)}.")
    if plan.serverless:
        names = listing(list(dict.fromkeys(row.workload for row in plan.serverless)), most=3)
        bill = money(sum(row.cost for row in plan.serverless), plan.currency_code)
        sentences.append(f"Tokens bought for {names}: {bill} in all.")
    return paragraph(" ".join(sentences), INDENT)


def _periods(plan: Plan) -> list[str]:
    cost = wording.money_of(plan)
    rows = [["Period", "Orders and builds", "GPUs", "Rented", "Racks", "IT kW", "Busy", "Capex", "Opex"]]
    signed = grouped(commitments(plan), lambda row: (row.start, row.action))
    for row in plan.periods:
        started = [f"build {step.place}" for step in signed[row.period, "Build"]]
        started += [f"commit to {cost(step.value)} of rent" for step in signed[row.period, "Contract"]]
        started += units_of(signed[row.period, "Order"], " ")
        for action in ("Lease", "Retire"):
            started += [f"{action.lower()} {units}" for units in units_of(signed[row.period, action], " ")]
        started += [f"add {step.details}" for step in signed[row.period, "Add power"]]
        started += [step.details for step in signed[row.period, "Install"]]
        started += [f"leave {step.place}" for step in signed[row.period, "Leave"]]
        rented = row.rented_gpus + row.hourly_gpus
        counts = (number(round(value)) for value in (row.owned_gpus + rented, rented, row.racks, row.it_kw))
        amounts = (cost(amount) if amount else "-" for amount in (row.capex, row.opex))
        rows.append([row.period, ", ".join(started) or "-", *counts, percent(row.utilization), *amounts])
    return layout.table("<<>>>>>>>", rows, clip=True)


def _scenarios(plan: Plan, most: int | None) -> list[str]:
    """The scenarios from the cheapest to the dearest. If not all fit, some at even steps."""
    shown = ranked = sorted(plan.scenarios, key=lambda row: row.summary.objective)
    if most and len(ranked) > most:
        steps = max(most - 2, 1)
        shown = [ranked[(len(ranked) - 1) * step // steps] for step in range(steps + 1)]
    rows = [["Scenario", "Chance", "Cost", "Unserved", "Its first step after news"]]
    for row in shown:
        cost = money(row.summary.npv_cost, plan.currency_code)
        unserved = percent(row.shortfall) if row.shortfall else "-"
        rows.append([row.id, percent(row.probability), cost, unserved, triggers.next_step(plan, row)])
    lines = layout.table("<>>><", rows, clip=True)
    return lines if shown is ranked else [*lines, layout.left_out(len(ranked) - len(shown))]
