"""The commands and their flags. Each imports what it needs when it runs, which keeps `--help` quick."""

from enum import StrEnum, auto
from pathlib import Path
from typing import Annotated

import typer


class Format(StrEnum):
    TEXT = auto()
    JSON = auto()


ProblemFile = Annotated[
    Path, typer.Argument(metavar="FILE", help="The problem: YAML, JSON, .xlsx or a folder of CSV files.")
]
CatalogFile = Annotated[
    Path | None, typer.Option(metavar="FILE", help="A catalog to lay over the built-in one.")
]
Overlays = Annotated[
    list[Path] | None,
    typer.Option("--overlay", metavar="FILE", help="Part of a problem to lay over it. It may be repeated."),
]
Settings = Annotated[
    list[str] | None,
    typer.Option(
        "--set",
        metavar="SETTING",
        help="Change a field, as in 'sites[ohio].it_power_kw+=1000'. It may be repeated.",
    ),
]
Server = Annotated[
    str | None, typer.Option(metavar="HOST:PORT", help="Ask this server, and do no work here.")
]
Workers = Annotated[
    int | None,
    typer.Option(
        metavar="N", min=1, max=1024, help="Futures or variants to solve at once.  [default: its cores]"
    ),
]
Scheduler = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Solve them on this Dask scheduler's workers instead.")
]
Output = Annotated[Format, typer.Option(help="json prints the whole answer, and nothing else.")]
