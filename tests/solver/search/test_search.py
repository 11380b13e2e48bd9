"""The default search, against models and solvers that share none of its shortcuts."""

import datetime
import math
import threading
import time
from dataclasses import replace
from random import Random

import highspy
import numpy as np
import pytest
from scipy import sparse

from benchmarks.measure import measure
from benchmarks.problems import ProblemKind, generate, problem_of
from fleetplan import solver
from fleetplan.solver.highs import in_own_thread
from fleetplan.solver.inputs.resolve.inputs import Inputs
from fleetplan.solver.matrix import Matrix, Role
from fleetplan.solver.model import formulate
from fleetplan.solver.search import Clock, Ending, Goal, heuristic, search
from fleetplan.solver.search.backends import highs
from fleetplan.solver.search.heuristic.binaries import Binaries
from fleetplan.solver.search.heuristic.diving import Dive
from fleetplan.solver.search.heuristic.lp import SimplexError, WarmLp, interior_point_basis
from fleetplan.solver.search.heuristic.reduction import Reduction
from fleetplan.solver.search.heuristic.running_totals import RunningTotals
from fleetplan.solver.search.heuristic.tree import BranchAndCut
from fleetplan.solver.search.interface import Incumbent
from fleetplan.solver.search.lazy import solve_lazily
from fleetplan.solver.search.pace import Pace
from fleetplan.v1 import PlanStatus, SolveOptions, StopReason
from tests.support import brute_force, plain
from tests.support.generate import tiny, unvalued
from tests.support.problems import OPTIMAL, UNFINISHED, best, budget, resolved, solve
from tests.support.scaling import MONEY, scaled
from tests.support.thorough import first


@pytest.fixture
def every_step(monkeypatch):
    """Small problems too get the cuts, dives and polish that are otherwise kept for large ones."""
    monkeypatch.setattr(heuristic, "FEW_COLUMNS", 0)


def lumpy(seed):
    """Small enough to prove at gap 0, with candidates, order costs, short lives and few rack positions."""
    random = Random(seed)
    kind = ProblemKind(3, 4, 2, 2, (250, 600), systems=4, candidates=0.3, firm=seed % 4 == 0)
    problem = problem_of(kind, Random(f"lumpy-{seed}"))
    for system in problem.systems:
        system.lead_time_months = random.choice([0, 3])
        system.service_life_months = random.choice([9, 60, 60])
        system.order_cost.append(random.choice([0, 0, 80_000]))
    for site in problem.sites:
        if site.HasField("build"):
            site.build.lead_time_months = random.choice([0, 3])
            site.build.cost /= 4
    return problem


def matrix_of(problem):
    matrix = formulate(Inputs(resolved(problem))).matrix
    return replace(matrix, cost=matrix.cost / matrix.cost_scale())


@pytest.mark.parametrize("seed", first(2, range(2, 12)))
def test_the_bound_and_the_plan_enclose_the_plain_models_optimum(seed, every_step):
    problem = lumpy(seed)
    problem.finance.terminal_value = "TERMINAL_VALUE_NONE"
    optimum = plain.optimum(resolved(problem))
    assert best(problem).summary.objective == pytest.approx(optimum, rel=1e-6)
    for gap in (0.005, 0.05):
        summary = best(problem, relative_gap=gap).summary
        assert summary.lower_bound <= optimum * (1 + 1e-7)
        assert optimum * (1 - 1e-7) <= summary.objective <= summary.lower_bound / (1 - gap) * (1 + 1e-6)


@pytest.mark.parametrize("seed", first(1, range(12, 20)))
def test_with_a_residual_value_they_enclose_scips_optimum(seed, every_step):
    problem = lumpy(seed)
    optimum, summary = best(problem, "scip").summary.objective, best(problem, relative_gap=0.02).summary
    assert best(problem).summary.objective == pytest.approx(optimum, rel=1e-6)
    assert summary.lower_bound * (1 - 1e-7) <= optimum <= summary.objective * (1 + 1e-7)


@pytest.mark.parametrize("seed", first(10, range(100, 130)))
@pytest.mark.thorough
def test_with_every_step_on_it_still_agrees_with_brute_force(seed, every_step):
    plan = solve(unvalued(tiny(seed)))
    found = plan.summary.objective if plan.status == OPTIMAL else float("inf")
    assert found == pytest.approx(brute_force.optimum(tiny(seed)), rel=1e-6)


def grown_tree(matrix, work, *, binaries_only=False, targets=(math.inf,)):
    def grow():
        reduction = Reduction(matrix, matrix.hints)
        lp = WarmLp(reduction.reduced, Clock())
        tree = BranchAndCut(reduction, lp, lp.solve(), binaries_only=binaries_only)
        for target in targets:
            tree.grow(Pace(reduction.reduced, work, work), math.inf, target)
        return tree

    return in_own_thread(grow)


@pytest.mark.parametrize("seed", first(1, range(10, 20)))
@pytest.mark.thorough
def test_branching_on_aggregates_lifts_the_bound_and_spares_the_optimum(seed, monkeypatch):
    monkeypatch.setattr(heuristic.tree, "MOST_NODES_CUT", 0)
    matrix = matrix_of(lumpy(seed))
    on_binaries, on_aggregates = (
        grown_tree(matrix, 20_000, binaries_only=each).bound for each in (True, False)
    )
    optimum = search(matrix, highs.solve, Goal(0), Clock()).objective
    assert on_binaries + 0.3 * (optimum - on_binaries) < on_aggregates <= optimum * (1 + 1e-7)


@pytest.mark.parametrize("seed", first(1, range(10, 20)))
def test_nodes_that_were_put_off_at_one_target_are_solved_for_a_higher_one(seed):
    matrix = matrix_of(lumpy(seed))
    root = grown_tree(matrix, 0).bound
    optimum = search(matrix, highs.solve, Goal(0), Clock()).objective
    low, high = (root + share * (optimum - root) for share in (0.05, 0.3))
    assert high <= grown_tree(matrix, 20_000, targets=(low, high, math.inf)).bound <= optimum * (1 + 1e-7)


def test_the_interior_point_basis_is_optimal_for_the_lots_themselves():
    def solved(basis):
        lp = WarmLp(reduction.reduced, Clock(), basis)
        return lp.solve(), lp.work

    matrix = matrix_of(generate("small", 2))
    reduction = Reduction(matrix, matrix.hints)
    basis = in_own_thread(interior_point_basis, reduction.reduced, reduction.hints.adds_to_last, Clock())
    optimum, work = in_own_thread(solved, None)
    from_basis, little_work = in_own_thread(solved, basis)
    assert from_basis == pytest.approx(optimum, rel=1e-9)
    assert little_work < work / 10


def test_a_binary_with_next_to_nothing_at_stake_is_still_found():
    matrix = Matrix(
        sparse.csr_array((0, 4)),
        *np.zeros((2, 0)),
        cost=np.array([1e9, 1e9, 0, 0]),
        lower=np.zeros(4),
        upper=np.ones(4),
        role=np.full(4, Role.BINARY),
        period=np.array([0, 1, 0, 1]),
    )
    assert Binaries(matrix).candidates(np.array([0.3, 0.7, 0, 1 - 2e-6])).tolist() in ([0, 3], [1, 3])


@pytest.mark.parametrize("slowed", first(1, [BranchAndCut, Dive]))
def test_the_plan_is_the_same_whichever_core_is_the_quicker(slowed, monkeypatch):
    def planned():
        return solver.plan(generate("small", 3), SolveOptions(relative_gap=0.002))

    usual, name = planned(), "grow" if slowed is BranchAndCut else "round_binaries"
    run = getattr(slowed, name)
    monkeypatch.setattr(slowed, name, lambda *arguments: time.sleep(0.2) or run(*arguments))
    assert planned() == usual


def test_an_attempt_that_gives_up_on_repairs_is_followed_by_another():
    # One of the first two lots is needed. The lazy count needs the second lot, or else the third.
    matrix = Matrix(
        sparse.csr_array(np.array([[-1.0, -1, 0, 0], [0, 0, 0, -1], [0, -1, -1, 1]])),
        row_lower=np.full(3, -np.inf),
        row_upper=np.array([-1.0, -1, 0]),
        cost=np.array([100, 99.7, 20, 0]),
        lower=np.zeros(4),
        upper=np.full(4, 5.0),
        role=np.array([*[Role.LOT] * 3, Role.LAZY_COUNT]),
        period=np.zeros(4, dtype=int),
    )

    def backend(program, goal, clock, found):
        for solution in np.eye(len(program.cost))[:2]:
            found.offer(solution)
        for bound in (94, 99.7):
            if not found.within(goal.gap):
                found.prove(bound)
        return Ending.SOLVED

    outcome = Incumbent(matrix)
    in_own_thread(solve_lazily, backend, matrix, Goal(0.01), Clock(), outcome)
    assert (outcome.objective, outcome.bound) == (99.7, 99.7)


def test_lazy_counts_come_in_as_fractions_first_and_whole_only_if_those_fail_too():
    """Three lots are needed. A count takes five, and meets a need of three, so it takes five lots in all."""
    matrix = Matrix(
        sparse.csr_array(np.array([[-1.0, 0], [-1, 5], [0, -5]])),
        row_lower=np.full(3, -np.inf),
        row_upper=np.array([-3.0, 0, -3]),
        cost=np.array([1.0, 0]),
        lower=np.zeros(2),
        upper=np.full(2, 9.0),
        role=np.array([Role.LOT, Role.LAZY_COUNT]),
        period=np.zeros(2, dtype=int),
    )
    seen = []

    def backend(program, *rest):
        seen.append(program.role[1:].tolist())
        return highs.solve(program, *rest)

    outcome = Incumbent(matrix)
    in_own_thread(solve_lazily, backend, matrix, Goal(0), Clock(), outcome)
    assert seen == [[], [Role.FLOW], [Role.COUNT]]
    assert (outcome.x.tolist(), outcome.bound) == ([5, 1], 5)


@pytest.mark.parametrize("seeds", first(1, [range(10, 12), range(12, 16)]))
@pytest.mark.thorough
def test_cuts_lift_the_bound_and_spare_the_optimum(seeds):
    lifted = 0
    for seed in seeds:
        matrix = matrix_of(lumpy(seed))
        optimum, grown = search(matrix, highs.solve, Goal(0), Clock()), grown_tree(matrix, 2000)
        rows, upper = grown.cuts()
        assert (rows @ optimum.x <= upper + 1e-5).all()
        loose, tight = (
            search(each.relaxed(), highs.solve, Goal(0), Clock())
            for each in (matrix, matrix.with_rows(rows, upper))
        )
        lifted += tight.objective > loose.objective * 1.001
    assert lifted >= len(seeds) / 2


def test_the_reduced_matrix_and_the_running_totals_have_the_same_relaxation():
    matrix = matrix_of(generate("long", 4))
    small, totals = Reduction(matrix, matrix.hints).reduced, RunningTotals(matrix.hints.adds_to_last)
    assert small.rows.shape[0] < 0.7 * matrix.rows.shape[0]
    assert totals.restate(matrix).rows.nnz < 0.5 * matrix.rows.nnz
    whole, reduced, running = (
        search(each.relaxed(), highs.solve, Goal(0), Clock())
        for each in (matrix, small, totals.restate(matrix))
    )
    assert reduced.objective == pytest.approx(whole.objective, rel=1e-7)
    assert running.objective == pytest.approx(whole.objective, rel=1e-7)
    assert np.allclose(totals.steps(totals.of(whole.x)), whole.x)


@pytest.mark.parametrize("kind", first(1, ["small", "medium", "firm"]))
def test_the_same_request_gives_the_same_plan(kind):
    first, second = (solver.plan(generate(kind, 5)) for _ in range(2))
    assert first.status == OPTIMAL
    assert first == second


def test_with_no_time_to_search_there_is_still_a_sound_plan_and_a_true_gap():
    problem = generate("medium", 6)
    rushed = solver.plan(problem, SolveOptions(time_limit=datetime.timedelta(microseconds=1)))
    assert rushed.status == PlanStatus.PLAN_STATUS_UNPROVEN
    assert rushed.stop_reason == StopReason.STOP_REASON_TIME_LIMIT
    assert rushed.summary.HasField("lower_bound")
    assert rushed.summary.lower_bound < solver.plan(problem).summary.objective < rushed.summary.objective


def test_a_search_stopped_in_its_first_dive_falls_back_on_the_lp_rounded_down(monkeypatch):
    cancel, run = threading.Event(), Dive.round_lots
    monkeypatch.setattr(Dive, "round_lots", lambda *arguments: cancel.set() or run(*arguments))
    plan = solver.plan(generate("medium", 6), cancel=cancel)
    assert (plan.status in UNFINISHED, plan.stop_reason) == (True, StopReason.STOP_REASON_STOPPED)
    assert plan.orders
    nothing = solver.plan(generate("medium", 6), cancel=cancel)
    assert not nothing.orders
    assert plan.summary.lower_bound < plan.summary.objective < nothing.summary.objective / 2


@pytest.mark.thorough
def test_numerical_trouble_falls_back_on_the_plain_mip(monkeypatch):
    def lose(*_):
        raise SimplexError

    matrix = matrix_of(lumpy(10))
    monkeypatch.setattr(WarmLp, "solve", lose)
    outcome = search(matrix, heuristic.solve, Goal(0), Clock())
    assert outcome.ending == Ending.SOLVED
    assert outcome.objective == pytest.approx(search(matrix, highs.solve, Goal(0), Clock()).objective)


def test_numerical_trouble_in_one_dive_leaves_the_search_to_the_next(monkeypatch, every_step):
    dives, round_binaries = [], Dive.round_binaries

    def lose_the_first(dive):
        dives.append(dive)
        if len(dives) == 1:
            raise SimplexError
        return round_binaries(dive)

    monkeypatch.setattr(Dive, "round_binaries", lose_the_first)
    assert search(matrix_of(lumpy(10)), heuristic.solve, Goal(0.05), Clock()).ending == Ending.SOLVED
    assert len(dives) > 1


def test_it_plans_in_a_thread_that_has_used_highs_with_other_settings():
    plans = []

    def use_both():
        own = highspy.Highs()
        own.silent()
        own.setOptionValue("threads", 3)
        own.minimize(own.addIntegral(lb=1))
        plans.append(solver.plan(generate("tiny", 1)))

    thread = threading.Thread(target=use_both)
    thread.start()
    thread.join()
    assert [plan.status for plan in plans] == [OPTIMAL]


def test_a_budget_two_cents_under_a_plans_spend_gives_no_false_bound():
    problem = scaled(unvalued(tiny(505)), MONEY, 1000)
    problem["finance"] |= budget(9662249.98)
    assert best(problem).summary.objective == pytest.approx(brute_force.optimum(problem), rel=1e-6)


@pytest.mark.thorough
def test_the_benchmark_times_a_solve_on_a_real_server():
    result = measure("highs", generate("tiny", 1), 0.05, 60)
    assert result.gap <= 0.05
    assert sum(result.phases) == pytest.approx(result.seconds)
