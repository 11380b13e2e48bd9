"""Mounts the API on gRPC, beside the standard health and reflection services."""

import asyncio
import re
from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager
from typing import Any, TypeAlias
from urllib.parse import unquote

import grpc
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from fleetplan.schema.words import number
from fleetplan.server.access import bearer_digest, certified_by
from fleetplan.server.api import (
    MAX_REQUEST_BYTES,
    REQUEST_ID_HEADER,
    Api,
    IncomingCall,
    Method,
    request_id_of,
)
from fleetplan.server.calls import Caller, CallError, Code
from fleetplan.server.settings import Settings, SetupError, host_and_port
from fleetplan.server.transport.connections import Connections, ConnectionUse, Peer, most_connections, peer_at

GrpcContext: TypeAlias = "grpc.aio.ServicerContext[Any, Any]"

_SPARE_STREAMS = 20  # A client holds back a stream past the cap, where a call past its own gets an error.
_SLOWEST_BYTES_PER_SECOND = 100_000
_SECONDS_TO_ANSWER = 2


def _options(settings: Settings, most_connections: int) -> list[tuple[str, int]]:
    milliseconds = round(1000 * settings.peer_timeout_seconds)
    return [
        ("grpc.so_reuseport", 0),  # Otherwise a second server would silently share the port.
        ("grpc.max_receive_message_length", MAX_REQUEST_BYTES),
        ("grpc.max_concurrent_streams", settings.max_open_calls + _SPARE_STREAMS),
        # A burst may pass the cap before `Connections` has made room.
        ("grpc.max_allowed_incoming_connections", 2 * most_connections),
        ("grpc.server_handshake_timeout_ms", milliseconds),
        ("grpc.max_connection_idle_ms", 10 * milliseconds),
        # A caller whose machine has gone must not keep a worker.
        ("grpc.keepalive_time_ms", 2 * milliseconds),
        ("grpc.keepalive_timeout_ms", milliseconds),
        ("grpc.http2.ping_timeout_ms", milliseconds),
        # By default, a client that pings more than once in five minutes is dropped.
        ("grpc.keepalive_permit_without_calls", 1),
        ("grpc.http2.min_ping_interval_without_data_ms", 500),
    ]


class GrpcServer:
    """The gRPC server. It takes its port when it is made, so a clash is found before any worker starts."""

    def __init__(self, api: Api, settings: Settings) -> None:
        self._api = api
        self._peer_timeout = settings.peer_timeout_seconds
        most = most_connections(settings.workers)
        self._server = server = grpc.aio.server(options=_options(settings, most))
        self._names = [service.full_name for service in api.services]
        try:
            if credentials := _credentials(settings):
                port = server.add_secure_port(settings.listen, credentials)
            else:
                port = server.add_insecure_port(settings.listen)
        except RuntimeError:
            raise SetupError(f"Cannot listen on {settings.listen}. Is another server using it?") from None
        self.address = f"{host_and_port(settings.listen)[0]}:{port}"
        self._connections = Connections("grpc", port, most, api.metrics)
        for service in api.services:
            handlers = {rpc.name: self._handler(api.methods[rpc.name]) for rpc in service.methods}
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
        tending = asyncio.create_task(self._connections.keep_room())
        try:
            yield
        finally:
            tending.cancel()
            await self._server.stop(_SECONDS_TO_ANSWER)

    def _handler(self, method: Method) -> "grpc.RpcMethodHandler[bytes, bytes]":
        """A handler that reads and writes for itself, to skip a stranger's request and time out a peer."""

        async def handle(_: object, context: GrpcContext) -> None:
            incoming = _incoming_call(context, self._connections.of(_peer(context)))
            trailers: list[tuple[str, str | bytes]] = [(REQUEST_ID_HEADER, incoming.request_id)]
            context.set_trailing_metadata(trailers)
            try:
                with self._api.calling(method.descriptor.name, incoming) as call:
                    answer = method.handler(method.parse(await self._read(context)), call)
                    if method.descriptor.server_streaming:
                        async with aclosing(answer):
                            async for response in answer:
                                await self._write(context, response.SerializeToString())
                    else:
                        await self._write(context, (await answer).SerializeToString())
            except CallError as error:
                trailers.append(("grpc-status-details-bin", error.status().SerializeToString()))
                await context.abort(grpc.StatusCode[error.code.name], error.message, tuple(trailers))

        return grpc.stream_stream_rpc_method_handler(handle)

    async def _read(self, context: GrpcContext) -> bytes:
        try:
            async with asyncio.timeout(2 * self._peer_timeout):
                body = await context.read()
        except TimeoutError:
            message = f"The request did not arrive within {number(2 * self._peer_timeout)} s."
            raise CallError(Code.DEADLINE_EXCEEDED, message) from None
        if not isinstance(body, bytes):
            raise CallError(Code.INVALID_ARGUMENT, "The call has no request, or one that is too large.")
        return body

    async def _write(self, context: GrpcContext, body: bytes) -> None:
        try:
            async with asyncio.timeout(self._peer_timeout + len(body) / _SLOWEST_BYTES_PER_SECOND):
                await context.write(body)
        except TimeoutError:  # No status could get past the answer, so only this frees its memory.
            self._connections.close_stalled(_peer(context))
            await asyncio.Future()  # Until gRPC sees the connection end, and cancels this.
        except grpc.aio.BaseError:  # The caller left while this was on its way.
            raise CallError(Code.CANCELLED, "The call was cancelled.") from None


def _credentials(settings: Settings) -> grpc.ServerCredentials | None:
    if not (settings.tls_cert and settings.tls_key):
        return None
    return grpc.ssl_server_credentials(
        [(settings.tls_key.read_bytes(), settings.tls_cert.read_bytes())],
        root_certificates=settings.client_ca.read_bytes() if settings.client_ca else None,
        require_client_auth=settings.client_ca is not None,
    )


def _peer(context: GrpcContext) -> Peer:
    """The peer's address, which gRPC gives as in `ipv6:%5B::1%5D:50000`."""
    host, port = host_and_port(unquote(context.peer()).partition(":")[2])
    return peer_at(host.strip("[]"), port)


def _incoming_call(context: GrpcContext, connection: ConnectionUse) -> IncomingCall:
    headers = {key: value for key, value in context.invocation_metadata() or () if isinstance(value, str)}
    return IncomingCall(
        transport="grpc",
        request_id=request_id_of(headers.get(REQUEST_ID_HEADER, "")),
        token_digest=bearer_digest(headers.get("authorization", "")),
        certified=_certified(context),
        timeout=context.time_remaining(),
        connection=connection,
    )


def _certified(context: GrpcContext) -> Caller | None:
    peer = {key: list(values) for key, values in context.auth_context().items()}
    if "x509_pem_cert" not in peer:
        return None
    # The subject is written as RFC 2253 says: `\,` is a comma in a value, and `\C3` is a byte.
    parts = re.findall(rb"(?:\\.|[^\\,+])+", b"".join(peer.get("x509_subject", ())))
    keys = {b"CN": "commonName", b"OU": "organizationalUnitName", b"title": "title"}
    pairs = [part.partition(b"=") for part in reversed(parts)]
    subject = [(keys[key], _unescaped(value)) for key, _, value in pairs if key in keys]
    others = [("", name.decode(errors="replace")) for name in peer.get("x509_subject_alternative_name", ())]
    return certified_by({"subject": [subject], "subjectAltName": others})


def _unescaped(value: bytes) -> str:
    plain = re.sub(rb"\\([0-9A-F]{2})|\\(.)", lambda at: at[2] or bytes.fromhex(at[1].decode()), value)
    return plain.decode(errors="replace")
