"""What the residual value must never do, on seeded random problems that mix every rule."""

import copy
from functools import cache
from itertools import count, islice
from random import Random

import numpy as np
import pytest

from fleetplan.schema.periods import Calendar
from fleetplan.solver.inputs.resolve.inputs import Inputs
from fleetplan.solver.model import formulate
from fleetplan.solver.model.linear import ONE
from fleetplan.v1 import LedgerCategory
from tests.support.cycle import rest_of, roll
from tests.support.deal_rows import GPUS
from tests.support.deals import deal_problem
from tests.support.neighbours import neighbours
from tests.support.pricing import accounted, bare, priced
from tests.support.problems import REMAINING_LIFE, hall, message, paper, resolved, solve
from tests.support.thorough import first

OPENING, RESIDUAL = (
    LedgerCategory.LEDGER_CATEGORY_OPENING_VALUE,
    LedgerCategory.LEDGER_CATEGORY_TERMINAL_VALUE,
)
SEEDS = first(1, range(60))


def _problems(seed):
    for attempt in count(seed, 1000):
        problem = deal_problem(attempt, periods=3)
        problem["finance"] = problem.get("finance", {}) | {"terminal_value": REMAINING_LIFE}
        yield problem


@cache
def _solved(seed):
    """The first of the seed's problems whose plan orders something."""
    return next((each, plan) for each in _problems(seed) if (plan := solve(each, relative_gap=0.02)).orders)


def _free_to_order(seed):
    """With no rule that minds from whom, or for how much, a unit is ordered."""
    problem, plan = copy.deepcopy(_solved(seed))
    for name in ("pins", "vendors", "intentions"):
        problem.pop(name, None)
    problem["finance"].pop("budgets", None)
    for row in problem.setdefault("quotes", []):
        row.pop("min_total_units", None)
    return problem, plan


def _priced(problem, decisions):
    plan = priced(problem, decisions)
    assert plan.HasField("summary"), plan.conflicts
    return plan


def _paid(plan):
    """In present value, after tax and with penalties."""
    lines = (line for line in plan.ledger if line.category not in (OPENING, RESIDUAL))
    return sum(line.present_value for line in lines) + plan.summary.penalty


def _near(amount, *plans):
    """Each line of a ledger is rounded to a cent."""
    slack = sum(0.01 * len(plan.ledger) + 1e-6 * plan.tail.cost_with_nothing_left for plan in plans)
    return pytest.approx(amount, abs=slack)


@pytest.mark.parametrize("seed", SEEDS)
def test_of_two_plans_with_the_same_hardware_the_one_that_pays_less_wins_by_just_that(seed):
    (problem, plan), chance = _free_to_order(seed), Random(seed)
    calendar, systems = Calendar.of(plan.horizon), {row["id"]: row for row in problem["systems"]}
    late = [{"fraction": 0.8, "after": "MILESTONE_EVENT_DELIVERY", "months": 4 * calendar.months}]
    ways = {"cash": bare(plan), "credit": bare(plan), "lease": bare(plan)}
    if "resale_fraction" in problem["finance"]:  # What is leased cannot be sold.
        del ways["lease"]
    for index, order in enumerate(plan.orders):
        if order.lease_last_period:
            continue
        system, price = systems[order.system], order.unit_price
        life = system["service_life_months"] // calendar.months * calendar.months
        wait = calendar.index(order.delivery_period) - calendar.index(order.order_period)
        lead = wait - calendar.periods_up(system.get("delivery_delay_months", 0))
        terms = {
            "cash": {"unit_price": price * chance.uniform(0.7, 1.3), "deposit_fraction": 0.5},
            "credit": {
                "unit_price": price * chance.uniform(0.7, 1.3),
                "deposit_fraction": 0,
                "payments": late,
            },
            "lease": {
                "lease_price_per_month": price / life * chance.uniform(0.7, 1.3),
                "lease_term_months": life,
            },
        }
        for way, decisions in ways.items():
            seller = {
                "id": f"{way}-{index}",
                "system": order.system,
                "lead_time_months": lead * calendar.months,
            }
            problem["quotes"].append(seller | terms[way])
            decisions.orders[index].quote = seller["id"]
    one = _priced(problem, bare(plan))
    for other in (_priced(problem, decisions) for decisions in ways.values()):
        assert other.summary.objective - one.summary.objective == _near(_paid(other) - _paid(one), one, other)


@pytest.mark.parametrize("later", first(1, ["an ample fleet", "no demand"]))
@pytest.mark.parametrize("seed", SEEDS)
def test_a_unit_that_nothing_ever_needs_earns_no_credit(seed, later):
    problem, plan = _free_to_order(seed)
    problem["finance"].pop("resale_fraction", None)
    # Two sites in each region, where running a unit costs nothing.
    free = [
        hall(id=f"free-{n}", region=region, it_power_kw=1e4, carbon_kg_per_kwh=0)
        for n, region in enumerate("aabb")
    ]
    spare = {"id": "spare", "gpus_per_unit": 4, "power_kw": 1, "unit_price": 1e5, "service_life_months": 24}
    problem["sites"] += free
    problem["systems"].append(spare)
    for row in problem.get("equipment", []):
        row.setdefault("systems", list(GPUS))
    for row in problem["workloads"]:
        row["throughput_per_gpu"]["spare"] = row["throughput_per_gpu"]["air"]
        if later == "no demand" and "training" not in row:
            row.pop("later_growth", None)
            row["later_demand"] = [0]
    if later == "an ample fleet":
        ample = [{"system": "spare", "site": site["id"], "units": 200} for site in free]
        problem["existing_fleet"] = [*problem.get("existing_fleet", []), *ample]
    more = bare(plan)
    more.orders.add(system="spare", site="free-0", order_period=plan.periods[-1].period, units=1)
    without, with_it = _priced(problem, bare(plan)), _priced(problem, more)
    assert with_it.summary.terminal_value == _near(without.summary.terminal_value, without)


def _larger(plan):
    """Its decisions, with one order or rental raised in turn."""
    for table, field, factor in (("orders", "units", 2), ("orders", "units", 5), ("rentals", "gpus", 3)):
        for index, row in enumerate(getattr(plan, table)[-2:], -min(len(getattr(plan, table)), 2)):
            decisions = bare(plan)
            setattr(getattr(decisions, table)[index], field, getattr(row, field) * factor)
            yield decisions


@pytest.mark.parametrize("seed", SEEDS)
def test_no_feasible_plan_prices_under_the_lower_bound(seed):
    problem, plan = _solved(seed)
    near = (
        bare(each) for each, broken in islice(neighbours(resolved(problem), plan, seed), 60) if not broken
    )
    others = [priced(problem, each) for each in (bare(plan), *_larger(plan), *islice(near, 4))]
    least = min(other.summary.objective for other in others if other.HasField("summary"))
    assert least >= plan.summary.lower_bound - 1e-6 * abs(plan.summary.lower_bound)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_model_that_is_not_to_price_differs_only_by_a_constant(seed):
    inputs = Inputs(resolved(_solved(seed)[0]))
    exact, quick = (formulate(inputs, to_price=flag).matrix for flag in (True, False))
    assert (exact.rows != quick.rows).nnz == 0
    assert np.array_equal(exact.row_upper, quick.row_upper)
    assert np.array_equal(np.delete(exact.cost, ONE), np.delete(quick.cost, ONE))


def test_that_constant_is_0_where_nothing_is_owned_at_the_start():
    inputs = Inputs(resolved(paper(finance={"terminal_value": REMAINING_LIFE, "discount_rate": 0.1})))
    exact, quick = (formulate(inputs, to_price=flag).matrix.cost[ONE] for flag in (True, False))
    assert quick == pytest.approx(exact)
    assert exact < 0


@cache
def _rolled(seed, periods):
    problem, plan = _solved(seed)
    start = plan.periods[periods].period
    rolled = roll(problem, plan, to=start, keep_end=True).problem
    return rolled, _priced(rolled, rest_of(plan, start))


def _lowest_prices(problem):
    """Resale goes by these, and a roll forgets the prices of the past."""
    return [min(row.unit_price) for row in (*problem.systems, *problem.quotes) if row.unit_price]


@pytest.mark.parametrize("periods", first(1, [1, 2]))
@pytest.mark.parametrize("seed", SEEDS)
def test_a_roll_with_no_news_changes_the_remaining_cost_only_by_the_opening_value(seed, periods):
    (problem, plan), (rolled, rest) = _solved(seed), _rolled(seed, periods)
    growth = (1 + plan.discount_rate) ** (periods * Calendar.of(plan.horizon).months / 12)
    start, cash = (
        rest.horizon.start,
        (line for line in plan.ledger if line.category not in (OPENING, RESIDUAL)),
    )
    remaining = growth * sum(line.present_value for line in cash if line.period >= start)
    assert _paid(rest) - rest.summary.penalty == _near(remaining, plan, rest)
    if not (rolled.finance.resale_fraction and _lowest_prices(rolled) != _lowest_prices(message(problem))):
        assert rest.tail.cost == _near(plan.tail.cost, plan)
    if all(row.period >= start for row in plan.exits):  # A hall that is left is lost to every tail.
        assert rest.tail.cost_with_nothing_left == _near(plan.tail.cost_with_nothing_left, plan)


@pytest.mark.parametrize("periods", first(1, [1, 0, 2]))
@pytest.mark.parametrize("seed", SEEDS)
def test_no_unit_cost_is_negative_before_or_after_a_roll(seed, periods):
    problem, plan = _rolled(seed, periods) if periods else _solved(seed)
    accounts = accounted(problem, bare(plan)).accounts
    assert plan.summary.objective >= -0.01
    for row in (accounts.total, *accounts.workloads, *accounts.systems):
        assert min(row.cost, row.busy_cost, row.buffer_cost, row.idle_cost) >= -0.01, row
    for row in accounts.break_evens:
        assert min(row.owned_cost_per_gpu_hour, row.rented_cost_per_gpu_hour) >= 0, row
