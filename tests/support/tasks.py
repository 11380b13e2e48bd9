"""Tasks for executors. They run in other processes, and leave files named for their process to be seen by."""

import os
import signal
import time
from pathlib import Path

from fleetplan.v1 import Diagnostic, InvalidInputError

PATIENCE = 60


def until(condition):
    give_up = time.monotonic() + PATIENCE
    while not (found := condition()):
        assert time.monotonic() < give_up
        time.sleep(0.01)
    return found


def marked(folder, word):
    return {int(file.stem) for file in Path(folder).glob(f"*.{word}")}


def mark(folder, word):
    Path(folder, f"{os.getpid()}.{word}").touch()


def square_in_company(folder, item, cancel):
    """None ends until two processes have begun one."""
    mark(folder, "began")
    until(lambda: len(marked(folder, "began")) > 1)
    return item * item


def square_but_die_once(folder, parent, item, cancel):
    if os.getpid() == parent:
        until(lambda: marked(folder, "died"))
    elif not marked(folder, "died"):
        mark(folder, "died")
        os.kill(os.getpid(), signal.SIGKILL)
    return item * item


def refuse_elsewhere(folder, parent, item, cancel):
    if os.getpid() == parent:
        return until(lambda: marked(folder, "began"))
    mark(folder, "began")
    raise InvalidInputError([Diagnostic(field="problem", description="Not this one.")])


def solve_without_end(folder, item, cancel):
    """A real search, in HiGHS. It gives why it stopped."""
    from fleetplan import solver
    from tests.support.generate import hard
    from tests.support.problems import message
    from tests.support.processes import ENDLESS

    def note(progress):
        if progress.HasField("objective"):
            mark(folder, "began")

    plan = solver.plan(message(hard()), ENDLESS, cancel=cancel, on_progress=note)
    mark(folder, "ended")
    return plan.stop_reason, plan.HasField("summary")


def length_slowly(item, cancel):
    time.sleep(0.02)
    return len(item)
