"""Callers that misbehave and disks that fail, each beside an innocent caller who must not notice."""

import statistics
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

from fleetplan.client import Client, ServiceError
from fleetplan.server.transport.connections import raise_the_limit_on_open_files
from soak.faults import access, disk, peers, work
from soak.faults.props import INNOCENT, OPEN_CALLS, PEER_SECONDS, SMALL
from soak.server import PATIENCE, SoakServer, serving

# Each brings about its fault, and yields what the server then did wrong.
FAULTS: tuple[Callable[[SoakServer], Iterator[str]], ...] = (
    work.slow_checks,
    work.long_solves,
    work.many_calls,
    peers.idle_sockets,
    peers.slow_senders,
    peers.readers_that_never_read,
    peers.frequent_pings,
    peers.silent_connection,
    access.revoked_token,
    access.namesake,
    access.filters,
    disk.full_disk,
    disk.deletion_during_a_backup,
    disk.flipped_bits,
)
_MOST_SLOWDOWN = 3
_MOST_SLOWDOWN_IN = {"long_solves": 5}  # Until the long ones give way, four solves share two cores.
_EXPECTED_ERRORS = {"full_disk": "storage failed", "flipped_bits": "job damaged"}
_PLANS_FOR_THE_USUAL_TIME = 12


@dataclass
class FaultOutcome:
    """One fault's outcome. Each slowdown is a small plan's time, over the usual time on the same server."""

    failures: list[str] = field(default_factory=list)
    slowdowns: list[float] = field(default_factory=list)


def run(folder: Path, rounds: int, seed: int) -> tuple[str, list[str]]:
    failures, figures = [], []
    for fault in FAULTS:
        trials = [tried(fault, folder / f"{fault.__name__}-{number}") for number in range(rounds)]
        slowdowns = sorted(each for trial in trials for each in trial.slowdowns)
        failures += [f"{fault.__name__}: {failure}" for trial in trials for failure in trial.failures]
        if slowdowns[-1] > _MOST_SLOWDOWN_IN.get(fault.__name__, _MOST_SLOWDOWN):
            failures.append(f"{fault.__name__}: A small plan took {slowdowns[-1]:.1f} times as long.")
        figures.append(f"{fault.__name__} {statistics.median(slowdowns):.1f} and {slowdowns[-1]:.1f}")
    return f"a small plan's median and longest time, over the usual: {', '.join(figures)}.", failures


def tried(fault: Callable[[SoakServer], Iterator[str]], folder: Path) -> FaultOutcome:
    """The fault on a new server that may open 1,024 files, while the innocent caller plans."""
    raise_the_limit_on_open_files()
    folder.mkdir(exist_ok=True)
    flags = (f"--peer-timeout-seconds={PEER_SECONDS}", f"--max-open-calls={OPEN_CALLS}")
    trial, is_over = FaultOutcome(), threading.Event()
    with (
        serving(folder, *flags, callers=3, open_files=1024) as server,
        server.client(INNOCENT) as client,
        ThreadPoolExecutor(1) as pool,
    ):
        usual = statistics.median(_seconds_to_plan(client) for _ in range(_PLANS_FOR_THE_USUAL_TIME))

        def keep_calling() -> None:
            while not (is_over.is_set() and (trial.slowdowns or trial.failures)):
                try:
                    trial.slowdowns.append(_seconds_to_plan(client) / usual)
                    list(client.list_jobs(timeout=PATIENCE))
                    if (status := server.http(INNOCENT, "/healthz")[0]) != 200:
                        trial.failures.append(f"Health answered {status}.")
                except (ServiceError, OSError) as error:
                    trial.failures.append(f"An innocent call failed: {error!r}")

        calling = pool.submit(keep_calling)
        try:
            trial.failures.extend(fault(server))
        finally:
            is_over.set()
        calling.result()
        trial.failures += server.unexpected_failures(_EXPECTED_ERRORS.get(fault.__name__))
    return trial


def _seconds_to_plan(client: Client) -> float:
    began = time.perf_counter()
    client.plan(SMALL, timeout=PATIENCE)
    return time.perf_counter() - began
