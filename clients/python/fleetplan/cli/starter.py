"""`fleetplan init`."""

import shlex
from importlib.resources import files
from pathlib import Path

from fleetplan.cli.exits import CommandError


def write_starter(file: Path) -> None:
    if file.suffix.lower() not in (".yaml", ".yml"):
        raise CommandError(f"{file}: The starter is YAML. Give a name that ends in .yaml.")
    try:
        with file.open("xb") as target:
            target.write(files("fleetplan.cli").joinpath("starter.yaml").read_bytes())
    except FileExistsError:
        raise CommandError(f"{file} exists already. Give another name: fleetplan init NAME.yaml") from None
    except OSError as error:
        raise CommandError(f"{file}: The file cannot be written: {error.strerror}.") from None
    print(f"Wrote {file}. Edit it, or plan it as it is: fleetplan plan {shlex.quote(str(file))}")
