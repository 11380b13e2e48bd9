"""The TypeScript, Go and Java programs build, and get a real server's figures. Run `make test-clients`."""

import json
import os
import subprocess

import pytest

from fleetplan import solver
from fleetplan.files import read_problem
from fleetplan.schema.tables import table_csv
from fleetplan.server.access import add_token
from fleetplan.v1 import InvalidInputError
from tests.support.docs import blocks
from tests.support.paths import EXAMPLES, ROOT
from tests.support.processes import serving

pytestmark = pytest.mark.clients

CLIENTS = ROOT / "clients"
_JARS = (
    *(
        "grpc-api",
        "grpc-context",
        "grpc-core",
        "grpc-netty",
        "grpc-protobuf",
        "grpc-protobuf-lite",
        "grpc-stub",
    ),
    *(
        "netty-buffer",
        "netty-codec",
        "netty-codec-http",
        "netty-codec-http2",
        "netty-common",
        "netty-handler",
    ),
    *("netty-resolver", "netty-transport", "guava", "perfmark-api", "protobuf", "proto-google-common-protos"),
    "geronimo-annotation-1.3-spec",
)


def output(*command, cwd=None, **variables):
    done = subprocess.run(
        command, cwd=cwd, env=os.environ | variables, capture_output=True, text=True, timeout=600
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def typescript(_folder):
    output("npm", "run", "build", cwd=CLIENTS / "typescript")
    return "node", CLIENTS / "typescript/dist/example.js"


def go(folder):
    """Debian's Go libraries lie in a GOPATH, so the module is put in one too."""
    (folder / "src").mkdir()
    (folder / "src/fleetplan").symlink_to(CLIENTS / "go")
    paths = f"{folder}:/usr/share/gocode"
    output("go", "build", "-o", "example", "fleetplan/example", cwd=folder, GO111MODULE="off", GOPATH=paths)
    return (folder / "example",)


def java(folder):
    jars = ":".join(f"/usr/share/java/{name}.jar" for name in _JARS)
    quick = "-J-XX:TieredStopAtLevel=1"  # The JVM's optimizer costs more than it saves in one compilation.
    output("javac", quick, "-cp", jars, "-d", folder, *(CLIENTS / "java").rglob("*.java"))
    return "java", "-cp", f"{folder}:{jars}", "example.Example"


@pytest.fixture(scope="module")
def guarded(tmp_path_factory):
    """A server's address, and the token that it needs."""
    token = add_token(tokens := tmp_path_factory.mktemp("clients") / "tokens", "buyer")
    with serving("--tokens", tokens) as (_, address):
        yield address, token


@pytest.mark.parametrize("build", [java, go, typescript])
def test_a_program_plans_streams_and_reads_a_field_error(build, tmp_path, guarded):
    address, token = guarded
    problem = read_problem(EXAMPLES / "minimal.yaml")
    plan = solver.plan(problem)
    problem.sites[0].it_power_kw[:] = [-1]
    with pytest.raises(InvalidInputError, match=r"problem\.sites\[0\]\.it_power_kw") as refusal:
        solver.plan(problem)

    lines = output(*build(tmp_path), address, FLEETPLAN_TOKEN=token).splitlines()

    gaps = [line for line in lines if line.startswith("gap: ")]
    assert plan.orders
    assert lines == [
        *(f"order: {order.units} x {order.system} in {order.order_period}" for order in plan.orders),
        f"cost: {plan.summary.npv_cost:.2f}",
        *gaps,
        f"streamed cost: {plan.summary.npv_cost:.2f}",
        f"refused: {refusal.value}",
    ]
    assert float(gaps[-1].removeprefix("gap: ")) == pytest.approx(plan.summary.relative_gap, abs=1e-4)


def test_the_curl_calls_of_the_manual_work(tmp_path):
    with serving("--data-dir", tmp_path, "--http-listen", "127.0.0.1:0") as (server, _):
        address = server.stdout.readline().split()[-1]
        cost, accounts, orders, outcome, error = (
            output("bash", "-ec", calls.replace("127.0.0.1:8080", address), cwd=CLIENTS.parent, no_proxy="*")
            for calls in blocks("docs/reference/http.md", "sh")
        )
    plan = solver.plan(read_problem(EXAMPLES / "minimal.yaml"))
    assert (float(cost), outcome) == (plan.summary.npv_cost, "optimal\n")
    assert json.loads(accounts)
    assert orders.splitlines() == f"\ufeff{table_csv(plan, 'orders')}".splitlines()
    assert [json.loads(error)] == list(map(json.loads, blocks("docs/reference/http.md", "json")))
