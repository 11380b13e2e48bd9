"""`fleetplan token`."""

from enum import StrEnum, auto
from pathlib import Path
from typing import Annotated

from fleetplan.cli.command import Command, command
from fleetplan.cli.flags import argument, option, setting


class RoleName(StrEnum):
    VIEWER = auto()
    PLANNER = auto()
    APPROVER = auto()


@command("token")
class TokenCommand(Command):
    """Make a token for a caller, and print it once."""

    name: Annotated[str, argument("CALLER", "Whose it is. Their jobs go by this name.")]
    tokens: Annotated[Path, setting("--tokens", "FILE", "The server's list. Only a hash goes into it.")]
    team: Annotated[str, option("NAME", "A team shares its jobs and its projects.")] = ""
    role: Annotated[RoleName, option(None, "A viewer only reads, and only an approver approves.")] = (
        RoleName.PLANNER
    )

    def run(self) -> None:
        from fleetplan.cli.administration import reporting_setup_errors
        from fleetplan.server.access import add_token
        from fleetplan.server.calls import Role

        with reporting_setup_errors():
            print(add_token(self.tokens, self.name, self.team, Role(self.role)))
