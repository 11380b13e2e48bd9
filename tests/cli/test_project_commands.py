"""A quarter in a project, by the commands alone."""

import re
import shlex

import pytest

from fleetplan.files import read_plan, read_problem
from fleetplan.server.calls import Role
from tests.support.commands import status_and_text
from tests.support.docs import blocks
from tests.support.paths import EXAMPLES
from tests.support.problems import bought, paper
from tests.support.processes import written


def test_a_problem_is_saved_compared_approved_and_rolled(server, token, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    written(tmp_path, paper([10, 20]))
    tokens = {"ann": token("ann", "infra"), "bob": token("bob", "infra", Role.APPROVER)}

    def run(line, who="ann", status=0):
        access = ("--server", server.address, "--server-ca", server.ca)
        ending, text = status_and_text(*shlex.split(line), *access, env={"FLEETPLAN_TOKEN": tokens[who]})
        assert ending == status, text
        return " ".join(text.split())

    assert "no project 'Fleet'" in run("project-save Fleet problem.yaml", status=1)
    assert "Saved Base, version 1" in run("project-save Fleet problem.yaml --new --note First")
    assert re.search("is now at version 1.*--after", run("project-save Fleet problem.yaml", status=1))
    assert "--set: " in run("project-save Fleet --over 1 --case Slip --set sites[hal].air_pue=1", status=2)
    run("project-save Fleet --over Base --case More --set workloads[*].demand*=2")
    assert "More (v2) costs $2,000 more than Base (v1)." in run("project-compare Fleet Base More")
    run("project-review Fleet 1 propose")
    assert "Only an approver" in run("project-review Fleet 1 approve", status=1)
    assert run("project-review Fleet 1 approve --comment Agreed", "bob") == "Base, version 1: approved."
    run("project-study Fleet approved why")
    run("project-get Fleet --out plan.json")
    assert (bought(read_plan("plan.json")), read_plan("plan.json").HasField("reasons")) == (2, True)
    assert "Saved Base, version 3" in run("project-roll Fleet --after 1")
    run("project-get Fleet Base --out-problem next.yaml")
    assert read_problem("next.yaml").horizon.start == "2027-Q2"
    run("project-delete Fleet 2")
    assert "kept for good" in run("project-delete Fleet --whole", status=1)
    assert "Base, version 1 $2,000" in run("projects")
    assert "More" not in run("projects Fleet --versions")
    assert "approved Base, version 1: Agreed" in run("projects Fleet --log")


@pytest.mark.thorough
def test_the_guides_script_runs(server, token, tmp_path, monkeypatch):
    (tmp_path / "examples").symlink_to(EXAMPLES)
    monkeypatch.chdir(tmp_path)
    access, alone = ("--server", server.address, "--server-ca", server.ca), token("ann", role=Role.APPROVER)
    for line in blocks("docs/guide/workspace.md", "sh")[-1].splitlines():
        status, text = status_and_text(*shlex.split(line)[1:], *access, env={"FLEETPLAN_TOKEN": alone})
        assert status == 0, text
    assert "saved Base, version 3" in text
    assert "To sign now" in (tmp_path / "board-paper.html").read_text()
