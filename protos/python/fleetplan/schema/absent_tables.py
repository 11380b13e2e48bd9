"""Which tables a plan of each kind does not have, and where to look instead.

An empty ledger would read as no spending. So a table may be empty only where that is the answer, as
`rentals` is for a plan that rents nothing.
"""

from fleetplan.schema.decisions import DECISION_TABLES
from fleetplan.schema.studies import STUDY_SECTIONS
from fleetplan.v1 import Plan
from fleetplan.v1.futures import SCENARIO_TABLES

_OF_EVERY_ANSWER = ("summary", "warnings", "conflicts")
_COMMITMENTS = [table.name for table in DECISION_TABLES if table.name != "runs"]
# The tables that a plan's basic view leaves out, of the plan and of its tail.
LARGE_TABLES = (
    "placements",
    "allocations",
    "sized_allocations",
    "coverage",
    "ledger",
    "site_usage",
    "campus_usage",
    "power_supplies",
)
LARGE_TAIL_TABLES = ("units", "pods", "rentals", "allocations", "serverless", "power_supplies", "shortfalls")
_LARGE = (*LARGE_TABLES, *(f"tail.{name}" for name in LARGE_TAIL_TABLES))


def why_absent(plan: Plan, name: str) -> str:
    """Why a plan lacks a table in which it has no rows, and the remedy. It is "" for an empty table."""
    given = {field.name for field, _ in plan.ListFields()}
    section, inner = name.partition(".")[0], name.removeprefix("scenarios.")
    if section in STUDY_SECTIONS and section in given:
        return ""
    if "summary" not in given:
        if section in _OF_EVERY_ANSWER and name != "summary.categories":
            return ""
        return "It has no decisions. Read summary and conflicts."
    if section in STUDY_SECTIONS:
        study = STUDY_SECTIONS[section]
        cash = "scenarios.ledger" if plan.scenarios else "ledger"
        nearest = f" This plan's payments are in {cash}." if section == "accounts" else ""
        return f"`fleetplan {study.command}`, or {study.rpc}, adds it.{nearest}"
    if section in ("scenarios", "outlook") and not plan.scenarios:
        return f"It is not over scenarios. Read {inner if name.startswith('scenarios.') else 'summary'}."
    if inner.partition(".")[0] == "tail" and "tail" not in given:
        return "It plans nothing after the horizon. Read summary."
    if is_basic(plan) and inner in _LARGE:
        return "It is in the basic view, which leaves that table out. Ask for the full view."
    if plan.scenarios and section in (*SCENARIO_TABLES, "tail") and section not in _COMMITMENTS:
        return f"It is over scenarios, and each has its own. Read scenarios.{name}."
    return ""


def is_basic(plan: Plan) -> bool:
    """Whether a plan was made in the basic view, which names its problem and does not hold it."""
    return bool(plan.provenance.problem_digest) and not plan.provenance.HasField("problem")
