"""Who has signed in. A cookie holds a random key, and the database its hash beside that of the token."""

import secrets
import sqlite3
import time

from fleetplan.server.access import digest_of
from fleetplan.server.storage.database import Database

SESSION_SECONDS = 7 * 86_400


class Sessions:
    """A session is only as good as its token, so revoking the token ends it."""

    def __init__(self, database: Database) -> None:
        self._database = database

    async def begin(self, token_digest: str) -> str:
        """Gives the key of a new session."""
        key, now = secrets.token_urlsafe(32), int(time.time())

        def write(db: sqlite3.Connection) -> None:
            db.execute("DELETE FROM sessions WHERE expire_time < ?", [now])
            db.execute(
                "INSERT INTO sessions VALUES (?, ?, ?)", (digest_of(key), token_digest, now + SESSION_SECONDS)
            )

        await self._database.change(write)
        return key

    async def token_digest_of(self, key: str) -> str:
        """The hash of the token that a session began with. It is empty if there is no such session now."""
        query = "SELECT token_digest FROM sessions WHERE digest = ? AND expire_time >= ?"
        row = await self._database.read(
            lambda db: db.execute(query, (digest_of(key), time.time())).fetchone()
        )
        return str(row[0]) if row else ""

    async def end(self, key: str) -> None:
        await self._database.change(
            lambda db: db.execute("DELETE FROM sessions WHERE digest = ?", [digest_of(key)])
        )
