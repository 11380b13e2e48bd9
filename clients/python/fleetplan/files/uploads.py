"""Reads a problem from files that came as bytes. They can name one another, and nothing else."""

import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path

from fleetplan.files.document import Document
from fleetplan.files.forecast import ForecastFile
from fleetplan.files.mapping.draft import Draft
from fleetplan.files.mapping.draft.writing import mapping_text
from fleetplan.files.reading import FileError, Place, by_cause
from fleetplan.files.sheets.layout import SETTINGS, normalized
from fleetplan.files.tables.delimited import open_text
from fleetplan.files.tables.opening import CSV_ENDINGS, OTHER_ENDINGS, WORKBOOK_ENDINGS, open_sheets
from fleetplan.files.writing import YAML_ENDINGS
from fleetplan.schema.paths import by_id
from fleetplan.schema.words import listing, quoted
from fleetplan.v1 import Catalog, Diagnostic, ExcerptRow, FileExcerpt, FileRemark, Problem, ReadUploadRequest

MAPPING_FILE = "mapping.yaml"
_LONGEST_NAME = 255  # Bytes
_MOST_EXCERPTS, _FIRST_ROWS, _MOST_ROWS, _MOST_COLUMNS, _LONGEST_CELL = 12, 5, 30, 60, 120


class Upload:
    """The files of a request, in a private folder. `read` gives the document that they make."""

    def __init__(self, request: ReadUploadRequest, folder: Path) -> None:
        self._request, self._folder = request, folder
        self.mapping = request.mapping

    def read(self, catalog: Catalog) -> Document[Problem]:
        """The problem, or for a forecast its demand. Raises FileError if no file can be the main one."""
        for file in self._request.files:
            self._write(file.name, file.content)
        main = self._main_file()
        if not self._request.HasField("forecast_for"):
            return Document(main, Problem(), beside=[catalog], is_upload=True)
        base = self._request.forecast_for
        return ForecastFile(main, base, base.horizon, catalog, is_upload=True)

    def _write(self, name: str, content: bytes) -> Path:
        if name.startswith(".") or "/" in name or "\\" in name or len(name.encode()) > _LONGEST_NAME:
            raise FileError(f"{quoted(name)} is not a plain file name. Give it without any folder.")
        try:
            with (self._folder / name).open("xb") as file:
                file.write(content)
        except FileExistsError:
            raise FileError(f"Two files are named {quoted(name)}. Rename one.") from None
        return self._folder / name

    def _named(self, *endings: str) -> list[Path]:
        return sorted(file for file in self._folder.iterdir() if file.suffix.lower() in endings)

    def _main_file(self) -> Path:
        """The file that reading starts from, or the folder if each file is one table."""
        if self.mapping:
            return self._write(MAPPING_FILE, self.mapping.encode())
        workbooks, tables = self._named(*WORKBOOK_ENDINGS, *OTHER_ENDINGS), self._named(*CSV_ENDINGS)
        candidates = self._named(*YAML_ENDINGS) or workbooks or self._named(".json")
        rivals = candidates + tables if workbooks and candidates == workbooks else candidates
        if len(rivals) > 1:
            names = listing([quoted(file.name) for file in rivals])
            raise FileError(f"It is unclear which of {names} to read. Upload one, or add a YAML file.")
        if not candidates and not tables:
            raise FileError(
                "No file is a workbook (.xlsx), a table (.csv), YAML or JSON. Upload one of those."
            )
        if not candidates:
            return tables[0] if len(tables) == 1 else self._folder
        if candidates == workbooks and (draft := self._draft_for(workbooks[0])):
            self.mapping = mapping_text(draft, workbooks[0].name)
            return self._write(MAPPING_FILE, self.mapping.encode())
        return candidates[0]

    def _draft_for(self, workbook: Path) -> Draft | None:
        """A mapping for a team's own workbook. One that is read without any gets none."""
        sheets = open_sheets(workbook)
        is_forecast = self._request.HasField("forecast_for")
        if is_forecast and len(sheets) == 1:
            return None
        draft = Draft(sheets)
        if is_forecast:
            draft.entries = [entry for entry in draft.entries if entry.table.endswith("demand")]
        elif any(normalized(sheet.name) == SETTINGS for sheet in sheets) and _gives_a_start(workbook):
            return None
        if not draft.entries:
            sought = "demand" if is_forecast else "sites, hardware or demand"
            raise FileError(
                f"No table of {sought} was found. Give each table a row of headings.", Place(str(workbook))
            )
        return draft

    def remarks(self, document: Document[Problem], rows: Iterable[Diagnostic]) -> list[FileRemark]:
        """Errors or warnings at their places. Many with one cause are told as one."""
        return [
            self.remark(place, row.description, by_id(document.message, row.field).removeprefix("problem"))
            for place, row in by_cause((document.place(row), row) for row in rows)
        ]

    def remark(self, place: Place, description: str, field: str = "") -> FileRemark:
        is_in_a_file = place.file not in ("", str(self._folder))
        return FileRemark(
            file=Path(place.file).name if is_in_a_file else "",
            sheet=place.sheet,
            row=place.row,
            column=place.column,
            field=field,
            description=description.replace(f"{self._folder}/", ""),
        )

    def excerpts(self, errors: Iterable[FileRemark]) -> Iterator[FileExcerpt]:
        """For each sheet or text that has errors in its rows, its first rows and those around them."""
        faulty: dict[tuple[str, str], set[int]] = {}
        for error in errors:
            if error.file and error.row:
                faulty.setdefault((error.file, error.sheet), set()).add(error.row)
        for (name, sheet), numbers in islice(faulty.items(), _MOST_EXCERPTS):
            excerpt = FileExcerpt(file=name, sheet=sheet)
            with suppress(FileError):  # The rows before one that cannot be read are still shown.
                for place, (number, cells) in enumerate(_lines_of(self._folder / name, sheet)):
                    is_wanted = place < _FIRST_ROWS or not numbers.isdisjoint(range(number - 1, number + 2))
                    if is_wanted and len(excerpt.rows) < _MOST_ROWS:
                        texts = [cell[:_LONGEST_CELL] for cell in cells[:_MOST_COLUMNS]]
                        excerpt.rows.append(ExcerptRow(number=number, cells=texts))
            yield excerpt


@contextmanager
def opened(request: ReadUploadRequest) -> Iterator[Upload]:
    """The upload, whose folder is erased when the block ends."""
    with tempfile.TemporaryDirectory(prefix="upload-") as folder:
        yield Upload(request, Path(folder))


def _gives_a_start(workbook: Path) -> bool:
    """Whether a workbook states its horizon as fleetplan's own layout does."""
    return bool(Document(workbook, Problem(), is_upload=True).message.horizon.start)


def _lines_of(file: Path, sheet: str) -> Iterator[tuple[int, list[str]]]:
    if file.suffix.lower() in (*CSV_ENDINGS, *WORKBOOK_ENDINGS):
        for each in open_sheets(file):
            if each.place.sheet == sheet:
                yield from each.lines()
    else:
        with open_text(file) as text:
            yield from ((number, [line.rstrip()]) for number, line in enumerate(text, 1) if line.strip())
