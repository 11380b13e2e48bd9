"""Kills the server or a worker at random moments while work pours in, and then accounts for all of it."""

import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from random import Random

import psutil

from fleetplan.v1 import Job, JobState
from soak.approvals import Team
from soak.plans import Case, cases, gave_up
from soak.server import PATIENCE, SoakServer, serving

CALLERS = 8
VICTIMS = {"server": 4, "starting server": 1, "worker": 5}


@dataclass
class Acknowledgements:
    """What one caller was told, by request id."""

    acknowledged: dict[str, tuple[str, Case]] = field(default_factory=dict)
    faults: list[str] = field(default_factory=list)


def run(folder: Path, kills: int, seed: int) -> tuple[str, list[str]]:
    random, problems, enough = Random(seed), cases(seed), threading.Event()
    victims = random.choices(list(VICTIMS), list(VICTIMS.values()), k=kills)
    with (
        serving(folder, "--max-queued=24", callers=CALLERS) as server,
        ThreadPoolExecutor(CALLERS + 1) as pool,
    ):
        callers = [pool.submit(_submit_jobs, server, number, problems, enough) for number in range(CALLERS)]
        team = Team(server)
        teamwork = pool.submit(team.work, problems, enough)
        try:
            faults = [fault for victim in victims for fault in _kill(server, victim, random)]
        finally:
            enough.set()
        jobs = []
        for number, told in enumerate(caller.result() for caller in callers):
            with server.client(number) as client:
                stored = [client.wait_job(job.id, timeout=PATIENCE) for job in client.list_jobs()]
            faults += told.faults + faults_in(stored, told.acknowledged)
            jobs += stored
        teamwork.result()
        faults += team.faults()
        faults += server.logged_errors("worker did not start")  # A kill may hit one that is starting.
    tally = ", ".join(f"{number} of a {victim}" for victim, number in Counter(victims).most_common())
    return (
        f"{kills} kills ({tally}). {len(jobs)} jobs stored, {sum(job.HasField('result') for job in jobs)} "
        f"plans audited, {sum(job.failed_attempts for job in jobs)} runs lost their worker, "
        f"{sum(map(gave_up, jobs))} jobs gave up after losing three. "
        f"{len(team.saved)} versions stored, with {len(team.steps)} steps in their log."
    ), faults


def faults_in(stored: list[Job], acknowledged: dict[str, tuple[str, Case]]) -> list[str]:
    """What is wrong with one caller's jobs, given what that caller was told."""
    copies, by_id = Counter(job.request_id for job in stored), {job.id: job for job in stored}
    faults = [f"Request {name} made {number} jobs." for name, number in copies.items() if number > 1]
    faults += [f"Request {name} was never acknowledged." for name in copies if name not in acknowledged]
    for job_id, case in acknowledged.values():
        if (job := by_id.get(job_id)) is None:
            faults.append(f"Job {job_id} was lost.")
        elif job.state != JobState.JOB_STATE_SUCCEEDED and not gave_up(job):
            faults.append(f"Job {job_id} ended as {JobState.Name(job.state)}: {job.error.message}")
        elif job.HasField("result") or not gave_up(job):
            faults += [f"Job {job_id}: {fault}" for fault in case.faults(job.result.plan)]
    return faults if acknowledged else [*faults, "A caller never got a job in."]


def _kill(server: SoakServer, victim: str, random: Random) -> list[str]:
    time.sleep(random.uniform(0, 2))
    if victim == "worker":
        _kill_a_worker(server, random)
        return []
    workers = server.workers()
    server.kill()
    if victim == "starting server":
        server.launch()
        time.sleep(random.uniform(0, 1.5))
        workers += server.workers()
        server.kill()
    server.start()
    give_up = time.monotonic() + 10
    while (orphans := list(filter(_is_alive, workers))) and time.monotonic() < give_up:
        time.sleep(0.05)
    for orphan in orphans:
        orphan.kill()
    return [f"Worker {orphan.pid} outlived its server." for orphan in orphans]


def _kill_a_worker(server: SoakServer, random: Random) -> None:
    """Kills one worker. The busier it is, the likelier it is chosen."""
    for _ in range(10 * PATIENCE):
        with suppress(psutil.NoSuchProcess):
            workers = list(filter(_is_alive, server.workers()))
            for worker in workers:
                worker.cpu_percent()  # It measures from here.
            time.sleep(0.1)
            if workers:
                return random.choices(workers, [1 + worker.cpu_percent() for worker in workers])[0].kill()
    raise TimeoutError("The server has no workers left.")


def _is_alive(process: psutil.Process) -> bool:
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def _submit_jobs(
    server: SoakServer, caller: int, problems: list[Case], enough: threading.Event
) -> Acknowledgements:
    """Submits jobs until `enough`. One in four repeats an earlier one, which may date from before a kill."""
    random, told = Random(caller), Acknowledgements()
    for number in count():
        if enough.is_set() and number:
            break
        if told.acknowledged and random.random() < 0.25:
            name, (known, case) = random.choice(list(told.acknowledged.items()))
            if (job_id := _submit(server, caller, case, name)) != known:
                told.faults.append(f"Request {name} gave job {known}, and later {job_id}.")
        else:
            name, case = f"{caller}-{number}", random.choice(problems)
            told.acknowledged[name] = _submit(server, caller, case, name), case
    return told


def _submit(server: SoakServer, caller: int, case: Case, request_id: str) -> str:
    """The id of the job that the request makes."""
    return server.until_answered(
        server.tokens[caller],
        lambda client: client.submit(case.problem, request_id=request_id, timeout=PATIENCE).id,
    )
