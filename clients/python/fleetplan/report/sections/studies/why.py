"""Why a plan is as it is: what more of each limit is worth, and what it passed over."""

from collections.abc import Sequence

from fleetplan.report import column
from fleetplan.report.blocks import Medium, Paragraph, Section, Table
from fleetplan.report.facts import differences, wording
from fleetplan.report.facts.differences import optional
from fleetplan.report.sections.studies import StudySections
from fleetplan.schema.words import money, percent
from fleetplan.v1 import ExplainPlanResponse, MarginalValue, PassedOver, Plan, Verdict

_MOST_ESTIMATES_ON_SCREEN = 5
_LIMITS = (
    "Each saving comes from solving again, and leaves out what the step would cost to get. An estimate "
    "takes racks in fractions and the builds as they are, and may be far out. No later estimate is higher."
)
_IN_SOME_SCENARIOS = (
    "A percentage after a choice is the chance that the plan makes it already. Such a choice has no "
    "break-even price."
)
_PRICES = (
    "At the break-even price, an audited plan that uses it costs no more than this one does at today's "
    "prices, counting the years after the horizon too. Where a gap is left, a higher price may do."
)


def findings(plan: Plan) -> list[Section]:
    if not plan.HasField("reasons"):
        return []
    no_limits = Paragraph("The problem sets no limit that could be raised.")
    no_choices = Paragraph("The plan passes over no system or site that it could use.")
    if not plan.reasons.marginal_values and plan.reasons.passed_over:
        return [Section("Why this plan", [_passed_over(plan)], anchor="why")]
    limits = _limits(plan) if plan.reasons.marginal_values else no_limits
    choices = _passed_over(plan) if plan.reasons.passed_over else no_choices
    return [Section("Why this plan", [limits, choices], anchor="why")]


def _limits(plan: Plan) -> Table:
    title, note = "What one step more of each limit is worth", f"{_LIMITS} {_saved_in_the_tail(plan)}".strip()
    return savings(plan, plan.reasons.marginal_values, title, "One step more", note, "Worth of limits")


def savings(
    plan: Plan, rows: Sequence[MarginalValue], title: str, heading: str, note: str, sheet: str
) -> Table:
    """A table of what some changes would each save. Those that were solved come first."""

    def saving(row: MarginalValue, end: str) -> float | None:
        difference = optional(row.variant, end)
        return None if difference is None else max(-difference, 0) + 0.0

    def in_one(row: MarginalValue, case: str) -> float | None:
        difference = optional(row.variant, case)
        return None if difference is None else -difference + 0.0

    with_room = ~(Medium.SCREEN | Medium.PAGE) if plan.scenarios else ~Medium.SCREEN
    columns = [
        column.text(heading, "description"),
        column.text("Finding", _evidence, marked="confirmed"),
        column.money("Saving"),
        column.money("At least", lambda row: saving(row, "greatest_difference")),
        column.money("At most", lambda row: saving(row, "least_difference")),
        column.money("Estimate", "estimated_saving"),
        column.money("In the best scenario", lambda row: in_one(row, "best_case_difference"), ~Medium.SCREEN),
        column.money("In the worst", lambda row: in_one(row, "worst_case_difference"), ~Medium.SCREEN),
        column.prose("The plan then", "variant.description", with_room),
        column.text("Settings", lambda row: " ".join(row.set), Medium.WORKBOOK),
    ]
    solved = [row for row in rows if row.HasField("saving")]
    estimated = [row for row in rows if not row.HasField("saving")]
    return Table(
        title,
        solved + estimated,
        columns,
        note=f"{note} {differences.caveats(plan, [row.variant for row in solved])}".strip(),
        most_on_screen=len(solved) + _MOST_ESTIMATES_ON_SCREEN,
        key_columns=1,
        sheet=sheet,
    )


def _evidence(row: MarginalValue) -> str:
    if not row.HasField("saving"):
        return "estimate" if row.HasField("estimated_saving") else "not tried"
    return (
        "confirmed" if row.variant.verdict == Verdict.VERDICT_CHEAPER else differences.verdict_of(row.variant)
    )


def _saved_in_the_tail(plan: Plan) -> str:
    """How much of a saving lies after the horizon, where the reader cannot find it in the plan's cost."""
    row = next((row for row in plan.reasons.marginal_values if row.variant.later_difference < 0), None)
    if row is None:
        return ""
    return (
        f'Savings count the years after the horizon too. For "{row.description}", '
        f"{money(-row.variant.later_difference, plan.currency_code)} is saved then, and shows in no net "
        "present cost."
    )


def _passed_over(plan: Plan) -> Table:
    rows = plan.reasons.passed_over
    columns = [
        column.text("If forced to", "description"),
        *differences.DIFFERENCE_COLUMNS,
        column.money("Price", media=Medium.FILES),
        column.money("Break-even price", "break_even_price", Medium.FILES),
        column.prose("The plan then", "variant.description"),
        column.prose("Break-even", lambda row: _break_even(plan, row), Medium.TEXT),
    ]
    prices = f"{_PRICES} {_IN_SOME_SCENARIOS}" if plan.scenarios else _PRICES
    note = f"{prices} {differences.caveats(plan, [row.variant for row in rows])}"
    return Table("What was passed over", rows, columns, note=note, key_columns=1, sheet="Passed over")


def _break_even(plan: Plan, row: PassedOver) -> str:
    if not row.HasField("break_even_price"):
        was_sought = row.price and row.variant.HasField("difference")
        return "No price was found at which it breaks even." if was_sought else ""
    cut = 1 - row.break_even_price / (row.price or 1)
    cost = wording.money_of(plan)
    if cut <= 0:
        return ""
    return f"It breaks even at {cost(row.break_even_price)}, which is {percent(cut)} off {cost(row.price)}."


STUDY = StudySections(ExplainPlanResponse, findings, ("reasons.marginal_values", "reasons.passed_over"))
