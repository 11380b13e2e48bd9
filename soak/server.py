"""A real `fleetplan serve` on loopback, with a data folder, HTTP, and a token for each caller."""

import json
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from pathlib import Path
from typing import TypeVar

import psutil
from grpc import StatusCode

from fleetplan.client import Client, ServiceError
from fleetplan.server.access import add_token
from fleetplan.server.calls import Role

PATIENCE = 120  # Seconds. A call that takes longer has hung.
_WORTH_RETRYING = (StatusCode.UNAVAILABLE, StatusCode.RESOURCE_EXHAUSTED)

T = TypeVar("T")


class SoakServer:
    """A server's process. Each start takes fresh ports, and keeps the same data."""

    def __init__(self, folder: Path, callers: int, flags: tuple[str, ...], open_files: int = 0) -> None:
        self.folder = folder
        self.tokens = [
            add_token(folder / "tokens", f"caller-{number}", role=Role.APPROVER) for number in range(callers)
        ]
        self.address = self.http_address = ""
        self._log = folder / "log"
        self._command = [
            *(str(Path(sys.executable).with_name("fleetplan")), "serve", *flags),
            *("--listen=127.0.0.1:0", "--http-listen=127.0.0.1:0"),
            *(f"--data-dir={folder / 'data'}", f"--tokens={folder / 'tokens'}"),
        ]
        if open_files:
            self._command = ["sh", "-c", f'ulimit -n {open_files}; exec "$@"', "sh", *self._command]

    def launch(self) -> None:
        with self._log.open("a") as log:
            self.process = subprocess.Popen(self._command, stdout=subprocess.PIPE, stderr=log, text=True)

    def start(self) -> None:
        self.launch()
        assert self.process.stdout
        greetings = [self.process.stdout.readline() for _ in range(2)]
        if not all(greetings):
            raise RuntimeError(f"The server did not start: see {self._log}")
        self.address, self.http_address = (line.split()[-1] for line in greetings)

    def kill(self) -> None:
        self.address = self.http_address = ""
        with self.process:
            self.process.kill()

    def workers(self) -> list[psutil.Process]:
        return psutil.Process(self.process.pid).children()

    def client(self, caller: int) -> Client:
        return Client(self.address, token=self.tokens[caller])

    def until_answered(self, token: str, call: Callable[[Client], T]) -> T:
        """Repeats a call while the server is down or full, as a careful caller does."""
        give_up = time.monotonic() + PATIENCE
        while time.monotonic() < give_up:
            if address := self.address:
                try:
                    with Client(address, token=token) as client:
                        return call(client)
                except ServiceError as error:
                    if error.code not in _WORTH_RETRYING:
                        raise
            time.sleep(0.1)
        raise TimeoutError(f"A call was not answered in {PATIENCE} s.")

    def metadata(self, caller: int) -> tuple[tuple[str, str]]:
        """The caller's token, for a call by a bare gRPC stub."""
        return (("authorization", f"Bearer {self.tokens[caller]}"),)

    def http(
        self, caller: int, path: str, body: bytes | None = None, headers: Mapping[str, str] | None = None
    ) -> tuple[int, bytes]:
        """A POST of JSON, or without a body a GET."""
        usual = {"authorization": f"Bearer {self.tokens[caller]}", "content-type": "application/json"}
        with closing(HTTPConnection(self.http_address, timeout=PATIENCE)) as connection:
            connection.request("GET" if body is None else "POST", path, body, usual | dict(headers or {}))
            answer = connection.getresponse()
            return answer.status, answer.read()

    def metric(self, name: str) -> float:
        """The sum of the samples whose lines start so, as `fleetplan_queue_running{queue="jobs"` does."""
        lines = self.http(0, "/metrics")[1].decode().splitlines()
        return sum(float(line.split()[-1]) for line in lines if line.startswith(name))

    def logged_errors(self, expected_event: str | None = None) -> list[str]:
        """The lines of the log that are errors, or that are not JSON at all, as a traceback is not."""
        lines = self._log.read_text().splitlines()
        return [
            f"The log has a line that ends: {line[-200:]}"
            for line in lines
            if not line.startswith("{")
            or (
                (entry := json.loads(line))["level"] in ("error", "critical")
                and entry["event"] != expected_event
            )
        ]

    def unexpected_failures(self, expected_event: str | None = None) -> list[str]:
        """What should never happen to a server that nobody kills."""
        if self.process.poll() is not None:
            return [f"The server died with status {self.process.returncode}.", *self.logged_errors()]
        metrics = self.http(0, "/metrics")[1].decode().splitlines()
        lost = [line for line in metrics if line.startswith("fleetplan_workers_lost_total")]
        return [f"Workers were lost: {line}" for line in lost] + self.logged_errors(expected_event)


@contextmanager
def serving(folder: Path, *flags: str, callers: int = 1, open_files: int = 0) -> Iterator[SoakServer]:
    server = SoakServer(folder, callers, flags, open_files)
    try:
        server.start()
        yield server
    finally:
        server.kill()
