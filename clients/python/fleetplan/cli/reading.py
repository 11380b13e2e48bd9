"""Reads a command's problem and catalog, and lays `--overlay` and `--set` over the problem."""

from contextlib import suppress
from pathlib import Path

from fleetplan.cli.command import Command
from fleetplan.cli.exits import CommandError
from fleetplan.cli.input_files import InputFiles, refusal
from fleetplan.cli.planners import Planner, planner_for
from fleetplan.files import read_plan
from fleetplan.schema.overlays import overlaid
from fleetplan.schema.paths import by_id
from fleetplan.v1 import InvalidInputError, Overlay, Problem


def read_inputs(command: Command, file: Path | None = None) -> InputFiles:
    """The problem in `file` and the command's catalog. Raises CommandError if either cannot be read."""
    inputs = InputFiles(file, command.catalog)
    inputs.warn()
    if inputs.errors():
        if file:
            _refuse_a_plan(file, inputs)
        with inputs.reporting_errors():
            if inputs.can_be_validated:  # What could be read is checked too, so that all errors come at once.
                with planner_for(command) as planner:
                    planner.get_catalog(inputs.catalog)
                    errors = planner.validate(inputs.problem, catalog=inputs.catalog).errors if file else []
                raise InvalidInputError(errors)
    if layers := read_layers(inputs, command.overlays, command.settings):
        with inputs.reporting_errors(), planner_for(command) as planner:
            inputs.problem.CopyFrom(_with_layers(inputs, layers, planner))
    return inputs


def read_layers(
    inputs: InputFiles, overlays: list[Path] | None, settings: list[str] | None
) -> list[tuple[str, Overlay]]:
    """The overlay of each `--overlay` file and last that of `--set`, each with its name for errors."""
    layers = [(str(file), inputs.read_overlay(file)) for file in overlays or ()]
    if settings:
        layers.append(("--set", Overlay(set=settings)))
    return layers


def _refuse_a_plan(file: Path, inputs: InputFiles) -> None:
    """Says so plainly if the file that could not be read as a problem is a plan."""
    with suppress(InvalidInputError):
        if file.suffix.lower() == ".json" and read_plan(file).status:
            remedy = f"Give the problem, or use `fleetplan show {file}`."
            raise CommandError(f"{file} is a plan, not a problem. {remedy}")
    faulty = {error.field for error in inputs.errors()}
    if not inputs.problem.workloads and faulty & {"problem.orders", "problem.rentals"}:
        raise CommandError(f"{file} is a plan, not a problem. Give the problem first, and then the plan.")


def _with_layers(inputs: InputFiles, layers: list[tuple[str, Overlay]], planner: Planner) -> Problem:
    """The problem with each layer over it in turn. A fault that it had before is raised as its own."""

    def fill(problem: Problem) -> Problem:
        found = planner.validate(problem, catalog=inputs.catalog)
        if not found.errors:
            return found.resolved_problem
        before = planner.validate(inputs.problem, catalog=inputs.catalog).errors
        if own := [error for error in found.errors if error in before]:
            raise InvalidInputError(own)
        names = " and ".join(name for name, _ in layers)
        raise refusal(
            [f"With {names}: {by_id(problem, row.field)}: {row.description}" for row in found.errors]
        )

    changed = inputs.problem
    for name, overlay in layers:
        try:
            changed = overlaid(changed, overlay, fill)
        except InvalidInputError as invalid:
            if not invalid.errors[0].field.startswith("overlay"):
                raise
            raise refusal([f"{name}: {row.description}" for row in invalid.errors]) from None
    fill(changed)
    return changed
