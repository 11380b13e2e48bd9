"""`fleetplan token`."""

from pathlib import Path
from typing import Annotated

from fleetplan.cli.command import Command, command
from fleetplan.cli.flags import argument, option, setting


@command("token")
class TokenCommand(Command):
    """Make a token for a caller, and print it once."""

    name: Annotated[str, argument("CALLER", "Whose it is. Their jobs go by this name.")]
    tokens: Annotated[Path, setting("--tokens", "FILE", "The server's list. Only a hash goes into it.")]
    team: Annotated[str, option("NAME", "A team shares its jobs.")] = ""

    def run(self) -> None:
        from fleetplan.cli.administration import reporting_setup_errors
        from fleetplan.server.access import add_token

        with reporting_setup_errors():
            print(add_token(self.tokens, self.name, self.team))
