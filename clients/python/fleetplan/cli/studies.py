"""Runs any study's request: in this process, on a server, or as a job."""

import importlib
import sys
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import typer
from google.protobuf.message import Message

from fleetplan.cli.commands import check_out, present, solve_options
from fleetplan.cli.destinations import check_problem_out
from fleetplan.cli.exits import CommandError, Exit
from fleetplan.cli.flags.studies import StudyFlags
from fleetplan.cli.live import interruptible, progress_line
from fleetplan.cli.planners import check_place, planner_at
from fleetplan.cli.sources import Sources, refusal
from fleetplan.cli.terminal import own_output
from fleetplan.schema.fields import fields_of, is_within
from fleetplan.schema.studies import name_of, plan_in
from fleetplan.v1 import Diagnostic, InvalidInputError

# How a response is shown, if not as a plain plan: `module:function`, loaded when it is needed.
# The function takes the response and the keywords of `present_study`.
_PRESENTERS: dict[str, str] = {
    "explain_plan": "fleetplan.cli.questions:present_reasons",
    "find_alternatives": "fleetplan.cli.questions:present_alternatives",
    "run_what_ifs": "fleetplan.cli.questions:present_what_ifs",
    "roll_problem": "fleetplan.cli.cycle:present_roll",
    "diff_plans": "fleetplan.cli.cycle:present_diff",
    "run_backtest": "fleetplan.cli.cycle:present_backtest",
    "sample_futures": "fleetplan.cli.risk:present_futures",
    "stress_test_plan": "fleetplan.cli.risk:present_stress",
    "trace_frontier": "fleetplan.cli.risk:present_frontier",
    "report_accounts": "fleetplan.cli.pricing:present_accounts",
}
_GIVE_A_PROBLEM = ("roll_problem", "sample_futures")  # For `--out` to write. The others give a plan.


def answer(
    request: Message,
    flags: StudyFlags,
    sources: Sources,
    *,
    names: Mapping[str, str] | None = None,
    inputs: Collection[Path] = (),
) -> Exit:
    """Runs a study, prints its answer and writes its `--out` files, which may not replace `inputs`."""
    out, inputs = flags.out or (), [*sources.files, *inputs]
    check_out_of(name_of(request), out, inputs)
    response = run(request, flags, sources, names=names)
    return present_study(
        name_of(request), response, as_json=flags.as_json, details=flags.details, out=out, inputs=inputs
    )


def run(request: Any, flags: StudyFlags, sources: Sources, *, names: Mapping[str, str] | None = None) -> Any:
    """The study's response. With `--submit`, the command ends here with the job's id.

    The request gets its `problem`, `catalog` and `options` from the files and flags, unless it has them.
    An error in another of its fields is told by that field's flag, or by what `names` has for its path.
    """
    _check(flags)
    options = solve_options(flags.gap, flags.time_limit, flags.backend, False)
    for name, value in (("problem", sources.problem), ("catalog", sources.catalog), ("options", options)):
        if name in fields_of(request) and not request.HasField(name):
            getattr(request, name).CopyFrom(value)
    with sources.explained(), _told_by_flags(sources, names or {}):
        if flags.submit and flags.server:
            from fleetplan.cli.jobs import submit_study

            submit_study(request, flags.server, sources)
            raise typer.Exit
        hint = "  (Ctrl-C takes what is done)"
        with (
            _output_kept(flags),
            interruptible() as cancel,
            progress_line(sources.problem.currency_code or "USD", hint) as show,
            _runner_for(flags) as study,
        ):
            return study(request, cancel=cancel, on_progress=show)


def check_out_of(kind: str, out: Sequence[str], inputs: Collection[Path] = ()) -> None:
    """Refuse a bad `--out` for a plan, or for the study of this name, before there is any waiting."""
    check = check_problem_out if kind in _GIVE_A_PROBLEM else check_out
    check(out, inputs)


def present_study(
    name: str,
    response: Any,
    *,
    as_json: bool,
    details: bool,
    out: Sequence[str],
    inputs: Collection[Path] = (),
) -> Exit:
    show: Callable[..., Exit] = present
    if name in _PRESENTERS:
        module, _, function = _PRESENTERS[name].partition(":")
        show = getattr(importlib.import_module(module), function)
    else:
        response = plan_in(response)
    return show(response, as_json=as_json, details=details, out=out, inputs=inputs)


def _check(flags: StudyFlags) -> None:
    if flags.submit and not flags.server:
        raise CommandError("--submit leaves a job with a server. Add --server HOST:PORT.")
    if flags.submit and (flags.out or flags.details or flags.as_json):
        raise CommandError(
            "--submit prints only an id. Give --out, --details or --format to `fleetplan get`."
        )
    check_place(flags.server, flags.workers, flags.scheduler)


@contextmanager
def _runner_for(flags: StudyFlags) -> Iterator[Callable[..., Any]]:
    if flags.server:
        from fleetplan.cli.remote import Remote, client_at

        with client_at(flags.server) as client:
            yield Remote(client).study
    else:
        from fleetplan.runtime import Parallelism
        from fleetplan.solver.context import RunContext
        from fleetplan.solver.operations import operation_for

        with planner_at(None):
            yield lambda request, **given: Parallelism(flags.workers, flags.scheduler).run(
                partial(operation_for(request).answer, request), RunContext(**given), count_solves=True
            )


@contextmanager
def _output_kept(flags: StudyFlags) -> Iterator[None]:
    """Pyomo takes over standard output while it solves, and keeps it if it is left behind."""
    if flags.server or not flags.backend.startswith("pyomo:"):
        yield
        return
    output = own_output()
    yield
    sys.stdout = output


@contextmanager
def _told_by_flags(sources: Sources, names: Mapping[str, str]) -> Iterator[None]:
    def line(error: Diagnostic) -> str | None:
        for path in sorted(names, key=len, reverse=True):
            if is_within(error.field, path):
                inside = error.field.removeprefix(path).removeprefix(".")
                return ": ".join(filter(None, (names[path], inside, error.description)))
        field = error.field.partition(".")[0].partition("[")[0]
        if field in ("problem", "catalog", "options") or sources.holds(field):
            return None
        return (
            f"{'--' + field.replace('_', '-') if field == error.field else error.field}: {error.description}"
        )

    try:
        yield
    except InvalidInputError as invalid:
        others = sources.errors(error for error in invalid.errors if line(error) is None)
        lines = [*sources.describe(others), *filter(None, map(line, invalid.errors))]
        raise refusal(lines) from None
