"""What a plan's status, summary and warnings say of how far it can be relied on."""

import math

from fleetplan.schema.fields import keep_rows
from fleetplan.schema.outcomes import DO_NOT_ACT, is_unproven, was_interrupted
from fleetplan.schema.studies import STUDY_SECTIONS
from fleetplan.schema.warning_codes import WarningCode, codes_about, cut_short_code
from fleetplan.v1 import Plan, PlanStatus

_SOUND = (PlanStatus.PLAN_STATUS_OPTIMAL, PlanStatus.PLAN_STATUS_FEASIBLE, PlanStatus.PLAN_STATUS_UNPROVEN)
# These warnings say why a search was cut off. They stay true of its decisions in any problem.
_ABOUT_THE_SEARCH = (
    DO_NOT_ACT,
    WarningCode.SERVER_STOPPED,
    WarningCode.OVER_CAP,
    WarningCode.TIME_LIMIT_CAPPED,
)


def no_plan() -> Plan:
    return Plan(status=PlanStatus.PLAN_STATUS_NO_PLAN_FOUND)


def has_plan(plan: Plan) -> bool:
    """Whether it has decisions that keep every limit."""
    return plan.status in _SOUND


def objective_of(plan: Plan) -> float:
    return plan.summary.objective if has_plan(plan) else math.inf


def bound_of(plan: Plan) -> float:
    return plan.summary.lower_bound if has_plan(plan) and plan.summary.HasField("lower_bound") else -math.inf


def problem_bound_of(plan: Plan) -> float:
    """The plan's bound on every plan for its problem. A search that held some commitments proves none."""
    return -math.inf if plan.provenance.held_periods else bound_of(plan)


def drop_warnings(plan: Plan, *codes: str) -> None:
    keep_rows(plan.warnings, [row.code not in codes for row in plan.warnings])


def warn(plan: Plan, code: str, field: str, description: str) -> None:
    """Add a warning, in place of any that an earlier study left with the same code."""
    drop_warnings(plan, code)
    plan.warnings.add(code=code, field=field, description=description)


def clear_section(plan: Plan, section: str) -> None:
    """Remove a study's earlier findings, and the warnings about them."""
    plan.ClearField(section)  # type: ignore[arg-type]
    drop_warnings(plan, *codes_about(section))


def note_cut_short(plan: Plan, section: str, what_is_missing: str) -> None:
    """Say that time ran out for a section's study, or that it was stopped."""
    warn_cut_short(plan, cut_short_code(section), what_is_missing)


def warn_cut_short(plan: Plan, code: str, what_is_missing: str) -> None:
    """Add a warning that some work was cut short. The plan's `study_status` follows from this."""
    description = f"The study was cut short: {what_is_missing}. Give it more time."
    warn(plan, code, "options.time_limit", description)


def note_remade(plan: Plan) -> None:
    description = "The plan given is for another problem or has been edited, so a new one was made from it."
    warn(plan, WarningCode.PLAN_REMADE, "plan", description)


def keep_doubts(plan: Plan, source: Plan) -> None:
    """Pass on how the search for `source` ended, to a plan that has its decisions in another problem."""
    if not has_plan(plan):
        return
    for row in source.warnings:
        if row.code in _ABOUT_THE_SEARCH:
            warn(plan, row.code, row.field, row.description)
    if is_unproven(plan):
        plan.status = PlanStatus.PLAN_STATUS_UNPROVEN
    if (was_interrupted(source) or is_unproven(source)) and not was_interrupted(plan):
        plan.stop_reason = source.stop_reason


def keep_all(plan: Plan, saved: Plan) -> None:
    """Give a plan that was priced again, unchanged and in its own problem, all that was said of it."""
    plan.status = PlanStatus.PLAN_STATUS_UNPROVEN if is_unproven(saved) else saved.status
    plan.stop_reason = saved.stop_reason
    plan.provenance.held_periods = saved.provenance.held_periods
    plan.summary.tidying_cost = saved.summary.tidying_cost
    outdated = {WarningCode.FAILS_AUDIT, WarningCode.FIGURE_REPLACED}  # It has just passed the audit.
    known = {row.code for row in plan.warnings} | outdated
    plan.warnings.extend(row for row in saved.warnings if row.code not in known)
    for field, value in saved.ListFields():
        if field.name in (*STUDY_SECTIONS, "cheaper_plan"):
            getattr(plan, field.name).MergeFrom(value)
