"""Edits as overlays: those between two problems, and those that remedies ask for."""

from copy import deepcopy
from functools import reduce

import pytest

from fleetplan.schema.edits import commute, overlays_between, remedy_overlay
from fleetplan.schema.overlays import overlaid
from tests.support.deals import deal_problem
from tests.support.generate import tiny
from tests.support.problems import (
    INFEASIBLE,
    OPTIMAL,
    budget,
    cloud,
    hall,
    message,
    paper,
    resolved,
    solve,
    work,
)
from tests.support.thorough import first


def _edited(problem, overlays):
    return reduce(lambda last, overlay: overlaid(last, overlay, resolved), overlays, problem)


def _in_order(problem):
    """An overlay adds rows at the end, and their order means nothing."""
    ordered = deepcopy(problem)
    for field, rows in ordered.ListFields():
        if field.is_repeated and field.message_type:
            rows.sort(key=lambda row: row.SerializeToString(deterministic=True))
    return ordered


@pytest.mark.parametrize("seed", first(40, range(400)))
def test_the_overlays_between_two_problems_make_the_one_of_the_other(seed):
    generate = deal_problem if seed % 2 else tiny
    old, new = message(generate(seed)), message(generate(seed + 1000))
    assert _in_order(_edited(old, overlays_between(old, new))) == _in_order(new)
    assert not overlays_between(new, new)


def test_one_changed_cell_is_one_setting():
    (overlay,) = overlays_between(message(paper([10, 20])), message(paper([10, 25.5])))
    assert overlay.set == ["workloads[work].demand[2027-Q2]=25.5"]


@pytest.mark.parametrize(
    ("theirs", "are_apart"),
    [
        (paper([15, 20], finance=budget(9)), True),
        (paper([10, 20], finance=budget(9), sites=hall(it_power_kw=5)), True),
        (paper([10, 30], finance=budget(9)), False),
        (paper([10, 20], finance=budget(9), workloads=work([10, 20], id="renamed")), False),
        (
            paper([10, 20], finance={"budgets": [{"amount": 1, "kind": "BUDGET_KIND_OPEX"}, {"amount": 9}]}),
            False,
        ),
    ],
)
def test_two_edits_are_apart_only_if_neither_undoes_or_misplaces_the_other(theirs, are_apart):
    base, mine = message(paper([10, 20], finance=budget(9))), message(paper([10, 25], finance=budget(8)))
    assert commute(base, overlays_between(base, mine), overlays_between(base, message(theirs))) == are_apart


def _check_remedies(problem):
    problem = message(problem)
    plan = solve(problem)
    for conflict in plan.conflicts:
        others = [
            change
            for other in plan.conflicts
            if other is not conflict
            for change in other.remedies[-1].changes
        ]
        for remedy in conflict.remedies:
            overlay = remedy_overlay([*others, *remedy.changes], problem, plan.provenance.problem)
            mended = _edited(problem, [overlay])
            assert solve(mended, relative_gap=1).status == OPTIMAL, overlay
            for before, after in zip(problem.workloads, mended.workloads, strict=True):
                assert before.peak_demand or before.growth_per_year > 0 or not after.peak_demand
    return plan


@pytest.mark.parametrize(
    "problem",
    [
        paper(periods=4, workloads=work(10, growth_per_year=3), sites=hall(it_power_kw=200)),
        paper([10, 40], sites=hall(it_power_kw=200), cloud_offers=cloud(max_gpus=4)),
        paper(
            [10, 20],
            workloads=work([10, 20], changes=[{"period": "2027-Q2", "throughput_per_gpu": {"rack": 0.5}}]),
            sites=hall(it_power_kw=200),
        ),
    ],
    ids=["growth", "series", "a change at a date"],
)
def test_each_remedy_mends_the_problem_as_its_user_wrote_it(problem):
    assert _check_remedies(problem).status == INFEASIBLE


@pytest.mark.parametrize("start", first(1, range(0, 120, 10)))
@pytest.mark.thorough
def test_each_remedy_of_a_random_problem_mends_it(start):
    plans = [
        _check_remedies((deal_problem if seed % 2 else tiny)(seed, strict=True))
        for seed in range(start, start + 10)
    ]
    assert any(plan.conflicts for plan in plans)
