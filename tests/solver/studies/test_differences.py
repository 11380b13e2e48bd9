"""A difference that the gaps hide is "not settled", with its range. A proven 0 is "no difference"."""

from fleetplan import solver, v1
from fleetplan.report import text_of
from fleetplan.report.sections.studies import comparison, diff
from tests.support.problems import best, cloud, hall, message, paper, rack

# Two racks fit, and the other 30 GPUs are rented, for 67,700 in all.
_TIGHT = paper(50, sites=hall(it_power_kw=250), cloud_offers=cloud())


def _proven_within(gap, problem=_TIGHT):
    plan = best(problem)
    plan.summary.lower_bound -= gap
    plan.summary.absolute_gap, plan.summary.relative_gap = gap, gap / plan.summary.objective
    return plan


def _screen(response):
    return " ".join(text_of(response).split())


def _what_if(setting, gap):
    request = v1.RunWhatIfsRequest(
        problem=message(_TIGHT),
        plan=_proven_within(gap),
        what_ifs=[{"overlay": {"set": [setting]}}],
        thorough=True,
    )
    return _screen(solver.run_what_ifs(request))


def test_a_what_if():
    assert "not settled -$10 -$10 $0" in _what_if("systems[rack].unit_price-=5", gap=100)
    assert "no difference $0 $0 $0" in _what_if("sites[hall].it_power_kw+=1", gap=0)


def test_an_alternative():
    """The frugal rack costs 10 more, and two are bought."""
    systems = [rack(), rack(id="frugal", power_kw=90, unit_price=1010)]
    problem = _TIGHT | {"systems": systems}
    problem["workloads"] = [problem["workloads"][0] | {"throughput_per_gpu": {"rack": 1, "frugal": 1}}]
    request = v1.FindAlternativesRequest(
        problem=message(problem),
        plan=_proven_within(100, problem),
        goals=["ALTERNATIVE_GOAL_LEAST_POWER"],
        within=0.001,
        thorough=True,
    )
    screen = _screen(solver.find_alternatives(request))
    assert "Verdict Difference At least At most" in screen
    assert "Least power not settled +$20 $0 +$120" in screen


def test_a_diff():
    def headline(gap, problem):
        request = v1.DiffPlansRequest(before={"plan": _proven_within(gap)}, after={"plan": best(problem)})
        return diff.headline(solver.diff_plans(request).plan)

    cheaper = _TIGHT | {"systems": [rack(unit_price=990)]}
    assert headline(100, cheaper).endswith("not settled: the plans' gaps allow -$20 to +$80.")
    assert "settled" not in headline(19, cheaper)
    assert headline(0, _TIGHT | {"sites": [hall(it_power_kw=251)]}).endswith("no difference in cost.")


def test_a_comparison():
    request = v1.EvaluatePlanRequest(problem=message(_TIGHT), plan=best(_TIGHT), compare=True)
    plan = solver.evaluate_plan(request).plan
    assert comparison.verdict(plan).startswith(
        "There is no difference in cost between the best plan and your"
    )
    plan.evaluation.comparison[1].most_saving = 100
    assert "your plan. The saving is not settled: the bounds allow $0 to $100." in comparison.verdict(plan)


def test_a_backtest():
    def opening(lead, gap):
        results = [
            {"policy": 1, "objective": 1000},
            {"policy": 2, "objective": 1000 + lead, "relative_gap": gap},
        ]
        return _screen(v1.RunBacktestResponse(backtest={"results": results, "currency_code": "USD"}))

    assert "not settled: the gaps of their plans allow about -$10 to +$100." in opening(100, gap=0.1)
    assert "did best, by $100" in opening(100, gap=0.05)
    assert "no difference" in opening(0, gap=0)
