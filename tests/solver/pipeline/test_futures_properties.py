"""What must hold of any plan over scenarios, on seeded problems that mix every rule."""

import math
import time
from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from google.protobuf.json_format import MessageToDict

from benchmarks.problems import generate
from fleetplan import solver
from fleetplan.schema.periods import Calendar
from fleetplan.solver.executor import Threads
from fleetplan.solver.inputs.resolve.scenarios import apply_scenario, mean_problem
from fleetplan.solver.pipeline.prepare import prepare
from fleetplan.solver.pipeline.scenarios.formulation import JointModel
from fleetplan.solver.pipeline.solve import solve as solve_prepared
from fleetplan.solver.pipeline.start import Start
from fleetplan.solver.search import QUICK_EFFORT, Clock, Goal, heuristic, search
from fleetplan.solver.search.stochastic import solve as futures_search
from fleetplan.solver.search.stochastic import tree, trials
from fleetplan.v1 import Plan, SolveOptions
from tests.support.deals import deal_problem
from tests.support.futures import future, over, with_futures, with_tree
from tests.support.generate import tiny
from tests.support.problems import (
    INFEASIBLE,
    OPTIMAL,
    budget,
    cloud,
    message,
    paper,
    quote,
    rack,
    resolved,
    rows,
    solve,
)
from tests.support.thorough import first


def deals(seed):
    return deal_problem(seed, periods=3)


PROBLEMS = [(make, seed) for seed in range(6) for make in (tiny, deals)]


def prepared_of(problem, gap=0):
    return prepare(message(problem), SolveOptions(relative_gap=gap), solver.get_catalog())


def cost_of(plan):
    assert plan.status in (OPTIMAL, INFEASIBLE)
    return plan.summary.objective if plan.status == OPTIMAL else math.inf


def at_most(low, high):
    return low <= high + 1e-6 * max(abs(high), 1)


def drawn(make, seed, status=OPTIMAL):
    """The first of a seed's problems whose plan has this status, and that plan.

    Many are infeasible, and most properties would hold of those without checking anything.
    """
    for draw in range(seed, seed + 300, 10):
        problem = make(draw)
        # A quick search tells whether it is feasible without looking for remedies.
        probe = solve_prepared(prepared_of(problem, gap=1), start=Start(Plan(), effort=QUICK_EFFORT))
        if (probe.status == INFEASIBLE) == (status == INFEASIBLE):
            plan = solve(problem)
            assert plan.status == status
            return problem, plan
    return pytest.fail("None of the problems drawn has that status.")


def changed(problem, **terms):
    return problem | {"uncertainty": problem["uncertainty"] | terms}


def expected_cost(prepared, start=None):
    """The mean cost of the scenarios, each solved alone."""
    return sum(
        row.probability
        * cost_of(
            solve_prepared(replace(prepared, problem=apply_scenario(prepared.problem, row)), start=start)
        )
        for row in prepared.problem.uncertainty.scenarios
    )


@pytest.mark.parametrize(("make", "seed"), first(1, PROBLEMS))
@pytest.mark.thorough
def test_one_scenario_is_the_plain_plan(make, seed):
    problem, plain = drawn(make, seed)
    plan = solve(over(problem, future("only", 1), risk_weight=0.5))
    assert cost_of(plan) == pytest.approx(cost_of(plain))
    (alone,) = plan.scenarios
    assert (alone.orders, alone.rentals, alone.ledger) == (plain.orders, plain.rentals, plain.ledger)


@pytest.mark.parametrize(("make", "seed"), first(0, PROBLEMS[:4]))
def test_scenarios_that_are_alike_cost_what_the_plain_plan_does(make, seed):
    problem, plain = drawn(make, seed)
    plan = solve(over(problem, future("one", 0.3), future("other", 0.7), risk_weight=0.4, commit_periods=2))
    assert cost_of(plan) == pytest.approx(cost_of(plain))


@pytest.mark.parametrize(("make", "seed"), first(1, PROBLEMS[:4]))
@pytest.mark.thorough
def test_an_infeasible_problem_stays_so_with_scenarios_and_its_conflicts_name_them(make, seed):
    problem, _ = drawn(make, seed, INFEASIBLE)
    plan = solve(over(problem, future("one", 0.3), future("other", 0.7)))
    assert plan.status == INFEASIBLE
    assert {tuple(conflict.scenarios) for conflict in plan.conflicts} == {("one",), ("other",)}


@pytest.mark.parametrize(("make", "seed"), first(0, PROBLEMS))
def test_the_plan_lies_between_foresight_and_the_mean_plans_commitments(make, seed):
    problem, plan = drawn(lambda draw: with_futures(make(draw), draw), seed)
    prepared = prepared_of(problem)
    scenarios, periods = prepared.problem.uncertainty.scenarios, prepared.problem.uncertainty.commit_periods
    assert at_most(expected_cost(prepared), cost_of(plan))
    assert expected_cost(prepared, Start(plan, periods)) == pytest.approx(cost_of(plan))
    problems = [apply_scenario(prepared.problem, row) for row in scenarios]
    mean = solve_prepared(replace(prepared, problem=mean_problem(problems, rows(scenarios, "probability"))))
    if mean.status == OPTIMAL:
        assert at_most(cost_of(plan), expected_cost(prepared, Start(mean, periods)))


@pytest.mark.parametrize(("make", "seed"), first(0, PROBLEMS[:4]))
def test_more_weight_on_risk_never_raises_the_tail_or_lowers_the_mean(make, seed):
    problem, bold = drawn(lambda draw: with_futures(make(draw), draw, risk_weight=0, risk_level=0.7), seed)
    wary = solve(changed(problem, risk_weight=0.9))
    assert wary.status == OPTIMAL
    assert at_most(wary.outlook.tail_objective, bold.outlook.tail_objective)
    assert at_most(bold.outlook.expected_objective, wary.outlook.expected_objective)


@pytest.mark.parametrize("seed", first(1, range(6)))
def test_scenarios_that_part_late_cost_what_committing_until_then_does(seed):
    problem, late = drawn(lambda draw: with_tree(deals(draw), draw, [2, 2], commit_periods=1), seed)
    assert cost_of(solve(changed(problem, commit_periods=2))) == pytest.approx(cost_of(late))


@pytest.mark.parametrize("seed", first(0, range(6)))
def test_a_tree_lies_between_foresight_and_committing_until_its_last_branch(seed):
    problem, committed = drawn(lambda draw: with_tree(deals(draw), draw, [1, 2, 2], commit_periods=2), seed)
    prepared = prepared_of(changed(problem, commit_periods=1))
    cost = cost_of(solve_prepared(prepared))
    assert at_most(expected_cost(prepared), cost)
    assert at_most(cost, cost_of(committed))


@pytest.mark.parametrize("seed", first(1, range(8)))
def test_the_tree_of_a_spread_lies_between_foresight_and_committing_everything_now(seed):
    terms = {
        "demand_spreads": [{"low_factor": [0.9, 0.8, 0.7], "high_factor": [1.1, 1.2, 1.3]}],
        "price_spread": 0.2,
        "scenario_count": 4,
    }

    def make(draw):
        problem = deals(draw)
        labels = Calendar.of(message(problem).horizon).labels
        return problem | {"uncertainty": terms | {"review_periods": labels[1:], "commit_periods": 3}}

    problem, committed = drawn(make, seed)
    prepared = prepared_of(changed(problem, commit_periods=1))
    assert prepared.problem.uncertainty.scenarios == resolved(problem).uncertainty.scenarios
    cost = cost_of(solve_prepared(prepared))
    assert at_most(expected_cost(prepared), cost)
    assert at_most(cost, cost_of(committed))


@pytest.mark.parametrize("is_tree", [False, True])
@pytest.mark.parametrize("seed", first(0, range(6)))
def test_the_bounds_from_solving_apart_hold_for_the_whole(seed, is_tree, monkeypatch):
    """These are too small to be taken apart unless it is forced. A quick search never joins them again."""
    risk = {"risk_weight": 0.6 * (seed % 2), "risk_level": 0.6}

    def make(draw):
        if is_tree:
            return with_tree(deals(draw), draw, [1, 2, 2], **risk)
        return with_futures(deals(draw), draw, count=2, **risk)

    problem, _ = drawn(make, seed)
    whole = JointModel(resolved(problem)).extensive
    exact = search(whole.matrix, heuristic.solve, Goal(0), Clock())
    assert math.isfinite(exact.objective)
    monkeypatch.setattr(futures_search, "FEW_COLUMNS", 0)
    backend = futures_search.decomposition(whole, heuristic.solve, Threads())
    for goal in (Goal(1e-4, effort=QUICK_EFFORT), Goal(0.005)):
        found = search(whole.matrix, backend, goal, Clock())
        assert found.ending == exact.ending
        assert at_most(found.bound, exact.objective)
        assert at_most(exact.objective, found.objective)
    assert found.objective == pytest.approx(exact.objective, rel=0.0051)


@pytest.mark.parametrize(("seed", "is_large"), first(2, product(range(6), (False, True))))
def test_the_bounds_hold_in_a_search_from_a_dear_start(seed, is_large, monkeypatch):
    """Such a search dives, polishes and branches on two cores at once. Here it is made to polish."""
    problem, _ = drawn(lambda draw: with_tree(deals(draw), draw, [1, 2, 2]), seed)
    whole = JointModel(resolved(problem)).extensive
    matrix = whole.matrix
    exact = search(matrix, heuristic.solve, Goal(0), Clock())
    wrong_prices = matrix.cost * np.random.default_rng(seed).choice([0.2, 5], len(matrix.cost))
    dear = search(replace(matrix, cost=wrong_prices), heuristic.solve, Goal(0.1), Clock()).x
    assert matrix.cost @ dear > 1.001 * exact.objective
    monkeypatch.setattr(futures_search, "FEW_COLUMNS", 0)
    monkeypatch.setattr(trials, "_WORTH_POLISHING", -math.inf)
    if is_large:
        monkeypatch.setattr(tree, "_ROWS_OF_A_SLOW_DIVE", 0)
    backend = futures_search.decomposition(whole, heuristic.solve, Threads())
    goal = Goal(1e-4, effort=QUICK_EFFORT, with_lazy_rows=True)
    found, again = (search(matrix, backend, goal, Clock(), start=dear) for _ in range(2))
    assert at_most(found.bound, exact.objective)
    assert at_most(exact.objective, found.objective)
    assert found.objective < matrix.cost @ dear
    assert (found.objective, found.bound) == (again.objective, again.bound)


@pytest.mark.parametrize("seed", first(1, range(10, 18)))
def test_the_bounds_hold_where_a_node_is_priced_for_all_under_it(seed, monkeypatch):
    """Here a pricing seems worthwhile anywhere but at the root, so that it serves one side of the tree."""
    problem, _ = drawn(lambda draw: with_tree(deals(draw), draw, [1, 2, 2]), seed)
    whole = JointModel(resolved(problem)).extensive
    exact = search(whole.matrix, heuristic.solve, Goal(0), Clock())
    monkeypatch.setattr(futures_search, "FEW_COLUMNS", 0)
    monkeypatch.setattr(tree.CommitmentTree, "_plan_early_pricing", lambda _: None)
    monkeypatch.setattr(
        tree.CommitmentTree, "_pricing_may_prove_the_gap", lambda _, node: bool(node.ancestors)
    )
    backend = futures_search.decomposition(whole, heuristic.solve, Threads())
    found = search(whole.matrix, backend, Goal(1e-4, effort=QUICK_EFFORT), Clock())
    assert at_most(found.bound, exact.objective)
    assert at_most(exact.objective, found.objective)


@pytest.mark.parametrize("seed", first(3, range(12)))
def test_an_order_to_sign_now_is_priced_as_in_the_scenario_that_earns_the_least_discount(seed):
    random = np.random.default_rng(seed)
    tiers = [{"from_units": units, "fraction": 0.07 * step} for step, units in ((1, 3), (2, 5), (3, 8))]
    kind = ("ALL_UNITS", "INCREMENTAL", "PER_ORDER")[seed % 3]
    offer = quote(discounts=tiers, discount_kind=f"DISCOUNT_KIND_{kind}", deposit_fraction=0.3)
    demand = np.sort(random.integers(10, 50, 3)).tolist()
    problem = paper(demand, systems=rack(orderable=False), quotes=offer, finance={"discount_rate": 0.1})
    plan = solve(over(problem, future("up", 0.5, [1, 1.5, 2]), future("flat", 0.5)))
    (order,) = plan.orders
    assert order == min((row.orders[0] for row in plan.scenarios), key=lambda row: row.discount)


def test_a_scenario_that_overspends_by_a_dollar_is_solved_again_within_its_budget(monkeypatch):
    """Three racks cost a dollar too much, so the high scenario rents 10 GPUs, for 2.19 racks each."""
    monkeypatch.setattr(futures_search, "FEW_COLUMNS", 0)
    price = 3_900_000
    offer = cloud(price_per_gpu_hour=price / 1000)
    problem = paper(
        [10, 30], systems=rack(unit_price=price), cloud_offers=offer, finance=budget(3 * price - 1)
    )
    plan = solve(over(problem, future("low", 0.5, [1, 0.3]), future("high", 0.5, [1, 1])), relative_gap=1e-4)
    assert [sum(rows(each.orders, "units")) for each in plan.scenarios] == [1, 2]
    assert plan.summary.objective == pytest.approx(price * (1 + 23.9) / 2)


@pytest.fixture(scope="module")
def sizeable():
    problem = MessageToDict(generate("small", 1), preserving_proto_field_name=True)
    return with_futures(problem, 1, count=4, risk_weight=0.3)


@pytest.mark.thorough
def test_the_plan_does_not_depend_on_how_many_scenarios_are_solved_at_once(sizeable):
    one, three = (solve_prepared(prepared_of(sizeable, 0.01), executor=Threads(width)) for width in (1, 3))
    assert one.status == OPTIMAL
    assert one == three


@pytest.mark.thorough
def test_a_deadline_leaves_an_audited_plan(sizeable):
    plan = solve_prepared(prepared_of(sizeable), deadline=time.monotonic() + 2)
    assert len(plan.scenarios) == 4
    assert plan.summary.objective > plan.summary.lower_bound
