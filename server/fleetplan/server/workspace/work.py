"""The workspace's work that is no solve, but that must still run in a worker."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

from fleetplan import report, v1
from fleetplan.files import SaveError, write_plan, write_problem
from fleetplan.files.forecast import ForecastFile
from fleetplan.files.reading import FileError
from fleetplan.files.uploads import opened
from fleetplan.schema.edits import remedy_overlay
from fleetplan.schema.overlays import as_overlay_error, overlaid
from fleetplan.server.status import invalid
from fleetplan.solver import get_catalog
from fleetplan.solver.pipeline.finish import is_made_for
from fleetplan.solver.pipeline.prepare import prepare, validation_of
from fleetplan.solver.studies.shared.comparison import compare_plans

PLAN_FILES = (report.PAPER, report.WORKBOOK)
PROBLEM_FILES = ("problem.xlsx", "problem.yaml")


def read_upload(request: v1.ReadUploadRequest, catalog: v1.Catalog | None) -> v1.ReadUploadResponse:
    """The problem in some files if it is valid, and otherwise every error at its place."""
    if request.HasField("forecast_for"):
        _check_horizon(request.forecast_for.horizon)
    with opened(request) as upload:
        try:
            document = upload.read(catalog or v1.Catalog())
        except FileError as error:
            return v1.ReadUploadResponse(errors=[upload.remark(error.place, str(error))])
        problem = document.message
        if not isinstance(document, ForecastFile):
            is_whole = document.can_be_validated
        elif is_whole := not document.errors:
            problem = overlaid(request.forecast_for, document.overlay, lambda given: given)
        found = validation_of(problem, catalog) if is_whole else v1.ValidateProblemResponse()
        errors = upload.remarks(document, document.with_own_errors(found.errors))
        return v1.ReadUploadResponse(
            problem=None if errors else problem,
            mapping=upload.mapping,
            errors=errors,
            warnings=upload.remarks(document, [*document.warnings, *found.warnings]),
            excerpts=upload.excerpts(errors),
        )


def _check_horizon(horizon: v1.Horizon) -> None:
    """Raises InvalidInputError unless a forecast can be read into this horizon's periods."""
    errors = validation_of(v1.Problem(horizon=horizon), None).errors
    if own := [row for row in errors if row.field.startswith("problem.horizon")]:
        for row in own:
            row.field = row.field.replace("problem", "forecast_for", 1)
        raise v1.InvalidInputError(own)


def with_overlays(
    problem: v1.Problem, overlays: Sequence[v1.Overlay], catalog: v1.Catalog | None
) -> v1.Problem:
    """The problem with each overlay laid over it in turn. Raises InvalidInputError unless that is valid."""
    whole_catalog = get_catalog(catalog)

    def filled(partly: v1.Problem) -> v1.Problem:
        try:
            return prepare(partly, None, whole_catalog).problem
        except v1.InvalidInputError as error:
            raise v1.InvalidInputError(
                as_overlay_error(row, partly, "overlays") for row in error.errors
            ) from None

    for index, overlay in enumerate(overlays):
        problem = overlaid(problem, overlay, filled, f"overlays[{index}]")
    filled(problem)
    return problem


def problem_to_study(problem: v1.Problem, plan: v1.Plan, catalog: v1.Catalog | None) -> v1.Problem:
    """The problem as it was saved, or as its plan has it if the catalog or the defaults have changed since.

    A study would otherwise make a new plan, and its findings would not be about the version's own.
    """
    is_unchanged = is_made_for(prepare(problem, None, get_catalog(catalog)), plan)
    return problem if is_unchanged else plan.provenance.problem


def remedies_of(problem: v1.Problem, plan: v1.Plan) -> list[v1.WhatIf]:
    """Each remedy as an overlay. One for a single scenario is in that scenario's figures, and is left out."""
    return [
        v1.WhatIf(name=row.description, overlay=remedy_overlay(row.changes, problem, plan.provenance.problem))
        for conflict in plan.conflicts
        for row in conflict.remedies
        if row.changes and not conflict.scenarios
    ]


def differences_between(plans: Sequence[v1.Plan]) -> list[v1.Variant]:
    first, *others = plans
    return [v1.Variant(), *compare_plans(first, others)]


def file_of(name: str, content: v1.Plan | v1.Problem) -> bytes:
    """One of PLAN_FILES or PROBLEM_FILES."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, name)
        try:
            if isinstance(content, v1.Plan):
                write_plan(content, path)
            else:
                write_problem(content, path)
        except SaveError as error:
            raise invalid("TOO_LARGE", "name", str(error).replace(f"{folder}/", "")) from None
        return path.read_bytes()
