"""Problems and studies whose answers are cut short, and ways to run them."""

import shlex
import threading

from typer.testing import CliRunner

from fleetplan import solver, v1
from fleetplan.cli.main import app
from tests.support.problems import cloud, message, paper, work

PROBLEM = paper(periods=2, workloads=work(20, unserved_cost_per_demand_hour=5), cloud_offers=cloud())
SCENARIOS = [{"id": "low", "probability": 0.5}, {"id": "high", "probability": 0.5, "demand_factor": 2}]
UNCERTAIN = PROBLEM | {"uncertainty": {"scenarios": SCENARIOS}}
WHAT_IFS = [{"name": "Dearer racks", "overlay": {"set": ["systems[rack].unit_price*=2"]}}]


def stopped():
    event = threading.Event()
    event.set()
    return event


def rushed(problem=PROBLEM):
    """The plan of a search that was stopped as it began."""
    cancel = threading.Event()

    def stop_the_search(progress):
        if progress.phase == v1.Phase.PHASE_SEARCHING:
            cancel.set()

    return solver.plan(message(problem), cancel=cancel, on_progress=stop_the_search)


def run(line):
    """The exit status, and the screen with its line breaks as spaces."""
    alone = line.startswith(("show", "roll"))
    done = CliRunner().invoke(
        app, shlex.split(line if alone else f"{line} --workers 1"), catch_exceptions=False
    )
    return done.exit_code, " ".join(done.stdout.split())
