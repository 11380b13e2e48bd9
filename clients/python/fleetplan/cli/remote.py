"""A server, behind the same calls as the solver library."""

import contextlib
import os
import threading
from collections.abc import Callable, Iterator
from typing import Any

import grpc

from fleetplan.cli.exits import CommandError, Exit
from fleetplan.cli.flags.connection import Connection, chosen
from fleetplan.client import Client, ServiceError, Tls
from fleetplan.schema.studies import unwrapped
from fleetplan.v1 import Catalog, InvalidInputError, Plan, Problem, Progress, SolveOptions


@contextlib.contextmanager
def client_at(server: str) -> Iterator[Client]:
    """A client with the command's token and TLS settings. Its failures become the command's."""
    flags = chosen.get(Connection())
    files = {"ca": flags.server_ca, "cert": flags.client_cert, "key": flags.client_key}
    tls = Tls(**files) if flags.tls or any(files.values()) else None
    try:
        token = os.environ.get("FLEETPLAN_TOKEN") or None
        if flags.token_file:
            token = flags.token_file.read_text(encoding="utf-8-sig", errors="replace")
        client = Client(server, token=token, tls=tls, allow_plaintext_token=flags.allow_plaintext_token)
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


@contextlib.contextmanager
def with_every_error(client: Client, problem: Problem | None, catalog: Catalog | None) -> Iterator[None]:
    """Fetches the errors for which a failed call had no room."""
    try:
        yield
    except InvalidInputError as invalid:
        if invalid.errors[-1].code != "MORE_ERRORS" or problem is None:
            raise
        of_options = [error for error in invalid.errors if error.field.startswith("options")]
        if of_problem := client.validate(problem, catalog=catalog).errors:
            raise InvalidInputError([*of_options, *of_problem]) from None
        raise


class Remote:
    def __init__(self, client: Client) -> None:
        self._client = client
        self.validate, self.get_catalog, self.size = client.validate, client.get_catalog, client.size

    def plan(
        self,
        problem: Problem,
        options: SolveOptions,
        *,
        catalog: Catalog | None,
        saved_plan: Plan | None,
        on_progress: Callable[[Progress], None],
        cancel: threading.Event,
    ) -> Plan:
        updates = self._client.stream(problem, options, catalog=catalog, saved_plan=saved_plan)
        with with_every_error(self._client, problem, catalog):
            update = next(updates)
        threading.Thread(target=self._stop_on, args=(cancel, update.solve_id), daemon=True).start()
        while not update.HasField("plan"):
            on_progress(update.progress)
            update = next(updates)
        return update.plan

    def study(self, request: Any, *, on_progress: Callable[[Progress], None], cancel: threading.Event) -> Any:
        updates = self._client.stream_study(request)
        with with_every_error(
            self._client, getattr(request, "problem", None), getattr(request, "catalog", None)
        ):
            update = next(updates)
        threading.Thread(target=self._stop_on, args=(cancel, update.solve_id), daemon=True).start()
        while not update.HasField("study"):
            on_progress(update.progress)
            update = next(updates)
        return unwrapped(update.study)

    def _stop_on(self, cancel: threading.Event, solve_id: str) -> None:
        cancel.wait()
        with contextlib.suppress(ServiceError):  # The solve may have just ended by itself.
            self._client.stop(solve_id)
