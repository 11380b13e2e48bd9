"""The pages' templates."""

from http import HTTPStatus
from typing import Any

import jinja2
from starlette.responses import HTMLResponse

from fleetplan.report.facts import projects
from fleetplan.schema import words

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("fleetplan.server.web"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.globals |= {"say": projects, "words": words, "user": None, "project": None, "errors": ()}


def page(template: str, status: int = HTTPStatus.OK, /, **values: Any) -> HTMLResponse:
    return HTMLResponse(_TEMPLATES.get_template(f"{template}.html").render(values), status)
