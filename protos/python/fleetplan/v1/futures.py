"""One scenario of a plan as a plan of its own, and back."""

from typing import Any

from fleetplan.v1.outlook_pb2 import ScenarioPlan
from fleetplan.v1.plan_pb2 import Plan

_FIELDS: Any = ScenarioPlan.DESCRIPTOR.fields
SCENARIO_TABLES: tuple[str, ...] = tuple(field.name for field in _FIELDS if field.is_repeated)


def future_plan(plan: Plan, future: ScenarioPlan) -> Plan:
    """The plan with one scenario's tables and totals, and no scenarios. It has no bound of its own."""
    alone = Plan()
    for field, value in plan.ListFields():
        if field.name not in (*SCENARIO_TABLES, "summary", "tail", "scenarios", "outlook"):
            alone.MergeFrom(Plan(**{field.name: value}))
    alone.MergeFrom(Plan(**_tables_of(future)))
    return alone


def scenario_plan(plan: Plan, name: str, probability: float) -> ScenarioPlan:
    """A plan's tables and totals, as one scenario of another."""
    return ScenarioPlan(id=name, probability=probability, **_tables_of(plan))


def _tables_of(plan: Plan | ScenarioPlan) -> dict[str, Any]:
    tail = plan.tail if plan.HasField("tail") else None
    return {"summary": plan.summary, "tail": tail} | {name: getattr(plan, name) for name in SCENARIO_TABLES}
