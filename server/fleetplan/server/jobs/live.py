"""A job that is not done yet: its state in memory, kept in step with the store."""

import asyncio
import contextlib
from typing import Any

from fleetplan import v1
from fleetplan.server.calls import stopping
from fleetplan.server.engine import RunControl
from fleetplan.server.jobs.store import Store
from fleetplan.server.storage.database import StorageError

_SECONDS_BETWEEN_TRIES = 1
_NO_ROOM_FOR_THE_RESULT = {
    "state": v1.JobState.JOB_STATE_CANCELLED,
    "outcome": "",
    "summary": None,
    "error": v1.JobError(code="RESOURCE_EXHAUSTED", message="The server's disk had no room for its result."),
}


class LiveJob:
    """An unfinished job. Its `job` is replaced and never changed, so that can be handed out."""

    def __init__(self, job: v1.Job, store: Store, checkpoint: bytes = b"") -> None:
        self.job, self._store = job, store
        self.control = RunControl(report=lambda progress: self.show(progress=progress), checkpoint=checkpoint)
        self._stored_checkpoint = checkpoint
        self._saving = asyncio.Lock()
        self._changed = asyncio.Event()
        self._watches_ended = False
        if job.cancel_requested:
            self.control.stop.set()

    async def changed_from(self, seen: v1.Job) -> v1.Job:
        while self.job is seen:
            if self._watches_ended:
                raise stopping()
            await self._changed.wait()
        return self.job

    def show(self, **changes: Any) -> None:
        """Changes fields in memory alone."""
        self.job = _with(self.job, changes)
        self._changed.set()
        self._changed = asyncio.Event()

    async def save(self, result: bytes = b"", /, **changes: Any) -> None:
        """Changes fields on disk, with the checkpoint, and only then in memory. Raises StorageError."""
        await asyncio.shield(self._save(result, changes))  # A cancel must not part the two.

    async def cancel(self) -> None:
        """Asks the job to end. That stores no checkpoint, and so needs no room on the disk."""
        await asyncio.shield(self._save(b"", {"cancel_requested": True}, with_checkpoint=False))

    async def _save(self, result: bytes, changes: dict[str, Any], *, with_checkpoint: bool = True) -> None:
        async with self._saving:
            if self.job.done:
                return
            checkpoint = self.control.checkpoint if with_checkpoint else self._stored_checkpoint
            if changes.get("done"):
                checkpoint = b""
            parts = {"result": result} if result else {}
            if checkpoint != self._stored_checkpoint:
                parts["checkpoint"] = checkpoint
            await self._store.put(_with(self.job, changes), parts)
            self._stored_checkpoint = checkpoint
            self.show(**changes)
            if self.job.cancel_requested:
                self.control.stop.set()

    async def save_if_possible(self, **changes: Any) -> None:
        """Saves changes that a restart can do without. If the disk is full, they are made in memory."""
        try:
            await self.save(**changes)
        except StorageError:
            self.show(**changes)

    async def save_when_possible(self, result: bytes, /, **changes: Any) -> None:
        """Saves once the disk has room, however long that takes. A cancelled job gives up its result."""
        while True:
            with contextlib.suppress(StorageError):
                return await self.save(result, **changes)
            if self.job.cancel_requested and result:
                result = b""
                changes = changes | _NO_ROOM_FOR_THE_RESULT
                continue
            await asyncio.sleep(_SECONDS_BETWEEN_TRIES)

    async def keep_checkpoints(self, seconds: float) -> None:
        while True:
            await asyncio.sleep(seconds)
            if self.control.checkpoint != self._stored_checkpoint:
                await self.save_if_possible()

    async def put_back(self) -> None:
        """Marks a running job as queued for its next run."""
        if self.job.state == v1.JobState.JOB_STATE_RUNNING:
            await self.save_if_possible(state=v1.JobState.JOB_STATE_QUEUED, progress=None)

    def end_watches(self) -> None:
        """Has those who watch the job call again, since the server is stopping."""
        self._watches_ended = True
        self._changed.set()


def _with(job: v1.Job, changes: dict[str, Any]) -> v1.Job:
    return v1.Job(**{field.name: value for field, value in job.ListFields()} | changes)
