"""An exported model is the model."""

import pytest

from fleetplan.solver import export_model
from tests.exported import exported_optimum
from tests.generate import tiny
from tests.problems import OPTIMAL, budget, hall, message, paper, solve

pytestmark = pytest.mark.parametrize("format", ["mps", "lp"])


@pytest.mark.parametrize("seed", range(8))
def test_a_solver_that_reads_the_file_finds_the_same_optimum(format, seed):
    plan = solve(tiny(seed))
    assert exported_optimum(tiny(seed), format) == (
        pytest.approx(plan.summary.objective) if plan.status == OPTIMAL else None
    )


def test_names_say_what_each_row_and_column_is(format):
    text = export_model(message(paper()), format)
    assert "order_lots(rack,hall,2027_Q1)" in text
    assert "it_power_kw(hall,2027_Q1)" in text


def test_odd_ids_stay_legal_and_distinct(format):
    ids = ["a b", "a-b", "a_b", "a_b.1", "東京", "大阪", "1e5", "x: <= \\ y", "z" * 99 + "1", "z" * 99 + "2"]
    finance = {"budgets": budget(1e6)["budgets"] * 2}
    problem = paper(100, sites=[hall(id=name, it_power_kw=100) for name in ids], finance=finance)
    assert exported_optimum(problem, format) == pytest.approx(10_000)
    assert "order_lots(rack,a_b," in export_model(message(problem), format)


def test_a_model_with_no_decisions_keeps_its_fixed_costs_and_its_infeasibility(format):
    assert exported_optimum(paper(0, sites=hall(fixed_cost_per_month=5)), format) == pytest.approx(15)
    assert exported_optimum(paper(sites=[]), format) is None
