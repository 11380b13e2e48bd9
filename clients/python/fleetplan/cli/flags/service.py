"""Commands for the operator of a server."""

from enum import StrEnum, auto
from pathlib import Path
from typing import Annotated, Any

import typer

app = typer.Typer()


class LogLevel(StrEnum):
    INFO = auto()
    WARNING = auto()
    ERROR = auto()


def _setting(flag: str, metavar: str | None, help: str, **limits: Any) -> Any:
    variable = "FLEETPLAN_" + flag.upper().replace("-", "_")
    return typer.Option(f"--{flag}", metavar=metavar, help=help, envvar=variable, **limits)


@app.command()
def serve(
    listen: Annotated[
        str, _setting("listen", "HOST:PORT", "For gRPC. Port 0 takes any free port.")
    ] = "127.0.0.1:50051",
    http_listen: Annotated[
        str | None, _setting("http-listen", "HOST:PORT", "Also serve HTTP and JSON, and /metrics.")
    ] = None,
    http_hosts: Annotated[
        str,
        _setting("http-hosts", "NAMES", "More names, with commas between, that HTTP callers may use for it."),
    ] = "",
    data_dir: Annotated[Path | None, _setting("data-dir", "DIR", "Accept jobs, and keep them here.")] = None,
    catalog: Annotated[
        Path | None, _setting("catalog", "FILE", "A catalog to lay over the built-in one.")
    ] = None,
    workers: Annotated[
        int,
        _setting(
            "workers", "N", "Solves at once. With --data-dir, one more is for plain calls.", min=1, max=256
        ),
    ] = 2,
    max_queued: Annotated[
        int, _setting("max-queued", "N", "Places for jobs, and for calls. One caller can take half.", min=0)
    ] = 200,
    max_open_calls: Annotated[
        int, _setting("max-open-calls", "N", "The most calls that one caller may have open.", min=1)
    ] = 500,
    peer_timeout_seconds: Annotated[
        int,
        _setting(
            "peer-timeout-seconds", "N", "How long a peer may stall in sending or reading.", min=1, max=86400
        ),
    ] = 30,
    keep_jobs_days: Annotated[
        int | None,
        _setting("keep-jobs-days", "N", "Delete a job so long after it ends.", min=1, max=36500),
    ] = None,
    max_solve_seconds: Annotated[
        int, _setting("max-solve-seconds", "N", "The longest time limit of a solve.", min=1, max=604800)
    ] = 3600,
    max_solve_memory_mb: Annotated[
        int, _setting("max-solve-memory-mb", "N", "A worker that takes more is killed.", min=1)
    ] = 4096,
    max_solve_processes: Annotated[
        int | None,
        _setting(
            "max-solve-processes",
            "N",
            "For one study, or one plan's scenarios.  [default: a core each, with 512 MB of the memory cap]",
            min=1,
            max=1024,
        ),
    ] = None,
    scheduler: Annotated[
        str | None, _setting("scheduler", "ADDRESS", "Run those on this Dask scheduler's workers instead.")
    ] = None,
    drain_seconds: Annotated[
        int,
        _setting("drain-seconds", "N", "After SIGTERM, the time for work in hand to end.", min=0, max=604800),
    ] = 5,
    pyomo_solvers: Annotated[
        str,
        _setting(
            "pyomo-solvers", "NAMES", "Those allowed of cbc, cplex, gurobi and highs, with commas between."
        ),
    ] = "highs",
    tls_cert: Annotated[Path | None, _setting("tls-cert", "FILE", "Serve TLS with this certificate.")] = None,
    tls_key: Annotated[Path | None, _setting("tls-key", "FILE", "Its key.")] = None,
    client_ca: Annotated[
        Path | None, _setting("client-ca", "FILE", "Demand a client certificate from this authority.")
    ] = None,
    tokens: Annotated[
        Path | None, _setting("tokens", "FILE", "Demand a token that `fleetplan token` has put here.")
    ] = None,
    insecure: Annotated[
        bool, _setting("insecure", None, "Allow an address beyond loopback without TLS and authentication.")
    ] = False,
    log_level: Annotated[
        LogLevel, _setting("log-level", None, "info has a line for each call.")
    ] = LogLevel.INFO,
) -> None:
    """Run the server."""
    flags = dict(locals())
    from fleetplan.cli import serving

    serving.serve(**flags)


@app.command()
def token(
    name: Annotated[str, typer.Argument(metavar="CALLER", help="Whose it is. Their jobs go by this name.")],
    tokens: Annotated[Path, _setting("tokens", "FILE", "The server's list. Only a hash goes into it.")],
    team: Annotated[str, typer.Option(metavar="NAME", help="A team shares its jobs.")] = "",
) -> None:
    """Make a token for a caller, and print it once."""
    from fleetplan.cli import serving

    serving.make_token(tokens, name, team)


@app.command()
def backup(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A new file to write.")],
    data_dir: Annotated[Path, _setting("data-dir", "DIR", "The server's folder.")],
) -> None:
    """Copy a server's jobs to one file, even while it runs."""
    from fleetplan.cli import serving

    serving.back_up(data_dir, file)


@app.command()
def restore(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A file that `fleetplan backup` wrote.")],
    data_dir: Annotated[Path, _setting("data-dir", "DIR", "The folder of a server that is not running.")],
) -> None:
    """Put a backup in place of a server's jobs, and move those aside."""
    from fleetplan.cli import serving

    serving.restore(data_dir, file)
