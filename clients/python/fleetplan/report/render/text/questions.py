"""Reasons, alternatives and what-ifs on the screen. Each function gives no lines for a plan without them."""

from collections.abc import Callable

from fleetplan.report import questions
from fleetplan.report.facts import differences, wording
from fleetplan.report.facts.differences import NO_DIFFERENCE, NOT_SETTLED, signed
from fleetplan.report.layout import Sections, bullets, paragraph, table
from fleetplan.report.questions import first_period_of, given, verdict_of
from fleetplan.report.render.text.study import study_page
from fleetplan.schema.words import count, money, percent
from fleetplan.v1 import Plan, Variant

_MOST_ESTIMATES = 5
_BAR = 14  # Letters on the longer side of the tornado.


def answer_of(plan: Plan, sections: Callable[[Plan], Sections]) -> str:
    """One question's answer, under a line on the plan that it is about."""
    if plan.HasField("summary"):
        cost = money(plan.summary.npv_cost, plan.currency_code)
        opening = f"The plan's net present cost is {cost}. {wording.proof(plan)} {questions.baseline(plan)}"
    elif plan.conflicts and wording.is_given(plan):
        opening = f"Your plan breaks {count(len(plan.conflicts), 'limit')}. Mend it, and ask again."
    elif plan.conflicts:
        opening = "As it stands, no plan keeps every limit. `fleetplan plan` gives the remedies."
    else:
        opening = wording.no_plan(plan)
    conflicts = bullets([conflict.description for conflict in plan.conflicts])
    return study_page(plan, ("", paragraph(opening) + conflicts), *sections(plan))


def reasons(plan: Plan) -> Sections:
    if not plan.HasField("reasons"):
        return []
    return [
        (
            "What one step more of each limit is worth",
            _limits(plan) or ["  No limit is set that could be raised."],
        ),
        ("What was passed over", _passed_over(plan) or ["  No system or site that the plan could use."]),
    ]


def _limits(plan: Plan) -> list[str]:
    def cost(amount: float | None) -> str:
        return "?" if amount is None else money(round(amount), plan.currency_code)

    values = plan.reasons.marginal_values
    solved = [row for row in values if row.HasField("saving")]
    estimated = [row for row in values if not row.HasField("saving")][:_MOST_ESTIMATES]
    rows = [("", "Saves", "Proven range", "")]
    for row in solved:
        least, most = questions.saving_range(row)
        span = "exact" if least == most is not None else f"{cost(least)} to {cost(most)}"
        rows.append((row.description, cost(row.saving), span, questions.evidence_of(row)))
    rows += [
        (row.description, cost(given(row, "estimated_saving")), "", questions.evidence_of(row))
        for row in estimated
    ]
    if not values:
        return []
    lines = table("<>><", rows, clip=True)
    if rest := len(values) + 1 - len(rows):
        lines.append(f"  ... and {count(rest, 'more estimate')}, none higher (see --out or --format json)")
    unsettled = questions.UNSETTLED * any(row[-1] == NOT_SETTLED for row in rows)
    notes = [questions.LIMITS, questions.saved_later(plan), unsettled]
    return [*lines, "", *paragraph(" ".join(filter(None, notes)), "  ")]


def _passed_over(plan: Plan) -> list[str]:
    texts, currency = [], plan.currency_code
    for row in plan.reasons.passed_over:
        text = f"{row.description}: {_compared(row.variant, currency)} {row.variant.description}"
        if row.HasField("break_even_price"):
            cut = 1 - row.break_even_price / (row.price or 1)
            prices = (money(each, currency) for each in (row.break_even_price, row.price))
            text += " It breaks even at {}, which is {cut} off {}.".format(*prices, cut=percent(cut)) * (
                cut > 0
            )
        elif row.price and row.variant.HasField("difference"):
            text += " No price was found at which it breaks even."
        texts.append(text)
    return bullets(texts)


def _compared(variant: Variant, currency: str) -> str:
    if not variant.HasField("difference"):
        return f"{verdict_of(variant)}."
    return f"{signed(variant.difference, currency)} ({_span(variant, currency)}), {verdict_of(variant)}."


def _span(variant: Variant, currency: str) -> str:
    least, most = questions.range_of(variant)
    if not variant.HasField("difference") or least == most is not None:
        return "exact" * variant.HasField("difference")
    return differences.span(least, most, currency)


def alternatives(plan: Plan) -> Sections:
    sections, earlier = [], dict[bytes, str]()
    for row in plan.alternatives:
        goal, variant = questions.goal_of(row), row.variant
        lines = paragraph(row.description, "  ")
        if row.HasField("variant"):
            twin = earlier.setdefault(variant.SerializeToString(), goal)
            now = "the same" if variant.same_commitments else "something else"
            than = " than the cheapest plan found" * bool(questions.baseline(plan))
            cost = f"It costs {money(round(variant.difference), plan.currency_code)} more{than}"
            if verdict_of(variant) == NO_DIFFERENCE:
                cost = "It makes no difference to the cost"
            text = f"{cost}, and signs {now} in {plan.horizon.start}. {variant.description}"
            if verdict_of(variant) == NOT_SETTLED:
                text += f" What this goal costs is not settled: {_span(variant, plan.currency_code)}."
            lines += paragraph(text if twin == goal else f"It is the plan of {twin.lower()}.", "  ")
        sections.append((goal, lines))
    return sections


def what_ifs(plan: Plan) -> Sections:
    if not plan.what_ifs:
        return []
    currency = plan.currency_code
    rows = [("", "Difference", "Proven range", "Verdict", "Own gap", "Signed now")]
    rows += [
        (
            *(row.name, signed(given(row.variant, "difference"), currency), _span(row.variant, currency)),
            verdict_of(row.variant),
            percent(row.variant.relative_gap) if row.variant.HasField("relative_gap") else "",
            first_period_of(row.variant),
        )
        for row in plan.what_ifs
    ]
    notes = [questions.held(plan), questions.UNSETTLED * any(row[3] == NOT_SETTLED for row in rows)]
    return [
        ("What if", table("<>><><", rows, clip=True) + paragraph(" ".join(notes).strip(), "  ")),
        ("What moves the cost most", _tornado(plan)),
        ("The plan then", bullets([f"{row.name}: {row.variant.description}" for row in plan.what_ifs])),
    ]


def _tornado(plan: Plan) -> list[str]:
    swings = questions.swings(plan)
    peak = max((abs(end) for swing in swings for end in swing.ends), default=0)
    if len(swings) < 2 or not peak:
        return []
    rows = []
    for swing in swings:
        low, high = ("#" * round(_BAR * abs(end) / peak) for end in swing.ends)
        least, most = (signed(end or None, plan.currency_code) for end in swing.ends)
        rows.append((swing.name, least, f"{low:>{_BAR}}|{high:<{_BAR}}", most))
    return table("<>><", rows, clip=True)
