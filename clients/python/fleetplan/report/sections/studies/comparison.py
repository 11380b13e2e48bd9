"""A plan beside other ways to plan."""

from fleetplan.report import column
from fleetplan.report.blocks import Section, Table
from fleetplan.report.facts import wording
from fleetplan.report.facts.differences import NO_DIFFERENCE, NOT_SETTLED, around_zero, optional
from fleetplan.report.sections.studies import StudySections
from fleetplan.schema.words import percent
from fleetplan.v1 import Approach, ComparedPlan, EvaluatePlanResponse, Plan

_NOTE = (
    "Each saving is that of the best plan found, and its range is what the proven bounds allow. A rule of "
    "thumb settles what to order, and the optimizer rents the rest as well as it can."
)
_NAMES = {
    Approach.APPROACH_BEST: "Best plan found",
    Approach.APPROACH_GIVEN: "Your plan",
    Approach.APPROACH_RENT_EVERYTHING: "Rent everything",
    Approach.APPROACH_JUST_IN_TIME: "Best buy, just in time",
}


def findings(plan: Plan) -> list[Section]:
    rows = plan.evaluation.comparison
    has_penalties = any(abs(row.objective - row.npv_cost) >= 1 for row in rows)
    columns = [
        column.text("Plan", _name),
        column.text("Result", _result, marked="infeasible"),
        column.money("Net present cost", "npv_cost"),
        column.money("With penalties", lambda row: optional(row, "objective") if has_penalties else None),
        column.money("Capex"),
        column.money("Saving"),
        column.money("At least", "least_saving"),
        column.money("At most", "most_saving"),
        column.prose("What it does", "description"),
    ]
    table = Table(
        "", rows, columns, intro=verdict(plan), note=_NOTE, most=40, key_columns=1, sheet="Comparison"
    )
    return [Section("Against other ways to plan", [table], anchor="comparison")]


def _name(row: ComparedPlan) -> str:
    return _NAMES.get(row.approach) or f"Only {row.system}"


def _result(row: ComparedPlan) -> str:
    if not row.HasField("objective"):
        return "infeasible" if row.infeasible else "not found"
    if not row.HasField("saving") or round(row.least_saving) > 0:
        return ""
    return around_zero(0, optional(row, "most_saving"))


def verdict(plan: Plan) -> str:
    """What the best plan saves over the given one, and over the best rule of thumb."""
    rows = [row for row in plan.evaluation.comparison if row.HasField("saving")]
    yours = [row for row in rows if row.approach == Approach.APPROACH_GIVEN]
    sentences = [_saving(plan, row, "your plan") for row in yours]
    if rules := [row for row in rows if row not in yours]:
        best = min(rules, key=lambda row: row.objective)
        name = _name(best)
        sentences.append(_saving(plan, best, f"the best rule of thumb ({name[0].lower()}{name[1:]})"))
    else:
        sentences.append("No rule of thumb gives a plan.")
    return " ".join(sentences)


def _saving(plan: Plan, row: ComparedPlan, over: str) -> str:
    cost = wording.money_of(plan)
    most = cost(row.most_saving) if row.HasField("most_saving") else ""
    text = f"The best plan found saves {cost(row.saving)} over {over}"
    if _result(row) == NO_DIFFERENCE:
        return f"There is no difference in cost between the best plan and {over}."
    if _result(row) == NOT_SETTLED:
        found = text if row.saving > 0 else f"No plan was found that beats {over}"
        ends = f"{cost(0)} to {most}" if most else f"{cost(0)} or more"
        return f"{found}. The saving is not settled: the bounds allow {ends}."
    if row.objective > 0:
        text += f", which is {percent(row.saving / row.objective)}"
    if most and most != cost(row.least_saving):
        text += f": between {cost(row.least_saving)} and {most} by the bounds"
    return f"{text}."


STUDY = StudySections(EvaluatePlanResponse, findings, ("evaluation.comparison",), opening=lambda plan: "")
