"""The table of operations: the plan, and each study.

The library, the command, the server's calls and its jobs all reach an operation through its row here. A
study gets its row from study_service.proto, and its function from `fleetplan.solver.studies`.
"""

import copy
import dataclasses
import math
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, Generic, TypeAlias, TypeVar

from google.protobuf.message import Message

from fleetplan import v1
from fleetplan.schema.fields import fields_of
from fleetplan.schema.studies import PLAN, STUDIES, name_of, plan_in, unwrapped, wrapped
from fleetplan.solver.context import RunContext
from fleetplan.solver.executor import Executor, Threads
from fleetplan.solver.inputs.resolve.catalog import get_catalog, laid_over
from fleetplan.solver.pipeline.finish import out_of_time, stopped_unstarted
from fleetplan.solver.pipeline.prepare import Prepared, UnpreparedError, prepare, prepared_for
from fleetplan.solver.pipeline.saved import Saved, recover
from fleetplan.solver.pipeline.solve import solve
from fleetplan.solver.pipeline.timing import DEFAULT_SECONDS, limit_of, seconds_until_due
from fleetplan.solver.search import Clock

# A request that has been checked, with all that it takes from the catalog. A job stores it.
CheckedRequest: TypeAlias = v1.PlanInputs | v1.StudyInputs
Checked = TypeVar("Checked", bound=CheckedRequest)
Request = TypeVar("Request", bound=Message)
Response = TypeVar("Response", bound=Message)


class Operation(ABC, Generic[Checked]):
    """A row of the table: how one kind of request is answered.

    A caller that has no queue uses `answer`. A server uses `check` before the request queues, and then `run`
    in a worker. All three raise InvalidInputError for bad input.
    """

    # Whether it is made of solves that are counted in its progress, and that share a server's time cap.
    has_many_solves = False
    # Whether it reports its best plan so far, which `recover` can finish. If not, it can only start again.
    keeps_best_plan = False

    @abstractmethod
    def answer(self, request: Any, context: RunContext) -> Any:
        """Checks and runs a request, both within its time limit."""

    @abstractmethod
    def check(self, request: Any, overlay: v1.Catalog | None) -> Checked:
        """Checks what can be told without solving. `overlay` is the server's own catalog."""

    @abstractmethod
    def run(self, checked: Checked, context: RunContext) -> Any:
        """The answer to a checked request. Its plan, if it has one, gets the warnings in `checked`."""

    @abstractmethod
    def options_in(self, checked: Checked) -> v1.SolveOptions | None:
        """The options that it will solve with, which may be changed in place. None if it takes none."""

    @abstractmethod
    def catalog_version(self, checked: Checked) -> str:
        """The version of the catalog that the request was checked against."""

    def may_start_processes(self, request_or_checked: Any) -> bool:
        """Whether it may hand solves to an executor, or run a solver that is a program."""
        return True

    def answer_if_unstarted(self, checked: Checked) -> v1.Plan | None:
        """The answer, if there is one, to a request that was stopped before it had a worker."""
        return None

    def recover(self, checked: Checked, best: v1.Plan) -> v1.Plan:
        """Finishes the best plan that a run had reported: bare decisions, with their bound in `summary`."""
        raise NotImplementedError


class PlanOperation(Operation[v1.PlanInputs]):
    """The row of the plan."""

    keeps_best_plan = True

    def answer(self, request: v1.PlanFleetRequest, context: RunContext) -> v1.Plan:
        began = time.monotonic()
        due = began + seconds_until_due(limit_of(request.options, DEFAULT_SECONDS))
        saved_plan = request.saved_plan if request.HasField("saved_plan") else None
        # After a cancel a saved plan is still given back, and to price it the problem must be prepared.
        clock = Clock(due, cancel=context.cancel) if saved_plan is None else Clock(due)
        catalog = laid_over(context.catalog, request.catalog)
        try:
            prepared = prepare(request.problem, request.options, catalog, saved_plan, clock.check)
        except UnpreparedError as unprepared:
            return out_of_time(unprepared.partly, "the problem could be checked and sized", context.cancel)
        return self._solve(prepared, context, spent=time.monotonic() - began)

    def check(self, request: v1.PlanFleetRequest, overlay: v1.Catalog | None) -> v1.PlanInputs:
        return v1.PlanInputs(**vars(prepared_for(request, overlay)))

    def run(self, checked: v1.PlanInputs, context: RunContext) -> v1.Plan:
        return self._solve(prepared_from(checked), context)

    def options_in(self, checked: v1.PlanInputs) -> v1.SolveOptions:
        return checked.options

    def catalog_version(self, checked: v1.PlanInputs) -> str:
        return checked.catalog_version

    def may_start_processes(self, request_or_checked: v1.PlanFleetRequest | v1.PlanInputs) -> bool:
        has_scenarios = request_or_checked.problem.HasField("uncertainty")
        return has_scenarios or request_or_checked.options.backend.startswith("pyomo:")

    def answer_if_unstarted(self, checked: v1.PlanInputs) -> v1.Plan:
        return stopped_unstarted(prepared_from(checked))

    def recover(self, checked: v1.PlanInputs, best: v1.Plan) -> v1.Plan:
        prepared = prepared_from(checked)
        bound = best.summary.lower_bound if best.summary.HasField("lower_bound") else -math.inf
        best.ClearField("summary")
        if prepared.saved_plan is None:
            return recover(prepared, best, bound)
        saved = Saved(prepared)
        return saved.no_dearer(recover(saved.prepared, best, bound))

    def _solve(self, prepared: Prepared, context: RunContext, spent: float = 0) -> v1.Plan:
        return solve(
            prepared,
            deadline=context.deadline,
            cancel=context.cancel,
            on_progress=context.on_progress,
            on_decisions=context.on_decisions,
            executor=context.executor,
            spent=spent,
        )


class StudyOperation(Operation[v1.StudyInputs]):
    """The row of a study. The studies are imported on first use, so that a plan does not wait for them."""

    has_many_solves = True

    def answer(self, request: Message, context: RunContext) -> Any:
        from fleetplan.solver.studies.run import run_study

        return run_study(request, context)

    def check(self, request: Message, overlay: v1.Catalog | None) -> v1.StudyInputs:
        from fleetplan.solver.studies.run import check_request

        catalog = get_catalog(overlay)
        check_request(request, catalog)
        return v1.StudyInputs(request=wrapped(request, v1.StudyRequest), catalog=catalog)

    def run(self, checked: v1.StudyInputs, context: RunContext) -> Any:
        context = dataclasses.replace(context, catalog=checked.catalog)
        response = self.answer(unwrapped(checked.request), context)
        if (plan := plan_in(response)) is not None:
            plan.warnings.extend(row for row in checked.warnings if row not in plan.warnings)
        return response

    def options_in(self, checked: v1.StudyInputs) -> v1.SolveOptions | None:
        request = unwrapped(checked.request)
        return request.options if "options" in fields_of(request) else None

    def catalog_version(self, checked: v1.StudyInputs) -> str:
        return checked.catalog.version


OPERATIONS: dict[str, Operation[Any]] = {PLAN: PlanOperation()} | dict.fromkeys(STUDIES, StudyOperation())


def operation_for(request: Message) -> Operation[Any]:
    return OPERATIONS[name_of(request)]


def prepared_from(checked: v1.PlanInputs) -> Prepared:
    """A copy of a checked plan request, in the form that the pipeline takes."""
    checked = copy.deepcopy(checked)
    values: dict[str, Any] = {}
    for name, field in fields_of(checked).items():  # Prepared has the same fields, by the same names.
        values[name] = list(getattr(checked, name)) if field.is_repeated else getattr(checked, name)
    if not checked.HasField("saved_plan"):
        values["saved_plan"] = None
    return Prepared(**values)


class StudyFunction(Generic[Request, Response]):
    """A study as a function of the library, such as `fleetplan.solver.run_what_ifs`."""

    def __init__(self, request_type: type[Request], response_type: type[Response]) -> None:
        self._request_type = request_type

    def __call__(
        self,
        request: Request,
        *,
        executor: Executor | None = None,
        on_progress: Callable[[v1.Progress], None] | None = None,
        cancel: threading.Event | None = None,
        timeout: float | None = None,
    ) -> Response:
        """Runs the study. Its solves use threads, unless `executor` is a `Processes` or a `Cluster`.

        They share the time limit, or `timeout` seconds if that is less or there is none.
        Setting `cancel` ends the study with what it has so far.
        """
        if not isinstance(request, self._request_type):
            raise TypeError(f"Give a {self._request_type.__name__}, not a {type(request).__name__}.")
        response: Response = answer(request, executor, on_progress, cancel, timeout)
        return response


def answer(
    request: Message,
    executor: Executor | None,
    on_progress: Callable[[v1.Progress], None] | None,
    cancel: threading.Event | None,
    timeout: float | None = None,
) -> Any:
    """The answer to any operation's request, worked out in this process from the built-in catalog."""
    context = RunContext(
        executor=executor or Threads(),
        cancel=cancel or threading.Event(),
        deadline=math.inf if timeout is None else time.monotonic() + timeout,
        on_progress=on_progress or (lambda _: None),
    )
    return operation_for(request).answer(request, context)
