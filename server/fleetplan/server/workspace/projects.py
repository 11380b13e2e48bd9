"""A server's projects: their records joined with the jobs that plan and study their versions."""

import asyncio
import sqlite3
from collections.abc import Callable, Iterable
from typing import NamedTuple, TypeVar

from google.protobuf.message import Message

from fleetplan import v1
from fleetplan.schema.studies import STUDY_SECTIONS, name_of, plan_in, unwrapped, wrapped
from fleetplan.schema.warning_codes import WarningCode
from fleetplan.server import logs
from fleetplan.server.calls import Call, CallError, Code
from fleetplan.server.jobs.runner import Runner, new_job
from fleetplan.server.workspace.records import ProjectRecords, project_named
from fleetplan.solver.operations import OPERATIONS
from fleetplan.solver.pipeline.status import drop_warnings

T = TypeVar("T")


class Saved(NamedTuple):
    """A version with its jobs, its problem and its project."""

    project: v1.Project
    version: v1.CaseVersion
    problem: v1.Problem


class Projects:
    """Reads and changes the projects that a call may reach."""

    def __init__(self, runner: Runner) -> None:
        self._runner = runner
        self.database = runner.store.database
        self.checks = runner.engine.checks
        self.catalog = runner.engine.catalog

    async def read(self, call: Call, project: str, work: Callable[[ProjectRecords], T]) -> T:
        return await self.database.read(lambda db: work(project_named(db, call.caller, project)))

    async def saved(self, call: Call, project: str, version: str) -> Saved:
        def find(records: ProjectRecords) -> Saved:
            found = records.version(version)
            return Saved(records.project, found, records.problem(found.number))

        saved = await self.read(call, project, find)
        await self.fill_in_jobs([saved.version])
        return saved

    async def version(self, call: Call, project: str, version: str) -> v1.CaseVersion:
        found = await self.read(call, project, lambda records: records.version(version))
        await self.fill_in_jobs([found])
        return found

    async def fill_in_jobs(self, versions: Iterable[v1.CaseVersion]) -> None:
        """Gives each job of these versions its whole basic view."""
        jobs = [job for version in versions for job in (version.job, *(row.job for row in version.studies))]
        stored = {job.id: job for job in await self._runner.store.named([job.id for job in jobs])}
        for job in jobs:
            if job.id in stored:  # Its version may just have been deleted.
                job.CopyFrom(self._runner.with_progress(stored[job.id]))

    async def own_plan(self, version: v1.CaseVersion) -> v1.Plan | None:
        """The version's plan, without its studies."""
        if (plan := await self._plan_of(version.job)) is not None:
            # A what-if starts from its base's plan. Whether that would do for it is no news to a reader.
            drop_warnings(plan, WarningCode.PLAN_REMADE)
        return plan

    async def plan_with_findings(self, version: v1.CaseVersion) -> v1.Plan | None:
        if (plan := await self.own_plan(version)) is None:
            return None
        for study in version.studies:
            if (found := await self._plan_of(study.job)) is not None:
                _add_findings(plan, found)
        return plan

    async def start(
        self,
        call: Call,
        project: v1.Project,
        request: Message,
        record: Callable[[ProjectRecords, v1.Job], None],
    ) -> None:
        """Checks a request, and starts its job. `record` is written with the job, or neither is."""
        kind = name_of(request)
        self._runner.queue.admit(call.caller)
        checked = await self._runner.engine.check(OPERATIONS[kind], request, call)
        job = new_job(kind, checked, call.caller, project.name)

        def write(db: sqlite3.Connection) -> None:
            record(project_named(db, call.caller, project.id), job)

        # A caller who leaves must not leave a job that is stored but not queued.
        await asyncio.shield(self._runner.add(job, wrapped(request, v1.JobRequest), checked, write))
        logs.note(job_id=job.id)

    async def _plan_of(self, job: v1.Job) -> v1.Plan | None:
        parts = await self._runner.store.parts(job.id, "result") if job.done else {}
        return plan_in(unwrapped(v1.JobResult.FromString(parts["result"]))) if parts else None


def required(plan: v1.Plan | None, version: v1.CaseVersion) -> v1.Plan:
    """The version's plan. Raises CallError if its job has given none."""
    if plan is None:
        remedy = "Save it again to plan it." if version.job.done else "Try again once it is planned."
        raise CallError(Code.FAILED_PRECONDITION, f"Version {version.number} has no plan. {remedy}")
    return plan


def _add_findings(plan: v1.Plan, found: v1.Plan) -> None:
    """Copies the sections that a study added to its copy of the plan, and what it warns of."""
    sections = {field.name: value for field, value in found.ListFields() if field.name in STUDY_SECTIONS}
    for name in sections:
        plan.ClearField(name)  # type: ignore[arg-type]
    plan.MergeFrom(v1.Plan(**sections))
    plan.warnings.extend([row for row in found.warnings if row not in plan.warnings])
