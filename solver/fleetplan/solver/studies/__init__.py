"""Questions about a plan. Each is a function from its RPC's request and a `Context` to its response."""

from fleetplan.solver.studies.questions.alternatives import find_alternatives
from fleetplan.solver.studies.questions.what_if import run_what_ifs
from fleetplan.solver.studies.questions.why import explain_plan

__all__ = ["explain_plan", "find_alternatives", "run_what_ifs"]
