"""The RPCs of WorkspaceService."""

import secrets
import sqlite3
from collections.abc import Sequence
from copy import deepcopy
from datetime import UTC, datetime
from functools import partial
from typing import Any

from fleetplan import v1
from fleetplan.schema.fields import fields_of, rule_of, short_name
from fleetplan.schema.studies import name_of
from fleetplan.schema.words import listing, quoted
from fleetplan.server.calls import Call, CallError, Code
from fleetplan.server.jobs.runner import Runner
from fleetplan.server.services.jobs import page_size_of
from fleetplan.server.services.plain_calls import PlainCalls
from fleetplan.server.services.planner import study_in
from fleetplan.server.status import check_fields, invalid
from fleetplan.server.workspace import rules, work
from fleetplan.server.workspace.projects import Projects, Saved, required
from fleetplan.server.workspace.records import (
    APPROVED,
    ProjectRecords,
    create_project,
    project_named,
    projects_of,
)
from fleetplan.solver.studies.run import check_own_fields

_Action = v1.ProjectAction


class WorkspaceHandlers:
    """The handlers of WorkspaceService. `runner` is None on a server that keeps nothing."""

    def __init__(self, runner: Runner | None, calls: PlainCalls) -> None:
        self._projects_if_any = Projects(runner) if runner else None
        self._calls = calls

    @property
    def _projects(self) -> Projects:
        if self._projects_if_any is None:
            message = "This server keeps no projects. Start it with `fleetplan serve --data-dir DIR`."
            raise CallError(Code.FAILED_PRECONDITION, message)
        return self._projects_if_any

    async def create_project(self, request: v1.CreateProjectRequest, call: Call) -> v1.CreateProjectResponse:
        name, caller = request.name.strip(), call.caller
        check_fields(v1.CreateProjectRequest(name=name))
        project = v1.Project(id=secrets.token_hex(6), name=name, caller=caller.name, team=caller.team)
        project.create_time.FromDatetime(datetime.now(UTC))
        await self._projects.database.add(lambda db: create_project(db, project, caller))
        return v1.CreateProjectResponse(project=project)

    async def list_projects(self, request: v1.ListProjectsRequest, call: Call) -> v1.ListProjectsResponse:
        projects = await self._projects.database.read(
            lambda db: [records.overview(most_cases=1) for records in projects_of(db, call.caller)]
        )
        await self._projects.fill_in_jobs(version for each in projects for version in _versions_in(each))
        return v1.ListProjectsResponse(projects=projects)

    async def get_project(self, request: v1.GetProjectRequest, call: Call) -> v1.GetProjectResponse:
        check_fields(request)
        project = await self._projects.read(call, request.project, ProjectRecords.overview)
        await self._projects.fill_in_jobs(_versions_in(project))
        return v1.GetProjectResponse(project=project, is_sole_user=call.is_alone)

    async def delete_project(self, request: v1.DeleteProjectRequest, call: Call) -> v1.DeleteProjectResponse:
        def erase(db: sqlite3.Connection) -> None:
            records = project_named(db, call.caller, request.project)
            if records.approvals():
                raise CallError(
                    Code.FAILED_PRECONDITION, "It has an approved version, which is kept for good."
                )
            records.erase()

        check_fields(request)
        await self._projects.database.erase(erase)
        return v1.DeleteProjectResponse()

    async def read_upload(self, request: v1.ReadUploadRequest, call: Call) -> v1.ReadUploadResponse:
        check_own_fields(
            v1.ReadUploadRequest(files=[v1.UploadedFile(name=file.name) for file in request.files])
        )
        reading = partial(work.read_upload, request, self._projects.catalog)
        return await self._projects.checks.run(call, reading, may_be_quick=False)

    async def save_version(self, request: v1.SaveVersionRequest, call: Call) -> v1.SaveVersionResponse:
        projects = self._projects
        check_own_fields(request)
        if request.HasField("problem") == bool(request.base_version):
            raise invalid("CONTRADICTION", "problem", "Give a problem, or for a what-if a base_version.")
        version = v1.CaseVersion(base_version=request.base_version, options=request.options)
        asked = v1.PlanFleetRequest(problem=request.problem)
        if request.base_version:
            base = await projects.saved(call, request.project, str(request.base_version))
            version.overlays.extend(request.overlays)
            asked.problem.CopyFrom(base.problem)
            if base.version.job.HasField("summary"):
                asked.saved_plan.CopyFrom(required(await projects.own_plan(base.version), base.version))
        if request.overlays:
            laying = partial(work.with_overlays, asked.problem, list(request.overlays), projects.catalog)
            asked.problem.CopyFrom(await projects.checks.check(call, laying, asked.problem))
        return v1.SaveVersionResponse(version=await self._save(request, version, asked, call))

    async def roll_version(self, request: v1.RollVersionRequest, call: Call) -> v1.RollVersionResponse:
        _check_without(request, "roll")
        saved = await self._projects.saved(call, request.project, request.version or APPROVED)
        roll = deepcopy(request.roll)
        _refuse_inputs_in(roll, "roll")
        roll.problem.CopyFrom(saved.problem)
        roll.plan.CopyFrom(await self._plan_to_study(saved))
        rolled: v1.RollProblemResponse = await self._calls.answer(roll, call)
        version = v1.CaseVersion(
            rolled_from=saved.version.number, roll_notes=rolled.notes, options=saved.version.options
        )
        asked = v1.PlanFleetRequest(problem=rolled.problem)
        return v1.RollVersionResponse(version=await self._save(request, version, asked, call))

    async def get_version(self, request: v1.GetVersionRequest, call: Call) -> v1.GetVersionResponse:
        check_fields(request)
        _, version, problem = await self._projects.saved(call, request.project, request.version)
        plan = await self._projects.plan_with_findings(version)
        response = v1.GetVersionResponse(version=version, problem=problem, plan=plan)
        if plan is not None and plan.conflicts:
            finding = partial(work.remedies_of, problem, plan)
            response.remedies.extend(await self._projects.checks.convert(call, finding, plan.ByteSize()))
        return response

    async def list_versions(self, request: v1.ListVersionsRequest, call: Call) -> v1.ListVersionsResponse:
        size = page_size_of(request)
        versions = await self._projects.read(
            call,
            request.project,
            lambda records: records.versions(request.case_name, request.before, size + 1),
        )
        await self._projects.fill_in_jobs(versions[:size])
        return v1.ListVersionsResponse(versions=versions[:size], next_before=_next_before(versions, size))

    async def delete_version(self, request: v1.DeleteVersionRequest, call: Call) -> v1.DeleteVersionResponse:
        def erase(db: sqlite3.Connection) -> None:
            records = project_named(db, call.caller, request.project)
            version = records.version(request.version)
            rules.check_deletion(records, version)
            records.erase(version.number)
            records.log(call.caller, _Action.PROJECT_ACTION_DELETE, version)

        check_fields(request)
        await self._projects.database.erase(erase)
        return v1.DeleteVersionResponse()

    async def study_version(self, request: v1.StudyVersionRequest, call: Call) -> v1.StudyVersionResponse:
        projects = self._projects
        _check_without(request, "study")
        asked: Any = deepcopy(study_in(request.study, "study"))
        kind = name_of(asked)
        is_diff = isinstance(asked, v1.DiffPlansRequest)
        if not is_diff and ("plan" not in fields_of(asked) or isinstance(asked, v1.RollProblemRequest)):
            raise invalid("UNSUPPORTED", "study", f"{kind} adds nothing to a plan. Call its own RPC.")
        _refuse_inputs_in(asked, f"study.{kind}")
        saved = await projects.saved(call, request.project, request.version)
        rules.check_study(saved.version, kind)
        asked.options.ClearField("view")
        await self._supply(asked.after if is_diff else asked, saved, call)
        against = 0
        if is_diff:
            earlier = await self._earlier(request, saved.version, call)
            await self._supply(asked.before, earlier, call)
            against = earlier.version.number

        def record(records: ProjectRecords, job: v1.Job) -> None:
            version = records.version(str(saved.version.number))
            if (
                _job_ids(version, kind) != _job_ids(saved.version, kind)
                or version.review != saved.version.review
            ):
                raise CallError(
                    Code.ABORTED, "Somebody has just studied or reviewed it. Look, and try again."
                )
            records.hold_job(version.number, job, against)
            records.log(call.caller, _Action.PROJECT_ACTION_STUDY, version, kind)

        await projects.start(call, saved.project, asked, record)
        version = await projects.version(call, saved.project.id, str(saved.version.number))
        return v1.StudyVersionResponse(version=version)

    async def review_version(self, request: v1.ReviewVersionRequest, call: Call) -> v1.ReviewVersionResponse:
        _check_without(request, "comment")
        comment = request.comment.strip().replace("\r\n", "\n")
        rules.check_comment(request.action, comment)
        seen = await self._projects.version(call, request.project, request.version)

        def review(db: sqlite3.Connection) -> None:
            records = project_named(db, call.caller, request.project)
            version = records.version(str(seen.number))
            rules.check_review(version, seen.job, request.action, call)
            records.log(call.caller, request.action, version, comment)

        await self._projects.database.add(review)
        version = await self._projects.version(call, request.project, str(seen.number))
        return v1.ReviewVersionResponse(version=version)

    async def compare_versions(
        self, request: v1.CompareVersionsRequest, call: Call
    ) -> v1.CompareVersionsResponse:
        projects = self._projects
        check_own_fields(request)
        if len(request.versions) < 2:
            raise invalid("OUT_OF_RANGE", "versions", "Give two to four versions.")
        versions = [await projects.version(call, request.project, name) for name in request.versions]
        plans = [required(await projects.own_plan(version), version) for version in versions]
        if len({plan.currency_code for plan in plans}) > 1:
            raise invalid(
                "CONTRADICTION", "versions", "They are in different currencies. Compare those in one."
            )
        comparing = partial(work.differences_between, plans)
        differences = await projects.checks.run(call, comparing, may_be_quick=False)
        return v1.CompareVersionsResponse(versions=versions, plans=plans, differences=differences)

    async def get_version_file(
        self, request: v1.GetVersionFileRequest, call: Call
    ) -> v1.GetVersionFileResponse:
        check_fields(request)
        if request.name not in (names := work.PLAN_FILES + work.PROBLEM_FILES):
            raise CallError(
                Code.NOT_FOUND, f"There is no file {quoted(request.name)}. Use {listing(names, joiner='or')}."
            )
        saved = await self._projects.saved(call, request.project, request.version)
        content: v1.Plan | v1.Problem = saved.problem
        if request.name in work.PLAN_FILES:
            content = required(await self._projects.plan_with_findings(saved.version), saved.version)
            content.cover.CopyFrom(_cover_of(saved))
        writing = partial(work.file_of, request.name, content)
        return v1.GetVersionFileResponse(
            content=await self._projects.checks.run(call, writing, may_be_quick=False)
        )

    async def list_project_events(
        self, request: v1.ListProjectEventsRequest, call: Call
    ) -> v1.ListProjectEventsResponse:
        size = page_size_of(request)
        events = await self._projects.read(
            call, request.project, lambda records: records.events(request.version, request.before, size + 1)
        )
        return v1.ListProjectEventsResponse(events=events[:size], next_before=_next_before(events, size))

    async def _save(
        self,
        request: v1.SaveVersionRequest | v1.RollVersionRequest,
        version: v1.CaseVersion,
        asked: v1.PlanFleetRequest,
        call: Call,
    ) -> v1.CaseVersion:
        """Stores the version with the job for its plan, unless somebody else has saved its case since."""

        def record(records: ProjectRecords, job: v1.Job) -> None:
            version.case_name = rules.case_to_save_in(records, request.case_name, request.expected_version)
            if version.base_version:
                records.version(str(version.base_version))  # It must not have been deleted meanwhile.
            records.hold_job(records.add_version(version, asked.problem), job)
            records.log(call.caller, _Action.PROJECT_ACTION_SAVE, version, request.note)

        project = await self._projects.read(call, request.project, lambda records: records.project)
        version.author, version.note = call.caller.name, request.note
        version.create_time.FromDatetime(datetime.now(UTC))
        version.options.ClearField("view")
        asked.options.CopyFrom(version.options)
        await self._projects.start(call, project, asked, record)
        return await self._projects.version(call, project.id, str(version.number))

    async def _plan_to_study(self, saved: Saved) -> v1.Plan:
        plan = required(await self._projects.own_plan(saved.version), saved.version)
        if not plan.HasField("summary"):
            message = f"Version {saved.version.number} has no plan that keeps every limit. Mend it first."
            raise CallError(Code.FAILED_PRECONDITION, message)
        return plan

    async def _supply(self, asked: Any, saved: Saved, call: Call) -> None:
        """Gives a request, or one side of a diff, the version's problem and plan."""
        asked.plan.CopyFrom(await self._plan_to_study(saved))
        choosing = partial(work.problem_to_study, saved.problem, asked.plan, self._projects.catalog)
        asked.problem.CopyFrom(await self._projects.checks.check(call, choosing, saved.problem))

    async def _earlier(self, request: v1.StudyVersionRequest, version: v1.CaseVersion, call: Call) -> Saved:
        """The version that a diff starts from."""
        approvals = await self._projects.read(call, request.project, ProjectRecords.approvals)
        others = [str(number) for number in approvals if number != version.number]
        if not (request.against_version or others):
            raise invalid(
                "MISSING", "against_version", "No other version is approved. Name one to start from."
            )
        return await self._projects.saved(call, request.project, request.against_version or others[0])


def _versions_in(project: v1.Project) -> list[v1.CaseVersion]:
    return [*project.cases, *([project.approved] if project.HasField("approved") else [])]


def _check_without(request: Any, name: str) -> None:
    """Checks a request's fields but for one, which is checked once it is complete or by its own rules."""
    rest = deepcopy(request)
    rest.ClearField(name)
    if rule_of(fields_of(request)[name]).required:
        getattr(rest, name).SetInParent()
    check_fields(rest)


def _refuse_inputs_in(asked: Any, path: str) -> None:
    for field, _ in asked.ListFields():
        if field.name in ("problem", "plan", "catalog", "before", "after"):
            raise invalid("CONTRADICTION", f"{path}.{field.name}", "The version supplies this. Leave it out.")


def _next_before(found: Sequence[v1.CaseVersion | v1.ProjectEvent], size: int) -> int:
    return found[size - 1].number if len(found) > size else 0


def _job_ids(version: v1.CaseVersion, kind: str) -> list[str]:
    return [study.job.id for study in version.studies if study.job.kind == kind]


def _cover_of(saved: Saved) -> v1.Cover:
    version = saved.version
    state = short_name(v1.ReviewState.DESCRIPTOR, version.review)
    return v1.Cover(
        company=saved.project.name,
        name=f"{version.case_name}, version {version.number} ({state})",
        author=version.author,
        date=version.create_time.ToDatetime().date().isoformat(),
    )
