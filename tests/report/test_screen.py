"""The default output fits one screen, however much the plan holds."""

import subprocess
import sys

import pytest

from fleetplan.report import text_of
from fleetplan.report.facts import wording
from fleetplan.v1 import Plan
from tests.support.generate import tiny
from tests.support.paths import FIRST_RELEASE
from tests.support.problems import budget, cloud, hall, paper, rack, solve, work

_LONG = [f"{'a-very-long-name-' * 5}{n}" for n in range(12)]
_PROBLEMS = {
    "long ids": paper(
        periods=30,
        systems=[rack(id=name) for name in _LONG],
        sites=[hall(id=name, it_power_kw=100, build={"cost": 1}) for name in _LONG],
        cloud_offers=[cloud(id=name, system=name) for name in _LONG],
        workloads=[work(15, id=name, throughput_per_gpu={name: 1}) for name in _LONG],
        finance=budget(12012),
    ),
    "many conflicts": paper(
        periods=12,
        sites=[hall(id=name, region=name, it_power_kw=100) for name in "abcde"],
        cloud_offers=[cloud(id=f"cloud-{name}", region=name, max_gpus=1) for name in "abcde"],
        workloads=[work(20, id=name, regions=[name]) for name in "abcde"],
    ),
    "nothing": paper(0, sites=[]),
} | {f"random {seed}": tiny(seed, strict=seed % 2) for seed in range(4)}


@pytest.mark.parametrize("name", _PROBLEMS)
def test_a_plan_fits_40_lines_of_100_columns_and_its_details_hold_more(name):
    plan = solve(_PROBLEMS[name], relative_gap=0.2, best_effort=True)
    lines = text_of(plan).splitlines()
    assert len(lines) <= 40
    assert max(map(len, lines)) <= 100
    assert len(text_of(plan, details=True).splitlines()) > len(lines)

    # A screen that would still be too long is cut off, so it fits only if its last part is there too.
    last_part = text_of(plan).rpartition("\n\n")[2]
    if warnings := wording.cautions(plan):
        assert " ".join(last_part.split()).startswith(f"Warnings - {warnings[0][:40]}")
    else:
        assert last_part.startswith("  Period" if plan.periods else "Conflict")


def test_a_screen_that_nothing_can_shorten_is_cut_off_and_says_so():
    plan = Plan(horizon={"start": "2027", "periods": 1}, warnings=[{"description": "word " * 1000}])
    lines = text_of(plan).splitlines()
    assert len(lines) == 40
    assert lines[-1].endswith("more (see --details)")


def test_printing_a_plan_loads_no_library_that_only_files_need():
    program = (
        "import sys; from fleetplan import files, report; "
        "report.text_of(files.read_plan(sys.argv[1]), details=True); "
        "print({'matplotlib', 'jinja2', 'xlsxwriter'} & set(sys.modules))"
    )
    command = [sys.executable, "-c", program, FIRST_RELEASE / "accounts.json"]
    assert subprocess.check_output(command, text=True, timeout=120) == "set()\n"
