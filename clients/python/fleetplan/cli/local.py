"""The planner that works in this process."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from fleetplan import solver
from fleetplan.cli.command import Command
from fleetplan.cli.exits import CommandError, Exit
from fleetplan.solver.context import RunContext
from fleetplan.solver.operations import operation_for
from fleetplan.v1 import Progress


class LocalPlanner:
    """The solver library, with the processes or the cluster that a command's flags ask for."""

    validate = staticmethod(solver.validate)
    get_catalog = staticmethod(solver.get_catalog)
    size = staticmethod(solver.size)

    def __init__(self, command: Command) -> None:
        self._command = command

    def answer(self, request: Any, on_progress: Callable[[Progress], None], cancel: threading.Event) -> Any:
        """The answer to any operation's request."""
        operation = operation_for(request)
        context = RunContext(cancel=cancel, on_progress=on_progress)
        if not operation.may_start_processes(request):
            return operation.answer(request, context)
        from fleetplan.runtime import Parallelism  # A plain plan does not wait for this to load.

        parallelism = Parallelism(self._command.workers, self._command.scheduler)
        work = partial(operation.answer, request)
        return parallelism.run(work, context, count_solves=operation.has_many_solves)


@contextmanager
def local_planner(command: Command) -> Iterator[LocalPlanner]:
    try:
        yield LocalPlanner(command)
    except solver.SolverError as error:
        raise CommandError(str(error), Exit.FAILED) from None
