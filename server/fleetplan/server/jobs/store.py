"""Reads and writes jobs, in one thread and on one connection."""

import asyncio
import logging
import sqlite3
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any, Self, TypeVar

from fleetplan.server.calls import Caller, CallError, Code
from fleetplan.server.jobs.columns import COPIED, agree, columns_of, mend_columns
from fleetplan.server.jobs.damage import DamagedError, parsed_if_intact
from fleetplan.server.jobs.database import checksum, opened
from fleetplan.server.jobs.space import DiskSpace, is_full
from fleetplan.server.metrics import Metrics
from fleetplan.v1 import Job

_LABELS = ("id", "caller", "team", "request_id", "display_name", "kind")
_log = logging.getLogger(__name__)
T = TypeVar("T")


def owner_of(job: Job) -> Caller:
    return Caller(job.caller, job.team)


class StorageError(CallError):
    """A read or a write failed, and nothing was changed."""


class Store:
    """The stored jobs, in the basic view, and their parts as bytes. Use it as an async context manager."""

    def __init__(self, folder: Path, metrics: Metrics) -> None:
        self._folder, self._metrics = folder, metrics
        self._thread = ThreadPoolExecutor(1, "store")
        self._stack = ExitStack()
        self.needs_scrub = True  # Whether deleted jobs may still be in the files.

    async def __aenter__(self) -> Self:
        opening = self._thread.submit(lambda: self._stack.enter_context(opened(self._folder)))
        self._db = await asyncio.wrap_future(opening)
        self._space = DiskSpace(self._folder, self._db)
        with suppress(StorageError):
            await self._do(self._mend_columns)
        return self

    async def __aexit__(self, *_: object) -> None:
        await asyncio.wrap_future(self._thread.submit(self._stack.close))
        self._thread.shutdown()

    async def put(self, job: Job, parts: Mapping[str, bytes]) -> None:
        """Adds or changes a job and some of its parts, all or nothing. An empty part is removed.

        Unless it adds a part, it succeeds even on a full disk.
        """
        write = partial(self._write, job, parts)
        await self._do(
            partial(self._space.if_there_is_room if any(parts.values()) else self._space.even_if_full, write)
        )

    async def delete(self, job_id: str) -> None:
        def erase() -> None:
            with self._db:
                self._db.execute("DELETE FROM jobs WHERE id = ?", [job_id])

        await self._do(partial(self._space.even_if_full, erase))
        self.needs_scrub = True
        await self.scrub()

    async def scrub(self) -> None:
        """Rids the files of what was deleted. While a backup is reading, that is left for a later try."""

        def step() -> bool:
            """Does a little of the work, and says whether to go on."""
            if not self._space.empty_log():
                return False
            if self._space.has_free_pages():
                self._space.shrink()
                return True
            self._space.keep_reserve()
            self.needs_scrub = False
            return False

        with suppress(StorageError):
            while await self._do(step):
                pass

    async def parts(self, job_id: str, *names: str) -> dict[str, bytes]:
        """Those of the named parts that the job has. Raises DamagedError."""

        def read() -> dict[str, bytes]:
            intact, damaged = {}, []
            for name in names:
                body, written = self._part(job_id, name)
                if body is not None and parsed_if_intact(name, body, written) is not None:
                    intact[name] = body
                elif body is not None or written is not None:
                    damaged.append(name)
            if damaged:
                raise self._reported(job_id, DamagedError(damaged, intact))
            return intact

        return await self._do(read)

    async def find(self, caller: Caller, condition: str, values: Sequence[Any], most: int = 1) -> list[Job]:
        """The jobs that the caller owns and that meet a condition in SQL, newest first."""
        rest = f"({condition}) ORDER BY create_time DESC, id DESC LIMIT ?"
        if caller.team:
            return await self._select(f"team = ? AND {rest}", caller.team, *values, most)
        return await self._select(f"caller = ? AND team = '' AND {rest}", caller.name, *values, most)

    async def requested(self, caller: Caller, request_id: str) -> list[Job]:
        rest = "caller = ? AND team = ? AND request_id = ? AND request_id != ''"
        return await self._select(rest, caller.name, caller.team, request_id)

    async def unfinished(self) -> list[Job]:
        return [job for job in await self._select("NOT done ORDER BY create_time") if not job.done]

    async def ended_before(self, time: datetime) -> list[Job]:
        before = round(time.timestamp() * 1e6)
        jobs = await self._select("done AND create_time < ?", before)
        return [job for job in jobs if job.end_time.ToMicroseconds() < before]

    def _write(self, job: Job, parts: Mapping[str, bytes]) -> None:
        record = job.SerializeToString()
        row = columns_of(job) | {"job": record}
        with self._db:
            self._db.execute(
                f"INSERT INTO jobs ({', '.join(row)}) VALUES (:{', :'.join(row)}) ON CONFLICT (id) "
                "DO UPDATE SET job = :job, state = :state, done = :done, outcome = :outcome",
                row,
            )
            for name, body in {"job": record, **parts}.items():
                for table in ("parts", "checksums"):
                    self._db.execute(f"DELETE FROM {table} WHERE job_id = ? AND name = ?", (job.id, name))
                if body:
                    self._db.execute("INSERT INTO checksums VALUES (?, ?, ?)", (job.id, name, checksum(body)))
                if body and name != "job":
                    self._db.execute("INSERT INTO parts VALUES (?, ?, ?)", (job.id, name, body))

    def _part(self, job_id: str, name: str) -> tuple[bytes | None, bytes | None]:
        """A part's stored body and checksum. A body on pages that SQLite cannot read is empty."""
        query = (
            "SELECT (SELECT CAST(body AS BLOB) FROM parts WHERE job_id = ?1 AND name = ?2), "
            "(SELECT checksum FROM checksums WHERE job_id = ?1 AND name = ?2)"
        )
        try:
            body, written = self._db.execute(query, (job_id, name)).fetchone()
        except sqlite3.DatabaseError as error:
            if error.sqlite_errorname != "SQLITE_CORRUPT":
                raise
            return b"", None
        return body, written

    async def _select(self, rest: str, *values: Any) -> list[Job]:
        """The jobs that meet a condition. A damaged one comes as failed, with what its columns say of it."""
        query = (
            "SELECT CAST(job AS BLOB), (SELECT checksum FROM checksums WHERE job_id = id AND name = 'job'), "
            f"{', '.join(COPIED)} FROM jobs WHERE {rest}"
        )

        def fetch() -> list[tuple[Job | None, list[object]]]:
            return [
                (parsed_if_intact("job", body, written), stored)
                for body, written, *stored in self._db.execute(query, values).fetchall()
            ]

        def read() -> list[Job]:
            rows = fetch()
            if not all(job and agree(job, stored) for job, stored in rows):
                self._mend_columns()  # A wrong column may have picked another caller's job.
                rows = fetch()
            return [
                job or self._replace_damaged(dict(zip(COPIED, stored, strict=True))) for job, stored in rows
            ]

        return await self._do(read)

    def _mend_columns(self) -> None:
        for job_id in mend_columns(self._db):
            self._metrics.damaged_reads.inc()
            _log.warning("job mended", extra={"job_id": job_id})

    def _replace_damaged(self, columns: Mapping[str, Any]) -> Job:
        """Stores a failed job in place of a damaged record. Its parts stay, and may still be read."""
        known = Job(**dict[str, Any]({name: str(columns[name]) for name in _LABELS}))
        known.end_time.GetCurrentTime()
        with suppress(TypeError, ValueError):
            known.create_time.FromMicroseconds(columns["create_time"])
        job = self._reported(known.id, DamagedError(["job"])).marking(known)
        with suppress(sqlite3.DatabaseError):
            self._write(job, {})
        return job

    def _reported(self, job_id: str, damage: DamagedError) -> DamagedError:
        self._metrics.damaged_reads.inc()
        _log.error("job damaged", extra={"job_id": job_id, "parts": damage.names})
        return damage

    async def _do(self, work: Callable[[], T]) -> T:
        try:
            return await asyncio.wrap_future(self._thread.submit(work))
        except sqlite3.DatabaseError as error:
            self._metrics.storage_errors.inc()
            _log.error("storage failed", extra={"reason": error.sqlite_errorname})
            self._thread.submit(self._space.empty_log)  # That may free enough room.
            if is_full(error):
                message = (
                    "The server's disk is full, so nothing was stored. Delete jobs, or tell the operator."
                )
                raise StorageError(Code.RESOURCE_EXHAUSTED, message, retry_seconds=60) from None
            message = f"The server's storage failed with {error.sqlite_errorname}. Tell the operator."
            raise StorageError(Code.UNAVAILABLE, message, retry_seconds=60) from None
