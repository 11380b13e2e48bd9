"""A project's versions, jobs and log in a planner's words."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress

from google.protobuf.timestamp_pb2 import Timestamp

from fleetplan import v1
from fleetplan.schema.fields import key_of, short_name
from fleetplan.schema.paths import parse_setting
from fleetplan.schema.words import count, listing, money, percent

_OUTCOMES = {
    "optimal": "Planned",
    "feasible": "Planned",
    "unproven": "Do not act",
    "infeasible": "Infeasible",
    "best_effort": "Infeasible",
    "cut_short": "Cut short",
}
_ACTIONS = {
    "create": "made the project",
    "save": "saved",
    "study": "started a study of",
    "propose": "proposed",
    "comment": "commented on",
    "approve": "approved",
    "reject": "rejected",
    "delete": "deleted",
}
_PHASES = {
    v1.Phase.PHASE_FORMULATING: "Building the model",
    v1.Phase.PHASE_SEARCHING: "Searching",
    v1.Phase.PHASE_DIAGNOSING: "Finding out which limits collide",
    v1.Phase.PHASE_EVALUATING: "Pricing and auditing the plan",
}
_SIGNS = {"=": "is", "+=": "rises by", "-=": "falls by", "*=": "is multiplied by"}
_LONGEST_VALUE = 60


def title(version: v1.CaseVersion) -> str:
    return f"{version.case_name}, version {version.number}"


def review(version: v1.CaseVersion) -> str:
    """Where a version's approval stands, in a word such as `proposed`."""
    return short_name(v1.ReviewState.DESCRIPTOR, version.review)


def outcome(job: v1.Job) -> str:
    """How a job for a plan stands or ended, in a word or two."""
    if not job.done:
        return "Planning"
    ended = "Stopped" if job.state == v1.JobState.JOB_STATE_CANCELLED else "Failed" if job.error.code else ""
    return _OUTCOMES.get(job.outcome, ended or "No plan")


def total(job: v1.Job, name: str) -> str:
    """One of the totals of a job's plan, or nothing if it has no plan."""
    return money(getattr(job.summary, name), job.currency_code) if job.HasField("summary") else ""


def progress(report: v1.Progress, currency: str) -> str:
    """What a solve or a study is doing."""
    if report.solves_done < report.solves:
        return f"{report.solves_done:,} of {report.solves:,} solves are done."
    doing = _PHASES.get(report.phase, "Waiting for a free worker")
    if not report.HasField("objective"):
        return f"{doing}."
    proof = f", within {percent(report.relative_gap)} of the best" if report.HasField("relative_gap") else ""
    return f"{doing}. The best plan so far costs {money(report.objective, currency)}{proof}."


def when(time: Timestamp) -> str:
    moment = time.ToDatetime()
    return f"{moment.day} {moment:%b %Y, %H:%M} UTC"


def action(event: v1.ProjectEvent) -> str:
    """What somebody did, as the words between their name and the version."""
    return _ACTIONS.get(short_name(v1.ProjectAction.DESCRIPTOR, event.action), "acted on")


def remark(event: v1.ProjectEvent) -> str:
    is_study = event.action == v1.ProjectAction.PROJECT_ACTION_STUDY
    return event.text.replace("_", " ").capitalize() if is_study else event.text


def changes(overlays: Iterable[v1.Overlay]) -> Iterator[str]:
    """What some overlays change, with a phrase for each setting and for each list that gets rows."""
    for overlay in overlays:
        for field, value in overlay.problem.ListFields():
            name = field.name.replace("_", " ")
            key = field.is_repeated and field.message_type and key_of(field.message_type)
            if not key:
                yield f"{name}: new values"
            elif all(ids := [getattr(row, key) for row in value]):
                yield f"{name}: {listing(ids)}, added or changed"
            else:
                yield f"{name}: {count(len(ids), 'row')}, added or changed"
        yield from map(_setting_in_words, overlay.set)


def _setting_in_words(text: str) -> str:
    setting = parse_setting(text)
    names = []
    for name, selector, is_wildcard in setting.steps:
        names.append(("all " if is_wildcard else "") + name.replace("_", " "))
        if selector and not is_wildcard:
            names.append(f"row {int(selector) + 1}" if re.fullmatch(r"\d{1,3}", selector) else selector)
    place = " \N{SINGLE RIGHT-POINTING ANGLE QUOTATION MARK} ".join(names)
    if setting.value == "null":
        return f"{place} is removed"
    value = setting.value if len(setting.value) <= _LONGEST_VALUE else f"{setting.value[:_LONGEST_VALUE]}…"
    with suppress(ValueError):
        value = f"{float(value):,.10g}"
    return f"{place} {_SIGNS[setting.sign]} {value}"
