"""Other plans that cost little more, each the best at another goal."""

from fleetplan.report import column
from fleetplan.report.blocks import Medium, Section, Table
from fleetplan.report.facts import differences
from fleetplan.report.sections.studies import StudySections
from fleetplan.v1 import Alternative, AlternativeGoal, FindAlternativesResponse, Plan

_GOALS = {
    AlternativeGoal.ALTERNATIVE_GOAL_LEAST_CAPEX: "Least capex",
    AlternativeGoal.ALTERNATIVE_GOAL_LEAST_POWER: "Least power",
    AlternativeGoal.ALTERNATIVE_GOAL_LATEST_COMMITMENT: "Latest commitment",
    AlternativeGoal.ALTERNATIVE_GOAL_FEWEST_SYSTEMS: "Fewest systems",
}
_INTRO = (
    "Each is an audited plan for the same problem. If one costs more by less than this plan's own proven "
    "gap, what its goal costs is not settled, and lies in the range shown."
)


def _goal_of(row: Alternative) -> str:
    return _GOALS.get(row.goal, "Another goal")


def findings(plan: Plan) -> list[Section]:
    rows = plan.alternatives

    def how_it_differs(row: Alternative) -> str:
        twin = next(other for other in rows if other.variant == row.variant)
        if twin.goal == row.goal or not row.HasField("variant"):
            return row.variant.description
        return f"It is the plan of {_goal_of(twin).lower()}."

    columns = [
        column.text("Goal", _goal_of),
        column.prose("What it gains", "description"),
        *differences.DIFFERENCE_COLUMNS,
        column.money("Net present cost", "variant.npv_cost", Medium.WORKBOOK),
        column.money("Capex", "variant.capex"),
        differences.SIGNED_NOW,
        column.prose("How it differs", how_it_differs),
    ]
    note = differences.caveats(plan, [row.variant for row in rows])
    intro = _INTRO if any(row.HasField("variant") for row in rows) else ""
    table = Table("", rows, columns, intro=intro, note=note, key_columns=1, sheet="Alternatives")
    return [Section("Other plans that cost little more", [table], anchor="alternatives")]


def _names(response: FindAlternativesResponse) -> list[str]:
    return [_goal_of(row) for row in response.plan.alternatives]


STUDY = StudySections(FindAlternativesResponse, findings, ("alternatives",), variant_names=_names)
