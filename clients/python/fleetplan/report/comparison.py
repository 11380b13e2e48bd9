"""A plan beside other ways to plan, as the screen, the workbook and the report all put it."""

from functools import partial

from fleetplan.report.facts.differences import NO_DIFFERENCE, NOT_SETTLED, around_zero
from fleetplan.report.listings import MONEY, Listing, amounts, texts
from fleetplan.report.questions import given
from fleetplan.schema.words import money, percent
from fleetplan.v1 import Approach, ComparedPlan, Plan

NOTE = (
    "Each saving is that of the best plan found, and its range is what the proven bounds allow. A rule of "
    "thumb settles what to order, and the optimizer rents the rest as well as it can."
)
_NAMES = {
    Approach.APPROACH_BEST: "Best plan found",
    Approach.APPROACH_GIVEN: "Your plan",
    Approach.APPROACH_RENT_EVERYTHING: "Rent everything",
    Approach.APPROACH_JUST_IN_TIME: "Best buy, just in time",
}


def name_of(row: ComparedPlan) -> str:
    return _NAMES.get(row.approach) or f"Only {row.system}"


def listing(plan: Plan) -> Listing:
    rows = plan.evaluation.comparison
    penalized = any(abs(row.objective - row.npv_cost) >= 1 for row in rows)

    def figures(row: ComparedPlan) -> list[float | None]:
        fields = ("npv_cost", "objective", "capex", "saving", "least_saving", "most_saving")
        shown = [name for name in fields if row.HasField(name) and (penalized or name != "objective")]  # type: ignore[arg-type]
        return [getattr(row, name) if name in shown else None for name in fields]

    return Listing(
        [
            *texts("Plan", "Result"),
            *amounts(
                "Net present cost", "With penalties", "Capex", "Saving", "At least", "At most", unit=MONEY
            ),
            *texts("What it does"),
        ],
        [(name_of(row), _result(row), *figures(row), row.description) for row in rows],
    )


def _result(row: ComparedPlan) -> str:
    if not row.HasField("objective"):
        return "infeasible" if row.infeasible else "not found"
    if not row.HasField("saving") or round(row.least_saving) > 0:
        return ""
    return around_zero(0, given(row, "most_saving"))


def verdict(plan: Plan) -> str:
    """What the best plan saves over the given one, and over the best rule of thumb."""
    rows = [row for row in plan.evaluation.comparison if row.HasField("saving")]
    yours = [row for row in rows if row.approach == Approach.APPROACH_GIVEN]
    sentences = [_saving(plan, row, "your plan") for row in yours]
    if rules := [row for row in rows if row not in yours]:
        best = min(rules, key=lambda row: row.objective)
        name = name_of(best)
        sentences.append(_saving(plan, best, f"the best rule of thumb ({name[0].lower()}{name[1:]})"))
    else:
        sentences.append("No rule of thumb gives a plan.")
    return " ".join(sentences)


def _saving(plan: Plan, row: ComparedPlan, over: str) -> str:
    cost = partial(money, currency=plan.currency_code)
    most = cost(row.most_saving) if row.HasField("most_saving") else ""
    if _result(row) == NO_DIFFERENCE:
        return f"There is no difference in cost between the best plan and {over}."
    if _result(row) == NOT_SETTLED:
        found = (
            f"The best plan found saves {cost(row.saving)} over"
            if row.saving > 0
            else "No plan was found that beats"
        )
        ends = f"{cost(0)} to {most}" if most else f"{cost(0)} or more"
        return f"{found} {over}. The saving is not settled: the bounds allow {ends}."
    text = f"The best plan found saves {cost(row.saving)} over {over}"
    text += f", which is {percent(row.saving / row.objective)}" if row.objective > 0 else ""
    if not most:
        return f"{text}."
    return (
        f"{text}: between {cost(row.least_saving)} and {most} by the bounds."
        if most != cost(row.least_saving)
        else f"{text}."
    )
