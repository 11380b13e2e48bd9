"""Finishes a plan from its decisions alone: allocates them, prices them, and audits the result."""

import math

from fleetplan.solver.audit import Violation, audit
from fleetplan.solver.model import Formulation
from fleetplan.solver.results.allocate import allocate
from fleetplan.solver.results.decisions import columns_of, decisions_of, replicas_of
from fleetplan.solver.results.labels import write_labels
from fleetplan.solver.results.ledger import write_ledger
from fleetplan.solver.results.power import write_power
from fleetplan.solver.results.service_tables import write_service
from fleetplan.solver.results.tables import write_tables
from fleetplan.solver.results.tail import write_tail
from fleetplan.v1 import Plan, PlanStatus, Summary

__all__ = ["decisions_of", "evaluate", "write_bound"]

_NOISE = 1e-7  # A gap under this share of the cost counts as closed.
_SOLVER_TOLERANCE = 1e-6


def evaluate(
    formulation: Formulation, decisions: Plan, bound: float = -math.inf
) -> tuple[Plan, list[Violation]]:
    """The whole plan, and how it fails the audit. A plan with violations must not be passed on.

    Replicas in `decisions.allocations` are only a hint. They save a search for a way to fit them.
    """
    x = columns_of(formulation, decisions)
    plan = decisions_of(formulation, x)
    if decisions.runs:  # The plan's runs stop once they are done, which those that were given need not.
        x = columns_of(formulation, plan)
    is_best_effort = bool(formulation.shortfalls)
    plan.status = PlanStatus.PLAN_STATUS_BEST_EFFORT if is_best_effort else PlanStatus.PLAN_STATUS_FEASIBLE
    if (allocation := allocate(formulation, x, replicas_of(formulation, decisions))) is None:
        return plan, [Violation("demand", "These decisions cannot serve all that must be served.")]
    if formulation.residual:
        write_tail(plan.tail, formulation, formulation.residual, allocation.x)
    write_tables(plan, formulation, allocation)
    write_service(plan, formulation, allocation)
    write_ledger(plan, formulation, allocation.x)
    write_power(plan, formulation, allocation.x)
    write_labels(plan, formulation.inputs.problem)
    summary = plan.summary
    summary.objective = math.fsum(formulation.matrix.cost * allocation.x)
    summary.penalty = math.fsum(formulation.penalty * allocation.x)
    write_bound(summary, bound)
    return plan, audit(formulation.inputs.problem, plan)


def write_bound(summary: Summary, bound: float) -> None:
    """Writes a lower bound and its gaps, if there is a bound."""
    if math.isfinite(bound):
        size = max(abs(summary.objective), 1)
        noise = _NOISE * abs(summary.npv_cost) + 1e-12 * size
        # A bound further above the objective than this is left as it is, for the audit to refuse.
        is_closed = -_SOLVER_TOLERANCE * size <= summary.objective - bound <= noise
        summary.lower_bound = summary.objective if is_closed else bound
        summary.absolute_gap = summary.objective - summary.lower_bound
        summary.relative_gap = summary.absolute_gap / size
