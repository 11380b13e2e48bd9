"""What the commands for jobs do."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC
from itertools import islice
from pathlib import Path
from typing import Any

from fleetplan.cli.commands import present, read_saved, read_sources, told_by_file
from fleetplan.cli.exits import CommandError, Exit
from fleetplan.cli.live import progress_line
from fleetplan.cli.remote import client_at, with_every_error
from fleetplan.cli.sources import Sources
from fleetplan.cli.studies import check_out_of, present_study
from fleetplan.client import Client
from fleetplan.files import to_json
from fleetplan.report.layout import table
from fleetplan.schema.studies import unwrapped
from fleetplan.schema.words import percent
from fleetplan.v1 import InvalidInputError, Job, JobState, JobView, ListJobsResponse, SolveOptions

_FLAGS = {"job_id": "ID", "filter": "--filter", "request_id": "--request-id", "display_name": "--name"}


def submit(
    file: Path,
    catalog: Path | None,
    server: str,
    options: SolveOptions,
    *,
    name: str,
    request_id: str,
    saved: Path | None,
) -> None:
    sources = read_sources(file, catalog, server)
    name, saved_plan = name or _name_for(file), read_saved(saved) if saved else None
    with (
        sources.explained(),
        told_by_file(saved),
        _asking(server) as client,
        with_every_error(client, sources.problem, sources.catalog),
    ):
        job = client.submit(
            sources.problem,
            options,
            catalog=sources.catalog,
            saved_plan=saved_plan,
            request_id=request_id,
            display_name=name,
        )
    print(job.id)


def submit_study(request: Any, server: str, sources: Sources) -> None:
    name = _name_for(sources.files[0]) if sources.files else ""
    with (
        _asking(server) as client,
        with_every_error(client, getattr(request, "problem", None), sources.catalog),
    ):
        print(client.submit_study(request, display_name=name).id)


def get(
    job_id: str, server: str, *, wait: bool, record: bool, as_json: bool, details: bool, out: Sequence[str]
) -> Exit:
    if record and (out or details):
        raise CommandError("--record prints the job, not its plan. Leave out --out and --details.")
    with _asking(server) as client:
        job = client.get_job(job_id)
        check_out_of(job.kind, out)
        if wait and not job.done:
            problem = getattr(unwrapped(job.request.study), "problem", job.inputs.plan.problem)
            with progress_line(problem.currency_code or "USD", hint="") as show:
                for job in client.watch_job(job_id):
                    if job.HasField("progress"):
                        show(job.progress)
    if record:
        print(to_json(job))
        return Exit.OK
    if not job.done:
        raise CommandError(f"Job {job.id} is {_state(job)}. Add --wait to wait for its plan.", Exit.FAILED)
    status = Exit.NO_PLAN
    if job.result.HasField("plan"):
        status = present(job.result.plan, as_json=as_json, details=details, out=out)
    elif job.result.HasField("study"):
        status = present_study(
            job.kind, unwrapped(job.result.study), as_json=as_json, details=details, out=out
        )
    if job.HasField("error"):
        is_best_so_far = job.HasField("result") and job.error.code != "DATA_LOSS"
        kept = " This is the best plan that it had found." if is_best_so_far else ""
        ended = "was cancelled" if job.state == JobState.JOB_STATE_CANCELLED else "failed"
        status = Exit.BAD_INPUT if job.error.code == "INVALID_ARGUMENT" else Exit.FAILED
        raise CommandError(f"Job {job.id} {ended}. {job.error.message}{kept}", status)
    if job.state == JobState.JOB_STATE_CANCELLED and status == Exit.NO_PLAN:
        raise CommandError(f"Job {job.id} was cancelled before it had a plan.", status)
    return status


def list_jobs(server: str, filter_text: str, limit: int, *, as_json: bool) -> None:
    with _asking(server) as client:
        found = client.list_jobs(filter_text, page_size=limit + 1 if limit else 1000)
        jobs, more = list(islice(found, limit or None)), next(found, None)
    if as_json:
        print(to_json(ListJobsResponse(jobs=jobs)))
    elif jobs:
        rows = [("Job", "Submitted (UTC)", "By", "Kind", "State", "Outcome", "Name"), *map(_row, jobs)]
        print(*(line.lstrip() for line in table("<<<<<<<", rows)), sep="\n")
    else:
        print("No job matches." if filter_text else "There are no jobs.")
    if more:
        print("There are older jobs. Raise --limit, or add --filter.", file=sys.stderr)


def cancel(job_id: str, server: str) -> None:
    with _asking(server) as client:
        client.cancel_job(job_id)
        job = client.wait_job(job_id, view=JobView.JOB_VIEW_BASIC)
    if job.state != JobState.JOB_STATE_CANCELLED:
        print(f"Job {job.id} had already {_state(job)}.")
    elif job.outcome in ("", "no_plan_found"):
        print(f"Job {job.id} is cancelled. It had no plan yet.")
    else:
        kept = "its best plan so far" if job.kind == "plan" else "what it had found"
        print(f"Job {job.id} is cancelled. `fleetplan get` prints {kept}.")


def delete(job_id: str, server: str) -> None:
    with _asking(server) as client:
        client.delete_job(job_id)
    print(f"Job {job_id} is deleted.")


@contextmanager
def _asking(server: str) -> Iterator[Client]:
    """Errors in a job's own fields are told by their flags."""
    try:
        with client_at(server) as client:
            yield client
    except UnicodeEncodeError:
        raise CommandError("An argument is not valid UTF-8.") from None
    except InvalidInputError as invalid:
        if lines := [
            f"{_FLAGS[row.field]}: {row.description}" for row in invalid.errors if row.field in _FLAGS
        ]:
            raise CommandError("\n".join(lines)) from None
        raise


def _name_for(file: Path) -> str:
    return "".join(filter(str.isprintable, file.name))


def _state(job: Job) -> str:
    return JobState.Name(job.state).removeprefix("JOB_STATE_").lower()


def _row(job: Job) -> tuple[str, ...]:
    outcome = (job.error.code.lower() or job.outcome).replace("_", " ")
    if not job.done and job.progress.solves:
        outcome = f"{job.progress.solves_done:,} of {job.progress.solves:,} solves"
    elif not job.done and job.progress.HasField("relative_gap"):
        outcome = f"gap {percent(job.progress.relative_gap)}"
    submitted = f"{job.create_time.ToDatetime(UTC):%Y-%m-%d %H:%M}"
    return job.id, submitted, job.caller, job.kind, _state(job), outcome, job.display_name
