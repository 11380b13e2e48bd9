"""Reads a file of any kind into a message, with the files that it points at."""

import os
import warnings
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any, Generic, TypeVar

from google.protobuf.message import Message

from fleetplan.files.benchmark_results import read_results, result_files
from fleetplan.files.mapping.applying import MappedWorkbook
from fleetplan.files.mapping.budgets import fit_budgets
from fleetplan.files.mapping.entries import MappingParser
from fleetplan.files.model_config import read_model
from fleetplan.files.reading import FileError, Place, Reading, ReadingStoppedError, by_cause
from fleetplan.files.saving import AnyPath
from fleetplan.files.sheets.assigning import FieldAssigner
from fleetplan.files.sheets.opening import SheetOpener
from fleetplan.files.sheets.reader import SheetReader
from fleetplan.files.tables.opening import CSV_ENDINGS, OTHER_ENDINGS, WORKBOOK_ENDINGS
from fleetplan.files.yaml_reader import YamlReader
from fleetplan.schema.fields import is_within
from fleetplan.schema.words import quoted, suggest
from fleetplan.v1 import Catalog, Diagnostic, InvalidInputError, Measurement, Model, Problem

Root = TypeVar("Root", bound=Message)
_MOST_LEFT_OUT = 200


class Document(Generic[Root]):
    """A file, read into `message` as far as it could be. With `table`, the file holds that table alone.

    `errors` is what could not be read, `warnings` what was left out unasked, and `files` all that was opened.
    A problem lists in `left_out` all figures that were not read. `beside` has the problem or the catalog that
    the file goes with. A file that `is_upload` can name only the files in its own folder.
    """

    def __init__(
        self,
        path: AnyPath,
        message: Root,
        *,
        table: str | None = None,
        is_overlay: bool = False,
        is_upload: bool = False,
        beside: Collection[Problem | Catalog] = (),
    ) -> None:
        self.message, self.root = message, message.DESCRIPTOR.name.lower()
        self._reading = Reading(os.fspath(path), self.root, is_overlay=is_overlay, beside=beside)
        self._reading.is_upload = is_upload
        self._reading.may_overrun = table == "demand"
        self._assigner = FieldAssigner(message, self._reading)
        self.errors, self.warnings = self._reading.errors, self._reading.warnings
        self.files, self._is_mapped = self._reading.files, False
        with suppress(ReadingStoppedError), self._reading.skipping():
            self._read(Path(path), table)
            self._assigner.finish()
            self._read_named_files()
            if self._is_mapped and isinstance(message, Problem):
                fit_budgets(message, self._reading)
        if isinstance(message, Problem):
            message.left_out.extend(
                [what for what in self._reading.left_out if what not in message.left_out][:_MOST_LEFT_OUT]
            )

    @property
    def can_be_validated(self) -> bool:
        """Whether enough was read for validation to make sense."""
        return self._reading.is_complete

    def warning_lines(self) -> list[str]:
        return [f"{self.place(row)}: {row.description}" for row in self.warnings]

    def error_lines(self) -> list[str]:
        return [f"{place}: {row.description}" for place, row in self._errors_by_cause()]

    def _errors_by_cause(self) -> list[tuple[Place, Diagnostic]]:
        return by_cause((self.place(row), row) for row in self.errors)

    def checked(self) -> Root:
        """The message, if the file has no errors. Raises InvalidInputError, and issues the warnings."""
        for line in self.warning_lines():
            warnings.warn(line, stacklevel=3)
        if self.errors:
            raise InvalidInputError(
                FileError(row.description, place, row.code).diagnostic(row.field)
                for place, row in self._errors_by_cause()
            )
        return self.message

    def place(self, diagnostic: Diagnostic) -> Place:
        """The line or cell of a diagnostic's field, or else of the nearest thing around that field."""
        return self._reading.place(diagnostic)

    def with_own_errors(self, others: Iterable[Diagnostic]) -> list[Diagnostic]:
        """The reader's errors, and those of `others` that do not merely follow from them."""
        unread = [error.field for error in self.errors if error.code == "BAD_VALUE"]
        return self.errors + [row for row in others if not any(is_within(row.field, path) for path in unread)]

    def _read(self, path: Path, table: str | None) -> None:
        ending, place = path.suffix.lower(), Place(self._reading.file)
        sheets = SheetReader(self.message, self._reading, self._assigner)
        opener = SheetOpener(sheets.layout, self._reading)
        pointers = []
        if table:
            pointers = [(table, place, path.name)]
        elif os.path.isdir(path) or ending in WORKBOOK_ENDINGS + OTHER_ENDINGS:  # noqa: PTH112
            sheets.add_by_name(opener.sheets(path))
        elif ending in CSV_ENDINGS:
            remedy = "Give the folder that has them all, or a YAML file that points at this one."
            remedy += " `roll` takes a table of demand as --forecast." if self._reading.is_overlay else ""
            raise FileError(f"A CSV file holds one table. {remedy}", place)
        else:
            reader = YamlReader(self._reading, self._assigner)
            reader.read(self.message)
            pointers = reader.pointers
            if reader.mapping:
                self._is_mapped = True
                book, entries = MappingParser(self._reading.file, sheets.layout).parse(reader.mapping)
                workbook = opener.sheets(self._reading.file_named(book.text, book.place))
                sheets.mapped = MappedWorkbook(workbook, entries, self._reading).grids
        for name, place, pointer in pointers:
            if topic := sheets.layout.find(name):
                sheets.add(topic, opener.pointed_at(pointer, place, topic))
            else:
                hint = suggest(name, list(sheets.layout.names.values()))
                self._reading.skip(FileError(f"{quoted(name)} is no table. {hint}", place, "UNKNOWN_TABLE"))
        sheets.read()

    def _read_named_files(self) -> None:
        """Fills each row that names a file from it. The row's own fields win."""
        for row, path, place, name in self._reading.named_files:
            try:
                file = self._reading.file_named(name, place)
                if isinstance(row, Model):
                    self._fill_model(row, file)
                else:
                    self._fill_measurements(row, file, path, place)
            except InvalidInputError as invalid:
                self._reading.fail("BAD_VALUE", path, place, invalid.errors[0].description)
            except FileError as error:
                self._reading.fail("BAD_VALUE", path, place, error.diagnostic(path).description)

    def _fill_model(self, row: Model, file: Path) -> None:
        self.files += [file, file / "config.json"]
        model = read_model(file, row.id or None)
        model.MergeFrom(row)
        row.CopyFrom(model)

    def _fill_measurements(self, row: Measurement, file: Path, path: str, place: Place) -> None:
        """The first run fills the row, and the others are added to its table."""
        self.files += result_files(file)
        first, *others = read_results(file, row)
        row.CopyFrom(first)
        holder: Any = self.message
        for other in others:
            self._reading.places[f"{path.rpartition('[')[0]}[{len(holder.measurements)}]"] = place
            holder.measurements.append(other)
