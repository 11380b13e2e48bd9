"""The form for a quick what-if, and cases side by side."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from http import HTTPStatus
from itertools import count
from urllib.parse import urlencode

from starlette.responses import Response

from fleetplan import v1
from fleetplan.schema.paths import selector_of
from fleetplan.server.calls import CallError
from fleetplan.server.status import invalid
from fleetplan.server.web import tabs
from fleetplan.server.web.versions import typed_number, version_page
from fleetplan.server.web.visit import Visit, address_of, go_to, sentences_of

_MOST_COMPARED = 4
_LONGEST_NAME = 90  # A case's has 100 characters, and this one may get a number.


async def form(visit: Visit, errors: Sequence[str] = ()) -> Response:
    """The form, and under it the what-if that it has just made, beside this version."""
    found = await visit.version()
    names = [str(found.version.number), visit.text("with")]
    versions = [found.version, (await visit.version(names[1])).version] if names[1] else []
    problem = found.problem
    return await version_page(
        visit,
        found,
        "what_if",
        errors,
        tab="what-if",
        typed=visit.text,
        workloads=[row.id for row in problem.workloads if row.demand],
        has_cloud=bool(problem.cloud_offers),
        compared=versions,
    )


async def save(visit: Visit) -> Response:
    project, found = await visit.project(), await visit.version()
    try:
        changes = list(_changes(visit, found.problem))
        if not changes:
            raise invalid("MISSING", "overlays", "Nothing is changed yet. Fill in at least one field.")
        name = visit.text("name") or ", ".join(dict.fromkeys(words for words, _ in changes))
        request = v1.SaveVersionRequest(
            project=project.id,
            case_name=unused_name(name[0].upper() + name[1:], (case.case_name for case in project.cases)),
            base_version=found.version.number,
            overlays=[v1.Overlay(set=[setting for _, setting in changes])],
            options=found.version.options,
        )
        saved = await visit.ask(request)
    except (CallError, v1.InvalidInputError) as error:
        return await form(visit, sentences_of(error))
    typed = {name: value for name, value in visit.form.items() if value and name not in ("name", "with")}
    query = urlencode({"with": saved.version.number, **typed})
    return go_to(f"{address_of(project.id, found.version, 'what-if')}?{query}")


def _changes(visit: Visit, problem: v1.Problem) -> Iterator[tuple[str, str]]:
    """Each setting that the form asks for, with the words for it in the what-if's name."""
    workload = visit.text("workload")
    if change := typed_number(visit, "demand_change"):
        rows = selector_of(workload) if workload else "[*]"
        yield f"{workload} demand {change:+g}%".strip(), f"workloads{rows}.demand*={1 + change / 100:.10g}"
    if change := typed_number(visit, "price_change"):
        tables = ["systems", "quotes"] if any(row.unit_price for row in problem.quotes) else ["systems"]
        for table in tables:
            yield f"prices {change:+g}%", f"{table}[*].unit_price*={1 + change / 100:.10g}"
        if any(row.lease_price_per_month for row in problem.quotes):
            yield f"prices {change:+g}%", f"quotes[*].lease_price_per_month*={1 + change / 100:.10g}"
    if change := typed_number(visit, "cloud_change"):
        yield f"cloud prices {change:+g}%", f"cloud_offers[*].price_per_gpu_hour*={1 + change / 100:.10g}"
    if months := typed_number(visit, "delay"):
        yield f"{months:g}-month delay", f"systems[*].delivery_delay_months+={months:g}"
    for line in filter(str.strip, visit.text("settings").splitlines()):
        yield "own settings", line.strip()


def unused_name(name: str, taken: Iterable[str]) -> str:
    """The name, with a number after it if that is needed to tell it from the others."""
    folded, name = {each.lower() for each in taken}, name[:_LONGEST_NAME].strip()
    names = (f"{name} ({number})" if number > 1 else name for number in count(1))
    return next(each for each in names if each.lower() not in folded)


async def compare(visit: Visit) -> Response:
    project = await visit.project()
    names = list(dict.fromkeys(visit.request.query_params.getlist("v")))
    if not 2 <= len(names) <= _MOST_COMPARED:
        errors = ["Choose two, three or four versions."] if names else []
        status = HTTPStatus.BAD_REQUEST if errors else HTTPStatus.OK
        return visit.page("compare", status, project=project, compared=[], errors=errors)
    return visit.page(
        "compare", project=project, compared=[(await visit.version(name)).version for name in names]
    )


async def comparison(visit: Visit) -> Response:
    """The part of a page that sets plans side by side. The proof of their differences can take a second."""
    request = v1.CompareVersionsRequest(
        project=visit.text("project"), versions=visit.request.query_params.getlist("v")
    )
    try:
        compared = await visit.ask(request)
    except (CallError, v1.InvalidInputError) as error:
        return visit.page("comparison", errors=sentences_of(error), content="")
    return visit.page(
        "comparison", content=await visit.in_worker(partial(tabs.comparison, compared), compared)
    )
