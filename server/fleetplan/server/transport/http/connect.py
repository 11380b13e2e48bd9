"""Every RPC of the Api, by the Connect protocol."""

from collections.abc import AsyncIterator
from contextlib import AbstractContextManager, aclosing
from contextvars import ContextVar
from dataclasses import dataclass
from functools import partial
from typing import Any

from connectrpc import code, errors, method, server
from connectrpc.compression.gzip import GzipCompression
from connectrpc.request import RequestContext
from google.protobuf.message import Message
from protobuf import message_from_json_value, wkt

from fleetplan.schema.json_codec import json_of, read_json, write_json
from fleetplan.server.api import MAX_REQUEST_BYTES, Api, Method
from fleetplan.server.calls import Call, CallError, Code
from fleetplan.server.checks import Checks
from fleetplan.server.transport.http.exchange import Exchange

_CODES = dict(zip(list(Code)[1:], code.Code, strict=True))  # Both are in gRPC's order.
_exchange: ContextVar[Exchange] = ContextVar("exchange")
_call: ContextVar[Call] = ContextVar("call")


def path_of(rpc: Method) -> str:
    return f"/{rpc.descriptor.containing_service.full_name}/{rpc.descriptor.name}"


def allows_get(rpc: Method) -> bool:
    options = rpc.descriptor.GetOptions()
    return options.idempotency_level == options.NO_SIDE_EFFECTS


class ConnectRpcs(server.ConnectASGIApplication[Api]):
    def __init__(self, api: Api, checks: Checks) -> None:
        super().__init__(
            service=api,
            endpoints=lambda _: {path_of(rpc): _endpoint(rpc) for rpc in api.methods.values()},
            interceptors=[_CallInterceptor(api)],
            read_max_bytes=MAX_REQUEST_BYTES,
            compressions=[GzipCompression(level=1)],  # It runs on the event loop.
            codecs=[_DeferredCodec("json", checks), _DeferredCodec("proto", checks)],
        )

    @property
    def path(self) -> str:
        return "/"

    async def answer(self, exchange: Exchange) -> None:
        _exchange.set(exchange)
        asgi: Any = exchange.scope, exchange.receive, exchange.send
        await self(*asgi)


@dataclass(frozen=True)
class _Body:
    encoding: str
    data: bytes
    checks: Checks

    async def request(self, rpc: Method) -> Message:
        if self.encoding == "proto":
            return rpc.parse(self.data)
        work = partial(read_json, self.data, rpc.request_type())
        return await self.checks.convert(_call.get(), work, len(self.data))

    async def reply(self, response: Message) -> bytes:
        if self.encoding == "proto":
            return response.SerializeToString()
        return await self.checks.convert(_call.get(), partial(write_json, response), response.ByteSize())


@dataclass(frozen=True)
class _DeferredCodec:
    """A codec that leaves its work for later, since large JSON on the event loop would hold up all calls."""

    encoding: str
    checks: Checks

    def name(self) -> str:
        return self.encoding

    def encode(self, message: bytes) -> bytes:
        return message

    def decode(self, data: bytes | bytearray, message_class: Any) -> _Body:
        return _Body(self.encoding, bytes(data), self.checks)


async def _unary(rpc: Method, body: _Body, _: RequestContext[_Body, bytes]) -> bytes:
    return await body.reply(await rpc.handler(await body.request(rpc), _call.get()))


async def _stream(rpc: Method, body: _Body, _: RequestContext[_Body, bytes]) -> AsyncIterator[bytes]:
    async with aclosing(rpc.handler(await body.request(rpc), _call.get())) as responses:
        async for response in responses:
            yield await body.reply(response)


def _endpoint(rpc: Method) -> Any:
    streams = rpc.descriptor.server_streaming
    levels = method.IdempotencyLevel
    info = method.MethodInfo(
        name=rpc.descriptor.name,
        service_name=rpc.descriptor.containing_service.full_name,
        input=_Body,
        output=bytes,
        idempotency_level=levels.NO_SIDE_EFFECTS if allows_get(rpc) else levels.UNKNOWN,
        stream_type=method.StreamType.SERVER_STREAM if streams else method.StreamType.UNARY,
    )
    if streams:
        return server.Endpoint.server_stream(info, partial(_stream, rpc))
    return server.Endpoint.unary(info, partial(_unary, rpc))


@dataclass(frozen=True)
class _CallInterceptor:
    """Holds `Api.calling` open around a call. It starts before the body is read, so strangers cost little."""

    api: Api

    async def on_start(self, ctx: RequestContext[Any, Any]) -> AbstractContextManager[Call]:
        timeout = None if ctx.timeout_ms is None else ctx.timeout_ms / 1000
        calling = self.api.calling(ctx.method.name, _exchange.get().incoming(timeout))
        try:
            _call.set(calling.__enter__())
        except CallError as failure:
            raise _connect_error(failure) from None
        return calling

    async def on_end(
        self, calling: AbstractContextManager[Call], _: RequestContext[Any, Any], error: Exception | None
    ) -> None:
        if isinstance(error, errors.ConnectError):
            error = _call_error(error)
        try:
            calling.__exit__(*(type(error), error, error.__traceback__) if error else (None, None, None))
        except CallError as failure:
            error = failure
        if isinstance(error, CallError):
            raise _connect_error(error) from None


def _call_error(error: errors.ConnectError) -> CallError:
    """One of connectrpc's own errors as ours. Those that it calls internal are the caller's bad framing."""
    (ours,) = (ours for ours, theirs in _CODES.items() if theirs == error.code)
    return CallError(Code.INVALID_ARGUMENT if ours == Code.INTERNAL else ours, error.message)


def _connect_error(error: CallError) -> errors.ConnectError:
    _exchange.get().note_failure(error)
    return errors.ConnectError(_CODES[error.code], error.message, map(_Detail, error.details))


class _Detail(errors.ErrorDetail):
    """An error's detail, which is sent in base64 and, through `value`, as plain JSON too."""

    def __init__(self, message: Message) -> None:
        url = f"type.googleapis.com/{message.DESCRIPTOR.full_name}"
        super().__init__(wkt.Any(type_url=url, value=message.SerializeToString()))
        self._plain = message_from_json_value(wkt.Struct, json_of(message))

    def value(self, *_: Any) -> Any:
        return self._plain
