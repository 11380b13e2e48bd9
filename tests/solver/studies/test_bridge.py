"""The bridge by cause from one plan's cost to another's."""

import pytest

from fleetplan.schema.overlays import overlaid
from fleetplan.solver.studies import diff_plans
from fleetplan.v1 import DiffPlansRequest, LedgerCategory, Overlay, SolveOptions
from tests.support.cycle import CONTEXT
from tests.support.deals import deal_problem
from tests.support.problems import REMAINING_LIFE, cloud, message, paper, rack, resolved, signed

BASE = paper([20, 20], cloud_offers=cloud(), signed_orders=signed(), systems=rack(lead_time_months=0))
RENT = 21_900  # Of a rack's GPUs, for a quarter.
RESIDUAL = LedgerCategory.LEDGER_CATEGORY_TERMINAL_VALUE
NEWS = {
    "forecast": ("workloads[work].demand=30", 1000),
    "prices": ("systems[rack].unit_price=1500", 500),
    "late deliveries": ("signed_orders[po].delivery_period=2027-Q2", 1000),
    "new limits": ("sites[hall].it_power_kw=100", 2 * RENT - 1000),
}


def diff_after(problem, *settings):
    before = message(problem)
    after = overlaid(before, Overlay(set=settings), resolved)
    request = DiffPlansRequest(
        before={"problem": before}, after={"problem": after}, options=SolveOptions(relative_gap=0)
    )
    return diff_plans(request, CONTEXT).plan.diff


def steps(diff):
    return {step.cause: step.amount for step in diff.bridge}


@pytest.mark.parametrize("cause", NEWS)
def test_one_piece_of_news_is_put_down_to_its_cause(cause):
    setting, amount = NEWS[cause]
    assert steps(diff_after(BASE, setting)) == {cause: amount, "re-planning": 0}


def test_each_cause_is_counted_on_top_of_those_before_it():
    """Two racks are ordered at 500 more, then a third for the late one, and then only two fit."""
    settings = [setting for setting, _ in list(NEWS.values())[:3]]
    assert steps(diff_after(BASE, *settings, "sites[hall].it_power_kw=300")) == {
        "forecast": 1000,
        "prices": 1000,
        "late deliveries": 1500,
        "new limits": RENT - 1500,
        "re-planning": 0,
    }


@pytest.mark.parametrize("seed", range(4))
def test_the_bridge_adds_up_to_the_change_in_cost(seed):
    diff = diff_after(deal_problem(seed), "workloads[*].demand*=0.8", "sites[*].it_power_kw*=1.5")
    assert bool(diff.bridge) == bool(diff.costs)
    change = sum(row.after - row.before for row in diff.costs)
    assert sum(steps(diff).values()) == pytest.approx(change, abs=0.05)
    lost = sum(row.after - row.before for row in diff.costs if row.category == RESIDUAL)
    assert sum(step.residual_value_lost for step in diff.bridge) == pytest.approx(lost, abs=0.05)


def test_a_lower_forecast_loses_the_residual_value_of_a_rack_that_it_no_longer_buys():
    """The second rack costs 1,000, and after a quarter has 19 of its 20 quarters left."""
    problem = paper(20, finance={"terminal_value": REMAINING_LIFE})
    step, _ = diff_after(problem, "workloads[work].demand=10").bridge
    assert (step.cause, step.amount, step.residual_value_lost) == ("forecast", -50, 950)
