"""Callers who reach for what is not theirs, or ask for it in ways that could silently find nothing."""

from collections.abc import Iterator
from contextlib import closing

import grpc

from fleetplan.client import Client, ServiceError
from fleetplan.server.access import add_token
from fleetplan.v1 import InvalidInputError
from soak.faults.props import CULPRIT, ENDLESS, HARD, SMALL, code_of, done
from soak.server import PATIENCE, SoakServer


def revoked_token(server: SoakServer) -> Iterator[str]:
    """A token is revoked while it watches a job, which a teammate then ends."""
    file = server.folder / "tokens"
    kept = add_token(file, "bob", "finance")
    before = file.read_text()
    with (
        Client(server.address, token=kept) as bob,
        Client(server.address, token=add_token(file, "ann", "finance")) as ann,
    ):
        job = bob.submit(HARD, ENDLESS, timeout=PATIENCE)
        with closing(ann.watch_job(job.id, timeout=PATIENCE)) as watch:
            next(watch)
            (draft := file.with_name("draft")).write_text(before)
            draft.replace(file)
            bob.cancel_job(job.id)
            try:
                if any(update.done for update in watch):
                    yield "The watch of a revoked token got the job's end."
            except ServiceError as error:
                if error.code != grpc.StatusCode.UNAUTHENTICATED:
                    yield f"The watch ended with {error.code.name}."


def namesake(server: SoakServer) -> Iterator[str]:
    """Two teams each have an Ann, and both use the same request id."""
    first, second = (add_token(server.folder / "tokens", "ann", team) for team in ("finance", "sales"))
    with Client(server.address, token=first) as ann, Client(server.address, token=second) as other:
        job = ann.submit(SMALL, request_id="first")
        if list(other.list_jobs()) or code_of(lambda: other.get_job(job.id)) != grpc.StatusCode.NOT_FOUND:
            yield "A caller sees the job of a namesake in another team."
        if other.submit(SMALL, request_id="first").id == job.id:
            yield "A request id gave the job of a namesake in another team."


def filters(server: SoakServer) -> Iterator[str]:
    """Each of AIP-160's signs either finds the job or is refused."""
    with server.client(CULPRIT) as client:
        done(client, display_name="Q1 budget")
        for text in ('display_name = "Q1*"', "-state = failed", "outcome:*", "display_name:budget"):
            try:
                if not list(client.list_jobs(text)):
                    yield f"The filter {text} silently finds nothing."
            except InvalidInputError:
                pass
