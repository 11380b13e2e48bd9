"""Prints any operation's answer, writes its `--out` files, and gives the exit status."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO

from fleetplan import v1
from fleetplan.cli.command import Command
from fleetplan.cli.exits import CommandError, Exit
from fleetplan.files import Replace, SaveError, to_json, write_plan, write_problem
from fleetplan.files.plan_writing import check_destination
from fleetplan.files.writing import check_problem_destination, to_yaml
from fleetplan.report import text_of
from fleetplan.report.sections.studies import study_of
from fleetplan.schema.fields import fields_of
from fleetplan.schema.outcomes import outcome_of
from fleetplan.schema.studies import PLAN, plan_in

_EXITS = {
    "optimal": Exit.OK,
    "feasible": Exit.OK,
    "answered": Exit.OK,
    "infeasible": Exit.INFEASIBLE,
    "best_effort": Exit.INFEASIBLE,
    "no_plan_found": Exit.NO_PLAN,
    "unproven": Exit.UNPROVEN,
    "cut_short": Exit.CUT_SHORT,
}


def replaceable(command: Command) -> Replace:
    """Which existing files the command may replace."""
    return Replace.ANYTHING if command.force else Replace.UNCHANGED


@contextmanager
def told_by_flag(flag: str) -> Iterator[None]:
    """Reports a file that cannot be written as bad input to this flag."""
    try:
        yield
    except SaveError as error:
        raise CommandError(f"{flag}: {error}") from None


def check_out(command: Command, inputs: Collection[Path] = (), kind: str = PLAN) -> None:
    """Refuses a bad `--out` for the answer of this operation, before there is any waiting."""
    study: Any = v1.StudyResponse.DESCRIPTOR.fields_by_name.get(kind)
    gives_a_problem = study and "problem" in study.message_type.fields_by_name
    check = check_problem_destination if gives_a_problem else check_destination
    with told_by_flag("--out"):
        for path in command.out or ():
            check(path, inputs, replaceable(command))


def present(
    command: Command, answer: Any, inputs: Collection[Path] = (), stream: TextIO | None = None
) -> Exit:
    """Prints an answer, and writes its problem or its plan to each `--out`, but never over `inputs`."""
    gives_a_problem = "problem" in fields_of(answer)
    if gives_a_problem:  # It is written first, since the text may say so.
        with told_by_flag("--out"):
            for path in command.out or ():
                write_problem(answer.problem, path, inputs=inputs, replace=replaceable(command))
    try:
        print(_text(command, answer), file=stream, flush=True)
    finally:  # A closed pipe must not cost the files.
        if command.out and not gives_a_problem:
            _write_plan(command, answer, inputs)
    status = exit_of(answer)
    study = study_of(answer)
    if study and study.lacks_findings(answer) and status not in (Exit.INFEASIBLE, Exit.FAILED):
        return Exit.NO_PLAN
    return status


def exit_of(answer: Any) -> Exit:
    """The exit status that an answer's outcome comes to."""
    return _EXITS.get(outcome_of(answer), Exit.FAILED)


def _write_plan(command: Command, answer: Any, inputs: Collection[Path]) -> None:
    """Writes the answer's plan to each `--out`. A failure of one does not stop the others."""
    plan = plan_in(answer)
    if plan is None or not plan.status:
        raise CommandError("--out: This answer has no plan to write. Save what --format json prints.")
    failures = []
    for path in command.out or ():
        try:
            write_plan(plan, path, inputs=inputs, replace=replaceable(command))
        except SaveError as error:
            failures.append(f"--out: {error}")
    if failures:
        raise CommandError("\n".join(failures), Exit.FAILED)


def _text(command: Command, answer: Any) -> str:
    """What is printed. A problem that goes to no file is printed as YAML, with the text as its comments."""
    if command.as_json:
        return to_json(plan_in(answer) or answer)
    text = text_of(answer, details=command.details)
    if "problem" not in fields_of(answer):
        return text
    if command.out:
        return f"Wrote {' and '.join(command.out)}.\n{text}"
    comments = [f"# {line}".rstrip() for line in text.splitlines()]
    return "\n".join([*comments, to_yaml(answer.problem).removesuffix("\n")])
