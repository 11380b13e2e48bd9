"""The TypeScript, Go and Java programs build, and get a real server's figures. Run `make test-clients`."""

import os
import subprocess
from pathlib import Path

import pytest

from fleetplan.files import read_problem
from fleetplan.v1 import InvalidInputError
from tests.problems import EXAMPLES

pytestmark = pytest.mark.clients

CLIENTS = Path(__file__).parents[1] / "clients"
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
    output("javac", "-cp", jars, "-d", folder, *(CLIENTS / "java").rglob("*.java"))
    return "java", "-cp", f"{folder}:{jars}", "example.Example"


@pytest.mark.parametrize("build", [java, go, typescript])
def test_a_program_plans_streams_and_reads_a_field_error(build, tmp_path, address, client):
    problem = read_problem(EXAMPLES / "minimal.yaml")
    plan = client.plan(problem)
    problem.sites[0].it_power_kw[:] = [-1]
    with pytest.raises(InvalidInputError, match=r"problem\.sites\[0\]\.it_power_kw") as refusal:
        client.plan(problem)

    lines = output(*build(tmp_path), address).splitlines()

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
