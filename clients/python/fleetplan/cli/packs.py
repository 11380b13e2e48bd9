"""`--to`, which saves a pack in a folder: its paper, its workbook and its plan."""

import sys
from pathlib import Path

from fleetplan.cli.command import Command
from fleetplan.cli.exits import CommandError, Exit
from fleetplan.cli.output import replaceable, told_by_flag
from fleetplan.files import SaveError, to_json
from fleetplan.files.saving import check_folder, save_folder
from fleetplan.report import PAPER, WORKBOOK
from fleetplan.v1 import MakePackResponse

_PLAN = "plan.json"


def check_pack(command: Command, inputs: list[Path]) -> None:
    """Refuses a folder that the pack could not go in, before there is any waiting."""
    if command.pack_folder and not command.submit:
        with told_by_flag("--to"):
            check_folder(command.pack_folder, (PAPER, WORKBOOK, _PLAN), "plan", inputs, replaceable(command))


def save_pack(command: Command, response: MakePackResponse, inputs: list[Path]) -> None:
    if (folder := command.pack_folder) is None:
        return
    # Only these names are taken from a server, so that it cannot choose where a file goes.
    files = {file.name: file.content for file in response.files if file.name in (PAPER, WORKBOOK)}
    files[_PLAN] = f"{to_json(response.plan)}\n".encode()
    try:
        save_folder(folder, files, "plan", inputs, replaceable(command), stale=())
    except SaveError as error:
        raise CommandError(f"--to: {error}", Exit.FAILED) from None
    print(f"\nThe paper is {folder / PAPER}, and the workbook is {folder / WORKBOOK}.", file=sys.stderr)
