"""The versions of the product, the catalog and the solver that stand behind a job."""

from functools import cache
from importlib.metadata import PackageNotFoundError, version
from typing import Any

from fleetplan.solver.operations import CheckedRequest, Operation
from fleetplan.v1 import SolveOptions, Versions

_SOLVER_PACKAGES = {"highs": "highspy", "scip": "ortools", "gurobi": "gurobipy"}


def versions_for(operation: Operation[Any], checked: CheckedRequest) -> Versions:
    backend = (operation.options_in(checked) or SolveOptions()).backend or "highs"
    packages = (_SOLVER_PACKAGES.get(name, name) for name in backend.split(":"))
    solver = ", ".join(f"{name} {_installed(name)}".strip() for name in packages)
    return Versions(
        fleetplan=_installed("fleetplan"), catalog=operation.catalog_version(checked), solver=solver
    )


@cache
def _installed(package: str) -> str:
    """A package's version, or nothing for a solver that is a program and no package."""
    try:
        return version(package)
    except PackageNotFoundError:
        return ""
