"""The chores of a running store: deleting jobs past their time, and scrubbing what a backup held up."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from datetime import UTC, datetime, timedelta

from fleetplan.server.jobs.store import Store
from fleetplan.server.storage.database import Database, StorageError

_SECONDS_BETWEEN_SCRUBS = 1
_SECONDS_BETWEEN_EXPIRIES = 3600
_log = logging.getLogger(__name__)


@asynccontextmanager
async def upkeep(store: Store, keep_days: int | None) -> AsyncIterator[None]:
    """Does the chores during the block. With no `keep_days`, jobs stay until their owners delete them."""
    chores = [asyncio.create_task(_keep_scrubbing(store.database))]
    if keep_days is not None:
        chores.append(asyncio.create_task(_keep_expiring(store, timedelta(days=keep_days))))
    try:
        yield
    finally:
        for chore in chores:
            chore.cancel()
        await asyncio.wait(chores)


async def _keep_scrubbing(database: Database) -> None:
    while True:
        if database.needs_scrub:
            await database.scrub()
        await asyncio.sleep(_SECONDS_BETWEEN_SCRUBS)


async def _keep_expiring(store: Store, kept_for: timedelta) -> None:
    while True:
        with suppress(StorageError):
            for job in await store.ended_before(datetime.now(UTC) - kept_for):
                await _expire(store, job.id)
        await asyncio.sleep(_SECONDS_BETWEEN_EXPIRIES)


async def _expire(store: Store, job_id: str) -> None:
    try:
        await store.delete(job_id)
    except StorageError:
        _log.error("job did not expire", extra={"job_id": job_id})
    else:
        _log.info("job expired", extra={"job_id": job_id})
