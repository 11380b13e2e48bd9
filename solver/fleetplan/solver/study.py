"""A study as a plain function."""

import math
import threading
import time
from collections.abc import Callable
from typing import Generic, TypeVar

from google.protobuf.message import Message

from fleetplan.solver.executor import Executor, Threads
from fleetplan.solver.inputs.resolve.catalog import get_catalog
from fleetplan.v1 import Progress

Request = TypeVar("Request", bound=Message)
Response = TypeVar("Response", bound=Message)


class Study(Generic[Request, Response]):
    def __init__(self, request_type: type[Request], response_type: type[Response]) -> None:
        self._request_type = request_type

    def __call__(
        self,
        request: Request,
        *,
        executor: Executor | None = None,
        on_progress: Callable[[Progress], None] | None = None,
        cancel: threading.Event | None = None,
        timeout: float | None = None,
    ) -> Response:
        """Solves run on threads, unless you hand in `fleetplan.runtime.Processes` or `.Cluster`.

        They share the time limit, or `timeout` seconds if that is less or there is none.
        Setting `cancel` ends the study with what it has so far.
        """
        # A plain plan does not pay for loading these.
        from fleetplan.solver.studies.context import Context
        from fleetplan.solver.studies.run import run_study

        if not isinstance(request, self._request_type):
            raise TypeError(f"Give a {self._request_type.__name__}, not a {type(request).__name__}.")
        context = Context(
            get_catalog(),
            executor or Threads(),
            cancel or threading.Event(),
            math.inf if timeout is None else time.monotonic() + timeout,
            on_progress or (lambda _: None),
        )
        response: Response = run_study(request, context)
        return response
