"""What a plan and a study each do when their worker is lost, on a pool that runs its tasks in threads."""

import asyncio
import threading

import pytest

from fleetplan import v1
from fleetplan.runtime import OverCapError, WorkerLostError
from fleetplan.runtime.tasks import RunTask
from fleetplan.server import Settings
from fleetplan.server.calls import Call, CallError
from fleetplan.server.engine import Engine, RunControl
from fleetplan.server.metrics import Metrics
from fleetplan.server.services.plain_calls import PlainCalls
from fleetplan.solver.operations import operation_for
from tests.support.problems import message, paper, rows
from tests.support.stores import ANN

PLAN = v1.PlanFleetRequest(problem=message(paper()))
STUDY = v1.ReportAccountsRequest(problem=message(paper()))
OVER_CAP = OverCapError("memory", "1 MB")


class UnluckyPool:
    """Loses a worker to each of these errors in turn, when its run has reported all but its answer."""

    def __init__(self, *losses):
        self.losses = list(losses)
        self.runs = 0
        self.before_run = lambda: None

    async def check(self, work, seconds):
        return work()

    async def run(self, task, stop, on_message):
        self.before_run()
        cancel = threading.Event()
        if stop.is_set():
            cancel.set()
        answer = await asyncio.to_thread(task.run, cancel, on_message)
        if isinstance(task, RunTask):
            self.runs += 1
            if self.losses:
                raise self.losses.pop(0)
        return answer


@pytest.fixture
def engine_on(monkeypatch):
    def make(pool):
        monkeypatch.setattr("fleetplan.server.engine.WorkerPool", lambda *_, **__: pool)
        return Engine(Settings(max_solve_processes=1), Metrics())

    return make


def answer(calls, request):
    return asyncio.run(calls.answer(request, Call(ANN, "test")))


@pytest.mark.parametrize(("loss", "warnings"), [(WorkerLostError(), 0), (OVER_CAP, 1)])
def test_a_plan_is_finished_from_the_best_that_its_lost_worker_reported(engine_on, loss, warnings):
    pool = UnluckyPool(loss)
    plan = answer(PlainCalls(engine_on(pool)), PLAN)
    assert (pool.runs, plan.summary.objective) == (1, 1000)
    assert rows(plan.warnings, "code").count("OVER_CAP") == warnings


def test_a_study_starts_again_when_its_worker_dies(engine_on):
    pool = UnluckyPool(WorkerLostError())
    assert answer(PlainCalls(engine_on(pool)), STUDY).plan.HasField("accounts")
    assert pool.runs == 2


@pytest.mark.parametrize("losses", [[OVER_CAP], [WorkerLostError(), WorkerLostError()]])
def test_a_study_fails_on_a_cap_or_on_its_second_lost_worker(engine_on, losses):
    pool = UnluckyPool(*losses)
    with pytest.raises(type(losses[-1])):
        answer(PlainCalls(engine_on(pool)), STUDY)
    assert pool.runs == len(losses)


@pytest.mark.parametrize("asked", [PLAN, STUDY])
def test_a_call_that_has_found_nothing_fails_when_the_server_stops(engine_on, asked):
    pool = UnluckyPool()
    calls = PlainCalls(engine_on(pool))
    pool.before_run = calls.cut_short
    with pytest.raises(CallError, match="server is stopping"):
        answer(calls, asked)


def test_a_run_that_is_stopped_gives_the_better_plan_of_the_run_before_it(engine_on):
    engine = engine_on(UnluckyPool(WorkerLostError()))
    operation = operation_for(PLAN)
    checked = operation.check(PLAN, None)
    control = RunControl()
    with pytest.raises(WorkerLostError):
        asyncio.run(engine.run(operation, checked, control))
    control.stop.set()
    assert asyncio.run(engine.run(operation, checked, control)).summary.objective == 1000
