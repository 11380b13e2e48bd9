"""What the operator's commands do."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from fleetplan import server
from fleetplan.cli.commands import read_sources
from fleetplan.cli.exits import CommandError, Exit
from fleetplan.schema.words import count
from fleetplan.server import access, logs
from fleetplan.server.jobs import backups


def serve(*, catalog: Path | None, pyomo_solvers: str, http_hosts: str, log_level: str, **plain: Any) -> None:
    sources = read_sources(None, catalog, None)
    logs.log_to_stderr(log_level)
    settings = server.Settings(
        catalog=sources.catalog, pyomo_solvers=_names(pyomo_solvers), http_hosts=_names(http_hosts), **plain
    )
    with _explained(), sources.explained():
        asyncio.run(server.serve(settings, _greet))


def make_token(tokens: Path, name: str, team: str) -> None:
    with _explained():
        print(access.add_token(tokens, name, team))


def back_up(data_dir: Path, file: Path) -> None:
    with _explained():
        contents = backups.back_up(data_dir, file)
    print(f"Wrote {count(contents.jobs, 'job')} to {file}.")
    _note_damage(contents)


def restore(data_dir: Path, file: Path) -> None:
    with _explained():
        contents, earlier = backups.restore(file, data_dir)
    print(f"Restored {count(contents.jobs, 'job')} to {data_dir}.")
    if earlier:
        print(f"The database that was there is now in {earlier}. Delete that once you have no use for it.")
    _note_damage(contents)


def _note_damage(contents: backups.Contents) -> None:
    if contents.damaged:
        message = f"The copy is made, but it holds {count(contents.damaged, 'damaged job')}."
        raise CommandError(f"{message} Keep your earlier backups.", Exit.FAILED)


def _names(text: str) -> tuple[str, ...]:
    return tuple(text.replace(",", " ").split())


def _greet(addresses: server.Addresses) -> None:
    http = f"\nHTTP on {addresses.http}" if addresses.http else ""
    print(f"Listening on {addresses.grpc}{http}", flush=True)


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except server.SetupError as error:
        raise CommandError(str(error), Exit.FAILED) from None
