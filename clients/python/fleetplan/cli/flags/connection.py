"""The flags that say how to reach a server. Every command that has `--server` is given them here."""

from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import typer

from fleetplan.cli.flags.shared import add_shared_flags


def _file(variable: str, help: str) -> Any:
    return typer.Option(metavar="FILE", envvar=f"FLEETPLAN_{variable}", help=help)


@dataclass(frozen=True, kw_only=True)
class Connection:
    """No flag takes the token itself, since other users can read a command's arguments."""

    token_file: Annotated[
        Path | None, _file("TOKEN_FILE", "Holds your token. Or put the token in FLEETPLAN_TOKEN.")
    ] = None
    tls: Annotated[
        bool, typer.Option("--tls", envvar="FLEETPLAN_TLS", help="Use TLS. The next three imply it.")
    ] = False
    server_ca: Annotated[Path | None, _file("SERVER_CA", "Trust this authority, not the public ones.")] = None
    client_cert: Annotated[Path | None, _file("CLIENT_CERT", "Your certificate, for mutual TLS.")] = None
    client_key: Annotated[Path | None, _file("CLIENT_KEY", "Its key.")] = None
    allow_plaintext_token: Annotated[
        bool,
        typer.Option(
            "--allow-plaintext-token",
            envvar="FLEETPLAN_ALLOW_PLAINTEXT_TOKEN",
            help="Send a token beyond loopback without TLS.",
        ),
    ] = False


chosen: ContextVar[Connection] = ContextVar("connection")


def add_connection_flags(group: typer.Typer) -> None:
    add_shared_flags(group, Connection, chosen, to_commands_with={"server"})
