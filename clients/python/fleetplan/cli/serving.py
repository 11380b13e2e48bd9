"""`fleetplan serve`."""

import asyncio
import logging
from pathlib import Path

from fleetplan.cli.commands import read_sources
from fleetplan.cli.exits import CommandError, Exit


def serve(listen: str, workers: int, catalog: Path | None, insecure: bool) -> None:
    from fleetplan import server

    sources = read_sources(None, catalog, None)
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(levelname)s %(message)s")
    settings = server.Settings(listen=listen, workers=workers, catalog=sources.catalog, insecure=insecure)
    try:
        with sources.explained():
            asyncio.run(server.serve(settings, lambda address: print(f"Listening on {address}", flush=True)))
    except server.CannotListenError as error:
        raise CommandError(str(error), Exit.FAILED) from None
