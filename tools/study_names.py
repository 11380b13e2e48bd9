"""Writes the typed name of each study in the library and in the SDK. Run it once the messages are made."""

from pathlib import Path

from fleetplan.v1 import StudyRequest, StudyResponse

LIBRARY = '''"""Each study as a function of the library. `make generate` writes this file."""

from fleetplan import v1
from fleetplan.solver.operations import StudyFunction

'''
SDK = '''"""Each study as a method of both clients. `make generate` writes this file."""

from fleetplan import v1
from fleetplan.client.method_types import study_method


class StudyMethods:
    """Each study's method takes its request and an optional `timeout`, which the study's solves share."""

'''


def assignments(kind: str, indent: str = "") -> str:
    """A line for each study, which gives its name an object of this kind."""
    lines = []
    for study in StudyRequest.DESCRIPTOR.fields:
        request = study.message_type
        response = StudyResponse.DESCRIPTOR.fields_by_name[study.name].message_type
        assert request
        assert response
        lines.append(f"{indent}{study.name} = {kind}(v1.{request.name}, v1.{response.name})\n")
    return "".join(lines)


def main() -> None:
    Path("solver/fleetplan/solver/study_functions.py").write_text(LIBRARY + assignments("StudyFunction"))
    Path("clients/python/fleetplan/client/studies.py").write_text(SDK + assignments("study_method", "    "))


if __name__ == "__main__":
    main()
