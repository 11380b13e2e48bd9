"""Reasons, alternatives and what-ifs, laid out for people."""

from typing import NamedTuple

from google.protobuf.message import Message

from fleetplan.report.facts.differences import around_zero
from fleetplan.report.facts.figures import grouped
from fleetplan.report.listings import MONEY, SHARE, Listing, amounts, texts
from fleetplan.schema.periods import Calendar
from fleetplan.schema.tables import Cell
from fleetplan.schema.warning_codes import WarningCode
from fleetplan.schema.words import money
from fleetplan.v1 import Alternative, AlternativeGoal, MarginalValue, Plan, Variant, Verdict, WhatIfResult

UNSETTLED = (
    "Where a difference is not settled, it may lie anywhere in its range, since the proven gaps hide it. "
    "To narrow the range, ask with --thorough and a smaller --gap."
)
LIMITS = (
    "Each saving comes from solving again, and leaves out what the step would cost to get. An estimate "
    "takes racks in fractions and the builds as they are, and may be far out."
)
PRICES = (
    "At the break-even price, an audited plan that uses it costs no more than this one. "
    "Where a gap is left, a higher price may do too."
)
_VERDICTS = {
    Verdict.VERDICT_CHEAPER: "cheaper",
    Verdict.VERDICT_DEARER: "dearer",
    Verdict.VERDICT_INFEASIBLE: "infeasible",
    Verdict.VERDICT_FEASIBLE: "feasible",
}
_GOALS = {
    AlternativeGoal.ALTERNATIVE_GOAL_LEAST_CAPEX: "Least capex",
    AlternativeGoal.ALTERNATIVE_GOAL_LEAST_POWER: "Least power",
    AlternativeGoal.ALTERNATIVE_GOAL_LATEST_COMMITMENT: "Latest commitment",
    AlternativeGoal.ALTERNATIVE_GOAL_FEWEST_SYSTEMS: "Fewest systems",
}


def verdict_of(variant: Variant) -> str:
    if variant.verdict == Verdict.VERDICT_TIE:
        return around_zero(*range_of(variant))
    return _VERDICTS.get(variant.verdict, "unknown")


def range_of(variant: Variant) -> tuple[float | None, float | None]:
    return given(variant, "least_difference"), given(variant, "greatest_difference")


def goal_of(row: Alternative) -> str:
    return _GOALS.get(row.goal, "Another goal")


def given(row: Message, name: str) -> float | None:
    value: float = getattr(row, name)
    return value if row.HasField(name) else None


def first_period_of(variant: Variant) -> str:
    return "" if not variant.HasField("difference") else "same" if variant.same_commitments else "differs"


def evidence_of(row: MarginalValue) -> str:
    if not row.HasField("saving"):
        return "estimate" if row.HasField("estimated_saving") else "not tried"
    if row.variant.verdict == Verdict.VERDICT_CHEAPER:
        return "confirmed"
    return verdict_of(row.variant)


def saving_range(row: MarginalValue) -> tuple[float | None, float | None]:
    least, most = (given(row.variant, name) for name in ("greatest_difference", "least_difference"))
    return None if least is None else abs(least), None if most is None else abs(most)


def baseline(plan: Plan) -> str:
    """What differences are measured from, if not from the plan itself."""
    is_beaten = any(row.code == WarningCode.CHEAPER_PLAN for row in plan.warnings)
    return "Differences in cost are measured from a cheaper plan that turned up." * is_beaten


def held(plan: Plan) -> str:
    periods = plan.what_ifs[0].hold_periods if plan.what_ifs else 0
    span = Calendar.of(plan.horizon).span(range(min(periods, plan.horizon.periods)))
    return f"What the plan signs in {span} is held, and the rest is planned again." if periods > 0 else ""


def marginal_values(plan: Plan) -> Listing:
    return Listing(
        [
            *texts("One step more", "Finding"),
            *amounts("Saving", "At least", "At most", "Estimate", unit=MONEY),
            *texts("The plan then", "Settings"),
        ],
        [
            (
                *(row.description, evidence_of(row), given(row, "saving"), *saving_range(row)),
                *(given(row, "estimated_saving"), row.variant.description, " ".join(row.set)),
            )
            for row in plan.reasons.marginal_values
        ],
    )


def saved_later(plan: Plan) -> str:
    """How much of the savings lies after the horizon, where the reader cannot find it in the plan's cost."""
    later = [row for row in plan.reasons.marginal_values if row.variant.later_difference < 0]
    if not later:
        return ""
    row = later[0]
    return (
        f'Savings count the years after the horizon too. For "{row.description}", '
        f"{money(-row.variant.later_difference, plan.currency_code)} is saved then, and shows in no net "
        "present cost."
    )


def passed_over(plan: Plan) -> Listing:
    return Listing(
        [
            *texts("If forced to", "Verdict"),
            *amounts("Difference", "At least", "At most", "Price", "Break-even price", unit=MONEY),
            *texts("The plan then"),
        ],
        [
            (
                *(row.description, *_compared(row.variant), given(row, "price")),
                *(given(row, "break_even_price"), row.variant.description),
            )
            for row in plan.reasons.passed_over
        ],
    )


def alternatives(plan: Plan) -> Listing:
    return Listing(
        [
            *texts("Goal", "What it gains", "Verdict"),
            *amounts("Difference", "At least", "At most", "Net present cost", "Capex", unit=MONEY),
            *texts("Signed now", "How it differs"),
        ],
        [
            (
                *(goal_of(row), row.description, verdict_of(row.variant) * row.HasField("variant")),
                *(given(row.variant, "difference"), *range_of(row.variant)),
                *(given(row.variant, name) for name in ("npv_cost", "capex")),
                *(first_period_of(row.variant), row.variant.description),
            )
            for row in plan.alternatives
        ],
    )


def what_ifs(plan: Plan) -> Listing:
    return Listing(
        [
            *texts("What if", "Verdict"),
            *amounts("Difference", "At least", "At most", "Net present cost", "Capex", unit=MONEY),
            *amounts("Own gap", unit=SHARE),
            *texts("Signed now", "The plan then"),
        ],
        [
            (
                *(row.name, *_compared(row.variant)),
                *(given(row.variant, name) for name in ("npv_cost", "capex", "relative_gap")),
                *(first_period_of(row.variant), row.variant.description),
            )
            for row in plan.what_ifs
        ],
    )


def _compared(variant: Variant) -> tuple[Cell, ...]:
    return verdict_of(variant), given(variant, "difference"), *range_of(variant)


class Swing(NamedTuple):
    """One bar of the tornado: a sweep, or a what-if on its own. Its cases are in order of their cost."""

    name: str
    cases: list[WhatIfResult]

    @property
    def ends(self) -> tuple[float, float]:
        return min(self.cases[0].variant.difference, 0), max(self.cases[-1].variant.difference, 0)


def swings(plan: Plan) -> list[Swing]:
    """The widest first. A name says so if some of its cases have no plan, since no bar can."""
    found = []
    for (_, name), rows in grouped(
        plan.what_ifs, lambda row: (bool(row.sweep), row.sweep or row.name)
    ).items():
        if cases := [row for row in rows if row.variant.HasField("difference")]:
            missing = ", ".join(row.value for row in rows if not row.variant.HasField("difference"))
            label = f"{name} (no plan at {missing})" if missing else name
            found.append(Swing(label, sorted(cases, key=lambda row: row.variant.difference)))
    return sorted(found, key=lambda swing: swing.ends[0] - swing.ends[1])
