"""Keeps room for new connections on a port, so that no peer can take all the server's open files.

gRPC accepts its own sockets and offers no way to close one. So the process's open files are read to find
them, and one that must go is shut down. Its transport then closes it, as if the peer had left.
"""

import asyncio
import ipaddress
import os
import resource
import socket
from collections import defaultdict, deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import TypeAlias

from fleetplan.server.calls import Caller
from fleetplan.server.metrics import Metrics

Peer: TypeAlias = tuple[ipaddress.IPv4Address | ipaddress.IPv6Address, int]

_MOST_CONNECTIONS = 1000
_FILES_WANTED = 8192
_FILES_KEPT_BACK = 128
_FILES_PER_WORKER = 4
_POLL_SECONDS = 0.05


def raise_the_limit_on_open_files() -> None:
    """Raises the limit as far as the process may, and no further than it could use."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = _FILES_WANTED if hard == resource.RLIM_INFINITY else min(hard, _FILES_WANTED)
    if 0 <= soft < wanted:
        resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))


def most_connections(workers: int) -> int:
    """The cap for one port. It is a third of the files, since gRPC may hold twice its share for a time."""
    files = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
    if files == resource.RLIM_INFINITY:
        return _MOST_CONNECTIONS
    return min(max((files - _FILES_KEPT_BACK - _FILES_PER_WORKER * workers) // 3, 16), _MOST_CONNECTIONS)


def peer_at(host: str, port: int) -> Peer:
    address = ipaddress.ip_address(host.partition("%")[0])
    return getattr(address, "ipv4_mapped", None) or address, port


@dataclass
class ConnectionUse:
    """What is known of one connection. Until a call on it is authenticated, it is a stranger's."""

    caller: Caller | None = None
    open_calls: int = 0


class Connections:
    """The connections to one port."""

    def __init__(self, transport: str, port: int, most: int, metrics: Metrics) -> None:
        self._transport, self._port, self._most, self._metrics = transport, port, most, metrics
        self._known: dict[Peer, ConnectionUse] = {}  # The one that has gone longest without a call is first.

    def of(self, peer: Peer) -> ConnectionUse:
        """The connection on which a call has just come."""
        self._known[peer] = self._known.pop(peer, ConnectionUse())
        return self._known[peer]

    async def keep_room(self) -> None:
        """Makes room whenever the process has opened or closed a file."""
        settled = None
        while True:
            await asyncio.sleep(_POLL_SECONDS)
            if (files := _open_files()) != settled or len(self._known) > 2 * self._most:
                settled = None if self.make_room() else files

    def make_room(self) -> bool:
        """Closes any connections past the cap, and says whether there were any.

        Each is taken from whoever holds most, with all strangers as one. Idle ones go first, oldest first.
        """
        if max(len(_open_files()), len(self._known)) <= self._most:
            return False
        files = self._files_by_peer()
        kept = {peer: connection for peer, connection in self._known.items() if peer in files}
        self._known = kept | {peer: ConnectionUse() for peer in files if peer not in kept}
        held: defaultdict[Caller | None, deque[Peer]] = defaultdict(deque)
        for peer, connection in sorted(self._known.items(), key=lambda item: item[1].open_calls > 0):
            held[connection.caller].append(peer)
        for _ in range(len(files) - self._most):
            peer = max(held.values(), key=len).popleft()
            self._shut(files[peer], peer, "crowded")
        return len(files) > self._most

    def close_stalled(self, peer: Peer) -> None:
        """Closes the connection of a peer that has stopped sending or reading."""
        if (file := self._files_by_peer().get(peer)) is not None:
            self._shut(file, peer, "stalled")

    def _files_by_peer(self) -> dict[Peer, int]:
        files = {}
        for file in _open_files():
            with suppress(OSError), _borrowed(file) as end:
                if end.family in (socket.AF_INET, socket.AF_INET6) and end.getsockname()[1] == self._port:
                    files[peer_at(*end.getpeername()[:2])] = file
        return files

    def _shut(self, file: int, peer: Peer, reason: str) -> None:
        with suppress(OSError), _borrowed(file) as end:
            # gRPC's threads may since have given the file's number to another connection.
            if end.family != socket.AF_UNIX and peer_at(*end.getpeername()[:2]) == peer:
                end.shutdown(socket.SHUT_RDWR)
                self._metrics.connections_closed.labels(self._transport, reason).inc()


def _open_files() -> list[int]:
    with suppress(OSError):
        return [int(name) for name in os.listdir("/dev/fd")]  # noqa: PTH208 (a Path for each is slow)
    return list(range(_FILES_WANTED))  # Listing them takes a file too, and there may be none left.


@contextmanager
def _borrowed(file: int) -> Iterator[socket.socket]:
    """The socket with this number, which stays open. Raises OSError if it is no socket."""
    end = socket.socket(fileno=file)
    try:
        yield end
    finally:
        end.detach()
