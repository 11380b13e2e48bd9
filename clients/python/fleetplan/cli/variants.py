"""`--out-variants`, which saves the whole plan of each what-if or alternative in a folder."""

import re
from pathlib import Path
from typing import Any

from fleetplan.cli.command import Command
from fleetplan.cli.exits import CommandError, Exit
from fleetplan.cli.output import replaceable, told_by_flag
from fleetplan.files import SaveError, write_plan
from fleetplan.files.plan_writing import check_destination
from fleetplan.report.sections.studies import study_of

_VARIANT_FILE = re.compile(r"[1-9]\d{0,2}-[a-z0-9.-]*\.json")


def check_variants(command: Command, inputs: list[Path]) -> None:
    """Checks each file that is named as a variant would be, since the real names come with the answer."""
    if (folder := command.out_variants) is None:
        return
    if command.submit or folder.is_file():
        raise CommandError("--out-variants needs a folder, and cannot go with --submit.")
    with told_by_flag("--out-variants"):
        for file in sorted(folder.glob("*.json")):
            if _VARIANT_FILE.fullmatch(file.name) and file not in inputs:
                check_destination(file, inputs, replaceable(command))


def save_variants(command: Command, response: Any, inputs: list[Path]) -> None:
    if (folder := command.out_variants) is None:
        return
    study = study_of(response)
    names = study.variant_names(response) if study else []
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for number, (name, variant) in enumerate(zip(names, response.variants, strict=False), 1):
            if variant.status:
                words = re.sub(r"[^a-z0-9.]+", "-", name.lower()).strip("-.")[:60]
                write_plan(
                    variant, folder / f"{number}-{words}.json", inputs=inputs, replace=replaceable(command)
                )
    except (SaveError, OSError) as error:
        raise CommandError(f"--out-variants: {error}", Exit.FAILED) from None
