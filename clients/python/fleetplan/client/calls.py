"""What the sync and async clients share: channel settings, and gRPC errors as Python ones."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import grpc
from google.rpc import error_details_pb2, status_pb2

from fleetplan.v1 import Diagnostic, InvalidInputError

DEFAULT_ADDRESS = "127.0.0.1:50051"
CHANNEL_OPTIONS = (("grpc.max_receive_message_length", -1),)  # A large plan passes gRPC's default of 4 MiB.


class ServiceError(Exception):
    """A call failed for a reason other than bad input. `code` is its gRPC status."""

    def __init__(self, code: grpc.StatusCode, message: str) -> None:
        super().__init__(code, message)
        self.code, self.message = code, message

    def __str__(self) -> str:
        return self.message


@contextmanager
def translated(address: str) -> Iterator[None]:
    try:
        yield
    except grpc.RpcError as error:
        if error.code() == grpc.StatusCode.INVALID_ARGUMENT and (errors := _field_errors(error)):
            raise InvalidInputError(errors) from None
        message = f"{error.code().name}: {error.details()}"
        if error.code() == grpc.StatusCode.UNAVAILABLE:
            message = (
                f"No fleetplan server answers at {address}. Check the address, or start `fleetplan serve`."
            )
        raise ServiceError(error.code(), message) from error


def _field_errors(error: Any) -> list[Diagnostic]:
    metadata = {key: value for key, value in error.trailing_metadata() or ()}  # noqa: C416 (aio's is no dict)
    request = error_details_pb2.BadRequest()
    for detail in status_pb2.Status.FromString(metadata.get("grpc-status-details-bin", b"")).details:
        detail.Unpack(request)
    return [
        Diagnostic(code=row.reason, field=row.field, description=row.description)
        for row in request.field_violations
    ]
