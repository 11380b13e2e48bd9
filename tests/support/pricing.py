"""Short ways to price decisions, and to get a plan's accounts."""

import pytest

from fleetplan.schema.decisions import DECISION_TABLES
from fleetplan.solver.context import RunContext
from fleetplan.solver.executor import Threads
from fleetplan.solver.studies import evaluate_plan, report_accounts
from fleetplan.v1 import EvaluatePlanRequest, Plan, ReportAccountsRequest, SolveOptions
from tests.support.by_hall import varied
from tests.support.deals import deal_problem
from tests.support.generate import tiny
from tests.support.problems import message

_CONTEXT = RunContext(executor=Threads(1))


def cases(quick, thorough):
    """Seeds of each generator. The first `quick` of them run in every test run."""
    return [
        pytest.param(
            make, seed, marks=pytest.mark.thorough if seed >= quick else (), id=f"{make.__name__}-{seed}"
        )
        for make in (tiny, varied, deal_problem)
        for seed in range(thorough)
    ]


def _fields(problem, plan, **options):
    options = SolveOptions(**{"relative_gap": 0} | options)
    return {"problem": message(problem), "plan": message(plan, Plan), "options": options}


def priced(problem, plan=None, *, complete=False, compare=False, **options):
    request = EvaluatePlanRequest(**_fields(problem, plan, **options), complete=complete, compare=compare)
    return evaluate_plan(request, _CONTEXT).plan


def accounted(problem, plan=None, **options):
    return report_accounts(ReportAccountsRequest(**_fields(problem, plan, **options)), _CONTEXT).plan


def order(units, period="2027-Q1", **fields):
    return {"system": "rack", "site": "hall", "order_period": period, "units": units} | fields


def rental(gpus, period="2027-Q1"):
    return {"offer": "cloud", "start_period": period, "gpus": gpus}


def bare(plan, *, without=()):
    """Its decisions, with no derived figure."""
    decisions = Plan()
    for table in DECISION_TABLES:
        for row in getattr(plan, table.name) if table.name not in without else ():
            fields = {name: getattr(row, name) for name in table.fields if name != table.end}
            getattr(decisions, table.name).add(**fields)
    return decisions
