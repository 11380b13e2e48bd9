"""A server, behind the same calls as the solver library."""

import contextlib
import threading
from collections.abc import Callable

from fleetplan.client import Client, ServiceError
from fleetplan.v1 import Catalog, InvalidInputError, Plan, Problem, Progress, SolveOptions


class Remote:
    def __init__(self, client: Client) -> None:
        self._client = client
        self.validate, self.get_catalog = client.validate, client.get_catalog

    def plan(
        self,
        problem: Problem,
        options: SolveOptions,
        *,
        catalog: Catalog | None,
        on_progress: Callable[[Progress], None],
        cancel: threading.Event,
    ) -> Plan:
        updates = self._client.stream(problem, options, catalog=catalog)
        try:
            update = next(updates)
        except InvalidInputError as invalid:
            if invalid.errors[-1].code != "MORE_ERRORS":
                raise
            of_options = [error for error in invalid.errors if error.field.startswith("options")]
            raise InvalidInputError([*of_options, *self.validate(problem, catalog=catalog).errors]) from None
        threading.Thread(target=self._stop_on, args=(cancel, update.solve_id), daemon=True).start()
        while not update.HasField("plan"):
            on_progress(update.progress)
            update = next(updates)
        return update.plan

    def _stop_on(self, cancel: threading.Event, solve_id: str) -> None:
        cancel.wait()
        with contextlib.suppress(ServiceError):  # The solve may have just ended by itself.
            self._client.stop(solve_id)
