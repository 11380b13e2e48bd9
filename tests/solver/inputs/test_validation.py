"""Bad values are refused all at once, each with its path and a remedy."""

import copy
from math import inf, nan

import pytest

from fleetplan import solver
from fleetplan.schema.fields import assign, is_map, rule_of
from fleetplan.v1 import InvalidInputError, Problem
from tests.support.problems import budget, cloud, hall, message, owned, paper, rack, rows, solve, work
from tests.support.thorough import first


def errors_of(problem):
    answer = solver.validate(message(problem))
    assert answer.HasField("resolved_problem") != bool(answer.errors)
    return answer.errors


_FAULTS = [
    (paper(nan), "workloads[0].demand[0]", "not a finite number"),
    (paper(sites=hall(it_power_kw=inf)), "sites[0].it_power_kw[0]", "not a finite number"),
    (paper([1, -5]), "workloads[0].demand[1]", "-5 is negative"),
    (paper(policy={"target_utilization": 70}), "policy.target_utilization", "write 0.7"),
    (paper(policy={"target_utilization": 0}), "policy.target_utilization", "too small"),
    (paper(policy={"spike_buffer": 25}), "policy.spike_buffer", "write 0.25"),
    (paper([1, 2], periods=3), "workloads[0].demand", "3 periods"),
    (
        paper(workloads=work(throughput_per_gpu={"rak": 1})),
        'workloads[0].throughput_per_gpu["rak"]',
        "Did you mean 'rack'?",
    ),
    (
        paper(workloads=work(throughput_per_gpu={"rack": 0})),
        "workloads[0].throughput_per_gpu",
        "No system can serve",
    ),
    (paper(existing_fleet=owned(1, site="hal")), "existing_fleet[0].site", "Did you mean 'hall'?"),
    (paper(cloud_offers=cloud(system="GB200")), "cloud_offers[0].system", "Did you mean 'gb200'?"),
    (paper(sites=hall(region="us"), workloads=work(regions=["eu"])), "workloads[0].regions[0]", "Use us"),
    (paper(sites=[hall(), hall()]), "sites[1].id", "already"),
    (paper(sites=hall(id="two\nlines")), "sites[0].id", "one line"),
    (
        paper(workloads=work([1, 9], peak_demand=5), periods=2),
        "workloads[0].peak_demand[0]",
        "below the mean of 9 in 2027-Q2",
    ),
    (
        paper(finance=budget(1, last_period="2027-Q2")),
        "finance.budgets[0].last_period",
        "outside the horizon",
    ),
    (paper(finance=budget(1, first_period="2027-01")), "finance.budgets[0].first_period", "such as 2027-Q1"),
    (paper(finance=budget(None)), "finance.budgets[0].amount", "required"),
    (paper(finance=budget(1, kind=9)), "finance.budgets[0].kind", "capex, cash, opex or signed"),
    (
        paper(existing_fleet=owned(1, first_period="2027-Q2", last_period="2027-Q1")),
        "existing_fleet[0].last_period",
        "Swap",
    ),
    (paper(start="Q1 2027"), "horizon.start", "Write 2027-Q1"),
    (paper(periods=-1), "horizon.periods", "negative"),
    (paper(periods=2**31 - 1), "horizon.periods", "240 or less"),
    (paper(currency_code="dollars"), "currency_code", "USD"),
    (paper(workloads=[]), "workloads", "required"),
    (paper(sites=hall(it_power_kw=None)), "sites[0].it_power_kw", "facility_power_kw or both"),
    (paper(sites=hall(electricity_price_per_kwh=None)), "sites[0].electricity_price_per_kwh", "required"),
    (paper(sites=hall(liquid_pue=1.1)), "sites[0].liquid_pue", "no liquid cooling"),
    (paper(systems=rack(service_life_months=2)), "systems[0].service_life_months", "less than one period"),
    (paper(systems=[rack(), {"id": "gb-300"}]), "systems[1].gpus_per_unit", "did you mean 'gb300'?"),
    (paper(systems=rack(power_kw=None)), "systems[0].power_kw", "Add it"),
    (
        paper(existing_fleet=owned(11)),
        "existing_fleet[0]",
        "1,100 kW in 2027-Q1, and its it_power_kw is 1,000",
    ),
    (paper(sites=hall(build={}), existing_fleet=owned(1)), "existing_fleet[0].site", "not built yet"),
    (
        paper(workloads=work(unserved_cost_per_demand_hour=1, thin_buffer_cost_per_demand_hour=2)),
        "workloads[0].thin_buffer_cost_per_demand_hour",
        "1 or less",
    ),
    (paper(1e15), 'workloads[0].throughput_per_gpu["rack"]', "same unit"),
]


@pytest.mark.parametrize(
    ("problem", "path", "words"), _FAULTS, ids=[f"{path}: {words}" for _, path, words in _FAULTS]
)
def test_one_fault_makes_one_error_that_says_where_and_what_to_do(problem, path, words):
    (error,) = errors_of(problem)
    assert error.field == f"problem.{path}"
    assert words in error.description


def test_faults_of_every_stage_and_of_the_options_come_at_once():
    problem = paper(-1, systems=rack(service_life_months=1), sites=[hall(), hall(liquid_pue=1.1)])
    with pytest.raises(InvalidInputError) as caught:
        solve(problem, "hihgs", relative_gap=5, time_limit={"seconds": -1})
    assert set(rows(caught.value.errors, "field")) == {
        "options.backend",
        "options.relative_gap",
        "options.time_limit",
        "problem.workloads[0].demand[0]",
        "problem.systems[0].service_life_months",
        "problem.sites[1].id",
        "problem.sites[1].liquid_pue",
    }


def test_an_empty_problem_names_what_it_needs():
    assert rows(errors_of(Problem()), "field") == ["problem.horizon", "problem.workloads"]


def test_a_field_from_a_newer_client_is_refused_and_not_ignored():
    field_99 = b"\x98\x06\x01"
    assert rows(errors_of(Problem.FromString(message(paper()).SerializeToString() + field_99)), "code") == [
        "UNKNOWN_FIELD"
    ]


_WITH_EVERY_TABLE = message(
    paper(
        sites=[hall(liquid_cooling=True, region="us"), hall(id="annex", build={"cost": 1})],
        existing_fleet=owned(1),
        cloud_offers=cloud(),
        finance=budget(1e6),
    )
)
_ROWS = {
    "horizon": lambda problem: problem.horizon,
    "systems[0]": lambda problem: problem.systems[0],
    "sites[0]": lambda problem: problem.sites[0],
    "sites[1].build": lambda problem: problem.sites[1].build,
    "existing_fleet[0]": lambda problem: problem.existing_fleet[0],
    "cloud_offers[0]": lambda problem: problem.cloud_offers[0],
    "workloads[0]": lambda problem: problem.workloads[0],
    "policy": lambda problem: problem.policy,
    "finance": lambda problem: problem.finance,
    "finance.budgets[0]": lambda problem: problem.finance.budgets[0],
}


def _with_each_number(path, values_for):
    """Problems that each have one number of a row replaced, with that number's path."""
    for field in _ROWS[path](_WITH_EVERY_TABLE).DESCRIPTOR.fields:
        for value in values_for(field) if rule_of(field).unit else ():
            problem = copy.deepcopy(_WITH_EVERY_TABLE)
            row = _ROWS[path](problem)
            if is_map(field):
                key = "us" if field.name == "serving_cost_per_demand_hour" else "rack"
                if field.name == "gpus_per_replica" and not float(value).is_integer():
                    continue
                getattr(row, field.name)[key] = int(value) if field.name == "gpus_per_replica" else value
            else:
                number = int(value) if field.type == field.TYPE_INT32 else value
                assign(row, field, [number] if field.is_repeated else number)
            yield problem, f"problem.{path}.{field.name}"


@pytest.mark.parametrize("path", _ROWS)
def test_every_number_refuses_negatives_nan_infinity_and_excess(path):
    def bad(field):
        outside = [min(rule_of(field).min, 0) - 1, 2 * rule_of(field).max]
        return outside if field.type == field.TYPE_INT32 else [*outside, nan, inf, -inf]

    for problem, field in _with_each_number(path, bad):
        errors = errors_of(problem)
        assert {error.field[: len(field)] for error in errors} == {field}, errors


@pytest.mark.parametrize("path", first(2, _ROWS))
def test_every_number_at_either_end_of_its_range_gets_an_answer_or_a_reason(path):
    for problem, field in _with_each_number(path, lambda field: [rule_of(field).min, rule_of(field).max]):
        assert errors_of(problem) or solve(problem).status, field


@pytest.mark.parametrize(
    ("problem", "path"),
    [
        (paper(sites=[hall(id=str(n)) for n in range(2001)]), "problem.sites"),
        (paper(finance={"budgets": [{"amount": 1}] * 501}), "problem.finance.budgets"),
        (
            paper(systems=rack(sources=[{"fields": ["power_kw"], "citation": "x"}] * 101)),
            "problem.systems[0].sources",
        ),
        (paper(sites=hall(it_power_kw=[1] * 600_000)), "problem"),
        (paper(periods=240, sites=[hall(id=str(n)) for n in range(400)]), "problem"),
    ],
    ids=["rows", "budgets", "sources", "bytes", "cells"],
)
def test_a_problem_past_a_limit_on_size_is_refused(problem, path):
    assert rows(errors_of(problem), "code", "field") == [("TOO_LARGE", path)]


def test_checking_stops_at_a_thousand_errors_and_says_so():
    errors = errors_of(paper(periods=200, sites=[hall(id=str(n), it_power_kw=[-1] * 200) for n in range(9)]))
    assert (len(errors), errors[-1].code) == (1001, "TOO_MANY_ERRORS")
