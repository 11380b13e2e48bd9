"""Time limits and cancels end every phase, and the cap on a model's size counts all of it."""

import copy
import datetime
import subprocess
import sys
import threading
import time
from types import SimpleNamespace

import pytest

from benchmarks.problems import KINDS, generate
from fleetplan import solver, v1
from fleetplan.files import write_plan
from fleetplan.report import text_of
from fleetplan.solver.executor import Threads
from fleetplan.solver.pipeline import timing
from fleetplan.v1 import Phase, PlanStatus, SolveOptions, StopReason
from tests.support.futures import future, over
from tests.support.problems import cloud, hall, message, paper, rows, work
from tests.support.studies import REQUESTS

NO_PLAN = PlanStatus.PLAN_STATUS_NO_PLAN_FOUND
STOPPED, TIME_LIMIT = StopReason.STOP_REASON_STOPPED, StopReason.STOP_REASON_TIME_LIMIT
PLAIN = paper([10, 20], cloud_offers=cloud())
FUTURES = message(over(PLAIN, future("low", 0.5, 0.5), future("high", 0.5, 1.5)))


def planned(on_phase, cancel=None):
    """The plan over FUTURES, and its phases. `on_phase` maps a phase to what happens as it begins."""
    phases = []

    def watch(progress):
        if progress.phase not in phases:
            phases.append(progress.phase)
            on_phase.get(progress.phase, lambda: None)()

    return solver.plan(FUTURES, on_progress=watch, cancel=cancel), phases


def no_time(plan):
    assert plan.status == NO_PLAN
    (description,) = [row.description for row in plan.warnings if row.code == "NO_TIME"]
    return description


@pytest.fixture
def clock(monkeypatch):
    """The timetable's clock, which runs `ahead` of the real one and gains `step` at each reading."""
    clock = SimpleNamespace(ahead=0, step=0)

    def monotonic():
        clock.ahead += clock.step
        return time.monotonic() + clock.ahead

    monkeypatch.setattr(timing, "time", SimpleNamespace(monotonic=monotonic))
    return clock


def test_a_cancel_while_preparing_gives_an_answer_that_every_output_can_show(tmp_path):
    cancel = threading.Event()
    cancel.set()
    plan, phases = planned({}, cancel)
    assert (phases, plan.stop_reason) == ([], STOPPED)
    assert "stopped before the problem could be checked" in no_time(plan)
    assert "no time for a plan" in text_of(plan)
    for name in ("plan.json", "plan.xlsx", "plan.html"):
        write_plan(plan, tmp_path / name)


def test_a_cancel_while_formulating_ends_it():
    cancel = threading.Event()
    plan, phases = planned({Phase.PHASE_FORMULATING: cancel.set}, cancel)
    assert (phases, plan.stop_reason) == ([Phase.PHASE_FORMULATING], STOPPED)
    assert "stopped before the 2 scenarios could be formulated" in no_time(plan)


def test_the_time_limit_ends_formulating():
    plan = solver.plan(FUTURES, SolveOptions(time_limit=datetime.timedelta(microseconds=1)))
    assert plan.stop_reason == TIME_LIMIT
    assert "time limit came before" in no_time(plan)


@pytest.mark.parametrize(("seconds", "in_time"), [(61, True), (74, False)])
def test_evaluating_may_pass_the_default_limit_by_a_fifth_and_no_more(clock, seconds, in_time):
    plan, _ = planned({Phase.PHASE_EVALUATING: lambda: setattr(clock, "ahead", seconds)})
    assert len(plan.scenarios) == 2 * in_time
    assert in_time or "could be evaluated" in no_time(plan)


@pytest.mark.parametrize(("seconds_each", "in_time"), [(1, True), (10, False)])
def test_a_cancel_leaves_a_few_seconds_to_evaluate_the_plan(clock, seconds_each, in_time):
    cancel = threading.Event()

    def stop():
        cancel.set()
        clock.step = seconds_each

    plan, _ = planned({Phase.PHASE_EVALUATING: stop}, cancel)
    assert len(plan.scenarios) == 2 * in_time
    assert in_time or plan.stop_reason == STOPPED


def test_the_limit_of_a_study_stops_the_solves_that_are_left_and_leaves_the_callers_event_alone():
    class Slow(Threads):
        def map(self, task, items, stop):
            assert stop.wait(30)
            return super().map(task, items, stop)

    request, cancel = copy.deepcopy(REQUESTS["run_what_ifs"]), threading.Event()
    request.options.time_limit.FromMilliseconds(500)
    (variant,) = solver.run_what_ifs(request, executor=Slow(), cancel=cancel).variants
    assert (variant.status, variant.stop_reason, cancel.is_set()) == (NO_PLAN, TIME_LIMIT, False)


@pytest.mark.parametrize(
    "name", ["run_what_ifs", "explain_plan", "find_alternatives", "stress_test_plan", "trace_frontier"]
)
def test_a_study_with_no_time_says_that_the_limit_ended_it(name):
    request = copy.deepcopy(REQUESTS[name])
    request.options.time_limit.FromMicroseconds(1)
    assert getattr(solver, name)(request).plan.stop_reason == TIME_LIMIT


def test_a_backtest_with_no_time_fails_each_policy():
    request = copy.deepcopy(REQUESTS["run_backtest"])
    request.options.time_limit.FromMicroseconds(1)
    failures = rows(solver.run_backtest(request).backtest.results, "failure")
    assert ["time ran out" in failure for failure in failures] == [True] * 4


def too_large(problem):
    return "TOO_LARGE" in rows(solver.validate(problem).errors, "code")


def test_the_cap_counts_the_sizes_in_menus():
    def problem(sizes):
        menu = [{"system": "rack", "gpus": gpus, "relative_throughput": 1} for gpus in range(1, sizes + 1)]
        workloads = [work(id=f"w{n}", replica_sizes=menu) for n in range(50)]
        return message(paper(periods=40, sites=[hall(id=f"h{n}") for n in range(200)], workloads=workloads))

    assert not solver.validate(problem(1)).errors
    assert too_large(problem(8))


def test_the_cap_counts_what_each_scenario_takes():
    problem = generate("small", 1)
    problem.uncertainty.scenarios.extend(v1.Scenario(id=f"f{n}", probability=1e-3) for n in range(1000))
    assert too_large(problem)


def test_every_benchmark_is_under_the_cap():
    assert not [kind for kind in KINDS if too_large(generate(kind, 1))]


def test_the_solver_loads_no_special_functions_until_it_draws_scenarios():
    code = "import sys, fleetplan.solver; sys.exit('scipy.special' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
