"""The Python examples of the API page run, and so do all those that the first release documented."""

import re
from functools import partial

import pytest

from fleetplan import client
from tests.support.docs import blocks
from tests.support.paths import EXAMPLES, FIRST_RELEASE
from tests.support.traffic import history

# What each example must print, in the order of the examples.
_SINCE_THE_FIRST_RELEASE = {
    "library": r"2027-Q1 [1-9]\d* \w+ hall",
    "executor": r"0\.9 -[1-9].*\n.*1\.1 [1-9]",
    "sync": r"^[1-9]\d{7}\.",
    "jobs": r"^[1-9]\d{7}\..*\n\w+ optimal ",
    "study": r"^([1-9][\d.]+) \1$",
    "async": r"^[1-9]\d{7}\.",
}
API_OUTPUTS = _SINCE_THE_FIRST_RELEASE | {"workspace": r"^[1-9]\d{7}\."}
FIRST_RELEASE_OUTPUTS = _SINCE_THE_FIRST_RELEASE | {
    "tables": r"\nhardware +[1-9]",
    "what-if": r"^Dearer [1-9]",
    "traffic": r"^requests 4\.0 4\.0",
}


def _cases(page, outputs):
    examples = zip(blocks(page, "python"), outputs.items(), strict=True)
    return [pytest.param(code, pattern, id=name) for code, (name, pattern) in examples]


@pytest.fixture
def printed_by(server, token, tmp_path, monkeypatch, capsys):
    """Runs an example beside the files that it names, with the tests' server in place of the default one."""
    (tmp_path / "examples").symlink_to(EXAMPLES)
    (tmp_path / "requests.csv").write_text(history([4, 4]))
    monkeypatch.chdir(tmp_path)
    for kind in (client.Client, client.AsyncClient):
        signed_in = partial(kind, token=token("ann"), tls=client.Tls(ca=server.ca))
        monkeypatch.setattr(client, kind.__name__, signed_in)

    def run(code):
        exec(code.replace("127.0.0.1:50051", server.address), {})
        return capsys.readouterr().out

    return run


@pytest.mark.parametrize(("code", "pattern"), _cases("docs/reference/api.md", API_OUTPUTS))
@pytest.mark.thorough
def test_an_example_of_the_api_page_prints_its_answer(code, pattern, printed_by):
    assert re.search(pattern, printed_by(code))


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("code", "pattern"), _cases(FIRST_RELEASE / "python_examples.md", FIRST_RELEASE_OUTPUTS)
)
def test_an_example_of_the_first_release_still_prints_its_answer(code, pattern, printed_by):
    assert re.search(pattern, printed_by(code))
