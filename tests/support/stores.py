"""A folder of stored jobs, and a way to use its store."""

import asyncio
import sqlite3
from contextlib import closing
from pathlib import Path

from fleetplan.server.calls import Caller
from fleetplan.server.jobs.store import Store
from fleetplan.server.metrics import Metrics
from fleetplan.server.storage.database import Database
from fleetplan.server.storage.file import FILE_NAME

ANN = Caller("ann", "finance")


def format_1_in(folder):
    """The folder, with Ann's jobs `solved`, `refused` and `running`, oldest first, as format 1 kept them."""
    with closing(sqlite3.connect(folder / FILE_NAME)) as db:
        db.executescript(Path(__file__).with_name("jobs-format-1.sql").read_text())
    return folder


def with_store(folder, use):
    async def run():
        metrics = Metrics()
        async with Database(folder, metrics) as database:
            store = Store(database, metrics)
            await store.mend()
            return await use(store)

    return asyncio.run(run())
