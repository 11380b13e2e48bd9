"""What may be done to a version, and by whom. Each check raises CallError or InvalidInputError."""

from fleetplan import v1
from fleetplan.schema.words import listing, quoted
from fleetplan.server.calls import Call, CallError, Code, Role
from fleetplan.server.status import invalid
from fleetplan.server.workspace.records import APPROVED, LATEST, ProjectRecords

FIRST_CASE = "Base"
_MOST_CASES = 100
_LONGEST_COMMENT = 4000
_SIGNABLE = ("optimal", "feasible")
_Action, _Review = v1.ProjectAction, v1.ReviewState
_PROPOSE, _COMMENT = _Action.PROJECT_ACTION_PROPOSE, _Action.PROJECT_ACTION_COMMENT
_APPROVE, _REJECT = _Action.PROJECT_ACTION_APPROVE, _Action.PROJECT_ACTION_REJECT


def case_to_save_in(records: ProjectRecords, name: str, expected_version: int) -> str:
    """The case's name as the project spells it, if its newest version is the one that the caller expects."""
    cases = records.cases()
    name = name.strip() or next(iter(cases), FIRST_CASE)
    if name.isdecimal() or name.lower() in (APPROVED, LATEST):
        raise invalid(
            "BAD_TEXT", "case_name", f"{quoted(name)} would be taken for a version. Give another name."
        )
    newest = records.newest_of(name)
    if newest is None and expected_version:
        raise CallError(Code.ABORTED, f"The project has no case {quoted(name)} now. Save this as a new case.")
    if newest is None and len(cases) >= _MOST_CASES:
        raise CallError(Code.FAILED_PRECONDITION, f"The project has {_MOST_CASES} cases. Delete one first.")
    if newest is not None and newest.number != expected_version:
        raise CallError(
            Code.ABORTED,
            f"Nothing was saved, because {quoted(newest.case_name)} is now at version {newest.number}, by "
            f"{newest.author}. Make your change to that version, or save it as another case.",
        )
    return newest.case_name if newest else name


def check_comment(action: v1.ProjectAction.ValueType, comment: str) -> None:
    if action not in (_PROPOSE, _COMMENT, _APPROVE, _REJECT):
        raise invalid("OUT_OF_RANGE", "action", "A review proposes, comments, approves or rejects. Give one.")
    if len(comment) > _LONGEST_COMMENT or not "".join(comment.split()).isprintable():
        raise invalid("BAD_TEXT", "comment", f"Give at most {_LONGEST_COMMENT:,} printable characters.")
    if not comment and action in (_COMMENT, _REJECT):
        raise invalid("MISSING", "comment", "Say why." if action == _REJECT else "Write a comment.")


def objection_to_proposing(job: v1.Job) -> str:
    """Why the plan of this job may not be proposed or approved. It is empty if it may."""
    if not job.done:
        return "It is still being planned. Wait for its plan."
    if job.outcome == "unproven":
        return "Its plan is too far from proven to act on. Plan it again with more time."
    return (
        ""
        if job.outcome in _SIGNABLE
        else "It has no plan that keeps every limit. Mend it, and save it again."
    )


def check_review(
    version: v1.CaseVersion, job: v1.Job, action: v1.ProjectAction.ValueType, call: Call
) -> None:
    """Checks a step of the version's approval. `job` is the one for its plan."""
    if action == _COMMENT:
        return
    if action != _PROPOSE and call.caller.role is not Role.APPROVER:
        message = (
            "Only an approver can approve or reject. Ask one, or ask the operator for an approver's token."
        )
        raise CallError(Code.PERMISSION_DENIED, message)
    if version.review == _Review.REVIEW_STATE_APPROVED:
        raise _not_now(version, "It is approved, and so is locked. Save a new version to change anything.")
    is_proposed = version.review == _Review.REVIEW_STATE_PROPOSED
    if is_proposed == (action == _PROPOSE):
        raise _not_now(version, "It is proposed already." if is_proposed else "It must be proposed first.")
    if action != _REJECT and (objection := objection_to_proposing(job)):
        raise _not_now(version, objection)
    if action == _APPROVE and version.author == call.caller.name and not call.is_alone:
        raise CallError(
            Code.PERMISSION_DENIED, "You saved this version, so another approver must approve it."
        )


def check_study(version: v1.CaseVersion, kind: str) -> None:
    for study in version.studies:
        if study.job.kind == kind and not study.job.done:
            raise _not_now(version, "That study of it is running. Wait for it, or stop it.")
        is_whole = study.job.kind == kind and study.job.outcome in _SIGNABLE
        if is_whole and version.review == _Review.REVIEW_STATE_APPROVED:
            raise _not_now(version, "It is approved, so the study that it has of that kind is locked.")


def check_deletion(records: ProjectRecords, version: v1.CaseVersion) -> None:
    if version.review == _Review.REVIEW_STATE_APPROVED:
        raise _not_now(version, "It is approved, and so is kept for good.")
    if what_ifs := records.what_ifs_over(version.number):
        numbers = listing(list(map(str, what_ifs)))
        raise _not_now(version, f"What-ifs are laid over it. Delete those first: version {numbers}.")


def _not_now(version: v1.CaseVersion, reason: str) -> CallError:
    return CallError(Code.FAILED_PRECONDITION, f"Version {version.number}: {reason}")
