"""Plans with replicas, blocks of hours, serverless offers and runs: optimal, audited and explained."""

import copy
import datetime
import math
from functools import cache

import pytest

from benchmarks.problems import generate
from fleetplan import solver
from fleetplan.schema.fields import assign, locate
from fleetplan.solver.audit import audit
from fleetplan.solver.diagnostics.fixes import apply_changes
from fleetplan.solver.inputs.resolve.inputs import Inputs
from fleetplan.solver.model import formulate
from fleetplan.solver.results import evaluate
from fleetplan.v1 import SolveOptions
from tests.support import by_hall
from tests.support.problems import (
    INFEASIBLE,
    OPTIMAL,
    TOY,
    UNPROVEN,
    best,
    by_token,
    chat,
    cloud,
    cut,
    hall,
    message,
    paper,
    resolved,
    rows,
    run,
    solve,
    work,
)
from tests.support.thorough import first


@pytest.mark.parametrize("seed", first(3, range(10)))
def test_the_optimum_is_that_of_a_plain_model_by_site(seed):
    problem = by_hall.varied(seed)
    plan = solve(problem, "scip" if seed % 5 == 4 else "highs")
    objective = plan.summary.objective if plan.status == OPTIMAL else math.inf
    assert objective == pytest.approx(by_hall.optimum(problem), rel=1e-6)


_SOUND = cut(
    paper(
        periods=2,
        models=TOY,
        sites=hall(it_power_kw=200, region="us"),
        cloud_offers=cloud(hourly=True, region="us"),
        serverless_offers=by_token(max_output_tokens_per_second=300, region="eu"),
        workloads=[chat(20, daily_shape=[1, 2], gpus_per_replica={"rack": 4}), run(15, max_gpus=8)],
    ),
    0,
    12,
)


@cache
def _sound():
    return resolved(_SOUND), best(_SOUND)


@pytest.fixture
def sound():
    problem, plan = copy.deepcopy(_sound())
    assert all([plan.runs, plan.serverless, plan.rentals, not audit(problem, plan)])
    return problem, plan


@pytest.mark.parametrize("hinted", [True, False])
def test_decisions_alone_are_priced_as_the_optimizer_priced_them(sound, hinted):
    problem, plan = sound
    if not hinted:
        del plan.allocations[:]
    again, violations = evaluate(formulate(Inputs(problem)), plan)
    assert (violations, again.summary.npv_cost) == ([], plan.summary.npv_cost)


@pytest.mark.parametrize(
    ("path", "value", "rule"),
    [
        ("workloads[0].compliance_overhead", 0.1, "allocations"),
        ("workloads[0].software_gain_per_year", 0.1, "allocations"),
        ("workloads[0].daily_shape", [1, 3], "demand"),
        ("workloads[0].target_utilization", 0.5, "buffer"),
        ("workloads[0].regions", ["us"], "regions"),
        ("workloads[0].demand", [5], "coverage"),
        ("workloads[1].training.gpu_hours", 1e5, "deadline"),
        ("workloads[1].training.deadline", "2027-Q1", "deadline"),
        ("workloads[1].training.earliest_start", "2027-Q2", "earliest_start"),
        ("workloads[1].training.max_gpus", 7, "max_gpus"),
        ("cloud_offers[0].hourly", False, "hourly"),
        ("serverless_offers[0].max_output_tokens_per_second", [10], "max_output_tokens_per_second"),
        ("serverless_offers[0].workloads", ["run"], "serverless_offers"),
        ("serverless_offers[0].price_per_million_input_tokens", [1], "serverless"),
    ],
)
def test_the_audit_catches_a_plan_made_for_other_terms(sound, path, value, rule):
    problem, plan = sound
    assign(*locate(problem, f"problem.{path}"), value)
    assert rule in rows(audit(problem, plan), "rule")


def test_the_audit_catches_a_broken_replica(sound):
    problem, plan = sound
    problem.workloads[0].gpus_per_replica["rack"] = 64
    assert "gpus_per_replica" in rows(audit(problem, plan), "rule")


@pytest.mark.parametrize(
    ("gpus", "hours", "rule"),
    [(8, 100, "runs"), (8, 3000, "runs"), (8, -1, "runs"), (7, 100, "gpu_multiple")],
)
def test_the_audit_catches_hours_that_a_run_cannot_have(gpus, hours, rule):
    problem = paper(sites=[], cloud_offers=cloud(hourly=True, gpu_multiple=8), workloads=run(0.5))
    plan = best(problem)
    plan.runs[0].gpus, plan.runs[0].hours = gpus, hours
    assert rule in rows(audit(resolved(problem), plan), "rule")


def test_the_audit_catches_a_run_that_moves(sound):
    problem, plan = sound
    for row in (*plan.runs, *plan.allocations):
        if (row.workload, row.period) == ("run", "2027-Q2"):
            row.site, row.offer = ("", "cloud") if row.site else ("hall", "")
    assert "training" in rows(audit(problem, plan), "rule")


@pytest.mark.parametrize("table", ["runs", "serverless", "allocations", "coverage", "periods"])
def test_the_audit_catches_every_misstated_field(sound, table):
    problem, plan = sound
    for field in getattr(plan, table)[0].DESCRIPTOR.fields:
        broken = copy.deepcopy(plan)
        row = getattr(broken, table)[0]
        setattr(row, field.name, "other" if field.type == field.TYPE_STRING else getattr(row, field.name) + 1)
        assert audit(problem, broken), field.name


_TWO_HALLS = [hall(id="a", it_power_kw=100), hall(id="b", it_power_kw=100)]


@pytest.mark.parametrize(
    ("problem", "words"),
    [
        (
            paper(sites=_TWO_HALLS, workloads=work(16, gpus_per_replica={"rack": 16})),
            [
                "A replica of work takes at least 16 GPUs in one site or offer.",
                "a needs 100 kW more IT power",
            ],
        ),
        (
            paper(periods=2, sites=_TWO_HALLS, workloads=run(15, deadline="2027-Q1")),
            ["leaves 33% of run undone", "must stay on one system", "let run end in 2027-Q2, not 2027-Q1"],
        ),
        (paper(periods=2, workloads=run(30, max_gpus=10)), ["let run use 5 more GPUs"]),
        (
            cut(paper(sites=_TWO_HALLS, workloads=work(20, daily_shape=[1, 3])), 0, 12),
            ["short by 10 of the 30 required for work in 2027-Q1 12:00-24:00", "34% less work"],
        ),
        (
            cut(
                paper(sites=_TWO_HALLS, workloads=work(10, daily_shape=[0, 1], target_utilization=0.4)), 0, 12
            ),
            ["The buffer of work cannot be held"],
        ),
        (
            paper(
                sites=[],
                models=TOY,
                workloads=chat(),
                serverless_offers=by_token(max_output_tokens_per_second=400),
            ),
            ["tokens must take 600 more tokens a second"],
        ),
    ],
    ids=["replica", "deadline", "size", "peak", "mean", "rate limit"],
)
@pytest.mark.thorough
def test_a_conflict_names_its_cause_and_each_remedy_works(problem, words):
    plan = solve(problem)
    (conflict,) = plan.conflicts
    text = " ".join([conflict.description, *rows(conflict.remedies, "description")])
    assert plan.status == INFEASIBLE
    assert [part for part in words if part not in text] == [], text
    for remedy in conflict.remedies:
        assert solve(apply_changes(resolved(problem), remedy.changes)).status == OPTIMAL, remedy.description


@pytest.mark.parametrize(
    ("tables", "field"),
    [
        ({"workloads": {"id": "work", "demand": 1}}, "workloads[0].throughput_per_gpu"),
        ({"workloads": work(None)}, "workloads[0].demand"),
        (
            {"workloads": work(throughput_per_gpu={"rack": 1, "h100": 1e9})},
            'workloads[0].throughput_per_gpu["rack"]',
        ),
        ({"workloads": chat(demand_unit=None)}, "workloads[0].demand_unit"),
        ({"workloads": work(demand_unit="DEMAND_UNIT_REQUESTS_PER_SECOND")}, "workloads[0].demand_unit"),
        ({"workloads": chat(gpu_equivalent="rack")}, "workloads[0].inference"),
        ({"workloads": work([1, 2], growth_per_year=0.1), "periods": 2}, "workloads[0].growth_per_year"),
        ({"workloads": [chat(growth_per_year=0.1), run(1)], "periods": 2**31 - 1}, "horizon.periods"),
        ({"workloads": work(daily_shape=[1] * 7)}, "workloads[0].daily_shape"),
        ({"workloads": work(daily_shape=[0, 0])}, "workloads[0].daily_shape"),
        ({"workloads": run(1) | {"demand": 1}}, "workloads[0].demand"),
        ({"workloads": run(1) | {"spike_buffer": 0.2}}, "workloads[0].spike_buffer"),
        ({"workloads": run(1, deadline="2030-Q1")}, "workloads[0].training.deadline"),
        (
            {"workloads": run(1, earliest_start="2027-Q2", deadline="2027-Q1"), "periods": 2},
            "workloads[0].training.deadline",
        ),
        ({"cloud_offers": cloud(hourly=True, term_months=12)}, "cloud_offers[0].term_months"),
        ({"serverless_offers": by_token(workloads=["work"])}, "serverless_offers[0].workloads[0]"),
        ({"serverless_offers": by_token(model="tyo")}, "serverless_offers[0].model"),
        (
            {"horizon": {"start": "2027", "periods": 1, "block_start_hours": [12, 0]}},
            "horizon.block_start_hours",
        ),
    ],
)
def test_fields_that_disagree_are_refused(tables, field):
    problem = paper() | tables if "horizon" in tables else paper(models=TOY, **tables)
    assert rows(solver.validate(message(problem)).errors, "field") == [f"problem.{field}"]


def _warned(problem, code):
    return [row.description for row in solve(problem, relative_gap=0.01).warnings if row.code == code]


def _llama(prices, **tables):
    inference = {"model": "llama3.1-70b", "input_tokens": 1000, "output_tokens": 1000}
    load = chat(1000, inference=inference, throughput_per_gpu={})
    systems = [{"id": name, "unit_price": price, "lead_time_months": 0} for name, price in prices.items()]
    return paper(sites=hall(it_power_kw=1e5), systems=systems, workloads=load, **tables)


def test_a_choice_of_hardware_that_the_error_band_could_flip_is_called_out():
    (warning,) = _warned(_llama({"b200": 400_000, "b300": 600_000}), "CLOSE_CALL")
    assert warning.startswith("work could flip from b200 to b300")
    assert _warned(_llama({"b200": 400_000, "b300": 6_000_000}), "CLOSE_CALL") == []


def test_one_warning_covers_all_close_calls_and_names_the_measurement_with_most_at_stake():
    problem = _llama({"b200": 400_000, "b300": 600_000})
    (load,) = problem["workloads"]
    hurried = load["inference"] | {"input_tokens": 3000, "min_tokens_per_second_per_user": 60}
    problem["workloads"] = [
        load | {"id": "small", "demand": 100},
        load | {"id": "large", "inference": hurried},
    ]
    (warning,) = _warned(problem, "CLOSE_CALL")
    assert warning.startswith("large could flip from b200 to b300")
    assert "close for small too" in warning
    assert warning.endswith(
        "llama3.1-70b on b200, 3,000 tokens in and 1,000 out, at 60 tokens a second for each user."
    )


def test_a_close_call_between_gpus_and_tokens_is_called_out_either_way():
    rented = _llama({}, cloud_offers=cloud(system="b200", price_per_gpu_hour=4)) | {"sites": []}
    per_million = best(rented).summary.npv_cost / (1000 * 2000 * 2190 * 3600 / 1e6)
    for factor, words in ((1.1, ["from b200 to tokens"]), (0.9, ["from tokens to b200"]), (3, []), (0.3, [])):
        prices = {f"price_per_million_{kind}_tokens": factor * per_million for kind in ("input", "output")}
        found = _warned(
            rented | {"serverless_offers": [by_token(model="llama3.1-70b", **prices)]}, "CLOSE_CALL"
        )
        assert [text.removeprefix("work could flip ").partition(",")[0] for text in found] == words


@pytest.mark.parametrize(
    ("code", "odd", "plain"),
    [
        (
            "DAY_NOT_CUT",
            paper(workloads=work(daily_shape=[1, 3]), cloud_offers=cloud(hourly=True)),
            cut(paper(workloads=work(daily_shape=[1, 3]), cloud_offers=cloud(hourly=True)), 0, 12),
        ),
        (
            "OFFER_SERVES_NOTHING",
            paper(models=TOY, serverless_offers=by_token()),
            paper(models=TOY, serverless_offers=by_token(), workloads=chat()),
        ),
        ("SHORT_RUN", paper(workloads=run(0.01)), paper(workloads=run(0.9))),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_costly_slip_gets_a_warning(code, odd, plain):
    assert (len(_warned(odd, code)), _warned(plain, code)) == (1, [])


def test_with_no_time_to_search_many_replicas_still_get_a_sound_plan():
    plan = solver.plan(generate("replicas", 1), SolveOptions(time_limit=datetime.timedelta(microseconds=1)))
    assert plan.status == UNPROVEN
    assert any(rows(plan.allocations, "replicas"))


@pytest.mark.thorough
def test_many_replicas_are_rounded_into_a_plan_near_the_bound():
    assert solver.plan(generate("replicas", 1), SolveOptions(relative_gap=0.05)).status == OPTIMAL
