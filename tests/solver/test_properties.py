"""What must hold of every optimum, on seeded random problems at gap 0."""

import copy
import math
from functools import cache
from random import Random

import pytest
import yaml

from fleetplan import solver
from fleetplan.schema.periods import Calendar
from fleetplan.v1 import LedgerCategory, Origin, StopReason
from tests.support import brute_force
from tests.support.generate import tiny, unvalued
from tests.support.paths import TIGHT_BUDGETS
from tests.support.problems import (
    INFEASIBLE,
    OPTIMAL,
    REMAINING_LIFE,
    best,
    cloud,
    paper,
    rack,
    resolved,
    rows,
    solve,
)
from tests.support.scaling import MONEY, PER_DEMAND, scaled
from tests.support.thorough import first

SEEDS = range(30)
_LIMITS = {
    "it_power_kw",
    "facility_power_kw",
    "air_cooling_kw",
    "liquid_cooling_kw",
    "rack_positions",
    "max_rack_kw",
    "max_air_kw_per_rack",
    "max_rack_weight_kg",
    "max_deliveries",
    "max_gpus",
    "amount",
}


def objective(problem, backend="highs"):
    plan = solve(problem, backend)
    assert plan.status in (OPTIMAL, INFEASIBLE)
    return plan.summary.objective if plan.status == OPTIMAL else math.inf


@cache
def true_optimum(seed):
    return brute_force.optimum(tiny(seed))


@cache
def plan_of(seed):
    return solve(tiny(seed))


@pytest.fixture(params=SEEDS)
def seed(request):
    return request.param


@pytest.fixture(params=first(1, SEEDS[::10]))
def feasible_seeds(request):
    seeds = [seed for seed in range(request.param, request.param + 10) if plan_of(seed).status == OPTIMAL]
    assert len(seeds) >= 5
    return seeds


@pytest.mark.thorough
def test_most_seeds_are_feasible():
    assert sum(plan_of(seed).status == OPTIMAL for seed in SEEDS) > len(SEEDS) / 2


def test_the_optimum_is_that_of_brute_force(seed, backend):
    assert objective(unvalued(tiny(seed)), backend) == pytest.approx(true_optimum(seed), rel=1e-7, abs=1e-6)


def _with_the_years_after(problem):
    """The cost of the horizon and its tail. More demand for what is owned may raise the residual value."""
    plan = solve(problem)
    if plan.status == INFEASIBLE:
        return math.inf
    years = plan.horizon.periods * Calendar.of(plan.horizon).months / 12
    baseline = plan.tail.cost_with_nothing_left / (1 + plan.discount_rate) ** years
    return plan.summary.objective - plan.summary.opening_value + baseline


def test_more_demand_never_costs_less(feasible_seeds):
    for seed in feasible_seeds:
        more = scaled(tiny(seed), {"demand", "peak_demand"}, Random(seed).uniform(1, 1.5))
        assert _with_the_years_after(more) >= _with_the_years_after(tiny(seed)) - 0.02, seed


@pytest.mark.thorough
def test_tighter_limits_never_cost_less(feasible_seeds):
    for seed in feasible_seeds:
        loose = tiny(seed) | {"existing_fleet": []}  # Which might no longer fit.
        tight = scaled(loose, Random(seed).sample(sorted(_LIMITS), 5), 0.7)
        assert objective(tight) >= objective(loose) - 1e-6, seed


def test_the_order_of_rows_leaves_the_optimum_alone(feasible_seeds):
    for seed in feasible_seeds:
        problem = copy.deepcopy(tiny(seed))
        for table in (*problem.values(), problem["finance"].get("budgets")):
            if isinstance(table, list):
                table.reverse()
        assert objective(problem) == pytest.approx(plan_of(seed).summary.objective, rel=1e-7), seed


@pytest.mark.parametrize("factor", [1e-6, 1e6])
@pytest.mark.thorough
def test_the_scale_of_money_leaves_the_optimum_alone(feasible_seeds, factor, backend):
    for seed in feasible_seeds:
        found = objective(scaled(tiny(seed), MONEY, factor), backend)
        assert found / factor == pytest.approx(plan_of(seed).summary.objective, rel=1e-6), seed


@pytest.mark.parametrize("factor", [1e-9, 1e12])
def test_the_unit_of_demand_leaves_the_optimum_alone(feasible_seeds, factor):
    for seed in feasible_seeds:
        problem = scaled(tiny(seed), {"demand", "peak_demand", "throughput_per_gpu"}, factor)
        found = objective(scaled(problem, PER_DEMAND, 1 / factor))
        assert found == pytest.approx(plan_of(seed).summary.objective, rel=1e-6), seed


# In each, the budget is 0.02 or 1 under what the best plan without it spends. That is within a solver's
# tolerances, so the first answer of HiGHS or of SCIP overspends.
_TIGHT_BUDGETS = sorted(TIGHT_BUDGETS.glob("*.yaml"))


@pytest.mark.parametrize("name", ["highs", "scip"])
@pytest.mark.parametrize("path", first(3, _TIGHT_BUDGETS), ids=lambda path: path.stem)
@pytest.mark.thorough
def test_a_budget_just_under_what_the_optimum_spends_is_kept_and_gets_an_answer(path, name):
    problem = yaml.safe_load(path.read_text())
    plan = solve(problem, name)
    assert plan.stop_reason == StopReason.STOP_REASON_FINISHED
    assert all(row.free >= -0.01 for row in plan.budgets)
    found = math.inf if plan.status == INFEASIBLE else plan.summary.objective
    assert found == pytest.approx(brute_force.optimum(problem), rel=1e-3)


def test_the_ledger_adds_up(feasible_seeds):
    for seed in feasible_seeds:
        plan = plan_of(seed)
        summary = plan.summary
        capex = (LedgerCategory.LEDGER_CATEGORY_HARDWARE, LedgerCategory.LEDGER_CATEGORY_BUILD)
        cash = summary.capex + summary.opex + summary.commitments_past_horizon
        for stated, parts in [
            (summary.npv_cost, rows(plan.ledger, "present_value")),
            (summary.npv_cost, rows(summary.categories, "present_value")),
            (summary.capex, [line.amount for line in plan.ledger if line.category in capex]),
            (summary.capex, rows(plan.periods, "capex")),
            (summary.opex, rows(plan.periods, "opex")),
            (cash + summary.opening_value - summary.terminal_value, rows(plan.ledger, "amount")),
        ]:
            assert stated == pytest.approx(sum(parts), abs=1e-6), seed
        assert all(line.amount == round(line.amount, 2) for line in plan.ledger)
        assert summary.objective == pytest.approx(
            summary.npv_cost + summary.penalty, abs=0.01 * len(plan.ledger)
        )


def test_each_gpu_is_counted_once_and_none_is_allocated_beyond_need(feasible_seeds):
    for seed in feasible_seeds:
        for row in plan_of(seed).periods:
            parts = (row.busy_gpus, row.buffer_gpus, row.spare_gpus, row.surplus_gpus)
            assert min(parts) >= 0, seed
            assert sum(parts) == pytest.approx(row.owned_gpus + row.rented_gpus), seed
        for row in plan_of(seed).coverage:
            covered = row.capacity + row.unserved_demand + row.missing_buffer
            assert covered == pytest.approx(row.required), seed


def test_filling_in_defaults_twice_changes_nothing(seed):
    once = resolved(tiny(seed))
    again = solver.validate(once)
    unset = [row for row in again.assumptions if row.value.startswith("none")]  # No value states these.
    filled = [row for row in again.assumptions if row.origin != Origin.ORIGIN_ROUNDING and row not in unset]
    assert (again.resolved_problem, filled) == (once, [])


def test_the_same_problem_gets_the_same_plan(feasible_seeds):
    for seed in feasible_seeds:
        assert solve(tiny(seed)) == plan_of(seed), seed


def _cost_per_period_of_service(obsolescence, **tables):
    """For demand that starts in each of six quarters and lasts to the end: cost over discounted periods."""
    finance = {"discount_rate": 0.2, "terminal_value": REMAINING_LIFE, "obsolescence_per_year": obsolescence}
    costs = []
    for start in range(6):
        plan = best(paper([0] * start + [10] * (6 - start), finance=finance, **tables))
        costs.append(plan.summary.objective / sum(1.2 ** (-t / 4) for t in range(start, 6)))
    return costs


@pytest.mark.parametrize(
    "tables",
    [
        {"systems": rack(service_life_months=60)},
        {"systems": rack(service_life_months=12)},
        {"sites": [], "cloud_offers": cloud(term_months=12)},
    ],
    ids=["long life", "bought again", "rented"],
)
@pytest.mark.thorough
def test_without_obsolescence_a_period_of_service_costs_the_same_whenever_it_is_bought(tables):
    costs = _cost_per_period_of_service(0, **tables)
    assert costs == pytest.approx([costs[0]] * 6)


@pytest.mark.parametrize(
    "tables", [{}, {"sites": [], "cloud_offers": cloud(term_months=36)}], ids=["bought", "rented"]
)
def test_with_obsolescence_late_commitments_cost_more(tables):
    costs = _cost_per_period_of_service(0.2, **tables)
    assert costs == sorted(set(costs))
