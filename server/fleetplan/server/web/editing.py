"""Editing a version's problem in tables, and saving the next version of its case."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from starlette.responses import Response

from fleetplan import v1
from fleetplan.schema.edits import commute, overlays_between
from fleetplan.server.calls import CallError, Code
from fleetplan.server.status import invalid
from fleetplan.server.web.grids import Grid, files_of, grids_of
from fleetplan.server.web.versions import version_page
from fleetplan.server.web.visit import Visit, address_of, go_to, sentences_of
from fleetplan.server.web.what_ifs import unused_name

_MOST_CELLS = 20_000  # A browser is slow with more fields.
_LONG_SEARCH_SECONDS = 600


def next_version(
    visit: Visit, found: v1.GetVersionResponse, overlays: Sequence[v1.Overlay] = ()
) -> v1.SaveVersionRequest:
    """The request that saves a version again in its own case, with more changes. A what-if stays one."""
    version = found.version
    return v1.SaveVersionRequest(
        project=visit.text("project"),
        case_name=version.case_name,
        expected_version=visit.number("expected"),
        note=visit.text("note"),
        problem=None if version.base_version else found.problem,
        base_version=version.base_version,
        overlays=[*version.overlays, *overlays],
        options=version.options,
    )


async def saved_and_shown(visit: Visit, request: v1.SaveVersionRequest) -> Response:
    """Saves a version, and goes to its plan."""
    project = await visit.ask(v1.GetProjectRequest(project=request.project))
    return go_to(address_of(project.project.id, (await visit.ask(request)).version))


async def plan_again(visit: Visit) -> Response:
    """Saves the version anew: with a remedy, over its base's newest version, or with more time."""
    found = await visit.version()
    request = next_version(visit, found)
    if visit.text("remedy"):
        remedy = dict(enumerate(found.remedies, 1)).get(visit.number("remedy"))
        if remedy is None:
            raise CallError(Code.NOT_FOUND, "This version has no such remedy.")
        request.overlays.append(remedy.overlay)
        request.note = f"Remedy: {remedy.name}"[:1000]
    elif base := visit.number("base"):
        request.base_version, request.note = base, f"Laid over version {base}"
    else:
        request.options.time_limit.seconds = _LONG_SEARCH_SECONDS
        request.note = "Planned again"
    return await saved_and_shown(visit, request)


async def inputs(visit: Visit) -> Response:
    found = await visit.version()
    return await _editor(visit, found, await _grids(visit, found))


async def save(visit: Visit) -> Response:
    found = await visit.version()
    grids = await _grids(visit, found)
    for grid in grids:
        _fill_in(grid, visit)
    try:
        read: v1.ReadUploadResponse = await visit.ask(v1.ReadUploadRequest(files=files_of(grids)))
        if read.errors:
            return await _editor(visit, found, grids, _placed(read.errors, grids))
        edits = await visit.in_worker(partial(overlays_between, found.problem, read.problem), read.problem)
        try:
            return await _save(visit, found, read.problem, edits)
        except CallError as error:
            if error.code != Code.ABORTED:
                raise
            return await _conflict(visit, found, grids, edits)
    except (CallError, v1.InvalidInputError) as error:
        return await _editor(visit, found, grids, sentences_of(error))


async def _save(
    visit: Visit, found: v1.GetVersionResponse, edited: v1.Problem, edits: list[v1.Overlay]
) -> Response:
    project, version = await visit.project(), found.version
    if visit.text("save_as") == "what-if" or visit.text(
        "name"
    ):  # Enter in that name presses the other button.
        if not edits:
            raise invalid("MISSING", "overlays", "Nothing is changed yet. Change a cell first.")
        request = v1.SaveVersionRequest(
            project=project.id,
            case_name=unused_name(
                visit.text("name") or "What-if", (case.case_name for case in project.cases)
            ),
            note=visit.text("note"),
            base_version=version.number,
            overlays=edits,
            options=version.options,
        )
        what_if = (await visit.ask(request)).version
        return go_to(f"{address_of(project.id, version, 'what-if')}?with={what_if.number}")
    if onto := visit.number("onto"):
        request = next_version(visit, await visit.version(str(onto)), edits)
        request.expected_version = onto
        return await saved_and_shown(visit, request)
    if version.base_version:
        request = next_version(visit, found, edits)
    else:
        request = next_version(visit, found)
        request.problem.CopyFrom(edited)
    request.expected_version = visit.number("instead_of") or version.number
    return await saved_and_shown(visit, request)


async def _conflict(
    visit: Visit, found: v1.GetVersionResponse, grids: list[Grid], mine: list[v1.Overlay]
) -> Response:
    """The editor with all that was typed, and with what somebody else has saved meanwhile."""
    newest = await visit.version(found.version.case_name)
    theirs = await visit.in_worker(partial(overlays_between, found.problem, newest.problem), newest.problem)
    are_apart = await visit.in_worker(partial(commute, found.problem, mine, theirs), found.problem)
    conflict = {"version": newest.version, "theirs": theirs, "mine": mine, "are_apart": are_apart}
    return await _editor(
        visit, found, grids, ["Nothing was saved yet. Your edits are still below."], conflict=conflict
    )


async def _editor(
    visit: Visit,
    found: v1.GetVersionResponse,
    grids: list[Grid],
    errors: Sequence[str] = (),
    conflict: Any = None,
) -> Response:
    is_too_large = sum(len(row) for grid in grids for row in grid.rows) > _MOST_CELLS
    return await version_page(
        visit,
        found,
        "inputs",
        errors,
        tab="inputs",
        grids=[] if is_too_large else grids,
        typed=visit.text,
        conflict=conflict,
    )


async def _grids(visit: Visit, found: v1.GetVersionResponse) -> list[Grid]:
    return await visit.in_worker(
        partial(grids_of, found.problem, found.plan.provenance.problem), found.problem
    )


def _fill_in(grid: Grid, visit: Visit) -> None:
    """Puts what was typed in place of a grid's rows. The form has its cells in order, under one name."""
    header = grid.rows[0]
    cells = [str(cell) for cell in visit.form.getlist(f"cells:{grid.name}")]
    if not cells or len(cells) % len(header):
        raise CallError(
            Code.INVALID_ARGUMENT, "The form does not fit this version's tables. Open them again."
        )
    grid.rows = [header, *(cells[start : start + len(header)] for start in range(0, len(cells), len(header)))]


def _placed(errors: Sequence[v1.FileRemark], grids: list[Grid]) -> list[str]:
    """Gives each error to its cell or its row, and says what is wrong for the top of the page."""
    by_file = {f"{grid.name}.csv": grid for grid in grids}
    sentences: dict[str, None] = {}
    for error in errors:
        grid = by_file.get(error.file)
        if grid and error.row > 1:
            grid.faults.setdefault((error.row, error.column), []).append(error.description)
        where = error.field or (grid.title if grid else "")
        sentences[f"{where}: {error.description}" if where else error.description] = None
    return list(sentences)
