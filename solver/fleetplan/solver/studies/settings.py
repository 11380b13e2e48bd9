"""Checks the fields that a study's request has of its own."""

from typing import TypeVar

from google.protobuf.message import Message

from fleetplan.solver.resolve.filler import Filler
from fleetplan.solver.validate.fields import FieldChecker
from fleetplan.solver.validate.findings import Findings

Request = TypeVar("Request", bound=Message)


def settings_of(request: Request) -> Request:
    """A copy with just its numbers, each in range and with its default. Raises InvalidInputError."""
    numbers = {field.name: value for field, value in request.ListFields() if not field.message_type}
    settings, findings = type(request)(**numbers), Findings()
    FieldChecker(findings).check(settings, "")
    findings.errors = [error for error in findings.errors if error.code != "MISSING"]
    findings.raise_if_any()
    Filler().defaults(settings, "")
    return settings
