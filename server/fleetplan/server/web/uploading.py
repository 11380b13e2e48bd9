"""Starting from an example or from files, and bringing new files to a case."""

import base64
import binascii
from contextlib import suppress
from functools import partial
from http import HTTPStatus
from importlib import resources
from pathlib import PurePath

from starlette.datastructures import UploadFile
from starlette.responses import Response

from fleetplan import v1
from fleetplan.files.reading import Place
from fleetplan.files.uploads import MAPPING_FILE
from fleetplan.schema.edits import overlays_between
from fleetplan.server.access import digest_of
from fleetplan.server.calls import CallError, Code
from fleetplan.server.status import invalid
from fleetplan.server.web.editing import next_version, saved_and_shown
from fleetplan.server.web.mapping_form import fields_of, tables_in, with_answers, with_workbook
from fleetplan.server.web.visit import Visit, sentences_of
from fleetplan.server.web.what_ifs import unused_name
from fleetplan.solver.inputs.resolve.demand import unit_of_demand

EXAMPLES = {
    "enterprise": ("A $100M fleet", "Four halls, four workloads and three years of budgets."),
    "quotes": ("Three quotes", "Which GB300 quote to take, or whether to wait for Rubin."),
    "retrofit": ("Retrofit, build or rent", "An air-cooled hall is full, and demand will nearly triple."),
    "infeasible": ("Limits that collide", "No plan is possible. See what would mend it."),
}
_MOST_BYTES = 8 * 2**20  # The form that confirms them carries them again, a third larger.


async def start_from_example(visit: Visit) -> Response:
    if (example := visit.text("example")) not in EXAMPLES:
        raise CallError(Code.NOT_FOUND, "There is no such example.")
    name = f"{example}.yaml"
    file = v1.UploadedFile(
        name=name, content=resources.files(__package__).joinpath("examples", name).read_bytes()
    )
    read = await visit.ask(v1.ReadUploadRequest(files=[file]))
    projects = (await visit.ask(v1.ListProjectsRequest())).projects
    title = unused_name(EXAMPLES[example][0], (project.name for project in projects))
    return await _start_project(visit, title, read.problem, "From the example")


async def upload(visit: Visit) -> Response:
    """Reads files and shows what it made of them. Once that is confirmed, it saves and plans them."""
    found = await visit.version() if visit.text("version") else None
    request = v1.ReadUploadRequest(files=await _files(visit))
    read, errors = v1.ReadUploadResponse(), list[str]()
    try:
        if not request.files:
            raise invalid(
                "MISSING", "files", "No file was chosen. Choose a workbook, or drop one on the page."
            )
        request.mapping = await _mapping(visit, request)
        if found and visit.text("kind") == "forecast":
            request.forecast_for.CopyFrom(found.problem)
        read = await visit.ask(request)
        if visit.text("confirmed") and not read.errors:
            return await _save(
                visit, found, read.problem, f"From {', '.join(file.name for file in request.files)}"
            )
    except (CallError, v1.InvalidInputError) as error:
        errors = sentences_of(error)
    return await _confirmation(visit, found, request, read, errors)


async def _save(
    visit: Visit, found: v1.GetVersionResponse | None, problem: v1.Problem, source: str
) -> Response:
    note = visit.text("note") or source[:200]
    if found is None:
        return await _start_project(visit, visit.text("name"), problem, note)
    request = next_version(visit, found)
    request.note = note
    if found.version.base_version and visit.text("kind") == "forecast":
        request.overlays.extend(
            await visit.in_worker(partial(overlays_between, found.problem, problem), problem)
        )
    else:  # A whole new problem is no longer a change to any base.
        request.ClearField("overlays")
        request.base_version = 0
        request.problem.CopyFrom(problem)
    return await saved_and_shown(visit, request)


async def _start_project(visit: Visit, name: str, problem: v1.Problem, note: str) -> Response:
    project = (await visit.ask(v1.CreateProjectRequest(name=name))).project
    try:
        return await saved_and_shown(
            visit, v1.SaveVersionRequest(project=project.id, problem=problem, note=note)
        )
    except (CallError, v1.InvalidInputError):
        with suppress(CallError):  # Its name must be free for the next try.
            await visit.ask(v1.DeleteProjectRequest(project=project.id))
        raise


async def _confirmation(
    visit: Visit,
    found: v1.GetVersionResponse | None,
    request: v1.ReadUploadRequest,
    read: v1.ReadUploadResponse,
    errors: list[str],
) -> Response:
    project = await visit.project() if found else None
    cases, files = project.cases if project else (), request.files
    faults: dict[tuple[str, str, int, int], list[str]] = {}
    for error in read.errors:
        faults.setdefault((error.file, error.sheet, error.row, error.column), []).append(error.description)
    tables = await visit.in_worker(partial(tables_in, read.mapping), read)
    return visit.page(
        "upload",
        HTTPStatus.BAD_REQUEST if errors or read.errors else HTTPStatus.OK,
        project=project,
        version=found and found.version,
        newest=next((case for case in cases if found and case.case_name == found.version.case_name), None),
        name=visit.text("name") or (PurePath(files[0].name).stem if files else ""),
        files=[(file.name, base64.b64encode(file.content).decode()) for file in files],
        read=read,
        faults=faults,
        tables=tables,
        fields={table.table: fields_of(table.table) for table in tables},
        mapping_file=MAPPING_FILE,
        drafted="" if request.mapping else digest_of(read.mapping),
        unit_of_demand=unit_of_demand,
        place=lambda remark: str(Place(remark.file, remark.sheet, remark.row, remark.column)),
        letters=lambda column: str(Place(column=column)).lstrip(":"),
        typed=visit.text,
        errors=errors,
    )


async def _files(visit: Visit) -> list[v1.UploadedFile]:
    """The files that were just chosen, or else those that the form carries from the last step."""
    chosen = [file for file in visit.form.getlist("files") if isinstance(file, UploadFile) and file.filename]
    files = [v1.UploadedFile(name=file.filename or "", content=await file.read()) for file in chosen]
    if not files:
        try:
            carried = zip(visit.form.getlist("file_name"), visit.form.getlist("file_content"), strict=True)
            files = [
                v1.UploadedFile(name=str(name), content=base64.b64decode(str(text))) for name, text in carried
            ]
        except (binascii.Error, ValueError):
            raise CallError(
                Code.INVALID_ARGUMENT, "The files did not arrive whole. Upload them again."
            ) from None
    if sum(len(file.content) for file in files) > _MOST_BYTES:
        message = f"The files pass {_MOST_BYTES // 2**20} MiB. Copy the tables that matter to a new workbook."
        raise CallError(Code.INVALID_ARGUMENT, message)
    return files


async def _mapping(visit: Visit, request: v1.ReadUploadRequest) -> str:
    """The mapping as somebody corrected it, or none if it is to be drafted again from the files."""
    text = str(visit.form.get("mapping", "")).replace("\r\n", "\n")
    mapping = await visit.in_worker(partial(with_answers, text, _answers(visit)), request)
    if visit.text("redraft") or digest_of(mapping) == visit.text("drafted"):
        return ""
    if len(request.files) > 1:
        return mapping
    return await visit.in_worker(partial(with_workbook, mapping, request.files[0].name), request)


def _answers(visit: Visit) -> dict[int, str]:
    """The fields that were changed in the form, by their lines. One that was not leaves the text as it is."""
    answers = {}
    for line, was, answer in zip(*map(visit.form.getlist, ("line", "was", "fields")), strict=False):
        if answer != was and str(line).isdecimal():
            answers[int(str(line)[:9])] = str(answer)
    return answers
