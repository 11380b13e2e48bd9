"""The SQLite file: its format, its migrations and its lock."""

import fcntl
import hashlib
import os
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import partial
from pathlib import Path

from fleetplan.server.settings import SetupError

FILE_NAME = "jobs.sqlite"
RESERVE_NAME = "reserve"
_APPLICATION_ID = int.from_bytes(b"FLPL")
_SETTINGS = (
    "auto_vacuum = INCREMENTAL",  # It takes hold only in a new file.
    "journal_mode = WAL",
    "synchronous = FULL",
    "fullfsync = ON",
    "secure_delete = ON",
    "wal_autocheckpoint = 100",  # Pages. What is still in the log must fit in the reserve.
    "journal_size_limit = 1000000",
)

# Step N makes format N of format N - 1. A released step never changes.
MIGRATIONS = (
    """
    CREATE TABLE jobs (
        id TEXT PRIMARY KEY,
        job BLOB NOT NULL,  -- A fleetplan.v1.Job in the basic view. The columns below copy its fields.
        create_time INTEGER NOT NULL,  -- Microseconds since 1970.
        caller TEXT NOT NULL,
        team TEXT NOT NULL,
        request_id TEXT NOT NULL,
        display_name TEXT NOT NULL,
        kind TEXT NOT NULL,
        state INTEGER NOT NULL,
        done INTEGER NOT NULL,
        outcome TEXT NOT NULL
    );
    CREATE UNIQUE INDEX jobs_by_request ON jobs (caller, request_id) WHERE request_id != '';
    CREATE INDEX jobs_by_caller ON jobs (caller, create_time, id);
    CREATE INDEX jobs_by_team ON jobs (team, create_time, id);
    CREATE INDEX jobs_unfinished ON jobs (create_time) WHERE NOT done;
    CREATE TABLE parts (
        job_id TEXT NOT NULL REFERENCES jobs ON DELETE CASCADE,
        name TEXT NOT NULL,  -- request, inputs or result, as in a Job; or checkpoint.
        body BLOB NOT NULL,
        PRIMARY KEY (job_id, name)
    );
    """,
    """
    DROP INDEX jobs_by_request;
    CREATE UNIQUE INDEX jobs_by_request ON jobs (caller, team, request_id) WHERE request_id != '';
    DROP INDEX jobs_by_caller;
    CREATE INDEX jobs_by_caller ON jobs (caller, team, create_time, id);
    CREATE TABLE checksums (
        job_id TEXT NOT NULL REFERENCES jobs ON DELETE CASCADE,
        name TEXT NOT NULL,  -- A part's, or job for the row in jobs.
        checksum BLOB NOT NULL,
        PRIMARY KEY (job_id, name)
    ) WITHOUT ROWID;
    INSERT INTO checksums SELECT id, 'job', checksum(CAST(job AS BLOB)) FROM jobs;
    INSERT INTO checksums SELECT job_id, name, checksum(CAST(body AS BLOB)) FROM parts;
    """,
    """
    CREATE TABLE projects (
        id TEXT PRIMARY KEY,
        record BLOB NOT NULL,  -- A fleetplan.v1.Project, without its versions.
        checksum BLOB NOT NULL,  -- That of the record, as in the tables below.
        owner TEXT NOT NULL,  -- The team, or else the caller.
        name TEXT NOT NULL COLLATE NOCASE,
        UNIQUE (owner, name)
    );
    CREATE TABLE versions (
        project_id TEXT NOT NULL REFERENCES projects ON DELETE CASCADE,
        number INTEGER NOT NULL,
        case_name TEXT NOT NULL COLLATE NOCASE,
        base_version INTEGER NOT NULL,
        record BLOB NOT NULL,  -- A fleetplan.v1.CaseVersion, without its review and its jobs.
        checksum BLOB NOT NULL,
        problem_checksum BLOB NOT NULL,
        problem BLOB NOT NULL,
        PRIMARY KEY (project_id, number)
    );
    CREATE INDEX versions_by_case ON versions (project_id, case_name, number);
    CREATE TABLE version_jobs (
        project_id TEXT NOT NULL,
        number INTEGER NOT NULL,
        kind TEXT NOT NULL,
        job_id TEXT NOT NULL UNIQUE REFERENCES jobs,
        against_version INTEGER NOT NULL,
        PRIMARY KEY (project_id, number, kind),
        FOREIGN KEY (project_id, number) REFERENCES versions ON DELETE CASCADE
    );
    CREATE TABLE events (
        project_id TEXT NOT NULL REFERENCES projects ON DELETE CASCADE,
        number INTEGER NOT NULL,
        time INTEGER NOT NULL,  -- Microseconds since 1970.
        version INTEGER NOT NULL,
        action INTEGER NOT NULL,  -- 6 is PROJECT_ACTION_APPROVE.
        record BLOB NOT NULL,  -- A fleetplan.v1.ProjectEvent.
        checksum BLOB NOT NULL,
        PRIMARY KEY (project_id, number)
    );
    CREATE INDEX events_by_version ON events (project_id, version, number);
    CREATE INDEX events_by_action ON events (project_id, action, number, version);
    CREATE TABLE sessions (
        digest TEXT PRIMARY KEY,  -- The hash of a browser's cookie.
        token_digest TEXT NOT NULL,  -- That of the token that it signed in with.
        expire_time INTEGER NOT NULL  -- Seconds since 1970.
    ) WITHOUT ROWID;
    CREATE TRIGGER versions_never_change BEFORE UPDATE ON versions
    BEGIN SELECT RAISE(ABORT, 'A version never changes.'); END;
    CREATE TRIGGER events_never_change BEFORE UPDATE ON events
    BEGIN SELECT RAISE(ABORT, 'The log only grows.'); END;
    CREATE TRIGGER events_stay BEFORE DELETE ON events
    WHEN EXISTS (SELECT 1 FROM projects WHERE id = old.project_id)
    BEGIN SELECT RAISE(ABORT, 'The log only grows.'); END;
    CREATE TRIGGER approved_versions_stay BEFORE DELETE ON versions
    WHEN old.number IN (SELECT version FROM events WHERE project_id = old.project_id AND action = 6)
    BEGIN SELECT RAISE(ABORT, 'An approved version is kept.'); END;
    CREATE TRIGGER approved_projects_stay BEFORE DELETE ON projects
    WHEN EXISTS (SELECT 1 FROM events WHERE project_id = old.id AND action = 6)
    BEGIN SELECT RAISE(ABORT, 'An approved version is kept.'); END
    """,
)


def checksum(body: bytes | None) -> bytes:
    return hashlib.sha256(body or b"").digest()


def connected(address: str | Path) -> sqlite3.Connection:
    """A connection that knows `checksum`, and can read text that is damaged. `address` may be a URI."""
    connection = sqlite3.connect(address, timeout=1, uri=isinstance(address, str))
    connection.create_function("checksum", 1, checksum, deterministic=True)
    connection.text_factory = partial(str, encoding="utf-8", errors="replace")
    return connection


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Makes the folder if need be, and keeps any other server or restore out of it."""
    with ExitStack() as stack:
        with explained(f"{folder} cannot hold the jobs"):
            folder.mkdir(0o700, parents=True, exist_ok=True)
            lock = os.open(folder / "lock", os.O_RDWR | os.O_CREAT, 0o600)
            stack.callback(os.close, lock)
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise SetupError(
                    f"Another server is using {folder}. Stop it, or give another folder."
                ) from None
        yield


@contextmanager
def opened(folder: Path, migrations: Sequence[str] = MIGRATIONS) -> Iterator[sqlite3.Connection]:
    """The one connection that writes, in the newest format. Each commit is on disk when it returns."""
    path = folder / FILE_NAME
    with locked(folder), ExitStack() as stack:
        with explained(f"{folder} cannot hold the jobs"):
            (folder / RESERVE_NAME).unlink(missing_ok=True)  # A full disk must not stop the start.
            path.touch(0o600)
            path.chmod(0o600)  # A restored copy may be laxer. SQLite gives its other files the same mode.
            connection = stack.enter_context(closing(connected(path)))
            found = format_of(connection, path, len(migrations))
            for setting in _SETTINGS:
                connection.execute(f"PRAGMA {setting}")
            _migrate(connection, migrations, found)
            _make_shrinkable(connection)
            connection.execute("PRAGMA foreign_keys = ON")
            sync(folder, folder.resolve().parent)
        yield connection


def format_of(connection: sqlite3.Connection, path: Path, newest: int) -> int:
    """The file's format. Raises SetupError if it is another program's, or too new."""
    found: int = connection.execute("PRAGMA user_version").fetchone()[0]
    ours = connection.execute("PRAGMA application_id").fetchone()[0] == _APPLICATION_ID
    if not ours and (found or connection.execute("SELECT 1 FROM sqlite_master").fetchone()):
        raise SetupError(f"{path} is some other program's database. Give another folder.")
    if found > newest:
        raise SetupError(
            f"{path} has format {found}, and this fleetplan reads up to {newest}. "
            "Upgrade fleetplan, or restore a backup."
        )
    return found


def _migrate(connection: sqlite3.Connection, migrations: Sequence[str], found: int) -> None:
    """Upgrades the file by all steps or none, so that the release before can open it if that fails."""
    if steps := migrations[found:]:
        stamps = f"PRAGMA application_id = {_APPLICATION_ID}; PRAGMA user_version = {len(migrations)}"
        with connection:
            connection.executescript(f"BEGIN; {';'.join(steps)}; {stamps};")


def _make_shrinkable(connection: sqlite3.Connection) -> None:
    """Rewrites a file of format 1 so that it can shrink. Without room, that waits for the next start."""
    if not connection.execute("PRAGMA auto_vacuum").fetchone()[0]:
        with suppress(sqlite3.DatabaseError):
            connection.executescript("PRAGMA auto_vacuum = INCREMENTAL; VACUUM")


def sync(*paths: Path) -> None:
    for path in filter(lambda path: os.access(path, os.R_OK), paths):
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


@contextmanager
def explained(failure: str) -> Iterator[None]:
    """Turns an error of the disk or of SQLite into a SetupError that starts with these words."""
    try:
        yield
    except (OSError, sqlite3.Error) as error:
        raise SetupError(f"{failure}: {getattr(error, 'strerror', error)}.") from None
