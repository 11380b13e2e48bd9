"""Checks and runs the request of any study."""

import math
import time
from dataclasses import replace
from typing import Any

from google.protobuf.message import Message

from fleetplan.schema.fields import fields_of, is_map, rule_of
from fleetplan.schema.outcomes import says_cut_short, study_status
from fleetplan.schema.studies import name_of, plan_in
from fleetplan.solver import studies
from fleetplan.solver.context import RunContext
from fleetplan.solver.inputs.resolve.catalog import laid_over
from fleetplan.solver.inputs.validate.fields import FieldChecker
from fleetplan.solver.inputs.validate.findings import Findings
from fleetplan.solver.inputs.validate.plans import check_cheaper, check_status
from fleetplan.solver.pipeline.prepare import prepare
from fleetplan.solver.pipeline.timing import DEFAULT_STUDY_SECONDS, limit_of
from fleetplan.solver.search import Clock
from fleetplan.solver.search.clock import stop_event
from fleetplan.v1 import Catalog, Overlay, Plan, PlanStatus, Problem, SolveOptions, StopReason

_CHECKED_ELSEWHERE = {kind.DESCRIPTOR for kind in (Catalog, Plan, Problem, SolveOptions)}


def run_study(request: Message, context: RunContext) -> Any:
    """The study's response. Its solves share its time limit, and what is left of it then is stopped."""
    check_own_fields(request)
    clock = Clock(_deadline_of(request, context), cancel=context.cancel)
    # A study shares out its time by estimates. If they fall short, it must still answer.
    with stop_event(clock) as stop:
        limited = replace(context, deadline=clock.stop_at, cancel=stop)
        response = getattr(studies, name_of(request))(request, limited)
    if stop.is_set() and not context.cancel.is_set():
        _blame_the_time_limit(request, response)
    if (plan := plan_in(response)) is not None:
        found_none = plan.status == PlanStatus.PLAN_STATUS_NO_PLAN_FOUND
        plan.study_status = study_status(is_cut_short=found_none or any(map(says_cut_short, plan.warnings)))
    return response


def _deadline_of(request: Any, context: RunContext) -> float:
    """When the study must end. A caller's own deadline takes the place of the default limit."""
    options = request.options if "options" in fields_of(request) else None
    default = DEFAULT_STUDY_SECONDS if context.deadline == math.inf else math.inf
    return min(context.deadline, time.monotonic() + limit_of(options, default))


def _blame_the_time_limit(request: Any, response: Any) -> None:
    """Corrects the reason of the solves that were stopped for time, and took that for a cancel."""
    plans = list(getattr(response, "variants", ()))
    was_stopped = "plan" in fields_of(request) and request.plan.stop_reason == StopReason.STOP_REASON_STOPPED
    if not was_stopped and (plan := plan_in(response)) is not None:
        plans.append(plan)
    for plan in plans:
        if plan.stop_reason == StopReason.STOP_REASON_STOPPED:
            plan.stop_reason = StopReason.STOP_REASON_TIME_LIMIT


def check_request(request: Any, catalog: Catalog) -> None:
    """Checks what can be told without solving, before a request queues. Raises InvalidInputError."""
    check_own_fields(request)
    fields = fields_of(request)
    if "catalog" in fields:
        catalog = laid_over(catalog, request.catalog)
    if "problem" in fields and request.HasField("problem"):
        prepare(request.problem, request.options if "options" in fields else None, catalog)


def check_own_fields(request: Message) -> None:
    """Checks the ranges and row limits in the protos, which cap the work. Raises InvalidInputError."""
    findings = Findings()
    _check_rows(request, "", findings)
    findings.raise_if_any()
    _OwnFields(findings).check(request, "")
    findings.raise_if_any()


class _OwnFields(FieldChecker):
    def check(self, message: Message, path: str) -> None:
        # An overlay's setting may hold a whole series, and so be longer than other text.
        if message.DESCRIPTOR not in _CHECKED_ELSEWHERE and not isinstance(message, Overlay):
            super().check(message, path)


def _check_rows(message: Message, prefix: str, findings: Findings) -> None:
    for field, value in message.ListFields():
        path = prefix + field.name
        most = rule_of(field).max_items
        if most and len(value) > most:
            description = f"It has {len(value):,} rows, and the limit is {most:,}. Ask for fewer at a time."
            findings.add("TOO_LARGE", path, description)
        elif isinstance(value, Plan):
            check_cheaper(value, path, findings)
            check_status(value, path, findings)
        elif field.message_type and field.message_type not in _CHECKED_ELSEWHERE and not is_map(field):
            for index, row in enumerate(value if field.is_repeated else [value]):
                _check_rows(row, f"{path}[{index}]." if field.is_repeated else f"{path}.", findings)
