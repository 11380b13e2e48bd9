"""Firm and soft lines, on problems that can be solved on paper."""

import pytest

from fleetplan.report.facts.risks import case_risks
from fleetplan.solver.pipeline.solve import solve
from fleetplan.solver.pipeline.status import no_plan
from fleetplan.solver.studies import check_firmness
from fleetplan.v1 import CheckFirmnessRequest, InvalidInputError, Plan, SolveOptions, Verdict
from tests.support.cycle import CONTEXT
from tests.support.problems import cloud, hall, message, paper, rack, rows, work
from tests.support.studies import UNSURE

LOWER, HIGHER, FALLING = "Demand is a fifth lower", "Demand is a fifth higher", "Prices fall 20% a year"


def firmness(problem):
    request = CheckFirmnessRequest(problem=message(problem), options=SolveOptions(relative_gap=0))
    return check_firmness(request, CONTEXT).plan.firmness


def by_name(found):
    return {case.name: case for case in found.cases}


def test_a_line_is_firm_as_far_as_every_case_signs_it():
    """Five racks serve 50 GPUs of demand. Four serve a fifth less, and a fifth more takes six."""
    found = firmness(paper(50, cloud_offers=cloud()))
    (line,) = found.lines
    assert (line.system, line.count, line.value, line.firm_count) == ("rack", 5, 5000, 4)
    assert rows(line.cuts, "name", "count", "rest_later") == [(LOWER, 4, False)]
    cases = by_name(found)
    assert (cases[LOWER].regret, cases[LOWER].stranded_capital) == (1000, 1000)
    assert (cases[HIGHER].regret, cases[HIGHER].spending_change) == (21_900 - 1000, 21_900)


def test_a_rack_that_every_case_needs_is_firm():
    (line,) = firmness(paper(8)).lines
    assert (line.count, line.firm_count, list(line.cuts)) == (1, 1, [])


def test_waiting_a_period_costs_the_rent_meanwhile():
    (line,) = firmness(paper([20, 20], cloud_offers=cloud())).lines
    assert line.waiting.verdict == Verdict.VERDICT_DEARER
    assert line.waiting.difference == pytest.approx(20 * 2190)


def test_a_line_cannot_wait_if_nothing_else_would_serve():
    (line,) = firmness(paper([20, 20])).lines
    assert line.waiting.verdict == Verdict.VERDICT_INFEASIBLE


def test_falling_prices_put_off_an_order_that_is_early_only_for_its_price():
    problem = paper([0, 10], start="2027", systems=rack(unit_price=[1000, 1100]))
    found = firmness(problem)
    assert rows(found.lines[0].cuts, "name", "count", "rest_later") == [(FALLING, 0, True)]
    assert by_name(found)[FALLING].regret == pytest.approx(1000 - 0.8 * 1100)


def test_a_case_that_no_plan_can_serve_is_named_and_cuts_no_line():
    found = firmness(paper(10, sites=hall(it_power_kw=100)))
    assert by_name(found)[HIGHER].verdict == Verdict.VERDICT_INFEASIBLE
    assert "short by 2 of the 12 required" in by_name(found)[HIGHER].description
    assert found.lines[0].firm_count == 1


def test_a_case_whose_held_plan_ran_out_of_time_is_unknown_and_no_risk(monkeypatch):
    def solve_unless_held(prepared, *, start, **limits):
        return no_plan() if start.hold_periods else solve(prepared, start=start, **limits)

    monkeypatch.setattr("fleetplan.solver.studies.firmness.solve", solve_unless_held)
    found = firmness(paper(50, cloud_offers=cloud()))
    assert set(rows(found.cases, "verdict")) == {Verdict.VERDICT_UNKNOWN}
    assert not found.lines[0].HasField("firm_count")
    assert case_risks(Plan(firmness=found)) == []


def test_only_the_cases_that_change_the_problem_are_planned():
    assert list(by_name(firmness(paper(workloads=work(10))))) == [LOWER, HIGHER]


def test_scenarios_are_refused():
    with pytest.raises(InvalidInputError, match="uncertainty"):
        firmness(UNSURE)
