"""Why, alternatives and what-ifs, on problems that can be solved on paper and on random ones."""

import math
import threading

import pytest

from benchmarks.problems import generate
from fleetplan import solver
from fleetplan.schema.overlays import overlaid
from fleetplan.solver import explain_plan, find_alternatives, run_what_ifs
from fleetplan.solver.audit import audit
from fleetplan.solver.highs import in_own_thread
from fleetplan.solver.inputs.resolve.inputs import Inputs
from fleetplan.solver.model import formulate
from fleetplan.solver.pipeline.prepare import prepare
from fleetplan.solver.pipeline.solve import solve
from fleetplan.solver.pipeline.start import Start, columns_near
from fleetplan.solver.search import QUICK_EFFORT, Clock
from fleetplan.solver.search.warm_start import complete_decisions
from fleetplan.solver.studies.shared.containment import never_cheaper
from fleetplan.v1 import (
    ExplainPlanRequest,
    FindAlternativesRequest,
    InvalidInputError,
    Overlay,
    PlanView,
    RunWhatIfsRequest,
    SolveOptions,
    StopReason,
    Verdict,
)
from tests.support.deals import deal_problem
from tests.support.generate import tiny
from tests.support.problems import (
    REMAINING_LIFE,
    best,
    budget,
    cloud,
    hall,
    message,
    paper,
    quote,
    rack,
    resolved,
    work,
)
from tests.support.thorough import first

TIE, CHEAPER, DEARER = Verdict.VERDICT_TIE, Verdict.VERDICT_CHEAPER, Verdict.VERDICT_DEARER
# Two racks fit, and the other 30 GPUs are rented. A rack in their place saves 21,900 - 1,000.
_TIGHT = paper(50, sites=hall(it_power_kw=250), cloud_offers=cloud())
_RACK_SAVES = 20_900


def _fill(problem):
    return solver.validate(problem).resolved_problem


def _why(problem, **fields):
    return explain_plan(ExplainPlanRequest(problem=message(problem), **fields)).plan


def _what_if(problem, *settings, cancel=None, **fields):
    what_ifs = [{"overlay": {"set": each.split()}} for each in settings]
    request = RunWhatIfsRequest(problem=message(problem), what_ifs=what_ifs, **fields)
    return run_what_ifs(request, cancel=cancel)


def _told(variant):
    return variant.verdict, variant.difference, variant.least_difference, variant.greatest_difference


def _exactly(amount):
    return TIE if not amount else DEARER if amount > 0 else CHEAPER, amount, amount, amount


def test_a_megawatt_is_worth_the_whole_racks_that_it_adds_and_not_what_fractions_promise():
    (value,) = _why(_TIGHT).reasons.marginal_values
    assert (value.set, value.saving) == (["sites[hall].it_power_kw+=1000"], 3 * _RACK_SAVES)
    assert value.estimated_saving == 2.5 * _RACK_SAVES
    assert _told(value.variant) == _exactly(-3 * _RACK_SAVES)


@pytest.mark.thorough
def test_a_site_that_lacks_power_and_racks_gains_only_from_both():
    problem = _TIGHT | {"sites": [hall(it_power_kw=200, rack_positions=2)]}
    assert [(len(row.set), row.saving) for row in _why(problem).reasons.marginal_values] == [
        (2, 3 * _RACK_SAVES),
        (1, 0),
        (1, 0),
    ]


@pytest.mark.thorough
def test_limits_past_the_number_to_confirm_get_estimates_alone():
    problem = paper(50, systems=rack(max_deliveries=2), cloud_offers=cloud(), finance=budget(9000))
    top, *rest = _why(problem, max_confirmed=1).reasons.marginal_values
    assert (top.set, top.saving) == (["systems[rack].max_deliveries+=1"], _RACK_SAVES)
    assert [(row.HasField("saving"), row.HasField("estimated_saving")) for row in rest] == [(False, True)] * 2


@pytest.mark.thorough
@pytest.mark.parametrize("thorough", [False, True])
def test_a_large_problem_is_solved_again_only_for_limits_that_may_matter(thorough):
    # Each month's 50 GPUs take five racks. Two fit, and the budget is far more than they cost.
    problem = paper(
        50,
        periods=60,
        start="2027-01",
        sites=hall(it_power_kw=250),
        cloud_offers=cloud(),
        finance=budget(1e6),
    )
    values = _why(problem, thorough=thorough).reasons.marginal_values
    assert [(row.subject == "hall", row.HasField("saving")) for row in values] == [
        (True, True),
        (False, thorough),
    ]


@pytest.mark.thorough
def test_what_is_passed_over_has_the_cost_of_forcing_it_and_a_price_that_would_do():
    problem = paper(
        systems=[rack(), rack(id="dear", unit_price=1600)],
        sites=[hall(), hall(id="new", electricity_price_per_kwh=0.001, build={"cost": 300})],
        workloads=work(20, throughput_per_gpu={"rack": 1, "dear": 1}),
    )
    dear, new = _why(problem).reasons.passed_over
    assert (dear.subject, _told(dear.variant), dear.break_even_price) == ("dear", _exactly(600), 1000)
    assert (new.subject, _told(new.variant)) == ("new", _exactly(300))
    assert not new.HasField("break_even_price")


def test_the_break_even_price_is_that_of_the_best_quantity_and_not_of_one_unit():
    """Three racks cost 3,000. One large one needs two racks beside it, and two need none."""
    problem = paper(
        systems=[rack(), rack(id="large", gpus_per_unit=15, unit_price=2500)],
        workloads=work(30, throughput_per_gpu={"rack": 1, "large": 1}),
    )
    (large,) = _why(problem).reasons.passed_over
    assert large.variant.difference == 2500 + 2000 - 3000
    assert large.break_even_price == 1500  # Two of them. One alone would have to cost 1,000.


def test_each_alternative_is_the_best_at_its_goal_within_the_cost():
    """Three racks and a small one cost 3,600. A rented GPU costs 131.40, and the cap is 3,960."""
    problem = paper(
        systems=[rack(), rack(id="small", gpus_per_unit=5, unit_price=600, power_kw=10)],
        cloud_offers=cloud(price_per_gpu_hour=0.06),
        workloads=work(35, throughput_per_gpu={"rack": 1, "small": 1}),
    )
    found = find_alternatives(FindAlternativesRequest(problem=message(problem), within=0.1))
    capex, power, _, kinds = found.plan.alternatives
    assert (capex.base_value, capex.value, capex.variant.difference) == (3600, 2600, 314)
    assert (power.base_value, power.value, power.variant.difference) == (310, 210, 314)
    assert (kinds.base_value, kinds.value, kinds.variant.difference) == (2, 1, 57)
    assert [plan.summary.objective for plan in found.variants] == pytest.approx([3914, 3914, 3914, 3657])
    assert not any(audit(resolved(problem), plan) for plan in found.variants)


@pytest.mark.thorough
def test_the_latest_commitment_rents_first_and_a_plan_that_does_not_differ_is_not_offered():
    problem = paper([10] * 4, cloud_offers=cloud(price_per_gpu_hour=0.02))
    request = FindAlternativesRequest(problem=message(problem), within=0.5)
    found = find_alternatives(request)
    assert [row.HasField("variant") for row in found.plan.alternatives] == [False, False, True, False]
    assert [order.order_period for order in found.variants[2].orders] == ["2027-Q2"]


def test_what_ifs_and_sweeps_stand_beside_the_base():
    sweep = {"name": "Demand", "setting": "workloads[*].demand*=", "values": ["0.8", "1"]}
    found = _what_if(_TIGHT, "systems[rack].unit_price+=5", "cloud_offers=null", sweeps=[sweep])
    dearer, infeasible, less, same = found.plan.what_ifs
    assert [_told(row.variant) for row in (dearer, less, same)] == [
        _exactly(10),
        _exactly(-21_900),
        _exactly(0),
    ]
    assert (less.name, less.sweep) == ("Demand x0.8", "Demand")
    assert infeasible.variant.verdict == Verdict.VERDICT_INFEASIBLE
    assert "work cannot be served" in infeasible.variant.description
    assert [plan.summary.objective for plan in found.variants] == [67_710, 0, 45_800, 67_700]


@pytest.mark.parametrize(
    ("quotes", "names"),
    [([], {"Unit prices"}), (quote(unit_price=900), {"Unquoted prices", "Quoted prices"})],
)
def test_the_usual_sweeps_say_which_prices_they_change(quotes, names):
    sweeps = {row.sweep for row in _what_if(paper(quotes=quotes)).plan.what_ifs}
    assert {name for name in sweeps if name.endswith("prices")} == names


def test_late_racks_cost_more_when_the_order_is_already_signed():
    problem = paper([10, 10], cloud_offers=cloud(), systems=[rack(), rack(id="dear", unit_price=1500)])
    problem["workloads"] = [work([10, 10], throughput_per_gpu={"rack": 1, "dear": 1})]
    free, held = (_what_if(problem, "systems[rack].delivery_delay_months=3", hold_periods=n) for n in (0, 1))
    assert (free.plan.what_ifs[0].variant.difference, held.plan.what_ifs[0].variant.difference) == (
        500,
        21_900,
    )
    assert [each.plan.what_ifs[0].variant.same_commitments for each in (free, held)] == [False, True]


@pytest.mark.parametrize("setting", ["sites[hall].it_power_kw=100", "systems[rack].orderable=false"])
def test_a_change_that_breaks_what_is_held_is_infeasible(setting):
    (row,) = _what_if(_TIGHT, setting, hold_periods=1).plan.what_ifs
    assert (row.variant.verdict, "held" in row.variant.description) == (Verdict.VERDICT_INFEASIBLE, True)


@pytest.mark.thorough
def test_a_what_if_can_mend_an_infeasible_base():
    (row,) = _what_if(paper(50, sites=hall(it_power_kw=250)), "sites[hall].it_power_kw*=2").plan.what_ifs
    assert (row.variant.verdict, row.variant.npv_cost) == (Verdict.VERDICT_FEASIBLE, 5000)


def _stopped_early(problem):
    """A sound plan for the problem that rents everything, with no better proof than it deserves."""
    prepared = prepare(message(problem), SolveOptions(relative_gap=1), solver.get_catalog())
    return solve(prepared, start=Start(best(problem | {"sites": []})))


def test_a_weak_base_plan_is_kept_but_its_slack_is_not_sold_as_a_saving():
    weak = _stopped_early(_TIGHT)
    assert not weak.orders
    plan = _what_if(_TIGHT, "sites[hall].it_power_kw+=1", plan=weak).plan
    assert (plan.summary, _told(plan.what_ifs[0].variant)) == (weak.summary, _exactly(0))
    assert "$41,800 less" in next(row.description for row in plan.warnings if row.code == "CHEAPER_PLAN")


def test_a_difference_inside_the_gaps_is_not_settled():
    """The base is proven within 100, so a saving of 10 may have been there already, but not one of 200."""
    plan = best(_TIGHT)
    plan.summary.lower_bound, plan.summary.absolute_gap, plan.summary.relative_gap = 67_600, 100, 100 / 67_700
    cuts = [f"systems[rack].unit_price-={cut}" for cut in (5, 100)]
    small, large = _what_if(
        _TIGHT, *cuts, plan=plan, thorough=True, options={"relative_gap": 0.002}
    ).plan.what_ifs
    assert _told(small.variant) == (TIE, -10, -10, 0)
    assert _told(large.variant) == (CHEAPER, -200, -200, -190)  # The first has lifted the base's bound.


def test_the_proof_of_a_plan_for_another_problem_is_not_believed():
    """The same decisions cost the same in the larger hall, where they are far from the best."""
    plan = _why(_TIGHT | {"sites": [hall()]}, plan=best(_TIGHT))
    assert plan.summary.objective == 5000
    assert "PLAN_REMADE" in [row.code for row in plan.warnings]


@pytest.mark.thorough
def test_studies_chain_even_in_the_basic_view():
    options = SolveOptions(view=PlanView.PLAN_VIEW_BASIC)
    plan = _what_if(
        _TIGHT, "sites[hall].it_power_kw=300", plan=_why(_TIGHT, options=options), options=options
    ).plan
    assert (len(plan.reasons.marginal_values), len(plan.what_ifs), len(plan.ledger)) == (1, 1, 0)


def test_a_stopped_study_still_answers():
    cancel = threading.Event()
    cancel.set()
    (row,) = _what_if(_TIGHT, "cloud_offers=null", plan=best(_TIGHT), cancel=cancel).plan.what_ifs
    assert row.variant.verdict == Verdict.VERDICT_UNKNOWN


def test_every_fault_of_every_what_if_comes_at_once():
    with pytest.raises(InvalidInputError) as refused:
        _what_if(_TIGHT, "sites[hal].region=x", "sites[hall].it_power_kw-=900", "currency_code=EUR")
    fields = [row.field for row in refused.value.errors]
    assert fields == ["what_ifs[0].overlay.set[0]", "what_ifs[1].overlay", "what_ifs[2].overlay"]
    assert refused.value.errors[1].description.startswith("sites[hall].it_power_kw")


@pytest.mark.parametrize(
    ("study", "request_"),
    [
        (explain_plan, ExplainPlanRequest(max_confirmed=-1)),
        (find_alternatives, FindAlternativesRequest(within=math.nan)),
        (find_alternatives, FindAlternativesRequest(goals=[9])),
        (run_what_ifs, RunWhatIfsRequest(hold_periods=2)),
        (run_what_ifs, RunWhatIfsRequest(sweeps=[{"setting": "policy.spike_buffer", "values": ["1"]}])),
    ],
)
def test_a_bad_request_is_refused_by_its_field(study, request_):
    field = request_.ListFields()[0][0].name
    with pytest.raises(InvalidInputError, match=f"^{field}"):
        study(type(request_)(problem=message(_TIGHT), **{field: getattr(request_, field)}))


@pytest.mark.thorough
def test_a_start_is_kept_where_it_is_as_good_as_any_other():
    problem = paper(sites=[hall(), hall(id="twin")])
    prepared = prepare(message(problem), None, solver.get_catalog())
    for site in ("hall", "twin"):
        start = Start(best(paper(sites=[hall(id=site), hall(id="gone", it_power_kw=0)])))
        assert [order.site for order in solve(prepared, start=start).orders] == [site]


_CHANGES = (
    "workloads[*].demand*=1.3",
    "sites[*].electricity_price_per_kwh*=1.5",
    "systems[*].unit_price*=0.7",
    "cloud_offers[*].price_per_gpu_hour*=1.2",
    "systems[*].delivery_delay_months+=3",
)


@pytest.mark.parametrize("seed", first(2, range(9)))
def test_a_plan_that_is_a_start_keeps_its_cost_whatever_its_tail_builds(seed):
    candidate = hall(id="new", build={"cost": 5000, "service_life_months": 24})
    growing = paper(
        sites=[hall(it_power_kw=100), candidate],
        workloads=work(later_demand=[30]),
        cloud_offers=cloud(),
        finance={"terminal_value": REMAINING_LIFE},
    )
    problem = message(deal_problem(seed, periods=3) if seed else growing)
    plan, formulation = best(problem), formulate(Inputs(_fill(problem)))
    assert seed or plan.tail.builds
    x = in_own_thread(complete_decisions, formulation.matrix, columns_near(formulation, plan), Clock())
    assert formulation.matrix.cost @ x == pytest.approx(plan.summary.objective, rel=1e-5)


def _optimum(problem):
    plan = solver.plan(problem, SolveOptions(relative_gap=0))
    return plan.summary.objective if plan.HasField("summary") else math.inf


@pytest.mark.parametrize("seed", first(0, range(6)))
def test_the_true_difference_lies_in_the_range_given(seed):
    problem = message(deal_problem(seed, periods=3))
    what_ifs = [{"overlay": {"set": [setting]}} for setting in _CHANGES[seed % 2 :: 2]]
    options = SolveOptions(relative_gap=0.1)
    request = RunWhatIfsRequest(problem=problem, what_ifs=what_ifs, options=options, thorough=seed % 3 == 0)
    base = _optimum(problem)
    for what_if, row in zip(request.what_ifs, run_what_ifs(request).plan.what_ifs, strict=True):
        changed, variant = _optimum(overlaid(problem, what_if.overlay, _fill)), row.variant
        assert (variant.verdict == Verdict.VERDICT_INFEASIBLE) == (changed == math.inf)
        if math.isfinite(changed - base):
            slack = 0.02 + 2e-6 * abs(base)
            assert variant.least_difference - slack <= changed - base <= variant.greatest_difference + slack


@pytest.mark.parametrize("seed", first(0, range(10)))
def test_each_reason_and_alternative_holds_when_it_is_planned_afresh(seed):
    problem = message(deal_problem(seed, periods=3))
    plan = explain_plan(ExplainPlanRequest(problem=problem, max_confirmed=3)).plan
    base = _optimum(problem)
    slack = 0.02 + 2e-6 * abs(base)
    for value in plan.reasons.marginal_values:
        changed = overlaid(problem, Overlay(set=value.set), _fill)
        assert not solver.validate(changed).errors
        if value.HasField("saving"):
            variant = value.variant
            difference = _optimum(changed) - base + variant.later_difference
            assert variant.least_difference - slack <= difference <= variant.greatest_difference + slack
    found = find_alternatives(FindAlternativesRequest(problem=problem, plan=plan, within=0.1))
    for row, other in zip(found.plan.alternatives, found.variants, strict=True):
        if row.HasField("variant"):
            assert row.value < row.base_value
            assert (
                other.summary.objective <= plan.summary.objective + 0.1 * abs(plan.summary.objective) + slack
            )
            assert not audit(_fill(problem), other)


@pytest.mark.parametrize(
    ("setting", "expected"),
    [
        ("sites[hall].it_power_kw-=100", (True, False)),
        ("systems[rack].unit_price*=4096", (True, False)),
        ("finance.budgets[0].amount+=1", (False, True)),
        ("cloud_offers[cloud].max_gpus=5", (True, False)),
        ("sites[hall].it_power_kw*=1", (True, True)),
        ("sites[hall].it_power_kw-=100 systems[rack].unit_price-=1", (False, False)),
        ("systems[rack].gpus_per_unit+=1 cloud_offers[cloud].price_per_gpu_hour+=1", (False, False)),
    ],
)
def test_a_bound_passes_only_to_a_problem_that_can_never_be_cheaper(setting, expected):
    problem = message(_TIGHT | {"finance": _TIGHT["finance"] | budget(1500)})
    base, changed = (
        formulate(Inputs(_fill(each)))
        for each in (problem, overlaid(problem, Overlay(set=setting.split()), _fill))
    )
    assert (never_cheaper(changed, base), never_cheaper(base, changed)) == expected


@pytest.mark.thorough
def test_a_quick_search_of_a_large_problem_ends_early_with_a_true_gap_and_no_worse_a_plan():
    problem = generate("medium", 1)
    base = solver.plan(problem, SolveOptions(relative_gap=0.01))
    prepared = prepare(problem, SolveOptions(relative_gap=0), solver.get_catalog())
    quick = solve(prepared, start=Start(base, effort=QUICK_EFFORT))
    assert quick.stop_reason == StopReason.STOP_REASON_WORK_LIMIT
    assert quick.summary.lower_bound < quick.summary.objective <= base.summary.objective * (1 + 1e-9)


@pytest.mark.thorough
def test_a_what_if_weighs_every_scenario():
    futures = [
        {"id": name, "probability": 0.5, "demand_factor": factor} for name, factor in (("a", 1), ("b", 2))
    ]
    problem = _TIGHT | {"uncertainty": {"scenarios": futures}}
    (row,) = _what_if(problem, "cloud_offers[cloud].price_per_gpu_hour*=2", plan=best(problem)).plan.what_ifs
    assert (row.variant.verdict, row.variant.difference) == (DEARER, (30 + 80) / 2 * 2190)
    assert (row.variant.best_case_difference, row.variant.worst_case_difference) == (30 * 2190, 80 * 2190)
    assert row.variant.description.startswith("In the scenario b: ")


@pytest.mark.thorough
@pytest.mark.parametrize("backend", ["scip", "pyomo:highs"])
def test_other_back_ends_give_the_same_reasons(backend):
    assert _why(_TIGHT, options={"backend": backend}).reasons == _why(_TIGHT).reasons


# One rack fits, and 10 GPUs are rented. Another saves 87,600 - 200 in the one year, and in the five after it.
_LASTING = paper(
    20,
    start="2027",
    sites=hall(it_power_kw=100),
    cloud_offers=cloud(),
    finance={"terminal_value": REMAINING_LIFE},
)


def test_a_change_of_limits_counts_the_years_after_the_horizon_and_a_change_of_demand_does_not():
    more, less, busier = _what_if(
        _LASTING, "sites[hall].it_power_kw=200", "sites[hall].it_power_kw=50", "workloads[work].demand=21"
    ).plan.what_ifs
    assert (_told(more.variant), more.variant.later_difference) == (_exactly(-6 * 87_400), -5 * 87_400)
    assert _told(less.variant) == _exactly((1 + 5 / 2) * 87_400)  # Half a rack counts after the horizon.
    assert (_told(busier.variant), busier.variant.later_difference) == (_exactly(8760), 0)


def test_over_scenarios_the_years_after_the_horizon_count_by_their_chances():
    # With half the demand the hall is large enough already, so more power saves that tail nothing.
    scenarios = [
        {"id": "full", "probability": 0.25},
        {"id": "half", "probability": 0.75, "demand_factor": 0.5},
    ]
    problem = _LASTING | {"uncertainty": {"scenarios": scenarios}}
    (more,) = _what_if(problem, "sites[hall].it_power_kw=200").plan.what_ifs
    assert more.variant.later_difference == 0.25 * -5 * 87_400


def test_each_later_demand_is_compared_over_the_later_years():
    stated = [f"workloads[work].later_demand=[{gpus}]" for gpus in (15, 21, 30)]
    differences = [row.variant.difference for row in _what_if(_LASTING, *stated).plan.what_ifs]
    assert differences == pytest.approx([5 * 8760 * more for more in (-5, 1, 10)])


def test_the_worth_of_a_limit_and_its_estimate_count_those_years_too():
    (value,) = _why(_LASTING).reasons.marginal_values
    assert (value.saving, value.estimated_saving) == pytest.approx([6 * 87_400] * 2)


def test_a_new_site_is_compared_over_all_the_years_that_it_lasts():
    site = hall(id="new", it_power_kw=100, build={"cost": 1000, "service_life_months": 120})
    request = RunWhatIfsRequest(
        problem=message(_LASTING), what_ifs=[{"overlay": {"problem": message({"sites": [site]})}}]
    )
    variant = run_what_ifs(request).plan.what_ifs[0].variant
    assert (variant.verdict, variant.difference) == (CHEAPER, pytest.approx(-11 * (87_400 - 100)))


@pytest.mark.parametrize("seed", first(3, range(12)))
def test_more_power_is_never_dearer_whatever_is_left(seed):
    problem = tiny(seed)
    limit = next(name for name in ("it_power_kw", "facility_power_kw") if name in problem["sites"][0])
    variant = _what_if(problem, f"sites[hall-0].{limit}*=2").plan.what_ifs[0].variant
    assert variant.verdict != DEARER


def test_more_demand_for_a_spare_unit_is_not_called_cheaper():
    # The rack is bought either way. After its four years more, the fifth takes 0.2 more of a rack, at 200.
    problem = paper(5, start="2027", finance={"terminal_value": REMAINING_LIFE})
    answer = _what_if(problem, "workloads[work].demand=7")
    assert answer.variants[0].summary.objective < answer.plan.summary.objective
    assert _told(answer.plan.what_ifs[0].variant) == _exactly(40)


def test_all_rows_count_the_tail_if_one_has_to():
    # The rack costs 1,000 more. Half of it has work for four later years, which saves 400 more. In the
    # fifth, half a rack costs 100 more.
    problem = paper(5, start="2027", finance={"terminal_value": REMAINING_LIFE})
    (alone,) = _what_if(problem, "systems[rack].unit_price*=2").plan.what_ifs
    assert (alone.variant.difference, alone.variant.later_difference) == (600, 0)
    dearer, busier = _what_if(
        problem, "systems[rack].unit_price*=2", "workloads[work].demand=7"
    ).plan.what_ifs
    assert _told(busier.variant) == _exactly(40)
    assert _told(dearer.variant) == _exactly(1000 + 0.5 * 200)


def test_a_what_if_gives_its_years_and_the_capital_that_lower_demand_strands():
    """Three racks are signed and written down over five years. A third less demand idles one."""
    problem = paper([30, 30], start="2027", workloads=work(30, revenue_per_demand_hour=0.01))
    lower = {"overlay": {"set": ["workloads[work].demand=20"]}}
    request = RunWhatIfsRequest(problem=message(problem), what_ifs=[lower], hold_periods=1)
    (result,) = run_what_ifs(request).plan.what_ifs
    first = result.years[0]
    assert (first.year, first.capex, first.cash_flow, first.net_income) == ("2027", 3000, -1248, 1152)
    assert (first.capex_change, first.cash_flow_change, first.net_income_change) == (0, -876, -876)
    assert (len(result.years), result.stranded_capital) == (2, 1000)


def test_a_what_if_says_when_residual_value_hides_most_of_what_it_saves():
    problem = message(paper(20, finance={"terminal_value": REMAINING_LIFE}))
    request = RunWhatIfsRequest(problem=problem, what_ifs=[{"overlay": {"set": ["workloads[*].demand=10"]}}])
    (result,) = run_what_ifs(request).plan.what_ifs
    assert result.variant.difference == pytest.approx(-50)
    assert "net of $950 less residual value" in result.variant.description
