"""Reads the fields that the requests of most studies have."""

from typing import Any, TypeVar

from google.protobuf.message import Message

from fleetplan.solver.context import RunContext
from fleetplan.solver.inputs.resolve.assumptions import Assumptions
from fleetplan.solver.inputs.resolve.catalog import laid_over
from fleetplan.solver.pipeline.prepare import Prepared, prepare
from fleetplan.v1 import Plan

Request = TypeVar("Request", bound=Message)


def prepare_request(request: Any, context: RunContext) -> Prepared:
    """The request's problem and options, filled in from its own catalog on top of the context's."""
    return prepare(request.problem, request.options, laid_over(context.catalog, request.catalog))


def given_plan(request: Any) -> Plan | None:
    return request.plan if request.HasField("plan") else None


def with_defaults(request: Request) -> Request:
    """The request's own plain fields, with their defaults filled in."""
    plain = {field.name: value for field, value in request.ListFields() if not field.message_type}
    settings = type(request)(**plain)
    Assumptions().defaults(settings, "")
    return settings
