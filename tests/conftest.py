"""Fixtures: each back end in turn, and real servers."""

import shutil

import pytest

from fleetplan.client import Client
from tests.processes import serving

_NEEDS_CBC = pytest.mark.skipif(not shutil.which("cbc"), reason="CBC is not installed")


@pytest.fixture(params=["highs", "scip", "pyomo:highs", pytest.param("pyomo:cbc", marks=_NEEDS_CBC)])
def backend(request):
    return request.param


@pytest.fixture(scope="session")
def address():
    """It keeps no jobs and has one worker, so a solve that fails to free it holds up the next call."""
    with serving("--pyomo-solvers", "cbc,highs") as (_, address):
        yield address


@pytest.fixture(scope="session")
def jobs_address(tmp_path_factory):
    with serving("--data-dir", tmp_path_factory.mktemp("jobs")) as (_, address):
        yield address


@pytest.fixture
def client(address):
    with Client(address) as client:
        yield client
