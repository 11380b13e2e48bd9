"""Plain calls, which wait for their operation's answer: their turns in the queue, and how they end early."""

import asyncio
import math
import secrets
import time
from collections.abc import AsyncGenerator
from typing import Any, TypeVar

from google.protobuf.message import Message

from fleetplan import v1
from fleetplan.runtime import OverCapError, WorkerLostError
from fleetplan.schema.studies import wrapped
from fleetplan.schema.warning_codes import WarningCode
from fleetplan.server.calls import Call, Caller, CallError, Code, stopping
from fleetplan.server.engine import Engine, RunControl
from fleetplan.solver.operations import CheckedRequest, Operation, operation_for

Update = TypeVar("Update", v1.StreamPlanResponse, v1.StreamStudyResponse)


class PlainCalls:
    """Answers the request of any operation, in one response or at the end of a stream."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._open: dict[str, tuple[Caller, RunControl]] = {}  # By solve id.
        self._is_server_stopping = False

    async def answer(self, request: Message, call: Call) -> Any:
        """The plan, or the study's response."""
        return await self._answer(request, call, secrets.token_urlsafe(), RunControl())

    async def stream(self, request: Message, call: Call, kind: type[Update]) -> AsyncGenerator[Update, None]:
        """Updates of this kind that hold progress, and last one that holds the answer."""
        solve_id = secrets.token_urlsafe()

        def update(content: Message) -> Update:
            message = wrapped(content, kind)
            message.solve_id = solve_id
            return message

        reports: asyncio.Queue[v1.Progress | None] = asyncio.Queue()
        control = RunControl(report=reports.put_nowait)
        answering = asyncio.create_task(self._answer(request, call, solve_id, control))
        answering.add_done_callback(lambda _: reports.put_nowait(None))
        try:
            while (progress := await reports.get()) is not None:
                yield update(progress)
            yield update(await answering)
        finally:
            answering.cancel()

    def stop(self, solve_id: str, call: Call) -> None:
        """Has a stream answer with what it has."""
        owner, control = self._open.get(solve_id, (None, None))
        if not (owner and control and call.caller.owns(owner)):
            raise CallError(Code.NOT_FOUND, "No running solve of yours has this id.")
        control.stop.set()

    def cut_short(self) -> None:
        """Has each open call answer with its best plan so far, since the server is about to stop."""
        self._is_server_stopping = True
        for _, control in self._open.values():
            control.stop.set()

    async def _answer(self, request: Message, call: Call, solve_id: str, control: RunControl) -> Any:
        operation = operation_for(request)
        queue = self._engine.solves
        queue.admit(call.caller)  # A call that would be refused is not worth checking.
        checked = await self._engine.check(operation, request, call)
        queue.admit(call.caller)
        self._open[solve_id] = call.caller, control
        try:
            with queue.join(call.caller) as turn:
                control.report(v1.Progress(phase=v1.Phase.PHASE_WAITING))
                if await turn.wait(control.stop):
                    answer = await self._run(operation, checked, control, call)
                else:
                    answer = operation.answer_if_unstarted(checked)
        finally:
            del self._open[solve_id]
        if self._is_server_stopping and control.stop.is_set():
            if not operation.keeps_best_plan:
                raise stopping()  # Nobody asked for half a study.
            _warn_that_the_server_stopped(answer)
        if answer is None:
            raise CallError(Code.CANCELLED, "The study was stopped before it began.")
        return answer

    async def _run(
        self, operation: Operation[Any], checked: CheckedRequest, control: RunControl, call: Call
    ) -> Any:
        """Runs the operation. If its worker is lost, another finishes its best plan, or starts it again."""
        engine = self._engine
        try:
            return await engine.run(operation, checked, control, _due(call))
        except OverCapError as passed:
            if not control.checkpoint:
                raise
            checked.warnings.add(code=WarningCode.OVER_CAP, field="problem", description=str(passed))
            return await engine.recover(operation, checked, control)
        except WorkerLostError:
            if operation.keeps_best_plan:
                return await engine.recover(operation, checked, control)
            return await engine.run(operation, checked, control, _due(call))


def _due(call: Call) -> float:
    """When the answer must be ready, if it is to reach the caller in time even from a busy machine."""
    remaining = call.deadline - time.monotonic()
    return call.deadline - min(0.04 + 0.15 * remaining, 2) if math.isfinite(remaining) else math.inf


def _warn_that_the_server_stopped(plan: v1.Plan) -> None:
    """Adds the warning to a plan whose search was stopped, or fails the call if it had found nothing."""
    if plan.stop_reason == v1.StopReason.STOP_REASON_STOPPED:
        if not plan.HasField("summary"):
            raise stopping()
        description = "The server had to stop, so this is the best plan that it had found. Plan again."
        plan.warnings.add(code=WarningCode.SERVER_STOPPED, field="problem", description=description)
