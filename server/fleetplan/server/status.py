"""Turns the solver's errors into gRPC statuses."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any, TypeAlias

import grpc
from google.rpc import code_pb2, error_details_pb2, status_pb2

from fleetplan.solver import SolverError
from fleetplan.v1 import Diagnostic, InvalidInputError
from fleetplan.v1.words import count

Context: TypeAlias = "grpc.aio.ServicerContext[Any, Any]"

# Past 8 KB of metadata, clients fail the call with RESOURCE_EXHAUSTED at random.
_MOST_DETAIL_BYTES = 5000
_MOST_MESSAGE_BYTES = 200


@asynccontextmanager
async def reported(context: Context) -> AsyncIterator[None]:
    try:
        yield
    except InvalidInputError as invalid:
        status = _bad_request(invalid.errors)
        details = (("grpc-status-details-bin", status.SerializeToString()),)
        await context.abort(grpc.StatusCode.INVALID_ARGUMENT, status.message, details)
    except SolverError as error:
        await context.abort(grpc.StatusCode.INTERNAL, _clipped(str(error)))


def _clipped(text: str) -> str:
    return text.encode()[:_MOST_MESSAGE_BYTES].decode(errors="ignore")


def _bad_request(errors: list[Diagnostic]) -> status_pb2.Status:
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
    message = _clipped(f"{count(len(errors), 'error')}. {errors[0].field}: {errors[0].description}")
    status = status_pb2.Status(code=code_pb2.INVALID_ARGUMENT, message=message)
    status.details.add().Pack(request)
    return status
