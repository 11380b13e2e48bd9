"""A plan on one screen: the decision first, then its cost, its limits and its course over time."""

from functools import partial
from operator import add

from fleetplan.report import outlook, workloads
from fleetplan.report.facts import wording
from fleetplan.report.facts.commitments import Commitment, commitments, signed_now
from fleetplan.report.facts.figures import cash_to_pay, grouped
from fleetplan.report.facts.steps import units_of
from fleetplan.report.layout import bullets, left_out, page, paragraph, table
from fleetplan.report.render.text import futures, pricing
from fleetplan.schema.words import count, listing, money, number, percent
from fleetplan.v1 import Plan

_SCREEN_LINES = 40
_READY = {"Build": "opens", "Add power": "ready", "Defer": "arrives"}
# Of commitments, limits, periods and warnings.
_ROWS = (
    (7, 5, 12, 5),
    (6, 4, 12, 3),
    (6, 3, 12, 3),
    (6, 4, 8, 4),
    (6, 3, 8, 3),
    (6, 3, 5, 3),
    (6, 2, 3, 3),
    (3, 2, 3, 2),
)


def screen_of(plan: Plan) -> str:
    """Sections give up rows, the least pressing first, until the whole fits. Rare steps go last."""
    others = sum(row.action not in ("Order", "Build", "Rent") for row in signed_now(plan))
    for to_sign, *rows in _ROWS:
        text = page(*overview(plan, to_sign + others * (to_sign > _ROWS[-1][0]), *rows))
        if text.count("\n") < _SCREEN_LINES:
            break
    return page(("", _capped(text.split("\n"), _SCREEN_LINES)), *pricing.compared(plan))


def overview(
    plan: Plan,
    to_sign: int | None = None,
    limits: int | None = None,
    periods: int | None = None,
    warnings: int | None = None,
) -> list[tuple[str, list[str]]]:
    """The numbers cap the rows of each section."""
    warned = ("Warnings", bullets(wording.cautions(plan), warnings))
    if not plan.HasField("summary"):
        why = paragraph(f"{wording.alerts(plan)} {wording.no_plan(plan)}".strip())
        return [("", why), *_conflicts(plan, periods and 3 * periods), warned]
    what = "Mean net present cost" if plan.scenarios else "Net present cost"
    net, cash = (money(each, plan.currency_code) for each in (plan.summary.npv_cost, cash_to_pay(plan)))
    cost = f"{what}, {wording.span(plan)}: {net}. Cash to be paid: {cash}."
    opening = [
        ("", paragraph(wording.alerts(plan))),
        (
            "",
            paragraph(wording.decision(plan))
            + paragraph(f"{cost} {wording.proof(plan)}")
            + paragraph(wording.reliance(plan))
            + paragraph(wording.fiscal_dates(plan)),
        ),
        *_conflicts(plan, periods and periods + 4),
    ]
    if plan.scenarios:
        signed = _capped(_commitments(plan), to_sign) or ["  Nothing."]
        return [
            *opening,
            (
                f"To sign in {outlook.committed_span(plan)}, whatever comes",
                signed + paragraph(outlook.left_open(plan), "  "),
            ),
            ("What it costs, on average", _costs(plan)),
            *futures.sections(plan, periods),
            warned,
        ]
    return [
        *opening,
        (f"To sign now, in {plan.horizon.start}", _capped(_commitments(plan), to_sign)),
        ("What it costs", _costs(plan)),
        (
            f"What runs on what, by {plan.periods[-1].period}",
            _capped(_mix(plan), warnings) + paragraph(wording.rounding(plan), "  "),
        ),
        (
            "What limits growth",
            bullets([row.description for row in plan.bottlenecks], limits) or ["  No limit is reached."],
        ),
        ("", _capped(_timeline(plan), periods and periods + 1)),
        warned,
    ]


def _capped(lines: list[str], most: int | None) -> list[str]:
    return (
        lines if most is None or len(lines) <= most else [*lines[: most - 1], left_out(len(lines) - most + 1)]
    )


def _conflicts(plan: Plan, most_lines: int | None) -> list[tuple[str, list[str]]]:
    if wording.is_given(plan):
        return [("Limits that it breaks", bullets([row.description for row in plan.conflicts]))]
    sections = []
    each = most_lines and max(most_lines // max(len(plan.conflicts), 1), 4)
    for position, conflict in enumerate(plan.conflicts, 1):
        lines = _capped(paragraph(conflict.description, "  "), each and max(each // 2, 2))
        if conflict.remedies:
            ways = bullets(
                [remedy.description for remedy in conflict.remedies], each and each - len(lines) - 1
            )
            lines += ["  Any one of these would mend it:", *ways]
        sections.append((f"Conflict {position}" if len(plan.conflicts) > 1 else "Conflict", lines))
    return sections


def _commitments(plan: Plan) -> list[str]:
    signed = commitments(plan) if plan.scenarios else signed_now(plan)
    rows = [_commitment(row, plan.currency_code) for row in signed]
    dates = [(row.start,) * (plan.outlook.commit_periods > 1) for row in signed]
    dated = "<" * (plan.outlook.commit_periods > 1)
    if not any(terms for *_, terms in rows):
        return table(f"{dated}<<<>><>", map(add, dates, (row[:-1] for row in rows)), clip=True)
    brief = [  # To make room for the terms, only a rental keeps its GPUs.
        (action, what, where, f"{gpus} {extra}".strip() if action == "Rent" else terms, when, value)
        for action, what, where, gpus, extra, when, value, terms in rows
    ]
    return table(f"{dated}<<<<<>", map(add, dates, brief), clip=True)


def _commitment(row: Commitment, currency: str) -> tuple[str, ...]:
    """Its action, what and where, its GPUs, its power or hours, when, its value and its terms."""
    gpus, value = count(row.gpus, "GPU") if row.gpus else "", money(row.value, currency)
    if row.action == "Rent":
        return (
            row.action,
            row.system,
            f"from {row.place}",
            gpus,
            row.block,
            f"in part of {row.through}" if row.details else f"through {row.through}",
            value,
            "",
        )
    if row.system:
        is_out = row.action == "Retire"
        what, where = f"{row.units:,} x {row.system}", f"{'in' if is_out else 'for'} {row.place}"
        when = f"{row.ready} to {row.through}" if row.through else row.ready and f"arrives {row.ready}"
        return row.action, what, where, gpus, f"{number(round(row.it_kw or 0))} kW", when, value, row.terms
    when = f"{_READY[row.action]} {row.ready}" if row.action in _READY else ""
    return row.action, row.place or row.details, "", "", "", when, value, row.details if row.place else ""


def _costs(plan: Plan) -> list[str]:
    summary, cost = plan.summary, partial(money, currency=plan.currency_code)
    text = (
        f"Capex {cost(summary.capex)}, plus a contingency reserve of {cost(summary.contingency_reserve)}. "
        f"Running costs and cloud {cost(summary.opex)}."
    )
    notes = [*wording.beyond_capex_and_opex(plan), wording.residual_assumption(plan), wording.emissions(plan)]
    return paragraph(" ".join(filter(None, [text, *notes])), "  ")


def _mix(plan: Plan) -> list[str]:
    last = grouped(
        (row for row in plan.allocations if row.period == plan.periods[-1].period), lambda row: row.workload
    )
    parts = [f"{workload} on {workloads.served_by(plan, rows)}" for workload, rows in last.items()]
    opening = "GPUs, as a mean over the day" if any(row.block for row in plan.allocations) else "GPUs"
    sentences = [f"{opening}: {'; '.join(parts)}."] if parts else []
    if runs := grouped(plan.runs, lambda row: row.workload):
        ends = [f"{name} on {rows[-1].system} until {rows[-1].period}" for name, rows in runs.items()]
        sentences.append(f"Training: {listing(ends, most=3)}.")
    if plan.serverless:
        names = listing(list(dict.fromkeys(row.workload for row in plan.serverless)), most=3)
        bill = money(sum(row.cost for row in plan.serverless), plan.currency_code)
        sentences.append(f"Tokens bought for {names}: {bill} in all.")
    return paragraph(" ".join(sentences), "  ")


def _timeline(plan: Plan) -> list[str]:
    cost = partial(money, currency=plan.currency_code)
    rows: list[tuple[str, ...]] = [
        ("Period", "Orders and builds", "GPUs", "Rented", "Racks", "IT kW", "Busy", "Capex", "Opex")
    ]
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
        rows.append((row.period, ", ".join(started) or "-", *counts, percent(row.utilization), *amounts))
    return table("<<>>>>>>>", rows, clip=True)
