"""The faults of a file, and the place in it that each field came from."""

import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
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

    file: str = ""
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


class FileError(Exception):
    """A fault that ends the reading of a sheet or a file. Its text gives the remedy."""

    def __init__(self, description: str, place: Place | None = None, code: str = "BAD_FILE") -> None:
        super().__init__(description)
        self.place, self.code = place or Place(), code

    def diagnostic(self, field: str) -> Diagnostic:
        return Diagnostic(code=self.code, field=field, description=f"{self.place}: {self}")


@contextmanager
def in_file(file: str | PathLike[str]) -> Iterator[None]:
    """Turns an OSError into a FileError, and names the file in any FileError that names none."""
    try:
        yield
    except OSError as error:
        description = f"The file cannot be read: {error.strerror}. Check its path."
        raise FileError(description, Place(str(file))) from None
    except FileError as error:
        error.place = error.place._replace(file=error.place.file or str(file))
        raise


class ReadingStoppedError(Exception):
    """Ends the reading at a limit on size or on errors. The reason is among the errors already."""


class Reading:
    """The state of reading one file and those that it points at. `root` starts every field's path."""

    def __init__(self, file: str, root: str, *, is_overlay: bool) -> None:
        self.file, self.root = file, root
        self.is_overlay = is_overlay
        self.expected = "an overlay" if is_overlay else f"a {root}"  # What the file is meant to hold.
        self.files = [Path(file)]
        self.errors: list[Diagnostic] = []
        self.warnings: list[Diagnostic] = []
        self.places: dict[str, Place] = {}  # By the path of each field that was given.
        self.blanks: dict[str, Place] = {}  # Where a field that was not given would go.
        # Each model that names a config: its row, the row's path, and the name with its place.
        self.configs: list[tuple[Model, str, Place, str]] = []
        self.emptied: set[str] = set()  # The fields given as `null`, or as an empty list.
        self.settings: list[str] = []  # An overlay's `set`.
        self.is_complete = True  # Whether no part was skipped that validation would then miss.
        self._reported_at: dict[int, Place] = {}  # By id(), since two cells may have equal errors.

    def fail(self, code: str, path: str, place: Place, description: str) -> None:
        self.errors.append(Diagnostic(code=code, field=path, description=description))
        self._reported_at[id(self.errors[-1])] = place
        if len(self.errors) == _MOST_ERRORS:
            self.is_complete = False
            self.fail("TOO_MANY_ERRORS", self.root, place, "Reading stopped here. Mend these errors first.")
            raise ReadingStoppedError

    def warn(self, place: Place, description: str) -> None:
        self.warnings.append(Diagnostic(code=WarningCode.LEFT_OUT, field=self.root, description=description))
        self._reported_at[id(self.warnings[-1])] = place

    def skip(self, error: FileError) -> None:
        """Records that a sheet or a row is left unread."""
        self.is_complete = False
        self.fail(error.code, self.root, error.place, str(error))
        if error.code == "TOO_LARGE":
            raise ReadingStoppedError

    @contextmanager
    def skipping(self) -> Iterator[None]:
        """Records a FileError from the body, and goes on after it."""
        try:
            yield
        except FileError as error:
            self.skip(error)

    def place(self, diagnostic: Diagnostic) -> Place:
        """The place of a diagnostic's field, or else of the nearest thing around that field."""
        if place := self._reported_at.get(id(diagnostic)):
            return place
        path = diagnostic.field
        while not (place := self.places.get(path) or self.blanks.get(path)):
            if not (step := _LAST_STEP.search(path)):
                return Place(self.file)
            path = path[: step.start()]
        return place


def placeholder(field: FieldDescriptor) -> Any:
    """A value to take the place of one that cannot be read. Validation refuses it at the same path."""
    return {field.TYPE_DOUBLE: math.nan, field.TYPE_STRING: "?", field.TYPE_BOOL: True}.get(field.type, -1)
