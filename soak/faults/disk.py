"""A disk that is full, that is being backed up, or that changes what it holds."""

import sqlite3
import struct
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import grpc
import psutil

from fleetplan.server.storage.file import FILE_NAME
from fleetplan.v1 import JobState
from soak.faults.props import CULPRIT, ENDLESS, HARD, bulky, code_of, comes_true, done
from soak.server import PATIENCE, SoakServer

_LARGEST_FILE = 3 * 2**20
_MOST_JOBS = 30


def full_disk(server: SoakServer) -> Iterator[str]:
    """Jobs are added until they reach a limit on the size of files, which stands in for a full disk."""
    psutil.Process(server.process.pid).rlimit(psutil.RLIMIT_FSIZE, (_LARGEST_FILE, _LARGEST_FILE))
    with server.client(CULPRIT) as client:

        def add_and_cancel() -> None:
            job = client.submit(bulky(), timeout=PATIENCE)
            client.wait_job(client.cancel_job(job.id).id, timeout=PATIENCE)

        running = client.submit(HARD, ENDLESS, timeout=PATIENCE)
        codes = (code_of(add_and_cancel) for _ in range(_MOST_JOBS))
        code = next((code for code in codes if code != grpc.StatusCode.OK), grpc.StatusCode.OK)
        if code != grpc.StatusCode.RESOURCE_EXHAUSTED:
            yield f"Adding jobs ended with {code.name}."
        size = _bytes_stored(server)
        client.wait_job(client.cancel_job(running.id).id, timeout=PATIENCE)
        for job in list(client.list_jobs()):
            client.delete_job(job.id)
        if _bytes_stored(server) > size / 10:
            yield f"Deleting every job left {_bytes_stored(server):,} of {size:,} bytes."
        if done(client).state != JobState.JOB_STATE_SUCCEEDED:
            yield "A job failed once there was room again."


def deletion_during_a_backup(server: SoakServer) -> Iterator[str]:
    """A reader holds the database as a backup does, while a job with a secret in it is made and deleted."""
    secret = "confidential"
    with server.client(CULPRIT) as client, closing(sqlite3.connect(_database(server))) as backup:
        backup.execute("BEGIN")
        backup.execute("SELECT count(*) FROM jobs").fetchall()
        client.delete_job(done(client, bulky(secret)).id)

    def is_gone() -> bool:
        return not any(secret.encode() in file.read_bytes() for file in _files(server))

    if not comes_true(is_gone):
        yield "The deleted job can still be read in the data folder."


def flipped_bits(server: SoakServer) -> Iterator[str]:
    """One job's cost is doubled by a bit, and another's record is spoilt."""
    with server.client(CULPRIT) as client, closing(sqlite3.connect(_database(server), PATIENCE)) as db:
        doubled, spoilt, sound = (done(client) for _ in range(3))
        cost, picked = doubled.result.plan.summary.npv_cost, "job_id = ? AND name = 'result'"
        ((body,),) = db.execute(f"SELECT body FROM parts WHERE {picked}", [doubled.id]).fetchall()
        with db:
            body = body.replace(struct.pack("<d", cost), struct.pack("<d", 2 * cost))
            db.execute(f"UPDATE parts SET body = ? WHERE {picked}", [body, doubled.id])
            db.execute("UPDATE jobs SET job = x'ffff' WHERE id = ?", [spoilt.id])
        if client.get_job(doubled.id).HasField("result"):
            yield "A result was served with a flipped bit."
        codes = {job.id: job.error.code for job in client.list_jobs()}
        if codes != {doubled.id: "DATA_LOSS", spoilt.id: "DATA_LOSS", sound.id: ""}:
            yield f"The list does not say which jobs are damaged: {list(codes.values())}"


def _database(server: SoakServer) -> Path:
    return server.folder / "data" / FILE_NAME


def _files(server: SoakServer) -> list[Path]:
    return list(_database(server).parent.glob(f"{FILE_NAME}*"))


def _bytes_stored(server: SoakServer) -> int:
    return sum(file.stat().st_size for file in _files(server))
