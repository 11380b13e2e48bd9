"""One request and its answer, in place of ASGI's dictionaries."""

import base64
import json
import math
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from http import HTTPStatus
from typing import Any, TypeAlias

from google.protobuf.message import Message

from fleetplan.schema.json_codec import json_of
from fleetplan.server.access import bearer_digest, certified_by
from fleetplan.server.api import REQUEST_ID_HEADER, IncomingCall, request_id_of
from fleetplan.server.calls import CallError, Code

Event: TypeAlias = dict[str, Any]

_ALWAYS = {
    "cache-control": "no-store",  # Prices are confidential.
    "x-content-type-options": "nosniff",
    "cross-origin-resource-policy": "same-origin",
}
STATUSES = {
    Code.INVALID_ARGUMENT: HTTPStatus.BAD_REQUEST,
    Code.FAILED_PRECONDITION: HTTPStatus.BAD_REQUEST,
    Code.UNAUTHENTICATED: HTTPStatus.UNAUTHORIZED,
    Code.PERMISSION_DENIED: HTTPStatus.FORBIDDEN,
    Code.ALREADY_EXISTS: HTTPStatus.CONFLICT,
    Code.ABORTED: HTTPStatus.CONFLICT,
    Code.NOT_FOUND: HTTPStatus.NOT_FOUND,
    Code.UNIMPLEMENTED: HTTPStatus.NOT_FOUND,
    Code.RESOURCE_EXHAUSTED: HTTPStatus.TOO_MANY_REQUESTS,
    Code.UNAVAILABLE: HTTPStatus.SERVICE_UNAVAILABLE,
}


@dataclass
class Exchange:
    scope: Event
    receive: Callable[[], Awaitable[Event]]
    _send: Callable[[Event], Awaitable[None]]
    answer_headers: dict[str, str] = field(default_factory=_ALWAYS.copy)

    def __post_init__(self) -> None:
        self.method: str = self.scope["method"]
        self.path: str = self.scope["path"]
        self.headers = {
            name.decode(): value.decode(errors="replace") for name, value in self.scope["headers"]
        }
        # connectrpc fails on a header that is not UTF-8.
        self.scope["headers"] = [(name.encode(), value.encode()) for name, value in self.headers.items()]
        self.answer_headers[REQUEST_ID_HEADER] = request_id_of(self.headers.get(REQUEST_ID_HEADER, ""))

    def incoming(self, timeout: float | None = None) -> IncomingCall:
        return IncomingCall(
            transport="http",
            request_id=self.answer_headers[REQUEST_ID_HEADER],
            token_digest=bearer_digest(_as_bearer(self.headers.get("authorization", ""))),
            certified=certified_by(self.scope["state"]["certificate"]),
            timeout=timeout,
            connection=self.scope["state"]["connection"](),
        )

    async def send(self, event: Event) -> None:
        if event["type"] == "http.response.start":
            ours = [(name.encode(), value.encode()) for name, value in self.answer_headers.items()]
            event["headers"] = [*event.get("headers", ()), *ours]
        await self._send(event)

    async def answer(self, content_type: str, body: bytes, status: HTTPStatus = HTTPStatus.OK) -> None:
        self.answer_headers |= {"content-type": content_type, "content-length": str(len(body))}
        await self.send({"type": "http.response.start", "status": status.value})
        await self.send({"type": "http.response.body", "body": body})

    def note_failure(self, error: CallError) -> None:
        """Sets the headers that tell a plain HTTP client what to do next."""
        if error.retry_seconds is not None:
            self.answer_headers["retry-after"] = str(math.ceil(error.retry_seconds))
        if error.code == Code.UNAUTHENTICATED:
            self.answer_headers["www-authenticate"] = 'Basic realm="fleetplan", Bearer realm="fleetplan"'

    async def fail(self, error: CallError, status: HTTPStatus | None = None) -> None:
        """Answers with an error in Connect's form, so that a caller needs to read only one form."""
        self.note_failure(error)
        body = {"code": error.code.name.lower(), "message": error.message}
        details = {"details": list(map(_detail, error.details))} if error.details else {}
        status = status or STATUSES.get(error.code, HTTPStatus.INTERNAL_SERVER_ERROR)
        await self.answer("application/json", json.dumps(body | details).encode(), status)


def _detail(message: Message) -> dict[str, Any]:
    value = base64.b64encode(message.SerializeToString()).decode().rstrip("=")
    return {"type": message.DESCRIPTOR.full_name, "value": value, "debug": json_of(message)}


def _as_bearer(authorization: str) -> str:
    """The header with a basic password as its bearer token, since spreadsheets can send only those."""
    scheme, _, credentials = authorization.partition(" ")
    if scheme.lower() != "basic":
        return authorization
    try:
        return "Bearer " + base64.b64decode(credentials).decode().partition(":")[2]
    except ValueError:
        return ""
