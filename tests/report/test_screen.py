"""The default output fits one screen, however much the plan holds."""

import pytest

from fleetplan.report.render.text.details import details_of
from fleetplan.report.render.text.screen import screen_of
from tests.support.generate import tiny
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
    lines = screen_of(plan).splitlines()
    assert len(lines) <= 40
    assert max(map(len, lines)) <= 100
    assert len(details_of(plan).splitlines()) > len(lines)
