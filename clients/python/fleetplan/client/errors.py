"""gRPC errors as Python ones, and after which of them a watch tries again."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import grpc
from google.rpc import error_details_pb2, status_pb2

from fleetplan.v1 import Diagnostic, InvalidInputError

_SECONDS_OF_OUTAGE = 300


class ServiceError(Exception):
    """A call failed for a reason other than bad input. `code` is its gRPC status.

    `retry_seconds` is how long the server asks you to wait, if it is worth trying again. `request_id` finds
    the call in the server's log.
    """

    def __init__(
        self, code: grpc.StatusCode, message: str, retry_seconds: float | None = None, request_id: str = ""
    ) -> None:
        super().__init__(code, message, retry_seconds, request_id)
        self.code, self.message, self.retry_seconds, self.request_id = self.args

    def __str__(self) -> str:
        return str(self.message)


@contextmanager
def translated(address: str, *, tls: bool) -> Iterator[None]:
    """Turns a gRPC error in the block into InvalidInputError or ServiceError."""
    try:
        yield
    except grpc.RpcError as error:
        trailers = _trailers(error)
        status = status_pb2.Status.FromString(trailers.get("grpc-status-details-bin", b""))
        request = error_details_pb2.BadRequest()
        retry = error_details_pb2.RetryInfo()
        for detail in status.details:
            detail.Unpack(request if detail.Is(request.DESCRIPTOR) else retry)
        if request.field_violations:
            raise InvalidInputError(
                Diagnostic(code=row.reason, field=row.field, description=row.description)
                for row in request.field_violations
            ) from None
        message = f"{error.code().name}: {error.details()}"
        if error.code() == grpc.StatusCode.UNAVAILABLE and not status.code:
            message = f"No fleetplan server answers at {address}" + (
                f" over TLS. Check the address, the CA and any client certificate. ({error.details()})"
                if tls
                else ". Check the address and whether it needs TLS, or start `fleetplan serve`."
            )
        seconds = retry.retry_delay.ToMilliseconds() / 1000 if retry.HasField("retry_delay") else None
        raise ServiceError(error.code(), message, seconds, trailers.get("x-request-id", "")) from error


def _trailers(error: Any) -> dict[str, Any]:
    return {key: value for key, value in error.trailing_metadata() or ()}  # noqa: C416 (aio's is no dict)


class WatchRetries:
    """Says when the watch of a job connects again: through an outage, once it has reached its server."""

    PAUSE_SECONDS = 0.25

    def __init__(self, timeout: float | None) -> None:
        self._due = None if timeout is None else time.monotonic() + timeout
        self._give_up_at: float | None = -math.inf

    def remaining(self) -> float | None:
        return None if self._due is None else max(self._due - time.monotonic(), 0)

    def note_success(self) -> None:
        self._give_up_at = None

    def should_retry(self, error: ServiceError) -> bool:
        if self._give_up_at is None:
            self._give_up_at = time.monotonic() + _SECONDS_OF_OUTAGE
        return error.code == grpc.StatusCode.UNAVAILABLE and time.monotonic() < self._give_up_at
