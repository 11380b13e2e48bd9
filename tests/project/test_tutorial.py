"""Follows the tutorial as a reader would, and holds each figure that it quotes to what the commands print."""

import re
import shlex

import pytest

from tests.support.docs import sections
from tests.support.processes import run

# A code block, with the text that leads up to it.
BLOCK = re.compile(r"(.*?)^```(\w+)\n(.*?)^```", re.MULTILINE | re.DOTALL)
FILE_NAME = re.compile(r"`(\w+\.(?:csv|yaml))`")
FIGURE = re.compile(r"\$\d[\d,]*(?:\.\d+)?M?|[\d.]+%|\d+ GPUs")


def _one_line(text):
    return " ".join(text.split())


def _follow(step, folder):
    """Saves the files of one step and runs its commands. Returns all that they printed."""
    printed = ""
    for lead_in, language, text in BLOCK.findall(step):
        if language in ("csv", "yaml"):
            with (folder / FILE_NAME.findall(lead_in)[-1]).open("a") as file:
                file.write(text)
        elif language == "sh":
            for line in text.splitlines():
                program, *arguments = shlex.split(line)
                assert program == "fleetplan"
                done = run(*arguments, cwd=folder)
                assert done.returncode == 0, done.stderr
                printed += done.stdout
    return _one_line(printed)


def _quoted(step):
    """The lines of output that a step shows, and the figures in its prose."""
    shown = [text for _, language, text in BLOCK.findall(step) if language == "text"]
    prose = _one_line(BLOCK.sub(r"\1", step))
    return [*"".join(shown).splitlines(), *FIGURE.findall(prose)]


@pytest.mark.thorough
def test_every_step_works_and_prints_the_figures_that_the_tutorial_quotes(tmp_path):
    for title, step in sections("docs/tutorial.md").items():
        printed = _follow(step, tmp_path)
        assert bool(printed) == bool(_quoted(step)), f"{title} must quote something that it prints."
        for quote in _quoted(step):
            assert quote in printed, title

    assert "$7.56M" in (tmp_path / "pack/board-paper.html").read_text()
    assert (tmp_path / "pack/workbook.xlsx").is_file()
    assert "signed_orders:" in (tmp_path / "q2.yaml").read_text()
