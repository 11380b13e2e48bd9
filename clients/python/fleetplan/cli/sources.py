"""The files that a command reads, and errors and warnings told by file and line, or sheet and cell."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from fleetplan.cli.exits import CommandError
from fleetplan.files.document import Document
from fleetplan.files.reading import Place
from fleetplan.schema.fields import is_within
from fleetplan.schema.words import count
from fleetplan.v1 import Catalog, Diagnostic, InvalidInputError, Problem


def refusal(lines: Sequence[str]) -> CommandError:
    return CommandError("\n".join([*lines, f"{count(len(lines), 'error')}."]))


class Sources:
    def __init__(self, problem_file: Path | None, catalog_file: Path | None) -> None:
        self.problem, self.catalog = Problem(), Catalog()
        self.others: list[Path] = []  # Files that were read apart from these.
        given = ((problem_file, self.problem), (catalog_file, self.catalog))
        self._documents: list[Document[Any]] = [Document(file, message) for file, message in given if file]

    def add(self, document: Document[Any]) -> None:
        self._documents.append(document)

    def holds(self, field: str) -> bool:
        return any(is_within(field, document.root) for document in self._documents)

    @property
    def legible(self) -> bool:
        return all(document.can_be_validated for document in self._documents)

    @property
    def files(self) -> list[Path]:
        """Every file and folder that was read, those that another points at included."""
        return [file for document in self._documents for file in document.files] + self.others

    @property
    def warnings(self) -> list[Diagnostic]:
        return [row for document in self._documents for row in document.warnings]

    def warn(self) -> None:
        """Say what was left out of the files. It may explain an error, and must not mix with JSON."""
        for line in self.describe(self.warnings, "warning"):
            print(line, file=sys.stderr)

    def errors(self, others: Iterable[Diagnostic] = ()) -> list[Diagnostic]:
        """What was wrong with the files as text, and those of `others` that do not follow from it."""
        errors = list(others)
        for document in self._documents:
            errors = document.with_own_errors(errors)
        return errors

    def describe(self, diagnostics: Iterable[Diagnostic], label: str = "") -> list[str]:
        """`problem.yaml:12: sites[0].it_power_kw: ...`, in the order of the files."""
        lines = []
        for row in diagnostics:
            document = next((each for each in self._documents if is_within(row.field, each.root)), None)
            name = row.field.partition(".")[2]
            if document is None:
                flag = "--" + name.removeprefix("relative_").replace("_", "-")
                lines.append((Place(""), f"{flag}: {row.description}"))
            else:
                place = document.place(row)
                lines.append((place, ": ".join(filter(None, (str(place), label, name, row.description)))))
        return [text for _, text in sorted(lines, key=lambda line: line[0])]

    @contextmanager
    def explained(self) -> Iterator[None]:
        """End the command on bad input: with what the body found, and what reading the files found."""
        errors = self.errors()
        try:
            yield
        except InvalidInputError as invalid:
            errors = self.errors(invalid.errors)
        if errors:
            raise refusal(self.describe(errors))
