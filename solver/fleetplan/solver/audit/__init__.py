"""Checks a plan against its problem, from scratch.

The audit reads the filled Problem and the Plan, and nothing else. It is plain loops, written apart from
the formulation's arrays, so that a mistake would have to be made twice to reach a buyer.
"""

from fleetplan.solver.audit.accounts import check_accounts
from fleetplan.solver.audit.decisions import check_decisions, estate_of
from fleetplan.solver.audit.demand import served_days
from fleetplan.solver.audit.facts import Facts, Violation
from fleetplan.solver.audit.runs import check_runs
from fleetplan.solver.audit.serverless import check_serverless, check_serverless_names
from fleetplan.solver.audit.service import check_allocations, check_service
from fleetplan.solver.audit.sites import check_sites
from fleetplan.v1 import Plan, Problem

__all__ = ["Violation", "audit"]


def audit(problem: Problem, plan: Plan) -> list[Violation]:
    """Every way in which a plan, in its full view, breaks a limit or misstates a figure."""
    facts = Facts(problem)
    if violations := [
        *check_decisions(facts, plan),
        *check_allocations(facts, plan),
        *check_serverless_names(facts, plan),
    ]:
        return violations  # The tables of a plan with impossible rows mean nothing.
    estate, days = estate_of(facts, plan), served_days(facts, plan)
    violations = [
        *check_sites(facts, estate, plan),
        *check_service(facts, estate, days, plan),
        *check_runs(facts, plan),
        *check_serverless(facts, days, plan),
    ]
    return violations or list(check_accounts(facts, estate, days, plan))
