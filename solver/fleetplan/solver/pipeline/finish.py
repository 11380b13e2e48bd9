"""The last touches that every plan gets, whatever its status."""

import hashlib
import threading
from importlib.metadata import version

from fleetplan.schema.absent_tables import LARGE_TABLES, LARGE_TAIL_TABLES
from fleetplan.schema.outcomes import is_unproven
from fleetplan.schema.warning_codes import WarningCode
from fleetplan.solver.audit import RULES_EDITION
from fleetplan.solver.diagnostics.plan_warnings import weak_proof
from fleetplan.solver.diagnostics.remarks import add_remarks
from fleetplan.solver.inputs.resolve.demand import unit_of_demand
from fleetplan.solver.inputs.resolve.inputs import Inputs
from fleetplan.solver.model import Formulation
from fleetplan.solver.pipeline.prepare import Prepared
from fleetplan.solver.pipeline.status import no_plan
from fleetplan.solver.pipeline.timing import why_stopped
from fleetplan.v1 import Plan, PlanStatus, PlanView, ScenarioPlan, StopReason

_VERSION = version("fleetplan")


def finish(
    prepared: Prepared, formulation: Formulation | None, plan: Plan, reason: StopReason.ValueType
) -> Plan:
    """Give a plan its status, remarks and provenance. If it has a summary, it must have passed the audit.

    A plan over scenarios has no one `formulation`, and already has the remarks on each scenario.
    """
    plan.warnings.extend(prepared.warnings)
    if plan.HasField("summary"):
        reason = _settle_status(prepared, plan, reason)
        if formulation is None:
            plan.warnings.extend(weak_proof(Inputs(prepared.problem), plan))
        else:
            add_remarks(formulation, plan, prepared.assumptions, prepared.estimates)
    return _with_provenance(prepared, plan, reason)


def _settle_status(prepared: Prepared, plan: Plan, reason: StopReason.ValueType) -> StopReason.ValueType:
    """Call the plan optimal if its gap is proven, however the search ended."""
    # Within a solver's tolerance, the gap that it proved may differ from the one priced here.
    slack = 1e-6 if reason == StopReason.STOP_REASON_FINISHED else 0
    summary = plan.summary
    if summary.HasField("relative_gap") and summary.relative_gap <= prepared.options.relative_gap + slack:
        plan.status = PlanStatus.PLAN_STATUS_OPTIMAL
        return StopReason.STOP_REASON_FINISHED
    if reason == StopReason.STOP_REASON_FINISHED and plan.status == PlanStatus.PLAN_STATUS_FEASIBLE:
        description = (
            "The gap is not proven, since a cheaper plan misses a limit by less than the solver can "
            "tell. A slightly larger budget may lower the cost."
        )
        plan.warnings.add(code=WarningCode.NEAR_MISS, field="problem", description=description)
    return reason


def stopped_unstarted(prepared: Prepared) -> Plan:
    """The answer to a request that was stopped before any work was done on it."""
    return finish(prepared, None, no_plan(), StopReason.STOP_REASON_STOPPED)


def out_of_time(prepared: Prepared, step: str, cancel: threading.Event) -> Plan:
    """The answer to a request whose time ran out, or that was stopped, before `step` was done."""
    plan = no_plan()
    description = f"There was no time for a plan. The time limit came before {step}. Raise it."
    if cancel.is_set():
        description = f"There was no time for a plan. It was stopped before {step}."
    plan.warnings.add(code=WarningCode.NO_TIME, field="options.time_limit", description=description)
    return finish(prepared, None, plan, why_stopped(cancel))


def _with_provenance(prepared: Prepared, plan: Plan, reason: StopReason.ValueType) -> Plan:
    plan.stop_reason = reason
    if is_unproven(plan):
        plan.status = PlanStatus.PLAN_STATUS_UNPROVEN
    plan.assumptions.extend(prepared.assumptions)
    plan.estimates.extend(prepared.estimates)
    plan.rejections.extend(prepared.rejections)
    plan.horizon.CopyFrom(prepared.problem.horizon)
    plan.currency_code = prepared.problem.currency_code
    plan.discount_rate = prepared.problem.finance.discount_rate
    plan.policy.CopyFrom(prepared.problem.policy)
    for workload in prepared.problem.workloads:
        if unit := unit_of_demand(workload):
            plan.demand_units.add(workload=workload.id, unit=unit)
    plan.provenance.fleetplan_version = _VERSION
    plan.provenance.catalog_version = prepared.catalog_version
    plan.provenance.backend = prepared.options.backend
    plan.provenance.problem_digest = digest_of(prepared)
    plan.provenance.rules_edition = RULES_EDITION
    plan.provenance.problem.CopyFrom(prepared.problem)
    for system in plan.provenance.problem.systems:
        system.ClearField("sources")
    return in_view(plan, prepared.options.view)


def in_view(plan: Plan, view: PlanView.ValueType) -> Plan:
    """Remove from the plan the tables that the view leaves out."""
    if view == PlanView.PLAN_VIEW_BASIC:
        parts: list[Plan | ScenarioPlan] = [plan, *plan.scenarios]
        for part in parts:
            for name in LARGE_TABLES:
                del getattr(part, name)[:]
            if part.tail.steps:
                for name in LARGE_TAIL_TABLES:
                    del getattr(part.tail, name)[:]
        plan.provenance.ClearField("problem")
        if plan.HasField("cheaper_plan"):
            in_view(plan.cheaper_plan, view)
    return plan


def digest_of(prepared: Prepared) -> str:
    return hashlib.sha256(prepared.problem.SerializeToString(deterministic=True)).hexdigest()[:32]


def is_made_for(prepared: Prepared, plan: Plan) -> bool:
    """Whether the plan says that it was made for this very problem."""
    return plan.provenance.problem_digest == digest_of(prepared)


def is_made_here(prepared: Prepared, plan: Plan) -> bool:
    """Whether this release made the plan for this very problem."""
    return plan.provenance.fleetplan_version == _VERSION and is_made_for(prepared, plan)
