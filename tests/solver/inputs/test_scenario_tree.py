"""Scenarios share their commitments until something observable tells them apart."""

from random import Random

import pytest

from fleetplan import solver
from fleetplan.report import text_of
from fleetplan.schema.periods import Calendar
from fleetplan.solver.audit.facts import Facts
from fleetplan.solver.audit.information import indistinguishable_scenarios
from fleetplan.solver.audit.scenarios import audit_scenarios
from fleetplan.solver.inputs.resolve.inputs import Inputs
from fleetplan.solver.inputs.resolve.scenario_tree import groups_in, scenario_tree
from fleetplan.solver.inputs.resolve.scenarios import apply_scenario
from fleetplan.v1 import Plan
from tests.support.deals import deal_problem
from tests.support.exported import exported_optimum
from tests.support.futures import future, over
from tests.support.pricing import priced
from tests.support.problems import (
    INFEASIBLE,
    best,
    budget,
    cloud,
    hall,
    message,
    owned,
    paper,
    quote,
    rack,
    resolved,
    rows,
    signed,
    solve,
)
from tests.support.thorough import first

# One rack may be needed in the third quarter. It takes a quarter to come, and its price rises.
LAUNCH = paper(
    [0, 0, 10], systems=rack(unit_price=[1000, 1200, 1200], lead_time_months=3), cloud_offers=cloud()
)
HIT, FLOP = future("hit", 0.5), future("flop", 0.5, [1, 1, 0])
# `early` shows in the second quarter that no rack will be needed. The other two part only in the third.
TREE = over(
    LAUNCH,
    future("hit", 0.25),
    future("flop", 0.25, [1, 1, 0]),
    future("early", 0.5, 0, cloud_price_factor=[1, 2, 2]),
)


@pytest.fixture(scope="module")
def tree():
    return best(TREE)


def orders_of(plan):
    return [rows(row.orders, "order_period", "units") for row in plan.scenarios]


def test_waiting_is_worth_nothing_if_no_news_comes(backend):
    """With foresight it would wait, and pay 1,200 half of the time."""
    plan = best(over(LAUNCH, HIT, FLOP), backend)
    assert rows(plan.orders, "order_period", "units") == [("2027-Q1", 1)]
    assert plan.summary.objective == plan.summary.lower_bound == pytest.approx(1000)


def test_scenarios_that_still_look_alike_order_alike_and_another_goes_its_own_way(tree):
    assert orders_of(tree) == [[("2027-Q2", 1)], [("2027-Q2", 1)], []]
    assert tree.summary.objective == tree.summary.lower_bound == pytest.approx(0.5 * 1200)
    groups = rows(tree.outlook.groups, "scenarios", "first_period", "last_period")
    assert groups == [(["hit", "flop"], "2027-Q2", "2027-Q2")]
    text = " ".join(text_of(tree).split())
    assert "If a GPU-hour from cloud stays under $1.50 in 2027-Q2 (50%), order 1 x rack in 2027-Q2." in text


def test_the_plan_for_the_mean_has_no_foresight_either(tree):
    """It orders at once, for 1,000 in every scenario."""
    assert tree.outlook.saving.amount == pytest.approx(1000 - 600)


def test_given_commitments_are_priced_without_foresight():
    plan = priced(over(LAUNCH, HIT, FLOP), Plan())
    assert (orders_of(plan), plan.summary.objective) == ([[("2027-Q2", 1)]] * 2, pytest.approx(1200))


@pytest.mark.thorough
def test_the_exported_model_has_the_same_tree():
    assert exported_optimum(TREE, "lp") == pytest.approx(600)
    text = solver.export_model(message(TREE), "lp")
    assert "order_lots(rack,hall,2027_Q2)@hit" in text
    assert "order_lots(rack,hall,2027_Q2)@flop" not in text


def test_the_audit_finds_a_scenario_that_acts_on_what_it_cannot_know_yet(tree):
    plan, filled = Plan.FromString(tree.SerializeToString()), resolved(TREE)
    assert not audit_scenarios(filled, plan)
    plan.scenarios[1].ClearField("orders")
    (violation,) = audit_scenarios(filled, plan)
    assert violation.description.startswith("The orders of 'hit' and 'flop' differ in 2027-Q2")
    assert not audit_scenarios(filled, plan, revocable=("rack", ""))
    assert audit_scenarios(filled, plan, revocable=("rack", "another quote")) == [violation]


def test_the_audit_finds_an_outlook_that_misstates_the_groups(tree):
    plan = Plan.FromString(tree.SerializeToString())
    plan.outlook.groups[0].last_period = "2027-Q3"
    assert rows(audit_scenarios(resolved(TREE), plan), "rule") == ["outlook.groups"]


def test_a_clash_that_late_news_causes_is_not_blamed_on_commit_periods():
    """`high` needs three racks ordered in the second quarter. `dear` then cannot pay for their power."""
    site = hall(electricity_price_per_kwh=0.001)
    systems = rack(lead_time_months=3, average_power_fraction=1)
    problem = paper([0, 0, 10], systems=systems, sites=site, finance=budget(5000, kind="BUDGET_KIND_CASH"))
    scenarios = future("high", 0.5, [1, 1, 3]), future("dear", 0.5, energy_price_factor=[1, 1, 5])
    plan = solve(over(problem, *scenarios, commit_periods=2))
    (conflict,) = plan.conflicts
    assert (plan.status, conflict.scenarios) == (INFEASIBLE, ["high", "dear"])
    assert not any(remedy.changes for remedy in conflict.remedies)
    (conflict,) = solve(over(problem, *scenarios)).conflicts
    assert "Up to and including 2027-Q2, nothing tells 'high' and 'dear' apart" in conflict.description


@pytest.mark.parametrize(("reviews", "cost"), [([], 1500), (["2027-Q3"], 1500), (["2027-Q2"], 2000)])
def test_news_is_answered_only_from_the_first_review_after_it(reviews, cost):
    """A second rack may be needed in the third quarter, and the second quarter's demand says if it will."""
    futures = future("flat", 0.5), future("rising", 0.5, [1, 1.1, 3])
    plan = best(over(paper([5, 5, 5]), *futures, review_periods=reviews))
    assert plan.summary.objective == pytest.approx(cost)


def test_three_stages_give_the_published_optimum_of_the_air_conditioner_problem(backend):
    """It is a variant of an example of Birge and Louveaux's. SDDP.jl publishes its optimum: 62,500.

    Up to 200 units a month cost 100 each, more cost 300, and a unit in store costs 50 a month. Demand is 100,
    and then twice 100 or 300. Here demand adds up, and every unit pays 50 a month in rent. So the cost is
    higher by the rent of the units that are in use, which is 50 * (100 + 300 + 500).
    """
    unit = {"gpus_per_unit": 1, "power_kw": 1, "orderable": False}
    quotes = [quote(id="regular", unit_price=100, max_deliveries=200), quote(id="overtime", unit_price=300)]
    problem = paper(
        1, periods=3, start="2027-01", systems=rack(**unit), quotes=quotes, sites=hall(rent_per_kw_month=50)
    )
    paths = [[100, 100 + second, 100 + second + third] for second in (100, 300) for third in (100, 300)]
    plan = best(over(problem, *(future(str(path), 0.25, path) for path in paths)), backend)
    assert plan.summary.objective - 50 * 900 == pytest.approx(62_500)
    assert rows(plan.orders, "quote", "units") == [("regular", 200)]


def planned_groups(filled):
    """Each period after the first, with each set of scenarios that share its commitments."""
    scenarios = filled.uncertainty.scenarios
    groups = groups_in(
        scenario_tree([Inputs(apply_scenario(filled, row)) for row in scenarios], filled.uncertainty)
    )[1:]
    return sorted(
        (t, tuple(scenarios[n].id for n in group.scenarios)) for group in groups for t in group.periods
    )


SLOW = rack(lead_time_months=9)
ANNEX = hall(
    build={"cost": 1, "lead_time_months": 6, "earliest_start": "2027-Q2"}, electricity_price_per_kwh=0.1
)
LATE_RACK = {"systems": [{"id": "rack", "delay_months": 6}]}
LATE_HALL = {"sites": [{"id": "hall", "delay_months": 3}]}
UNRELEASED = {
    "systems": rack(available_from="2027-Q4", lead_time_months=3),
    "cloud_offers": cloud(max_gpus=10),
}


@pytest.mark.parametrize(
    ("tables", "change", "known_in"),
    [
        ({}, {"demand_factor": [1, 1, 1, 2, 1, 1]}, 3),
        ({"demand": [0, 0, 10, 10, 10, 10]}, {"demand_factor": 2}, 2),
        ({}, {"workloads": [{"id": "work", "demand": 10, "peak_demand": [10, 10, 20, 10, 10, 10]}]}, 2),
        ({"demand": 110}, {"workloads": [{"id": "work", "demand": 100}], "demand_factor": 1.1}, 6),
        ({}, {"price_factor": [1, 1, 2, 2, 2, 2]}, 2),
        ({"systems": rack(orderable=False), "quotes": quote(valid_from="2027-Q4")}, {"price_factor": 2}, 3),
        (UNRELEASED, {"price_factor": 2}, 2),
        (UNRELEASED, {"cloud_price_factor": 2}, 3),
        (UNRELEASED, {"cloud_supply_factor": 0.5}, 3),
        ({"cloud_offers": cloud()}, {"cloud_supply_factor": 0.5}, 6),
        ({"sites": ANNEX}, {"energy_price_factor": 2}, 3),
        ({"systems": SLOW}, {"throughput_factor": 2}, 3),
        ({"systems": SLOW, "existing_fleet": owned(1)}, {"throughput_factor": 2}, 0),
        ({"systems": SLOW, "cloud_offers": cloud()}, {"throughput_factor": 2}, 0),
        ({"demand": [0, 0, 10, 10, 10, 10]}, {"throughput_factor": 2}, 2),
        ({"systems": SLOW}, LATE_RACK, 3),
        ({"systems": SLOW | {"delivery_delay_months": 3}}, LATE_RACK, 4),
        ({"systems": SLOW, "signed_orders": signed(delivery_period="2027-Q3")}, LATE_RACK, 2),
        ({"sites": ANNEX}, LATE_HALL, 3),
        ({"sites": hall(build={"started": "2026-Q4", "lead_time_months": 9})}, LATE_HALL, 2),
    ],
)
def test_each_kind_of_change_is_known_when_it_could_first_be_seen(tables, change, known_in):
    filled = resolved(over(paper(periods=6, **tables), future("plain", 0.5), future("other", 0.5, **change)))
    expected = [(period, ("plain", "other")) for period in range(1, known_in)]
    assert planned_groups(filled) == list(indistinguishable_scenarios(Facts(filled))) == expected


@pytest.mark.parametrize("seed", first(8, range(200)))
def test_the_audit_and_the_model_agree_on_the_tree(seed):
    chance, problem = Random(seed), deal_problem(seed, periods=6)

    def series():
        same = chance.randrange(6)
        return [1] * same + [chance.choice([0.5, 2])] * (6 - same)

    def one_of(table, **fields):
        return [{"id": row["id"]} | fields for row in chance.sample(table, min(len(table), 1))]

    def change():
        candidates = [row for row in problem["sites"] if "build" in row]
        served = chance.choice(problem["workloads"])
        system = chance.choice(sorted(served["throughput_per_gpu"]))
        factors = ("demand", "price", "energy_price", "cloud_price", "cloud_supply")
        return chance.choice(
            [
                *({f"{name}_factor": series()} for name in factors),
                {"systems": one_of(problem["systems"], delay_months=chance.randint(1, 6))},
                {"systems": one_of(problem["systems"], throughput_factor=1.5)},
                {"systems": one_of(problem["systems"], price_factor=series())},
                {"rates": [{"workload": served["id"], "system": system, "throughput_factor": 1.5}]},
                {"sites": one_of(candidates, delay_months=chance.randint(1, 6))},
                {"sites": one_of(problem["sites"], energy_price_factor=series())},
                {"cloud_offers": one_of(problem.get("cloud_offers", []), max_gpus=series())},
            ]
        )

    reviews = chance.sample(Calendar.of(message(problem).horizon).labels, chance.choice([0, 1, 2]))
    futures = [future(f"f{index}", 0.1, **change()) for index in range(10)]
    filled = resolved(over(problem, *futures, review_periods=reviews))
    assert planned_groups(filled) == sorted(indistinguishable_scenarios(Facts(filled)))
