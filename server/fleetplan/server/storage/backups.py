"""Copies a server's jobs and projects to one file, and puts such a file back."""

import os
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from fleetplan.schema.words import count
from fleetplan.server.jobs.columns import mend_columns
from fleetplan.server.settings import SetupError
from fleetplan.server.storage.file import (
    FILE_NAME,
    MIGRATIONS,
    connected,
    explained,
    format_of,
    locked,
    sync,
)

_DAMAGED = """
    SELECT count(*) FROM jobs WHERE id NOT IN (SELECT job_id FROM checksums WHERE name = 'job') OR id IN (
        SELECT job_id FROM checksums JOIN jobs ON id = job_id LEFT JOIN parts USING (job_id, name)
        WHERE checksum != checksum(CAST(iif(name = 'job', job, body) AS BLOB))
    )
"""
_DAMAGED_IN_PROJECTS = """
    SELECT (SELECT count(*) FROM projects WHERE checksum != checksum(CAST(record AS BLOB)))
    + (SELECT count(*) FROM events WHERE checksum != checksum(CAST(record AS BLOB)))
    + (
        SELECT count(*) FROM versions
        WHERE checksum != checksum(CAST(record AS BLOB))
            OR problem_checksum != checksum(CAST(problem AS BLOB))
    )
"""
_FORMAT_WITH_CHECKSUMS, _FORMAT_WITH_PROJECTS = 2, 3


class Contents(NamedTuple):
    """How many jobs and projects a copy has, and how many records of theirs fail their checksums."""

    jobs: int
    projects: int
    damaged: int

    def __str__(self) -> str:
        return count(self.jobs, "job") + (f" and {count(self.projects, 'project')}" if self.projects else "")


def back_up(folder: Path, target: Path) -> Contents:
    """Copies the jobs as they are at one moment, even while a server runs."""
    path = folder / FILE_NAME
    with explained(f"{folder} cannot be backed up to {target}"):
        if not path.is_file():
            raise SetupError(f"{folder} holds no {FILE_NAME}. Give the server's --data-dir.")
        if os.path.lexists(target):
            raise SetupError(f"{target} already exists. Give a new name.")
        with _copy_of(path, "mode=ro", target.parent) as (draft, contents):
            draft.rename(target)
        sync(target.parent)
    return contents


def restore(backup: Path, folder: Path) -> tuple[Contents, Path | None]:
    """Makes a backup the folder's database. It also gives the new folder that holds any earlier database."""
    with explained(f"{backup} cannot be restored to {folder}"):
        if not backup.is_file() or not backup.stat().st_size:
            raise SetupError(f"{backup} is missing or empty. Give a file that `fleetplan backup` wrote.")
        if (log := Path(f"{backup}-wal")).exists() and log.stat().st_size:
            raise SetupError(
                f"{backup} is a live database, with recent jobs in {log.name}. "
                "Make a backup of its folder with `fleetplan backup`, and restore that."
            )
        with locked(folder), _copy_of(backup, "immutable=1", folder) as (draft, contents):
            earlier = _put_aside(folder)
            draft.rename(folder / FILE_NAME)
            sync(folder)
    return contents, earlier


@contextmanager
def _copy_of(path: Path, access: str, folder: Path) -> Iterator[tuple[Path, Contents]]:
    """A private copy in the folder, which goes unless it is moved. `access` is a parameter of SQLite's."""
    with tempfile.TemporaryDirectory(dir=folder, prefix=".copy-") as drafts:
        draft = Path(drafts, FILE_NAME).resolve()
        draft.touch(0o600)
        with closing(connected(f"{path.resolve().as_uri()}?{access}")) as source:
            file_format = format_of(source, path, len(MIGRATIONS))
            source.execute("VACUUM INTO ?", [str(draft)])
        with closing(connected(draft)) as copy:
            copy.execute("REINDEX")  # The indexes were copied as they were, with any damage.
            if file_format >= _FORMAT_WITH_CHECKSUMS:
                mend_columns(copy)
            contents = _contents(copy, file_format)
        sync(draft)
        yield draft, contents


def _contents(copy: sqlite3.Connection, file_format: int) -> Contents:
    def counted(query: str, since_format: int) -> int:
        return int(copy.execute(query).fetchone()[0]) if file_format >= since_format else 0

    return Contents(
        jobs=counted("SELECT count(*) FROM jobs", 1),
        projects=counted("SELECT count(*) FROM projects", _FORMAT_WITH_PROJECTS),
        damaged=counted(_DAMAGED, _FORMAT_WITH_CHECKSUMS)
        + counted(_DAMAGED_IN_PROJECTS, _FORMAT_WITH_PROJECTS),
    )


def _put_aside(folder: Path) -> Path | None:
    """Moves the database into a new folder, with its log, which SQLite would replay into the next one."""
    files = [folder / f"{FILE_NAME}{suffix}" for suffix in ("", "-wal", "-shm", "-journal")]
    if not (present := [path for path in files if path.exists()]):
        return None
    aside = Path(tempfile.mkdtemp(dir=folder, prefix=f"replaced-{datetime.now(UTC):%Y-%m-%d}-"))
    for path in present:
        path.rename(aside / path.name)
    sync(aside, folder)
    return aside
