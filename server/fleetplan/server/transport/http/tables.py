"""A stored plan's tables as CSV, at addresses that a spreadsheet can follow."""

import re
from functools import partial

from fleetplan import v1
from fleetplan.schema.studies import plan_of, unwrapped
from fleetplan.schema.tables import check_table, table_csv, table_names
from fleetplan.schema.words import quoted, suggest
from fleetplan.server.api import Api
from fleetplan.server.calls import Call, CallError, Code
from fleetplan.server.checks import Checks
from fleetplan.server.transport.http.exchange import Exchange

_TABLE = re.compile(
    r"/v1/(?:jobs/(?P<job>[^/]+)|projects/(?P<project>[^/]+)/(?P<version>[^/]+))/tables/(?P<table>[^/]+)\.csv"
)


class Tables:
    """Answers the requests for a table of a job, or of a version in a project."""

    def __init__(self, api: Api, checks: Checks) -> None:
        self._api, self._checks = api, checks

    def has(self, path: str) -> bool:
        return _TABLE.fullmatch(path) is not None

    async def answer(self, exchange: Exchange) -> None:
        parts = _TABLE.fullmatch(exchange.path)
        assert parts
        name = parts["table"]
        with self._api.calling("GetTable", exchange.incoming()) as call:
            if name not in table_names():
                remedy = suggest(name, table_names())
                raise CallError(Code.NOT_FOUND, f"A plan has no table {quoted(name)}. {remedy}")
            if parts["job"]:
                job, plan = await self._of_job(parts["job"], call)
            else:
                request = v1.GetVersionRequest(project=parts["project"], version=parts["version"])
                found = await self._api.methods["GetVersion"].handler(request, call)
                job, plan = found.version.job, found.plan if found.HasField("plan") else None
                exchange.answer_headers["fleetplan-version"] = str(found.version.number)
            plan = _checked(job, plan, name)
            text = await self._checks.convert(call, partial(table_csv, plan, name), plan.ByteSize())
        exchange.answer_headers["fleetplan-outcome"] = job.outcome  # A table alone cannot say "Do not act".
        # Without the byte order mark, Excel takes a saved file to be in the local code page.
        await exchange.answer("text/csv; charset=utf-8", text.encode("utf-8-sig"))

    async def _of_job(self, job_id: str, call: Call) -> tuple[v1.Job, v1.Plan | None]:
        job = (await self._api.methods["GetJob"].handler(v1.GetJobRequest(job_id=job_id), call)).job
        plan = plan_of(job)
        options = getattr(unwrapped(job.request), "options", v1.SolveOptions())
        if plan is not None and options.view == v1.PlanView.PLAN_VIEW_BASIC:
            message = (
                "The job asked for the basic view, which leaves tables out. Submit it with the full view."
            )
            raise CallError(Code.FAILED_PRECONDITION, message)
        return job, plan


def _checked(job: v1.Job, plan: v1.Plan | None, table: str) -> v1.Plan:
    """The job's plan, if it has this table. A missing ledger must not be served as no spending."""
    if plan is None:
        reason = "It ended without one: GetJob says why" if job.done else "Try again once it is done"
        raise CallError(Code.FAILED_PRECONDITION, f"The job has no plan. {reason}.")
    try:
        check_table(plan, table)
    except ValueError as error:
        raise CallError(Code.FAILED_PRECONDITION, f"The job's outcome is {job.outcome}. {error}") from None
    return plan
