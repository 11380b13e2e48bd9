"""The tables of a plan that hold its decisions, and the fields that state each. The rest are derived."""

from typing import NamedTuple

from fleetplan.v1.plan_pb2 import Plan


class DecisionTable(NamedTuple):
    """A table of decisions, and the names of the fields that state one."""

    name: str
    ids: tuple[str, ...]
    start: str = ""  # The period in which the decision is taken.
    end: str = ""  # A later period, which follows from the first and may stand in for it.
    quantity: str = ""
    extras: tuple[str, ...] = ()  # Fields that only some rows need.

    @property
    def fields(self) -> list[str]:
        return [field for field in (*self.ids, self.start, self.end, self.quantity, *self.extras) if field]


DECISION_TABLES = (
    DecisionTable(
        "orders", ("system", "site"), "order_period", "delivery_period", "units", ("quote", "staged_months")
    ),
    DecisionTable("builds", ("site",), "start_period", "ready_period"),
    DecisionTable("rentals", ("offer",), "start_period", "last_period", "gpus", ("block",)),
    DecisionTable("runs", ("workload", "system"), "period", quantity="gpus", extras=("site", "offer")),
    DecisionTable("order_changes", ("signed_order",), extras=("cancelled", "deferral_months")),
    DecisionTable("retirements", ("existing",), "period", quantity="units"),
    DecisionTable("exits", ("site",), "period"),
    DecisionTable("equipment_orders", ("equipment", "site"), "period", quantity="pods"),
    DecisionTable("power_purchases", ("power_option",), "start_period", "ready_period"),
)
START_FIELDS = {table.name: table.start for table in DECISION_TABLES}


def has_decisions(plan: Plan) -> bool:
    return any(getattr(plan, table.name) for table in DECISION_TABLES)
