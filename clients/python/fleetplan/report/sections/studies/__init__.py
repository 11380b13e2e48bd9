"""What each study found. To report a study, add a module here that defines a `STUDY`."""

import importlib
import pkgutil
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

from google.protobuf.message import Message

from fleetplan.report.blocks import Section
from fleetplan.report.facts import wording
from fleetplan.schema.words import count, money
from fleetplan.v1 import Plan, StudyResponse


def _cost_and_proof(plan: Plan) -> str:
    """What a plan costs and how well that is proven, or else why there is none."""
    if plan.HasField("summary"):
        cost = money(plan.summary.npv_cost, plan.currency_code)
        mean = "mean " if plan.scenarios else ""
        return f"The plan's {mean}net present cost is {cost}. {wording.proof(plan)}"
    if plan.conflicts and wording.is_given(plan):
        return f"Your plan breaks {count(len(plan.conflicts), 'limit')}. Mend it, and ask again."
    if plan.conflicts:
        return "As it stands, no plan keeps every limit. `fleetplan plan` gives the remedies."
    return wording.no_plan_with_advice(plan)


class StudySections(NamedTuple):
    """How a study is reported."""

    response: type[Message]
    # The sections for what the study added to a plan. A plan that it was not run on gets none.
    findings: Callable[[Plan], list[Section]] = lambda plan: []
    # The plan's tables that those sections lay out. Every other table gets a plain sheet.
    tables: tuple[str, ...] = ()
    # The sentences that go before the findings on the screen. With none, the plan's summary is shown.
    opening: Callable[[Plan], str] = _cost_and_proof
    # Whether the findings go before the plan's own topics in a file, and not after them.
    leads: bool = False
    # All that is printed of a response, for a study whose answer is not a plan.
    own_text: Callable[[Any], list[Section]] | None = None
    # The name of each of a response's `variants`, for a study that gives whole plans beside the base.
    variant_names: Callable[[Any], list[str]] = lambda response: []
    # Whether a response lacks the findings that its command promises. The command then exits with 4.
    lacks_findings: Callable[[Any], bool] = lambda response: False


@cache
def all_studies() -> list[StudySections]:
    """The `STUDY` of each module here, in the order in which the API lists the studies."""
    modules = [
        importlib.import_module(f"{__name__}.{module.name}") for module in pkgutil.iter_modules(__path__)
    ]
    order = [field.message_type for field in StudyResponse.DESCRIPTOR.fields]
    return sorted(
        (module.STUDY for module in modules), key=lambda study: order.index(study.response.DESCRIPTOR)
    )


def study_of(answer: Message) -> StudySections | None:
    """The study whose response this is. A plain plan has none."""
    return next((study for study in all_studies() if isinstance(answer, study.response)), None)
