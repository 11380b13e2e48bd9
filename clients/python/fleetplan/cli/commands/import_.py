"""`fleetplan import`."""

import os
import shlex
from pathlib import Path
from typing import Annotated

from fleetplan.cli import flags
from fleetplan.cli.command import WritesFiles, command
from fleetplan.cli.exits import CommandError
from fleetplan.cli.flags import argument, option


@command("import")
class ImportCommand(WritesFiles):
    """Draft a problem file that reads your own workbook as it is kept."""

    workbook: Annotated[Path, argument("BOOK", "An .xlsx workbook, in your own layout.")]
    target: Annotated[
        Path | None, option("FILE", "The mapping to write.  [default: BOOK, ending in .yaml]", name="--out")
    ] = None
    catalog: flags.CatalogFile = None

    def run(self) -> None:
        from fleetplan.cli.output import replaceable, told_by_flag
        from fleetplan.files.mapping.draft import Draft
        from fleetplan.files.mapping.draft.writing import DOUBT, mapping_text
        from fleetplan.files.reading import FileError
        from fleetplan.files.saving import save_file
        from fleetplan.files.tables.opening import open_sheets
        from fleetplan.files.writing import YAML_ENDINGS
        from fleetplan.schema.words import count

        try:
            draft = Draft(open_sheets(self.workbook))
        except FileError as error:
            raise CommandError(error.diagnostic("").description) from None
        if not draft.entries:
            remedy = "Give each table a row of headings, or start from `fleetplan init problem.xlsx`."
            raise CommandError(f"{self.workbook}: No table of sites, hardware or demand was found. {remedy}")
        target = self.target or self.workbook.with_suffix(".yaml")
        if target.suffix.lower() not in YAML_ENDINGS:
            raise CommandError("--out: A mapping is YAML, so end its name with .yaml.")
        text = mapping_text(
            draft, os.path.relpath(self.workbook.absolute(), target.absolute().parent.resolve())
        )
        with told_by_flag("--out"):
            save_file(target, text.encode(), "mapping", [self.workbook], replaceable(self))
        print(f"Wrote {target}, with {count(len(draft.entries), 'table')}.")
        doubts = [(number, line) for number, line in enumerate(text.splitlines(), 1) if DOUBT in line]
        _print_list("Check these lines", [f"{target}:{number}: {line.strip()}" for number, line in doubts])
        self._try(target)
        print(f"\nThen run: fleetplan plan {shlex.quote(str(target))}")

    def _try(self, mapping: Path) -> None:
        """Reads the workbook through the draft, and prints what is left out and what is still wrong."""
        from fleetplan.cli.input_files import InputFiles
        from fleetplan.cli.local import local_planner

        inputs = InputFiles(mapping, self.catalog)
        errors = []
        if inputs.can_be_validated:
            with local_planner(self) as planner:
                errors = list(planner.validate(inputs.problem, catalog=inputs.catalog).errors)
        _print_list("Left out", list(inputs.problem.left_out))
        _print_list("Correct these, in the mapping or the workbook", inputs.describe(inputs.errors(errors)))


def _print_list(title: str, lines: list[str]) -> None:
    if lines:
        print(f"\n{title}:", *lines, sep="\n  ")
