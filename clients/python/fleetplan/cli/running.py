"""Takes any operation's request from a command to its answer: in this process, on a server, or as a job."""

import sys
from contextlib import nullcontext
from typing import Any

from fleetplan.cli.command import CallsServer, Command
from fleetplan.cli.exits import CommandError, Exit
from fleetplan.cli.input_files import InputFiles
from fleetplan.cli.output import check_out, present
from fleetplan.cli.packs import check_pack, save_pack
from fleetplan.cli.planners import planner_for
from fleetplan.cli.progress import interruptible, progress_line
from fleetplan.cli.terminal import own_output
from fleetplan.cli.variants import check_variants, save_variants
from fleetplan.schema.fields import fields_of
from fleetplan.schema.studies import PLAN, name_of
from fleetplan.v1 import SolveOptions


def answer(command: CallsServer, request: Any, inputs: InputFiles) -> Exit:
    """Runs a request, prints its answer and writes its files. With `--submit`, it prints a job's id instead.

    The request gets its `problem`, `catalog` and `options` from the input files and the command's flags.
    """
    kind = name_of(request)
    check_variants(command, inputs.files)
    check_pack(command, inputs.files)
    check_out(command, inputs.files, kind)
    _check_where_to_solve(command)
    if command.submit:
        return submit(command, request, inputs)
    _fill_in(request, command, inputs)
    hint = "Ctrl-C takes this plan" if kind == PLAN else "Ctrl-C takes what is done"
    uses_pyomo = command.backend.startswith("pyomo:") and not command.server
    with own_output() if uses_pyomo else nullcontext(sys.stdout) as stream:
        with (
            inputs.reporting_errors(),
            interruptible() as cancel,
            progress_line(inputs.problem, hint) as show,
            planner_for(command) as planner,
        ):
            response = planner.answer(request, show, cancel)
        status = present(command, response, inputs.files, stream)
    save_variants(command, response, inputs.files)
    save_pack(command, response, inputs.files)
    return status


def submit(
    command: CallsServer, request: Any, inputs: InputFiles, name: str = "", request_id: str = ""
) -> Exit:
    """Leaves a request with the server as a job, and prints its id. By default it is named for its file."""
    from fleetplan.cli.remote import submit_job

    _fill_in(request, command, inputs)
    if inputs.files and not name:
        name = "".join(filter(str.isprintable, inputs.files[0].name))
    with inputs.reporting_errors():
        print(submit_job(command, request, name, request_id))
    return Exit.OK


def as_int32(count: int) -> int:
    """A count that a request can hold. One out of range stays so, and is refused with any other errors."""
    return max(min(count, 2**31 - 1), -1)


def options_of(command: Command) -> SolveOptions:
    options = SolveOptions(relative_gap=command.gap, backend=command.backend, best_effort=command.best_effort)
    if (seconds := command.time_limit) is not None:
        # What no Duration can hold goes on as 0, and is refused along with any other errors.
        options.time_limit.FromNanoseconds(round(seconds * 1e9) if 0 < seconds < 1e9 else 0)
    return options


def _fill_in(request: Any, command: Command, inputs: InputFiles) -> None:
    options = options_of(command)
    for name, value in (("problem", inputs.problem), ("catalog", inputs.catalog), ("options", options)):
        if name in fields_of(request):
            getattr(request, name).CopyFrom(value)


def _check_where_to_solve(command: Command) -> None:
    if command.submit and not command.server:
        raise CommandError("--submit leaves a job with a server. Add --server HOST:PORT.")
    if command.submit and (command.out or command.details or command.as_json):
        raise CommandError(
            "--submit prints only an id. Give --out, --details or --format to `fleetplan get`."
        )
    if command.server and (command.workers or command.scheduler):
        flag = "--scheduler" if command.scheduler else "--workers"
        raise CommandError(f"A server's operator sets where it solves. Leave out {flag}, or --server.")
    if command.workers and command.scheduler:
        raise CommandError(
            "A scheduler uses all the workers that it has. Leave out --workers, or --scheduler."
        )
