"""Checks the size and status of a plan that comes with a request, before it is priced."""

from fleetplan.schema.decisions import DECISION_TABLES, has_decisions
from fleetplan.solver.inputs.validate.findings import Findings, refusal
from fleetplan.v1 import Plan, ScenarioPlan

_MOST_ROWS = 100_000
_LARGEST_COUNT = 10**6  # Of one kind in all. More would overflow a plan's counts of GPUs.


def check_counts(plan: Plan | ScenarioPlan, path: str, findings: Findings) -> None:
    """Check the number of rows in each table of decisions, and the units or GPUs that they come to."""
    for table in DECISION_TABLES:
        rows = getattr(plan, table.name)
        most = _LARGEST_COUNT * (100 if table.quantity == "gpus" else 1)
        if len(rows) > _MOST_ROWS:
            findings.add("TOO_LARGE", f"{path}.{table.name}", f"Give at most {_MOST_ROWS:,} rows.")
        elif table.quantity and sum(abs(getattr(row, table.quantity)) for row in rows) > most:
            description = f"These come to over {most:,} {table.quantity}. Check their size."
            findings.add("TOO_LARGE", f"{path}.{table.name}", description)


def check_saved(plan: Plan, path: str, findings: Findings) -> None:
    """Check a plan that will be priced again, with its scenarios and its cheaper plan."""
    check_counts(plan, path, findings)
    for index, scenario in enumerate(plan.scenarios):
        check_counts(scenario, f"{path}.scenarios[{index}]", findings)
    check_cheaper(plan, path, findings)


def check_status(plan: Plan, path: str, findings: Findings) -> None:
    """Refuse a status on decisions that were typed by hand, since nothing would check it."""
    if plan.status and not plan.HasField("summary") and has_decisions(plan):
        description = "A plan's status is worked out from its decisions, and cannot be stated. Remove it."
        findings.add("CONTRADICTION", f"{path}.status", description)


def check_found(plan: Plan, path: str) -> None:
    """Refuse a saved answer that holds no plan, since it would pass for a plan to add nothing."""
    if plan.status and not plan.HasField("summary"):
        description = "It holds no decisions, since none were found. Mend the problem, or use best effort."
        raise refusal("CONTRADICTION", path, description)


def check_cheaper(plan: Plan, path: str, findings: Findings) -> None:
    """Check a plan's cheaper plan. A chain of them is refused, since it could be too deep to pass on."""
    if plan.cheaper_plan.HasField("cheaper_plan"):
        description = "A cheaper plan cannot hold another. Give the cheapest by itself."
        findings.add("TOO_LARGE", f"{path}.cheaper_plan.cheaper_plan", description)
    elif plan.HasField("cheaper_plan"):
        check_saved(plan.cheaper_plan, f"{path}.cheaper_plan", findings)
