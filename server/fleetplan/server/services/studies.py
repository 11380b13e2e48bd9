"""The RPCs of StudyService. One handler serves every study."""

from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing
from typing import Any

from google.protobuf.message import Message

from fleetplan import v1
from fleetplan.runtime import OverCapError, WorkerLostError
from fleetplan.schema.studies import STUDIES, name_of, unwrapped
from fleetplan.schema.words import listing
from fleetplan.server.calls import Call, CallError, Code, stopping
from fleetplan.server.engine import Engine
from fleetplan.server.services.solves import Solve, Solves
from fleetplan.server.status import invalid


class Studies:
    def __init__(self, engine: Engine, solves: Solves) -> None:
        self._engine, self._solves = engine, solves

    def __getattr__(self, name: str) -> Callable[[Message, Call], Any]:
        if name not in STUDIES:
            raise AttributeError(name)
        return self._answer

    async def stream_study(
        self, request: v1.StreamStudyRequest, call: Call
    ) -> AsyncGenerator[v1.StreamStudyResponse, None]:
        asked, solve = asked_in(request.study, "study"), Solve(call)
        catalog = await self._check(asked, call)
        async with aclosing(solve.streamed(self._run(asked, catalog, solve))) as updates:
            async for update in updates:
                if isinstance(update, v1.Progress):
                    yield v1.StreamStudyResponse(progress=update, solve_id=solve.id)
                else:
                    study = v1.StudyResponse(**{name_of(asked): update})
                    yield v1.StreamStudyResponse(study=study, solve_id=solve.id)

    async def _answer(self, request: Message, call: Call) -> Any:
        return await self._run(request, await self._check(request, call), Solve(call))

    async def _check(self, request: Message, call: Call) -> v1.Catalog:
        self._engine.solves.admit(call.caller)  # A call that would be refused is not worth checking.
        return await self._engine.check_study(request, call)

    async def _run(self, request: Message, catalog: v1.Catalog, solve: Solve) -> Any:
        async with self._solves.turn(solve) as served:
            response = await self._persist(request, catalog, solve) if served else None
        if self._solves.were_cut_short and solve.stop.is_set():
            raise stopping()  # Nobody asked for half a study.
        if response is None:
            raise CallError(Code.CANCELLED, "The study was stopped before it began.")
        return response

    async def _persist(self, request: Message, catalog: v1.Catalog, solve: Solve) -> Any:
        """If the worker is lost, another starts again."""

        async def attempt() -> Any:
            return await self._engine.study(request, catalog, solve.stop, solve.report, solve.due())

        try:
            return await attempt()
        except OverCapError:
            raise
        except WorkerLostError:
            return await attempt()


def asked_in(study: v1.StudyRequest, path: str) -> Message:
    request: Message | None = unwrapped(study)
    if request is None:
        raise invalid("MISSING", path, f"Say which study: set {listing(list(STUDIES), joiner='or')}.")
    return request
