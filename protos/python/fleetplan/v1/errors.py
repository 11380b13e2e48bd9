"""The one error for bad input, whether a file, the library or a server found it."""

from collections.abc import Iterable

from fleetplan.v1.explanation_pb2 import Diagnostic


class InvalidInputError(ValueError):
    """Bad input. `errors` gives each fault's field path and remedy."""

    def __init__(self, errors: Iterable[Diagnostic]) -> None:
        self.errors = list(errors)
        super().__init__(self.errors)

    def __str__(self) -> str:
        return "\n".join(f"{error.field}: {error.description}" for error in self.errors)
