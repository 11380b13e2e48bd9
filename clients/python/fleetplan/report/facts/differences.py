"""The words for a difference in cost between two plans, and for one that the proven gaps leave open."""

from google.protobuf.message import Message

from fleetplan.report import column
from fleetplan.report.blocks import Column, Medium
from fleetplan.schema.warning_codes import WarningCode
from fleetplan.v1 import Plan, Variant, Verdict

NOT_SETTLED = "not settled"
NO_DIFFERENCE = "no difference"
_VERDICTS = {
    Verdict.VERDICT_CHEAPER: "cheaper",
    Verdict.VERDICT_DEARER: "dearer",
    Verdict.VERDICT_INFEASIBLE: "infeasible",
    Verdict.VERDICT_FEASIBLE: "feasible",
}


def optional(row: Message, name: str) -> float | None:
    """An optional number of a message, or None if it is unset."""
    return getattr(row, name) if row.HasField(name) else None


def span(least: float | None, most: float | None, currency: str) -> str:
    """A range such as `-$20 to +$5`. None is an end that is unknown."""
    return " to ".join("?" if end is None else column.signed(end, currency) for end in (least, most))


def around_zero(least: float | None, most: float | None) -> str:
    """The verdict on a range that holds 0. Only one that holds nothing else is no difference."""
    is_zero = least is not None and most is not None and round(least) == round(most) == 0
    return NO_DIFFERENCE if is_zero else NOT_SETTLED


def range_of(variant: Variant) -> tuple[float | None, float | None]:
    return optional(variant, "least_difference"), optional(variant, "greatest_difference")


def verdict_of(variant: Variant) -> str:
    if variant.verdict == Verdict.VERDICT_TIE:
        return around_zero(*range_of(variant))
    return _VERDICTS.get(variant.verdict, "unknown")


def _signed_now(variant: Variant) -> str:
    if not variant.HasField("difference"):
        return ""
    return "same" if variant.same_commitments else "differs"


# The columns for any record with a `variant`, which is a plan that is set against the base plan.
DIFFERENCE_COLUMNS: list[Column] = [
    column.text("Verdict", lambda row: verdict_of(row.variant) if row.HasField("variant") else ""),
    column.change("Difference", "variant.difference"),
    column.change("At least", "variant.least_difference"),
    column.change("At most", "variant.greatest_difference"),
    column.change("In the best scenario", "variant.best_case_difference", ~Medium.SCREEN),
    column.change("In the worst", "variant.worst_case_difference", ~Medium.SCREEN),
]
SIGNED_NOW = column.text("Signed now", lambda row: _signed_now(row.variant))


def caveats(plan: Plan, variants: list[Variant]) -> str:
    """How to read some variants' differences: if any is not settled, and if the plan is not their base."""
    sentences = ["Each difference is a mean over the scenarios."] if plan.scenarios else []
    if NOT_SETTLED in map(verdict_of, variants):
        sentences.append(
            "Where a difference is not settled, it may lie anywhere in its range, since the proven gaps hide "
            "it. A thorough search, to a smaller gap, would narrow it."
        )
    if any(row.code == WarningCode.CHEAPER_PLAN for row in plan.warnings):
        sentences.append("Differences in cost are measured from a cheaper plan that turned up.")
    return " ".join(sentences)
