"""Installed afresh outside the checkout, `fleetplan init` and then `fleetplan plan` give a plan."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.paths import ROOT

pytestmark = pytest.mark.install

CHECKOUT = ROOT
UV = Path(sys.executable).with_name("uv")


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_a_fresh_install_plans_its_own_starter(tmp_path, source):
    def run(*command):
        environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
        done = subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=900
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    package = f"git+{CHECKOUT.as_uri()}"
    if source == "wheel":
        run(UV, "build", "--wheel", "--out-dir", "dist", CHECKOUT)
        (package,) = tmp_path.glob("dist/*.whl")
    scripts = tmp_path / "venv" / "bin"
    run(UV, "venv", "--python", sys.executable, "venv")
    run(UV, "pip", "install", "--python", scripts / "python", package)
    assert str(tmp_path) in run(scripts / "python", "-c", "import fleetplan.solver as it; print(it.__file__)")
    run(scripts / "fleetplan", "init")
    assert run(scripts / "fleetplan", "plan", "problem.yaml").startswith("Order ")
    (installed,) = (tmp_path / "venv").glob("lib/*/site-packages/fleetplan/server/web")
    for folder in ("examples", "static", "templates"):
        files = {
            file.name: file.read_bytes()
            for file in (CHECKOUT / "server/fleetplan/server/web" / folder).iterdir()
        }
        assert {file.name: file.read_bytes() for file in (installed / folder).iterdir()} == files
