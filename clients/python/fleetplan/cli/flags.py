"""The arguments and options that more than one command takes."""

from enum import StrEnum, auto
from pathlib import Path
from typing import Annotated, Any

import typer

DEFAULT_SERVER = "127.0.0.1:50051"
PLAN_FORMS = "a saved plan, or decisions in YAML, JSON, .xlsx or CSV"


class OutputFormat(StrEnum):
    TEXT = auto()
    JSON = auto()


class TrendChoice(StrEnum):
    LINEAR = auto()
    COMPOUND = auto()
    FLAT = auto()


def argument(metavar: str, help: str) -> Any:
    return typer.Argument(metavar=metavar, help=help)


def option(metavar: str | None, help: str, *, name: str = "", **more: Any) -> Any:
    """An option that takes a value. It is named for its field, unless it has a `name`."""
    names = [name] if name else []
    return typer.Option(*names, metavar=metavar, help=help, **more)


def switch(name: str, help: str) -> Any:
    """An option that takes no value."""
    return typer.Option(name, help=help)


def setting(name: str, metavar: str | None, help: str, **limits: Any) -> Any:
    """An option that an environment variable can give too, as FLEETPLAN_DATA_DIR gives --data-dir."""
    variable = "FLEETPLAN_" + name.removeprefix("--").upper().replace("-", "_")
    return option(metavar, help, name=name, envvar=variable, **limits)


# What to read.
ProblemFile = Annotated[Path, argument("FILE", "The problem: YAML, JSON, .xlsx or a folder of CSV files.")]
CatalogFile = Annotated[Path | None, option("FILE", "A catalog to lay over the built-in one.")]
Overlays = Annotated[
    list[Path] | None,
    option("FILE", "Part of a problem to lay over it. It may be repeated.", name="--overlay"),
]
Settings = Annotated[
    list[str] | None,
    option(
        "SETTING", "Change a field, as in 'sites[ohio].it_power_kw+=1000'. It may be repeated.", name="--set"
    ),
]
GivenPlan = Annotated[
    Path | None, option("PLAN", f"The plan: {PLAN_FORMS}.  [default: make one]", name="--plan")
]
SavedPlan = Annotated[
    Path | None, option("SAVED", "Go on from this saved plan, or a cheaper one that it holds.", name="--plan")
]

# How to solve.
Gap = Annotated[float | None, option("G", "Stop once proven this close to the best.  [default: 0.005]")]
TimeLimit = Annotated[float | None, option("SECONDS", "Stop searching after this long.  [default: 60]")]
PlanTimeLimit = Annotated[
    float | None,
    option("SECONDS", "Stop searching after this long.  [default: 60, or with --compare 60 for each solve]"),
]
StudyTimeLimit = Annotated[
    float | None, option("SECONDS", "The time for all solves together.  [default: 3600, and 60 for each]")
]
Backend = Annotated[str, option("NAME", "highs, scip or pyomo:SOLVER.")]
BestEffort = Annotated[bool, switch("--best-effort", "If infeasible, give the closest plan too.")]
PriceAnyway = Annotated[bool, switch("--best-effort", "Price it even if it falls short of demand.")]
Thorough = Annotated[
    bool, switch("--thorough", "Prove each variant within --gap. It is slower, and settles more.")
]

# Where to solve.
Server = Annotated[str | None, option("HOST:PORT", "Ask this server, and do no work here.")]
Workers = Annotated[
    int | None, option("N", "Scenarios or variants to solve at once.  [default: its cores]", min=1, max=1024)
]
Scheduler = Annotated[str | None, option("ADDRESS", "Solve them on this Dask scheduler's workers instead.")]
Submit = Annotated[bool, switch("--submit", "Leave it with --server as a job, and print the job's id.")]
JobId = Annotated[str, argument("ID", "As `submit` printed it.")]
JobServer = Annotated[
    str, setting("--server", "HOST:PORT", "The server that keeps the jobs and the projects.")
]

# What to print and write.
Format = Annotated[OutputFormat, option(None, "json prints the whole answer, and nothing else.")]
Details = Annotated[bool, switch("--details", "Print every table, not just one screen.")]
Out = Annotated[
    list[str] | None,
    option(
        "PATH",
        "Also write a workbook (.xlsx), a report (.html), the plan (.json) or a folder of CSV files. "
        "It may be repeated.",
    ),
]
OutVariants = Annotated[Path | None, option("FOLDER", "Save each variant's whole plan here, as JSON.")]

# A server's projects.
ProjectName = Annotated[str, argument("PROJECT", "Its name or its id.")]
VersionName = Annotated[str, argument("VERSION", "Its number, a case's name, `approved` or `latest`.")]
CaseName = Annotated[str, option("NAME", "The case to save it in.  [default: the main case]", name="--case")]
After = Annotated[
    int,
    option(
        "VERSION", "The case's newest version, as you saw it. Leave it out for a new case.", min=0, max=10**9
    ),
]
Note = Annotated[str, option("TEXT", "Why it is saved.")]
