"""The database's room on its disk. Jobs can be deleted even when that is full, and give their room back."""

import os
import resource
import shutil
import sqlite3
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from fleetplan.server.storage.file import RESERVE_NAME

_RESERVE_BYTES = 8 * 2**20
_PAGES_MOVED_AT_ONCE = 256  # They pass through the log, and so must fit in the reserve.
_SPARE_PAGES = 64  # Under a limit on a file's size, for writes that must not fail.
_ANY_PAGES = 2**30
T = TypeVar("T")


def is_full(error: sqlite3.DatabaseError) -> bool:
    """Whether an error is for lack of room. A quota or a limit on a file's size shows as a failed write."""
    return getattr(error, "sqlite_errorname", "") in ("SQLITE_FULL", "SQLITE_IOERR_WRITE")


class DiskSpace:
    """Manages the database's room. A file holds some in reserve, since even a deletion is logged first."""

    def __init__(self, folder: Path, db: sqlite3.Connection) -> None:
        self._folder = folder
        self._reserve = folder / RESERVE_NAME
        self._db = db

    def if_there_is_room(self, write: Callable[[], T]) -> T:
        """Makes a write that adds much. It must fit twice: in the log, and then in the database."""
        self.keep_reserve()
        page_size = self._pragma("page_size")
        pages = self._pragma("page_count") + shutil.disk_usage(self._folder).free // 2 // page_size
        if (largest_file := resource.getrlimit(resource.RLIMIT_FSIZE)[0]) != resource.RLIM_INFINITY:
            pages = min(pages, largest_file // page_size - _SPARE_PAGES)
        self._pragma(f"max_page_count = {max(pages, 1)}")
        try:
            return write()
        finally:
            self._pragma(f"max_page_count = {_ANY_PAGES}")

    def even_if_full(self, write: Callable[[], T]) -> T:
        """Makes a write that adds next to nothing, and gives up the reserve for it if need be."""
        try:
            return write()
        except sqlite3.DatabaseError as error:
            if not is_full(error):
                raise
            self._reserve.unlink(missing_ok=True)
            self.empty_log()
            self._pragma("secure_delete = FAST")  # Zeros would fill the log. `shrink` removes those pages.
            try:
                return write()
            finally:
                self._pragma("secure_delete = ON")

    def has_free_pages(self) -> bool:
        """Whether `shrink` could give any room back."""
        return bool(self._pragma("auto_vacuum") and self._pragma("freelist_count"))

    def shrink(self) -> None:
        """Moves some of the file's last pages into its free ones, and cuts it short."""
        self.even_if_full(
            lambda: self._db.executescript(f"PRAGMA incremental_vacuum({_PAGES_MOVED_AT_ONCE})")
        )

    def empty_log(self) -> bool:
        """Empties the log, and says whether it could. It does not wait for a backup that is reading it."""
        self._pragma("busy_timeout = 0")
        try:
            return not self._pragma("wal_checkpoint(TRUNCATE)")
        except sqlite3.DatabaseError:
            return False
        finally:
            self._pragma("busy_timeout = 1000")

    def keep_reserve(self) -> None:
        """Refills the reserve as far as there is room, with random bytes since a disk may compress zeros."""
        with suppress(OSError), self._reserve.open("ab", buffering=0) as file:
            self._reserve.chmod(0o600)
            file.write(os.urandom(max(_RESERVE_BYTES - file.tell(), 0)))

    def _pragma(self, text: str) -> int:
        return int(self._db.execute(f"PRAGMA {text}").fetchall()[0][0])
