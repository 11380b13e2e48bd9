"""A plan as one HTML page that needs no network. Each section is a template, listed in `page.html`."""

import jinja2

from fleetplan.report import (
    assumed,
    books,
    changes,
    comparison,
    deals,
    frontier,
    listings,
    looks,
    outlook,
    questions,
    stress,
    workloads,
)
from fleetplan.report.charts import MOST_HALLS, Charts
from fleetplan.report.facts import commitments, figures, names, wording
from fleetplan.report.render.html import risk_charts
from fleetplan.report.render.html.drawing import panels
from fleetplan.report.render.html.timeline import timeline
from fleetplan.report.render.html.tornado import tornado
from fleetplan.schema import words
from fleetplan.v1 import Plan

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader(__name__, "templates"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.globals |= {
    "assumed": assumed,
    "books": books,
    "changes": changes,
    "commitments": commitments,
    "comparison": comparison,
    "deals": deals,
    "figures": figures,
    "frontier": frontier,
    "outlook": outlook,
    "stress": stress,
    "risk_charts": risk_charts,
    "listings": listings,
    "looks": looks,
    "names": names,
    "questions": questions,
    "wording": wording,
    "workloads": workloads,
    "words": words,
    "panels": panels,
    "timeline": timeline,
    "tornado": tornado,
    "MOST_HALLS": MOST_HALLS,
}


def report_of(plan: Plan) -> str:
    detail = outlook.in_detail(plan)
    return _TEMPLATES.get_template("page.html").render(plan=plan, detail=detail, charts=Charts(detail))
