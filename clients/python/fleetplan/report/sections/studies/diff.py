"""What changed since an earlier plan."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from fleetplan.report import column
from fleetplan.report.blocks import (
    AnyBlock,
    Bullets,
    CellType,
    Column,
    Paragraph,
    Quantity,
    Section,
    Table,
    TotalRow,
)
from fleetplan.report.facts import differences, wording
from fleetplan.report.facts.differences import optional
from fleetplan.report.facts.names import capitalized, category_name, heading
from fleetplan.report.sections import screen
from fleetplan.report.sections.studies import StudySections
from fleetplan.schema.words import count, money, percent
from fleetplan.v1 import Diff, DiffPlansResponse, InputDiff, Plan

_INPUT_COLUMNS = [column.text("Input", "field"), *map(column.text, ("Periods", "Before", "After"))]
_DECISION_COLUMNS = [
    column.text("Period"),
    column.text("Decision", lambda row: heading(row.table)),
    column.text("Of", "subject"),
    *map(column.count, ("Before", "After")),
    column.count("Change", lambda row: row.after - row.before),
    column.text("Unit"),
]


def findings(plan: Plan) -> list[Section]:
    if not plan.HasField("diff"):
        return []
    diff = plan.diff
    costs = [(category_name(row.category), row.before, row.after) for row in diff.costs]
    if costs:
        costs.append(("Net present cost", *_totals(diff)))
    cost_rows = [[name, before, after, round(after - before)] for name, before, after in costs]
    cost_columns = [
        column.text("Category"),
        column.money("Before"),
        column.money("After"),
        column.change("Change"),
    ]
    input_columns = [*_INPUT_COLUMNS, column.text("Change", _change)]
    blocks: list[AnyBlock] = [
        Paragraph(headline(plan)),
        _bridge(diff),
        _table("Changed inputs", diff.inputs, input_columns, "With defaults filled in."),
        _table(
            "Changed decisions", diff.decisions, _DECISION_COLUMNS, "In the periods that both plans cover."
        ),
        _table("Changed cost", cost_rows, cost_columns, f"Present values at {diff.first_period}.", most=None),
        Bullets("How they were compared", diff.notes),
    ]
    return [Section("What changed since the earlier plan", blocks, anchor="changes", sheet="What changed")]


def _bridge(diff: Diff) -> Table:
    before, after = _totals(diff)
    rows: list[list[Any]] = [
        [capitalized(step.cause), step.amount, step.residual_value_lost or None] for step in diff.bridge
    ]
    earlier = ["The earlier plan", Quantity(round(before, 2), type=CellType.MONEY), None]
    total = TotalRow(
        "The later plan",
        {"Present cost": Quantity(round(after, 2), "SUM({Present cost:all})", CellType.MONEY)},
    )
    note = (
        "Each cause is added to those above it, and planned for. Re-planning is the rest: other decisions "
        "for the same inputs, and what the gaps hide."
    )
    if any(step.residual_value_lost for step in diff.bridge):
        note += " Residual value is not cash. It falls with demand, since what is left then saves less."
    columns = [column.text("Cause"), column.change("Present cost"), column.change("Of which residual value")]
    records = [earlier, *rows] if rows else []
    return Table("Why the cost changed", records, columns, totals=[total], note=note, sheet="Bridge")


def _table(title: str, rows: Sequence[Any], columns: list[Column], note: str, most: int | None = 15) -> Table:
    """A table of changes. The screen shows `most` rows, and never shortens the name of what changed."""
    table = Table(title, rows, columns, note=note, most=30, most_on_screen=most, sheet=title)
    return replace(table, key_columns=1, clip_keys=False)


def _own_text(response: DiffPlansResponse) -> list[Section]:
    """The changes alone. If only problems were compared, there is no later plan to speak of."""
    plan = response.plan
    later = ""
    if plan.status:
        later = wording.proof(plan) if plan.HasField("summary") else wording.no_plan_with_advice(plan)
    return screen.around_findings(plan, "", [*findings(plan), Section("The later plan", [Paragraph(later)])])


def headline(plan: Plan) -> str:
    diff = plan.diff
    span = " to ".join(dict.fromkeys((diff.first_period, diff.last_period)))
    inputs = count(len(diff.inputs), "input")
    if not plan.HasField("summary") or not (diff.costs or diff.decisions):
        return f"In {span}, {inputs} changed."
    text = f"In {span}, {inputs} and {count(len(diff.decisions), 'decision')} changed."
    if not diff.costs:
        return text
    before, after = _totals(diff)
    cost, change = (money(round(amount), plan.currency_code) for amount in (after, abs(after - before)))
    how = "stays at" if abs(after - before) < 1 else f"{'rose' if after > before else 'fell'} by {change}, to"
    text += f" The net present cost of those periods {how} {cost}."
    least, most = optional(diff, "least_change"), optional(diff, "greatest_change")
    if diff.tie:
        ends = differences.span(least, most, plan.currency_code)
        return f"{text} The change is not settled: the plans' gaps allow {ends}."
    if differences.around_zero(least, most) == differences.NO_DIFFERENCE:
        return f"{text} There is no difference in cost."
    return text


def _totals(diff: Diff) -> tuple[float, float]:
    return sum(row.before for row in diff.costs), sum(row.after for row in diff.costs)


def _change(row: InputDiff) -> str:
    if row.HasField("relative_change"):
        size = abs(row.relative_change)
        sign = "+" if row.relative_change > 0 else "-"
        return sign + percent(size) if size >= 1e-4 else percent(size)  # A smaller one reads "under 0.01%".
    if not row.before:
        return "added"
    return "" if row.after else "removed"


_TABLES = ("diff.inputs", "diff.decisions", "diff.costs", "diff.bridge")
STUDY = StudySections(DiffPlansResponse, findings, _TABLES, leads=True, own_text=_own_text)
