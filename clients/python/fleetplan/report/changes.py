"""What changed since an earlier plan, laid out for people."""

from fleetplan.report.facts import differences
from fleetplan.report.facts.names import category_name, heading
from fleetplan.report.listings import MONEY, Listing, amounts, counts, texts
from fleetplan.report.questions import given
from fleetplan.schema.words import count, money, percent
from fleetplan.v1 import Diff, InputDiff, Plan

TABLES = ("diff.inputs", "diff.decisions", "diff.costs")


def headline(plan: Plan) -> str:
    diff = plan.diff
    span = diff.first_period + f" to {diff.last_period}" * (diff.last_period != diff.first_period)
    if not plan.HasField("summary") or not (diff.costs or diff.decisions):
        return f"In {span}, {count(len(diff.inputs), 'input')} changed."
    text = (
        f"In {span}, {count(len(diff.inputs), 'input')} and {count(len(diff.decisions), 'decision')} changed."
    )
    if not diff.costs:
        return text
    before, after = _totals(diff)
    cost, change = (money(round(amount), plan.currency_code) for amount in (after, abs(after - before)))
    how = "stays at" if abs(after - before) < 1 else f"{'rose' if after > before else 'fell'} by {change}, to"
    text += f" The net present cost of those periods {how} {cost}."
    least, most = given(diff, "least_change"), given(diff, "greatest_change")
    if diff.tie:
        ends = differences.span(least, most, plan.currency_code)
        return f"{text} The change is not settled: the plans' gaps allow {ends}."
    is_proven_zero = differences.around_zero(least, most) == differences.NO_DIFFERENCE
    return text + " There is no difference in cost." * is_proven_zero


def _totals(diff: Diff) -> tuple[float, float]:
    return sum(row.before for row in diff.costs), sum(row.after for row in diff.costs)


def inputs(plan: Plan) -> Listing:
    return Listing(
        texts("Input", "Periods", "Before", "After", "Change"),
        [(row.field, row.periods, row.before, row.after, _change(row)) for row in plan.diff.inputs],
    )


def _change(row: InputDiff) -> str:
    if row.HasField("relative_change"):
        sign = "+" if row.relative_change > 0 else "-" if row.relative_change else ""
        return sign * (abs(row.relative_change) >= 1e-4) + percent(abs(row.relative_change))
    return "added" if not row.before else "removed" if not row.after else ""


def decisions(plan: Plan) -> Listing:
    return Listing(
        [*texts("Period", "Decision", "Of"), *counts("Before", "After", "Change"), *texts("Unit")],
        [
            (
                row.period,
                heading(row.table),
                row.subject,
                row.before,
                row.after,
                row.after - row.before,
                row.unit,
            )
            for row in plan.diff.decisions
        ],
    )


def costs(plan: Plan) -> Listing:
    rows = [(category_name(row.category), row.before, row.after) for row in plan.diff.costs]
    rows += [("Net present cost", *_totals(plan.diff))] if rows else []
    return Listing(
        [*texts("Category"), *amounts("Before", "After", "Change", unit=MONEY)],
        [(name, before, after, round(after - before)) for name, before, after in rows],
    )
