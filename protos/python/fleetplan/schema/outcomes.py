"""How far an answer can be relied on: the warnings that say so, and its outcome in a word."""

from google.protobuf.message import Message

from fleetplan.schema.studies import plan_in
from fleetplan.schema.warning_codes import WarningCode
from fleetplan.v1.cycle_requests_pb2 import RollProblemResponse
from fleetplan.v1.explanation_pb2 import Diagnostic
from fleetplan.v1.ledger_pb2 import LedgerCategory
from fleetplan.v1.plan_pb2 import Plan, PlanStatus, StopReason
from fleetplan.v1.study_status_pb2 import StudyStatus

DO_NOT_ACT = WarningCode.WIDE_GAP
_INTERRUPTIONS = (
    StopReason.STOP_REASON_TIME_LIMIT,
    StopReason.STOP_REASON_STOPPED,
    StopReason.STOP_REASON_WORKER_LOST,
)
_STATUS_WORDS = [name.removeprefix("PLAN_STATUS_").lower() for name, number in PlanStatus.items() if number]
OUTCOMES = (*_STATUS_WORDS, "answered", "cut_short", "unknown")  # All that `outcome_of` gives.


def was_interrupted(plan: Plan) -> bool:
    """Whether a plan's search ended before its work was done."""
    return plan.stop_reason in _INTERRUPTIONS


def is_unproven(plan: Plan) -> bool:
    """Whether a plan is too far from proven to be acted on."""
    return any(row.code == DO_NOT_ACT for row in plan.warnings)


def says_cut_short(warning: Diagnostic) -> bool:
    return warning.code.endswith("_CUT_SHORT") or warning.code == WarningCode.NOT_TESTED


def study_status(*, is_cut_short: bool) -> StudyStatus.ValueType:
    return StudyStatus.STUDY_STATUS_CUT_SHORT if is_cut_short else StudyStatus.STUDY_STATUS_COMPLETE


def is_alert(warning: Diagnostic) -> bool:
    """Whether a warning must be read before any figure is."""
    return warning.code in (
        DO_NOT_ACT,
        WarningCode.FAILS_AUDIT,
        WarningCode.EARLIER_PLAN_UNPROVEN,
    ) or says_cut_short(warning)


def outcome_of(answer: Message) -> str:
    """The word for a plan or a study's response, as in a job's `outcome`. Exit statuses follow from it."""
    if isinstance(answer, RollProblemResponse) and answer.plan_status == PlanStatus.PLAN_STATUS_UNPROVEN:
        return "unproven"
    plan = plan_in(answer)
    if plan is None:
        return _unless_cut_short("answered", _study_status_in(answer))
    if not plan.status:
        return "answered"
    if is_unproven(plan):
        return "unproven"
    if plan.status not in PlanStatus.values():  # A later release made it.
        return "unknown"
    word = PlanStatus.Name(plan.status).removeprefix("PLAN_STATUS_").lower()
    return _unless_cut_short(word, plan.study_status) if word in ("optimal", "feasible") else word


def _study_status_in(response: Message) -> StudyStatus.ValueType:
    """The `study_status` of a response that has no plan. The message that holds its findings states it."""
    statuses = (value.study_status for _, value in response.ListFields() if hasattr(value, "study_status"))
    return next(statuses, StudyStatus.STUDY_STATUS_UNSPECIFIED)


def _unless_cut_short(word: str, status: StudyStatus.ValueType) -> str:
    return "cut_short" if status == StudyStatus.STUDY_STATUS_CUT_SHORT else word


def present_residual_value(plan: Plan) -> float:
    """The residual value that the net present cost takes off. `terminal_value` is not discounted."""
    residual = LedgerCategory.LEDGER_CATEGORY_TERMINAL_VALUE
    return -sum(row.present_value for row in plan.summary.categories if row.category == residual)
