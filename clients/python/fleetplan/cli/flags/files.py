"""Commands that write problem files."""

from pathlib import Path
from typing import Annotated

import typer

app = typer.Typer()


@app.command()
def init(
    write_to: Annotated[
        Path, typer.Argument(metavar="FILE", help="A .yaml or .xlsx name, or a folder for CSV.")
    ] = Path("problem.yaml"),
) -> None:
    """Write a short, commented problem to edit."""
    from fleetplan.cli.starter import write_starter

    write_starter(write_to)


@app.command()
def convert(
    source: Annotated[Path, typer.Argument(metavar="IN", help="YAML, JSON, .xlsx or a folder of CSV files.")],
    write_to: Annotated[
        Path, typer.Argument(metavar="OUT", help="The same. A name with no ending is a folder.")
    ],
) -> None:
    """Write a problem in another form. Every value is kept, and notes and comments are not."""
    from fleetplan.cli.starter import convert_problem

    convert_problem(source, write_to)
