"""ReportAccounts: what a plan does to the books, what it costs by the unit, and what it returns."""

import numpy as np

from fleetplan.solver.arrays import Floats
from fleetplan.solver.context import RunContext
from fleetplan.solver.inputs.resolve.inputs import Inputs
from fleetplan.solver.pipeline.base_plan import base_plan, price_as_own
from fleetplan.solver.pipeline.finish import in_view
from fleetplan.solver.pipeline.prepare import Prepared
from fleetplan.solver.pipeline.start import with_room_for
from fleetplan.solver.pipeline.status import clear_section
from fleetplan.solver.results.decisions import columns_of
from fleetplan.solver.studies.accounts.break_even import break_evens, sunk_in
from fleetplan.solver.studies.accounts.means import write_means
from fleetplan.solver.studies.accounts.returns import against_renting, against_revenue, has_revenue
from fleetplan.solver.studies.accounts.statements import write_mean_statements, write_statements
from fleetplan.solver.studies.accounts.unit_costs import UnitCosts
from fleetplan.solver.studies.accounts.usage import GpuUsage, check_revenue
from fleetplan.solver.studies.accounts.variances import check_spending, variances
from fleetplan.solver.studies.shared.request import given_plan, prepare_request
from fleetplan.solver.studies.shared.scenario_parts import parts_of
from fleetplan.v1 import Plan, PlanView, Problem, ReportAccountsRequest, ReportAccountsResponse, Statement

_SHARE_TO_PLAN = 0.75  # Of the time. The rest is for the plan that rents everything.


def report_accounts(request: ReportAccountsRequest, context: RunContext) -> ReportAccountsResponse:
    """Add the accounts to a plan. An infeasible one comes back with its conflicts, and no accounts."""
    prepared = prepare_request(request, context)
    check_revenue(prepared.problem)
    check_spending(prepared.problem, request.actual_spending)
    whole = prepared.with_options(view=PlanView.PLAN_VIEW_FULL)
    given = given_plan(request)
    first_step = context if given else context.within(_SHARE_TO_PLAN * context.seconds_each(1))
    plan = base_plan(whole, given, first_step, price_as_own)
    clear_section(plan, "accounts")
    if plan.HasField("summary"):
        write_accounts(whole, plan, context)
        plan.accounts.variances.extend(variances(plan, request.actual_spending))
    return ReportAccountsResponse(plan=in_view(plan, prepared.options.view))


def write_accounts(prepared: Prepared, plan: Plan, context: RunContext) -> None:
    """Add the accounts to a plan that has all its tables."""
    parts = parts_of(prepared.problem, plan)
    revenue = np.sum([part.probability * _write_books(part.problem, part.plan) for part in parts], axis=0)
    if plan.scenarios:
        scenarios = [(part.probability, part.plan.accounts) for part in parts]
        write_mean_statements(plan, Inputs(prepared.problem), scenarios)
        write_means(plan.accounts, scenarios)
    if any(map(has_revenue, prepared.problem.workloads)):
        plan.accounts.returns.CopyFrom(against_revenue(Inputs(prepared.problem), plan, revenue))
    else:
        plan.accounts.returns.CopyFrom(against_renting(prepared, plan, context))


def _write_books(problem: Problem, plan: Plan) -> Floats:
    """Add all but the returns to a plan that has no scenarios, and give its revenue by period."""
    formulation = with_room_for(Inputs(problem), plan)
    usage = GpuUsage(formulation.inputs, plan)
    write_statements(plan, formulation, columns_of(formulation, plan), usage.revenue)
    costs = UnitCosts(formulation, usage, plan)
    costs.write(plan.accounts)
    plan.accounts.sunk_cost = round(float(sunk_in(formulation.inputs).sum()), 2)
    plan.accounts.break_evens.extend(break_evens(costs))
    return usage.revenue


def yearly_statements(problem: Problem, plan: Plan) -> list[Statement]:
    """The statement of each fiscal year of a plan that has all its tables. The plan stays as it is."""
    formulation = with_room_for(Inputs(problem), plan, with_tail=False)
    booked = Plan(periods=plan.periods, ledger=plan.ledger, rentals=plan.rentals)
    revenue = GpuUsage(formulation.inputs, plan).revenue
    write_statements(booked, formulation, columns_of(formulation, plan), revenue)
    return list(booked.accounts.years)
