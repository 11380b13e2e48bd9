"""Pricing a user's decisions, completing them, and comparing them with rules of thumb."""

from random import Random

import pytest

from fleetplan.report.facts.wording import ranked_warnings
from fleetplan.schema.decisions import DECISION_TABLES
from fleetplan.solver.audit import audit
from fleetplan.solver.inputs.resolve.inputs import Inputs
from fleetplan.solver.model import formulate
from fleetplan.v1 import Approach, Diagnostic, InvalidInputError, Plan
from tests.support.pricing import bare, cases, order, priced, rental
from tests.support.problems import (
    BEST_EFFORT,
    CASH,
    FEASIBLE,
    INFEASIBLE,
    OPTIMAL,
    TOY,
    best,
    bought,
    budget,
    by_token,
    chat,
    cloud,
    hall,
    owned,
    paper,
    rack,
    resolved,
    rows,
    run,
    signed,
    solve,
    work,
)


def text_of(plan):
    return " ".join(rows(plan.conflicts, "description"))


def compared(plan):
    return {(row.approach, row.system): row for row in plan.evaluation.comparison}


@pytest.mark.parametrize(("make", "seed"), cases(1, 10))
def test_the_optimizers_own_plan_costs_the_same_to_the_cent(make, seed):
    problem = make(seed)
    plan = solve(problem, best_effort=True)
    if plan.status != OPTIMAL:
        assert priced(problem, bare(plan)).status == INFEASIBLE
        return
    for given in (plan, bare(plan), bare(plan, without=["runs"])):
        again = priced(problem, given)
        assert again.status == (OPTIMAL if given is plan else FEASIBLE), again.conflicts
        assert again.summary.objective == pytest.approx(plan.summary.objective, abs=0.005)
        assert bare(again, without=["runs"]) == bare(plan, without=["runs"])
    assert priced(problem, plan).summary.npv_cost == plan.summary.npv_cost


@pytest.mark.parametrize(("make", "seed"), cases(0, 12))
def test_a_plan_that_is_meddled_with_costs_no_less_or_says_what_it_breaks(make, seed):
    problem, dice = make(seed), Random(seed)
    plan = solve(problem, best_effort=True)
    for _ in range(3):
        given = bare(plan)
        for table in DECISION_TABLES:
            for row in list(getattr(given, table.name)):
                if dice.random() < 0.15:
                    getattr(given, table.name).remove(row)
                elif table.quantity and dice.random() < 0.3:
                    setattr(row, table.quantity, getattr(row, table.quantity) * dice.choice([2, 30]))
                elif table.start and dice.random() < 0.15:
                    setattr(row, table.start, dice.choice(plan.periods).period)
        answer = priced(problem, given)
        if answer.status == INFEASIBLE:
            assert "problem" not in rows(answer.conflicts, "field")
            assert answer.conflicts
        else:
            assert not audit(resolved(problem), answer)
            assert plan.status == OPTIMAL
            assert answer.summary.objective >= plan.summary.objective - 0.005


@pytest.mark.parametrize(("make", "seed"), cases(0, 4))
def test_part_of_the_best_plan_is_completed_to_its_cost_and_no_baseline_policy_beats_it(make, seed):
    problem = make(seed)
    plan = priced(problem, compare=True)
    for row in plan.evaluation.comparison:
        assert row.HasField("objective") != row.infeasible
        assert row.description
        assert -0.01 <= row.least_saving - 0.01 <= row.saving <= row.most_saving + 0.01
    if plan.status == OPTIMAL:
        whole = priced(problem, bare(plan, without=["rentals", "runs", "builds"]), complete=True)
        assert whole.summary.objective == pytest.approx(plan.summary.objective, abs=0.01)


def test_the_table_of_decisions_is_the_models():
    model = formulate(Inputs(resolved(paper()))).model
    assert {row.table for row in model.decisions} == {table.name for table in DECISION_TABLES}


def test_far_more_than_demand_could_fill_is_priced():
    plan = priced(paper(cloud_offers=cloud()), {"orders": [order(4), order(5)], "rentals": [rental(500)]})
    assert (plan.status, plan.summary.npv_cost) == (FEASIBLE, 9 * 1000 + 500 * 2190)
    assert not plan.summary.HasField("lower_bound")
    assert "NEAR_MISS" not in rows(plan.warnings, "code")


def test_every_broken_limit_is_listed_at_once():
    problem = paper(
        [10, 200],
        systems=rack(max_deliveries=8, order_multiple=2),
        cloud_offers=cloud(max_gpus=5),
        finance=budget(5000),
    )
    plan = priced(problem, {"orders": [order(11)], "rentals": [rental(6)]})
    assert (plan.status, plan.HasField("summary")) == (INFEASIBLE, False)
    assert sorted(field.rpartition(".")[2] for field in rows(plan.conflicts, "field")) == [
        *("amount", "demand", "it_power_kw", "max_deliveries", "max_gpus", "order_multiple")
    ]
    assert "by $6,000: it takes $11,000 of $5,000" in text_of(plan)
    assert "work cannot be served in full in 2027-Q2. In 2027-Q2 it is short by 90 of the 200" in text_of(
        plan
    )


def test_a_cash_budget_that_serving_breaks_is_blamed_and_demand_is_not():
    problem = paper(
        sites=hall(region="west"),
        workloads=work(serving_cost_per_demand_hour={"west": 1}),
        finance=budget(2000, kind=CASH),
    )
    (conflict,) = priced(problem, {"orders": [order(1)]}).conflicts
    assert "takes $22,900 of $2,000" in conflict.description


def test_best_effort_prices_a_plan_that_only_lacks_its_buffer():
    problem = paper(policy={"spike_buffer": 0.5})
    assert "work lacks part of its buffer in 2027-Q1" in text_of(priced(problem, {"orders": [order(1)]}))
    plan = priced(problem, {"orders": [order(1)]}, best_effort=True)
    assert (plan.status, plan.summary.npv_cost, len(plan.conflicts)) == (BEST_EFFORT, 1000, 1)


def test_a_delivery_stands_in_for_its_order_and_may_not_contradict_it():
    problem = paper([0, 0, 10], systems=rack(lead_time_months=3))
    plan = priced(problem, {"orders": [order(1, "", delivery_period="2027-Q3")]})
    assert rows(plan.orders, "order_period") == ["2027-Q2"]
    (conflict,) = priced(problem, {"orders": [order(1, delivery_period="2027-Q3")]}).conflicts
    assert "lead_time_months of 3, which makes that 2027-Q2" in conflict.description
    assert "no earlier than 2027-Q2" in text_of(
        priced(problem, {"orders": [order(1, "", delivery_period="2027-Q1")]})
    )


def test_rows_that_name_nothing_are_bad_input_all_at_once():
    orders = [order(1, site="hal"), order(1, "soon"), order(-1), order(1, "")]
    with pytest.raises(InvalidInputError) as refusal:
        priced(paper(), {"orders": orders})
    assert rows(refusal.value.errors, "field") == [
        f"plan.orders[{index}].{field}"
        for index, field in enumerate(["site", "order_period", "units", "order_period"])
    ]
    assert "Did you mean 'hall'?" in str(refusal.value)
    with pytest.raises(InvalidInputError, match="hall has no build"):
        priced(paper(), {"builds": [{"site": "hall", "start_period": "2027-Q1"}]})
    with pytest.raises(InvalidInputError, match="Give the decisions"):
        priced(paper())


def test_runs_and_the_end_of_a_contract_are_worked_out():
    colo = hall(id="colo", contract={"term_months": 3, "renews": False, "end_fee": 7})
    plan = priced(paper(periods=2, sites=[hall(), colo], workloads=run(20)), {"orders": [order(1)]})
    assert rows(plan.runs, "period", "gpus") == [("2027-Q1", 10), ("2027-Q2", 10)]
    assert (rows(plan.exits, "site", "period"), plan.summary.npv_cost) == ([("colo", "2027-Q2")], 1007)
    short = priced(paper(periods=2, workloads=run(40)), {"orders": [order(1)]})
    assert "run has 50% left to do at its deadline, 2027-Q2" in text_of(short)


def test_a_saved_plan_that_was_edited_is_priced_by_its_decisions():
    edited = best(paper())
    edited.orders[0].units = 3
    assert priced(paper(), edited).summary.npv_cost == 3000


def test_completing_keeps_a_poor_choice_and_adds_the_rest():
    annex = hall(id="annex", build={"cost": 50})
    problem = paper([30, 30], sites=[hall(), annex], cloud_offers=cloud())
    given = {"rentals": [rental(10)], "builds": [{"site": "annex", "start_period": "2027-Q2"}]}
    plan = priced(problem, given, complete=True)
    assert (bought(plan), plan.summary.npv_cost) == (3, 3000 + 21_900 + 50)
    assert rows(plan.builds, "start_period") == ["2027-Q2"]
    assert "it_power_kw" in text_of(priced(problem, {"orders": [order(11)]}, complete=True))
    tight = paper(30, cloud_offers=cloud(), finance=budget(23_000, kind=CASH))
    assert "Whatever is added, work" in text_of(priced(tight, {"rentals": [rental(10)]}, complete=True))


def two_systems(**tables):
    """`thirsty` gives the most for its price, and pays 2,190 a quarter for energy. `rack` pays half that."""
    return paper(
        [10, 20],
        systems=[
            rack(power_kw=50, average_power_fraction=1),
            rack(id="thirsty", unit_price=900, average_power_fraction=1),
        ],
        sites=hall(electricity_price_per_kwh=0.01, air_pue=1),
        workloads=work([10, 20], throughput_per_gpu={"rack": 1, "thirsty": 1}),
        **tables,
    )


def test_each_baseline_policy_costs_what_it_does_on_paper():
    plan = priced(two_systems(cloud_offers=cloud()), {"orders": [order(2)]}, compare=True)
    least = 2000 + 3 * 1095
    assert {key: (row.npv_cost, row.saving) for key, row in compared(plan).items()} == {
        key: (cost, cost - least)
        for key, cost in {
            (Approach.APPROACH_BEST, ""): least,
            (Approach.APPROACH_GIVEN, ""): 2000 + 4 * 1095,
            (Approach.APPROACH_RENT_EVERYTHING, ""): 30 * 2190,
            (Approach.APPROACH_ONE_SYSTEM, "rack"): least,
            (Approach.APPROACH_ONE_SYSTEM, "thirsty"): 1800 + 3 * 2190,
            (Approach.APPROACH_JUST_IN_TIME, ""): 1800 + 3 * 2190,
        }.items()
    }
    assert plan.summary.npv_cost == 2000 + 4 * 1095


@pytest.mark.thorough
def test_a_baseline_policy_that_cannot_work_says_why():
    plan = priced(two_systems(cloud_offers=cloud(max_gpus=15)), Plan(), compare=True)
    found = compared(plan)
    assert (plan.status, found[Approach.APPROACH_GIVEN, ""].infeasible) == (INFEASIBLE, True)
    renting = found[Approach.APPROACH_RENT_EVERYTHING, ""]
    assert (renting.infeasible, renting.HasField("saving")) == (True, False)
    assert "short by 5 of the 20" in renting.description
    assert "cloud has no more GPUs to rent" in renting.description


@pytest.mark.thorough
def test_the_greedy_buyer_keeps_to_limits_builds_when_it_must_and_rents_a_sliver():
    annex = hall(id="annex", build={"cost": 5000})
    problem = paper([10, 31], sites=[hall(it_power_kw=100), annex], cloud_offers=cloud(max_gpus=5))
    greedy = compared(priced(problem, compare=True))[Approach.APPROACH_JUST_IN_TIME, ""]
    assert greedy.description == "Orders 4 x rack. Builds annex."
    sliver = paper([10, 11], cloud_offers=cloud(price_per_gpu_hour=0.1))
    greedy = compared(priced(sliver, compare=True))[Approach.APPROACH_JUST_IN_TIME, ""]
    assert greedy.description == "Orders 1 x rack. Rents up to 1 GPU."


@pytest.mark.thorough
def test_commitments_are_priced_over_the_scenarios_and_a_longer_plan_on_the_forecast():
    futures = [
        {"id": name, "probability": 0.5, "demand_factor": [1, factor]}
        for name, factor in (("low", 1), ("high", 3))
    ]
    problem = paper([10, 10], cloud_offers=cloud()) | {"uncertainty": {"scenarios": futures}}
    plan = priced(problem, {"orders": [order(2)]})
    assert (plan.status, plan.summary.objective, len(plan.scenarios)) == (FEASIBLE, 2500, 2)
    assert "it_power_kw" in text_of(priced(problem, {"orders": [order(11)]}))
    plain = priced(problem, {"orders": [order(1), order(1, "2027-Q2")]})
    assert (plain.summary.npv_cost, len(plain.scenarios)) == (2000, 0)
    plain.warnings.insert(0, Diagnostic(code="VOLUME_PROMISE"))
    assert ranked_warnings(plain)[0].code == "BASE_FORECAST"


@pytest.mark.thorough
def test_the_just_in_time_buyer_makes_room_for_what_is_already_signed():
    problem = paper(
        [20, 40],
        sites=hall(it_power_kw=200),
        cloud_offers=cloud(),
        existing_fleet=owned(2, id="old", may_retire=True),
        signed_orders=signed(delivery_period="2027-Q2"),
    )
    found = compared(priced(problem, None, compare=True))
    assert found[Approach.APPROACH_JUST_IN_TIME, ""].objective == found[Approach.APPROACH_BEST, ""].objective


@pytest.mark.thorough
def test_a_baseline_policy_tells_its_bill_for_tokens_in_the_problems_currency():
    problem = paper(workloads=chat(), models=TOY, serverless_offers=by_token())
    found = compared(priced(problem, None, compare=True))
    assert "Buys $7,884 of tokens." in found[Approach.APPROACH_RENT_EVERYTHING, ""].description


def test_a_saved_plan_with_a_menu_of_replicas_comes_back_as_it_was():
    problem = paper(
        models=TOY, systems={"id": "h100", "lead_time_months": 0}, workloads=chat(throughput_per_gpu=None)
    )
    saved = best(problem)
    assert saved.sized_allocations
    assert priced(problem, saved).sized_allocations == saved.sized_allocations
