"""`fleetplan export`."""

from enum import StrEnum, auto
from pathlib import Path
from typing import Annotated

from fleetplan.cli import flags
from fleetplan.cli.command import WritesFiles, command
from fleetplan.cli.flags import option


class ModelFormatChoice(StrEnum):
    MPS = auto()
    LP = auto()


@command("export")
class ExportCommand(WritesFiles):
    """Write the mixed-integer model as MPS or LP."""

    file: flags.ProblemFile
    target: Annotated[Path | None, option("FILE", "Write here, not to standard output.", name="--out")] = None
    model_format: Annotated[
        ModelFormatChoice | None,
        option(None, "[default: by the ending of --out, or else mps]", name="--format"),
    ] = None
    catalog: flags.CatalogFile = None

    def run(self) -> None:
        from fleetplan.cli.local import local_planner
        from fleetplan.cli.output import replaceable, told_by_flag
        from fleetplan.cli.reading import read_inputs
        from fleetplan.files.saving import check_file, save_file
        from fleetplan.solver import export_model

        inputs = read_inputs(self, self.file)
        ending = self.target.suffix.lower() if self.target else ""
        is_lp = self.model_format == ModelFormatChoice.LP if self.model_format else ending == ".lp"
        if self.target:
            with told_by_flag("--out"):
                check_file(self.target, "model", inputs.files, replaceable(self))
        with inputs.reporting_errors(), local_planner(self):
            text = export_model(inputs.problem, "lp" if is_lp else "mps", catalog=inputs.catalog)
        if self.target:
            with told_by_flag("--out"):
                save_file(self.target, text.encode("ascii"), "model", inputs.files, replaceable(self))
        else:
            print(text, end="")
