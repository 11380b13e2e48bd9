"""The SQLite file: its format, its migrations, its lock and its backup."""

import fcntl
import os
import sqlite3
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from fleetplan.server.settings import SetupError

FILE_NAME = "jobs.sqlite"
_APPLICATION_ID = int.from_bytes(b"FLPL")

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
)


@contextmanager
def opened(folder: Path, migrations: Sequence[str] = MIGRATIONS) -> Iterator[sqlite3.Connection]:
    """The one connection that writes, in the newest format. Each commit is on disk when it returns."""
    path = folder / FILE_NAME
    with ExitStack() as stack:
        with _explained(f"{folder} cannot hold the jobs"):
            folder.mkdir(0o700, parents=True, exist_ok=True)
            lock = os.open(folder / "lock", os.O_RDWR | os.O_CREAT, 0o600)
            stack.callback(os.close, lock)
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise SetupError(
                    f"Another server is using {folder}. Stop it, or give another folder."
                ) from None
            path.touch(0o600)
            path.chmod(0o600)  # A restored copy may be laxer. SQLite gives its other files the same mode.
            connection = stack.enter_context(closing(sqlite3.connect(path, timeout=1)))
            found = _format_of(connection, path, len(migrations))
            for setting in (
                "journal_mode = WAL",
                "synchronous = FULL",
                "fullfsync = ON",
                "secure_delete = ON",
            ):
                connection.execute(f"PRAGMA {setting}")
            _migrate(connection, migrations, found)
            connection.execute("PRAGMA foreign_keys = ON")
            _sync(folder, folder.resolve().parent)
        yield connection


def back_up(folder: Path, target: Path) -> int:
    """Copies the jobs as they are at one moment, even while a server runs. Gives their number."""
    path = folder / FILE_NAME
    with _explained(f"{folder} cannot be backed up to {target}"):
        if not path.is_file():
            raise SetupError(f"{folder} holds no {FILE_NAME}. Give the server's --data-dir.")
        if os.path.lexists(target):
            raise SetupError(f"{target} already exists. Give a new name.")
        with (
            closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)) as source,
            tempfile.TemporaryDirectory(dir=target.parent, prefix=".backup-") as drafts,
        ):
            _format_of(source, path, len(MIGRATIONS))
            draft = Path(drafts, FILE_NAME).resolve()
            draft.touch(0o600)
            source.execute("VACUUM INTO ?", [str(draft)])
            with closing(sqlite3.connect(draft)) as copy:
                jobs: int = copy.execute("SELECT count(*) FROM jobs").fetchone()[0]
            _sync(draft)
            draft.rename(target)
        _sync(target.parent)
    return jobs


def _format_of(connection: sqlite3.Connection, path: Path, newest: int) -> int:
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
    """All steps or none, so that the release before can still open a file whose upgrade failed."""
    if steps := migrations[found:]:
        stamps = f"PRAGMA application_id = {_APPLICATION_ID}; PRAGMA user_version = {len(migrations)}"
        with connection:
            connection.executescript(f"BEGIN; {';'.join(steps)}; {stamps};")


def _sync(*paths: Path) -> None:
    for path in filter(lambda path: os.access(path, os.R_OK), paths):
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


@contextmanager
def _explained(failure: str) -> Iterator[None]:
    try:
        yield
    except (OSError, sqlite3.Error) as error:
        raise SetupError(f"{failure}: {getattr(error, 'strerror', error)}.") from None
