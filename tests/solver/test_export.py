"""An exported model is the model."""

from functools import partial

import pytest

from fleetplan.solver import export_model
from tests.support.exported import exported_optimum
from tests.support.generate import tiny
from tests.support.problems import OPTIMAL, budget, hall, message, paper, rack, solve, work
from tests.support.solvers import NEEDS_CBC
from tests.support.thorough import first

pytestmark = pytest.mark.parametrize("format", ["mps", "lp"])


@pytest.fixture(params=["highs", pytest.param("cbc", marks=NEEDS_CBC)])
def optimum(request, format):
    """What a solver finds in a problem's file. HiGHS writes the file, and so cannot vouch for it alone."""
    return partial(exported_optimum, format=format, reader=request.param)


@pytest.mark.parametrize("seed", first(3, range(8)))
@pytest.mark.thorough
def test_a_solver_that_reads_the_file_finds_the_same_optimum(optimum, seed):
    plan = solve(tiny(seed))
    assert optimum(tiny(seed)) == (pytest.approx(plan.summary.objective) if plan.status == OPTIMAL else None)


def test_whole_numbers_and_choices_of_yes_or_no_stay_whole(optimum):
    lots = paper(15)
    assert (optimum(lots), optimum(lots, relaxed=True)) == pytest.approx((2000, 1500))
    built = paper(sites=hall(build={"cost": 500}))
    assert optimum(built) == pytest.approx(1500)


def test_names_say_what_each_row_and_column_is(format):
    text = export_model(message(paper()), format)
    assert "order_lots(rack,hall,2027_Q1)" in text
    assert "it_power_kw(hall,2027_Q1)" in text


def test_odd_ids_stay_legal_and_distinct(optimum, format):
    ids = ["a b", "a-b", "a_b", "a_b.1", "東京", "大阪", "1e5", "x: <= \\ y", "z" * 99 + "1", "z" * 99 + "2"]
    finance = {"budgets": budget(1e6)["budgets"] * 2}
    problem = paper(100, sites=[hall(id=name, it_power_kw=100) for name in ids], finance=finance)
    assert optimum(problem) == pytest.approx(10_000)
    assert "order_lots(rack,a_b," in export_model(message(problem), format)


def test_long_names_are_shortened_and_stay_distinct(optimum):
    system, halls = "s" * 60, [hall(id=f"{n}{'h' * 59}", it_power_kw=100) for n in range(3)]
    workload = work(30, id="w" * 60, throughput_per_gpu={system: 1})
    futures = {"scenarios": [{"id": letter * 60, "probability": 0.5} for letter in "ab"]}
    problem = paper(systems=rack(id=system), sites=halls, workloads=workload) | {"uncertainty": futures}
    assert optimum(problem) == pytest.approx(3000)


def test_a_model_with_no_decisions_keeps_its_fixed_costs_and_its_infeasibility(optimum):
    assert optimum(paper(0, sites=hall(fixed_cost_per_month=5))) == pytest.approx(15)
    assert optimum(paper(sites=[])) is None
    assert optimum(paper(0, sites=[])) == 0
