"""A plan beside other ways to plan."""

from fleetplan.report import column
from fleetplan.report.blocks import Medium, Section, Table
from fleetplan.report.facts import wording
from fleetplan.report.facts.differences import NO_DIFFERENCE, NOT_SETTLED, around_zero, optional
from fleetplan.report.facts.names import uncapitalized
from fleetplan.report.sections.studies import StudySections
from fleetplan.schema.words import percent
from fleetplan.v1 import Approach, ComparedPlan, EvaluatePlanResponse, Plan

_NOTE = (
    "Each saving is that of the best plan found, and its range is what the proven bounds allow. A rule of "
    "thumb buys the most throughput for the money that fits, just in time or for a year ahead, and rents the "
    "rest."
)
_OVER_SCENARIOS = (
    "Costs and savings are means over the scenarios, and a range of units runs from the scenario that orders "
    "fewest to the one that orders most. A rule of thumb orders for the forecast until news comes, and the "
    "optimizer then plans the rest, which flatters it."
)
_RULES_OF_THUMB = (
    Approach.APPROACH_RENT_EVERYTHING,
    Approach.APPROACH_JUST_IN_TIME,
    Approach.APPROACH_YEAR_AHEAD,
)
_NAMES = {
    Approach.APPROACH_BEST: "Best plan found",
    Approach.APPROACH_GIVEN: "Your plan",
    Approach.APPROACH_RENT_EVERYTHING: "Rent everything",
    Approach.APPROACH_JUST_IN_TIME: "Best buy, just in time",
    Approach.APPROACH_YEAR_AHEAD: "Best buy, a year ahead",
}


def findings(plan: Plan) -> list[Section]:
    rows = plan.evaluation.comparison
    has_penalties = any(abs(row.objective - row.npv_cost) >= 1 for row in rows)
    columns = [
        column.text("Plan", _name),
        column.text("Result", _result, marked="infeasible"),
        column.money("Net present cost", "npv_cost"),
        column.money(
            "Lowest", lambda row: row.npv_costs.least if row.HasField("npv_costs") else None, Medium.FILES
        ),
        column.money("Highest", lambda row: row.npv_costs.most if row.HasField("npv_costs") else None),
        column.money("With penalties", lambda row: optional(row, "objective") if has_penalties else None),
        column.money("Capex"),
        column.money("Saving"),
        column.money("At least", "least_saving", ~Medium.PAGE),
        column.money("At most", "most_saving", ~Medium.PAGE),
        column.prose("What it does", "description"),
    ]
    note = f"{_NOTE} {_OVER_SCENARIOS}" if any(row.HasField("npv_costs") for row in rows) else _NOTE
    table = Table(
        "",
        rows,
        columns,
        intro=verdict(plan),
        note=note,
        most=40,
        key_columns=1,
        clip_keys=False,
        sheet="Comparison",
    )
    return [
        Section("Against other ways to plan", [table], anchor="comparison", sheet="Comparison", in_paper=True)
    ]


def _name(row: ComparedPlan) -> str:
    return _NAMES.get(row.approach) or f"Only {row.system}, optimized"


def _result(row: ComparedPlan) -> str:
    if not row.HasField("objective"):
        return "infeasible" if row.infeasible else "not found"
    if not row.HasField("saving") or round(row.least_saving) > 0:
        return ""
    return around_zero(0, optional(row, "most_saving"))


def verdict(plan: Plan) -> str:
    """What the best plan saves over the given one, and over the best rule of thumb."""
    rivals = _rivals(plan)
    sentences = [_saving(plan, row, over) for over, row in rivals.items()]
    if _lacks_a_rule(plan):
        sentences.append(
            "Time ran out for a rule of thumb, so the saving over the best of them is not known."
        )
    elif all(row.approach == Approach.APPROACH_GIVEN for row in rivals.values()):
        sentences.append("No rule of thumb gives a plan.")
    return " ".join(sentences)


def headline(plan: Plan) -> str:
    """The same in brief, for the first page of a plan that is itself the best."""
    rivals, cost = _rivals(plan), wording.money_of(plan)
    savings = [f"{cost(row.saving)} over {over}" for over, row in rivals.items() if row.saving > 0]
    return f"It saves {' and '.join(savings)}." if savings and not wording.is_given(plan) else ""


def _lacks_a_rule(plan: Plan) -> bool:
    """Whether a rule of thumb has neither a plan nor a limit that it breaks. It may be the best of them."""
    rules = [row for row in plan.evaluation.comparison if row.approach in _RULES_OF_THUMB]
    return any(not (row.HasField("objective") or row.infeasible) for row in rules)


def _rivals(plan: Plan) -> dict[str, ComparedPlan]:
    """The given plan and the best rule of thumb, if they keep every limit, by what a sentence calls them."""
    rows = [row for row in plan.evaluation.comparison if row.HasField("saving")]
    given = next((row for row in rows if row.approach == Approach.APPROACH_GIVEN), None)
    rivals = {"your plan": given} if given else {}
    rules = [row for row in rows if row.approach in _RULES_OF_THUMB]
    if rules and not _lacks_a_rule(plan):
        best = min(rules, key=lambda row: row.objective)
        rivals[f"the best rule of thumb ({uncapitalized(_name(best))})"] = best
    return rivals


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
        text += f". The bounds put that between {cost(row.least_saving)} and {most}"
    return f"{text}."


STUDY = StudySections(EvaluatePlanResponse, findings, ("evaluation.comparison",), opening=lambda plan: "")
