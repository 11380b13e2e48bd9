"""Mounts the API on gRPC, beside the standard health and reflection services."""

import re
from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager
from typing import Any, TypeAlias

import grpc
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from fleetplan.server.access import certified_by
from fleetplan.server.api import MAX_REQUEST_BYTES, REQUEST_ID_HEADER, Api, Arrival, Method, request_id_of
from fleetplan.server.calls import Caller, CallError, Code
from fleetplan.server.settings import Settings, SetupError, host_and_port

Context: TypeAlias = "grpc.aio.ServicerContext[Any, Any]"

_OPTIONS = (
    ("grpc.so_reuseport", 0),  # Or else a second server would silently share the port.
    ("grpc.max_receive_message_length", MAX_REQUEST_BYTES),
    ("grpc.keepalive_time_ms", 60_000),  # A caller whose machine has gone must not keep a worker.
)
_SECONDS_TO_ANSWER = 2


class GrpcServer:
    """It takes its port when it is made, so that a clash is found before any worker starts."""

    def __init__(self, api: Api, settings: Settings) -> None:
        self._server = server = grpc.aio.server(options=_OPTIONS)
        self._names = [service.full_name for service in api.services]
        try:
            if credentials := _credentials(settings):
                port = server.add_secure_port(settings.listen, credentials)
            else:
                port = server.add_insecure_port(settings.listen)
        except RuntimeError:
            raise SetupError(f"Cannot listen on {settings.listen}. Is another server using it?") from None
        self.address = f"{host_and_port(settings.listen)[0]}:{port}"
        for service in api.services:
            handlers = {rpc.name: _handler(api, api.methods[rpc.name]) for rpc in service.methods}
            server.add_generic_rpc_handlers(
                [grpc.method_handlers_generic_handler(service.full_name, handlers)]
            )
        self.health = health.aio.HealthServicer()
        health_pb2_grpc.add_HealthServicer_to_server(self.health, server)
        reflection.enable_server_reflection(
            (*self._names, health.SERVICE_NAME, reflection.SERVICE_NAME), server
        )

    @asynccontextmanager
    async def serving(self) -> AsyncIterator[None]:
        for name in self._names:
            await self.health.set(name, health_pb2.HealthCheckResponse.SERVING)
        await self._server.start()
        try:
            yield
        finally:
            await self._server.stop(_SECONDS_TO_ANSWER)


def _credentials(settings: Settings) -> grpc.ServerCredentials | None:
    if not (settings.tls_cert and settings.tls_key):
        return None
    return grpc.ssl_server_credentials(
        [(settings.tls_key.read_bytes(), settings.tls_cert.read_bytes())],
        root_certificates=settings.client_ca.read_bytes() if settings.client_ca else None,
        require_client_auth=settings.client_ca is not None,
    )


def _handler(api: Api, method: Method) -> "grpc.RpcMethodHandler[bytes, bytes]":
    """It reads the request itself: a stranger's is never read, and one that cannot be parsed is bad input."""
    streams = method.descriptor.server_streaming

    async def handle(_: object, context: Context) -> bytes | None:
        arrival = _arrival(context)
        trailers: list[tuple[str, str | bytes]] = [(REQUEST_ID_HEADER, arrival.request_id)]
        context.set_trailing_metadata(trailers)
        try:
            with api.calling(method.descriptor.name, arrival) as call:
                answer = method.handler(method.parse(await _read(context)), call)
                if not streams:
                    return bytes((await answer).SerializeToString())
                async with aclosing(answer):
                    async for response in answer:
                        await _write(context, response.SerializeToString())
                return None
        except CallError as error:
            trailers.append(("grpc-status-details-bin", error.status().SerializeToString()))
            await context.abort(grpc.StatusCode[error.code.name], error.message, tuple(trailers))

    kind = grpc.stream_stream_rpc_method_handler if streams else grpc.stream_unary_rpc_method_handler
    return kind(handle)


async def _read(context: Context) -> bytes:
    if not isinstance(body := await context.read(), bytes):
        raise CallError(Code.INVALID_ARGUMENT, "The call has no request, or one that is too large.")
    return body


async def _write(context: Context, body: bytes) -> None:
    try:
        await context.write(body)
    except grpc.aio.BaseError:  # The caller left while this was on its way.
        raise CallError(Code.CANCELLED, "The call was cancelled.") from None


def _arrival(context: Context) -> Arrival:
    headers = {key: value for key, value in context.invocation_metadata() or () if isinstance(value, str)}
    return Arrival(
        transport="grpc",
        request_id=request_id_of(headers.get(REQUEST_ID_HEADER, "")),
        authorization=headers.get("authorization", ""),
        certified=_certified(context),
        timeout=context.time_remaining(),
    )


def _certified(context: Context) -> Caller | None:
    peer = {key: list(values) for key, values in context.auth_context().items()}
    if "x509_pem_cert" not in peer:
        return None
    # The subject is written as RFC 2253 says: `\,` is a comma in a value, and `\C3` is a byte.
    parts = re.findall(rb"(?:\\.|[^\\,+])+", b"".join(peer.get("x509_subject", ())))
    keys = {b"CN": "commonName", b"OU": "organizationalUnitName"}
    pairs = [part.partition(b"=") for part in reversed(parts)]
    subject = [(keys[key], _unescaped(value)) for key, _, value in pairs if key in keys]
    others = [("", name.decode(errors="replace")) for name in peer.get("x509_subject_alternative_name", ())]
    return certified_by({"subject": [subject], "subjectAltName": others})


def _unescaped(value: bytes) -> str:
    plain = re.sub(rb"\\([0-9A-F]{2})|\\(.)", lambda at: at[2] or bytes.fromhex(at[1].decode()), value)
    return plain.decode(errors="replace")
