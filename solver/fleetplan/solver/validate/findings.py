"""The list that checks write to."""

from fleetplan.v1 import Diagnostic, InvalidInputError
from fleetplan.v1.schema import is_within

MAX_ERRORS = 1000


class Findings:
    def __init__(self) -> None:
        self.errors: list[Diagnostic] = []

    def add(self, code: str, field: str, description: str) -> None:
        self.errors.append(Diagnostic(code=code, field=field, description=description))
        if len(self.errors) == MAX_ERRORS:
            stopped = f"Checking stopped at {MAX_ERRORS:,} errors. Mend these, and check again."
            self.errors.append(Diagnostic(code="TOO_MANY_ERRORS", field="problem", description=stopped))
            self.raise_if_any()

    def clean(self, *paths: str) -> bool:
        """Whether these fields, and all inside them, are sound enough for further checks."""
        return not any(is_within(error.field, path) for error in self.errors for path in paths)

    def raise_if_any(self) -> None:
        if self.errors:
            raise InvalidInputError(self.errors)
