"""Commands that write problem files."""

from pathlib import Path
from typing import Annotated

import typer

app = typer.Typer()


@app.command()
def init(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="Where to write it.")] = Path("problem.yaml"),
) -> None:
    """Write a short, commented problem to edit."""
    from fleetplan.cli.starter import write_starter

    write_starter(file)
