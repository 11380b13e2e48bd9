"""What changed between two problems and their plans."""

import pytest

from fleetplan.solver.studies import diff_plans
from fleetplan.v1 import Delivery, DiffPlansRequest, InvalidInputError, Overlay, Plan, PlanView, Version
from tests.support.cycle import CONTEXT, assert_rolls_exactly, roll
from tests.support.deals import deal_problem
from tests.support.problems import (
    REMAINING_LIFE,
    best,
    budget,
    cloud,
    hall,
    message,
    owned,
    paper,
    quote,
    rack,
    rows,
    run,
    signed,
    solve,
)

_PROBLEM = paper(
    [10, 20, 30, 40],
    systems=rack(lead_time_months=3, deposit_fraction=0.5),
    existing_fleet=owned(1),
    finance={"discount_rate": 0.1, "terminal_value": REMAINING_LIFE} | budget(1e5),
)


def _diff(*sides, **fields):
    before, after = (
        Version(plan=side) if isinstance(side, Plan) else Version(problem=message(side)) for side in sides
    )
    return diff_plans(DiffPlansRequest(before=before, after=after, **fields), CONTEXT).plan.diff


def _change(diff):
    assert diff.costs, diff.notes
    return sum(row.after - row.before for row in diff.costs)


@pytest.fixture(scope="module")
def plan():
    return best(_PROBLEM)


def test_a_quarter_with_no_news_changes_nothing_though_the_horizon_moves_on(plan):
    later = best(roll(_PROBLEM, plan).problem)
    diff = _diff(plan, later)
    assert (diff.first_period, diff.last_period, list(diff.inputs)) == ("2027-Q2", "2027-Q4", [])
    assert rows(diff.decisions, "period", "before", "after") == [
        ("2027-Q4", 0, 1)
    ]  # It is for the new quarter.
    assert _change(diff) == pytest.approx(0, abs=0.05)


@pytest.mark.thorough
def test_the_tree_that_spreads_give_a_quarter_later_is_no_news():
    problem = message(paper([10] * 5) | {"uncertainty": {"demand_spreads": [{"growth_spread": 0.2}]}})
    earlier = best(problem)
    later = best(roll(problem, earlier).problem)
    assert (
        earlier.provenance.problem.uncertainty.review_periods
        != later.provenance.problem.uncertainty.review_periods
    )
    request = DiffPlansRequest(before={"plan": earlier}, after={"plan": later})
    assert not diff_plans(request, CONTEXT).plan.diff.inputs


def test_two_saved_plans_show_the_news_and_what_it_did(plan):
    news = Overlay(set=["workloads[work].demand[2027-Q4]=60"])
    later = best(roll(_PROBLEM, plan, keep_end=True, overlays=[news]).problem)
    diff = _diff(plan, later)
    fields = ("field", "periods", "before", "after", "relative_change")
    assert rows(diff.inputs, *fields) == [("workloads[work].demand", "2027-Q4", "40", "60", 0.5)]
    assert rows(diff.decisions, "subject", "period", "before", "after") == [("rack in hall", "2027-Q3", 1, 3)]
    rest = assert_rolls_exactly(_PROBLEM, plan, 1)[1]
    assert _change(diff) == pytest.approx(later.summary.npv_cost - rest.summary.npv_cost, abs=0.05)


def test_series_are_aligned_by_label_and_rows_by_id():
    before = paper([10, 20, 30], sites=[hall(), hall(id="gone")], existing_fleet=[owned(1), owned(2)])
    after = paper([20, 30, 99], start="2027-Q2", cloud_offers=cloud(), existing_fleet=[owned(2), owned(3)])
    diff = _diff(before, after, inputs_only=True)
    assert [(row.field, bool(row.before), bool(row.after)) for row in diff.inputs] == [
        ("sites[gone]", True, False),
        ("existing_fleet[rack, hall].units", True, True),
        ("cloud_offers[cloud]", False, True),
    ]
    assert not diff.decisions


@pytest.mark.thorough
def test_two_problems_are_planned_and_one_that_has_no_plan_still_shows_its_inputs():
    assert _change(_diff(paper(10), paper(30))) == 2000
    diff = _diff(paper(10), paper(1000))
    assert (len(diff.inputs), list(diff.costs)) == (1, [])
    assert "no later plan" in diff.notes[0]


@pytest.mark.thorough
def test_a_plan_over_scenarios_counts_at_its_mean():
    plain = paper([10, 10], sites=[], cloud_offers=cloud())
    scenarios = [{"id": "same", "probability": 0.5}, {"id": "more", "probability": 0.5, "demand_factor": 3}]
    assert _change(_diff(best(plain), best(plain | {"uncertainty": {"scenarios": scenarios}}))) == 2 * 21_900


@pytest.mark.thorough
@pytest.mark.parametrize("seed", range(10))
def test_rolling_alone_is_no_change_under_any_rule(seed):
    plans = (
        (problem, solve(problem, relative_gap=0.2))
        for problem in (deal_problem(each, periods=3) for each in range(seed, 999, 50))
    )
    problem, plan = next(pair for pair in plans if pair[1].HasField("summary"))
    diff = _diff(plan, assert_rolls_exactly(problem, plan, 1)[1])
    assert (list(diff.inputs), list(diff.decisions)) == ([], [])
    assert _change(diff) == pytest.approx(0, abs=1)


@pytest.mark.thorough
def test_a_lone_run_that_ends_after_the_shared_periods_is_still_priced():
    short, long = (paper(periods=periods, workloads=run(10, max_gpus=10)) for periods in (1, 2))
    assert _diff(short, long).costs[0].before == 1000


@pytest.mark.parametrize(("gap", "tie"), [(999, False), (1000, True)])
def test_a_change_within_a_proven_gap_is_not_settled(gap, tie):
    before = best(paper(20))
    before.summary.absolute_gap = gap
    assert _diff(before, best(paper(10))).tie == tie


def test_what_cannot_be_compared_is_refused():
    with pytest.raises(InvalidInputError, match="share a period"):
        _diff(paper(), paper(start="2027-01"))
    with pytest.raises(InvalidInputError, match="before: Give its problem too"):
        _diff(best(paper(), view=PlanView.PLAN_VIEW_BASIC), paper())
    with pytest.raises(InvalidInputError, match=r"after\.problem\.workloads"):
        _diff(paper(), paper(-1))


@pytest.mark.thorough
def test_a_payment_that_a_late_delivery_put_off_is_pointed_out():
    problem = paper([30, 30], cloud_offers=cloud(), signed_orders=signed(units=3, paid=300))
    plan, late = best(problem), Delivery(order="po", units=1, delivery_period="2027-Q2")
    rolled = roll(problem, plan, keep_end=True, deliveries=[late]).problem
    assert "$900 less had been paid" in " ".join(_diff(plan, best(rolled)).notes)


@pytest.mark.parametrize(("kind", "cost"), [("ALL_UNITS", 900), ("INCREMENTAL", 1000)])
def test_a_plan_that_is_ended_early_keeps_the_discount_that_its_later_orders_earn(kind, cost):
    terms = quote(discounts=[{"from_units": 2, "fraction": 0.1}], discount_kind=f"DISCOUNT_KIND_{kind}")
    short, longer = (
        best(paper(demand, quotes=terms, finance={"discount_rate": 0.1})) for demand in ([10], [10, 20])
    )
    assert rows(_diff(short, longer).costs, "before", "after") == [(1000, cost)]


def test_the_later_cost_is_the_later_plans_own_if_they_end_together(plan):
    later = best(roll(_PROBLEM, plan, keep_end=True).problem)
    assert later.summary.opening_value
    assert sum(rows(_diff(plan, later).costs, "after")) == pytest.approx(later.summary.npv_cost, abs=0.05)
