"""Workloads that change their model, lengths, limits or rates at a date."""

import pytest

from fleetplan import solver
from fleetplan.solver.inputs.sampling import fresh_scenarios
from fleetplan.v1 import DiffPlansRequest, RollProblemRequest, SampleFuturesRequest
from tests.support.problems import best, message, paper, resolved, rows, work

SLOWER = {"period": "2027-Q3", "throughput_per_gpu": {"rack": 0.5}}


def _chat(*changes, **fields):
    job = {"model": "llama3.1-8b", "input_tokens": 1000, "output_tokens": 200, "max_tpot_ms": 50}
    load = {"id": "chat", "inference": job, "demand": 100, "demand_unit": "DEMAND_UNIT_REQUESTS_PER_SECOND"}
    return paper(
        periods=4,
        systems={"id": "b200", "lead_time_months": 0},
        workloads=load | {"changes": list(changes)} | fields,
    )


def test_a_change_is_planned_as_two_rows_padded_with_zeros_would_be():
    plan = best(paper(periods=4, workloads=work(10, changes=[SLOWER])))
    assert sum(rows(plan.orders, "units")) == 2
    served = [(row.workload, row.gpus) for row in plan.allocations]
    assert served == [("work", 10)] * 2 + [("work from 2027-Q3", 20)] * 2


def test_each_change_keeps_what_it_leaves_unset_and_is_rated_anew():
    larger = {"period": "2027-Q2", "model": "llama3.3-70b"}
    faster = {"period": "2027-Q4", "min_tokens_per_second_per_user": 60}
    first, second, third = resolved(_chat(larger, faster, throughput_per_gpu={"b200": 1000})).workloads
    assert [list(row.demand) for row in (first, second, third)] == [
        [100, 0, 0, 0],
        [0, 100, 100, 0],
        [0, 0, 0, 100],
    ]
    assert (third.inference.model, third.inference.input_tokens, third.inference.max_tpot_ms) == (
        "llama3.3-70b",
        1000,
        0,
    )
    assert (
        1000
        == first.throughput_per_gpu["b200"]
        > second.throughput_per_gpu["b200"]
        > third.throughput_per_gpu["b200"]
    )


def test_growth_runs_through_a_change_and_only_the_last_part_goes_on_past_the_horizon():
    load = work(10, growth_per_year=15, later_demand=[500], changes=[SLOWER])
    before, after = resolved(paper(periods=4, workloads=load)).workloads
    assert (list(before.demand), list(after.demand)) == (
        pytest.approx([10, 20, 0, 0]),
        pytest.approx([0, 0, 40, 80]),
    )
    assert (list(before.later_demand), list(after.later_demand)) == ([], [500])


def test_a_resolved_problem_resolves_to_itself():
    filled = resolved(_chat({"period": "2027-Q2", "input_tokens": 4000}))
    assert resolved(filled) == filled


@pytest.mark.parametrize(
    "spread", [{"low_factor": 0.5, "high_factor": 2}, {"low_demand": 5, "high_demand": 20}]
)
def test_both_parts_share_the_surprises_of_demand(spread):
    def demands(load):
        uncertainty = {"demand_spreads": [{"workloads": ["work"]} | spread], "scenario_count": 3}
        problem = resolved(paper(periods=4, workloads=load) | {"uncertainty": uncertainty})
        return [
            [sum(each) for each in zip(*(row.demand for row in s.workloads), strict=True)]
            for s in fresh_scenarios(problem, [], 3)
        ]

    assert demands(work(10, changes=[SLOWER])) == demands(work(10))


def test_the_saved_scenarios_of_a_workload_that_changes_give_the_same_problem():
    uncertainty = {"demand_spreads": [{"growth_spread": 0.3}]}
    problem = paper(periods=4, workloads=work(10, peak_demand=15, changes=[SLOWER])) | {
        "uncertainty": uncertainty
    }
    saved = solver.sample_futures(SampleFuturesRequest(problem=message(problem))).problem
    assert resolved(saved).uncertainty.scenarios == resolved(problem).uncertainty.scenarios


def test_a_scenario_gives_the_demand_of_the_whole_workload():
    scenario = {"id": "high", "probability": 1, "workloads": [{"id": "work", "demand": 30}]}
    problem = paper(periods=4, workloads=work(10, changes=[SLOWER])) | {
        "uncertainty": {"scenarios": [scenario]}
    }
    (filled,) = resolved(problem).uncertainty.scenarios
    assert [list(row.demand) for row in filled.workloads] == [[30, 30, 0, 0], [0, 0, 30, 30]]


def test_once_a_roll_passes_a_change_it_holds_from_the_start():
    problem = message(_chat({"period": "2027-Q2", "model": "llama3.3-70b"}))
    rolled = solver.roll_problem(RollProblemRequest(problem=problem)).problem
    assert [(row.id, row.inference.model) for row in rolled.workloads] == [("chat", "llama3.3-70b")]
    assert not rolled.workloads[0].changes  # It would override whatever the planner sets next.


def test_a_change_that_comes_as_planned_is_no_news():
    problem = paper(workloads=work(20, changes=[SLOWER | {"period": "2027-Q2"}]), periods=3)
    first = best(problem)
    rolled = solver.roll_problem(RollProblemRequest(problem=message(problem), plan=first)).problem
    request = DiffPlansRequest(before={"plan": first}, after={"plan": best(rolled)})
    assert not solver.diff_plans(request).plan.diff.inputs


@pytest.mark.parametrize(
    ("changes", "code", "field"),
    [
        ([{"period": "2027-Q2"}], "MISSING", "changes[0]"),
        ([{"period": "soon", "input_tokens": 5}], "BAD_PERIOD", "changes[0].period"),
        ([{"period": "2027-Q2", "model": "nothing"}], "UNKNOWN_ID", "changes[0].model"),
        ([{"period": "2027-Q2", "input_tokens": 5}] * 2, "CONTRADICTION", "changes[1].period"),
        ([{"period": "2027-Q2", "max_tpot_ms": 0.01}], "TOO_SLOW", "changes[0]"),
    ],
)
def test_an_error_names_the_change(changes, code, field):
    errors = solver.validate(message(_chat(*changes))).errors
    assert rows(errors, "code", "field") == [(code, f"problem.workloads[0].{field}")]
