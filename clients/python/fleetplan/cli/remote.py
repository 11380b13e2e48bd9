"""The planner that asks a server, and the client of the commands for jobs."""

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import grpc

from fleetplan.cli.command import CallsServer
from fleetplan.cli.exits import CommandError, Exit
from fleetplan.client import Client, ServiceError, Tls
from fleetplan.schema.fields import fields_of
from fleetplan.schema.studies import unwrapped
from fleetplan.v1 import InvalidInputError, PlanFleetRequest, Progress

_JOB_FLAGS = {"job_id": "ID", "filter": "--filter", "request_id": "--request-id", "display_name": "--name"}


class RemotePlanner:
    """A server, behind the same calls as LocalPlanner."""

    def __init__(self, client: Client) -> None:
        self._client = client
        self.validate = client.validate
        self.get_catalog = client.get_catalog
        self.size = client.size

    def answer(self, request: Any, on_progress: Callable[[Progress], None], cancel: threading.Event) -> Any:
        """The answer to any operation's request."""
        updates: Iterator[Any]
        if isinstance(request, PlanFleetRequest):  # The API streams a plan by an RPC of its own.
            updates = self._client.stream(**{field.name: value for field, value in request.ListFields()})
        else:
            updates = self._client.stream_study(request)
        with _with_every_error(self._client, request):
            update: Any = next(updates)
        threading.Thread(target=self._stop_on, args=(cancel, update.solve_id), daemon=True).start()
        while update.HasField("progress"):
            on_progress(update.progress)
            update = next(updates)
        return unwrapped(update)

    def _stop_on(self, cancel: threading.Event, solve_id: str) -> None:
        cancel.wait()
        with suppress(ServiceError):  # The solve may have just ended by itself.
            self._client.stop(solve_id)


@contextmanager
def remote_planner(command: CallsServer) -> Iterator[RemotePlanner]:
    with _client_for(command) as client:
        yield RemotePlanner(client)


@contextmanager
def job_client(command: CallsServer) -> Iterator[Client]:
    """A client of the command's server. An error in a job's own field is told by its flag."""
    try:
        with _client_for(command) as client:
            yield client
    except UnicodeEncodeError:
        raise CommandError("An argument is not valid UTF-8.") from None
    except InvalidInputError as invalid:
        own = [row for row in invalid.errors if row.field in _JOB_FLAGS]
        if not own:
            raise
        raise CommandError("\n".join(f"{_JOB_FLAGS[row.field]}: {row.description}" for row in own)) from None


def submit_job(command: CallsServer, request: Any, name: str, request_id: str) -> str:
    """Leaves any operation's request with the server, and gives the job's id."""
    with job_client(command) as client, _with_every_error(client, request):
        return client.submit_study(request, request_id=request_id, display_name=name).id


@contextmanager
def _client_for(command: CallsServer) -> Iterator[Client]:
    """A client with the command's token and TLS settings. Its failures become the command's."""
    if not command.server:
        raise CommandError("--server is empty. Give HOST:PORT, or leave the flag out to work here.")
    files = {"ca": command.server_ca, "cert": command.client_cert, "key": command.client_key}
    tls = Tls(**files) if command.tls or any(files.values()) else None
    try:
        token = os.environ.get("FLEETPLAN_TOKEN") or None
        if command.token_file:
            token = command.token_file.read_text(encoding="utf-8-sig", errors="replace")
        client = Client(
            command.server, token=token, tls=tls, allow_plaintext_token=command.allow_plaintext_token
        )
    except OSError as error:
        raise CommandError(f"{error.filename}: The file cannot be read: {error.strerror}.") from None
    except ValueError as error:
        raise CommandError(str(error)) from None
    try:
        with client:
            yield client
    except ServiceError as error:
        hints = {
            grpc.StatusCode.UNAUTHENTICATED: " Give it by --token-file or FLEETPLAN_TOKEN.",
            grpc.StatusCode.INTERNAL: f" The call's request id is {error.request_id}.",
        }
        status = Exit.NO_PLAN if error.code == grpc.StatusCode.CANCELLED else Exit.FAILED
        raise CommandError(f"{error}{hints.get(error.code, '')}", status) from None


@contextmanager
def _with_every_error(client: Client, request: Any) -> Iterator[None]:
    """Fetches the errors for which a failed call had no room."""
    try:
        yield
    except InvalidInputError as invalid:
        if invalid.errors[-1].code != "MORE_ERRORS" or "problem" not in fields_of(request):
            raise
        of_options = [error for error in invalid.errors if error.field.startswith("options")]
        if of_problem := client.validate(request.problem, catalog=getattr(request, "catalog", None)).errors:
            raise InvalidInputError([*of_options, *of_problem]) from None
        raise
