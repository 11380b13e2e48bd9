"""The tables that a plan's basic view leaves out."""

from fleetplan.v1.plan_pb2 import Plan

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


def is_basic(plan: Plan) -> bool:
    """Whether it was made in the basic view, which names its problem and does not hold it."""
    return bool(plan.provenance.problem_digest) and not plan.provenance.HasField("problem")
