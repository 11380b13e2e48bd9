"""Turns whatever went wrong into the error that a caller gets."""

import errno
import logging

from google.protobuf.message import Message
from google.rpc import error_details_pb2

from fleetplan.runtime import OverCapError, WorkerLostError
from fleetplan.schema.words import count
from fleetplan.server.calls import CallError, Code
from fleetplan.solver import SolverError
from fleetplan.solver.inputs.validate.fields import FieldChecker
from fleetplan.solver.inputs.validate.findings import Findings
from fleetplan.v1 import Diagnostic, InvalidInputError

# Past 8 KB of metadata, clients fail the call with RESOURCE_EXHAUSTED at random.
_MOST_DETAIL_BYTES = 5000
_SHORTAGES = (errno.EMFILE, errno.ENFILE, errno.ENOMEM, errno.ENOBUFS, errno.EAGAIN, errno.ENOSPC)
_log = logging.getLogger(__name__)


def call_error(error: Exception) -> CallError:
    match error:
        case CallError():
            return error
        case InvalidInputError():
            return _bad_request(error.errors)
        case OverCapError():
            return CallError(Code.RESOURCE_EXHAUSTED, str(error))
        case WorkerLostError():
            return CallError(Code.ABORTED, "Workers keep dying on this problem. It may need more memory.")
        case SolverError():
            return CallError(Code.INTERNAL, str(error))
        case OSError() if is_shortage(error):
            _log.warning("short of resources", extra={"reason": error.strerror})
            message = f"The server is short of resources: {error.strerror}. Try again soon."
            return CallError(Code.UNAVAILABLE, message, retry_seconds=1)
    _log.error("unexpected error", exc_info=error)
    return CallError(Code.INTERNAL, f"The server failed with {type(error).__name__}. Its log says where.")


def is_shortage(error: BaseException) -> bool:
    """Whether the machine lacked open files, memory, processes or disk, which may soon pass."""
    return isinstance(error, OSError) and error.errno in _SHORTAGES


def invalid(code: str, field: str, description: str) -> InvalidInputError:
    return InvalidInputError([Diagnostic(code=code, field=field, description=description)])


def check_fields(request: Message) -> None:
    """Holds a request's fields to their rules in the protos. Raises InvalidInputError."""
    findings = Findings()
    FieldChecker(findings).check(request, "")
    findings.raise_if_any()


def _bad_request(errors: list[Diagnostic]) -> CallError:
    request = error_details_pb2.BadRequest()
    for shown, error in enumerate(errors):
        violation = request.field_violations.add(
            field=error.field, description=error.description, reason=error.code
        )
        if request.ByteSize() > _MOST_DETAIL_BYTES:
            violation.field, violation.reason = "problem", "MORE_ERRORS"
            violation.description = (
                f"{count(len(errors) - shown, 'more error')}. ValidateProblem lists them all."
            )
            break
    message = f"{count(len(errors), 'error')}. {errors[0].field}: {errors[0].description}"
    return CallError(Code.INVALID_ARGUMENT, message, request)
