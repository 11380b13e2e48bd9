"""What must hold of any plan over scenarios, on seeded problems that mix every rule."""

import math
import time
from dataclasses import replace

import pytest
from google.protobuf.json_format import MessageToDict

from benchmarks.problems import generate
from fleetplan import solver
from fleetplan.solver.executor import Threads
from fleetplan.solver.inputs.resolve.scenarios import apply_scenario, mean_problem
from fleetplan.solver.pipeline.prepare import prepare
from fleetplan.solver.pipeline.scenarios.formulation import Joint
from fleetplan.solver.pipeline.solve import solve as solve_prepared
from fleetplan.solver.pipeline.start import Start
from fleetplan.solver.search import QUICK_EFFORT, Clock, Goal, heuristic, search
from fleetplan.solver.search.stochastic import solve as futures_search
from fleetplan.v1 import SolveOptions
from tests.support.deals import deal_problem
from tests.support.futures import future, over, with_futures, with_tree
from tests.support.generate import tiny
from tests.support.problems import INFEASIBLE, OPTIMAL, message, resolved, solve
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


@pytest.mark.parametrize(("make", "seed"), first(1, PROBLEMS))
def test_one_scenario_is_the_plain_plan(make, seed):
    plain, plan = solve(make(seed)), solve(over(make(seed), future("only", 1), risk_weight=0.5))
    assert cost_of(plan) == pytest.approx(cost_of(plain))
    for alone in plan.scenarios:
        assert (alone.orders, alone.rentals, alone.ledger) == (plain.orders, plain.rentals, plain.ledger)


@pytest.mark.parametrize(("make", "seed"), first(0, PROBLEMS[:4]))
def test_futures_that_are_alike_cost_what_the_plain_plan_does(make, seed):
    plan = solve(
        over(make(seed), future("one", 0.3), future("other", 0.7), risk_weight=0.4, commit_periods=2)
    )
    assert cost_of(plan) == pytest.approx(cost_of(solve(make(seed))))


@pytest.mark.parametrize(("make", "seed"), first(1, PROBLEMS))
def test_the_plan_lies_between_foresight_and_the_mean_plans_commitments(make, seed):
    prepared = prepared_of(with_futures(make(seed), seed))
    uncertainty, plan = prepared.problem.uncertainty, solve_prepared(prepared)
    chances = [row.probability for row in uncertainty.scenarios]
    futures = [apply_scenario(prepared.problem, row) for row in uncertainty.scenarios]

    def expected(start=None):
        costs = [cost_of(solve_prepared(replace(prepared, problem=each), start=start)) for each in futures]
        return sum(chance * cost for chance, cost in zip(chances, costs, strict=True))

    def under(commitments):
        return expected(Start(commitments, uncertainty.commit_periods))

    assert at_most(expected(), cost_of(plan))
    mean = solve_prepared(replace(prepared, problem=mean_problem(futures, chances)))
    if mean.status == OPTIMAL:
        assert at_most(cost_of(plan), under(mean))
    if plan.status == OPTIMAL:
        assert under(plan) == pytest.approx(cost_of(plan))
    else:
        assert all(conflict.scenarios for conflict in plan.conflicts)


@pytest.mark.parametrize(("make", "seed"), first(0, PROBLEMS[:4]))
def test_more_weight_on_risk_never_raises_the_tail_or_lowers_the_mean(make, seed):
    bold, wary = (
        solve(with_futures(make(seed), seed, risk_weight=weight, risk_level=0.7)).outlook
        for weight in (0, 0.9)
    )
    assert at_most(wary.tail_objective, bold.tail_objective)
    assert at_most(bold.expected_objective, wary.expected_objective)


@pytest.mark.parametrize("seed", first(1, range(6)))
def test_futures_that_part_late_cost_what_committing_until_then_does(seed):
    late, committed = (solve(with_tree(deals(seed), seed, [2, 2], commit_periods=n)) for n in (1, 2))
    assert cost_of(late) == pytest.approx(cost_of(committed))


@pytest.mark.parametrize("seed", first(0, range(6)))
def test_a_tree_lies_between_foresight_and_committing_until_its_last_branch(seed):
    prepared = prepared_of(with_tree(deals(seed), seed, [1, 2, 2]))
    futures = [apply_scenario(prepared.problem, row) for row in prepared.problem.uncertainty.scenarios]
    foresight = sum(cost_of(solve_prepared(replace(prepared, problem=each))) for each in futures) / 3
    cost = cost_of(solve_prepared(prepared))
    assert at_most(foresight, cost)
    assert at_most(cost, cost_of(solve(with_tree(deals(seed), seed, [1, 2, 2], commit_periods=2))))


@pytest.mark.parametrize("is_tree", [False, True])
@pytest.mark.parametrize("seed", first(0, range(6)))
def test_the_bounds_from_solving_apart_hold_for_the_whole(seed, is_tree, monkeypatch):
    """These are too small to be taken apart unless it is forced. A quick search never joins them again."""
    risk = {"risk_weight": 0.6 * (seed % 2), "risk_level": 0.6}
    problem = (
        with_tree(deals(seed), seed, [1, 2, 2], **risk)
        if is_tree
        else with_futures(deals(seed), seed, count=2, **risk)
    )
    whole = Joint(resolved(problem)).whole
    exact = search(whole.matrix, heuristic.solve, Goal(0), Clock())
    monkeypatch.setattr(futures_search, "FEW_COLUMNS", 0)
    backend = futures_search.decomposition(whole, heuristic.solve, Threads())
    for goal in (Goal(1e-4, effort=QUICK_EFFORT), Goal(0.005)):
        found = search(whole.matrix, backend, goal, Clock())
        assert found.verdict == exact.verdict
        assert at_most(found.bound, exact.objective)
        assert at_most(exact.objective, found.objective)
    assert found.objective == pytest.approx(exact.objective, rel=0.0051)


@pytest.fixture(scope="module")
def sizeable():
    problem = MessageToDict(generate("small", 1), preserving_proto_field_name=True)
    return with_futures(problem, 1, count=4, risk_weight=0.3)


@pytest.mark.thorough
def test_the_plan_does_not_depend_on_how_many_futures_are_solved_at_once(sizeable):
    one, three = (solve_prepared(prepared_of(sizeable, 0.01), executor=Threads(width)) for width in (1, 3))
    assert one.status == OPTIMAL
    assert one == three


@pytest.mark.thorough
def test_a_deadline_leaves_an_audited_plan(sizeable):
    plan = solve_prepared(prepared_of(sizeable), deadline=time.monotonic() + 2)
    assert len(plan.scenarios) == 4
    assert plan.summary.objective > plan.summary.lower_bound
