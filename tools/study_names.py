"""Writes the typed names of the studies and the workspace's calls. Run it once the messages are made."""

from pathlib import Path

from fleetplan.schema.fields import snake_case
from fleetplan.v1 import StudyRequest, workspace_service_pb2

LIBRARY = '''"""Each study as a function of the library. `make generate` writes this file."""

from fleetplan import v1
from fleetplan.solver.operations import StudyFunction

'''
SDK = '''"""The methods of both clients that take a request. `make generate` writes this file."""

from fleetplan import v1
from fleetplan.client.method_types import rpc_method


class RpcMethods:
    """The studies and the workspace's calls. Each takes its request and an optional `timeout`."""

'''


def assignments(rpcs: list[str], opening: str, indent: str = "") -> str:
    """A line for each RPC, which assigns its name a call that starts with `opening`."""
    return "".join(
        f"{indent}{snake_case(rpc)} = {opening}v1.{rpc}Request, v1.{rpc}Response)\n" for rpc in rpcs
    )


def main() -> None:
    requests = (field.message_type for field in StudyRequest.DESCRIPTOR.fields)
    studies = [request.name.removesuffix("Request") for request in requests if request]
    workspace = [
        rpc.name for rpc in workspace_service_pb2.DESCRIPTOR.services_by_name["WorkspaceService"].methods
    ]
    Path("solver/fleetplan/solver/study_functions.py").write_text(
        LIBRARY + assignments(studies, "StudyFunction(")
    )
    methods = [
        assignments(studies, 'rpc_method("_studies", ', "    "),
        assignments(workspace, 'rpc_method("_workspace", ', "    "),
    ]
    Path("clients/python/fleetplan/client/rpc_methods.py").write_text(SDK + "\n".join(methods))


if __name__ == "__main__":
    main()
