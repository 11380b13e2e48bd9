"""What each command does."""

import contextlib
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import Literal, TextIO

from google.protobuf.message import Message

from fleetplan.cli.catalog_text import catalog_entry
from fleetplan.cli.destinations import replacing, told_by_flag
from fleetplan.cli.exits import CommandError, Exit
from fleetplan.cli.live import interruptible, progress_line
from fleetplan.cli.overlaying import lay_over_sources
from fleetplan.cli.planners import plan_maker, planner_at
from fleetplan.cli.sources import Sources, refusal
from fleetplan.cli.terminal import own_output
from fleetplan.files import SaveError, read_plan, to_json, write_plan
from fleetplan.files.plan_writing import check_destination
from fleetplan.files.saving import check_file, save_file
from fleetplan.report import text_of
from fleetplan.schema.outcomes import outcome_of
from fleetplan.schema.words import count
from fleetplan.v1 import InvalidInputError, Plan, SolveOptions, ValidateProblemResponse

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


def exit_of(answer: Message) -> Exit:
    """The exit status of a plan, or of a study's response."""
    return _EXITS.get(outcome_of(answer), Exit.FAILED)


def solve_options(
    gap: float | None, time_limit: float | None, backend: str, best_effort: bool
) -> SolveOptions:
    options = SolveOptions(relative_gap=gap, backend=backend, best_effort=best_effort)
    if time_limit is not None:
        # What no Duration can hold goes on as 0, and is refused along with any other errors.
        options.time_limit.FromNanoseconds(round(time_limit * 1e9) if 0 < time_limit < 1e9 else 0)
    return options


def read_sources(file: Path | None, catalog: Path | None, server: str | None) -> Sources:
    """If reading fails, validate what could be read too, so that every error comes at once."""
    sources = Sources(file, catalog)
    sources.warn()
    if sources.errors():
        with contextlib.suppress(InvalidInputError):
            if file and file.suffix.lower() == ".json" and read_plan(file).status:
                raise CommandError(
                    f"{file} is a plan, not a problem. Give the problem, or use `fleetplan show {file}`."
                )
        faulty = {error.field for error in sources.errors()}
        if not sources.problem.workloads and faulty & {"problem.orders", "problem.rentals"}:
            raise CommandError(f"{file} is a plan, not a problem. Give the problem first, and then the plan.")
        with sources.explained():
            if sources.legible:
                with planner_at(server) as planner:
                    planner.get_catalog(sources.catalog)
                    errors = planner.validate(sources.problem, catalog=sources.catalog).errors if file else []
                raise InvalidInputError(errors)
    return sources


def check_out(out: Sequence[str], inputs: Collection[Path] = ()) -> None:
    """Refuse a bad `--out` before there is any waiting."""
    with told_by_flag("--out"):
        for path in out:
            check_destination(path, inputs, replacing())


def present(
    made: Plan,
    *,
    as_json: bool,
    details: bool,
    out: Sequence[str] = (),
    inputs: Collection[Path] = (),
    output: TextIO | None = None,
    answer: Message | None = None,
) -> Exit:
    """Print a plan, write its `--out` files, and give the exit status. No failure stops the other outputs."""
    failures = []
    try:
        text = to_json(made) if as_json else text_of(answer or made, details=details)
        print(text, file=output, flush=True)
    finally:
        for path in out:
            try:
                write_plan(made, path, inputs=inputs, replace=replacing())
            except SaveError as error:
                failures.append(f"--out: {error}")
    if failures:
        raise CommandError("\n".join(failures), Exit.FAILED)
    return exit_of(made)


def plan(
    file: Path,
    catalog: Path | None,
    server: str | None,
    options: SolveOptions,
    *,
    as_json: bool,
    details: bool,
    out: Sequence[str],
    overlays: Sequence[Path] = (),
    settings: Sequence[str] = (),
    workers: int | None = None,
    scheduler: str | None = None,
    saved: Path | None = None,
) -> Exit:
    sources = read_sources(file, catalog, server)
    if overlays or settings:
        with sources.explained(), planner_at(server) as planner:
            lay_over_sources(sources, planner, overlays, settings)
    saved_plan = read_saved(saved) if saved else None  # It is no input to guard: --out may replace it.
    check_out(out, sources.files)
    output = own_output()
    with (
        sources.explained(),
        told_by_file(saved),
        interruptible() as cancel,
        plan_maker(sources.problem, server, workers, scheduler) as make,
        progress_line(sources.problem.currency_code or "USD") as show,
    ):
        made = make(
            sources.problem,
            options,
            catalog=sources.catalog,
            saved_plan=saved_plan,
            on_progress=show,
            cancel=cancel,
        )
    with output:
        return present(made, as_json=as_json, details=details, out=out, inputs=sources.files, output=output)


def read_saved(file: Path) -> Plan:
    try:
        return read_plan(file)
    except InvalidInputError as invalid:
        raise CommandError("\n".join(error.description for error in invalid.errors)) from None


@contextlib.contextmanager
def told_by_file(saved: Path | None) -> Iterator[None]:
    """Errors in a request's saved plan are told by its file."""
    try:
        yield
    except InvalidInputError as invalid:
        faults = [row for row in invalid.errors if row.field.startswith("saved_plan.")]
        if not faults:
            raise
        raise refusal(
            [f"{saved}: {row.field.partition('.')[2]}: {row.description}" for row in faults]
        ) from None


def validate(file: Path, catalog: Path | None, server: str | None, *, as_json: bool) -> None:
    sources, found = Sources(file, catalog), ValidateProblemResponse()
    if sources.legible:
        with planner_at(server) as planner:
            found = planner.validate(sources.problem, catalog=sources.catalog)
    errors, warnings = sources.errors(found.errors), [*sources.warnings, *found.warnings]
    if errors:
        sources.warn()
    if as_json:
        found.warnings.extend(sources.warnings)
        print(to_json(ValidateProblemResponse(errors=errors) if errors else found))
    with sources.explained():
        if errors:
            raise InvalidInputError(found.errors)
    if not as_json:
        notes = f"{count(len(warnings), 'warning')} and {count(len(found.assumptions), 'assumed value')}"
        print(*sources.describe(warnings, "warning"), f"{file} is valid, with {notes}.", sep="\n")


def show_catalog(system: str | None, catalog: Path | None, server: str | None, *, as_json: bool) -> None:
    sources = read_sources(None, catalog, server)
    with sources.explained(), planner_at(server) as planner:
        whole = planner.get_catalog(sources.catalog)
    print(catalog_entry(whole, system, as_json=as_json))


def export(file: Path, catalog: Path | None, out: Path | None, format: Literal["mps", "lp"]) -> None:
    from fleetplan.solver import export_model

    sources = read_sources(file, catalog, None)
    if out:
        with told_by_flag("--out"):
            check_file(out, "model", sources.files, replacing())
    with sources.explained(), planner_at(None):
        text = export_model(sources.problem, format, catalog=sources.catalog)
    if out is None:
        print(text, end="")
        return
    with told_by_flag("--out"):
        save_file(out, text.encode("ascii"), "model", sources.files, replacing())
