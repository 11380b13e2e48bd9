"""Within the gap, a plan has fewer kinds of system, signs later, and has fewer orders."""

from functools import cache

import pytest

from benchmarks.problems import generate
from fleetplan import solver
from fleetplan.solver import run_what_ifs
from fleetplan.v1 import RunWhatIfsRequest, SolveOptions
from tests.support.problems import OPTIMAL, best, hall, message, paper, rack, rows, work
from tests.support.thorough import first

# 1,005 GPUs take 100 racks at 1,000, and then one more or a half rack at 950.
_ODDMENT = paper(
    systems=[rack(), rack(id="half", gpus_per_unit=5, power_kw=50, unit_price=950)],
    sites=hall(it_power_kw=20_000),
    workloads=work(1005, throughput_per_gpu={"rack": 1, "half": 1}),
)


def test_one_unit_of_another_system_is_dropped_if_the_gap_allows(backend):
    exact, tidy = best(_ODDMENT, backend), best(_ODDMENT, backend, relative_gap=0.01)
    assert (rows(exact.orders, "system", "units"), exact.summary.tidying_cost) == (
        [("rack", 100), ("half", 1)],
        0,
    )
    assert (rows(tidy.orders, "system", "units"), tidy.summary.objective) == ([("rack", 101)], 101_000)


def test_the_gap_is_that_of_the_tidied_plan_and_tidying_can_be_turned_off():
    # No plan with one kind of system is within 0.04% of the best, and the search finds the best at once.
    assert len(best(_ODDMENT, relative_gap=0.0004).orders) == 2
    tidy, plain = (best(_LATER, relative_gap=0.01, tidy=each).summary for each in (True, False))
    assert (tidy.tidying_cost, plain.tidying_cost) == (tidy.objective - plain.objective, 0)
    assert tidy.relative_gap == pytest.approx(1 / 1001)


# A rack that is needed in the second quarter costs 1 less in the first.
_LATER = paper([0, 10], systems=rack(unit_price=[1000, 1001]))


def test_an_order_waits_if_that_costs_next_to_nothing():
    assert rows(best(_LATER).orders, "order_period") == ["2027-Q1"]
    assert rows(best(_LATER, relative_gap=0.01).orders, "order_period") == ["2027-Q2"]


def test_small_orders_are_merged():
    problem = paper([0, 100, 110], systems=rack(unit_price=[2000, 1000, 999]), sites=hall(it_power_kw=2000))
    assert rows(best(problem).orders, "units") == [10, 1]
    assert rows(best(problem, relative_gap=0.01).orders, "units") == [11]


def test_a_difference_is_measured_between_untidied_plans():
    saved = best(_LATER, relative_gap=0.01)
    request = RunWhatIfsRequest(
        problem=message(_LATER),
        plan=saved,
        options={"relative_gap": 0.01},
        what_ifs=[{"overlay": {"set": ["workloads[work].demand*=2"]}}],
    )
    answer = run_what_ifs(request).plan
    assert (answer.what_ifs[0].variant.difference, answer.HasField("cheaper_plan")) == (1000, False)


@cache
def _tidied_and_plain(seed):
    problem = generate("buyer", seed)
    return [solver.plan(problem, SolveOptions(relative_gap=0.03, tidy=each)) for each in (True, False)]


@pytest.mark.parametrize("seed", first(1, range(1, 7)))
def test_a_tidied_plan_is_proven_and_has_no_more_kinds_of_system(seed):
    tidy, plain = _tidied_and_plain(seed)
    assert (tidy.status, plain.status) == (OPTIMAL, OPTIMAL)
    assert set(rows(tidy.orders, "system")) <= set(rows(plain.orders, "system"))


def test_tidying_changes_the_orders_of_a_buyers_problem():
    assert any(tidy.orders != plain.orders for tidy, plain in map(_tidied_and_plain, range(1, 7)))
