"""Reads and writes jobs, and checks each against its checksums."""

import logging
import sqlite3
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from typing import Any

from fleetplan.server.calls import Caller, CallError, Code
from fleetplan.server.jobs.columns import COPIED, agree, columns_of, mend_columns
from fleetplan.server.jobs.damage import DamagedError, parsed_if_intact
from fleetplan.server.metrics import Metrics
from fleetplan.server.storage.database import Database, StorageError, Work
from fleetplan.server.storage.file import checksum
from fleetplan.v1 import Job

_LABELS = ("id", "caller", "team", "request_id", "display_name", "kind")
_log = logging.getLogger(__name__)


def owner_of(job: Job) -> Caller:
    return Caller(job.caller, job.team)


class Store:
    """The stored jobs, in the basic view, and their parts as bytes."""

    def __init__(self, database: Database, metrics: Metrics) -> None:
        self.database, self._metrics = database, metrics

    async def mend(self) -> None:
        """Mends the columns by which jobs are found, as far as the disk allows."""
        with suppress(StorageError):
            await self.database.read(self._mend_columns)

    async def put(self, job: Job, parts: Mapping[str, bytes], along_with: Work[object] | None = None) -> None:
        """Adds or changes a job and some of its parts. An empty part is removed.

        `along_with` is a further write, and either both are made or neither.
        Unless it adds a part, it succeeds even on a full disk.
        """

        def write(db: sqlite3.Connection) -> None:
            _write(db, job, parts)
            if along_with:
                along_with(db)

        await (self.database.add if any(parts.values()) else self.database.change)(write)

    async def delete(self, job_id: str) -> None:
        """Erases a job. Raises CallError for one that a version holds."""

        def erase(db: sqlite3.Connection) -> None:
            if db.execute("SELECT 1 FROM version_jobs WHERE job_id = ?", [job_id]).fetchone():
                message = f"Job {job_id} belongs to a version in a project, and goes only with that version."
                raise CallError(Code.FAILED_PRECONDITION, message)
            db.execute("DELETE FROM jobs WHERE id = ?", [job_id])

        await self.database.erase(erase)

    async def parts(self, job_id: str, *names: str) -> dict[str, bytes]:
        """Those of the named parts that the job has. Raises DamagedError."""

        def read(db: sqlite3.Connection) -> dict[str, bytes]:
            intact, damaged = {}, []
            for name in names:
                body, written = _part(db, job_id, name)
                if body is not None and parsed_if_intact(name, body, written) is not None:
                    intact[name] = body
                elif body is not None or written is not None:
                    damaged.append(name)
            if damaged:
                raise self._reported(job_id, DamagedError(damaged, intact))
            return intact

        return await self.database.read(read)

    async def find(self, caller: Caller, condition: str, values: Sequence[Any], most: int = 1) -> list[Job]:
        """The jobs that the caller owns and that meet a condition in SQL, newest first."""
        rest = f"({condition}) ORDER BY create_time DESC, id DESC LIMIT ?"
        if caller.team:
            return await self._select(f"team = ? AND {rest}", caller.team, *values, most)
        return await self._select(f"caller = ? AND team = '' AND {rest}", caller.name, *values, most)

    async def requested(self, caller: Caller, request_id: str) -> list[Job]:
        rest = "caller = ? AND team = ? AND request_id = ? AND request_id != ''"
        return await self._select(rest, caller.name, caller.team, request_id)

    async def named(self, job_ids: Sequence[str]) -> list[Job]:
        return await self._select(f"id IN ({', '.join('?' for _ in job_ids)})", *job_ids)

    async def unfinished(self) -> list[Job]:
        return [job for job in await self._select("NOT done ORDER BY create_time") if not job.done]

    async def ended_before(self, time: datetime) -> list[Job]:
        """The jobs that ended before then, but for those that a version holds."""
        before = round(time.timestamp() * 1e6)
        jobs = await self._select(
            "done AND create_time < ? AND id NOT IN (SELECT job_id FROM version_jobs)", before
        )
        return [job for job in jobs if job.end_time.ToMicroseconds() < before]

    async def _select(self, rest: str, *values: Any) -> list[Job]:
        """The jobs that meet a condition. A damaged one comes as failed, with what its columns say of it."""
        query = (
            "SELECT CAST(job AS BLOB), (SELECT checksum FROM checksums WHERE job_id = id AND name = 'job'), "
            f"{', '.join(COPIED)} FROM jobs WHERE {rest}"
        )

        def fetch(db: sqlite3.Connection) -> list[tuple[Job | None, list[object]]]:
            return [
                (parsed_if_intact("job", body, written), stored)
                for body, written, *stored in db.execute(query, values).fetchall()
            ]

        def read(db: sqlite3.Connection) -> list[Job]:
            rows = fetch(db)
            if not all(job and agree(job, stored) for job, stored in rows):
                self._mend_columns(db)  # A wrong column may have picked another caller's job.
                rows = fetch(db)
            return [
                job or self._replace_damaged(db, dict(zip(COPIED, stored, strict=True)))
                for job, stored in rows
            ]

        return await self.database.read(read)

    def _mend_columns(self, db: sqlite3.Connection) -> None:
        for job_id in mend_columns(db):
            self._metrics.damaged_reads.inc()
            _log.warning("job mended", extra={"job_id": job_id})

    def _replace_damaged(self, db: sqlite3.Connection, columns: Mapping[str, Any]) -> Job:
        """Stores a failed job in place of a damaged record. Its parts stay, and may still be read."""
        known = Job(**dict[str, Any]({name: str(columns[name]) for name in _LABELS}))
        known.end_time.GetCurrentTime()
        with suppress(TypeError, ValueError):
            known.create_time.FromMicroseconds(columns["create_time"])
        job = self._reported(known.id, DamagedError(["job"])).marking(known)
        with suppress(sqlite3.DatabaseError), db:
            _write(db, job, {})
        return job

    def _reported(self, job_id: str, damage: DamagedError) -> DamagedError:
        self._metrics.damaged_reads.inc()
        _log.error("job damaged", extra={"job_id": job_id, "parts": damage.names})
        return damage


def _write(db: sqlite3.Connection, job: Job, parts: Mapping[str, bytes]) -> None:
    record = job.SerializeToString()
    row = columns_of(job) | {"job": record}
    db.execute(
        f"INSERT INTO jobs ({', '.join(row)}) VALUES (:{', :'.join(row)}) ON CONFLICT (id) "
        "DO UPDATE SET job = :job, state = :state, done = :done, outcome = :outcome",
        row,
    )
    for name, body in {"job": record, **parts}.items():
        for table in ("parts", "checksums"):
            db.execute(f"DELETE FROM {table} WHERE job_id = ? AND name = ?", (job.id, name))
        if body:
            db.execute("INSERT INTO checksums VALUES (?, ?, ?)", (job.id, name, checksum(body)))
        if body and name != "job":
            db.execute("INSERT INTO parts VALUES (?, ?, ?)", (job.id, name, body))


def _part(db: sqlite3.Connection, job_id: str, name: str) -> tuple[bytes | None, bytes | None]:
    """A part's stored body and checksum. A body on pages that SQLite cannot read is empty."""
    query = (
        "SELECT (SELECT CAST(body AS BLOB) FROM parts WHERE job_id = ?1 AND name = ?2), "
        "(SELECT checksum FROM checksums WHERE job_id = ?1 AND name = ?2)"
    )
    try:
        body, written = db.execute(query, (job_id, name)).fetchone()
    except sqlite3.DatabaseError as error:
        if error.sqlite_errorname != "SQLITE_CORRUPT":
            raise
        return b"", None
    return body, written
