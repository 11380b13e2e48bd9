"""The columns that copy a job's record, so that it can be found. Only the record has a checksum."""

import sqlite3
from contextlib import suppress

from google.protobuf.message import DecodeError

from fleetplan.server.storage.file import checksum
from fleetplan.v1 import Job

COLUMNS = ("create_time", "caller", "team", "request_id", "display_name", "kind", "state", "done", "outcome")
COPIED = ("id", *COLUMNS)


def columns_of(job: Job) -> dict[str, object]:
    return {name: getattr(job, name) for name in COPIED} | {"create_time": job.create_time.ToMicroseconds()}


def agree(job: Job, stored: list[object]) -> bool:
    """Whether the stored values of the `COPIED` columns are the job's."""
    return stored == list(columns_of(job).values())


def mend_columns(db: sqlite3.Connection) -> list[str]:
    """Rewrites the columns that disagree with an intact record, and gives the ids of their jobs."""
    wrong = {}
    for row_id, body, *stored in db.execute(
        f"SELECT rowid, CAST(job AS BLOB), {', '.join(COPIED)} FROM jobs"
    ):
        if (job := _intact_record(db, body)) and not agree(job, stored):
            wrong[row_id] = job
    if wrong:
        assignments = ", ".join(f"{name} = :{name}" for name in COPIED)
        with db:
            db.execute("REINDEX jobs")  # SQLite refuses to change a row that its indexes disagree with.
            for row_id, job in wrong.items():
                values = columns_of(job) | {"row_id": row_id}
                db.execute(f"UPDATE jobs SET {assignments} WHERE rowid = :row_id", values)
    return [job.id for job in wrong.values()]


def _intact_record(db: sqlite3.Connection, body: bytes | None) -> Job | None:
    """The job, if its checksum matches. That is looked up by the record's id, as the column may be wrong."""
    with suppress(DecodeError):
        job = Job.FromString(body or b"")
        query = "SELECT 1 FROM checksums WHERE job_id = ? AND name = 'job' AND checksum = ?"
        if db.execute(query, (job.id, checksum(body))).fetchone():
            return job
    return None
