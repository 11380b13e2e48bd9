"""Reads and writes jobs, in one thread and on one connection."""

import asyncio
import logging
import sqlite3
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, Self, TypeVar

from fleetplan.server.calls import Caller, CallError, Code
from fleetplan.server.jobs.database import opened
from fleetplan.server.metrics import Metrics
from fleetplan.v1 import Job

COLUMNS = ("create_time", "caller", "team", "request_id", "display_name", "kind", "state", "done", "outcome")
_log = logging.getLogger(__name__)
T = TypeVar("T")


class StorageError(CallError):
    """Nothing was changed."""


class Store:
    """Use it as an async context manager. A job comes in the basic view, and its parts as bytes by name."""

    def __init__(self, folder: Path, metrics: Metrics) -> None:
        self._folder, self._metrics = folder, metrics
        self._thread, self._stack = ThreadPoolExecutor(1, "store"), ExitStack()

    async def __aenter__(self) -> Self:
        opening = self._thread.submit(lambda: self._stack.enter_context(opened(self._folder)))
        self._db = await asyncio.wrap_future(opening)
        return self

    async def __aexit__(self, *_: object) -> None:
        await asyncio.wrap_future(self._thread.submit(self._stack.close))
        self._thread.shutdown()

    async def put(self, job: Job, parts: Mapping[str, bytes]) -> None:
        """Adds or changes a job and some of its parts, all or nothing. An empty part is removed."""
        row = {name: getattr(job, name) for name in ("id", *COLUMNS)}
        row |= {"create_time": job.create_time.ToMicroseconds(), "job": job.SerializeToString()}

        def write() -> None:
            with self._db:
                self._db.execute(
                    f"INSERT INTO jobs ({', '.join(row)}) VALUES (:{', :'.join(row)}) ON CONFLICT (id) "
                    "DO UPDATE SET job = :job, state = :state, done = :done, outcome = :outcome",
                    row,
                )
                for name, body in parts.items():
                    self._db.execute("DELETE FROM parts WHERE job_id = ? AND name = ?", (row["id"], name))
                    if body:
                        self._db.execute("INSERT INTO parts VALUES (?, ?, ?)", (row["id"], name, body))

        await self._do(write)

    async def delete(self, job_id: str) -> None:
        def erase() -> None:
            with self._db:
                self._db.execute("DELETE FROM jobs WHERE id = ?", [job_id])
            self._empty_log()  # It still holds the pages that were erased.

        await self._do(erase)

    async def parts(self, job_id: str, *names: str) -> dict[str, bytes]:
        query = f"SELECT name, body FROM parts WHERE job_id = ? AND name IN ({', '.join('?' * len(names))})"
        return await self._do(lambda: dict(self._db.execute(query, (job_id, *names))))

    async def find(self, caller: Caller, condition: str, values: Sequence[Any], most: int = 1) -> list[Job]:
        """The caller's and the team's jobs that meet a condition in SQL, newest first."""
        rest = f"({condition}) ORDER BY create_time DESC, id DESC LIMIT ?"
        # Each query walks an index. One with OR would sort all their jobs for every page.
        jobs = await self._select(f"caller = ? AND {rest}", caller.name, *values, most)
        if caller.team:
            jobs += await self._select(f"team = ? AND {rest}", caller.team, *values, most)
        distinct = {(job.create_time.ToMicroseconds(), job.id): job for job in jobs}
        return [distinct[place] for place in sorted(distinct, reverse=True)[:most]]

    async def requested(self, caller: Caller, request_id: str) -> list[Job]:
        rest = "caller = ? AND request_id = ? AND request_id != ''"
        return await self._select(rest, caller.name, request_id)

    async def unfinished(self) -> list[Job]:
        return await self._select("NOT done ORDER BY create_time")

    async def _select(self, rest: str, *values: Any) -> list[Job]:
        query = f"SELECT job FROM jobs WHERE {rest}"
        return await self._do(lambda: [Job.FromString(body) for (body,) in self._db.execute(query, values)])

    async def _do(self, work: Callable[[], T]) -> T:
        try:
            return await asyncio.wrap_future(self._thread.submit(work))
        except sqlite3.DatabaseError as error:
            self._metrics.storage_errors.inc()
            _log.error("storage failed", extra={"reason": error.sqlite_errorname})
            self._thread.submit(self._empty_log)  # That may free enough room.
            # A quota or a limit on file size shows as a failed write.
            if error.sqlite_errorname in ("SQLITE_FULL", "SQLITE_IOERR_WRITE"):
                message = "The server's disk is full, and nothing was stored. Tell the operator."
                raise StorageError(Code.RESOURCE_EXHAUSTED, message, retry_seconds=60) from None
            message = f"The server's storage failed with {error.sqlite_errorname}. Tell the operator."
            raise StorageError(Code.UNAVAILABLE, message, retry_seconds=60) from None

    def _empty_log(self) -> None:
        with suppress(sqlite3.DatabaseError):
            self._db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
