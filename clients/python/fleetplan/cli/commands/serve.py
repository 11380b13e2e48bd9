"""`fleetplan serve`."""

from enum import StrEnum, auto
from pathlib import Path
from typing import Annotated, Any

from fleetplan.cli import flags
from fleetplan.cli.command import Command, command
from fleetplan.cli.flags import setting


class LogLevel(StrEnum):
    INFO = auto()
    WARNING = auto()
    ERROR = auto()


@command("serve")
class ServeCommand(Command):
    """Run the server."""

    listen: Annotated[str, setting("--listen", "HOST:PORT", "For gRPC. Port 0 takes any free port.")] = (
        flags.DEFAULT_SERVER
    )
    http_listen: Annotated[
        str | None, setting("--http-listen", "HOST:PORT", "Also serve the workspace, JSON and /metrics.")
    ] = None
    http_hosts: Annotated[
        str,
        setting(
            "--http-hosts", "NAMES", "More names, with commas between, that HTTP callers may use for it."
        ),
    ] = ""
    data_dir: Annotated[Path | None, setting("--data-dir", "DIR", "Keep jobs and projects here.")] = None
    catalog: Annotated[
        Path | None, setting("--catalog", "FILE", "A catalog to lay over the built-in one.")
    ] = None
    workers: Annotated[
        int,
        setting(
            "--workers", "N", "Solves at once. With --data-dir, one more is for plain calls.", min=1, max=256
        ),
    ] = 2
    max_queued: Annotated[
        int, setting("--max-queued", "N", "Places for jobs, and for calls. One caller can take half.", min=0)
    ] = 200
    max_open_calls: Annotated[
        int, setting("--max-open-calls", "N", "The most calls that one caller may have open.", min=1)
    ] = 500
    peer_timeout_seconds: Annotated[
        int,
        setting(
            "--peer-timeout-seconds",
            "N",
            "How long a peer may stall in sending or reading.",
            min=1,
            max=86400,
        ),
    ] = 30
    keep_jobs_days: Annotated[
        int | None,
        setting("--keep-jobs-days", "N", "Delete a job so long after it ends.", min=1, max=36500),
    ] = None
    max_solve_seconds: Annotated[
        int, setting("--max-solve-seconds", "N", "The longest time limit of a solve.", min=1, max=604800)
    ] = 3600
    max_solve_memory_mb: Annotated[
        int, setting("--max-solve-memory-mb", "N", "A worker that takes more is killed.", min=1)
    ] = 4096
    max_solve_processes: Annotated[
        int | None,
        setting(
            "--max-solve-processes",
            "N",
            "For one study, or one plan's scenarios.  [default: a core each, with 512 MB of the memory cap]",
            min=1,
            max=1024,
        ),
    ] = None
    scheduler: Annotated[
        str | None, setting("--scheduler", "ADDRESS", "Run those on this Dask scheduler's workers instead.")
    ] = None
    drain_seconds: Annotated[
        int,
        setting(
            "--drain-seconds", "N", "After SIGTERM, the time for work in hand to end.", min=0, max=604800
        ),
    ] = 5
    pyomo_solvers: Annotated[
        str,
        setting(
            "--pyomo-solvers", "NAMES", "Those allowed of cbc, cplex, gurobi and highs, with commas between."
        ),
    ] = "highs"
    tls_cert: Annotated[Path | None, setting("--tls-cert", "FILE", "Serve TLS with this certificate.")] = None
    tls_key: Annotated[Path | None, setting("--tls-key", "FILE", "Its key.")] = None
    client_ca: Annotated[
        Path | None, setting("--client-ca", "FILE", "Demand a client certificate from this authority.")
    ] = None
    tokens: Annotated[
        Path | None, setting("--tokens", "FILE", "Demand a token that `fleetplan token` has put here.")
    ] = None
    insecure: Annotated[
        bool, setting("--insecure", None, "Allow an address beyond loopback without TLS and authentication.")
    ] = False
    log_level: Annotated[LogLevel, setting("--log-level", None, "info has a line for each call.")] = (
        LogLevel.INFO
    )

    def run(self) -> None:
        import asyncio

        from fleetplan import server
        from fleetplan.cli.administration import reporting_setup_errors
        from fleetplan.cli.reading import read_inputs
        from fleetplan.server.logs import log_to_stderr

        def greet(addresses: server.Addresses) -> None:
            http = f"\nHTTP on {addresses.http}" if addresses.http else ""
            print(f"Listening on {addresses.grpc}{http}", flush=True)

        inputs = read_inputs(self)
        # Each flag but --log-level is the setting of the same name.
        given: dict[str, Any] = {
            **vars(self),
            "catalog": inputs.catalog,
            "pyomo_solvers": _names(self.pyomo_solvers),
            "http_hosts": _names(self.http_hosts),
        }
        log_to_stderr(given.pop("log_level"))
        with reporting_setup_errors(), inputs.reporting_errors():
            asyncio.run(server.serve(server.Settings(**given), greet))


def _names(text: str) -> tuple[str, ...]:
    return tuple(text.replace(",", " ").split())
