"""The pages of one version: its plan and studies, its review, its files, and the roll to the next period."""

import re
from collections.abc import Sequence
from functools import partial
from http import HTTPStatus
from mimetypes import guess_type
from typing import Any

from starlette.responses import Response

from fleetplan import v1
from fleetplan.report.facts import wording
from fleetplan.report.facts.vocabulary import Vocabulary
from fleetplan.report.sections.opening import key_amounts
from fleetplan.schema.fields import short_names
from fleetplan.schema.periods import Calendar
from fleetplan.schema.words import money
from fleetplan.server.calls import CallError, Code
from fleetplan.server.status import invalid
from fleetplan.server.web.tabs import tab_of_plan
from fleetplan.server.web.visit import Visit, address_of, go_to, sentences_of
from fleetplan.server.workspace.rules import objection_to_proposing

REPORT_TABS = {
    "decision": "Decision",
    "timeline": "Timeline",
    "demand": "Demand",
    "halls": "Halls",
    "cash": "Cash",
    "why": "Why",
    "risk": "Risk",
    "changes": "Changes",
    "assumptions": "Assumptions",
}
_STUDY_OF_TAB = {
    "decision": "make_pack",
    "why": "explain_plan",
    "risk": "stress_test_plan",
    "changes": "diff_plans",
}
_ALL_EVENTS = 1000


async def version_page(
    visit: Visit, found: v1.GetVersionResponse, template: str, errors: Sequence[str] = (), **values: Any
) -> Response:
    """A page with the version's heading and tabs. With `errors`, it is that of a form that was refused."""
    project, version = await visit.project(), found.version
    return visit.page(
        template,
        HTTPStatus.BAD_REQUEST if errors else HTTPStatus.OK,
        project=project,
        version=version,
        newest=next((each for each in project.cases if each.case_name == version.case_name), version),
        here=f"{address_of(project.id)}/versions/{version.number}",
        tabs=REPORT_TABS,
        alerts=wording.alerts(found.plan),
        errors=errors,
        **values,
    )


async def first_tab(visit: Visit) -> Response:
    project = await visit.project()
    return go_to(address_of(project.id, (await visit.version()).version))


async def report(visit: Visit, errors: Sequence[str] = ()) -> Response:
    tab = _tab(visit)
    found = await visit.version()
    content = (
        await visit.in_worker(partial(tab_of_plan, found.plan, tab), found.plan) if found.plan.status else ""
    )
    studies = (row for row in found.version.studies if row.job.kind == _STUDY_OF_TAB.get(tab))
    return await version_page(
        visit,
        found,
        "report",
        errors,
        tab=tab,
        content=content,
        remedies=[Vocabulary(found.plan).in_words(row.name) for row in found.remedies],
        study=next(studies, None),
        newer_base=await _newer_base(visit, found.version) if tab == "decision" else 0,
        has_spreads=found.problem.HasField("uncertainty"),
    )


async def _newer_base(visit: Visit, version: v1.CaseVersion) -> int:
    """For a what-if, the newest version of the case that it is laid over, if that has moved on."""
    if not version.base_version:
        return 0
    base = (await visit.version(str(version.base_version))).version
    newest = next(case for case in (await visit.project()).cases if case.case_name == base.case_name)
    return 0 if newest.number in (base.number, version.number) else newest.number


async def study(visit: Visit) -> Response:
    """Starts the study whose findings the tab shows."""
    asked = v1.StudyRequest()
    try:
        request = getattr(asked, _STUDY_OF_TAB.get(_tab(visit), "explain_plan"))
        request.SetInParent()
        if isinstance(request, v1.StressTestPlanRequest):
            request.futures = visit.number("futures")
            if visit.text("growth_spread"):
                request.demand_spreads.add(growth_spread=typed_number(visit, "growth_spread") / 100)
        await visit.ask(
            v1.StudyVersionRequest(
                project=visit.text("project"),
                version=visit.text("version"),
                study=asked,
                against_version=visit.text("against"),
            )
        )
    except (CallError, v1.InvalidInputError) as error:
        return await report(visit, sentences_of(error))
    return go_to(visit.request.url.path)


async def progress(visit: Visit) -> Response:
    """What a job is doing, as part of a page. It is empty once the job is done."""
    job = (await visit.ask(v1.GetJobRequest(job_id=visit.text("job"), view=v1.JobView.JOB_VIEW_BASIC))).job
    return Response(status_code=HTTPStatus.NO_CONTENT) if job.done else visit.page("progress", job=job)


async def stop(visit: Visit) -> Response:
    await visit.ask(v1.CancelJobRequest(job_id=visit.text("job")))
    back = visit.text("back")
    own = address_of((await visit.project()).id)
    return go_to(back if re.fullmatch(rf"{own}/[\w/?=&-]*", back, re.ASCII) else own)


async def review_page(visit: Visit, errors: Sequence[str] = ()) -> Response:
    found = await visit.version()
    version = found.version
    request = v1.ListProjectEventsRequest(
        project=visit.text("project"), version=version.number, page_size=_ALL_EVENTS
    )
    decision = wording.recommendation(found.plan) if found.plan.HasField("summary") else ""
    return await version_page(
        visit,
        found,
        "review",
        errors,
        tab="review",
        events=reversed((await visit.ask(request)).events),
        decision=Vocabulary(found.plan).in_words(decision),
        figures={
            name: money(amount, found.plan.currency_code) for name, amount in key_amounts(found.plan).items()
        },
        objection=objection_to_proposing(version.job),
        is_own=version.author == visit.call.caller.name and not visit.call.is_alone,
        comment=visit.text("comment"),
    )


async def review(visit: Visit) -> Response:
    actions = v1.ProjectAction.DESCRIPTOR
    action = v1.ProjectAction.ValueType(short_names(actions).get(visit.text("action"), 0))
    request = v1.ReviewVersionRequest(
        project=visit.text("project"),
        version=visit.text("version"),
        action=action,
        comment=visit.text("comment"),
    )
    try:
        await visit.ask(request)
    except (CallError, v1.InvalidInputError) as error:
        return await review_page(visit, sentences_of(error))
    return go_to(visit.request.url.path)


async def roll_page(visit: Visit, errors: Sequence[str] = ()) -> Response:
    found = await visit.version()
    calendar, words = Calendar.of(found.problem.horizon), Vocabulary(found.plan)
    starts = {label: words.in_words(label) for label in map(calendar.label, range(1, calendar.periods + 1))}
    return await version_page(visit, found, "roll", errors, tab="roll", starts=starts)


async def roll(visit: Visit) -> Response:
    project = await visit.project()
    request = v1.RollVersionRequest(
        project=project.id,
        version=visit.text("version"),
        roll=v1.RollProblemRequest(to=visit.text("to"), keep_end=bool(visit.text("keep_end"))),
        expected_version=visit.number("expected"),
        note=visit.text("note") or f"Rolled to {visit.text('to')}",
    )
    try:
        rolled = await visit.ask(request)
    except (CallError, v1.InvalidInputError) as error:
        return await roll_page(visit, sentences_of(error))
    return go_to(address_of(project.id, rolled.version))


async def delete(visit: Visit) -> Response:
    project = await visit.project()
    try:
        await visit.ask(v1.DeleteVersionRequest(project=project.id, version=visit.text("version")))
    except CallError as error:
        return await review_page(visit, sentences_of(error))
    return go_to(address_of(project.id))


async def download(visit: Visit) -> Response:
    name, version = visit.text("name"), visit.text("version")
    file = await visit.ask(
        v1.GetVersionFileRequest(project=visit.text("project"), version=version, name=name)
    )
    saved_as = re.sub(
        r"[^\w.]+", "-", f"{(await visit.project()).name} {version} {name}", flags=re.ASCII
    ).strip("-.")
    headers = {"content-disposition": f'attachment; filename="{saved_as}"'}
    return Response(
        file.content, headers=headers, media_type=guess_type(name)[0] or "application/octet-stream"
    )


def typed_number(visit: Visit, name: str) -> float:
    """A number that somebody typed into a form, or 0 if they left it empty. Raises InvalidInputError."""
    text = visit.text(name) or "0"
    if not re.fullmatch(r"[-+]?\d{0,9}\.?\d{1,9}", text, re.ASCII):
        raise invalid(
            "BAD_VALUE", name, f"The {name.replace('_', ' ')} is not a number. Type one, such as 20."
        )
    return float(text)


def _tab(visit: Visit) -> str:
    if (tab := visit.text("tab")) not in REPORT_TABS:
        raise CallError(Code.NOT_FOUND, "No page is at this address.")
    return tab
