"""The list of projects, and the pages about a whole project."""

from starlette.responses import Response

from fleetplan import v1
from fleetplan.schema.tables import table_names
from fleetplan.server.web.uploading import EXAMPLES
from fleetplan.server.web.visit import Visit, go_to

_RECENT_EVENTS = 6
_USUAL_TABLES = ("summary", "orders", "rentals", "periods", "site_usage", "ledger", "budgets")


async def home(visit: Visit) -> Response:
    found = await visit.ask(v1.ListProjectsRequest())
    return visit.page("home", projects=found.projects, examples=EXAMPLES)


async def overview(visit: Visit) -> Response:
    project = await visit.project()
    found = await visit.ask(v1.ListProjectEventsRequest(project=project.id, page_size=_RECENT_EVENTS))
    return visit.page("project", project=project, events=found.events)


async def history(visit: Visit) -> Response:
    project = await visit.project()
    case = visit.text("case")
    found = await visit.ask(
        v1.ListVersionsRequest(project=project.id, case_name=case, before=visit.number("before"))
    )
    return visit.page(
        "history", project=project, case=case, versions=found.versions, next_before=found.next_before
    )


async def log(visit: Visit) -> Response:
    project = await visit.project()
    found = await visit.ask(v1.ListProjectEventsRequest(project=project.id, before=visit.number("before")))
    return visit.page("log", project=project, events=found.events, next_before=found.next_before)


async def addresses(visit: Visit) -> Response:
    others = [name for name in table_names() if name not in _USUAL_TABLES]
    origin = str(visit.request.base_url).rstrip("/")
    return visit.page(
        "addresses", project=await visit.project(), origin=origin, tables=_USUAL_TABLES, others=others
    )


async def delete(visit: Visit) -> Response:
    await visit.ask(v1.DeleteProjectRequest(project=visit.text("project")))
    return go_to("/")
