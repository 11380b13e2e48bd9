"""The questions, the accounts and the price of flexibility over scenarios, on problems worked on paper."""

import pytest

from fleetplan import solver, v1
from fleetplan.report import text_of
from fleetplan.solver.pipeline.prepare import prepare
from fleetplan.solver.pipeline.recheck import violations
from fleetplan.solver.studies.flexibility import worth_of
from fleetplan.solver.studies.shared.question import changed
from tests.support.futures import future, over
from tests.support.pricing import order
from tests.support.problems import LLAMA_CHAT, cloud, hall, message, paper, quote, rack, resolved, rows, work

HOURS = 2190
CALM, BOOM = future("calm", 0.75), future("boom", 0.25, [1, 3])
CHEAPER = v1.Verdict.VERDICT_CHEAPER


def asked(study, kind, problem, **fields):
    return study(message({"problem": problem, "options": {"relative_gap": 0}} | fields, kind))


def _with_big():
    """A boom's further 20 GPUs cost 10 less as one `big` than as two `rack`."""
    problem = paper([10, 10])
    problem["systems"].append(rack(id="big", gpus_per_unit=20, unit_price=1990, available_from="2027-Q2"))
    problem["workloads"][0]["throughput_per_gpu"]["big"] = 1
    return problem


def test_why_prices_a_limit_that_binds_in_one_scenario_and_a_system_that_none_orders():
    """Two racks fit, so the boom rents for its third."""
    problem = paper([10, 10], sites=hall(it_power_kw=200), cloud_offers=cloud())
    problem["systems"].append(rack(id="dear", unit_price=1500))
    problem["workloads"][0]["throughput_per_gpu"]["dear"] = 1
    reasons = asked(solver.explain_plan, v1.ExplainPlanRequest, over(problem, CALM, BOOM)).plan.reasons
    power, saved = reasons.marginal_values[0], 10 * HOURS - 1000
    assert (power.subject, power.variant.verdict) == ("hall", CHEAPER)
    assert (power.saving, power.estimated_saving) == pytest.approx((saved / 4, saved / 4))
    assert (power.variant.best_case_difference, power.variant.worst_case_difference) == (-saved, 0)
    (dear,) = reasons.passed_over
    assert (dear.subject, dear.variant.difference) == ("dear", 500)
    assert dear.break_even_price == pytest.approx(1000, abs=0.5)


@pytest.mark.parametrize(("chance", "listed"), [(0.25, True), (0.5, False)])
def test_why_forces_in_a_system_that_the_plan_is_unlikely_to_order(chance, listed):
    """Only a boom orders a `big`. In a calm it would cost 1,990, and stand idle."""
    problem = over(_with_big(), future("calm", 1 - chance), future("boom", chance, [1, 3]))
    passed_over = asked(solver.explain_plan, v1.ExplainPlanRequest, problem).plan.reasons.passed_over
    found = [
        (row.description, row.variant.difference, row.HasField("break_even_price")) for row in passed_over
    ]
    assert found == [("Order big whatever comes (now 25%)", 0.75 * 1990, False)] * listed


def test_why_puts_a_quote_that_no_scenario_takes_before_its_system_that_few_order():
    problem = over(_with_big() | {"quotes": [quote(system="big", unit_price=2500)]}, CALM, BOOM)
    passed_over = asked(solver.explain_plan, v1.ExplainPlanRequest, problem).plan.reasons.passed_over
    assert [(row.subject, row.HasField("break_even_price")) for row in passed_over] == [
        ("acme", True),
        ("big", False),
    ]


def test_an_alternative_is_an_audited_plan_over_the_same_scenarios():
    """`lean` costs 1% more, for half the power. The last cap tried is 74%, so a boom keeps one `rack`."""
    problem = paper([10, 10])
    problem["systems"].append(rack(id="lean", unit_price=1010, power_kw=50))
    problem["workloads"][0]["throughput_per_gpu"]["lean"] = 1
    problem = over(problem, CALM, BOOM)
    goals = ["ALTERNATIVE_GOAL_LEAST_POWER", "ALTERNATIVE_GOAL_LEAST_CAPEX"]
    answer = asked(solver.find_alternatives, v1.FindAlternativesRequest, problem, goals=goals)
    power, capex = answer.plan.alternatives
    assert (power.base_value, power.value, power.variant.difference) == (150, 87.5, 12.5)
    assert not capex.HasField("value")
    assert not list(violations(resolved(problem), answer.variants[0]))


def test_an_alternative_is_found_where_only_a_small_cut_costs_little_enough():
    """Of 20 racks, one may be rented in its first quarter for $300, and two would pass 2% of $20,000."""
    offer = cloud(price_per_gpu_hour=30 / HOURS)
    problem = paper([200] * 8, sites=hall(it_power_kw=9000), cloud_offers=offer)
    problem = over(problem, future("one", 0.5), future("other", 0.5, [1] * 7 + [0.99]))
    goals = ["ALTERNATIVE_GOAL_LATEST_COMMITMENT"]
    (row,) = asked(
        solver.find_alternatives, v1.FindAlternativesRequest, problem, goals=goals
    ).plan.alternatives
    assert (row.base_value, row.value, row.variant.difference) == (20_000, 19_000, 300)


def test_an_alternative_drops_a_system_that_only_one_scenario_orders():
    goals = ["ALTERNATIVE_GOAL_FEWEST_SYSTEMS"]
    answer = asked(
        solver.find_alternatives, v1.FindAlternativesRequest, over(_with_big(), CALM, BOOM), goals=goals
    )
    (row,) = answer.plan.alternatives
    assert (row.base_value, row.value, row.variant.difference) == (2, 1, 2.5)


def test_a_comparison_has_means_and_ranges_and_holds_only_what_a_given_plan_signs_now():
    problem = over(paper([10, 10], cloud_offers=cloud()), CALM, BOOM)
    given = {"orders": [order(2), order(5, "2027-Q2")]}
    plan = asked(solver.evaluate_plan, v1.EvaluatePlanRequest, problem, plan=given, compare=True).plan
    best, own, renting, *_ = plan.evaluation.comparison
    assert rows([best, own, renting], "npv_cost") == [1500, 2250, 25 * HOURS]
    assert (renting.npv_costs.least, renting.npv_costs.most) == (20 * HOURS, 40 * HOURS)
    assert (own.saving, "PLAN_REMADE" in rows(plan.warnings, "code")) == (750, True)


def test_a_comparison_tells_what_each_way_does_in_any_scenario():
    """The hall holds one rack, so only a boom needs the annex."""
    sites = [hall(it_power_kw=100), hall(id="annex", build={"cost": 50, "lead_time_months": 0})]
    problem = over(paper([10, 10], sites=sites, cloud_offers=cloud()), CALM, BOOM)
    plan = asked(solver.evaluate_plan, v1.EvaluatePlanRequest, problem, compare=True).plan
    assert rows(plan.evaluation.comparison[:2], "description") == [
        "Orders 1 to 3 x rack. Builds annex in some scenarios.",
        "Orders nothing. Rents up to 30 GPUs.",
    ]


def test_a_way_to_plan_that_fails_in_one_scenario_is_infeasible():
    problem = over(paper([10, 10], cloud_offers=cloud(max_gpus=10)), CALM, BOOM)
    plan = asked(solver.evaluate_plan, v1.EvaluatePlanRequest, problem, compare=True).plan
    renting = plan.evaluation.comparison[1]
    assert (renting.infeasible, "in every scenario" in renting.description) == (True, True)


@pytest.mark.parametrize("revenue", [1, 0])
def test_the_accounts_are_means_that_still_tie_and_have_ranges(revenue):
    """Renting costs 1 a GPU-hour too, so both bases give the same NPV."""
    load = work([10, 10], revenue_per_demand_hour=revenue or None)
    problem = over(paper(periods=2, workloads=load, cloud_offers=cloud()), CALM, BOOM)
    answer = asked(solver.report_accounts, v1.ReportAccountsRequest, problem)
    accounts = answer.plan.accounts
    (year,) = accounts.years
    assert (year.capex, year.revenue, accounts.returns.npv) == (1500, revenue * 25 * HOURS, 25 * HOURS - 1500)
    assert year.additions - year.depreciation == pytest.approx(year.closing_book_value, abs=0.02)
    assert rows(accounts.assets, "in_service_since", "cost") == [("2027-Q1", 1000), ("2027-Q2", 500)]
    assert rows(accounts.ranges[:1], "figure", "least", "most") == [("capex", 1000, 3000)]
    assert "means over the scenarios" in text_of(answer)


def flexibility(problem):
    plan = asked(solver.price_flexibility, v1.PriceFlexibilityRequest, problem).plan
    return {row.description: row for row in plan.flexibility.values}


def test_the_right_to_cancel_and_a_shorter_lead_time_each_save_the_racks_that_only_a_boom_needs():
    problem = paper([0, 10], systems=rack(lead_time_months=3))
    values = flexibility(over(problem, CALM, BOOM))
    assert list(values) == ["The right to defer or cancel rack", "A lead time of 0 months for rack, not 3"]
    for row in values.values():
        assert (row.saving, row.estimated_saving, row.variant.verdict) == (1500, 1500, CHEAPER)
        assert (row.variant.best_case_difference, row.variant.worst_case_difference) == (-2000, 0)


def test_the_right_to_cancel_is_worth_nothing_if_no_news_comes_before_an_order_is_due():
    problem = paper([0, 10, 10], systems=rack(lead_time_months=3), cloud_offers=cloud())
    values = flexibility(
        over(problem, future("calm", 0.5), future("boom", 0.5, [1, 1, 3]), review_periods=["2027-Q3"])
    )
    assert values["The right to defer or cancel rack"].saving == 0


def test_a_shorter_cloud_term_saves_the_rent_of_a_slump():
    problem = paper([10, 10], sites=[], cloud_offers=cloud(term_months=6))
    (row,) = flexibility(over(problem, future("calm", 0.5), future("slump", 0.5, [1, 0]))).values()
    assert (row.saving, list(row.set)) == (5 * HOURS, ["cloud_offers[cloud].term_months=3"])


@pytest.mark.thorough
def test_measuring_first_saves_what_is_bought_in_case_the_estimate_is_too_high():
    chat = LLAMA_CHAT
    problem = paper(
        systems={"id": "b200", "lead_time_months": 0}, sites=hall(it_power_kw=9000), workloads=chat
    )
    (row,) = flexibility(over(problem, future("sure", 1))).values()
    blind = solver.plan(message(problem | {"uncertainty": {"estimate_risk": True, "scenario_count": 12}}))
    knowing = 0
    for scenario in blind.provenance.problem.uncertainty.scenarios:
        slower = chat | {"demand": chat["demand"] / scenario.rates[0].throughput_factor}
        knowing += (
            scenario.probability * solver.plan(message(problem | {"workloads": [slower]})).summary.objective
        )
    assert row.saving == pytest.approx(blind.summary.objective - knowing, rel=0.05)
    assert row.variant.verdict == CHEAPER


def test_a_saving_that_is_not_settled_ranks_only_by_its_estimate():
    settled = v1.MarginalValue(saving=5, variant={"verdict": CHEAPER})
    unsettled = v1.MarginalValue(saving=9, estimated_saving=2, variant={"verdict": v1.Verdict.VERDICT_TIE})
    assert (worth_of(settled), worth_of(unsettled)) == (5, 2)


def test_flexibility_needs_uncertainty():
    with pytest.raises(v1.InvalidInputError, match="only if the forecast may be wrong"):
        flexibility(paper())


@pytest.mark.parametrize("cap", [None, 100])
def test_why_raises_a_cloud_cap_that_a_scenario_sets(cap):
    """The squeeze can rent 10 of its 11 GPUs, so it buys a rack for 30,000. One more GPU would spare that."""
    problem = paper(11, systems=rack(unit_price=30_000), cloud_offers=cloud(max_gpus=cap))
    problem["horizon"]["periods"], problem["workloads"][0]["demand"] = 2, [0, 11]
    squeeze = future("squeeze", 0.5, cloud_offers=[{"id": "cloud", "max_gpus": [10]}])
    request = over(problem, future("calm", 0.5), squeeze)
    values = asked(solver.explain_plan, v1.ExplainPlanRequest, request).plan.reasons.marginal_values
    (value,) = (row for row in values if row.subject == "cloud")
    assert value.saving == pytest.approx((30_000 + HOURS - 11 * HOURS) / 2)


def test_a_question_keeps_what_typed_decisions_sign_now():
    problem = over(paper([10, 10]), CALM, BOOM)
    answer = asked(solver.explain_plan, v1.ExplainPlanRequest, problem, plan={"orders": [order(5)]})
    assert rows(answer.plan.orders, "units") == [5]


def test_a_what_if_on_a_lead_time_is_planned_over_the_same_scenarios():
    """The tree would branch otherwise if the delay could show before its first review."""
    problem = paper([100] * 12, systems=rack(lead_time_months=12), sites=hall(it_power_kw=1e4))
    problem |= {"cloud_offers": [cloud()], "uncertainty": {"demand_spreads": [{"growth_spread": 0.2}]}}
    problem["uncertainty"]["delay_risks"] = [{"system": "rack", "probability": 0.3, "months": 6}]
    base = prepare(message(problem), None, solver.get_catalog())
    overlay = v1.Overlay(set=["systems[rack].lead_time_months=9"])
    variant = changed(message(problem), overlay, base, solver.get_catalog())
    assert variant.problem.systems[0].lead_time_months == 9
    assert variant.problem.uncertainty == base.problem.uncertainty
