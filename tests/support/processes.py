"""Runs the installed command, and watches processes."""

import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import yaml

from fleetplan.v1 import SolveOptions

FLEETPLAN = Path(sys.executable).with_name("fleetplan")
PATIENCE = 30  # Seconds. Far more than anything takes, and far less than a solve that was not stopped.
ENDLESS = SolveOptions(relative_gap=0, time_limit={"seconds": 3600})


def run(*arguments, **settings):
    command = [FLEETPLAN, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=4 * PATIENCE, **settings)


def written(folder, data, name="problem.yaml"):
    (folder / name).write_text(yaml.safe_dump(data, sort_keys=False))
    return folder / name


@contextmanager
def started(*arguments, **settings):
    with subprocess.Popen([FLEETPLAN, *map(str, arguments)], **settings) as process:
        try:
            yield process
        finally:
            process.terminate()
            with suppress(subprocess.TimeoutExpired):
                process.wait(PATIENCE)
            process.kill()


@contextmanager
def serving(*arguments, **settings):
    """A server with one worker on a free loopback port: its process and its address."""
    command = ("serve", "--listen", "127.0.0.1:0", "--workers", 1, "--log-level", "error", *arguments)
    with started(*command, stdout=subprocess.PIPE, text=True, **settings) as server:
        greeting = server.stdout.readline()
        assert greeting.startswith("Listening on 127.0.0.1:")
        yield server, greeting.split()[-1]


def until_there_is_a_plan(updates):
    return next(update for update in updates if update.progress.HasField("objective"))


def _status(pid):
    """The state and the parent of a process. One that is gone counts as a zombie."""
    try:
        state, parent = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[:2]
    except OSError:
        return "Z", 0
    return state, int(parent)


def children(pid):
    return [int(path.name) for path in Path("/proc").glob("[0-9]*") if _status(path.name)[1] == pid]


def ends(pid):
    """Whether the process is gone, or goes soon."""
    give_up = time.monotonic() + PATIENCE
    while _status(pid)[0] not in "ZX" and time.monotonic() < give_up:
        time.sleep(0.02)
    return _status(pid)[0] in "ZX"
