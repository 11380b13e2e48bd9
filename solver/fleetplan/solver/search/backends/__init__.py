"""The solvers. Each takes the same matrix, and is imported only when it is chosen."""

from collections.abc import Callable
from functools import partial
from typing import TypeAlias

from fleetplan.schema.words import quoted, suggest
from fleetplan.solver.matrix import Matrix
from fleetplan.solver.search.clock import Clock
from fleetplan.solver.search.interface import Ending, Goal, Incumbent
from fleetplan.v1 import Diagnostic, InvalidInputError

Backend: TypeAlias = Callable[[Matrix, Goal, Clock, Incumbent], Ending]

# Pyomo would run any other name as a program, so a request may choose only among these.
PYOMO_SOLVERS = ("cbc", "cplex", "gurobi", "highs")
NAMES = ("highs", "scip", *(f"pyomo:{solver}" for solver in PYOMO_SOLVERS))


def _unknown(description: str) -> list[Diagnostic]:
    return [Diagnostic(code="UNKNOWN_BACKEND", field="options.backend", description=description)]


def name_errors(name: str) -> list[Diagnostic]:
    return [] if name in NAMES else _unknown(f"{quoted(name)} is not a back end. {suggest(name, NAMES)}")


def load_backend(name: str) -> Backend:
    """The back end of this name. Raises InvalidInputError if there is none, or it is not installed."""
    if errors := name_errors(name):
        raise InvalidInputError(errors)
    if name == "highs":
        from fleetplan.solver.search import heuristic

        return heuristic.solve
    if name == "scip":
        from fleetplan.solver.search.backends import scip

        return scip.solve
    from fleetplan.solver.search.backends import pyomo

    solver = name.removeprefix("pyomo:")
    if not pyomo.is_installed(solver):
        description = f"Pyomo cannot find {solver}. Install it where the solve runs, or use highs."
        raise InvalidInputError(_unknown(description))
    return partial(pyomo.solve, solver)
