"""Solves side by side: in local processes, and on a Dask cluster whose workers are processes on loopback."""

import logging
import operator
import os
import pickle
import signal
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from importlib.metadata import version

import pytest

from benchmarks.scale import local_cluster
from fleetplan import solver, v1
from fleetplan.client import Client
from fleetplan.files import to_json
from fleetplan.runtime import Cluster, Processes
from fleetplan.runtime.executors import cluster, helper
from fleetplan.runtime.executors.cluster import ClusterTimeouts
from tests.support import tasks
from tests.support.paths import ROOT
from tests.support.problems import cloud, message, paper
from tests.support.processes import PATIENCE, ends, run, serving, written
from tests.support.tasks import marked, until

STOPPED = v1.StopReason.STOP_REASON_STOPPED
UNSURE = paper([10, 20, 30, 40], cloud_offers=cloud()) | {
    "uncertainty": {"demand_spreads": [{"growth_spread": 0.3}], "scenario_count": 3}
}
IMPATIENT = ClusterTimeouts(connect=0.3)
thorough = pytest.mark.thorough


@pytest.fixture(scope="module", autouse=True)
def importable_tasks():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", str(ROOT))
        yield


@pytest.fixture(scope="module")
def scheduler(importable_tasks):
    with local_cluster(2) as address:
        yield address


@pytest.fixture(params=["processes", pytest.param("dask", marks=thorough)])
def executor(request):
    """Of two workers."""
    made = Processes(2) if request.param == "processes" else Cluster(request.getfixturevalue("scheduler"))
    with made:
        until(lambda: made.width == 2)  # Dask may still be replacing one that was killed.
        yield made


def test_quick_work_starts_no_process_and_is_counted():
    counts = []
    with Processes(4, on_count=lambda *count: counts.append(count)) as here:
        assert here.map(lambda item, _: item, [7], threading.Event()) == [7]
        assert here.map(operator.is_, [], threading.Event()) == []
        assert (here.pids, counts) == ([], [(1, 0), (0, 1), (0, 0)])


def test_workers_share_the_items_and_the_first_error_comes_back_whole(executor, tmp_path):
    squares = executor.map(partial(tasks.square_in_company, tmp_path), range(30), threading.Event())
    assert (squares, len(marked(tmp_path, "began"))) == ([n * n for n in range(30)], 2)
    (folder := tmp_path / "second").mkdir()
    with pytest.raises(v1.InvalidInputError, match="problem: Not this one"):
        executor.map(partial(tasks.refuse_elsewhere, folder, os.getpid()), range(3), threading.Event())


@pytest.mark.thorough
def test_a_killed_worker_loses_nothing(executor, tmp_path):
    task = partial(tasks.square_but_die_once, tmp_path, os.getpid())
    assert executor.map(task, range(12), threading.Event()) == [n * n for n in range(12)]
    assert marked(tmp_path, "died")


@thorough
def test_a_frozen_helper_loses_nothing(tmp_path, monkeypatch):
    with Processes(2) as here:
        here.map(partial(tasks.square_in_company, tmp_path), range(2), threading.Event())
        monkeypatch.setattr(helper, "SILENCE_SECONDS", 0.5)
        os.kill(frozen := here.pids[0], signal.SIGSTOP)
        large = [bytes(2**20)] * 20  # Each overfills the pipe to it.
        assert here.map(tasks.length_slowly, large, threading.Event()) == [2**20] * 20
        assert ends(frozen)


@thorough
def test_cancelling_stops_the_solves_and_each_gives_its_best_so_far(executor, tmp_path):
    cancel = threading.Event()
    with ThreadPoolExecutor() as threads:
        solving = threads.submit(executor.map, partial(tasks.solve_without_end, tmp_path), range(7), cancel)
        try:
            busy = until(lambda: len(found := marked(tmp_path, "began")) == 2 and found)
        finally:
            cancel.set()
        results = solving.result(PATIENCE)
    assert [reason for reason, _ in results] == [STOPPED] * 7
    assert sum(has_plan for _, has_plan in results) >= 2
    assert busy <= marked(tmp_path, "ended")


@thorough
@pytest.mark.parametrize("on_dask", [False, True])
def test_solves_stop_when_their_caller_is_killed_and_its_script_runs_once(on_dask, tmp_path, request):
    made = f"Cluster({request.getfixturevalue('scheduler')!r})" if on_dask else "Processes(2)"
    (script := tmp_path / "unguarded.py").write_text(
        "import functools, threading\nfrom fleetplan.runtime import *\nfrom tests.support import tasks\n"
        f"tasks.mark('.', 'script')\ntask = functools.partial(tasks.solve_without_end, {str(tmp_path)!r})\n"
        f"{made}.map(task, range(2), threading.Event())\n"
    )
    with subprocess.Popen([sys.executable, script], cwd=tmp_path) as caller:
        try:
            busy = until(lambda: len(found := marked(tmp_path, "began")) == 2 and found)
        finally:
            caller.kill()
    assert marked(tmp_path, "script") == {caller.pid}
    assert until(lambda: busy <= marked(tmp_path, "ended")) if on_dask else all(map(ends, busy))


@thorough
def test_a_stress_test_is_the_same_wherever_it_runs(scheduler, tmp_path):
    request = v1.StressTestPlanRequest(problem=message(UNSURE), futures=16)
    alone = solver.stress_test_plan(request, executor=Processes(1)).plan
    assert alone.stress_test.futures_asked == 16
    for flags in (("--workers", 3), ("--scheduler", scheduler)):
        done = run("stress", written(tmp_path, UNSURE), "--futures", 16, "--format", "json", *flags)
        assert (done.returncode, done.stderr, done.stdout) == (0, "", to_json(alone) + "\n")
    with serving("--scheduler", scheduler) as (_, address), Client(address) as client:
        assert client.stress_test_plan(request).plan == alone


@thorough
def test_a_scheduler_that_is_not_there_or_has_no_workers_is_said_to_be_so():
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        with pytest.raises(solver.SolverError, match="No Dask scheduler answers"):
            Cluster(f"127.0.0.1:{deaf.getsockname()[1]}", timeouts=IMPATIENT).map(
                operator.is_, [1], threading.Event()
            )
    with (
        local_cluster(0) as address,
        Cluster(address, timeouts=ClusterTimeouts(no_workers=0.3)) as empty,
        pytest.raises(solver.SolverError, match="no workers"),
    ):
        empty.map(operator.is_, [1], threading.Event())


@thorough
def test_a_scheduler_that_accepts_the_connection_and_is_silent_is_not_waited_for():
    with (
        socket.create_server(("127.0.0.1", 0)) as silent,
        pytest.raises(solver.SolverError, match="No Dask scheduler answers"),
    ):
        Cluster(f"127.0.0.1:{silent.getsockname()[1]}", timeouts=IMPATIENT).map(
            operator.is_, [1], threading.Event()
        )


@pytest.mark.parametrize("package", ["fleetplan", "highspy"])
def test_a_worker_with_another_release_refuses_to_solve(package):
    _, error = pickle.loads(
        cluster.run_on_worker(b"", b"", "name", cluster.installed_releases() | {package: "0.0.1"})
    )
    assert isinstance(error, solver.SolverError)
    assert f"has {package} {version(package)}," in str(error)
    assert f"Install {package} 0.0.1 on every worker" in str(error)


@thorough
def test_what_goes_wrong_on_a_worker_is_not_taken_for_a_lost_scheduler(scheduler, monkeypatch):
    with Cluster(scheduler) as made:
        with pytest.raises(FileNotFoundError):
            made.map(partial(tasks.square_in_company, "/no/such/folder"), [1], threading.Event())
        monkeypatch.setattr(
            cluster, "installed_releases", lambda: {"fleetplan": version("fleetplan"), "highspy": "0"}
        )
        with pytest.raises(solver.SolverError, match="Install highspy 0 on every worker"):
            made.map(operator.is_, [1], threading.Event())
        monkeypatch.setattr(
            cluster, "run_on_worker", operator.neg
        )  # As if the worker's took other arguments.
        with pytest.raises(solver.SolverError, match=r"could not run a solve .* Install fleetplan"):
            made.map(operator.is_, [1], threading.Event())


@contextmanager
def own_scheduler(folder):
    """A scheduler with one worker, in a process that may be killed: that process and the address."""
    (script := folder / "scheduler.py").write_text(
        "import sys\nfrom distributed import LocalCluster\n"
        "made = LocalCluster(n_workers=1, threads_per_worker=1, processes=False, protocol='tcp://',\n"
        "    host='127.0.0.1', scheduler_port=0, scheduler_kwargs={'dashboard': False},\n"
        "    dashboard_address='127.0.0.1:0', worker_dashboard_address='127.0.0.1:0')\n"
        "print(made.scheduler_address, flush=True)\nsys.stdin.read()\n"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, script], **pipes) as process:
        try:
            yield process, process.stdout.readline().strip()
        finally:
            process.kill()


@thorough
@pytest.mark.parametrize("signal_number", [signal.SIGKILL, signal.SIGSTOP], ids=["killed", "frozen"])
@pytest.mark.parametrize("when", ["before submitting", "between results", "while solving"])
def test_a_lost_scheduler_is_one_error_and_no_log(signal_number, when, tmp_path, monkeypatch, caplog):

    def on_count(_, done):
        if done and when == "between results":
            process.send_signal(signal_number)

    timeouts = ClusterTimeouts(connect=2, answer=4, wind_down=1)
    with (
        own_scheduler(tmp_path) as (process, address),
        Cluster(address, on_count=on_count, timeouts=timeouts) as made,
    ):
        assert made.width == 1
        # Dask's log does not reach the root logger, where pytest listens.
        monkeypatch.setattr(logging.getLogger("distributed"), "handlers", [caplog.handler])
        if when == "before submitting":
            process.send_signal(signal_number)
        task = partial(tasks.square_in_company, tmp_path) if when == "while solving" else operator.is_
        with ThreadPoolExecutor() as threads:
            solving = threads.submit(made.map, task, range(5), threading.Event())
            if when == "while solving":
                until(lambda: marked(tmp_path, "began"))
                process.send_signal(signal_number)
            with pytest.raises(solver.SolverError, match=f"{address} was lost. Check that it is running"):
                solving.result(2 * PATIENCE)
        with pytest.raises(solver.SolverError, match="was lost"):  # A plan's search tries again.
            made.map(operator.is_, [1], threading.Event())
    assert [record.getMessage() for record in caplog.records if record.levelno >= logging.WARNING] == []
