"""Each of the soak's faults, on a real server beside an innocent caller. Only the soak times that caller."""

import sys

import pytest

from soak import faults

pytestmark = [pytest.mark.thorough, pytest.mark.skipif(sys.platform != "linux", reason="It limits a process")]


@pytest.mark.parametrize("fault", faults.FAULTS, ids=lambda fault: fault.__name__)
def test_the_server_withstands_a_fault_and_every_innocent_call_succeeds(fault, tmp_path):
    trial = faults.tried(fault, tmp_path)
    assert (trial.failures, bool(trial.slowdowns)) == ([], True)


def test_a_fault_that_reaches_the_innocent_caller_is_reported(tmp_path):
    def kill(server):
        server.process.kill()
        server.process.wait()
        yield from ()

    assert any("died" in failure for failure in faults.tried(kill, tmp_path).failures)
