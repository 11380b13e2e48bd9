"""The studies. Each is a function from its RPC's request and a `RunContext` to its response.

To register a study, export its function here, under the name of its field in StudyRequest.
"""

from fleetplan.solver.studies.accounts import report_accounts
from fleetplan.solver.studies.alternatives import find_alternatives
from fleetplan.solver.studies.backtest import run_backtest
from fleetplan.solver.studies.diff import diff_plans
from fleetplan.solver.studies.evaluate import evaluate_plan
from fleetplan.solver.studies.firmness import check_firmness
from fleetplan.solver.studies.flexibility import price_flexibility
from fleetplan.solver.studies.frontier import trace_frontier
from fleetplan.solver.studies.futures import sample_futures
from fleetplan.solver.studies.pack import make_pack
from fleetplan.solver.studies.roll import roll_problem
from fleetplan.solver.studies.stress import stress_test_plan
from fleetplan.solver.studies.what_if import run_what_ifs
from fleetplan.solver.studies.why import explain_plan

__all__ = [
    "check_firmness",
    "diff_plans",
    "evaluate_plan",
    "explain_plan",
    "find_alternatives",
    "make_pack",
    "price_flexibility",
    "report_accounts",
    "roll_problem",
    "run_backtest",
    "run_what_ifs",
    "sample_futures",
    "stress_test_plan",
    "trace_frontier",
]
