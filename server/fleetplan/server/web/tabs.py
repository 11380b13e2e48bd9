"""A plan's report, divided among the tabs of a version's page. It is drawn in a worker."""

from markupsafe import Markup

from fleetplan import v1
from fleetplan.report.blocks import Medium, Section
from fleetplan.report.render.html import fragment
from fleetplan.report.sections import sections
from fleetplan.report.sections.projects import side_by_side

# The anchors of each tab's sections. A section with no anchor follows the one before it.
_ANCHORS = {
    "decision": ("variances", "purchase-orders", "firmness", "flexibility", "risks", "comparison"),
    "timeline": ("timeline", "fleet", "later-orders"),
    "demand": ("demand",),
    "halls": ("sites", "power"),
    "cash": ("cash", "spending", "accounts", "unit-costs", "deals"),
    "why": ("why", "limits", "alternatives", "what-if"),
    "risk": ("risk", "stress", "frontier", "rates"),
    "changes": ("changes",),
}
_OTHERS = "assumptions"
_OF_ONE_SCENARIO = ("timeline", "demand", "halls", "cash")
_TAB_OF = {anchor: tab for tab, anchors in _ANCHORS.items() for anchor in anchors}


def tab_of_plan(plan: v1.Plan, tab: str) -> Markup:
    whole = sections(plan, Medium.PAGE)
    pages = {section.anchor: _TAB_OF.get(section.anchor, _OTHERS) for section in whole}
    shown: list[Section] = []
    current = "decision"
    for section in whole:
        if section.anchor == "likeliest":
            shown += [section] if tab in _OF_ONE_SCENARIO else []
        elif section.anchor != "appendix":
            current = pages[section.anchor] if section.anchor else current
            shown += [section] if current == tab else []
    return fragment(shown, plan.currency_code, pages)


def comparison(compared: v1.CompareVersionsResponse) -> Markup:
    return fragment(side_by_side(compared), compared.plans[0].currency_code)
