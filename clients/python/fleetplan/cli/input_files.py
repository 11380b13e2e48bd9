"""The files that a command reads, and errors and warnings told by file and line, or sheet and cell."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from fleetplan.cli.exits import CommandError
from fleetplan.files import read_plan
from fleetplan.files.actuals import DeliveriesFile, HistoryFile, SpendingFile
from fleetplan.files.decisions import DecisionsFile
from fleetplan.files.document import Document
from fleetplan.files.forecast import ForecastFile
from fleetplan.files.overlay import OverlayFile
from fleetplan.files.reading import by_cause
from fleetplan.schema.fields import is_within
from fleetplan.schema.words import count, quoted
from fleetplan.v1 import Catalog, Diagnostic, Horizon, InvalidInputError, Overlay, Plan, Problem


def refusal(lines: Sequence[str]) -> CommandError:
    """The error that lists these faults in the input, and counts them."""
    return CommandError("\n".join([*lines, f"{count(len(lines), 'error')}."]))


def read_saved_plan(file: Path) -> Plan:
    try:
        return read_plan(file)
    except InvalidInputError as invalid:
        raise CommandError("\n".join(error.description for error in invalid.errors)) from None


class InputFiles:
    """A command's problem and catalog, and every other file that it has read, which no output may replace."""

    def __init__(self, problem_file: Path | None, catalog_file: Path | None) -> None:
        self.problem = Problem()
        self.catalog = Catalog()
        self.other_files: list[Path] = []
        # What to call a field of the request in an error, by its path: the flag or the file that gave it.
        self.labels: dict[str, str] = {}
        self._documents: list[Document[Any]] = [Document(catalog_file, self.catalog)] if catalog_file else []
        if problem_file:
            self._documents.insert(0, Document(problem_file, self.problem, beside=[self.catalog]))

    def read_decisions(self, file: Path | None) -> Plan | None:
        """A saved plan, or a user's own decisions, for this problem. None if no file is given."""
        if file is None:
            return None
        document = DecisionsFile(file, self.problem)
        self._documents.append(document)
        for line in self.describe(document.warnings, "warning"):
            print(line, file=sys.stderr)
        with self.reporting_errors():
            return document.message

    def read_start(self, file: Path | None) -> Plan | None:
        """The saved plan that a search goes on from. Unlike other inputs, `--out` may replace its file."""
        if file is None:
            return None
        self.labels["saved_plan"] = str(file)
        return read_saved_plan(file)

    def read_overlay(self, file: Path) -> Overlay:
        return self._overlay_of(OverlayFile(file, self.problem, self.catalog))

    def read_forecast(self, file: Path, horizon: Horizon) -> Overlay:
        return self._overlay_of(ForecastFile(file, self.problem, horizon, self.catalog))

    def _overlay_of(self, document: OverlayFile | ForecastFile) -> Overlay:
        self.other_files += document.files
        if document.errors:
            raise refusal(document.error_lines())
        for line in document.warning_lines():
            print(line, file=sys.stderr)
        return document.overlay

    def read_table(
        self, kind: type[DeliveriesFile | HistoryFile | SpendingFile], file: Path, field: str
    ) -> Sequence[Any]:
        """The rows of a table, which are for this field of the request."""
        self.other_files.append(file)
        try:
            table = kind(file, self.problem)
        except InvalidInputError as invalid:
            raise refusal([error.description for error in invalid.errors]) from None
        for cell in table.left_out:
            print(f"{cell.place}: warning: The column {quoted(cell.text)} is left out.", file=sys.stderr)
        self.labels[field] = str(file)
        self.labels |= {f"{field}[{index}]": str(place) for index, place in enumerate(table.places)}
        return table.rows

    @property
    def can_be_validated(self) -> bool:
        return all(document.can_be_validated for document in self._documents)

    @property
    def files(self) -> list[Path]:
        """Every file and folder that was read, those that another points at included."""
        return [file for document in self._documents for file in document.files] + self.other_files

    @property
    def warnings(self) -> list[Diagnostic]:
        return [row for document in self._documents for row in document.warnings]

    def warn(self) -> None:
        """Prints what was left out of the files. It goes to standard error, so as not to mix with JSON."""
        for line in self.describe(self.warnings, "warning"):
            print(line, file=sys.stderr)

    def errors(self, others: Iterable[Diagnostic] = ()) -> list[Diagnostic]:
        """What was wrong with the files as text, and those of `others` that do not follow from it."""
        errors = list(others)
        for document in self._documents:
            errors = document.with_own_errors(errors)
        return errors

    def describe(self, diagnostics: Iterable[Diagnostic], label: str = "") -> list[str]:
        """A line for each, in the order of the files, as in `problem.yaml:12: sites[0].it_power_kw: ...`."""
        flags, placed = [], []
        for row in diagnostics:
            if document := self._document_of(row.field):
                placed.append((document.place(row), row))
            else:
                name = row.field.partition(".")[2].removeprefix("relative_")
                flags.append(f"--{name.replace('_', '-')}: {row.description}")
        return flags + [
            ": ".join(filter(None, (str(place), label, row.field.partition(".")[2], row.description)))
            for place, row in by_cause(placed)
        ]

    @contextmanager
    def reporting_errors(self) -> Iterator[None]:
        """Ends the command on bad input, with what the body found and what reading the files found."""
        found: list[Diagnostic] = []
        try:
            yield
        except InvalidInputError as invalid:
            found = invalid.errors
        in_files = self.errors(error for error in found if not self._told_by_label(error))
        if lines := [*self.describe(in_files), *filter(None, map(self._told_by_label, found))]:
            raise refusal(lines)

    def _told_by_label(self, error: Diagnostic) -> str | None:
        """The line for an error in a request's own field, or None for one that `describe` can place."""
        for path in sorted(self.labels, key=len, reverse=True):
            if is_within(error.field, path):
                inside = error.field.removeprefix(path).removeprefix(".")
                return ": ".join(filter(None, (self.labels[path], inside, error.description)))
        field = error.field.partition(".")[0].partition("[")[0]
        if field in ("problem", "catalog", "options") or self._document_of(field):
            return None
        name = "--" + field.replace("_", "-") if field == error.field else error.field
        return f"{name}: {error.description}"

    def _document_of(self, path: str) -> Document[Any] | None:
        return next((document for document in self._documents if is_within(path, document.root)), None)
