"""Runs uvicorn on the server's own event loop, on connections that are accepted here."""

import asyncio
import itertools
import socket
import ssl
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractContextManager, asynccontextmanager, nullcontext, suppress
from functools import partial
from typing import Any

import h11
import uvicorn
from uvicorn.protocols.http.h11_impl import H11Protocol

from fleetplan.server.metrics import Metrics
from fleetplan.server.settings import Settings, SetupError, host_and_port
from fleetplan.server.transport.connections import Connections, Peer, most_connections, peer_at

_SECONDS_TO_FINISH = 2  # Solves have drained by then, so this is for answers still on their way.
_SECONDS_AFTER_A_FAILED_ACCEPT = 0.1
_ACCEPTS_BETWEEN_CHECKS = 16
_BACKLOG = 2048


class _HttpProtocol(H11Protocol):
    """uvicorn's protocol, made to pass on the client certificate and to cut off a stalled peer."""

    def __init__(
        self, server: uvicorn.Server, peer_timeout: float, connections: Connections, peer: Peer
    ) -> None:
        super().__init__(server.config, server.server_state, {})
        self._peer_timeout, self._connections, self._peer = peer_timeout, connections, peer
        self._progress: object = None

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self.app_state = {
            "certificate": transport.get_extra_info("peercert"),
            "connection": partial(self._connections.of, self._peer),
        }
        self._check_progress()

    def connection_lost(self, exc: Exception | None) -> None:
        self._next_check.cancel()
        super().connection_lost(exc)

    def shutdown(self) -> None:
        """Drops an idle connection at once. Under TLS a polite close would wait for the peer to answer it."""
        if self.conn.their_state is h11.IDLE and not self.transport.get_write_buffer_size():
            self.transport.abort()
        else:
            super().shutdown()

    def _check_progress(self) -> None:
        """Cuts off a peer that has neither finished a request nor read any answer since the last check."""
        unsent = self.transport.get_write_buffer_size()
        state = self.conn.their_state
        is_peers_turn = unsent > 0 or state in (h11.IDLE, h11.SEND_BODY)
        progress = (self.cycle, state, unsent)
        if is_peers_turn and progress == self._progress:
            self._connections.close_stalled(self._peer)
            self.transport.abort()
        self._progress = progress
        self._next_check = self.loop.call_later(self._peer_timeout, self._check_progress)


class _UvicornServer(uvicorn.Server):
    def capture_signals(self) -> AbstractContextManager[None]:  # type: ignore[override]
        return nullcontext()  # The whole server's shutdown is ordered in one place.


@asynccontextmanager
async def listening(app: Any, address: str, settings: Settings, metrics: Metrics) -> AsyncIterator[str]:
    host, port = host_and_port(address)
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        bound = socket.create_server((host.strip("[]"), port), family=family, backlog=_BACKLOG)
    except OSError:
        raise SetupError(f"Cannot listen on {address}. Is another server using it?") from None
    bound.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # Without it, each body waits 40 ms.
    bound.setblocking(False)
    config = uvicorn.Config(
        app,
        ws="none",
        lifespan="off",
        interface="asgi3",
        log_config=None,
        access_log=False,
        proxy_headers=False,
        server_header=False,
        timeout_graceful_shutdown=_SECONDS_TO_FINISH,
    )
    config.load()
    server = _UvicornServer(config)
    port = bound.getsockname()[1]
    peer_timeout = settings.peer_timeout_seconds
    connections = Connections("http", port, most_connections(settings.workers), metrics)
    protocol = partial(_HttpProtocol, server, peer_timeout, connections)
    serving = asyncio.create_task(server.serve(sockets=[]))
    accepting = asyncio.create_task(
        _accept(bound, protocol, connections, settings.tls_context(), peer_timeout)
    )
    try:
        yield f"{host}:{port}"
    finally:
        accepting.cancel()
        await asyncio.wait([accepting])
        bound.close()
        server.should_exit = True
        await serving


async def _accept(
    bound: socket.socket,
    protocol: Callable[[Peer], _HttpProtocol],
    connections: Connections,
    tls: ssl.SSLContext | None,
    peer_timeout: float,
) -> None:
    """Accepts one connection at a time. asyncio would take a whole backlog, and run out of files."""
    loop = asyncio.get_running_loop()

    async def greet(end: socket.socket, peer: Peer) -> None:
        with suppress(OSError):  # The peer left, or failed the handshake.
            await loop.connect_accepted_socket(
                partial(protocol, peer), end, ssl=tls, ssl_handshake_timeout=peer_timeout if tls else None
            )

    async with asyncio.TaskGroup() as greetings:
        for accepted in itertools.count():
            try:
                end, address = await loop.sock_accept(bound)
            except OSError:
                connections.make_room()
                await asyncio.sleep(_SECONDS_AFTER_A_FAILED_ACCEPT)
                continue
            greetings.create_task(greet(end, peer_at(*address[:2])))
            if accepted % _ACCEPTS_BETWEEN_CHECKS == 0:
                connections.make_room()
            await asyncio.sleep(0)  # While others are waiting, accepting does not give way.
