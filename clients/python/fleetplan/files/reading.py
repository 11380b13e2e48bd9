"""What reading leaves besides the message: where each field came from, and what could not be read."""

import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from google.protobuf.descriptor import FieldDescriptor

from fleetplan.schema.warning_codes import WarningCode
from fleetplan.v1 import Diagnostic, Model

CONFIG_FILE = "config_file"  # In a row of models: a Hugging Face config.json that gives its shape.
_MOST_ERRORS = 200
_LAST_STEP = re.compile(r'(\.\w+|\[\d+\]|\[".*"\])$')


class Place(NamedTuple):
    """A file, a line of it, a sheet or a cell. Rows and columns count from 1, and 0 is none."""

    file: str
    sheet: str = ""
    row: int = 0
    column: int = 0

    def __str__(self) -> str:
        sheet = self.sheet if re.fullmatch(r"[\w.]*", self.sheet) else repr(self.sheet)
        letters, rest = "", self.column
        while rest:
            rest, letter = divmod(rest - 1, 26)
            letters = chr(ord("A") + letter) + letters
        inside = "!".join(filter(None, [sheet, f"{letters}{self.row or ''}"]))
        return f"{self.file}:{inside}" if inside else self.file


class RefusedError(Exception):
    """A fault that ends the reading of a sheet or a file."""

    def __init__(self, code: str, place: Place, description: str) -> None:
        super().__init__(description)
        self.code, self.place = code, place


class GivenUpError(Exception):
    """Reading has met a limit, and has said so."""


class Reading:
    def __init__(self, file: str, root: str) -> None:
        self.file, self.root = file, root
        self.files = [Path(file)]
        self.errors: list[Diagnostic] = []
        self.warnings: list[Diagnostic] = []
        self.places: dict[str, Place] = {}  # By the path of each field that was given.
        self.blanks: dict[str, Place] = {}  # Where a field that was not given would go.
        # Each model that names a config: its row, the row's path, and the name with its place.
        self.configs: list[tuple[Model, str, Place, str]] = []
        self.emptied: set[str] = set()  # The fields given as `null`, or as an empty list.
        self.settings: list[str] | None = None  # An overlay's `set`. Other files have none.
        self.whole = True  # Whether no part was skipped that validation would then miss.
        self._told_at: dict[int, Place] = {}  # By identity: two cells may have the very same error.

    def fail(self, code: str, path: str, place: Place, description: str) -> None:
        self.errors.append(Diagnostic(code=code, field=path, description=description))
        self._told_at[id(self.errors[-1])] = place
        if len(self.errors) == _MOST_ERRORS:
            self.whole = False
            self.fail("TOO_MANY_ERRORS", self.root, place, "Reading stopped here. Mend these errors first.")
            raise GivenUpError

    def warn(self, place: Place, description: str) -> None:
        self.warnings.append(Diagnostic(code=WarningCode.LEFT_OUT, field=self.root, description=description))
        self._told_at[id(self.warnings[-1])] = place

    def skip(self, refused: RefusedError) -> None:
        self.whole = False
        self.fail(refused.code, self.root, refused.place, str(refused))
        if refused.code == "TOO_LARGE":
            raise GivenUpError

    @contextmanager
    def skipping(self) -> Iterator[None]:
        """Goes on after the body, if the body is refused."""
        try:
            yield
        except RefusedError as refused:
            self.skip(refused)

    def place(self, diagnostic: Diagnostic) -> Place:
        """The place of its field, or else of the nearest thing around that."""
        if place := self._told_at.get(id(diagnostic)):
            return place
        path = diagnostic.field
        while not (place := self.places.get(path) or self.blanks.get(path)):
            if not (step := _LAST_STEP.search(path)):
                return Place(self.file)
            path = path[: step.start()]
        return place


def unreadable(file: str | Path, error: OSError) -> RefusedError:
    description = f"The file cannot be read: {error.strerror}. Check its path."
    return RefusedError("BAD_FILE", Place(str(file)), description)


def stand_in(field: FieldDescriptor) -> Any:
    """In place of what cannot be read: a value that validation will refuse at the same path."""
    return {field.TYPE_DOUBLE: math.nan, field.TYPE_STRING: "?", field.TYPE_BOOL: True}.get(field.type, -1)
