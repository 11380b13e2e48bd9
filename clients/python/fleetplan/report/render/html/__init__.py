"""Renders sections as one HTML page, which has no scripts and needs no network."""

from collections.abc import Iterable, Mapping

import jinja2
from markupsafe import Markup

from fleetplan.report import blocks, charts, column
from fleetplan.report.blocks import Charts, Medium, Section
from fleetplan.report.render.html.panels import panels
from fleetplan.report.render.html.timeline import timeline
from fleetplan.report.render.html.tornado import tornado
from fleetplan.schema import words

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader(__name__, "templates"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.tests["a"] = isinstance
_TEMPLATES.globals |= {"blocks": blocks, "charts": charts, "column": column, "words": words}


def render(sections: Iterable[Section], currency: str, title: str, footer: str) -> str:
    """The page. Its first section goes under the title."""
    page = _TEMPLATES.get_template("page.html")
    content = fragment(sections, currency)
    return words.escaped(page.render(content=content, style=stylesheet(), title=title, footer=footer))


def fragment(sections: Iterable[Section], currency: str, pages: Mapping[str, str] | None = None) -> Markup:
    """The sections as part of a page. `pages` has the address of each anchor that is on another page."""
    shown = blocks.shown_in(sections, Medium.PAGE)
    template = _TEMPLATES.get_template("sections.html")
    return Markup(template.render(sections=shown, currency=currency, pages=pages or {}, svg=_svg).strip())


def stylesheet() -> Markup:
    return Markup(_TEMPLATES.get_template("style.css").render())


def _svg(block: Charts, currency: str) -> Markup:
    drawings = [timeline(chart) for chart in block.charts if isinstance(chart, charts.TimelineChart)]
    drawings += [tornado(chart, currency) for chart in block.charts if isinstance(chart, charts.Tornado)]
    plots = (charts.BarChart, charts.FanChart, charts.ScatterChart)
    if side_by_side := [chart for chart in block.charts if isinstance(chart, plots)]:
        drawings.append(panels(side_by_side, block.height))
    return Markup().join(drawings)
