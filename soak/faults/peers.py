"""Peers that hold connections open, stall, ping, or fall silent."""

import json
import select
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import partial
from typing import Any

import grpc
from grpc_health.v1 import health_pb2, health_pb2_grpc

from fleetplan.client import Client
from fleetplan.client.connection import options_for
from fleetplan.server.access import add_token
from fleetplan.server.settings import host_and_port
from fleetplan.v1 import JobState, WatchJobRequest
from fleetplan.v1.job_service_pb2_grpc import JobServiceStub
from soak.faults.props import CULPRIT, ENDLESS, HARD, bulky, code_of, comes_true, done
from soak.server import PATIENCE, SoakServer

_IDLE_SOCKETS = 1100
_MOST_LOG_BYTES = 200_000
_HTTP2_GREETING = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n\0\0\0\4\0\0\0\0\0"
_SECONDS_OF_PINGS = 6


def idle_sockets(server: SoakServer) -> Iterator[str]:
    """Each port gets more idle sockets than the server may open files, while a new token submits a job."""
    with ExitStack() as sockets:
        for address in (server.http_address, server.address):
            for number in range(_IDLE_SOCKETS):
                end = sockets.enter_context(socket.create_connection(host_and_port(address)))
                if address == server.address and number % 2:
                    with suppress(OSError):
                        end.sendall(_HTTP2_GREETING)
        if not comes_true(lambda: _closed(server, "crowded", "grpc")):
            yield "No room was made for gRPC."
        with Client(server.address, token=add_token(server.folder / "tokens", "newcomer")) as client:
            if (job := done(client)).state != JobState.JOB_STATE_SUCCEEDED:
                yield f"The newcomer's job failed: {job.error.message}"
    if (size := (server.folder / "log").stat().st_size) > _MOST_LOG_BYTES:
        yield f"The log has grown to {size:,} bytes."


def slow_senders(server: SoakServer) -> Iterator[str]:
    """Peers send nothing, half a header, half a body, or a call with no request."""
    head = _post(server, "PlannerService/PlanFleet", b"{}")
    stalled = {
        "an idle HTTP peer": (server.http_address, b""),
        "half a header": (server.http_address, head[:30]),
        "half a body": (server.http_address, head[:-1]),
        "an idle gRPC peer": (server.address, b""),
    }
    with ExitStack() as stack:
        ends = {}
        for name, (address, sent) in stalled.items():
            ends[name] = stack.enter_context(socket.create_connection(host_and_port(address), PATIENCE))
            ends[name].sendall(sent)
        channel, never = stack.enter_context(grpc.insecure_channel(server.address)), threading.Event()
        stack.callback(never.set)
        plan_fleet: Any = channel.stream_unary("/fleetplan.v1.PlannerService/PlanFleet")
        call = plan_fleet.future(iter(never.wait, True), metadata=server.metadata(CULPRIT))
        if not comes_true(call.done):
            yield "A call that sent no request was not ended."
        for name, end in ends.items():
            if not comes_true(partial(_is_closed, end)):
                yield f"The server still waits for {name}."


def readers_that_never_read(server: SoakServer) -> Iterator[str]:
    """By each transport, a caller asks for a large job and never takes the answer."""
    with server.client(CULPRIT) as client:
        job = done(client, bulky())
    options = [("grpc.http2.bdp_probe", 0), ("grpc.http2.lookahead_bytes", 1024)]
    with socket.socket() as end, grpc.insecure_channel(server.address, options) as channel:
        end.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1024)
        end.connect(host_and_port(server.http_address))
        end.sendall(_post(server, "JobService/GetJob", json.dumps({"job_id": job.id}).encode()) * 20)
        watch = JobServiceStub(channel).WatchJob(
            WatchJobRequest(job_id=job.id), metadata=server.metadata(CULPRIT)
        )
        for transport in ("http", "grpc"):
            if not comes_true(partial(_closed, server, "stalled", transport)):
                yield f"The server still holds an answer by {transport}."
        watch.cancel()


def frequent_pings(server: SoakServer) -> Iterator[str]:
    """A client pings every second, on a stream that has nothing to say."""
    with grpc.insecure_channel(server.address, options_for(server.address, keepalive_seconds=1)) as channel:
        health: Any = health_pb2_grpc.HealthStub(channel)
        watch = health.Watch(health_pb2.HealthCheckRequest())
        next(watch)
        time.sleep(_SECONDS_OF_PINGS)
        if watch.done():
            yield f"The stream was dropped: {watch.details()}"
        watch.cancel()


def silent_connection(server: SoakServer) -> Iterator[str]:
    """The path to the server stops passing bytes during a watch, which must find another."""
    token = server.tokens[CULPRIT]
    with (
        _relay(server.address) as (address, freeze),
        Client(address, token=token, keepalive_seconds=1) as far,
        server.client(CULPRIT) as near,
    ):
        job = near.submit(HARD, ENDLESS, timeout=PATIENCE)
        with closing(far.watch_job(job.id, timeout=30)) as watch:
            next(watch)
            freeze.set()
            near.cancel_job(job.id)
            if (code := code_of(lambda: list(watch))) != grpc.StatusCode.OK:
                yield f"The watch ended with {code.name}."


@contextmanager
def _relay(target: str) -> Iterator[tuple[str, threading.Event]]:
    """The address of a relay, and an event that silences its connections so far and leaves them open."""
    freeze, ending = threading.Event(), threading.Event()

    def pass_bytes(listener: socket.socket) -> None:
        other_end: dict[socket.socket, socket.socket] = {}
        with ExitStack() as ends:
            while not ending.is_set():
                ready = select.select([listener, *other_end], [], [], 0.05)[0]
                if freeze.is_set():
                    other_end.clear()
                    freeze.clear()
                for end in ready:
                    if end is listener:
                        near = ends.enter_context(listener.accept()[0])
                        far = ends.enter_context(socket.create_connection(host_and_port(target)))
                        other_end |= {near: far, far: near}
                    elif end in other_end:
                        with suppress(OSError):
                            other_end[end].sendall(end.recv(65536))

    with socket.create_server(("127.0.0.1", 0)) as listener:
        passing = threading.Thread(target=pass_bytes, args=[listener])
        passing.start()
        try:
            yield f"127.0.0.1:{listener.getsockname()[1]}", freeze
        finally:
            ending.set()
            passing.join()


def _closed(server: SoakServer, reason: str, transport: str) -> float:
    return server.metric(f'fleetplan_connections_closed_total{{reason="{reason}",transport="{transport}"')


def _post(server: SoakServer, method: str, body: bytes) -> bytes:
    headers = (
        f"POST /fleetplan.v1.{method} HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
        f"Authorization: Bearer {server.tokens[CULPRIT]}\r\nContent-Length: {len(body)}\r\n\r\n"
    )
    return headers.encode() + body


def _is_closed(end: socket.socket) -> bool:
    end.setblocking(False)
    try:
        while end.recv(65536):
            pass
    except BlockingIOError:
        return False
    except ConnectionError:
        pass
    return True
