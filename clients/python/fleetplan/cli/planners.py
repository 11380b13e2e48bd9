"""Where a command's work is done: in this process, or by a server."""

import contextlib
import threading
from collections.abc import Callable, Iterator
from functools import partial
from typing import Protocol

from fleetplan.cli.exits import CommandError, Exit
from fleetplan.v1 import (
    Catalog,
    Plan,
    Problem,
    Progress,
    SizeWorkloadRequest,
    SizeWorkloadResponse,
    SolveOptions,
    ValidateProblemResponse,
)


class Planner(Protocol):
    def plan(
        self,
        problem: Problem,
        options: SolveOptions,
        *,
        catalog: Catalog | None,
        saved_plan: Plan | None,
        on_progress: Callable[[Progress], None],
        cancel: threading.Event,
    ) -> Plan: ...

    def validate(self, problem: Problem, *, catalog: Catalog | None) -> ValidateProblemResponse: ...

    def get_catalog(self, catalog: Catalog | None, /) -> Catalog: ...

    def size(self, request: SizeWorkloadRequest, /) -> SizeWorkloadResponse: ...


def check_place(server: str | None, workers: int | None, scheduler: str | None) -> None:
    if server and (workers or scheduler):
        flag = "--scheduler" if scheduler else "--workers"
        raise CommandError(f"A server's operator sets where it solves. Leave out {flag}, or --server.")
    if workers and scheduler:
        raise CommandError(
            "A scheduler uses all the workers that it has. Leave out --workers, or --scheduler."
        )


@contextlib.contextmanager
def planner_at(server: str | None) -> Iterator[Planner]:
    """Only the one that is used gets imported. Its failures become the command's."""
    if server is None:
        from fleetplan import solver

        try:
            yield solver
        except solver.SolverError as error:
            raise CommandError(str(error), Exit.FAILED) from None
    else:
        from fleetplan.cli.remote import Remote, client_at

        with client_at(server) as client:
            yield Remote(client)


@contextlib.contextmanager
def plan_maker(
    problem: Problem, server: str | None, workers: int | None, scheduler: str | None
) -> Iterator[Callable[..., Plan]]:
    """A planner's `plan`. Only a problem with scenarios has solves to run side by side."""
    check_place(server, workers, scheduler)
    with planner_at(server) as planner:
        if server or not problem.HasField("uncertainty"):
            yield planner.plan
            return
        from fleetplan import runtime, solver

        with runtime.Parallelism(workers, scheduler).executor(lambda *_: None) as executor:
            yield partial(solver.plan, executor=executor)
