"""Where a command's work is done: in this process, or by a server. Only the one that is used is imported."""

from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, TypeAlias

from fleetplan.cli.command import CallsServer, Command

if TYPE_CHECKING:
    from fleetplan.cli.local import LocalPlanner
    from fleetplan.cli.remote import RemotePlanner

Planner: TypeAlias = "LocalPlanner | RemotePlanner"


def planner_for(command: Command) -> AbstractContextManager[Planner]:
    """The planner that the command's flags ask for. Its failures leave the block as CommandError."""
    if isinstance(command, CallsServer) and command.server is not None:
        from fleetplan.cli.remote import remote_planner

        return remote_planner(command)
    from fleetplan.cli.local import local_planner

    return local_planner(command)
