"""Reads and writes the database, in one thread and on one connection."""

import asyncio
import logging
import sqlite3
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from typing import Self, TypeAlias, TypeVar

from fleetplan.server.calls import CallError, Code
from fleetplan.server.metrics import Metrics
from fleetplan.server.storage.file import opened
from fleetplan.server.storage.space import DiskSpace, is_full

T = TypeVar("T")
Work: TypeAlias = Callable[[sqlite3.Connection], T]
_log = logging.getLogger(__name__)


class StorageError(CallError):
    """A read or a write failed, and nothing was changed."""


class Database:
    """The open database. Use it as an async context manager. Each write is made whole or not at all."""

    def __init__(self, folder: Path, metrics: Metrics) -> None:
        self._folder, self._metrics = folder, metrics
        self._thread = ThreadPoolExecutor(1, "store")
        self._stack = ExitStack()
        self.needs_scrub = True  # Whether what was erased may still be in the files.

    async def __aenter__(self) -> Self:
        opening = self._thread.submit(lambda: self._stack.enter_context(opened(self._folder)))
        self._db = await asyncio.wrap_future(opening)
        self._space = DiskSpace(self._folder, self._db)
        return self

    async def __aexit__(self, *_: object) -> None:
        await asyncio.wrap_future(self._thread.submit(self._stack.close))
        self._thread.shutdown()

    async def read(self, work: Work[T]) -> T:
        return await self._do(partial(work, self._db))

    async def add(self, work: Work[T]) -> T:
        """Makes a write that adds much, if the disk has room for it."""
        return await self._do(partial(self._space.if_there_is_room, partial(self._transaction, work)))

    async def change(self, work: Work[T]) -> T:
        """Makes a write that adds next to nothing. It succeeds even on a full disk."""
        return await self._do(partial(self._space.even_if_full, partial(self._transaction, work)))

    async def erase(self, work: Work[object]) -> None:
        """Makes a write that deletes, and rids the files of what it deleted."""
        await self.change(work)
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

    def _transaction(self, work: Work[T]) -> T:
        with self._db:
            return work(self._db)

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
