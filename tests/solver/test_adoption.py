"""The one-time cost of adopting a system, on cases that can be checked on paper."""

import pytest

from fleetplan import solver
from fleetplan.report.facts import wording
from fleetplan.report.facts.commitments import signed_now
from fleetplan.solver.audit import audit
from fleetplan.solver.inputs.resolve.inputs import Inputs
from fleetplan.solver.model import formulate
from tests.support.conflicts import check_remedies
from tests.support.cycle import assert_rolls_exactly, roll
from tests.support.futures import future, over
from tests.support.pricing import accounted, order, priced
from tests.support.problems import (
    CASH,
    INFEASIBLE,
    REMAINING_LIFE,
    best,
    booked,
    bought,
    budget,
    cloud,
    message,
    owned,
    paper,
    quote,
    rack,
    rented,
    resolved,
    rows,
    signed,
    solve,
    work,
)
from tests.support.shows import shows

NEW = rack(adoption_cost=300)
VALUED = {"terminal_value": REMAINING_LIFE}


def _two_systems(demand, **tables):
    """A rack costs 1,000. A novel one costs 800, and 300 to adopt."""
    systems = [rack(), NEW | {"id": "novel", "unit_price": 800}]
    load = work(demand, throughput_per_gpu={"rack": 1, "novel": 1})
    return paper(demand, systems=systems, workloads=load, **tables)


@shows("pay_for_adoptions")
def test_a_system_is_adopted_only_for_enough_units(backend):
    for demand, system, cost in ((10, "rack", 1000), (20, "novel", 2 * 800 + 300)):
        plan = best(_two_systems(demand), backend)
        assert (rows(plan.orders, "system"), plan.summary.npv_cost) == ([system], cost)


def test_it_is_among_the_things_to_sign():
    plan = best(_two_systems(20))
    assert rows(signed_now(plan), "action", "value") == [("Order", 1600), ("Adopt", 300)]
    assert "Adopt novel, for $300." in wording.decision(plan)


def test_it_is_paid_once_when_the_first_order_is_placed():
    system = NEW | {"lead_time_months": 3, "unit_price": [1000, 900, 800, 800]}
    plan = best(paper([0, 0, 10, 20], systems=system))
    assert rows(plan.orders, "order_period") == ["2027-Q2", "2027-Q3"]
    lines = [line for line in plan.ledger if line.memo == "adoption"]
    assert rows(lines, "period", "system", "amount") == [("2027-Q2", "rack", 300)]
    assert (plan.summary.capex, plan.summary.opex) == (1700, 300)


def test_a_lease_adopts_and_a_rental_does_not():
    lease = quote(unit_price=None, lease_price_per_month=10, lease_term_months=3)
    assert booked(best(paper(systems=NEW, quotes=lease)), "order") == {"2027-Q1": 300}
    plan = best(paper(systems=NEW, cloud_offers=cloud(price_per_gpu_hour=0.05)))
    assert (rented(plan), plan.summary.npv_cost) == (10, 1095)


@pytest.mark.parametrize("known", [{"existing_fleet": owned(1)}, {"signed_orders": signed()}], ids=list)
def test_a_system_that_is_owned_or_on_order_is_adopted_already(known):
    plan = best(paper(20, systems=NEW, **known))
    assert (bought(plan), booked(plan, "order")) == (1, {})
    with_it, without = (
        formulate(Inputs(resolved(paper(20, systems=system, finance=VALUED, **known)))).matrix.rows
        for system in (NEW, rack())
    )
    assert with_it.shape == without.shape


def test_it_counts_in_a_cash_budget_and_not_in_one_for_capex():
    assert bought(best(paper(systems=NEW, finance=budget(1000)))) == 1
    problem = paper(systems=NEW, finance=budget(1200, kind=CASH))
    plan = solve(problem)
    assert plan.status == INFEASIBLE
    assert rows(plan.conflicts[0].remedies[0].changes, "current", "needed") == [(1200, 1300)]
    check_remedies(problem, plan.conflicts)


def test_it_cannot_be_paid_ahead_of_the_order_to_get_round_a_budget():
    second = budget(1200, kind=CASH, first_period="2027-Q2")
    plan = best(paper([0, 10], systems=NEW | {"unit_price": [1100, 1000]}, finance=second))
    assert (rows(plan.orders, "order_period"), plan.summary.npv_cost) == (["2027-Q1"], 1400)


def test_it_is_converted_from_the_systems_currency_and_may_not_be_negative():
    rates = {"exchange_rates": {"EUR": 1.1}}
    plan = best(paper(systems=NEW | {"currency_code": "EUR"}, finance=rates))
    assert booked(plan, "order") == {"2027-Q1": 330}
    errors = solver.validate(message(paper(systems=rack(adoption_cost=-1)))).errors
    assert rows(errors, "field") == ["problem.systems[0].adoption_cost"]


@shows("adopt_later")
def test_putting_it_off_past_the_horizon_saves_nothing(backend):
    # A rack lasts a year, so a quarter of it costs 250, and renting costs 438. With adoption free in the
    # tail, the plan would rent now. Adopting later costs 438 + 300, and adopting now 250 + 300.
    system, offer = NEW | {"service_life_months": 12}, cloud(price_per_gpu_hour=0.02)
    problem = paper(systems=system, cloud_offers=offer, finance=VALUED)
    plan = best(problem, backend)
    assert (bought(plan), plan.summary.npv_cost) == (1, pytest.approx(550, abs=0.02))
    later = priced(problem, {"rentals": [{"offer": "cloud", "start_period": "2027-Q1", "gpus": 10}]})
    assert later.summary.npv_cost == pytest.approx(738, abs=0.02)


def test_the_tail_does_not_adopt_what_does_not_repay_it():
    # Four more quarters of renting cost 4 * 438, which is 752 more than a rack.
    system = rack(service_life_months=12, adoption_cost=5000)
    plan = best(paper(systems=system, cloud_offers=cloud(price_per_gpu_hour=0.02), finance=VALUED))
    assert (bought(plan), list(plan.tail.units), plan.tail.cost) == (0, [], pytest.approx(1752))


def test_a_plan_of_your_own_pays_it_and_the_audit_and_the_accounts_know():
    problem = paper(systems=NEW)
    plan = priced(problem, {"orders": [order(1)]})
    assert plan.summary.npv_cost == 1300
    assert rows(accounted(problem).accounts.systems, "system", "cost") == [("rack", 1300)]
    assert "ledger" in rows(audit(resolved(paper(systems=rack(adoption_cost=301))), plan), "rule")


def test_each_scenario_pays_when_it_first_orders():
    futures = future("low", 0.5, [1, 0]), future("high", 0.5)
    plan = best(over(paper([0, 10], systems=NEW | {"unit_price": [1100, 1000]}), *futures))
    assert [booked(own, "order") for own in plan.scenarios] == [{}, {"2027-Q2": 300}]


def test_a_system_stays_adopted_after_a_roll_even_if_its_units_are_gone():
    system = NEW | {"service_life_months": 12, "unit_price": [1000, 900]}
    problem = paper([10, 20], systems=system, finance=VALUED)
    assert booked(assert_rolls_exactly(problem, best(problem), 1)[1], "order") == {}
    problem = paper([10, 0, 10], systems=NEW, existing_fleet=owned(1, last_period="2027-Q1"))
    rolled = roll(problem, to="2027-Q3", keep_end=True).problem
    assert not rolled.existing_fleet
    assert booked(best(rolled), "order") == {}
