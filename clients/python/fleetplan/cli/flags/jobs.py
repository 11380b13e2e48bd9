"""Commands for jobs, which a server keeps and runs."""

from typing import Annotated

import typer

from fleetplan.cli.flags import CatalogFile, Format, Output, ProblemFile
from fleetplan.cli.flags.planning import Backend, BestEffort, Details, Gap, Out, SavedPlan, TimeLimit

app = typer.Typer()

_LOCAL = "127.0.0.1:50051"
JobId = Annotated[str, typer.Argument(metavar="ID", help="As `submit` printed it.")]
JobServer = Annotated[
    str, typer.Option(metavar="HOST:PORT", envvar="FLEETPLAN_SERVER", help="The server that keeps the jobs.")
]


@app.command()
def submit(
    file: ProblemFile,
    saved: SavedPlan = None,
    server: JobServer = _LOCAL,
    name: Annotated[
        str, typer.Option("--name", metavar="TEXT", help="To know it by.  [default: the file's name]")
    ] = "",
    request_id: Annotated[
        str, typer.Option(metavar="TEXT", help="Submitting again with this id gives the same job.")
    ] = "",
    gap: Gap = None,
    time_limit: TimeLimit = None,
    backend: Backend = "highs",
    best_effort: BestEffort = False,
    catalog: CatalogFile = None,
) -> None:
    """Have a server make a plan as a job, and print the job's id."""
    from fleetplan.cli import commands, jobs

    options = commands.solve_options(gap, time_limit, backend, best_effort)
    jobs.submit(file, catalog, server, options, name=name, request_id=request_id, saved=saved)


@app.command()
def get(
    job_id: JobId,
    server: JobServer = _LOCAL,
    wait: Annotated[bool, typer.Option("--wait", help="Wait until the job is done.")] = False,
    details: Details = False,
    out: Out = None,
    record: Annotated[
        bool, typer.Option("--record", help="Print all that is kept of the job, as JSON, in any state.")
    ] = False,
    format: Output = Format.TEXT,
) -> None:
    """Print a job's plan or study, as the command that it came from does.

    The exit status is that of `plan`. It is 1 for a job that failed or is not done.
    """
    from fleetplan.cli import jobs

    as_json = format == Format.JSON
    raise typer.Exit(
        jobs.get(job_id, server, wait=wait, record=record, as_json=as_json, details=details, out=out or ())
    )


@app.command("list")
def list_jobs(
    server: JobServer = _LOCAL,
    filter: Annotated[
        str, typer.Option(metavar="TEXT", help="Such as: state = failed AND create_time > 2027-01-01")
    ] = "",
    limit: Annotated[
        int, typer.Option(metavar="N", min=0, max=10**9, help="The most to list. 0 lists all.")
    ] = 50,
    format: Output = Format.TEXT,
) -> None:
    """List your jobs and your team's, newest first."""
    from fleetplan.cli import jobs

    jobs.list_jobs(server, filter, limit, as_json=format == Format.JSON)


@app.command()
def cancel(job_id: JobId, server: JobServer = _LOCAL) -> None:
    """End a job. It keeps its best plan so far."""
    from fleetplan.cli import jobs

    jobs.cancel(job_id, server)


@app.command()
def delete(job_id: JobId, server: JobServer = _LOCAL) -> None:
    """Erase a job that is done, with its problem and its plan."""
    from fleetplan.cli import jobs

    jobs.delete(job_id, server)
