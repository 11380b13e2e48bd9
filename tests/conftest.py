"""Fixtures: each back end in turn, and two real servers that all tests share."""

import compileall
import os
from dataclasses import dataclass
from pathlib import Path
from zlib import crc32

import pytest
import trustme

import fleetplan
from fleetplan.client import Client
from fleetplan.server.access import add_token
from fleetplan.server.calls import Role
from tests.support.processes import serving
from tests.support.solvers import NEEDS_CBC
from tests.support.thorough import first


def pytest_configure():
    """Under PYTHONDONTWRITEBYTECODE, each of some hundred processes would compile the source again."""
    for root in fleetplan.__path__:
        compileall.compile_dir(root, quiet=2)


@pytest.fixture(params=["highs", "scip", "pyomo:highs", pytest.param("pyomo:cbc", marks=NEEDS_CBC)])
def every_backend(request):
    """For the few tests that `make test` runs on them all."""
    return request.param


@pytest.fixture(
    params=[
        *first(1, ["highs", "scip", "pyomo:highs"]),
        pytest.param("pyomo:cbc", marks=[NEEDS_CBC, pytest.mark.thorough]),
    ]
)
def backend(request):
    return request.param


@pytest.fixture(scope="session")
def scratch(tmp_path_factory):
    """The temporary folder of the server at `address`."""
    return tmp_path_factory.mktemp("scratch")


@pytest.fixture(scope="session")
def address(scratch):
    """It keeps no jobs and has one worker, so a solve that fails to free it holds up the next call."""
    with serving("--pyomo-solvers", "cbc,highs", env=os.environ | {"TMPDIR": str(scratch)}) as (_, address):
        yield address


@pytest.fixture
def client(address):
    with Client(address) as client:
        yield client


@dataclass(frozen=True)
class Guarded:
    address: str
    http_address: str
    ca: Path
    tokens: Path
    log: Path
    data: Path


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """It keeps jobs, runs one at a time, has four places in each queue, and demands TLS and tokens."""
    folder, authority = tmp_path_factory.mktemp("guarded"), trustme.CA()
    ca, key, tokens, log, data = (folder / name for name in ("ca.pem", "key.pem", "tokens", "log", "data"))
    authority.cert_pem.write_to_path(ca)
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(key)
    tokens.touch()
    flags = (
        *("--data-dir", data, "--http-listen", "127.0.0.1:0", "--max-queued", 4, "--log-level", "info"),
        *("--tls-cert", key, "--tls-key", key, "--tokens", tokens),
    )
    with log.open("w") as stderr, serving(*flags, stderr=stderr) as (process, address):
        yield Guarded(address, process.stdout.readline().split()[-1], ca, tokens, log, data)


@pytest.fixture
def token(server, request):
    """Makes tokens for callers and teams that no other test has."""
    # It is the same in every run, since tests search the log for digits.
    own = f"-{crc32(request.node.name.encode())}"
    return lambda name, team="", role=Role.PLANNER: add_token(
        server.tokens, name + own, team and team + own, role
    )
