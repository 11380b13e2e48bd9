"""What solvers behind Pyomo are told, and what becomes of their failures.

Gurobi and CPLEX are not dependencies, so stand-ins raise the errors that their size-limited builds do.
"""

import copy
import threading
from functools import partial
from types import SimpleNamespace

import pyomo.environ as pyo
import pytest
from pyomo.opt import SolverResults, TerminationCondition

from fleetplan import solver, v1
from fleetplan.solver import SolverError
from fleetplan.solver.search.backends import pyomo
from tests.support.problems import best, message, paper, solve
from tests.support.solvers import NEEDS_CBC

GUROBI_SIZE = "Model too large for size-limited license; visit https://gurobi.com/unrestricted for more"
CPLEX_SIZE = "CPLEX Error  1016: Community Edition. Problem size limits exceeded."


class VendorError(Exception):
    """Like GurobiError and CplexError, it is of no kind that Pyomo knows."""

    def __init__(self, message="", errno=0):
        super().__init__(message)
        self.errno = errno


@pytest.fixture(autouse=True)
def forgotten_installations():
    pyomo.is_installed.cache_clear()
    yield
    pyomo.is_installed.cache_clear()


@pytest.fixture
def stand_in(monkeypatch):
    """Puts a function in the place of every solver's `solve`."""

    def install(solve):
        installed = SimpleNamespace(available=lambda **_: True, solve=solve)
        monkeypatch.setattr(pyo, "SolverFactory", lambda _: installed)

    return install


def raising(error):
    def fail(*_, **__):
        # A parameter would keep its traceback until Python exits, when freeing a message crashes protobuf.
        raise copy.copy(error)

    return fail


@pytest.mark.parametrize(
    ("name", "error", "said"),
    [
        ("gurobi", VendorError(GUROBI_SIZE), r"too large for Gurobi's licence \(Model too .* a full licence"),
        ("gurobi", VendorError(errno=10010), r"too large for Gurobi's licence \(Gurobi error 10010"),
        ("gurobi", VendorError(errno=10009), r"Gurobi has no licence that it can use \(Gurobi error 10009"),
        ("cplex", VendorError(CPLEX_SIZE), r"too large for CPLEX's licence \(CPLEX Error 1016: .* full"),
        ("gurobi", VendorError("No HostID specified in license file"), r"no licence .*HostID.* Check its"),
        ("cbc", OSError("Disk full.\n"), r"CBC failed \(Disk full\)\. .* use the back end highs"),
        ("highs", AssertionError(), r"HiGHS failed \(AssertionError"),
    ],
)
def test_any_exception_becomes_an_error_with_its_cause_and_a_remedy(stand_in, name, error, said):
    stand_in(raising(error))
    with pytest.raises(SolverError, match=said):
        solve(paper(), f"pyomo:{name}")


def test_a_search_does_not_ask_again_for_what_a_licence_refused(stand_in):
    models = []

    def refuse(model, **_):
        models.append(model)
        raise VendorError(CPLEX_SIZE)

    stand_in(refuse)
    for searches in (1, 2):
        with pytest.raises(SolverError, match="too large"):
            solve(paper(), "pyomo:cplex")
        assert len(models) == searches


def test_a_solver_that_cannot_start_says_why(monkeypatch):
    monkeypatch.setattr(pyo, "SolverFactory", raising(VendorError("License expired")))
    with pytest.raises(SolverError, match=r"Gurobi has no licence that it can use \(License expired\)"):
        solve(paper(), "pyomo:gurobi")


@pytest.mark.parametrize(
    ("report", "said"),
    [
        ({"error": CPLEX_SIZE}, "too large for CPLEX's licence"),
        ({"termination_message": "Numerical trouble."}, r"CPLEX failed \(Numerical trouble\)"),
        ({}, "ended with the status error"),
    ],
)
def test_a_failure_that_is_reported_and_not_raised_says_why(stand_in, report, said):
    results = SolverResults()
    for field, value in {"termination_condition": TerminationCondition.error, **report}.items():
        setattr(results.solver, field, value)
    stand_in(lambda *_, **__: results)
    with pytest.raises(SolverError, match=said):
        solve(paper(), "pyomo:cplex")


def test_a_solver_that_dies_of_ctrl_c_was_stopped_and_has_not_failed(stand_in):
    cancel = threading.Event()

    def interrupted(*_, **__):
        cancel.set()
        raise VendorError

    stand_in(interrupted)
    plan = solver.plan(message(paper()), v1.SolveOptions(backend="pyomo:cbc"), cancel=cancel)
    assert plan.stop_reason == v1.StopReason.STOP_REASON_STOPPED


@pytest.mark.parametrize(
    ("name", "option"), [("gurobi", "Threads"), ("cplex", "threads"), ("highs", "threads")]
)
def test_a_solver_is_given_one_thread(stand_in, name, option):
    highs, threads = pyo.SolverFactory("appsi_highs"), set()

    def by_highs(model, options, **settings):
        threads.add(options[option])
        return highs.solve(model, options={"threads": 1}, **settings)

    stand_in(by_highs)
    best(paper(), f"pyomo:{name}")
    assert threads == {1}


@NEEDS_CBC
def test_cbc_counts_elapsed_time(stand_in, tmp_path):
    log = tmp_path / "cbc.log"
    stand_in(partial(pyo.SolverFactory("cbc").solve, logfile=str(log)))
    best(paper(), "pyomo:cbc")
    assert "timeMode changed from cpu to elapsed" in log.read_text()
