"""The list of errors that checks write to."""

import re
from collections.abc import Iterator
from typing import Any

from fleetplan.schema.fields import rows_of
from fleetplan.v1 import Diagnostic, InvalidInputError, Problem

MAX_ERRORS = 1000


def refusal(code: str, field: str, description: str) -> InvalidInputError:
    """The error for a fault that leaves nothing else to check."""
    return InvalidInputError([Diagnostic(code=code, field=field, description=description)])


class Findings:
    """The errors found so far, and the fields that they touch, which later checks skip."""

    def __init__(self) -> None:
        self.errors: list[Diagnostic] = []
        self._faulty: set[str] = set()  # The field of each error, and everything that holds that field.

    def add(self, code: str, field: str, description: str) -> None:
        self.errors.append(Diagnostic(code=code, field=field, description=description))
        self._faulty.update(field[: step.start()] for step in re.finditer(r"[.\[]|$", field))
        if len(self.errors) == MAX_ERRORS:
            stopped = f"Checking stopped at {MAX_ERRORS:,} errors. Mend these, and check again."
            self.errors.append(Diagnostic(code="TOO_MANY_ERRORS", field="problem", description=stopped))
            self.raise_if_any()

    def clean(self, *paths: str) -> bool:
        """Whether these fields, and all inside them, are sound enough for further checks."""
        return self._faulty.isdisjoint(paths)

    def sound(self, problem: Problem, *tables: str) -> Iterator[tuple[str, Any]]:
        """The rows of some lists that have no fault so far, with their paths."""
        return ((path, row) for path, row in rows_of(problem, *tables) if self.clean(path))

    def raise_if_any(self) -> None:
        if self.errors:
            raise InvalidInputError(self.errors)
