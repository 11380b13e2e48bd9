"""What the commands for a server's projects share."""

import textwrap
from collections.abc import Iterator
from contextlib import contextmanager

from google.protobuf.message import Message
from grpc import StatusCode

from fleetplan import v1
from fleetplan.cli.command import CallsServer
from fleetplan.cli.exits import CommandError
from fleetplan.cli.remote import job_client
from fleetplan.client import Client, ServiceError
from fleetplan.files import to_json
from fleetplan.report.blocks import Section
from fleetplan.report.facts import projects
from fleetplan.report.render.text import render

# What a field of a request is called on the command line.
_FLAGS = {
    "project": "PROJECT",
    "name": "PROJECT",
    "case_name": "--case",
    "against_version": "--against",
    "note": "--note",
    "comment": "--comment",
    "roll.to": "--to",
    "to": "--to",
}


@contextmanager
def project_client(command: CallsServer) -> Iterator[Client]:
    """A client of the command's server. Bad input ends the command, and is told by its flag."""
    try:
        with job_client(command) as client, _telling_conflicts():
            yield client
    except v1.InvalidInputError as invalid:
        lines = (f"{_FLAGS.get(row.field, row.field)}: {row.description}" for row in invalid.errors)
        raise CommandError("\n".join(lines)) from None


@contextmanager
def _telling_conflicts() -> Iterator[None]:
    try:
        yield
    except ServiceError as error:
        if error.code != StatusCode.ABORTED:
            raise
        raise ServiceError(error.code, f"{error} --after takes the version that you last saw.") from None


def show(command: CallsServer, response: Message, sections: list[Section], currency: str = "USD") -> None:
    """Prints the sections, or with `--format json` the response."""
    print(
        to_json(response)
        if command.as_json
        else textwrap.dedent(render(sections, currency)) or "There are none."
    )


def tell_saved(command: CallsServer, version: v1.CaseVersion) -> None:
    print(to_json(version) if command.as_json else f"Saved {projects.title(version)}. It is being planned.")
