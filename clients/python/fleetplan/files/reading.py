"""The faults of a file, and the place in it that each field came from."""

import math
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path, PureWindowsPath
from typing import Any, NamedTuple

from google.protobuf.descriptor import FieldDescriptor

from fleetplan.schema.warning_codes import WarningCode
from fleetplan.schema.words import listing, quoted
from fleetplan.v1 import Catalog, Diagnostic, Measurement, Model, Problem

# By the kind of row, the column that may name a file which fills it: a config.json, or a benchmark's results.
FILE_COLUMNS = {Model.DESCRIPTOR: "config_file", Measurement.DESCRIPTOR: "results_file"}
_MOST_CAUSES = 200
_MOST_ALIKE = 2  # More errors than this with one cause are told as one.
_PARTICULARS = re.compile(r"""^'[^']*'|^"[^"]*"|^-?[\d.,e+]+|(?<= at )\S+""")
_LAST_STEP = re.compile(r'(\.\w+|\[\d+\]|\[".*"\])$')


class Place(NamedTuple):
    """A file, a line of it, a sheet or a cell. Rows and columns count from 1, and 0 is none."""

    file: str = ""
    sheet: str = ""
    row: int = 0
    column: int = 0

    @property
    def whole_sheet(self) -> "Place":
        return Place(self.file, self.sheet)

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

    def __init__(
        self, file: str, root: str, *, is_overlay: bool, beside: Collection[Problem | Catalog] = ()
    ) -> None:
        self.beside = beside  # The problem or the catalog that the file goes with, whose names it may use.
        self.left_out: dict[str, None] = {}  # Each sheet, column or row of figures that is not read.
        self.file, self.root = file, root
        self.is_overlay = is_overlay
        self.is_upload = False  # Whether the files came as bytes, and so may name only one another.
        self.may_overrun = False  # Whether a series may have periods outside the horizon.
        self.expected = "an overlay" if is_overlay else f"a {root}"  # What the file is meant to hold.
        self.files = [Path(file)]
        self.errors: list[Diagnostic] = []
        self.warnings: list[Diagnostic] = []
        self.places: dict[str, Place] = {}  # By the path of each field that was given.
        self.blanks: dict[str, Place] = {}  # Where a field that was not given would go.
        # Each row that names a file of `FILE_COLUMNS`: the row, its path, and the name with its place.
        self.named_files: list[tuple[Any, str, Place, str]] = []
        self.emptied: set[str] = set()  # The fields given as `null`, or as an empty list.
        self.settings: list[str] = []  # An overlay's `set`.
        self.is_complete = True  # Whether no part was skipped that validation would then miss.
        self._causes: set[tuple[str, ...]] = set()
        self._reported_at: dict[int, Place] = {}  # By id(), since two cells may have equal errors.

    def file_named(self, name: str, place: Place) -> Path:
        """The path of the file that is named at a place. Raises FileError if an upload lacks it."""
        folder, name = Path(place.file).parent, name.replace("\0", "")
        if not self.is_upload:
            return folder / name
        own_name = PureWindowsPath(name).name  # It takes either kind of slash to part folders.
        if uploaded := next((file for file in folder.iterdir() if file.name == own_name), None):
            return uploaded
        raise FileError(f"{quoted(name)} is not among the uploaded files. Upload it with this one.", place)

    def fail(self, code: str, path: str, place: Place, description: str) -> None:
        self.errors.append(Diagnostic(code=code, field=path, description=description))
        self._reported_at[id(self.errors[-1])] = place
        self._causes.add(_cause(place, self.errors[-1]))
        if code != "TOO_MANY_ERRORS" and (
            len(self._causes) == _MOST_CAUSES or len(self.errors) == 100 * _MOST_CAUSES
        ):
            self.is_complete = False
            self.fail("TOO_MANY_ERRORS", self.root, place, "Reading stopped here. Mend these errors first.")
            raise ReadingStoppedError

    def list_left_out(self, place: Place, what: str) -> None:
        """Adds figures that are not read to those that the plan will list."""
        where = f"the sheet {quoted(place.sheet)}" if place.sheet else quoted(Path(place.file).name)
        self.left_out[f"{what} in {where}"] = None

    def warn_left_out(self, place: Place, description: str) -> None:
        """Warns that something is left out, where the file did not ask for that."""
        self.warnings.append(WarningCode.LEFT_OUT.at(self.root, description))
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


def by_cause(rows: Iterable[tuple[Place, Diagnostic]]) -> list[tuple[Place, Diagnostic]]:
    """Errors with their places, where the first of many with one cause speaks for them all."""
    groups = defaultdict(list)
    for place, row in sorted(rows, key=lambda placed: placed[0]):
        groups[_cause(place, row)].append((place, row))
    told = []
    for (place, row), *others in groups.values():
        if len(others) < _MOST_ALIKE:
            told += [(place, row), *others]
        else:
            cells = dict.fromkeys(
                str(Place("", "", at.row, at.column)).lstrip(":") for at, _ in others if at.row
            )
            where = f", {'in' if place.column else 'on line'} {listing(list(cells), most=4)}" if cells else ""
            description = f"{row.description} The same goes for {len(others):,} more{where}."
            told.append((place, Diagnostic(code=row.code, field=row.field, description=description)))
    return sorted(told, key=lambda placed: placed[0])


def _cause(place: Place, row: Diagnostic) -> tuple[str, ...]:
    """What errors have in common if one change mends them all, or the same change mends each."""
    return place.file, place.sheet, re.sub(r"\[.*?\]", "", row.field), _PARTICULARS.sub("", row.description)


def placeholder(field: FieldDescriptor) -> Any:
    """A value to take the place of one that cannot be read. Validation refuses it at the same path."""
    return {field.TYPE_DOUBLE: math.nan, field.TYPE_STRING: "?", field.TYPE_BOOL: True}.get(field.type, -1)
