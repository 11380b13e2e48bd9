"""The services as a transport sees them: their methods, and the checks that every call goes through."""

import asyncio
import logging
import math
import re
import secrets
import time
from collections import Counter
from collections.abc import AsyncIterator, Callable, Iterator, Mapping
from contextlib import aclosing, contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from google.protobuf.descriptor import MethodDescriptor, ServiceDescriptor
from google.protobuf.message import DecodeError, Message
from google.protobuf.message_factory import GetMessageClass

from fleetplan.schema.fields import snake_case
from fleetplan.server import logs
from fleetplan.server.access import Access
from fleetplan.server.calls import Call, Caller, CallError, Code, Role, stopping
from fleetplan.server.metrics import Metrics
from fleetplan.server.settings import Settings
from fleetplan.server.status import call_error
from fleetplan.server.transport.connections import ConnectionUse

MAX_REQUEST_BYTES = 16 * 2**20  # Above the limit on a problem, which has a better error.
REQUEST_ID_HEADER = "x-request-id"
_SECONDS_TO_REWRITE_TOKENS = 0.5
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Method:
    """An RPC and its handler.

    `handler(request, call)` gives a coroutine, or an async generator if the RPC streams. Cancelling the
    one, or closing the other, ends the work.
    """

    descriptor: MethodDescriptor
    handler: Callable[[Any, Call], Any]

    @property
    def request_type(self) -> type[Message]:
        return GetMessageClass(self.descriptor.input_type)

    def parse(self, body: bytes) -> Message:
        try:
            return self.request_type.FromString(body)
        except DecodeError:
            message = f"The request is not a {self.descriptor.input_type.full_name} in protobuf's encoding."
            raise CallError(Code.INVALID_ARGUMENT, message) from None


def request_id_of(offered: str = "") -> str:
    """The caller's own id for a call, if it is plain enough to log, or else a new one."""
    return offered if re.fullmatch(r"[A-Za-z0-9._-]{1,64}", offered) else secrets.token_hex(8)


@dataclass(frozen=True, kw_only=True)
class IncomingCall:
    """What a transport knows of a call before it reads the request."""

    transport: str
    request_id: str = field(default_factory=request_id_of)
    token_digest: str = field(default="", repr=False)  # The hash of its token, or of its session's.
    certified: Caller | None = None  # Whom a verified client certificate names.
    timeout: float | None = None
    connection: ConnectionUse = field(default_factory=ConnectionUse)


class Api:
    """All services' RPCs. A service's handlers are one object's methods, named for its RPCs in snake case."""

    def __init__(
        self, services: Mapping[ServiceDescriptor, object], settings: Settings, metrics: Metrics
    ) -> None:
        self.services = list(services)
        self.metrics = metrics
        self._access = Access(settings)
        self.methods = {
            rpc.name: _method(rpc, getattr(handlers, snake_case(rpc.name)))
            for service, handlers in services.items()
            for rpc in service.methods
        }
        self.draining = False
        self._open_calls: Counter[Caller] = Counter()
        self._most_open_calls = settings.max_open_calls

    async def wait_until_idle(self, seconds: float) -> None:
        """Waits at most that long for all open calls to end."""
        give_up = time.monotonic() + seconds
        while self._open_calls and time.monotonic() < give_up:
            await asyncio.sleep(0.02)

    @contextmanager
    def calling(self, name: str, incoming: IncomingCall) -> Iterator[Call]:
        """Authenticates a call, and logs and counts it. Whatever fails inside leaves as a CallError.

        `name` labels metrics, and so must never be the caller's own text.
        """
        began = time.monotonic()
        code = Code.OK
        deadline = began + (math.inf if incoming.timeout is None else incoming.timeout)
        facts: dict[str, object] = {"request_id": incoming.request_id}
        logs.context.set(facts)  # Each call has a task, and so a context, of its own.
        try:
            caller = self._access.identify(incoming.token_digest, incoming.certified)
            facts["caller"] = caller.name
            if self.draining:
                raise stopping()
            with self._counted(caller, incoming.connection):
                confirm = partial(self._confirm, caller, incoming)
                yield Call(caller, incoming.request_id, deadline, confirm, self._access.is_alone(caller))
        except Exception as error:
            failure = call_error(error)
            code = failure.code
            raise failure from None
        except (asyncio.CancelledError, GeneratorExit):
            code = Code.DEADLINE_EXCEEDED if time.monotonic() > deadline - 0.05 else Code.CANCELLED
            raise
        finally:
            seconds = time.monotonic() - began
            self.metrics.calls.labels(name, incoming.transport, code.name).inc()
            self.metrics.call_seconds.labels(name).observe(seconds)
            ending = {"method": name, "transport": incoming.transport, "code": code.name}
            _log.info("call", extra=facts | ending | {"seconds": round(seconds, 4)})

    @contextmanager
    def _counted(self, caller: Caller, connection: ConnectionUse) -> Iterator[None]:
        if self._open_calls[caller] >= self._most_open_calls:
            message = f"You have {self._most_open_calls} calls open, which is the most. Let some end first."
            raise CallError(Code.RESOURCE_EXHAUSTED, message, retry_seconds=1)
        self._open_calls[caller] += 1
        connection.caller = caller
        connection.open_calls += 1
        try:
            yield
        finally:
            self._open_calls -= Counter([caller])
            connection.open_calls -= 1

    def _confirm(self, caller: Caller, incoming: IncomingCall) -> None:
        holder = self._access.identify(incoming.token_digest, incoming.certified)
        if holder != caller or holder.role != caller.role:
            raise CallError(
                Code.UNAUTHENTICATED, "The token now names another caller, team or role. Call again."
            )


def _method(rpc: MethodDescriptor, handler: Callable[[Any, Call], Any]) -> Method:
    """The method that gives each of the handler's answers only to a caller who still has access."""
    options = rpc.GetOptions()
    only_reads = options.idempotency_level == options.NO_SIDE_EFFECTS or rpc.name.startswith("Watch")

    def check_role(call: Call) -> None:
        if call.caller.role is Role.VIEWER and not only_reads:
            message = "A viewer can only read. Ask the operator for a planner's token."
            raise CallError(Code.PERMISSION_DENIED, message)

    async def unary(request: Message, call: Call) -> Any:
        check_role(call)
        response = await handler(request, call)
        await _confirmed(call)
        return response

    async def stream(request: Message, call: Call) -> AsyncIterator[Any]:
        check_role(call)
        async with aclosing(handler(request, call)) as responses:
            async for response in responses:
                await _confirmed(call)
                yield response

    return Method(rpc, stream if rpc.server_streaming else unary)


async def _confirmed(call: Call) -> None:
    """Confirms the caller's access. It tries twice, since the file of tokens may be half rewritten."""
    try:
        call.confirm()
    except CallError:
        await asyncio.sleep(_SECONDS_TO_REWRITE_TOKENS)
        call.confirm()
