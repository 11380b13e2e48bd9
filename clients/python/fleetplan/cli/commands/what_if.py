"""`fleetplan what-if`."""

import re
from pathlib import Path
from typing import Annotated

from fleetplan.cli import flags
from fleetplan.cli.command import StudyCommand, command
from fleetplan.cli.exits import CommandError, Exit
from fleetplan.cli.flags import option
from fleetplan.schema.words import quoted


@command("what-if")
class WhatIfCommand(StudyCommand):
    """Set changes to the problem beside its plan. With none, sweep demand, prices and delays."""

    file: flags.ProblemFile
    plan: flags.GivenPlan = None
    changes: Annotated[
        list[str] | None,
        option(
            "SETTING",
            "A change, as in 'sites[ohio].it_power_kw+=1000'. All of them together are one what-if.",
            name="--set",
        ),
    ] = None
    name: Annotated[str, option("TEXT", "What to call that one.", name="--name")] = ""
    files: Annotated[
        list[Path] | None,
        option("FILE", "Part of a problem. Each file is a what-if of its own.", name="--overlay"),
    ] = None
    sweep: Annotated[
        list[str] | None, option("SETTING", "One with several values, as in 'workloads[*].demand*=0.8,1.2'.")
    ] = None
    hold_periods: Annotated[int, option("N", "Keep what the plan signs in its first N periods.")] = 0
    out_variants: flags.OutVariants = None
    thorough: flags.Thorough = False

    def run(self) -> Exit:
        from fleetplan import v1
        from fleetplan.cli.reading import read_inputs, read_layers
        from fleetplan.cli.running import answer, as_int32

        inputs = read_inputs(self, self.file)
        request = v1.RunWhatIfsRequest(
            plan=inputs.read_decisions(self.plan),
            hold_periods=as_int32(self.hold_periods),
            thorough=self.thorough,
        )
        if self.name and not self.changes:
            raise CommandError(
                "--name is for the what-if that --set makes. An overlay goes by its file's name."
            )
        names = [*_names_of(self.files or []), self.name]
        for index, (label, overlay) in enumerate(read_layers(inputs, self.files, self.changes)):
            request.what_ifs.add(name=names[index], overlay=overlay)
            paths = ["", ".problem", *(f".set[{place}]" for place in range(len(overlay.set)))]
            inputs.labels |= {f"what_ifs[{index}].overlay{path}": label for path in paths}
        for index, sweep in enumerate(self.sweep or ()):
            start, values = _split_sweep(sweep)
            request.sweeps.add(setting=start, values=values)
            inputs.labels[f"sweeps[{index}]"] = "--sweep"
        return answer(self, request, inputs)


def _names_of(files: list[Path]) -> list[str]:
    """The name of each file's what-if: the file's stem, or its path if another has the same stem."""
    stems = [file.stem for file in files]
    return [file.stem if stems.count(file.stem) == 1 else str(file) for file in files]


def _split_sweep(sweep: str) -> tuple[str, list[str]]:
    """A sweep's setting up to its sign, and its values. A comma inside brackets does not end a value."""
    from fleetplan.schema.paths import parse_setting

    try:
        listed = parse_setting(sweep).value
    except ValueError as error:
        raise CommandError(f"--sweep: {quoted(sweep)}: {error}") from None
    values = [value.strip() for value in re.findall(r"(?:\[[^\]]*\]|[^,])+", listed)]
    return sweep.strip().removesuffix(listed).strip(), values
