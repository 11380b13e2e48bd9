"""A plan's triggers say what to watch for, and what to sign if it comes."""

from random import Random

import numpy as np
import pytest

from fleetplan.report.facts import triggers
from fleetplan.solver.inputs.resolve.inputs import Inputs
from fleetplan.solver.inputs.resolve.scenario_tree import scenario_tree
from fleetplan.solver.inputs.resolve.scenarios import apply_scenario
from fleetplan.solver.inputs.resolve.signals import Signals
from fleetplan.solver.pipeline.scenarios.thresholds import Figure, conditions_of
from fleetplan.solver.pipeline.scenarios.triggers import triggers_of
from fleetplan.v1 import Condition, Signal
from tests.support.deals import deal_problem
from tests.support.futures import future, over, with_futures
from tests.support.problems import best, cloud, hall, paper, rack, resolved, rows
from tests.support.thorough import first


def test_each_branch_has_its_threshold_its_chance_and_its_order():
    futures = [
        future("flat", 0.5),
        future("steps", 0.25, [1, 2, 3, 3]),
        future("soars", 0.25, [1, 2, 3.4, 6]),
    ]
    problem = paper([10] * 4, systems=rack(unit_price=[4000, 3000, 2000, 1000]), cloud_offers=cloud())
    plan = best(over(problem, *futures, review_periods=["2027-Q3", "2027-Q4"]))
    assert rows(plan.outlook.triggers, "id", "follows", "scenarios", "probability", "first_period") == [
        ("1", "", ["flat"], 0.5, "2027-Q3"),
        ("2", "", ["steps", "soars"], 0.5, "2027-Q3"),
        ("2.1", "2", ["steps"], 0.25, "2027-Q4"),
        ("2.2", "2", ["soars"], 0.25, "2027-Q4"),
    ]
    assert triggers.as_news_comes(plan) == [
        "Before any news, order 1 x rack in 2027-Q2.",
        "If work stays under 15 in 2027-Q2 (50%), sign nothing through 2027-Q4.",
        "If work passes 15 in 2027-Q2 (50%), order 2 x rack in 2027-Q3.",
    ]
    last = triggers.branches(plan)[-1]
    assert (last.news, last.steps) == ("work passes 32 in 2027-Q3", "order 2 x rack in 2027-Q4")


def test_a_build_is_named_though_it_is_not_the_first_step():
    annex = hall(id="annex", build={"cost": 7000, "lead_time_months": 0})
    problem = paper([10, 20, 30, 30], sites=[hall(it_power_kw=200), annex], finance={"discount_rate": 0.1})
    plan = best(over(problem, future("flat", 0.5), future("up", 0.5, [1, 1, 1, 2])))
    assert triggers.until_the_news(plan) == (
        "Before any news, order 1 x rack in 2027-Q2, "
        "and then order 1 x rack and start building annex in 2027-Q3."
    )


def test_a_delay_is_the_news_and_not_the_rate_that_it_hides():
    problem = paper([0, 10, 10], systems=rack(lead_time_months=3), cloud_offers=cloud(system="old"))
    problem["systems"].append(rack(id="old", orderable=False))
    problem["workloads"][0]["throughput_per_gpu"]["old"] = 1
    late = future("late", 0.5, systems=[{"id": "rack", "delay_months": 3}])
    plan = best(over(problem, future("timely", 0.5), late))
    assert rows(triggers.branches(plan), "news") == [
        "rack can be delivered by 2027-Q2",
        "rack is still late in 2027-Q2",
    ]


def test_news_that_changes_nothing_is_not_made_a_trigger():
    plan = best(
        over(paper([5, 15], finance={"discount_rate": 0.1}), future("flat", 0.5), future("up", 0.5, [1, 1.2]))
    )
    assert triggers.first_news(plan) == ["Whichever way the first news goes, order 1 x rack in 2027-Q2."]


def test_many_branches_are_summed_up():
    futures = [future(f"times-{factor}", 0.2, [1, factor]) for factor in range(1, 6)]
    (sentence,) = triggers.first_news(best(over(paper([10, 10]), *futures)))
    assert "one of 5 branches, which sign for $0 to $4,000" in sentence


def test_a_branch_names_only_the_figure_that_sets_what_it_signs():
    """The price of power differs too, and in another order. Its ranges would leave most news in no branch."""
    futures = [
        future(f"times-{factor}", 1 / 3, [1, factor], energy_price_factor=[1, price])
        for factor, price in ((1, 1), (2, 1.2), (3, 0.8))
    ]
    plan = best(over(paper([10, 10], sites=hall(electricity_price_per_kwh=0.001)), *futures))
    assert rows(triggers.branches(plan), "news") == [
        "work stays under 15 in 2027-Q2",
        "work is 15 to 25 in 2027-Q2",
        "work passes 25 in 2027-Q2",
    ]


def test_a_threshold_does_not_say_that_a_faster_system_calls_for_more():
    """The rate explains the most. But of the two slow branches, the faster spends more, for its demand."""
    shown = np.ones(4, bool)
    demand = Figure(Condition(signal=Signal.SIGNAL_DEMAND), np.array([1.0, 2, 3, 4]), shown)
    rate = Figure(Condition(signal=Signal.SIGNAL_RATE), np.array([8.0, 2, 6, 4]), shown)
    *_, dearest = conditions_of([demand, rate], np.array([10.0, 50, 20, 60]))
    assert rows(dearest, "signal", "above", "up_to") == [
        (Signal.SIGNAL_DEMAND, 3, 0),
        (Signal.SIGNAL_RATE, 0, 5),
    ]


def _is_within(seen, row):
    return (not row.HasField("above") or seen > row.above) and (
        not row.HasField("up_to") or seen <= row.up_to
    )


@pytest.mark.parametrize("seed", range(10))
def test_any_news_fits_just_one_branch(seed):
    random = np.random.default_rng(seed)
    branches, names = int(random.integers(2, 9)), ["a", "b", "c"]
    watched = [
        Figure(Condition(subject=name), random.random(branches), np.ones(branches, bool)) for name in names
    ]
    found = conditions_of(watched, random.uniform(0, 1000, branches))
    for figures in random.uniform(-0.5, 1.5, (100, len(names))):
        news = dict(zip(names, figures, strict=True))
        assert sum(all(_is_within(news[row.subject], row) for row in own) for own in found) == 1


def _meets(inputs, trigger):
    readings = {each.signal: each for each in Signals(inputs).readings}
    for row in trigger.conditions:
        _, subjects, values, _ = readings[row.signal]
        seen = values[subjects.index((row.subject, row.system)), inputs.calendar.index(row.period)]
        if not _is_within(seen, row):
            return False
    return True


@pytest.mark.parametrize("seed", first(6, range(60)))
def test_a_scenario_meets_the_conditions_of_its_own_branch_alone_and_only_by_what_has_come(seed):
    problem = deal_problem(seed, periods=6)
    if Random(seed).random() < 0.5:
        problem = with_futures(problem, seed, count=5)
    else:
        delay = {"system": problem["systems"][0]["id"], "probability": 0.3, "months": 12}
        spreads = {"low_factor": [1, 0.9, 0.8, 0.7, 0.6, 0.5], "high_factor": [1, 1.1, 1.2, 1.3, 1.4, 1.5]}
        problem["uncertainty"] = {"demand_spreads": [spreads], "price_spread": 0.1, "delay_risks": [delay]}
    filled = resolved(problem)
    inputs = {row.id: Inputs(apply_scenario(filled, row)) for row in filled.uncertainty.scenarios}
    tree = scenario_tree(inputs.values(), filled.uncertainty)
    spent = np.random.default_rng(seed).uniform(0, 1000, len(inputs))
    found = list(triggers_of(tree, filled.uncertainty, list(inputs.values()), spent))
    assert sum(row.probability for row in found if not row.follows) == pytest.approx(1)
    for trigger in found:
        among = [name for row in found if row.follows == trigger.follows for name in row.scenarios]
        assert [name for name in among if _meets(inputs[name], trigger)] == trigger.scenarios
        assert all(row.period <= trigger.first_period for row in trigger.conditions)


@pytest.mark.parametrize(
    ("factors", "news"),
    [
        ((0.92, 1, 1.08), ["under $0.077", "is $0.077 to $0.083", "passes $0.083"]),
        ((0, 1), ["under $0.04", "passes $0.04"]),
    ],
)
def test_a_threshold_on_the_price_of_electricity_tells_its_branches_apart(factors, news):
    futures = [
        future(f"f{n}", 1 / len(factors), energy_price_factor=[1, each]) for n, each in enumerate(factors)
    ]
    plan = best(over(paper([10, 20], sites=hall(electricity_price_per_kwh=0.08)), *futures))
    for branch, words in zip(triggers.branches(plan), news, strict=True):
        assert f"{words} in 2027-Q2" in branch.news
