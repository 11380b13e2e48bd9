"""`--overlay` and `--set`: reading them, and telling their errors by flag and file."""

import sys
from collections.abc import Sequence
from pathlib import Path

from fleetplan.cli.planners import Planner
from fleetplan.cli.sources import Sources, refusal
from fleetplan.files.overlay import OverlayFile
from fleetplan.schema.overlays import overlaid
from fleetplan.schema.paths import by_id
from fleetplan.v1 import InvalidInputError, Overlay, Problem


def overlay_from(file: Path, sources: Sources) -> Overlay:
    """The file joins the sources, so that nothing is written over it."""
    read = OverlayFile(file)
    sources.others += read.files
    if read.errors:
        raise refusal([f"{read.place(row)}: {row.description}" for row in read.errors])
    for line in read.warning_lines():
        print(line, file=sys.stderr)
    return read.overlay


def lay_over_sources(
    sources: Sources, planner: Planner, files: Sequence[Path], settings: Sequence[str]
) -> None:
    """Change the problem by each file in turn, and then by the settings.

    A fault that the problem had before is raised as its own, for `sources.explained` to place.
    """
    layers = [(str(file), overlay_from(file, sources)) for file in files]
    layers += [("--set", Overlay(set=settings))] * bool(settings)
    if not layers:
        return

    def fill(problem: Problem) -> Problem:
        found = planner.validate(problem, catalog=sources.catalog)
        if not found.errors:
            return found.resolved_problem
        before = planner.validate(sources.problem, catalog=sources.catalog).errors
        if own := [error for error in found.errors if error in before]:
            raise InvalidInputError(own)
        names = " and ".join(name for name, _ in layers)
        raise refusal(
            [f"With {names}: {by_id(problem, row.field)}: {row.description}" for row in found.errors]
        )

    changed = sources.problem
    for name, overlay in layers:
        try:
            changed = overlaid(changed, overlay, fill)
        except InvalidInputError as invalid:
            if not invalid.errors[0].field.startswith("overlay"):
                raise
            raise refusal([f"{name}: {row.description}" for row in invalid.errors]) from None
    fill(changed)
    sources.problem.CopyFrom(changed)
